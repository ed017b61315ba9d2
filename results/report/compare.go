package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// CompareOptions says what counts as a regression.
type CompareOptions struct {
	// Threshold is the share by which a cost may grow: 0.05 lets 5% pass.
	Threshold float64
	// Metrics are the figures to compare, as results.FindMetric names them. The default is wall.
	Metrics []string
}

// judged returns the metric with a name, if it is one by which trials can be ranked.
func judged(name string) (*results.Metric, error) {
	m, err := results.FindMetric(name)
	if err == nil && m.Better == results.Neither {
		return nil, fmt.Errorf("%s is neither better high nor low: choose another metric", m.Name)
	}
	return m, err
}

// Comparison is what changed between two sets of trials. It marshals as JSON.
type Comparison struct {
	// Regressed is set when a cost grew significantly and by more than the threshold, a
	// configuration began to fail, or a checksum changed.
	Regressed bool `json:"regressed"`
	// Inconclusive says why, without a regression, the new trials cannot be said to pass.
	Inconclusive string             `json:"inconclusive,omitempty"`
	Threshold    float64            `json:"threshold"`
	Changes      []*analysis.Change `json:"changes"`
	Warnings     []string           `json:"warnings,omitempty"`

	// Page is the comparison for heaplab's own commands to present.
	Page page.Page `json:"-"`
	// doubts are the reasons for Inconclusive.
	doubts []string
}

// Compare finds what changed. An error means bad options, or trials that cannot be compared.
func Compare(before, after []results.Trial, opts CompareOptions) (*Comparison, error) {
	if !(opts.Threshold >= 0 && opts.Threshold <= 1000) {
		return nil, fmt.Errorf("a threshold of %g%% makes no sense: give a percentage from 0, such as 5",
			100*opts.Threshold)
	}
	olds, news := analysis.New(before), analysis.New(after)
	matches, err := analysis.Matches(olds, news)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Threshold: opts.Threshold,
		Page: page.Page{Title: "Old against new", Sections: make([]page.Section, 1)}}
	if len(olds.Cells) > len(matches) {
		c.doubts = append(c.doubts, "the new side lacks "+unmatched(olds, matches))
	}
	if len(news.Cells) > len(matches) {
		c.Warnings = append(c.Warnings, "The old side lacks "+unmatched(news, matches)+".")
	}
	if len(opts.Metrics) == 0 {
		opts.Metrics = []string{"wall"}
	}
	for _, name := range opts.Metrics {
		m, err := judged(name)
		if err != nil {
			return nil, err
		}
		c.compare(matches, m)
	}
	if len(c.Changes) == 0 {
		return nil, fmt.Errorf("%s: choose another metric", c.Warnings[len(c.Warnings)-1])
	}
	c.conclude()
	return c, nil
}

// unmatched counts the configurations of one side that were left out, and names the first.
func unmatched(s *analysis.Set, matches []analysis.Match) string {
	matched := map[*analysis.Cell]bool{}
	for _, m := range matches {
		matched[m.Old], matched[m.New] = true, true
	}
	left := where(s.Cells, func(c *analysis.Cell) bool { return !matched[c] })
	return fmt.Sprintf("%d of %s, such as %s", len(left), page.Plural(len(s.Cells), "configuration"), left[0])
}

// compare adds the changes in one metric, and what limits their meaning.
func (c *Comparison) compare(matches []analysis.Match, m *analysis.Metric) {
	warn := func(format string, args ...any) { c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...)) }
	rows, pooled, warning := analysis.Changes(matches, m, c.Threshold)
	if len(rows) == 0 {
		warn("no configuration has the figure %q on both sides", m.Name)
		return
	}
	if warning != "" {
		warn("%s", warning)
	}
	checked := func(m analysis.Match) bool { return m.Old.First().Machine.Checked || m.New.First().Machine.Checked }
	if unit := page.Unit(m.Unit); unit != page.Count && unit != page.Bytes && slices.ContainsFunc(matches, checked) {
		c.doubts = append(c.doubts, "checks were on, so the "+m.Label+" means nothing")
	}
	// A pass is no proof, so it comes with the largest regression that noise could have hidden.
	atWorst := func(row *analysis.Change) float64 { return row.Interval.High }
	if m.Better == results.Higher {
		atWorst = func(row *analysis.Change) float64 { return 1 / row.Interval.Low }
	}
	if open := where(rows, func(row *analysis.Change) bool {
		return row.Verdict == analysis.NoDifference && row.Interval.Bounded && atWorst(row) > 1+c.Threshold
	}); len(open) > 0 {
		worst := slices.MaxFunc(open, func(a, b *analysis.Change) int { return cmp.Compare(atWorst(a), atWorst(b)) })
		warn("Noise could hide a worse %s in %s, by up to %.0f%% (%s on %s). More rounds or a quieter machine would "+
			"narrow that.", m.Label, page.Plural(len(open), "configuration"), 100*(atWorst(worst)-1),
			worst.Collector, worst.Case)
	}
	// Shorter pauses may have been bought with stalls.
	if stalled := analysis.Stalled; m != stalled && (m.Topic == stalled.Topic || m == analysis.Paused) {
		stalls, _, _ := analysis.Changes(matches, stalled, c.Threshold)
		if i := slices.IndexFunc(stalls, func(row *analysis.Change) bool { return row.Old+row.New > 0 }); i >= 0 {
			warn("The %s leaves out time stalled, which went from %s to %s for %s on %s. --metric stalled compares it.",
				m.Label, stalls[i].Sides[0], stalls[i].Sides[1], stalls[i].Collector, stalls[i].Case)
		}
	}
	c.Changes = slices.Concat(c.Changes, rows, pooled)
	c.Page.Sections = append(c.Page.Sections, page.Section{Blocks: []page.Block{
		changeTable("Median "+m.Label, m, rows), changeTable("Pooled, as geometric means", m, pooled)}})
}

// conclude opens the page with the verdict, and with what got worse or better, the largest of each first.
func (c *Comparison) conclude() {
	const most = 5
	counted := where(c.Changes, func(row *analysis.Change) bool { return !row.Pooled || row.Verdict.Regression() })
	size := func(row *analysis.Change) float64 { return math.Abs(math.Log(row.Ratio)) }
	slices.SortStableFunc(counted, func(a, b *analysis.Change) int { return cmp.Compare(size(b), size(a)) })
	var counts []string
	var moved page.List
	for _, verdict := range analysis.Verdicts {
		rows := where(counted, func(row *analysis.Change) bool { return row.Verdict == verdict })
		switch {
		case len(rows) == 0:
			continue
		case verdict == analysis.TooFew:
			c.doubts = append(c.doubts, fmt.Sprintf("there are too few trials for %s, which take %d a side",
				page.Plural(len(rows), "comparison"), analysis.FewestToFind))
		case verdict == analysis.MayBeWorse:
			c.doubts = append(c.doubts, "a cost may have grown past the threshold, which more rounds would settle")
		case verdict == analysis.StillFails && len(rows) == len(counted):
			c.doubts = append(c.doubts, "nothing finished on either side")
		}
		c.Regressed = c.Regressed || verdict.Regression()
		counts = append(counts, fmt.Sprintf("%s: %d", verdict, len(rows)))
		if !slices.Contains([]analysis.Verdict{analysis.NoDifference, analysis.Within, analysis.StillFails}, verdict) {
			lines := slices.Compact(mapped(rows, movement))
			if len(lines) > most+1 {
				lines = append(lines[:most], fmt.Sprintf("%d more: %s.", len(lines)-most, verdict))
			}
			moved = append(moved, lines...)
		}
	}
	summary := fmt.Sprintf(" at a threshold of %s (%s).", page.Share.Format(c.Threshold), strings.Join(counts, ", "))
	verdict := page.Verdict{Text: "No regression found" + summary, Tone: page.Good}
	doubts := strings.Join(c.doubts, "; ")
	if c.Regressed {
		verdict = page.Verdict{Text: "Regression" + summary, Tone: page.Bad}
	}
	if c.Regressed && doubts != "" {
		c.Warnings = append(c.Warnings, "Besides, "+doubts+".")
	} else if doubts != "" {
		c.Inconclusive, verdict = doubts, page.Verdict{Text: "Could not conclude: " + doubts + "."}
	}
	c.Page.Sections[0].Blocks = []page.Block{verdict, moved, page.Warnings(c.Warnings)}
}

func movement(row *analysis.Change) string {
	line := fmt.Sprintf("%s on %s: %s.", row.Collector, row.Case, row.Verdict)
	if row.Verdict == analysis.WrongResult || row.Verdict == analysis.NowFails || row.Verdict == analysis.NowFinishes {
		return line
	}
	return fmt.Sprintf("%s The %s went from %s to %s.", line, analysis.Named(row.Metric).Label, row.Sides[0],
		row.Sides[1])
}

func changeTable(title string, m *analysis.Metric, rows []*analysis.Change) page.Table {
	table := page.Table{Title: title}
	table.Columns = []string{"case", "collector", "old", "new", "new ÷ old", "95% interval", "p", "verdict"}
	for _, row := range rows {
		var p page.Cell
		if row.Interval.N > 0 {
			p = page.Cell{Text: fmt.Sprintf("%.3f", row.P), Value: row.P, Numeric: true}
		}
		verdict := string(row.Verdict)
		if row.Verdict.Regression() {
			verdict = strings.ToUpper(verdict)
		}
		table.Rows = append(table.Rows, []page.Cell{page.Word(row.Case), page.Word(row.Collector),
			page.Unit(m.Unit).Median(row.Sides[0].Figure), page.Unit(m.Unit).Median(row.Sides[1].Figure),
			page.Ratio.Median(row.Interval), page.Ratio.Interval(row.Interval), p, page.Word(verdict)})
	}
	return table
}
