package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// Regression reports whether the verdict should stop a build.
func (v Verdict) Regression() bool { return v == Worse || v == NowFails || v == WrongResult }

// Change is how a metric moved for one configuration, or pooled over several.
type Change struct {
	Case, Collector string
	// Old and New are absent from a pooled row.
	Old, New sample.Estimate
	// Difference has its P corrected for the whole family.
	sample.Difference
	Verdict Verdict
}

// Match is a configuration that two sets share.
type Match struct{ Old, New *Cell }

// Matches pairs the cells of two sets. Two lone configurations are paired whatever they are, and
// heaps given as the same multiple of the minimum are paired even if the minimum moved.
func Matches(before, after *Set) ([]Match, error) {
	if len(before.Cells) == 0 || len(after.Cells) == 0 {
		return nil, errors.New("there is nothing to compare: one side holds no trials")
	}
	var matches []Match
	taken := map[*Cell]bool{}
	lone := len(before.Cells) == 1 && len(after.Cells) == 1
	for _, key := range []func(*Cell) string{exactKey, factorKey} {
		olds := map[string]*Cell{}
		for _, c := range before.Cells {
			olds[key(c)] = c
		}
		for _, c := range after.Cells {
			old := olds[key(c)]
			if lone && c.dims[dimMachine] == before.Cells[0].dims[dimMachine] {
				old = before.Cells[0]
			}
			if old != nil && !taken[old] && !taken[c] {
				matches = append(matches, Match{old, c})
				taken[old], taken[c] = true, true
			}
		}
	}
	if len(matches) > 0 {
		return matches, nil
	}
	olds, news := before.Machines(), after.Machines()
	noneShared := len(without(olds, news...)) == len(olds)
	if noneShared && len(olds)+len(news) > 0 {
		return nil, fmt.Errorf("times from different machines cannot be compared (old: %s; new: %s): run both on "+
			"one kind of machine",
			listed(olds, 2), listed(news, 2))
	}
	return nil, fmt.Errorf("the two sides have no configuration in common (%s): run the same suite for both, or to "+
		"compare settings, give them to \"heaplab report\"",
		nearestMiss(before.Cells[0], after.Cells))
}

// nearestMiss says how the most similar of the new cells differs from an old one.
func nearestMiss(old *Cell, news []*Cell) string {
	differences := mapped(news, func(c *Cell) (words []string) {
		if c.Collector != old.Collector {
			words = append(words, fmt.Sprintf("collector is %s in old and %s in new", old.Collector, c.Collector))
		}
		for _, d := range varying([]*Case{{dims: old.dims}, {dims: c.dims}}) {
			words = append(words, fmt.Sprintf("%s is %s in old and %s in new", d, cmp.Or(old.dims[d], "not given"),
				cmp.Or(c.dims[d], "not given")))
		}
		return words
	})
	nearest := slices.MinFunc(differences, func(a, b []string) int { return len(a) - len(b) })
	return strings.Join(nearest[:min(len(nearest), 3)], "; ")
}

func exactKey(c *Cell) string { return c.Collector + "\x00" + c.dims.key() }

func factorKey(c *Cell) string {
	if plan := c.First().Plan; plan != nil && plan.HeapFactor > 0 {
		return fmt.Sprint(c.Collector, "\x00", plan.HeapFactor, "\x00", c.dims.key(DimHeap))
	}
	return exactKey(c)
}

// Changes compares a cost over matches, then pooled for each collector and for all. A change counts
// when it is significant and its size exceeds threshold, a share. The warning, if any, says that
// there were too few trials for the correction.
func Changes(matches []Match, m *Metric, threshold float64) (rows, pooled []Change, warning string) {
	var measured []Match
	var tested []*Change
	rows = make([]Change, 0, len(matches)) // tested points into it
	for _, match := range matches {
		row := Change{Case: match.New.Case.Label, Collector: match.New.Collector, Old: match.Old.Median(m),
			New:        match.New.Median(m),
			Difference: sample.Compare(match.Old.Values(m), match.New.Values(m)), Verdict: match.outcome()}
		if match.Old.Collector != match.New.Collector {
			row.Collector = match.Old.Collector + " → " + match.New.Collector
		}
		if row.Verdict == "" && (row.Old.N == 0 || row.New.N == 0) {
			continue
		}
		rows = append(rows, row)
		if row.Verdict == "" {
			measured = append(measured, match)
			tested = append(tested, &rows[len(rows)-1])
		}
	}
	if needed := judge(tested, m, threshold); needed > 0 {
		warning = fmt.Sprintf("Testing %s of %s takes %d trials a side. With fewer, a change counts only if no old "+
			"and new trials overlap, and there are at least %d of each.",
			Plural(len(tested), "configuration"), m.Label, needed, FewestToFind)
	}

	groups := groupBy(measured, func(match Match) string { return match.New.Collector })
	if len(groups) > 1 {
		groups = append(groups, measured)
	}
	for _, group := range groups {
		if row, ok := pool(group, m); ok {
			pooled = append(pooled, row)
		}
	}
	tested = nil
	for i := range pooled {
		tested = append(tested, &pooled[i])
	}
	judge(tested, m, threshold)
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
	case sameWork && slices.ContainsFunc(m.New.OK, func(t *results.Trial) bool { return t.Checksum != m.Old.OK[0].Checksum }):
		return WrongResult
	}
	return ""
}

// pool tests several configurations at once, each trial as a ratio to the median of its
// configuration's old and new trials together. Its ratio is the geometric mean of theirs.
func pool(matches []Match, m *Metric) (Change, bool) {
	var before, after, ratios []float64
	row := Change{Collector: matches[0].New.Collector}
	for _, match := range matches {
		olds, news := match.Old.Values(m), match.New.Values(m)
		if slices.Min(olds) <= 0 || slices.Min(news) <= 0 {
			continue
		}
		// Unequal counts would shift the pooled samples even where nothing changed.
		n := min(len(olds), len(news))
		ratios = append(ratios, sample.Median(news).Value/sample.Median(olds).Value)
		centre := sample.Median(slices.Concat(olds[:n], news[:n])).Value
		for i := range n {
			before, after = append(before, olds[i]/centre), append(after, news[i]/centre)
		}
		if match.New.Collector != row.Collector {
			row.Collector = "all"
		}
	}
	row.Case = Plural(len(ratios), "configuration")
	row.P = sample.Compare(before, after).P
	row.Ratio = sample.Estimate{Value: geoMean(ratios), N: len(before)}
	return row, len(ratios) > 1
}

// judge gives a family its verdicts. It returns the trials needed if some row had fewer, else 0.
func judge(family []*Change, m *Metric, threshold float64) (short int) {
	needed := sample.RoundsNeeded(len(family))
	for i, p := range sample.Holm(mapped(family, func(c *Change) float64 { return c.P })) {
		c := family[i]
		c.P = p
		n := max(c.Ratio.N, min(c.Old.N, c.New.N))
		significant := p < sample.Alpha
		if n < needed {
			// No p-value could survive the correction, and a gate that cannot close is no gate.
			short = needed
			significant = significant || c.Apart && n >= FewestToFind
		}
		// There is no ratio to an old median of 0, and any growth from it counts.
		grew := c.Ratio.Value > 1+threshold || c.Ratio.N == 0 && c.New.Value > 0
		shrank := c.Ratio.N > 0 && c.Ratio.Value < 1/(1+threshold)
		if m.Better == results.Higher {
			grew, shrank = shrank, grew
		}
		past := c.Ratio.Bounded && (c.Ratio.Low > 1+threshold || c.Ratio.High < 1/(1+threshold))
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
