package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// answer is the short form of a report, which opens it in every format.
type answer struct {
	findings page.Findings
	// doubt says what was looked for and not found.
	doubt page.Text
	// grave are the warnings that may undo the findings, and lesser the rest.
	grave, lesser page.Warnings
	// notes are true as counted, with no test behind them.
	notes page.List
}

func (s study) answer() answer {
	findings, open := s.Findings(s.chosen)
	a := answer{findings: findings, notes: append(s.Counted(), s.Unheeded()...)}
	a.grave, a.lesser = s.Set.Warnings()
	a.lesser = slices.Concat(s.Options.Warnings, a.lesser)
	some := func(test func(*analysis.Cell) bool) bool { return slices.ContainsFunc(s.Cells, test) }
	ranking := s.Overall(s.chosen)
	switch {
	case !some(func(c *analysis.Cell) bool { return len(c.OK) > 0 }):
	case !some(func(c *analysis.Cell) bool { return len(c.OK) > 0 && !c.First().Machine.Checked }):
		a.doubt = "Times were not compared, because the checks were on and they slow every trial."
	case len(s.Questions(s.chosen)) == 0:
	case len(ranking.Others) > 0 && len(ranking.Ranked) < 2 && len(s.Sweeps) == 0:
		a.doubt = page.Text("The collectors could not be compared." + unranked(ranking))
	case !some(func(c *analysis.Cell) bool { return len(c.OK) >= analysis.FewestToFind }):
		a.doubt = page.Text(fmt.Sprintf("Too few trials to tell a difference from chance: that takes at least %d rounds.",
			analysis.FewestToFind))
	case len(findings) == 0 && len(ranking.Leaders()) < len(ranking.Ranked):
		a.doubt = "No difference is clear enough for a finding. More rounds may confirm the ranking."
	case len(findings) == 0:
		a.doubt = page.Text(fmt.Sprintf("No difference found: none is significant and over %s.%s",
			page.Share.Format(analysis.Margin), unranked(ranking)))
	case len(open) > 0 && len(ranking.Others) == 0:
		a.doubt = page.Text("No difference found for: " + strings.Join(open, " "))
	case len(open) > 0:
		a.doubt = page.Text("Among those that could be ranked, nothing was found for: " + strings.Join(open, " "))
	}
	return a
}

func (a answer) blocks() []page.Block { return []page.Block{a.findings, a.doubt, a.grave, a.notes} }

func unranked(r analysis.Ranking) string {
	if len(r.Others) == 0 {
		return ""
	}
	reasons := mapped(r.Others, func(s *analysis.Standing) string { return s.Collector + " (" + s.Unranked + ")" })
	return " Not ranked: " + strings.Join(reasons, ", ") + "."
}

func (a answer) sentences() []string {
	return mapped(a.findings, func(f page.Finding) string {
		return strings.TrimSpace(f.Question + " " + f.Claim + " " + f.Cause)
	})
}

// rankingTable has a row for each collector. Those that tie share a rank.
func rankingTable(s *analysis.Set, chosen *analysis.Metric) page.Table {
	r := s.Overall(chosen)
	if len(r.Cases) == 0 {
		return page.Table{}
	}
	m, unit := r.Metric, analysis.UnitOf(r.Metric)
	beside := slices.DeleteFunc([]*analysis.Metric{analysis.Wall, analysis.PauseMax, analysis.Stalled,
		analysis.MarkCons},
		func(other *analysis.Metric) bool { return other == m || !r.Cases[0].Has(other) })
	table := page.Table{
		Title:   fmt.Sprintf("Ranking by %s on %s", m.Label, r.Cases[0].Label),
		Columns: []string{"rank", "collector", m.Label, "95% interval", "÷ best"},
		Note:    "= marks a tie.",
	}
	if len(r.Cases) > 1 {
		table.Title = fmt.Sprintf("Ranking by %s: geometric means over %d cases", m.Label, len(r.Cases))
		table.Note += " Workloads weigh the same."
	}
	if r.Blind {
		table.Note = "Too few trials for ranks: the order may be chance."
	}
	if slices.ContainsFunc(s.Cases, (*analysis.Case).Crowded) {
		table.Note += " Cases with more threads than cores are left out."
	}
	for _, other := range beside {
		table.Columns = append(table.Columns, other.Label)
	}
	for _, st := range r.Ranked {
		row := []page.Cell{rankCell(r, st), page.Word(st.Collector), unit.Median(st.Figure), unit.Interval(st.Figure),
			{}}
		if best := r.Ranked[0].Figure.Value; best > 0 {
			row[4] = page.Ratio.Cell(st.Figure.Value / best)
		}
		for _, other := range beside {
			row = append(row, nonzero(analysis.UnitOf(other), st.Median(other).Value))
		}
		table.Rows = append(table.Rows, row)
	}
	table.Note += unranked(r)
	return table
}

func rankCell(r analysis.Ranking, s *analysis.Standing) page.Cell {
	if r.Blind {
		return page.Cell{}
	}
	cell := page.Cell{Text: strconv.Itoa(s.Rank), Value: float64(s.Rank), Numeric: true}
	if s.Tied {
		cell.Text = "=" + cell.Text
	}
	return cell
}

// purposeTable puts each collector's purpose beside what it was measured to buy, and to cost.
func purposeTable(s *analysis.Set) page.Table {
	table := page.Table{
		Title:   "What each collector is for",
		Columns: []string{"collector", "why it exists", "among the best in", "among the worst in"},
		Note:    "Measured here, ties included.",
	}
	strengths, telling := s.Strengths(), false
	for _, name := range s.Collectors {
		info, _ := collectors.Find(name) // another engine's declares no purpose
		best, worst := strings.Join(strengths[name].Best, "; "), strings.Join(strengths[name].Worst, "; ")
		telling = telling || cmp.Or(best, worst) != ""
		table.Rows = append(table.Rows, mapped([]string{name, info.Purpose, best, worst}, page.Word))
	}
	if !telling {
		return page.Table{}
	}
	return table
}

// tallyLine counts the trials, and those that failed or were wrong.
func tallyLine(s *analysis.Set) page.Text {
	trials, failed := 0, 0
	for _, c := range s.Cells {
		trials += len(c.Trials)
		failed += len(c.Trials) - len(c.OK)
	}
	line := fmt.Sprintf("%s, %d failed.", analysis.Plural(trials, "trial"), failed)
	if len(s.Corrupt) > 0 {
		line += " Checksums wrong or in doubt: " + strings.Join(s.Corrupt, ", ") + "."
	}
	return page.Text(line)
}
