package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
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
	Inconclusive string   `json:"inconclusive,omitempty"`
	Threshold    float64  `json:"threshold"`
	Changes      []Change `json:"changes"`
	Warnings     []string `json:"warnings,omitempty"`

	page page.Page
}

// Change is how one cost moved for one configuration, or for several pooled.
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
	Verdict string  `json:"verdict"`
}

// Compare finds what changed. An error means bad options, or trials that cannot be compared.
func Compare(before, after []results.Trial, opts CompareOptions) (*Comparison, error) {
	if !(opts.Threshold >= 0 && opts.Threshold <= 1000) {
		return nil, fmt.Errorf("a threshold of %g%% makes no sense: give a percentage from 0, such as 5",
			100*opts.Threshold)
	}
	olds, news := arrange(before), arrange(after)
	matches, err := analysis.Matches(olds, news)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Threshold: opts.Threshold}
	var doubts []string
	if len(olds.Cells) > len(matches) {
		doubts = append(doubts, "the new side lacks "+unmatched(olds, matches))
	}
	if len(news.Cells) > len(matches) {
		c.Warnings = append(c.Warnings, "The old side lacks "+unmatched(news, matches)+".")
	}
	checked := func(m analysis.Match) bool { return m.Old.First().Machine.Checked || m.New.First().Machine.Checked }
	if len(opts.Metrics) == 0 {
		opts.Metrics = []string{"wall"}
	}
	tally := map[analysis.Verdict]int{}
	var moved []movement
	var absent []string
	for _, name := range opts.Metrics {
		m, err := judged(name)
		if err != nil {
			return nil, err
		}
		rows, pooled, warning := analysis.Changes(matches, m, opts.Threshold)
		if len(rows) == 0 {
			absent = append(absent, fmt.Sprintf("no configuration has the figure %q on both sides", m.Name))
			continue
		}
		if m.Unit != string(page.Count) && m.Unit != string(page.Bytes) && slices.ContainsFunc(matches, checked) {
			doubts = append(doubts, "checks were on, so the "+m.Label+" means nothing")
		}
		if warning != "" {
			c.Warnings = append(c.Warnings, warning)
		}
		if doubt := doubtOf(rows, m, opts.Threshold); doubt != "" {
			c.Warnings = append(c.Warnings, doubt)
		}
		if m.Topic == analysis.Stalled.Topic || m == analysis.Paused {
			c.Warnings = append(c.Warnings, stallsBeside(matches, m)...)
		}
		for i, row := range slices.Concat(rows, pooled) {
			if i < len(rows) || row.Verdict.Regression() {
				tally[row.Verdict]++
				moved = append(moved, movement{m, row})
			}
			c.Regressed = c.Regressed || row.Verdict.Regression()
			c.Changes = append(c.Changes, Change{m.Key, row.Case, row.Collector, i >= len(rows),
				row.Old.Value, row.New.Value, row.Ratio.Value, row.P, string(row.Verdict)})
		}
		c.page.Sections = append(c.page.Sections, page.Section{Blocks: []page.Block{
			changeTable("Median "+m.Label, m, rows), changeTable("Pooled, as geometric means", m, pooled)}})
	}
	if len(c.Changes) == 0 {
		return nil, fmt.Errorf("%s: choose another metric", absent[0])
	}
	c.Warnings = append(c.Warnings, absent...)
	if n := tally[analysis.TooFew]; n > 0 {
		doubts = append(doubts, fmt.Sprintf("there are too few trials for %s, which take %d a side",
			analysis.Plural(n, "comparison"), analysis.FewestToFind))
	}
	if tally[analysis.MayBeWorse] > 0 {
		doubts = append(doubts, "a cost may have grown past the threshold, which more rounds would settle")
	}
	if tally[analysis.StillFails] == len(moved) {
		doubts = append(doubts, "nothing finished on either side")
	}
	if !c.Regressed {
		c.Inconclusive = strings.Join(doubts, "; ")
	} else if len(doubts) > 0 {
		c.Warnings = append(c.Warnings, "Besides, "+strings.Join(doubts, "; ")+".")
	}
	opening := page.Section{Blocks: []page.Block{c.verdict(tally), movements(moved), page.Warnings(c.Warnings)}}
	c.page.Title, c.page.Sections = "Old against new", slices.Insert(c.page.Sections, 0, opening)
	return c, nil
}

// unmatched counts the configurations of one side that were left out, and names the first.
func unmatched(s *analysis.Set, matches []analysis.Match) string {
	matched := map[*analysis.Cell]bool{}
	for _, m := range matches {
		matched[m.Old], matched[m.New] = true, true
	}
	left := slices.DeleteFunc(slices.Clone(s.Cells), func(c *analysis.Cell) bool { return matched[c] })
	return fmt.Sprintf("%d of %s, such as %s", len(left), analysis.Plural(len(s.Cells), "configuration"), left[0])
}

type movement struct {
	metric *analysis.Metric
	analysis.Change
}

// movements lists what got worse, what may have, and what got better, the largest of each first.
func movements(all []movement) (list page.List) {
	const most = 5
	size := func(m movement) float64 { return math.Abs(math.Log(m.Ratio.Value)) }
	slices.SortStableFunc(all, func(a, b movement) int { return cmp.Compare(size(b), size(a)) })
	for _, verdict := range []analysis.Verdict{analysis.WrongResult, analysis.NowFails, analysis.Worse,
		analysis.MayBeWorse, analysis.TooFew, analysis.NowFinishes, analysis.Better} {
		var lines []string
		for _, m := range all {
			line := fmt.Sprintf("%s on %s: %s", m.Collector, m.Case, verdict)
			if m.Ratio.N > 0 && verdict != analysis.WrongResult && verdict != analysis.NowFails {
				line += fmt.Sprintf(", with %s the %s", page.Ratio.Format(m.Ratio.Value), m.metric.Label)
			}
			if m.Old.N > 0 && m.New.N > 0 && verdict != analysis.WrongResult {
				line += fmt.Sprintf(" (%s to %s)", m.metric.Format(m.Old.Value), m.metric.Format(m.New.Value))
			}
			if m.Verdict == verdict && !slices.Contains(lines, line+".") {
				lines = append(lines, line+".")
			}
		}
		if len(lines) > most+1 {
			lines = append(lines[:most], fmt.Sprintf("%d more: %s.", len(lines)-most, verdict))
		}
		list = append(list, lines...)
	}
	return list
}

// doubtOf warns of the largest regression that noise could have hidden, lest a pass be taken as proof.
func doubtOf(rows []analysis.Change, m *analysis.Metric, threshold float64) string {
	atWorst := func(row analysis.Change) float64 {
		if m.Better == results.Higher {
			return 1 / row.Ratio.Low
		}
		return row.Ratio.High
	}
	open := slices.DeleteFunc(slices.Clone(rows), func(row analysis.Change) bool {
		return row.Verdict != analysis.NoDifference || !row.Ratio.Bounded || atWorst(row) <= 1+threshold
	})
	if len(open) == 0 {
		return ""
	}
	worst := slices.MaxFunc(open, func(a, b analysis.Change) int { return cmp.Compare(atWorst(a), atWorst(b)) })
	change, size := "growth", worst.Ratio.High-1
	if m.Better == results.Higher {
		change, size = "fall", 1-worst.Ratio.Low
	}
	return fmt.Sprintf("Noise could hide a %s of %s past the threshold in %s, of up to %.0f%% (%s on %s). More "+
		"rounds or a quieter machine would narrow that.",
		change, m.Label, analysis.Plural(len(open), "configuration"), 100*size, worst.Collector, worst.Case)
}

// stallsBeside names the largest stalls, since shorter pauses may have been bought with them.
func stallsBeside(matches []analysis.Match, m *analysis.Metric) []string {
	stalled := analysis.Stalled
	longer := func(match analysis.Match) float64 {
		return max(match.Old.Median(stalled).Value, match.New.Median(stalled).Value)
	}
	most := slices.MaxFunc(matches, func(a, b analysis.Match) int { return cmp.Compare(longer(a), longer(b)) })
	if m == stalled || longer(most) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The %s leaves out time stalled, which went from %s to %s for %s. --metric %s "+
		"compares it.",
		m.Label, stalled.Format(most.Old.Median(stalled).Value), stalled.Format(most.New.Median(stalled).Value),
		most.New, stalled.Name)}
}

// Page returns the comparison for heaplab's own commands to present.
func (c *Comparison) Page() page.Page { return c.page }

// WriteText prints the comparison for a terminal.
func (c *Comparison) WriteText(w io.Writer) error { return PrintPage(w, c.page, Text) }

// WriteMarkdown prints the comparison as Markdown.
func (c *Comparison) WriteMarkdown(w io.Writer) error { return PrintPage(w, c.page, Markdown) }

func (c *Comparison) verdict(tally map[analysis.Verdict]int) page.Verdict {
	var counts []string
	for _, verdict := range slices.Sorted(maps.Keys(tally)) {
		counts = append(counts, fmt.Sprintf("%s: %d", verdict, tally[verdict]))
	}
	summary := fmt.Sprintf(" at a threshold of %s (%s).", page.Share.Format(c.Threshold), strings.Join(counts, ", "))
	switch {
	case c.Regressed:
		return page.Verdict{Text: "Regression" + summary, Tone: page.Bad}
	case c.Inconclusive != "":
		return page.Verdict{Text: "Could not conclude: " + c.Inconclusive + "."}
	}
	return page.Verdict{Text: "No regression found" + summary, Tone: page.Good}
}

func changeTable(title string, m *analysis.Metric, rows []analysis.Change) page.Table {
	table := page.Table{Title: title, Columns: []string{"case", "collector", "old", "new", "change", "95% interval",
		"p", "verdict"}}
	percent := func(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
	for _, row := range rows {
		var change, interval, p page.Cell
		if r := row.Ratio; r.N > 0 {
			change = page.Cell{Text: percent(r.Value), Value: r.Value, Numeric: true}
			p = page.Cell{Text: fmt.Sprintf("%.3f", row.P), Value: row.P, Numeric: true}
			if r.Bounded {
				interval = page.Cell{Text: fmt.Sprintf("%+.0f to %+.0f%%", 100*(r.Low-1), 100*(r.High-1)),
					Numeric: true}
			}
		}
		verdict := string(row.Verdict)
		if row.Verdict.Regression() {
			verdict = strings.ToUpper(verdict)
		}
		table.Rows = append(table.Rows, []page.Cell{page.Word(row.Case), page.Word(row.Collector),
			analysis.UnitOf(m).Median(row.Old), analysis.UnitOf(m).Median(row.New), change, interval, p,
			page.Word(verdict)})
	}
	return table
}
