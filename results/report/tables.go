package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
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

func withInterval(name string, unit page.Unit, of func(*analysis.Cell) sample.Estimate) []column {
	return []column{
		{name, func(c *analysis.Cell) page.Cell { return unit.Median(of(c)) }},
		{"95% interval", func(c *analysis.Cell) page.Cell { return unit.Interval(of(c)) }},
	}
}

func medianOf(m *analysis.Metric) func(*analysis.Cell) sample.Estimate {
	return func(c *analysis.Cell) sample.Estimate { return c.Median(m) }
}

func wallOverhead(c *analysis.Cell) sample.Estimate { return c.WallOverhead }
func cpuOverhead(c *analysis.Cell) sample.Estimate  { return c.CPUOverhead }

// wallColumns opens the main table: the count, and the wall time or why there is none.
func wallColumns() []column {
	columns := withInterval(analysis.Wall.Label, page.Nanoseconds, medianOf(analysis.Wall))
	wall := columns[0].cell
	columns[0].cell = func(c *analysis.Cell) page.Cell {
		if len(c.OK) == 0 {
			return page.Word("failed")
		}
		return wall(c)
	}
	return append([]column{{"n", func(c *analysis.Cell) page.Cell { return page.Count.Cell(float64(len(c.OK))) }}}, columns...)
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
			table.Note += fmt.Sprintf(" Only the first %d configurations are listed; the CSV export has them all.", mostRows)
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

// terminalTable is the one table that a terminal gets. It names each case once.
func terminalTable(s *analysis.Set) page.Table {
	table := cellTable(s, "", "Medians over n trials. "+guestNote(s), terminalColumns(s))
	for i := len(table.Rows) - 1; i > 0; i-- {
		if table.Rows[i][0] == table.Rows[i-1][0] {
			table.Rows[i][0] = page.Cell{}
		}
	}
	return table
}

// terminalColumns picks the figures that answer the suite's question, since few fit.
func terminalColumns(s *analysis.Set) []column {
	swept := func(is func(analysis.Dim) bool) bool { return slices.ContainsFunc(s.Swept(), is) }
	switch wall := wallColumns(); {
	case !slices.ContainsFunc(s.Cells, func(c *analysis.Cell) bool { return len(c.OK) > 0 && c.OK[0].Latency == nil }):
		// The rate sets an open loop's wall time, so the interval goes to latency.
		return slices.Concat(wall[:2], medians(analysis.PauseMax, analysis.LatencyP50),
			withInterval(analysis.LatencyP99.Label, page.Nanoseconds, medianOf(analysis.LatencyP99)))
	case swept(steersTLABs):
		return append(wall, medians(analysis.Waste, analysis.Trips)...)
	case swept(steersSurvivors):
		return append(wall, medians(analysis.Paused, analysis.Promoted)...)
	default:
		return append(wall, medians(analysis.Paused, analysis.Pauses, analysis.PauseP99)...)
	}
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
	return strings.Join(guests, ", ") + " never collected and had a heap of its own size, so it is shown but not ranked."
}

// detailTables has a table for each topic, and a column for each metric that applies.
func detailTables(s *analysis.Set) []page.Block {
	var topics []string
	columns := map[string][]column{}
	for _, m := range results.Metrics() {
		if columns[m.Topic] == nil {
			topics = append(topics, m.Topic)
		}
		switch m {
		case analysis.Wall:
			columns[m.Topic] = append(wallColumns(),
				column{"wall overhead", func(c *analysis.Cell) page.Cell { return page.Ratio.Median(c.WallOverhead) }},
				column{"CPU overhead", func(c *analysis.Cell) page.Cell { return page.Ratio.Median(c.CPUOverhead) }})
		case analysis.PauseP99, analysis.LatencyP99:
			columns[m.Topic] = append(columns[m.Topic], withInterval(m.Label, analysis.UnitOf(m), medianOf(m))...)
		default:
			columns[m.Topic] = append(columns[m.Topic], medians(m)...)
		}
	}
	blocks := []page.Block{page.Text("Each figure is the median over trials, but overheads are from means. " + guestNote(s))}
	for _, topic := range topics {
		blocks = append(blocks, cellTable(s, topic, "", columns[topic]))
	}
	return blocks
}

// mean is blank for the 0 that stands for no geometric mean.
func mean(unit page.Unit, v float64) page.Cell {
	if v == 0 {
		return page.Cell{}
	}
	return unit.Cell(v)
}

func standingsTable(s *analysis.Set) page.Table {
	cases := s.Timed()
	if len(cases) < 2 {
		return page.Table{}
	}
	table := page.Table{
		Title:   fmt.Sprintf("Geometric means over %d cases", len(cases)),
		Columns: []string{"collector", "wall time ÷ fastest", "wall overhead", "CPU overhead", "p99 pause", "cases failed"},
		Note:    "Overheads are lower bounds. A collector that failed a case has no means.",
	}
	for _, st := range analysis.Standings(cases) {
		table.Rows = append(table.Rows, []page.Cell{page.Word(st.Collector), mean(page.Ratio, st.Wall), mean(page.Ratio, st.WallOverhead),
			mean(page.Ratio, st.CPUOverhead), mean(page.Nanoseconds, st.PauseP99), mean(page.Count, float64(st.Failed))})
	}
	return table
}

func winnersTable(s *analysis.Set) page.Table {
	table := page.Table{
		Title:   "The fastest collector of each case",
		Columns: []string{"case", "fastest", "wall time", "no difference found from", "next beaten", "by", "95% interval"},
		Note:    "Mann-Whitney against the fastest, with Holm's correction within each case.",
	}
	for _, c := range s.Cases {
		r, ok := c.Rank(analysis.Wall)
		if !ok || r.Blind || c.OpenLoop() || len(table.Rows) == mostRows {
			continue
		}
		var tied []string
		next := make([]page.Cell, 3)
		for _, rival := range r.Rivals {
			if !rival.Differs {
				tied = append(tied, rival.Cell.Collector)
			} else if next[0].Text == "" {
				next = []page.Cell{page.Word(rival.Cell.Collector), page.Ratio.Median(rival.Ratio), page.Ratio.Interval(rival.Ratio)}
			}
		}
		table.Rows = append(table.Rows, append([]page.Cell{page.Word(c.Label), page.Word(r.Best.Collector),
			page.Nanoseconds.Median(r.Best.Median(analysis.Wall)), page.Word(strings.Join(tied, ", "))}, next...))
	}
	return table
}

func failuresTable(s *analysis.Set, most int) page.Table {
	const longestCause = 200
	table := page.Table{Columns: []string{"case", "collector", "failure", "cause"}}
	failed := slices.DeleteFunc(slices.Clone(s.Cells), func(c *analysis.Cell) bool { return c.Failed() == "" })
	if len(failed) > most {
		table.Note, failed = fmt.Sprintf("%d more configurations failed; the CSV export has them all.", len(failed)-most), failed[:most]
	}
	for _, c := range failed {
		cause, _, _ := strings.Cut(c.Trials[len(c.OK)].Error, "\n")
		table.Rows = append(table.Rows, []page.Cell{page.Word(c.Case.Label), page.Word(c.Collector), page.Word(c.Failed()),
			page.Word(fmt.Sprintf("%.*s", longestCause, cause))})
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
