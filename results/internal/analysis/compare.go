package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Verdict is what a comparison concludes about one row.
type Verdict string

// The verdicts.
const (
	NoDifference Verdict = "no difference found"
	TooFew       Verdict = "too few trials"
	Within       Verdict = "within threshold"
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	MayBeWorse   Verdict = "may be worse"
	NowFails     Verdict = "now fails"
	NowFinishes  Verdict = "now finishes"
	StillFails   Verdict = "fails in both"
	WrongResult  Verdict = "checksum differs"
)

// Verdicts lists them, the gravest first.
var Verdicts = []Verdict{
	WrongResult, NowFails, Worse, MayBeWorse, TooFew, NowFinishes, Better, StillFails, Within, NoDifference,
}

// Regression reports whether the verdict should stop a build.
func (v Verdict) Regression() bool { return v == Worse || v == NowFails || v == WrongResult }

// Change is how a metric moved for one configuration, or for several pooled.
type Change struct {
	Metric    string `json:"metric"`
	Case      string `json:"case"`
	Collector string `json:"collector"`
	Pooled    bool   `json:"pooled,omitempty"`
	// Old and New are medians, and Ratio is New over Old.
	Old   float64 `json:"old,omitempty"`
	New   float64 `json:"new,omitempty"`
	Ratio float64 `json:"ratio,omitempty"`
	// P is corrected for the number of comparisons.
	P       float64 `json:"p"`
	Verdict Verdict `json:"verdict"`

	// Sides are the old and the new, and Interval is that of the ratio.
	Sides    []*Group        `json:"-"`
	Interval sample.Estimate `json:"-"`
	trials   int
	apart    bool
}

// Match is a configuration that two sets share.
type Match struct{ Old, New *Cell }

// Matches pairs the cells of two sets. Two lone configurations are paired whatever they are, and
// heaps given as the same multiple of the minimum are paired even if the minimum moved.
func Matches(before, after *Set) (matches []Match, _ error) {
	if len(before.Cells) == 0 || len(after.Cells) == 0 {
		return nil, errors.New("there is nothing to compare: one side holds no trials")
	}
	exact := func(c *Cell) string { return c.Collector + c.dims.key() }
	keys := []func(*Cell) string{exact, func(c *Cell) string { return c.key() }}
	if len(before.Cells) == 1 && len(after.Cells) == 1 {
		keys = append(keys, func(c *Cell) string { return c.dims[dimMachine] })
	}
	taken := map[*Cell]bool{}
	for _, key := range keys {
		olds := map[string]*Cell{}
		for _, c := range before.Cells {
			olds[key(c)] = c
		}
		for _, c := range after.Cells {
			if old := olds[key(c)]; old != nil && !taken[old] && !taken[c] {
				matches = append(matches, Match{old, c})
				taken[old], taken[c] = true, true
			}
		}
	}
	olds, news := before.Machines(), after.Machines()
	switch {
	case len(matches) > 0:
		return matches, nil
	case len(without(olds, news...)) == len(olds) && len(olds)+len(news) > 0:
		return nil, fmt.Errorf("times from different machines cannot be compared (old: %s; new: %s): run both on "+
			"one kind of machine", listed(olds, 2), listed(news, 2))
	}
	old := before.everywhere()[0].at
	misses := mapped(after.everywhere(), func(e datum) []string {
		return mapped(without(varying([]dims{old, e.at}), dimCase), func(d Dim) string {
			return fmt.Sprintf("%s is %s in old and %s in new", d, cmp.Or(old[d], "not given"),
				cmp.Or(e.at[d], "not given"))
		})
	})
	nearest := sortedBy(misses, func(differences []string) int { return len(differences) })[0]
	return nil, fmt.Errorf("the two sides have no configuration in common (%s): run the same suite for both, or to "+
		"compare settings, give them to \"heaplab report\"", listed(nearest, 3))
}

// Changes compares a cost over matches, then pooled for each collector and for all. A change counts
// when it is significant and its size exceeds threshold, a share. The warning, if any, says that
// there were too few trials for the correction.
func Changes(matches []Match, m *Metric, threshold float64) (rows, pooled []*Change, warning string) {
	for _, match := range matches {
		row := changeOf([]Match{match}, m)
		if row.Verdict = match.outcome(); row.Verdict != "" || row.trials > 0 {
			rows = append(rows, row)
		}
	}
	tested := where(rows, func(c *Change) bool { return c.Verdict == "" })
	if needed := judge(tested, m, threshold); needed > 0 {
		warning = fmt.Sprintf("Testing the %s of %s takes %d trials a side. With fewer, a change counts only if "+
			"no old and new trials overlap, and there are at least %d of each.",
			m.Label, page.Plural(len(tested), "configuration"), needed, FewestToFind)
	}
	measured := where(matches, func(match Match) bool {
		return match.outcome() == "" && match.Old.figure(m) > 0 && match.New.figure(m) > 0
	})
	groups := groupBy(measured, func(match Match) string { return match.New.Collector })
	if len(groups) > 1 {
		groups = append(groups, measured)
	}
	for _, group := range where(groups, func(group []Match) bool { return len(group) > 1 }) {
		pooled = append(pooled, changeOf(group, m))
	}
	judge(pooled, m, threshold)
	return rows, pooled, warning
}

// outcome returns a verdict that does not depend on times, or "".
func (m Match) outcome() Verdict {
	failedBefore, failsNow := m.Old.Failed() != "", m.New.Failed() != ""
	sameWork := workKey(m.Old.First()) == workKey(m.New.First())
	switch {
	case failsNow && (!failedBefore || len(m.New.OK) == 0 && len(m.Old.OK) > 0):
		return NowFails
	case len(m.New.OK) == 0:
		return StillFails
	case len(m.Old.OK) == 0:
		return NowFinishes
	case sameWork && len(without(mapped(m.New.OK, checksumOf), m.Old.OK[0].Checksum)) > 0:
		return WrongResult
	}
	return ""
}

// changeOf tests one configuration, or the mean of several, in which the noise of each averages out.
func changeOf(matches []Match, m *Metric) *Change {
	olds := mapped(matches, func(match Match) *Cell { return match.Old })
	news := mapped(matches, func(match Match) *Cell { return match.New })
	sides := Pool(m, olds, news)
	d := sample.Compare(sides[0].values, sides[1].values)
	row := &Change{
		Metric: m.Key, Case: news[0].Case.Label, Collector: strings.Join(collectorsOf(append(olds, news...)), " → "),
		Old: sides[0].Figure.Value, New: sides[1].Figure.Value, Ratio: d.Ratio.Value, P: d.P,
		Sides: sides, Interval: d.Ratio, apart: d.Apart, trials: min(sides[0].Figure.N, sides[1].Figure.N),
	}
	if row.Pooled = len(matches) > 1; row.Pooled {
		row.Case = page.Plural(len(matches), "configuration")
	}
	if len(collectorsOf(news)) > 1 {
		row.Collector = "all"
	}
	return row
}

// judge gives a family its verdicts. It returns the trials needed if some row had fewer, else 0.
func judge(family []*Change, m *Metric, threshold float64) (short int) {
	needed := sample.RoundsNeeded(len(family))
	for i, p := range sample.Holm(mapped(family, func(c *Change) float64 { return c.P })) {
		c := family[i]
		c.P = p
		n, significant := c.trials, p < sample.Alpha
		if n < needed {
			// No p-value could survive the correction, and a gate that cannot close is no gate.
			short = needed
			significant = significant || c.apart && n >= FewestToFind
		}
		// There is no ratio to an old median of 0, and any growth from it counts.
		grew := c.Ratio > 1+threshold || c.Old == 0 && c.New > 0
		shrank := c.Old > 0 && c.Ratio < 1/(1+threshold)
		if m.Better == results.Higher {
			grew, shrank = shrank, grew
		}
		past := c.Interval.Bounded && (c.Interval.Low > 1+threshold || c.Interval.High < 1/(1+threshold))
		switch {
		case !significant && n < min(needed, FewestToFind):
			c.Verdict = TooFew
		case !significant && grew && past: // by itself it is, though not after the correction
			c.Verdict = MayBeWorse
		case !significant:
			c.Verdict = NoDifference
		case grew:
			c.Verdict = Worse
		case shrank:
			c.Verdict = Better
		default:
			c.Verdict = Within
		}
	}
	return short
}
