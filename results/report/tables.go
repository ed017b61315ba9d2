package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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

// cellTable has a row for each configuration that has any of the figures, up to a limit.
func cellTable(title string, cells []*analysis.Cell, most int, columns ...column) page.Table {
	table := page.Table{Title: title, Columns: []string{"case", "collector"}}
	table.Columns = append(table.Columns, mapped(columns, func(col column) string { return col.name })...)
	for i, c := range cells {
		if len(table.Rows) == most {
			table.Note = fmt.Sprintf("%d more configurations are not listed; the CSV export has them all. ",
				len(cells)-i)
			break
		}
		row := mapped(columns, func(col column) page.Cell { return col.cell(c) })
		if slices.ContainsFunc(row, func(cell page.Cell) bool { return cell.Text != "" }) {
			table.Rows = append(table.Rows, slices.Insert(row, 0, page.Word(c.Case.Label), page.Word(c.Collector)))
		}
	}
	return table
}

func words(name string, of func(*analysis.Cell) string) column {
	return column{name, func(c *analysis.Cell) page.Cell { return page.Word(of(c)) }}
}

func median(m *analysis.Metric) column {
	return column{m.Label, func(c *analysis.Cell) page.Cell { return page.Unit(m.Unit).Median(c.Median(m)) }}
}

func interval(m *analysis.Metric) column {
	return column{"95% interval", func(c *analysis.Cell) page.Cell { return page.Unit(m.Unit).Interval(c.Median(m)) }}
}

// lead opens a table: the count of trials that finished, and a figure with its interval.
func lead(m *analysis.Metric) []column {
	count := column{"n", func(c *analysis.Cell) page.Cell { return page.Count.Cell(float64(len(c.OK))) }}
	return []column{count, median(m), interval(m)}
}

// nonzero is blank for 0, and for a ratio to it.
func nonzero(unit page.Unit, v float64) page.Cell {
	if !(v > 0) || math.IsInf(v, 0) {
		return page.Cell{}
	}
	return unit.Cell(v)
}

// terminalTable has the figures that answer the suite's question, since few fit. It names each case once.
func (s study) terminalTable() page.Table {
	m := s.Cases[0].JudgedBy(s.chosen)
	if slices.ContainsFunc(s.Cases, func(c *analysis.Case) bool { return c.JudgedBy(s.chosen) != m }) {
		m = cmp.Or(s.chosen, analysis.Wall)
	}
	others := []*analysis.Metric{analysis.Paused, analysis.Pauses, analysis.PauseP99}
	if m.Topic == analysis.LatencyP99.Topic {
		others = []*analysis.Metric{analysis.LatencyP50, analysis.PauseMax}
	} else if counted := where(s.Swept, func(d analysis.Dim) bool { return len(d.Counts()) > 1 }); len(counted) > 0 {
		others = counted[0].Counts()[:2]
	}
	if slices.ContainsFunc(s.Cells, func(c *analysis.Cell) bool { return c.Median(analysis.Stalled).Value > 0 }) {
		others = append(others, analysis.Stalled)
	}
	others = where(others, func(other *analysis.Metric) bool { return other != m })
	table := cellTable("", s.Cells, mostRows, append(lead(m), mapped(others, median)...)...)
	table.Note, table.Grouped = table.Note+"Medians over the n trials that finished.", true
	return table
}

// detailTables ranks the collectors within each case. It then has a table for each topic, with a
// column for each metric that applies.
func (s study) detailTables() []page.Block {
	ranks := map[*analysis.Cell]page.Cell{}
	for _, c := range s.Cases[:min(len(s.Cases), mostRows)] {
		r := analysis.Rank([]*analysis.Case{c}, c.JudgedBy(s.chosen))
		for _, g := range where(slices.Concat(r.Ranks...), func(*analysis.Group) bool { return len(c.Cells) > 1 }) {
			ranks[g.Cells[0]] = rankCell(r, g)
		}
	}
	judging := func(of func(*analysis.Metric) column) func(*analysis.Cell) page.Cell {
		return func(c *analysis.Cell) page.Cell { return of(c.Case.JudgedBy(s.chosen)).cell(c) }
	}
	blocks := []page.Block{
		page.Text("Each figure is the median over the n trials that finished, but overheads are from means."),
		cellTable("Within each case", s.Cells, mostRows,
			column{"rank", func(c *analysis.Cell) page.Cell { return ranks[c] }},
			words("by", func(c *analysis.Cell) string { return c.Case.JudgedBy(s.chosen).Label }),
			column{"figure", judging(median)}, column{"95% interval", judging(interval)}, lead(analysis.Wall)[0]),
	}
	for metrics := results.Metrics(); len(metrics) > 0; {
		topic := metrics[0].Topic
		other := func(m *analysis.Metric) bool { return m.Topic != topic }
		columns := mapped(slices.DeleteFunc(slices.Clone(metrics), other), median)
		blocks, metrics = append(blocks, cellTable(topic, s.Cells, mostRows, columns...)), where(metrics, other)
	}
	return blocks
}

func (s study) failures(most int) page.Section {
	failed := where(s.Cells, func(c *analysis.Cell) bool {
		return c.Failed() != "" && !c.Trials[len(c.OK)].WorkloadAtFault()
	})
	table := cellTable("", failed, most, words("failure", (*analysis.Cell).Failed),
		words("cause", (*analysis.Cell).Cause))
	return page.Section{Title: "Failures", Blocks: []page.Block{table}}
}

func (s study) casesTable() page.Table {
	return cellTable("Configurations", s.Cells, mostRows, words("all that was given", (*analysis.Cell).Given))
}

// machinesTable says what the trials ran on.
func (s study) machinesTable() page.Table {
	table := page.Table{Title: "Machines", Columns: []string{"machine", "Go", "JDK", "commit"}}
	for _, t := range s.trials() {
		row := mapped([]string{analysis.MachineName(t.Machine), t.Machine.Go, t.Machine.JDK, t.Machine.Commit},
			page.Word)
		listed := slices.ContainsFunc(table.Rows, func(other []page.Cell) bool { return slices.Equal(other, row) })
		if !listed && t.Status == results.OK && row[0].Text+row[2].Text != "" && len(table.Rows) < mostRows {
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
