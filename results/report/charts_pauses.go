package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// percentileAxis places percentile p at 1/(1-p), which gives every further nine the same room.
var percentileAxis = page.Axis{Label: "percentile", Log: true, Ticks: []page.Tick{
	{At: 2, Label: "50"}, {At: 4, Label: "75"}, {At: 10, Label: "90"}, {At: 100, Label: "99"}, {At: 1e3, Label: "99.9"},
	{At: 1e4, Label: "99.99"}, {At: 1e5, Label: "99.999"}, {At: 1e6, Label: "99.9999"}}}

func pauseChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "pause-percentiles", Title: "Pause percentiles",
		HowToRead: "The pauses of all trials together: lower is better. A line ends at its longest pause, further " +
			"right the more pauses there were.",
		Panels: linePanels(groups, func(g analysis.Group) page.XY {
			return linePanel(g, percentileAxis, timeScale("pause"), page.LineAndPoints, pausePercentiles)
		})}
}

// pausePercentiles starts at the median, and has ten points for every further nine.
func pausePercentiles(m analysis.Member) []page.Point {
	times := analysis.PauseTimes(m.Traced(), "")
	if len(times) == 0 {
		return nil
	}
	var points []page.Point
	for x := 2.0; x < float64(len(times)); x *= math.Pow(10, 0.1) {
		points = append(points, page.Point{X: x, Y: float64(sample.Percentile(times, 100-100/x))})
	}
	last := page.Point{X: float64(max(len(times), 2)), Y: float64(slices.Max(times))}
	last.Label = strings.TrimSpace(stallNote(m.Median(analysis.Stalled)))
	return append(points, last)
}

func latencyChart(groups []analysis.Group, whiskers string) page.Chart {
	return page.Chart{Name: "latency-percentiles", Title: "Request latency percentiles",
		HowToRead: "Each request is timed from when it fell due, so it includes waiting out pauses and the queue " +
			"behind them. Lower is better." + whiskers,
		Panels: linePanels(groups, func(g analysis.Group) page.XY {
			return linePanel(g, percentileAxis, timeScale("latency"), page.LineAndPoints, latencyPercentiles)
		})}
}

func latencyPercentiles(m analysis.Member) []page.Point {
	names := []string{"p50-latency", "p90-latency", "latency", "p999-latency", "p9999-latency"}
	var points []page.Point
	for i, x := range []float64{2, 10, 100, 1e3, 1e4} {
		if x <= m.Median(analysis.Requests).Value {
			points = append(points, page.At(x, m.Median(analysis.Named(names[i]))))
		}
	}
	return points
}

// stallChart is made only if some mutator was stalled.
func stallChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "stalls", Title: "Time stopped, and time stalled",
		HowToRead: "A concurrent collector that falls behind makes mutators wait for memory, which no pause shows. " +
			"Stalls are summed over the threads.",
		Panels: panels(groups, func(g analysis.Group) page.Bars {
			stalled := func(m analysis.Member) bool { return m.Median(analysis.Stalled).Value > 0 }
			if !slices.ContainsFunc(g.Members, stalled) {
				return page.Bars{}
			}
			panel := barPanel(g, page.Axis{Label: "time in a trial", Unit: page.Nanoseconds},
				medianBar("pauses", analysis.Paused), someBar("stalls", analysis.Stalled))
			panel.Stacked = true
			return panel
		})}
}

func mmuChart(groups []analysis.Group) page.Chart {
	chart := page.Chart{Name: "mmu", Title: "Minimum mutator utilisation",
		HowToRead: "The worst share of any window of that length that lay outside pauses, as the median over trials. " +
			"A line leaves zero at the longest pause; higher and further left is better."}
	if len(compared(groups)) > 0 {
		// An open loop's time does not show what is lost between pauses. Its latency does.
		groups = closed(groups)
		chart.Title += ", net of work outside pauses"
		chart.HowToRead += " Each line is scaled by how fast its mutators ran between pauses, against the fastest " +
			"of its case, so that barriers, stalls and concurrent work count too."
	}
	chart.Panels = linePanels(groups, mmuPanel)
	return chart
}

// pace returns the operations that a cell does in a second outside pauses.
func pace(c *analysis.Cell) float64 {
	return c.Median(analysis.Throughput).Value / (1 - c.Median(analysis.PausedShare).Value)
}

func mmuPanel(g analysis.Group) page.XY {
	const windows = 40
	stops := map[*analysis.Cell][]analysis.Stops{}
	shortest, longest := math.Inf(1), 0.0
	// Only the same work on one engine runs the same mutator code.
	type work struct {
		*analysis.Case
		results.Engine
	}
	fastest := map[work]float64{}
	for _, m := range g.Members {
		for _, t := range m.Traced() {
			if len(t.Pauses) > 0 {
				s := analysis.StopsOf(t)
				stops[m.Cell] = append(stops[m.Cell], s)
				shortest = min(shortest, float64(max(s.Longest, 2))/2)
				longest = max(longest, float64(s.Length))
			}
		}
		if w := (work{m.Case, m.First().Engine}); !m.Guest && pace(m.Cell) > fastest[w] {
			fastest[w] = pace(m.Cell)
		}
	}
	x := timeScale("window")
	y := page.Axis{Label: "utilisation", Unit: page.Share, Ticks: shareTicks, Reach: 1}
	return linePanel(g, x, y, page.LineAndPoints, func(m analysis.Member) []page.Point {
		own := stops[m.Cell]
		length := sample.Median(mapped(own, func(s analysis.Stops) float64 { return float64(s.Length) })).Value
		scale := 1.0
		if best := fastest[work{m.Case, m.First().Engine}]; best > 0 {
			scale = pace(m.Cell) / best
		}
		var points []page.Point
		for i := 0.0; i <= windows && len(own) > 0; i++ {
			window := shortest * math.Pow(longest/shortest, i/windows)
			shares := mapped(own, func(s analysis.Stops) float64 { return s.MMU(int64(window)) })
			points = append(points, page.Point{X: min(window, length), Y: scale * sample.Median(shares).Value})
			if window >= length {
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
			at := func(p float64) float64 { return float64(sample.Percentile(times, p)) }
			return page.Bar{Value: at(50), Low: at(10), High: at(90)}
		}})
	}
	readings = append(readings, someBar("stalls", analysis.Stalled))
	return page.Chart{Name: "young-against-full", Title: "Young against full pauses",
		HowToRead: "The median pause of each kind, with a line from its p10 to its p90. An old pause is one step of " +
			"a concurrent or incremental cycle. Stalls are a trial's total.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, timeScale("pause"), readings...)
		})}
}

func safepointChart(groups []analysis.Group, whiskers string) page.Chart {
	threaded := slices.DeleteFunc(compared(groups), func(g analysis.Group) bool {
		return g.Members[0].First().Threads < 2
	})
	return page.Chart{Name: "time-to-safepoint", Title: "Time to safepoint",
		HowToRead: "From the request to stop until the last mutator has stopped, as part of every pause." + whiskers,
		Panels: panels(threaded, func(g analysis.Group) page.Bars {
			return barPanel(g, timeScale("time to safepoint"), medianBar("p50", analysis.Named("p50-reach")),
				medianBar("p99", analysis.Named("p99-reach")))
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
	names := slices.SortedFunc(maps.Keys(weight), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(a, b))
	})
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
		HowToRead: "How each collector's time in pauses divides among its phases. The figure beside a bar is its " +
			"median GC time.",
		Panels: panels(groups, func(g analysis.Group) page.Bars {
			panel := barPanel(g, page.Axis{Label: "share of the time in phases", Unit: page.Share, Ticks: shareTicks},
				readings...)
			panel.Stacked = true
			for _, m := range g.Members {
				row, paused := slices.Index(panel.Categories, m.Name), m.Median(analysis.Paused)
				if row >= 0 && paused.N > 0 {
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
		points := overTime(t, func(yield func(page.Point) bool) {
			for _, p := range t.Pauses {
				if p.Kind == kind && !yield(page.Point{X: float64(p.StartNs), Y: float64(p.DurationNs)}) {
					return
				}
			}
		})
		panel.Series = append(panel.Series, page.Series{Name: string(kind) + " pause", Mark: page.Spikes,
			Points: points})
	}
	return panel
}
