package report

import (
	"fmt"
	"slices"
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
	case len(ranking.Others) > 0 && len(slices.Concat(ranking.Ranks...)) < 2 && len(s.Swept) == 0:
		a.doubt = page.Text("The collectors could not be compared." + unranked(ranking))
	case !some(func(c *analysis.Cell) bool { return len(c.OK) >= analysis.FewestToFind }):
		a.doubt = page.Text(fmt.Sprintf("Too few trials to tell a difference from chance: that takes %d rounds.",
			analysis.FewestToFind))
	case len(findings) == 0 && len(ranking.Ranks) > 1:
		a.doubt = "No difference is clear enough for a finding. More rounds may confirm the ranking."
	case len(findings) == 0:
		a.doubt = page.Text(fmt.Sprintf("No difference found: none is both significant and larger than %s.%s",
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
	var reasons []string
	for i, g := range r.Others {
		reasons = append(reasons, g.Name+" ("+r.Unranked[i]+")")
	}
	return " Not ranked: " + strings.Join(reasons, ", ") + "."
}

// rankingTable has a row for each collector. Those that tie share a rank.
func (s study) rankingTable() page.Table {
	r := s.Overall(s.chosen)
	m, ranked := r.Metric, slices.Concat(r.Ranks...)
	table := page.Table{
		Title:   fmt.Sprintf("Ranking by %s on %s", m.Label, r.Subject()),
		Columns: []string{"rank", "collector", m.Label, "95% interval", "÷ best"},
		Note:    "= marks a tie.",
	}
	if r.Blind {
		table.Note = "Too few trials for ranks: the order may be chance."
	}
	if len(r.Cases) > 1 {
		table.Note += " Each workload weighs the same."
	}
	if slices.ContainsFunc(s.Cases, (*analysis.Case).Crowded) {
		table.Note += " Cases with more threads than cores are left out."
	}
	table.Note += unranked(r)
	for _, g := range ranked {
		table.Rows = append(table.Rows, []page.Cell{rankCell(r, g), page.Word(g.Name),
			page.Unit(m.Unit).Median(g.Figure),
			page.Unit(m.Unit).Interval(g.Figure), nonzero(page.Ratio, g.Figure.Value/ranked[0].Figure.Value)})
	}
	cells := mapped(ranked, func(g *analysis.Group) []*analysis.Cell { return g.Cells })
	for _, other := range []*analysis.Metric{analysis.Wall, analysis.PauseMax, analysis.Stalled, analysis.MarkCons} {
		if other != m && len(ranked) > 0 && r.Cases[0].Has(other) {
			table.Columns = append(table.Columns, other.Label)
			for i, g := range analysis.Pool(other, cells...) {
				table.Rows[i] = append(table.Rows[i], nonzero(page.Unit(other.Unit), g.Figure.Value))
			}
		}
	}
	return table
}

// rankCell is blank for a group that has no rank.
func rankCell(r analysis.Ranking, g *analysis.Group) page.Cell {
	i := slices.IndexFunc(r.Ranks, func(rank []*analysis.Group) bool { return slices.Contains(rank, g) })
	if r.Blind || i < 0 {
		return page.Cell{}
	}
	cell := page.Count.Cell(float64(1 + len(slices.Concat(r.Ranks[:i]...))))
	if len(r.Ranks[i]) > 1 {
		cell.Text = "=" + cell.Text
	}
	return cell
}

// purposeTable puts each collector's purpose beside what it was measured to buy, and to cost.
func (s study) purposeTable() page.Table {
	table := page.Table{
		Title:   "What each collector is for",
		Columns: []string{"collector", "why it exists", "best in", "worst in"},
		Note:    "As measured here, ties included.",
	}
	best, worst := s.Strengths()
	for _, name := range where(s.Collectors, func(string) bool { return len(best) > 0 }) {
		info, _ := collectors.Find(name) // another engine's declares no purpose
		row := []string{name, info.Purpose, strings.Join(best[name], "; "), strings.Join(worst[name], "; ")}
		table.Rows = append(table.Rows, mapped(row, page.Word))
	}
	return table
}
