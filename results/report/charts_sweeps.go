package report

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// gauge is what a sweep is measured by.
type gauge struct {
	axis page.Axis
	of   func(*analysis.Cell) sample.Estimate
	// metric is nil for a figure that is not in the table.
	metric *analysis.Metric
}

// gaugeOf takes a log axis for the figures that span powers of ten.
func gaugeOf(m *analysis.Metric) gauge {
	g := gauge{axisOf(m), medianOf(m), m}
	g.axis.Log = m == analysis.Trips || m == analysis.MarkCons || m == analysis.PauseP99 || m == analysis.PauseMax ||
		m.Topic == analysis.LatencyP99.Topic
	return g
}

func overheadGauge(cost *analysis.Metric, of func(*analysis.Cell) sample.Estimate) gauge {
	return gauge{axis: page.Axis{Label: cost.Label + " ÷ baseline", Unit: page.Ratio, Log: true}, of: of}
}

// whiskers ends a caption. A plot without whiskers must not pass for one with narrow intervals.
func whiskers(s *analysis.Set) string {
	if slices.ContainsFunc(s.Cells, func(c *analysis.Cell) bool { return len(c.OK) >= sample.MinForInterval }) {
		return " Whiskers are 95% intervals."
	}
	return fmt.Sprintf(" With fewer than %d trials there are no intervals, and differences in time may be chance.",
		sample.MinForInterval)
}

func sweepCharts(s *analysis.Set) []page.Block {
	const mostCharts = 14
	var charts []page.Block
	for _, d := range s.Swept() {
		for _, chart := range chartsOver(s, d) {
			charts = append(charts, chart)
		}
	}
	return charts[:min(len(charts), mostCharts)]
}

func chartsOver(s *analysis.Set, d analysis.Dim) []page.Chart {
	sweeps, name := s.Over(d), d.String()
	bundles := analysis.Bundles(sweeps)
	chart := func(stem, title, howToRead string, gauges ...gauge) page.Chart {
		c := page.Chart{Name: stem, Title: title, HowToRead: howToRead + whiskers(s)}
		for i, b := range bundles {
			var own []page.Panel
			for _, g := range gauges {
				own = append(own, sweepPanels(b, g)...)
			}
			if i > 0 && len(c.Panels)+len(own) > mostPanels {
				c.HowToRead += fmt.Sprintf(" These are the first %d of %d sweeps.", i, len(bundles))
				break
			}
			c.Panels = append(c.Panels, own...)
		}
		return c
	}
	speed, counts := gaugeOf(analysis.Throughput), mapped(d.Counts(), gaugeOf)
	pauses := []gauge{gaugeOf(analysis.PauseP99), gaugeOf(analysis.Stalled)}
	switch {
	case !slices.ContainsFunc(sweeps, func(sweep *analysis.Sweep) bool { return !sweep.OpenLoop() }):
		return []page.Chart{chart("latency-against-"+name, "Latency against "+name,
			"Lower is better. Short pauses do not imply low latency, so both are shown.",
			slices.Insert(pauses, 0, gaugeOf(analysis.LatencyP99))...)}
	case d == analysis.DimHeap:
		return append(splitsAgainstHeap(bundles),
			chart("overhead-against-heap", "Overhead against heap size",
				"Mean cost over the least that any configuration spent outside pauses: 1× would be free collection.",
				overheadGauge(analysis.Wall, wallOverhead), overheadGauge(analysis.CPU, cpuOverhead)),
			chart("mark-cons-against-heap", "Mark/cons against heap size",
				"Bytes traced for each byte allocated. A collector that traces a live set L in a heap H tends to L "+
					"÷ (H − L).",
				counts...))
	case d == analysis.DimThreads:
		return []page.Chart{chart("scaling", "Scaling by threads",
			"Throughput over that of the fewest threads. Ideally it grows with the threads until they outnumber the "+
				"cores. A line below that shows contention, or collection on one thread.",
			gauge{axis: page.Axis{Label: "speed-up", Unit: page.Ratio}, of: speedUp(bundles)})}
	case d == analysis.DimTLAB && len(analysis.Contention(sweeps)) > 0:
		bundles = analysis.Contention(sweeps)
		return []page.Chart{chart("contention", "Contention with and without TLABs",
			"Without TLABs every object is a trip to the shared pointer, and with more threads those trips collide. "+
				"A failure is a compare-and-swap that had to be tried again.",
			speed, counts[0], gaugeOf(analysis.Named("cas-failures")))}
	case d.Group() == settings.GroupTLAB && d != analysis.DimTLAB:
		return []page.Chart{chart("waste-against-"+name, "TLAB waste against "+name,
			"Larger buffers need fewer trips to shared state, and leave more unused at each collection.",
			append(counts, speed)...)}
	case counts == nil:
		counts = pauses
	}
	return []page.Chart{chart("effect-of-"+name, "The effect of "+name,
		"Within a line or a row, all else is equal.", slices.Insert(counts, 0, speed)...)}
}

// speedUp divides a cell's throughput by that of the first step of its strand.
func speedUp(bundles []analysis.Bundle) func(*analysis.Cell) sample.Estimate {
	ratios := map[*analysis.Cell]sample.Estimate{}
	for _, b := range bundles {
		for _, strand := range b.Strands {
			first := strand.Sweep.Steps[0].Case.Cell(strand.Collector)
			for _, step := range strand.Sweep.Steps {
				cell := step.Case.Cell(strand.Collector)
				if first != nil && cell != nil && len(first.OK) > 0 {
					ratios[cell] = cell.Median(analysis.Throughput).Over(first.Median(analysis.Throughput).Value)
				}
			}
		}
	}
	return func(c *analysis.Cell) sample.Estimate { return ratios[c] }
}

// sweepPanels draws lines along numbers, and rows for words or for a few values of a setting.
func sweepPanels(b analysis.Bundle, g gauge) []page.Panel {
	first := b.Strands[0].Sweep
	fewest := 3
	if len(b.Strands) > mostLines {
		fewest = 4
	}
	numeric := !slices.ContainsFunc(b.Strands, func(s analysis.Strand) bool { return !s.Sweep.Numeric })
	if !numeric || len(first.Steps) < fewest && first.Dim != analysis.DimThreads {
		return []page.Panel{sweepBars(b, g, mostPanels)}
	}
	panel := page.XY{Title: b.Label, X: page.Axis{Label: first.Dim.String(), Unit: first.Unit(), Tight: true},
		Y: g.axis}
	for _, step := range first.Steps {
		panel.X.Ticks = append(panel.X.Ticks, page.Tick{At: step.Number, Label: first.Unit().Format(step.Number)})
	}
	low, high := first.Steps[0].Number, first.Steps[len(first.Steps)-1].Number
	panel.X.Log = low > 0 && high >= 4*low
	minimum := minimumHeap(b)
	if minimum > 0 {
		panel.X = page.Axis{Label: "heap ÷ minimum heap", Unit: page.Ratio, Tight: true}
	}
	for _, strand := range b.Strands {
		series := page.Series{Name: strand.Name}
		for _, step := range strand.Sweep.Steps {
			cell := step.Case.Cell(strand.Collector)
			if cell == nil || g.of(cell).N == 0 {
				continue
			}
			x := step.Number
			given := cell.Median(analysis.Named("max-heap")).Value
			if first.Dim == analysis.DimHeap && given > 0 && !cell.Guest {
				x = given // after the collector's rounding
			}
			series.Points = append(series.Points, page.At(x/max(minimum, 1), g.of(cell)))
		}
		panel.Series = append(panel.Series, series)
	}
	cores := float64(first.Steps[0].Case.Cells[0].First().Machine.Cores)
	if first.Dim == analysis.DimThreads && cores > 0 {
		panel.Rules = []page.Tick{{At: cores, Label: analysis.Plural(int(cores), "core")}}
		if g.metric == nil {
			panel.Series = append(panel.Series, idealSpeedUp(first, cores))
		}
	}
	return untangle(panel)
}

func idealSpeedUp(sweep *analysis.Sweep, cores float64) page.Series {
	threads := mapped(sweep.Steps, func(step analysis.Step) float64 { return step.Number })
	if cores < slices.Max(threads) && cores > threads[0] {
		threads = slices.Sorted(slices.Values(append(threads, cores)))
	}
	return page.Series{Name: "ideal", Mark: page.Guide, Points: mapped(threads, func(n float64) page.Point {
		return page.Point{X: n, Y: min(n, cores) / min(threads[0], cores)}
	})}
}

// minimumHeap returns the workload's minimum if every strand starts from the same one, or else 0.
func minimumHeap(b analysis.Bundle) float64 {
	first := b.Strands[0].Sweep.Steps[0]
	for _, strand := range b.Strands {
		step := strand.Sweep.Steps[0]
		if strand.Sweep.Dim != analysis.DimHeap || step.Case.HeapFactor != 1 || step.Number != first.Number {
			return 0
		}
	}
	return first.Number
}

// sweepBars has a row for each strand, and in it at most so many steps, evenly picked.
func sweepBars(b analysis.Bundle, g gauge, mostSteps int) page.Bars {
	const mostBars = 16
	panel := page.Bars{Title: b.Label, Axis: g.axis}
	least := 1.0
	for row, strand := range b.Strands {
		panel.Categories = append(panel.Categories, strand.Name)
		steps := strand.Sweep.Steps
		if strand.Sweep.Dim == analysis.DimThreads {
			steps = strand.Sweep.Course() // a row cannot mark where the cores run out
		}
		for _, step := range spread(steps, mostSteps) {
			name := strand.Sweep.Name(step)
			i := slices.IndexFunc(panel.Series, func(s page.BarSeries) bool { return s.Name == name })
			if i < 0 && len(panel.Series) < mostPanels {
				i = len(panel.Series)
				blank := slices.Repeat([]page.Bar{{Missing: true}}, len(b.Strands))
				panel.Series = append(panel.Series, page.BarSeries{Name: name, Bars: blank})
			}
			cell := step.Case.Cell(strand.Collector)
			if cell == nil || i < 0 {
				continue
			}
			bar := page.BarOf(g.of(cell))
			if len(cell.OK) == 0 {
				bar.Note = cell.Failed() + " at " + step.Value
			} else if !bar.Missing && !cell.Guest {
				least = min(least, bar.Value)
			}
			panel.Series[i].Bars[row] = bar
		}
	}
	// Dots take less room than bars, but have no place for 0.
	panel.Axis.Log = panel.Axis.Log || len(b.Strands)*len(panel.Series) > mostBars && least > 0
	return panel
}

// spread picks at most so many items, with the first and the last.
func spread[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/(most-1)]
	}
	return picked
}

// splitsAgainstHeap has a chart for each of the first workloads, with a panel for each collector.
func splitsAgainstHeap(bundles []analysis.Bundle) []page.Chart {
	const mostCharts = 3
	return mapped(bundles[:min(len(bundles), mostCharts)], func(b analysis.Bundle) page.Chart {
		var panels []page.Bars
		longest := 0.0
		for _, strand := range b.Strands {
			g := analysis.Group{Label: strand.Name}
			for _, step := range spread(strand.Sweep.Steps, 9) {
				if cell := step.Case.Cell(strand.Collector); cell != nil && !cell.Guest {
					g.Members = append(g.Members, analysis.Member{Name: step.Value, Cell: cell})
					longest = max(longest, cell.Median(analysis.CPU).Value)
				}
			}
			panels = append(panels, splitPanel(g))
		}
		return page.Chart{Name: "time-against-heap", Title: "Where the time goes, against heap size: " + b.Label,
			HowToRead: splitCaption + " The panels share a scale.",
			Panels: mapped(panels, func(p page.Bars) page.Panel {
				p.Axis.Reach = longest
				return p
			})}
	})
}

// growthPanel follows the committed size of the first strand's heaps, from each start.
func growthPanel(b analysis.Bundle) page.XY {
	strand := b.Strands[0]
	panel := page.XY{Title: "How the heap grew: " + strand.Collector + " on " + strand.Sweep.Label,
		X: timeAxis, Y: page.Axis{Label: "committed", Unit: page.Bytes}}
	for _, step := range spread(strand.Sweep.Steps, mostLines) {
		if cell := step.Case.Cell(strand.Collector); cell != nil {
			panel.Series = append(panel.Series, usageSeries(cell.Typical(), strand.Sweep.Name(step), page.Line,
				func(u results.Usage) (int64, bool) { return u.CommittedBytes, u.CommittedBytes > 0 })...)
		}
	}
	return panel
}
