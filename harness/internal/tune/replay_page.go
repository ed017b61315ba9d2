package tune

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
)

// PredictionPage presents one prediction of a log's model.
func PredictionPage(log *hotspot.Log, model *hotspot.Model, p hotspot.Prediction) page.Page {
	g := model.Grounds()
	answer := page.Section{Title: "Prediction", Blocks: []page.Block{
		page.Verdict{Text: forecast(p, g.Logged)}, page.Code{Text: p.JVMFlags}, page.List(p.Notes),
	}}
	return page.Page{Title: "Prediction from a GC log", Subtitle: log.String(),
		Sections: append([]page.Section{answer}, modelSections(g, column{"Predicted", p.Counts})...)}
}

func forecast(p hotspot.Prediction, logged hotspot.Counts) string {
	ignored := hotspot.JoinFlags(p.Ignored)
	switch {
	case p.Counts == nil:
		return "No prediction: the model cannot tell what " + ignored + " would do."
	case p.OutOfMemory:
		return "The application would run out of memory."
	}
	text := fmt.Sprintf("About %d young and %d full collections, where the log has %d and %d.",
		p.Young, p.Full, logged.Young, logged.Full)
	if ignored != "" {
		return "Uncertain, since the model leaves out " + ignored + ". " + text
	}
	return text
}

// column is one set of figures in the comparison.
type column struct {
	title string
	*hotspot.Counts
}

// modelSections put the log and its replay beside predictions, and show the model.
func modelSections(g hotspot.Grounds, predictions ...column) []page.Section {
	columns := append([]column{{"Log", &g.Logged}, {"Replay", &g.Replayed}}, predictions...)
	columns = slices.DeleteFunc(columns, func(c column) bool { return c.Counts == nil })
	table := page.Table{Columns: []string{"Over the log's span"}, Note: "Replay is the model under the log's own flags."}
	for _, c := range columns {
		table.Columns = append(table.Columns, c.title)
	}
	row := func(name string, unit page.Unit, first int, value func(column) *int64) {
		cells := make([]page.Cell, len(columns))
		for i, c := range columns {
			if v := value(c); v != nil && i >= first {
				cells[i] = unit.Cell(float64(*v))
			}
		}
		if slices.ContainsFunc(cells, func(c page.Cell) bool { return c.Numeric }) {
			table.Rows = append(table.Rows, append([]page.Cell{page.Word(name)}, cells...))
		}
	}
	row("Young collections", page.Count, 0, func(c column) *int64 { return &c.Young })
	row("Full collections", page.Count, 0, func(c column) *int64 { return &c.Full })
	row("Concurrent cycles", page.Count, 0, func(c column) *int64 { return c.OldCycles })
	row("Promoted", page.Bytes, 0, func(c column) *int64 { return &c.PromotedBytes })
	row("Promoted, at least", page.Bytes, 2, func(c column) *int64 { return &c.PromotedLow })
	row("Promoted, at most", page.Bytes, 2, func(c column) *int64 { return &c.PromotedHigh })
	row("Copied", page.Bytes, 0, func(c column) *int64 { return &c.CopiedBytes })
	row("Survivor use, %", page.Count, 0, func(c column) *int64 { return new(int64(100*c.SurvivorUse + 0.5)) })
	row("Survivor overflows", page.Count, 0, func(c column) *int64 { return &c.Overflows })
	row("Pause time", page.Nanoseconds, 0, func(c column) *int64 { return c.PauseNs })
	row("Young pause time", page.Nanoseconds, 0, func(c column) *int64 { return c.YoungPauseNs })

	values := page.Table{Columns: []string{"Quantity", "Value", "Basis"}}
	for _, v := range g.Values {
		values.Rows = append(values.Rows, []page.Cell{page.Word(v[0]), page.Word(v[1]), page.Word(v[2])})
	}
	return []page.Section{
		{Title: "Figures", Blocks: []page.Block{table}},
		{Title: "Lifetimes", Blocks: []page.Block{lifetimeChart(g)}},
		{Title: "Model", Blocks: []page.Block{values}},
	}
}

func lifetimeChart(g hotspot.Grounds) page.Chart {
	panel := page.XY{
		X: page.Axis{Label: "Age, in bytes allocated since", Unit: page.Bytes, Log: true},
		Y: page.Axis{Label: "Alive", Unit: page.Share},
	}
	for i, name := range []string{"likeliest", "shortest lives", "longest lives"} {
		series := page.Series{Name: name}
		for _, at := range g.Alive[i] {
			series.Points = append(series.Points, page.Point{X: at[0], Y: at[1]})
		}
		panel.Series = append(panel.Series, series)
	}
	return page.Chart{Name: "lifetimes", Title: "Lifetime curves that fit the log", Panels: []page.Panel{panel},
		HowToRead: "Where the curves coincide the log measured survival. " +
			"Where they part, objects had been promoted out of sight."}
}
