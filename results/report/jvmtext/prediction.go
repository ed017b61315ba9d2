package jvmtext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Limitation says what keeps a model from a figure, or from being sure of one.
func Limitation(l jvmlog.Limitation, a jvmlog.Assumptions) string {
	const explain = "Give the flags that the JVM ran with, or choose a steady part of the log with --from and --to."
	switch l {
	case jvmlog.MissesCounts:
		return fmt.Sprintf("The model does not reproduce the log's %d young and %d full collections. %s",
			a.Logged.Young, a.Logged.Full, explain)
	case jvmlog.MissesPromotion:
		return fmt.Sprintf("The model does not reproduce the log's promotion of %s. %s", size(a.Logged.PromotedBytes), explain)
	case jvmlog.MissesPauses:
		return "The model reproduces the log's collections, but not the time that they took. " + explain
	case jvmlog.NoSpaceSizes:
		return "The log shows only the whole heap, so promotion, survivors and their ages are assumed."
	case jvmlog.NoSurvivorSize:
		return "The log does not show how large the survivor spaces are, so overflow cannot be told from ageing."
	case jvmlog.AlwaysOverflows:
		return "The survivor spaces are too small for the log to show how long anything lives."
	case jvmlog.NoAges:
		return "Promotion is uncertain because the log has no ages. Record with " + a.Logging + "."
	case jvmlog.CollectorHasNone:
		return "Promotion has a wide range because this collector logs no ages."
	case jvmlog.PromotedEarly:
		return "Promotion has a wide range because it depends on how long promoted objects live, which the log " +
			"does not show. Larger survivor spaces would keep them in view."
	case jvmlog.NoObjectSizes:
		return "The log does not give the sizes of its humongous objects, so they are taken to stay humongous in the new regions."
	case jvmlog.MayNotFit:
		return fmt.Sprintf("The live set may not fit: the log shows only that it is at most %s. "+
			"Try these flags on the program itself.", size(a.LiveBytes))
	case jvmlog.OnlyIgnored:
		return "The flags differ from the log's only in ways that the model does not follow."
	case jvmlog.UnknownRules:
		return fmt.Sprintf("The rules of JDK %d are not known, so those of JDK %d are used.", a.JDK, a.Rules)
	case jvmlog.PartOfLog:
		return fmt.Sprintf("The model is fitted to a part of one run, and scaled by %.2f to the whole log.", a.Scale)
	case jvmlog.FlagsAssumed:
		return "The model reproduces the log only under the flags that you gave, so the JVM is taken to have had them."
	}
	return ""
}

// PredictionPage presents one prediction from a log. The terminal shows whole as the flags.
func PredictionPage(subtitle string, a jvmlog.Assumptions, p jvmlog.Prediction, whole string) page.Page {
	answer := page.Section{Title: "Prediction", Blocks: []page.Block{
		page.Verdict{Text: predictionVerdict(a, p)}, page.Code{Text: p.JVMFlags, Terminal: whole},
		page.List(slices.DeleteFunc(slices.Clone(p.Notes), func(note string) bool { return note == Limitation(p.NoFigures, a) })),
	}}
	return page.Page{Title: "Prediction from a GC log", Subtitle: subtitle,
		Sections: append([]page.Section{answer}, ModelSections(a, Predicted{"Predicted", p.Counts})...)}
}

func predictionVerdict(a jvmlog.Assumptions, p jvmlog.Prediction) string {
	var ignored string
	if len(p.Ignored) > 0 {
		ignored = " The model cannot tell what " + strings.Join(p.Ignored, " ") + " would do."
	}
	if p.Counts == nil {
		return "No prediction. " + Limitation(p.NoFigures, a) + ignored
	}
	full := fmt.Sprint(p.Full)
	if p.FullLow < p.FullHigh {
		full = fmt.Sprintf("%d to %d", p.FullLow, p.FullHigh)
	}
	return fmt.Sprintf("About %d young and %s full collections, where the log has %d and %d.%s",
		p.Young, full, a.Logged.Young, a.Logged.Full, ignored)
}

// Predicted is one column of figures beside the log's. It is left out if it has no counts.
type Predicted struct {
	Title string
	*jvmlog.Counts
}

// ModelSections put the log and its replay beside predictions, and show the model. A model that misses its
// own log has none.
func ModelSections(a jvmlog.Assumptions, predictions ...Predicted) []page.Section {
	if a.Flaw == jvmlog.MissesCounts || a.Flaw == jvmlog.MissesPromotion {
		return nil
	}
	columns := append([]Predicted{{"Log", &a.Logged}, {"Replay", &a.Replayed}}, predictions...)
	columns = slices.DeleteFunc(columns, func(c Predicted) bool { return c.Counts == nil })
	return []page.Section{
		{Title: "Figures", Blocks: []page.Block{countsTable(columns)}},
		{Title: "Lifetimes", Blocks: []page.Block{lifetimeChart(a.Survival)}},
		{Title: "Model", Blocks: []page.Block{estimatesTable(a)}},
	}
}

func countsTable(columns []Predicted) page.Table {
	table := page.Table{Columns: []string{"Over the log's span"}, Note: "Replay is the model under the log's own flags."}
	for _, c := range columns {
		table.Columns = append(table.Columns, c.Title)
	}
	const all, predicted = 0, 2 // the first column that has a figure
	row := func(name string, unit page.Unit, first int, value func(Predicted) *int64) {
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
	row("Young collections", page.Count, all, func(c Predicted) *int64 { return &c.Young })
	row("Full collections", page.Count, all, func(c Predicted) *int64 { return &c.Full })
	row("Concurrent cycles", page.Count, all, func(c Predicted) *int64 { return c.OldCycles })
	row("Promoted", page.Bytes, all, func(c Predicted) *int64 { return &c.PromotedBytes })
	row("Promoted, at least", page.Bytes, predicted, func(c Predicted) *int64 { return &c.PromotedLow })
	row("Promoted, at most", page.Bytes, predicted, func(c Predicted) *int64 { return &c.PromotedHigh })
	row("Copied", page.Bytes, all, func(c Predicted) *int64 { return &c.CopiedBytes })
	row("Survivor use, %", page.Count, all, func(c Predicted) *int64 { return new(int64(100*c.SurvivorUse + 0.5)) })
	row("Survivor overflows", page.Count, all, func(c Predicted) *int64 { return &c.Overflows })
	row("Pause time", page.Nanoseconds, all, func(c Predicted) *int64 { return c.PauseNs })
	row("Young pause time", page.Nanoseconds, all, func(c Predicted) *int64 { return c.YoungPauseNs })
	return table
}

func estimatesTable(a jvmlog.Assumptions) page.Table {
	basis := map[bool]page.Cell{true: page.Word("the log"), false: page.Word("assumed")}
	return page.Table{Columns: []string{"Quantity", "Value", "Basis"}, Rows: [][]page.Cell{
		{page.Word("Maximum heap"), page.Bytes.Cell(float64(a.HeapBytes)), basis[a.MaxKnown]},
		{page.Word("Live set, at most"), page.Bytes.Cell(float64(a.LiveBytes)), basis[a.LiveKnown]},
		{page.Word("Young pause, fixed part"), page.Nanoseconds.Cell(a.FixedPauseNs), basis[a.PricesKnown]},
		{page.Word("Young pause, per MiB copied"), page.Nanoseconds.Cell(a.NsPerByteCopied * units.MiB), basis[a.PricesKnown]},
		{page.Word("Full pause, per MiB live"), page.Nanoseconds.Cell(a.NsPerByteCompacted * units.MiB), basis[a.Logged.Full > 0]},
	}}
}

func lifetimeChart(curves []jvmlog.Survival) page.Chart {
	panel := page.XY{
		X:      page.Axis{Label: "Age, in bytes allocated since", Unit: page.Bytes, Log: true},
		Y:      page.Axis{Label: "Alive", Unit: page.Share},
		Series: []page.Series{{Name: "likeliest"}, {Name: "shortest lives"}, {Name: "longest lives"}},
	}
	for _, at := range curves {
		for i, alive := range []float64{at.Likeliest, at.Shortest, at.Longest} {
			panel.Series[i].Points = append(panel.Series[i].Points, page.Point{X: at.AgeBytes, Y: alive})
		}
	}
	return page.Chart{Name: "lifetimes", Title: "Lifetime curves that fit the log", Panels: []page.Panel{panel},
		HowToRead: "Where the curves coincide the log measured survival. " +
			"Where they part, objects had been promoted out of sight."}
}
