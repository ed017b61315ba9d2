package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// mostRows keeps a page small enough to open; the CSV export has everything.
const mostRows = 1000

// column is one figure of a table with a row for each configuration.
type column struct {
	name string
	cell func(*analysis.Cell) page.Cell
}

func medians(metrics ...*analysis.Metric) []column {
	columns := make([]column, len(metrics))
	for i, m := range metrics {
		columns[i] = column{m.Label, func(c *analysis.Cell) page.Cell { return analysis.UnitOf(m).Median(c.Median(m)) }}
	}
	return columns
}

func withInterval(m *analysis.Metric) []column {
	interval := func(c *analysis.Cell) page.Cell { return analysis.UnitOf(m).Interval(c.Median(m)) }
	return append(medians(m), column{"95% interval", interval})
}

// leadColumns opens a table: the count of trials, and a figure with its interval or why there is none.
func leadColumns(m *analysis.Metric) []column {
	columns := withInterval(m)
	figure := columns[0].cell
	columns[0].cell = func(c *analysis.Cell) page.Cell {
		if len(c.OK) == 0 {
			return page.Word("failed")
		}
		return figure(c)
	}
	count := column{"n", func(c *analysis.Cell) page.Cell { return page.Count.Cell(float64(len(c.OK))) }}
	return slices.Insert(columns, 0, count)
}

// cellTable leaves out configurations that have none of the figures.
func cellTable(s *analysis.Set, title, note string, columns ...[]column) page.Table {
	all := slices.Concat(columns...)
	table := page.Table{Title: title, Note: note, Columns: []string{"case", "collector"}}
	for _, col := range all {
		table.Columns = append(table.Columns, col.name)
	}
	for _, c := range s.Cells {
		if len(table.Rows) == mostRows {
			table.Note += fmt.Sprintf(" Only the first %d configurations are listed; the CSV export has them all.",
				mostRows)
			break
		}
		row := []page.Cell{page.Word(c.Case.Label), page.Word(c.Collector)}
		for _, col := range all {
			row = append(row, col.cell(c))
		}
		if slices.ContainsFunc(row[2:], func(cell page.Cell) bool { return cell.Text != "" }) {
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

// terminalTable has a row for each configuration. It names each case once.
func terminalTable(s *analysis.Set, chosen *analysis.Metric) page.Table {
	table := cellTable(s, "", "Medians over n trials. "+guestNote(s), terminalColumns(s, chosen))
	table.Grouped = true
	return table
}

// terminalColumns picks the figures that answer the suite's question, since few fit.
func terminalColumns(s *analysis.Set, chosen *analysis.Metric) []column {
	lead := s.Cases[0].JudgedBy(chosen)
	if slices.ContainsFunc(s.Cases, func(c *analysis.Case) bool { return c.JudgedBy(chosen) != lead }) {
		lead = cmp.Or(chosen, analysis.Wall)
	}
	others := []*analysis.Metric{analysis.Paused, analysis.Pauses, analysis.PauseP99}
	counted := slices.IndexFunc(s.Swept(), func(d analysis.Dim) bool { return len(d.Counts()) > 1 })
	if lead.Topic == analysis.LatencyP99.Topic {
		others = []*analysis.Metric{analysis.LatencyP50, analysis.PauseMax}
	} else if counted >= 0 {
		others = s.Swept()[counted].Counts()[:2]
	}
	if slices.ContainsFunc(s.Cells, func(c *analysis.Cell) bool { return c.Median(analysis.Stalled).Value > 0 }) {
		others = append(others, analysis.Stalled)
	}
	others = slices.DeleteFunc(others, func(m *analysis.Metric) bool { return m == lead })
	return append(leadColumns(lead), medians(others...)...)
}

func guestNote(s *analysis.Set) string {
	var guests []string
	for _, c := range s.Cells {
		if c.Guest && !slices.Contains(guests, c.Collector) {
			guests = append(guests, c.Collector)
		}
	}
	if len(guests) == 0 {
		return ""
	}
	return strings.Join(guests, ", ") + " never collected and had a heap of its own size, so it is shown but not " +
		"ranked."
}

// detailTables has a table for each topic, and a column for each metric that applies.
func detailTables(s *analysis.Set, chosen *analysis.Metric) []page.Block {
	var topics []string
	columns := map[string][]column{}
	for _, m := range results.Metrics() {
		if columns[m.Topic] == nil {
			topics = append(topics, m.Topic)
		}
		switch m {
		case analysis.Wall:
			columns[m.Topic] = leadColumns(m)
		case analysis.PauseP99, analysis.LatencyP99:
			columns[m.Topic] = append(columns[m.Topic], withInterval(m)...)
		default:
			columns[m.Topic] = append(columns[m.Topic], medians(m)...)
		}
	}
	const medianNote = "Each figure is the median over trials, but overheads are from means. "
	blocks := []page.Block{page.Text(medianNote + guestNote(s))}
	if chosen != nil {
		blocks = append(blocks, cellTable(s, "By "+chosen.Label, "", leadColumns(chosen)))
	}
	for _, topic := range topics {
		blocks = append(blocks, cellTable(s, topic, "", columns[topic]))
	}
	return blocks
}

// nonzero is blank for 0.
func nonzero(unit page.Unit, v float64) page.Cell {
	if v == 0 {
		return page.Cell{}
	}
	return unit.Cell(v)
}

// leadersTable ranks the collectors within each case.
func leadersTable(s *analysis.Set, chosen *analysis.Metric) page.Table {
	table := page.Table{
		Title:   "The best of each case",
		Columns: []string{"case", "by", "best, with those that tie", "figure", "95% interval", "next", "÷ best"},
	}
	for _, c := range s.Cases {
		r := analysis.Rank([]*analysis.Case{c}, c.JudgedBy(chosen))
		if len(r.Ranked) < 2 || r.Blind || len(table.Rows) == mostRows {
			continue
		}
		names := mapped(r.Leaders(), func(st *analysis.Standing) string { return st.Collector })
		best, unit := r.Ranked[0].Figure, analysis.UnitOf(r.Metric)
		row := []page.Cell{page.Word(c.Label), page.Word(r.Metric.Label), page.Word(strings.Join(names, ", ")),
			unit.Median(best), unit.Interval(best)}
		if len(names) < len(r.Ranked) && best.Value > 0 {
			next := r.Ranked[len(names)]
			row = append(row, page.Word(next.Collector), page.Ratio.Cell(next.Figure.Value/best.Value))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func failuresTable(s *analysis.Set, most int) page.Table {
	table := page.Table{Columns: []string{"case", "collector", "failure", "cause"}}
	failed := slices.DeleteFunc(slices.Clone(s.Cells), func(c *analysis.Cell) bool { return c.Failed() == "" || c.Trials[len(c.OK)].WorkloadAtFault() })
	if len(failed) > most {
		table.Note = fmt.Sprintf("%d more configurations failed; the CSV export has them all.", len(failed)-most)
		failed = failed[:most]
	}
	for _, c := range failed {
		table.Rows = append(table.Rows, mapped([]string{c.Case.Label, c.Collector, c.Failed(), c.Cause()}, page.Word))
	}
	return table
}

func casesTable(s *analysis.Set) page.Table {
	table := page.Table{Title: "Cases", Columns: []string{"case", "configuration"}}
	for _, c := range s.Cases[:min(len(s.Cases), mostRows)] {
		table.Rows = append(table.Rows, []page.Cell{page.Word(c.Label), page.Word(c.Given())})
	}
	return table
}
