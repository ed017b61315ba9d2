package jvmtext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Limitation says what keeps a model from a figure, or from being sure of one.
func Limitation(l jvmlog.Limitation, g jvmlog.Assumptions) string {
	const explain = "Give the flags that the JVM ran with, or choose a steady part of the log with --from and --to."
	switch l {
	case jvmlog.MissesCounts:
		return fmt.Sprintf("The model does not reproduce the log's %d young and %d full collections. %s",
			g.Logged.Young, g.Logged.Full, explain)
	case jvmlog.MissesPromotion:
		return fmt.Sprintf("The model does not reproduce the log's promotion of %s. %s", size(g.Logged.PromotedBytes), explain)
	case jvmlog.MissesPauses:
		return "The model reproduces the log's collections, but not the time that they took. " + explain
	case jvmlog.NoSpaceSizes:
		return "The log shows only the whole heap, so promotion, survivors and their ages are assumed."
	case jvmlog.NoSurvivorSize:
		return "The log does not show how large the survivor spaces are, so overflow cannot be told from ageing."
	case jvmlog.AlwaysOverflows:
		return "The survivor spaces are too small for the log to show how long anything lives."
	case jvmlog.NoAges:
		return "Promotion is uncertain because the log has no ages. Record with " + g.Logging + "."
	case jvmlog.CollectorHasNone:
		return "Promotion has a wide range because this collector logs no ages."
	case jvmlog.PromotedEarly:
		return "Promotion has a wide range because it depends on how long promoted objects live, which the log " +
			"does not show. Larger survivor spaces would keep them in view."
	case jvmlog.NoObjectSizes:
		return "The log does not give the sizes of its humongous objects, so how many the new regions hold is a guess."
	case jvmlog.MayNotFit:
		return fmt.Sprintf("The live set may not fit: the log shows only that it is at most %s. "+
			"Try these flags on the program itself.", size(g.LiveBytes))
	case jvmlog.OnlyIgnored:
		return "The flags differ from the log's only in ways that the model does not follow."
	case jvmlog.UnknownRules:
		return fmt.Sprintf("The rules of JDK %d are not known, so those of JDK %d are used.", g.JDK, g.Rules)
	case jvmlog.PartOfLog:
		return fmt.Sprintf("The model is fitted to a part of one run, and scaled by %.2f to the whole log.", g.Scale)
	case jvmlog.FlagsAssumed:
		return "The model reproduces the log only under the flags that you gave, so the JVM is taken to have had them."
	}
	return ""
}

// PredictionPage presents one prediction from a log. The terminal shows whole as the flags.
func PredictionPage(subtitle string, g jvmlog.Assumptions, p jvmlog.Prediction, whole string) page.Page {
	answer := page.Section{Title: "Prediction", Blocks: []page.Block{
		page.Verdict{Text: predictionVerdict(g, p)}, page.Code{Text: p.JVMFlags, Terminal: whole},
		page.List(slices.DeleteFunc(slices.Clone(p.Notes), func(note string) bool { return note == Limitation(p.NoFigures, g) })),
	}}
	return page.Page{Title: "Prediction from a GC log", Subtitle: subtitle,
		Sections: append([]page.Section{answer}, ModelSections(g, Predicted{"Predicted", p.Counts})...)}
}

func predictionVerdict(g jvmlog.Assumptions, p jvmlog.Prediction) string {
	var ignored string
	if len(p.Ignored) > 0 {
		ignored = " The model cannot tell what " + strings.Join(p.Ignored, " ") + " would do."
	}
	if p.Counts == nil {
		return "No prediction. " + Limitation(p.NoFigures, g) + ignored
	}
	full := fmt.Sprint(p.Full)
	if p.FullLow < p.FullHigh {
		full = fmt.Sprintf("%d to %d", p.FullLow, p.FullHigh)
	}
	return fmt.Sprintf("About %d young and %s full collections, where the log has %d and %d.%s",
		p.Young, full, g.Logged.Young, g.Logged.Full, ignored)
}

// Predicted is one column of figures beside the log's. It is left out if it has no counts.
type Predicted struct {
	Title string
	*jvmlog.Counts
}

// ModelSections put the log and its replay beside predictions, and show the model. A model that misses its
// own log has none.
func ModelSections(g jvmlog.Assumptions, predictions ...Predicted) []page.Section {
	if g.Flaw == jvmlog.MissesCounts || g.Flaw == jvmlog.MissesPromotion {
		return nil
	}
	columns := append([]Predicted{{"Log", &g.Logged}, {"Replay", &g.Replayed}}, predictions...)
	columns = slices.DeleteFunc(columns, func(c Predicted) bool { return c.Counts == nil })
	return []page.Section{
		{Title: "Figures", Blocks: []page.Block{countsTable(columns)}},
		{Title: "Lifetimes", Blocks: []page.Block{lifetimeChart(g.Survival)}},
		{Title: "Model", Blocks: []page.Block{estimatesTable(g.Estimates)}},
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

var quantities = map[jvmlog.Quantity]struct {
	label string
	unit  page.Unit
}{
	jvmlog.HeapSize:             {"Maximum heap", page.Bytes},
	jvmlog.EdenSize:             {"Eden", page.Bytes},
	jvmlog.SurvivorSize:         {"Survivor space", page.Bytes},
	jvmlog.OldSize:              {"Old", page.Bytes},
	jvmlog.HighestThreshold:     {"Highest tenuring threshold", page.Count},
	jvmlog.AllocatedSize:        {"Allocated", page.Bytes},
	jvmlog.LiveSize:             {"Live set, at most", page.Bytes},
	jvmlog.FixedPause:           {"Young pause, fixed part", page.Nanoseconds},
	jvmlog.PausePerMiBCopied:    {"Young pause, per MiB copied", page.Nanoseconds},
	jvmlog.PausePerMiBCompacted: {"Full pause, per MiB live", page.Nanoseconds},
}

func estimatesTable(estimates []jvmlog.Estimate) page.Table {
	table := page.Table{Columns: []string{"Quantity", "Value", "Basis"}}
	for _, e := range estimates {
		q := quantities[e.Quantity]
		table.Rows = append(table.Rows, []page.Cell{page.Word(q.label), q.unit.Cell(e.Value), page.Word(string(e.Basis))})
	}
	return table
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
