package jvmtext

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

func stopsChart(log *jvmlog.Log) page.Chart {
	bars := page.Bars{Axis: page.Axis{Label: "Stopped time", Unit: page.Nanoseconds}, Series: make([]page.BarSeries, 1)}
	bars.Series[0].Name = "stopped"
	for _, stop := range log.Stops[:min(len(log.Stops), mostStops)] {
		bars.Categories = append(bars.Categories, stopLabel(stop))
		bars.Series[0].Bars = append(bars.Series[0].Bars, page.Bar{Value: float64(stop.TotalNs)})
	}
	return page.Chart{
		Name: "stops", Title: "Stopped time by cause", Panels: []page.Panel{bars},
		HowToRead: "All the time that the application could not run. Cure the longest bar first.",
	}
}

var elapsed = page.Axis{Label: "Time into the log", Unit: page.Nanoseconds}

// Epoch returns the date at which a log's time axes start, or zero if it has none or is too short to need dates.
func Epoch(log *jvmlog.Log) time.Time {
	if log.SpanNs < int64(10*time.Minute) {
		return time.Time{}
	}
	return log.Start
}

// sawtooth draws the heap's use.
func sawtooth(name string, use []jvmlog.HeapUse) page.Series {
	series := page.Series{Name: name, Mark: page.Line}
	for _, u := range use {
		x := float64(u.AtNs)
		series.Points = append(series.Points, page.Point{X: x, Y: float64(u.BeforeBytes)},
			page.Point{X: x, Y: float64(u.AfterBytes)})
	}
	return series
}

// heapChart shows what the plots of a trial cannot: concurrent cycles, and the live set.
func heapChart(log *jvmlog.Log) page.Chart {
	if len(log.Live) < 2 && log.GC.Young != nil || log.SpanNs == 0 {
		return page.Chart{}
	}
	live := page.Series{Name: "left by collections of old", Mark: page.Points}
	for _, floor := range log.Live {
		live.Points = append(live.Points, page.Point{X: float64(floor.AtNs), Y: float64(floor.Bytes)})
	}
	panel := page.XY{X: elapsed, Y: page.Axis{Label: "Heap in use", Unit: page.Bytes}}
	if epoch := Epoch(log); !epoch.IsZero() {
		panel.X = page.Axis{Label: "Date", Unit: page.Nanoseconds, Epoch: epoch, Tight: true}
	}
	panel.Series = []page.Series{sawtooth("in use", log.Use), live}
	if log.Heap != nil && log.Heap.MaxBytes != nil {
		most := float64(*log.Heap.MaxBytes)
		points := []page.Point{{Y: most}, {X: float64(log.SpanNs), Y: most}}
		panel.Series = append(panel.Series, page.Series{Name: "maximum", Mark: page.Guide, Points: points})
	}
	return page.Chart{
		Name: "live-set", Title: "The heap and its live set", Panels: []page.Panel{panel},
		HowToRead: "The points bound the live set. If they keep rising after start-up, the application leaks.",
	}
}

// phasesChart has a panel for each kind of pause, since a phase's share of all pauses says nothing.
func phasesChart(log *jvmlog.Log) page.Chart {
	const mostPanels, mostPhases = 6, 8
	pausedNs, phaseNs := map[string]int64{}, map[string]map[string]int64{}
	for _, c := range log.Trial.Collections {
		pause := capital(string(c.Kind)) + " pauses"
		if c.Kind == results.Old && c.Name != "" {
			pause = c.Name + " pauses"
		}
		pausedNs[pause] += c.DurationNs
		for _, phase := range c.Phases {
			if phaseNs[pause] == nil {
				phaseNs[pause] = map[string]int64{}
			}
			phaseNs[pause][phase.Name] += phase.DurationNs
		}
	}
	chart := page.Chart{Name: "phases", Title: "Phases of each kind of pause",
		HowToRead: "The time in each phase, summed over the pauses of one kind. A phase may lie inside another."}
	for _, pause := range largest(pausedNs, mostPanels) {
		bars := page.Bars{Title: pause + ", " + duration(pausedNs[pause]) + " in all",
			Axis: page.Axis{Label: "Time", Unit: page.Nanoseconds}, Series: []page.BarSeries{{Name: "time in the phase"}}}
		bars.Categories = largest(phaseNs[pause], mostPhases)
		for _, name := range bars.Categories {
			bars.Series[0].Bars = append(bars.Series[0].Bars, page.Bar{Value: float64(phaseNs[pause][name])})
		}
		chart.Panels = append(chart.Panels, bars)
	}
	return chart
}

// largest returns the names with the n largest times.
func largest(times map[string]int64, n int) []string {
	names := slices.SortedFunc(maps.Keys(times), func(a, b string) int {
		return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a, b))
	})
	return names[:min(n, len(names))]
}

func (c comparison) charts() []page.Block {
	overlay := func(name, title, howToRead string, x, y page.Axis, draw func(*jvmlog.Log) page.Series) page.Chart {
		before, after := draw(c.Before), draw(c.After)
		before.Name, after.Name = "before", "after"
		panel := page.XY{X: x, Y: y, Series: []page.Series{before, after}}
		return page.Chart{Name: name, Title: title, HowToRead: howToRead, Panels: []page.Panel{panel}}
	}
	pause := page.Axis{Label: "Pause", Unit: page.Nanoseconds, Log: true}
	percentiles := page.Axis{Label: "Percentile", Log: true}
	for i, label := range []string{"0", "90", "99", "99.9", "99.99"} {
		percentiles.Ticks = append(percentiles.Ticks, page.Tick{At: math.Pow10(i), Label: label})
	}
	return []page.Block{
		overlay("pause-time", "Pause time against allocation", "The flatter line pauses less for the same work.",
			page.Axis{Label: "Allocated", Unit: page.Bytes},
			page.Axis{Label: "Pause time so far", Unit: page.Nanoseconds},
			pauseTimeByAllocation),
		overlay("pauses", "Pauses", "Each point is a pause.", elapsed, pause, pausesByTime),
		overlay("pause-percentiles", "Pause percentiles", "The right end is the longest pause.",
			percentiles, pause, pausesByPercentile),
		overlay("heap", "Heap in use", "Each drop is a collection.", elapsed,
			page.Axis{Label: "Heap in use", Unit: page.Bytes},
			func(l *jvmlog.Log) page.Series { return sawtooth("", l.Use) }),
	}
}

// pauseTimeByAllocation is empty for a collector whose pauses do not give the heap's use.
func pauseTimeByAllocation(log *jvmlog.Log) page.Series {
	series := page.Series{Mark: page.Line}
	if len(log.Use) > len(log.Trial.Collections) || log.GC.Young == nil {
		return series
	}
	var sum page.Point
	series.Points = append(series.Points, sum)
	for _, c := range log.Trial.Collections {
		sum.X += float64(c.AllocatedBytes)
		sum.Y += float64(c.DurationNs)
		series.Points = append(series.Points, sum)
	}
	return series
}

func pausesByTime(log *jvmlog.Log) page.Series {
	series := page.Series{Mark: page.Points}
	for _, p := range log.Trial.Pauses {
		series.Points = append(series.Points, page.Point{X: float64(p.StartNs), Y: float64(p.DurationNs)})
	}
	return series
}

// pausesByPercentile puts the percentile p at 1 ÷ (1 − p), as far as there are pauses to show it.
func pausesByPercentile(log *jvmlog.Log) page.Series {
	var lengths []int64
	for _, p := range log.Trial.Pauses {
		lengths = append(lengths, p.DurationNs)
	}
	slices.Sort(lengths)
	series := page.Series{Mark: page.Line}
	for x := 1.0; x < float64(len(lengths)); x *= 1.1 {
		series.Points = append(series.Points, page.Point{X: x, Y: float64(sample.Percentile(lengths, 100-100/x))})
	}
	if n := len(lengths); n > 0 {
		series.Points = append(series.Points, page.Point{X: float64(n), Y: float64(lengths[n-1])})
	}
	return series
}
