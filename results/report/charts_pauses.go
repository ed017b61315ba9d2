package report

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// percentileAxis places percentile p at 1/(1-p), which gives every further nine the same room.
var percentileAxis = page.Axis{Label: "percentile", Log: true, Ticks: []page.Tick{
	{At: 1, Label: "min"}, {At: 2, Label: "50"}, {At: 4, Label: "75"}, {At: 10, Label: "90"}, {At: 100, Label: "99"}, {At: 1e3, Label: "99.9"},
	{At: 1e4, Label: "99.99"}, {At: 1e5, Label: "99.999"}, {At: 1e6, Label: "99.9999"}}}

func pauseChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "pause-percentiles", Title: "Pause percentiles",
		HowToRead: "The pauses of all trials together: lower is better. A line ends at its longest pause, further right the more pauses there were.",
		Panels: panels(groups, func(g analysis.Group) page.XY {
			return linePanel(g, percentileAxis, page.Axis{Label: "pause", Unit: page.Nanoseconds, Log: true}, page.LineAndPoints, func(m analysis.Member) []page.Point {
				times := analysis.PauseTimes(m.Traced(), "")
				if len(times) == 0 {
					return nil
				}
				var points []page.Point
				for step := 0.0; math.Pow(10, step/10) < float64(len(times)); step++ {
					x := math.Pow(10, step/10)
					points = append(points, page.Point{X: x, Y: float64(sample.Percentile(times, 100-100/x))})
				}
				return append(points, page.Point{X: float64(len(times)), Y: float64(slices.Max(times))})
			})
		})}
}

func latencyChart(groups []analysis.Group, whiskers string) page.Chart {
	metrics := []*analysis.Metric{analysis.LatencyP50, analysis.Named("p90-latency"), analysis.LatencyP99, analysis.Named("p999-latency"), analysis.Named("p9999-latency")}
	return page.Chart{Name: "latency-percentiles", Title: "Request latency percentiles",
		HowToRead: "Each request is timed from when it fell due, so it includes waiting out pauses and the queue behind them. Lower is better." + whiskers,
		Panels: panels(groups, func(g analysis.Group) page.XY {
			return linePanel(g, percentileAxis, page.Axis{Label: "latency", Unit: page.Nanoseconds, Log: true}, page.LineAndPoints, func(m analysis.Member) []page.Point {
				var points []page.Point
				for i, x := range []float64{2, 10, 100, 1e3, 1e4} {
					if x <= m.Median(analysis.Requests).Value {
						points = append(points, page.At(x, m.Median(metrics[i])))
					}
				}
				return points
			})
		})}
}

func mmuChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "mmu", Title: "Minimum mutator utilisation",
		HowToRead: "The worst share of any window of that length that lay outside pauses, as the median over trials. A line leaves zero at the longest pause; higher and further left is better.",
		Panels:    panels(groups, mmuPanel)}
}

func mmuPanel(g analysis.Group) page.XY {
	const windows = 40
	stops := map[*analysis.Cell][]analysis.Stops{}
	shortest, longest := math.Inf(1), 0.0
	for _, m := range g.Members {
		for _, t := range m.Traced() {
			if len(t.Pauses) > 0 {
				s := analysis.StopsOf(t)
				stops[m.Cell] = append(stops[m.Cell], s)
				shortest, longest = min(shortest, float64(max(s.Longest, 2))/2), max(longest, float64(s.Length))
			}
		}
	}
	return linePanel(g, page.Axis{Label: "window", Unit: page.Nanoseconds, Log: true}, page.Axis{Label: "utilisation", Unit: page.Share, Ticks: shareTicks},
		page.LineAndPoints, func(m analysis.Member) []page.Point {
			var points []page.Point
			for i := 0.0; i <= windows && len(stops[m.Cell]) > 0; i++ {
				window := shortest * math.Pow(longest/shortest, i/windows)
				var shares, lengths []float64
				for _, s := range stops[m.Cell] {
					shares, lengths = append(shares, s.MMU(int64(window))), append(lengths, float64(s.Length))
				}
				length := sample.Median(lengths).Value
				if points = append(points, page.Point{X: min(window, length), Y: sample.Median(shares).Value}); window >= length {
					break
				}
			}
			return points
		})
}

func kindChart(groups []analysis.Group) page.Chart {
	var readings []reading
	for _, kind := range tally.Kinds {
		readings = append(readings, reading{string(kind), func(c *analysis.Cell) page.Bar {
			times := analysis.PauseTimes(c.Traced(), kind)
			if len(times) == 0 {
				return page.Bar{Missing: true}
			}
			return page.Bar{Value: float64(sample.Percentile(times, 50)), Low: float64(sample.Percentile(times, 10)), High: float64(sample.Percentile(times, 90))}
		}})
	}
	return page.Chart{Name: "young-against-full", Title: "Young against full pauses",
		HowToRead: "The median pause of each kind, with a line from its p10 to its p90. An old pause is one step of a concurrent or incremental cycle.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, page.Axis{Label: "pause", Unit: page.Nanoseconds, Log: true}, readings...)
		})}
}

func safepointChart(groups []analysis.Group, whiskers string) page.Chart {
	threaded := slices.DeleteFunc(compared(groups), func(g analysis.Group) bool { return g.Members[0].First().Threads < 2 })
	return page.Chart{Name: "time-to-safepoint", Title: "Time to safepoint",
		HowToRead: "From the request to stop until the last mutator has stopped, which is part of every pause." + whiskers,
		Panels: panels(threaded, func(g analysis.Group) page.Bars {
			return barPanel(g, page.Axis{Label: "time to safepoint", Unit: page.Nanoseconds, Log: true}, medianBar("p50", analysis.Named("p50-reach")), medianBar("p99", analysis.Named("p99-reach")))
		})}
}

func phaseChart(groups []analysis.Group) page.Chart {
	const mostPhases, rest = 11, "other phases"
	shares := map[*analysis.Cell]map[string]float64{}
	weight := map[string]float64{}
	for _, g := range groups {
		for _, m := range g.Members {
			shares[m.Cell] = analysis.PhaseShares(m.Traced())
			for name, share := range shares[m.Cell] {
				weight[name] += share
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(weight), func(a, b string) int { return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(a, b)) })
	var readings []reading
	add := func(label string, phases []string) {
		readings = append(readings, reading{label, func(c *analysis.Cell) page.Bar {
			var bar page.Bar
			for _, name := range phases {
				bar.Value += shares[c][name]
			}
			bar.Missing = bar.Value == 0
			return bar
		}})
	}
	named := min(len(names), mostPhases)
	for i, name := range names[:named] {
		add(name, names[i:i+1])
	}
	add(rest, names[named:])
	return page.Chart{Name: "phases", Title: "Phases of the pauses",
		HowToRead: "How each collector's time in pauses divides among its phases. The figure beside a bar is its median GC time.",
		Panels: panels(groups, func(g analysis.Group) page.Bars {
			panel := barPanel(g, page.Axis{Label: "share of the time in phases", Unit: page.Share, Ticks: shareTicks}, readings...)
			panel.Stacked = true
			for _, m := range g.Members {
				if row, paused := slices.Index(panel.Categories, m.Name), m.Median(analysis.Paused); row >= 0 && paused.N > 0 {
					panel.Series[0].Bars[row].Note = page.Nanoseconds.Format(paused.Value)
				}
			}
			return panel
		})}
}

// pauseSpikes draws every pause of a trial at its time, the rarer kinds on top.
func pauseSpikes(t *results.Trial) *page.XY {
	panel := &page.XY{Y: page.Axis{Label: "pause", Unit: page.Nanoseconds}}
	for _, kind := range tally.Kinds {
		panel.Series = append(panel.Series, page.Series{Name: string(kind) + " pause", Mark: page.Spikes, Points: overTime(t, func(yield func(page.Point) bool) {
			for _, p := range t.Pauses {
				if p.Kind == kind && !yield(page.Point{X: float64(p.StartNs), Y: float64(p.DurationNs)}) {
					return
				}
			}
		})})
	}
	return panel
}
