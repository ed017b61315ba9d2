package report

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// gauge is what a sweep is measured by.
type gauge struct {
	axis page.Axis
	of   func(*analysis.Cell) sample.Estimate
}

func gaugeOf(m *analysis.Metric, log bool) gauge {
	return gauge{page.Axis{Label: m.Label, Unit: analysis.UnitOf(m), Log: log}, medianOf(m)}
}

// whiskers ends a caption. A plot without whiskers must not pass for one with narrow intervals.
func whiskers(s *analysis.Set) string {
	if slices.ContainsFunc(s.Cells, func(c *analysis.Cell) bool { return len(c.OK) >= sample.MinForInterval }) {
		return " Whiskers are 95% intervals."
	}
	return fmt.Sprintf(" With fewer than %d trials there are no intervals, and differences in time may be chance.", sample.MinForInterval)
}

// coresNote says where a sweep of threads must level off.
func coresNote(s *analysis.Set) string {
	if cores := s.Cells[0].First().Machine.Cores; cores > 0 && len(s.Machines()) == 1 {
		return fmt.Sprintf(" (%d here)", cores)
	}
	return ""
}

func steersTLABs(d analysis.Dim) bool {
	return d.Group() == settings.GroupTLAB && d != analysis.DimTLAB
}

func steersSurvivors(d analysis.Dim) bool {
	return slices.Contains([]settings.Group{settings.GroupGenerations, settings.GroupAges, settings.GroupPretenure}, d.Group())
}

func sweepCharts(s *analysis.Set) []page.Block {
	const mostCharts = 12
	speed := gauge{throughputAxis, medianOf(analysis.Throughput)}
	contention := s.Contention()
	var charts []page.Block
	add := func(name, title, howToRead string, bundles []analysis.Bundle, gauges ...gauge) {
		chart := page.Chart{Name: name, Title: title, HowToRead: howToRead + whiskers(s)}
		for _, b := range bundles[:min(len(bundles), mostPanels/len(gauges))] {
			for _, g := range gauges {
				chart.Panels = append(chart.Panels, sweepPanel(b, g))
			}
		}
		if shown := mostPanels / len(gauges); len(bundles) > shown {
			chart.HowToRead += fmt.Sprintf(" These are the first %d of %d sweeps.", shown, len(bundles))
		}
		charts = append(charts, chart)
	}
	for _, d := range s.Swept() {
		bundles := s.Bundles(d)
		switch name := d.String(); {
		case !slices.ContainsFunc(s.Over(d), func(sweep *analysis.Sweep) bool { return !sweep.OpenLoop() }):
			add("latency-against-"+name, "Latency against "+name, "Lower is better. Short pauses do not imply low latency, so both are shown.",
				bundles, gaugeOf(analysis.LatencyP99, true), gaugeOf(analysis.PauseP99, true))
		case d == analysis.DimHeap:
			add("overhead-against-heap", "Overhead against heap size",
				"Mean cost over the least that any configuration spent outside pauses: 1× would be free collection. A line starts at the smallest heap in which that collector finished.",
				bundles, gauge{page.Axis{Label: "wall time ÷ baseline", Unit: page.Ratio, Log: true}, wallOverhead}, gauge{page.Axis{Label: "CPU time ÷ baseline", Unit: page.Ratio, Log: true}, cpuOverhead})
		case d == analysis.DimThreads:
			add("scaling", "Scaling by threads",
				"Throughput over all threads. A line can rise only until the threads outnumber the cores"+coresNote(s)+"; one that falls before then shows contention or serial collection.", bundles, speed)
		case d == analysis.DimTLAB && len(contention) > 0:
			add("contention", "Contention with and without TLABs",
				"Without TLABs every object is a trip to the shared pointer, and with more threads those trips collide. A failure is a compare-and-swap that had to be tried again.",
				contention, speed, gauge{page.Axis{Label: "trips to shared state a MiB", Log: true}, medianOf(analysis.Trips)}, gaugeOf(analysis.Named("cas-failures"), false))
		case steersTLABs(d):
			add("waste-against-"+name, "TLAB waste against "+name, "Larger buffers need fewer trips to shared state, and leave more unused at each collection.",
				bundles, gaugeOf(analysis.Waste, false), gauge{page.Axis{Label: "trips to shared state a MiB", Log: true}, medianOf(analysis.Trips)}, speed)
		case steersSurvivors(d):
			add("effect-of-"+name, "The effect of "+name, "Copying survivors costs GC time now; promoting them costs old collections later.",
				bundles, gaugeOf(analysis.Wall, false), gaugeOf(analysis.Paused, false), gaugeOf(analysis.Promoted, false))
		default:
			add("effect-of-"+name, "The effect of "+name, "Within a line or a group of bars, all else is equal.", bundles, speed, gaugeOf(analysis.PauseP99, false))
		}
	}
	return charts[:min(len(charts), mostCharts)]
}

// sweepPanel draws lines along numbers, and groups of bars for words or a mere pair of settings.
func sweepPanel(b analysis.Bundle, g gauge) page.Panel {
	first := b.Strands[0].Sweep
	lines := len(first.Steps) > 2 || first.Dim == analysis.DimThreads || first.Dim == analysis.DimHeap
	if !lines || slices.ContainsFunc(b.Strands, func(s analysis.Strand) bool { return !s.Sweep.Numeric }) {
		return sweepBars(b, g)
	}
	panel := page.XY{Title: b.Label, X: page.Axis{Label: first.Dim.String(), Unit: first.Unit(), Tight: true}, Y: g.axis}
	byFactor := first.Dim == analysis.DimHeap && !slices.ContainsFunc(b.Strands, func(s analysis.Strand) bool {
		return slices.ContainsFunc(s.Sweep.Steps, func(step analysis.Step) bool { return step.Case.HeapFactor == 0 })
	})
	for _, strand := range b.Strands {
		series := page.Series{Name: strand.Name}
		for _, step := range strand.Sweep.Steps {
			x := step.Number
			if byFactor {
				x = step.Case.HeapFactor
			}
			if cell := step.Case.Cell(strand.Collector); cell != nil && g.of(cell).N > 0 {
				series.Points = append(series.Points, page.At(x, g.of(cell)))
			}
		}
		panel.Series = append(panel.Series, series)
	}
	if byFactor {
		panel.X = page.Axis{Label: "heap ÷ minimum heap", Unit: page.Ratio, Tight: true}
		return panel
	}
	for _, step := range first.Steps {
		panel.X.Ticks = append(panel.X.Ticks, page.Tick{At: step.Number, Label: first.Unit().Format(step.Number)})
	}
	low, high := first.Steps[0].Number, first.Steps[len(first.Steps)-1].Number
	panel.X.Log = low > 0 && high >= 4*low
	return panel
}

func sweepBars(b analysis.Bundle, g gauge) page.Bars {
	panel := page.Bars{Title: b.Label, Axis: g.axis}
	for row, strand := range b.Strands {
		panel.Categories = append(panel.Categories, strand.Name)
		for _, step := range strand.Sweep.Steps {
			name := strand.Sweep.Name(step)
			i := slices.IndexFunc(panel.Series, func(s page.BarSeries) bool { return s.Name == name })
			if i < 0 && len(panel.Series) < mostPanels {
				i, panel.Series = len(panel.Series), append(panel.Series, page.BarSeries{Name: name, Bars: slices.Repeat([]page.Bar{{Missing: true}}, len(b.Strands))})
			}
			if cell := step.Case.Cell(strand.Collector); cell != nil && i >= 0 {
				if panel.Series[i].Bars[row] = page.BarOf(g.of(cell)); len(cell.OK) == 0 {
					panel.Series[i].Bars[row].Note = cell.Failed()
				}
			}
		}
	}
	return panel
}
