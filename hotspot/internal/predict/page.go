package predict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
)

// How a value of the model came about.
const (
	measured = "measured"
	inferred = "inferred"
	assumed  = "assumed"
)

func basis(known bool, yes, no string) string {
	if known {
		return yes
	}
	return no
}

// survivalAt returns the share of all bytes that is alive at an age.
func (m *Model) survivalAt(view outlook, age float64) float64 {
	return m.meanSurvival(view, 0.99*age, 1.01*age)
}

func (m *Model) section() page.Section {
	table := page.Table{Columns: []string{"Quantity", "Value", "Basis"}}
	row := func(name, value, basis string) {
		table.Rows = append(table.Rows, []page.Cell{page.Word(name), page.Word(value), page.Word(basis)})
	}
	size := page.Bytes.Format
	last := m.cohorts[len(m.cohorts)-1]
	for _, c := range m.cohorts {
		if !c.full() {
			last = c
		}
	}
	row("Heap", size(float64(settings.Heap.In(m.present.Settings))), basis(m.jvm.MaxHeapBytes > 0, measured, inferred))
	row("Eden, survivor, old", fmt.Sprintf("%s, %s, %s", size(float64(last.sizes.Eden)), size(float64(last.sizes.Survivor)), size(float64(last.sizes.Old))),
		basis(last.event.After.Survivor.CapacityBytes == 0, assumed, basis(m.jvm.Unified, measured, inferred)))
	row("Highest threshold", fmt.Sprint(settings.MaxTenuring.In(m.effective(m.present))), basis(gclog.Desired(last.event) > 0 || m.jvm.Flags != "", measured, assumed))
	row("Allocated", size(m.allocated()*m.scale), measured)
	for _, edens := range []float64{1.5, 4.5, 16.5} {
		age := edens * m.meanEden()
		shares := []float64{m.survivalAt(likely, age), m.survivalAt(shortLived, age), m.survivalAt(longLived, age)}
		value, low, high := page.Share.Format(shares[0]), slices.Min(shares), slices.Max(shares)
		spread := (high - low) / max(1e-9, high)
		if spread > 0.05 {
			value += fmt.Sprintf(" (%s to %s)", page.Share.Format(low), page.Share.Format(high))
		}
		row("Alive after "+size(age), value, basis(m.aged && spread <= 0.05, measured, basis(!m.blind && (spread <= 0.5 || m.old.collected), inferred, assumed)))
	}
	row("Live set", basis(m.old.collected, "", "at most ")+size(m.old.peakLive), basis(m.old.collected, basis(m.logged().full > 0, measured, inferred), assumed))
	if c := m.costs; c.calibrated {
		row("Young pause", fmt.Sprintf("%s + %s a MiB copied", page.Nanoseconds.Format(c.fixed), page.Nanoseconds.Format(c.perByte*(1<<20))), inferred)
	} else {
		row("Young pause", "follows the bytes copied; no times are given", assumed)
	}
	row("Old collection", fmt.Sprintf("%.1f times the cost of copying the live set", m.costs.perLiveByte/max(1e-9, m.costs.perByte)), basis(m.costs.fullMeasured, inferred, assumed))
	if v := m.present.Settings; m.jvm.Flags == "" && !settings.ResizeTLAB.In(v) {
		row("TLAB size", "fixed at about "+size(float64(settings.TLABSize.In(v))), inferred)
	}
	return page.Section{Title: "Model", Blocks: []page.Block{table, m.survivalChart()}}
}

func (m *Model) survivalChart() page.Chart {
	panel := page.XY{X: page.Axis{Label: "Age, in bytes allocated since", Unit: page.Bytes, Log: true}, Y: page.Axis{Label: "Alive", Unit: page.Share}}
	for view, name := range [outlooks]string{"shortest lives", "likeliest", "longest lives"} {
		series := page.Series{Name: name, Mark: page.LineAndPoints}
		for _, edens := range []float64{1.5, 2.5, 3.5, 4.5, 6.5, 8.5, 11.5, 15.5, 22, 32} {
			age := edens * m.meanEden()
			series.Points = append(series.Points, page.Point{X: age, Y: m.survivalAt(outlook(view), age)})
		}
		panel.Series = append(panel.Series, series)
	}
	return page.Chart{Name: "lifetimes", Title: "Lifetime curves that fit the log", Panels: []page.Panel{panel},
		HowToRead: "Where the curves coincide the log measured survival. Where they part, objects had been promoted out of sight."}
}

// column is one set of figures in the comparison.
type column struct {
	title string
	Figures
	low, high *int64 // of promotion
}

// comparison puts the log and its replay beside predictions.
func (m *Model) comparison(more ...column) page.Table {
	logged := m.figures(m.logged(), m.jvm.Collector)
	if logged.YoungPauseNs != nil {
		var ns float64
		for _, c := range m.cohorts {
			if !c.full() {
				ns += float64(c.event.DurationNs)
			}
		}
		logged.YoungPauseNs = new(int64(ns * m.scale))
	}
	columns := append([]column{{"Log", logged, nil, nil}, {"Replay", m.figures(m.replayOfLog(), m.jvm.Collector), nil, nil}}, more...)
	table := page.Table{Columns: []string{"Over the log's span"}, Note: "Replay is the model under the log's own flags."}
	for _, c := range columns {
		table.Columns = append(table.Columns, c.title)
	}
	row := func(name string, unit page.Unit, value func(column) *int64) {
		cells := []page.Cell{page.Word(name)}
		for _, c := range columns {
			cells = append(cells, page.Cell{})
			if v := value(c); v != nil {
				cells[len(cells)-1] = unit.Cell(float64(*v))
			}
		}
		if slices.ContainsFunc(cells[1:], func(c page.Cell) bool { return c.Numeric }) {
			table.Rows = append(table.Rows, cells)
		}
	}
	row("Young collections", page.Count, func(c column) *int64 { return &c.Young })
	row("Full collections", page.Count, func(c column) *int64 { return &c.Full })
	row("Concurrent cycles", page.Count, func(c column) *int64 { return c.OldCycles })
	row("Promoted", page.Bytes, func(c column) *int64 { return &c.PromotedBytes })
	row("Promoted, at least", page.Bytes, func(c column) *int64 { return c.low })
	row("Promoted, at most", page.Bytes, func(c column) *int64 { return c.high })
	if m.blind {
		return table
	}
	row("Copied", page.Bytes, func(c column) *int64 { return &c.CopiedBytes })
	row("Survivor use, %", page.Count, func(c column) *int64 { return new(int64(100*c.SurvivorUse + 0.5)) })
	row("Survivor overflows", page.Count, func(c column) *int64 { return &c.Overflows })
	row("Young pause time", page.Nanoseconds, func(c column) *int64 { return c.YoungPauseNs })
	return table
}

func (p *Prediction) column(title string) column {
	return column{title, p.Figures, &p.PromotedLow, &p.PromotedHigh}
}

// Page presents a prediction of this model.
func (m *Model) Page(p Prediction) page.Page {
	return page.Page{Title: "Prediction from a GC log", Sections: []page.Section{
		diagnose.Receipt(m.log),
		m.section(),
		{Title: "Prediction", Blocks: []page.Block{page.Code{Text: p.JVMFlags}, m.comparison(p.column("Predicted")), page.List(p.Notes)}},
	}}
}

// Page presents the advice.
func (a *Advice) Page() page.Page {
	sections := []page.Section{diagnose.Receipt(a.log)}
	var problems, beyond, changes page.List
	for _, f := range a.Findings {
		if f.BeyondFlags {
			beyond = append(beyond, f.String())
		} else if a.Verdict == CannotDecide {
			problems = append(problems, f.String())
		}
	}
	notes := page.List(a.Notes)
	if m := a.Model; m != nil {
		var columns []column
		if replayed := m.figures(m.replayOfLog(), m.jvm.Collector); a.Before.Young != replayed.Young || a.Before.PromotedBytes != replayed.PromotedBytes {
			columns = append(columns, a.Before.column("Start"))
		}
		if a.After != nil {
			columns = append(columns, a.After.column("Advised"))
			notes = append(slices.Clone(notes), slices.DeleteFunc(slices.Clone(a.After.Notes), func(note string) bool { return strings.HasPrefix(note, notModelled) })...)
		}
		sections = append(sections, m.section(), page.Section{Title: "Figures", Blocks: []page.Block{m.comparison(columns...)}})
	}
	for _, step := range a.Changes {
		changes = append(changes, step.Flag+": "+step.Reason+" Cost: "+step.Cost)
	}
	for _, s := range a.Stresses {
		changes = append(changes, fmt.Sprintf("With %s the advice %s: the gain is %s.", s.Case, basis(s.Survives, "holds", "does not hold"), percent(s.Gain)))
	}
	advice := page.Section{Title: "Advice: " + string(a.Verdict), Blocks: []page.Block{page.Text(a.Reason), changes, notes}}
	if a.Changed {
		advice.Blocks = append(advice.Blocks, page.Code{Title: fmt.Sprintf("Flags for JDK %d", a.JDK), Text: a.JVMFlags},
			page.Code{Title: "As heaplab flags", Text: jvmflags.Join(append([]string{"--collector=" + a.Model.jvm.Collector}, a.Settings.Flags()...))})
	}
	return page.Page{Title: "Advice from a GC log", Sections: append(sections,
		page.Section{Title: "Diagnosis", Blocks: []page.Block{problems}},
		page.Section{Title: "Heap flags will not cure this", Blocks: []page.Block{beyond}}, advice)}
}
