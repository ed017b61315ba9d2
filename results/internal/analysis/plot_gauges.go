package analysis

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// gauge is something that a plot can show of a cell: one number, a curve along an axis of its own, or
// a whole panel about a typical trial.
type gauge struct {
	axis   page.Axis
	of     func(*Cell) sample.Estimate
	metric *Metric // if the number is one

	along page.Axis
	curve func(*Cell) []page.Point

	view func(*results.Trial) page.XY
}

// percentiles places percentile p at 1/(1-p), which gives every further nine the same room.
var percentiles = page.Axis{Label: "percentile", Log: true, Ticks: []page.Tick{
	{At: 2, Label: "50%"}, {At: 10, Label: "90%"}, {At: 100, Label: "99%"}, {At: 1e3, Label: "99.9%"},
	{At: 1e4, Label: "99.99%"}, {At: 1e5, Label: "99.999%"}, {At: 1e6, Label: "99.9999%"}}}

var ageAxis = page.Axis{Label: "age (young collections survived)"}

func logTime(label string) page.Axis {
	return page.Axis{Label: label, Unit: page.Nanoseconds, Log: true}
}

// profiles are the gauges that are no single number.
var profiles = map[string]*gauge{
	"pause-percentiles":   {axis: logTime("pause"), along: percentiles, curve: pausePercentiles},
	"latency-percentiles": {axis: logTime("latency"), along: percentiles, curve: latencyPercentiles},
	"mmu": {axis: page.Axis{Label: "minimum mutator utilisation", Unit: page.Share, Reach: 1},
		along: logTime("window"), curve: utilisation},
	"ages": {axis: page.Axis{Label: "survivors", Unit: page.Bytes}, along: ageAxis,
		curve: byAge(func(a tally.Age) (float64, bool) { return a.Bytes, true })},
	"survival": {axis: page.Axis{Label: "survive the next collection", Unit: page.Share, Reach: 1}, along: ageAxis,
		curve: byAge(func(a tally.Age) (float64, bool) { return a.Survival, a.Known })},
	"committed": {axis: page.Axis{Label: "committed heap", Unit: page.Bytes}, along: TimeAxis, curve: growth},

	"timeline":       {view: timelineView},
	"promotion":      {view: promotionView},
	"tlab-over-time": {view: tlabView},
	"thread-rates":   {view: threadView},
}

// divisions are the names that stand for a number for each part of something.
var divisions = map[string]func([]*Cell) []*gauge{"pause-kinds": pauseKinds, "phases": phases}

func gaugesNamed(names []string, cells []*Cell) (gauges []*gauge, _ error) {
	for _, name := range distinct(names) {
		typed := strings.ToLower(strings.TrimSpace(name))
		if m, _ := results.FindMetric(name); m != nil {
			gauges = append(gauges, &gauge{axis: page.Axis{Label: m.Label, Unit: UnitOf(m)}, metric: m,
				of: func(c *Cell) sample.Estimate { return c.Median(m) }})
		} else if divisions[typed] != nil {
			gauges = append(gauges, divisions[typed](cells)...)
		} else if profiles[typed] != nil && len(names) == 1 {
			gauges = append(gauges, profiles[typed])
		} else if profiles[typed] != nil {
			return nil, errors.New(typed + " has axes of its own, so draw it alone")
		} else {
			known := mapped(results.Metrics(), func(m *Metric) string { return m.Name })
			return nil, suggest.Unknown("metric", name,
				slices.Concat(known, slices.Sorted(maps.Keys(divisions)), slices.Sorted(maps.Keys(profiles))))
		}
	}
	if len(gauges) == 0 {
		return nil, errors.New("there is nothing to draw: name a metric with --y")
	}
	return gauges, nil
}

// counted has the units of counts that the label does not give.
var counted = map[*Metric]string{
	MarkCons: "bytes traced ÷ allocated", Young: "collections", Mixed: "collections", Old: "collections",
	Full: "collections", Named("threshold"): "age",
}

// pausePercentiles starts at the median, and has ten points for every further nine.
func pausePercentiles(c *Cell) (points []page.Point) {
	times := PauseTimes(c.Traced(), "")
	if len(times) == 0 {
		return nil
	}
	for x := 2.0; x < float64(len(times)); x *= math.Pow(10, 0.1) {
		points = append(points, page.Point{X: x, Y: float64(sample.Percentile(times, 100-100/x))})
	}
	last := page.Point{X: float64(max(len(times), 2)), Y: float64(slices.Max(times))}
	last.Label = strings.TrimSpace(stallNote(c))
	return append(points, last)
}

func latencyPercentiles(c *Cell) (points []page.Point) {
	names := []string{"p50-latency", "p90-latency", "latency", "p999-latency", "p9999-latency"}
	for i, x := range []float64{2, 10, 100, 1e3, 1e4} {
		if x <= c.figure(Requests) {
			points = append(points, page.At(x, c.Median(Named(names[i]))))
		}
	}
	return points
}

// utilisation is scaled by how fast the mutators ran between pauses, against the fastest of the case
// on the same engine. Otherwise it would flatter a collector whose work lies outside pauses.
func utilisation(c *Cell) (points []page.Point) {
	const windows = 40
	stops := where(mapped(c.Traced(), StopsOf), func(s Stops) bool { return s.Longest > 0 })
	if len(stops) == 0 {
		return nil
	}
	pace := func(c *Cell) float64 { return c.figure(Throughput) / (1 - c.figure(PausedShare)) }
	scale := 1.0
	for _, rival := range c.Case.Cells {
		if !rival.Guest && rival.First().Engine == c.First().Engine && pace(rival) > 0 && !c.Case.OpenLoop() {
			scale = min(scale, pace(c)/pace(rival))
		}
	}
	median := func(of func(Stops) float64) float64 { return sample.Median(mapped(stops, of)).Value }
	shortest := median(func(s Stops) float64 { return float64(s.Longest) }) / 2
	longest := median(func(s Stops) float64 { return float64(s.Length) })
	for i := 0.0; i <= windows; i++ {
		window := shortest * math.Pow(longest/shortest, i/windows)
		points = append(points, page.Point{X: window, Y: scale * median(func(s Stops) float64 { return s.MMU(int64(window)) })})
	}
	return points
}

// byAge leaves out ages of next to nothing, whose survival would be drawn as boldly as that of megabytes.
func byAge(of func(tally.Age) (float64, bool)) func(*Cell) []page.Point {
	const leastBytes, leastShare = 16 << 10, 0.01
	return func(c *Cell) (points []page.Point) {
		ages := tally.Ages(mapped(c.Traced(), func(t *results.Trial) []results.Collection { return t.Collections })...)
		least := float64(leastBytes)
		for _, age := range ages {
			least = max(least, leastShare*age.Bytes)
		}
		for i, age := range ages {
			if v, ok := of(age); ok && age.Bytes >= least {
				points = append(points, page.Point{X: float64(i + 1), Y: v})
			}
		}
		if len(points) < 2 {
			return nil // one age makes no curve
		}
		return points
	}
}

func growth(c *Cell) []page.Point {
	return slices.Concat(mapped(usageSeries(c.Typical(), "", page.Line, committed), func(s page.Series) []page.Point {
		return s.Points
	})...)
}

// pauseKinds gives the median pause of each kind, from its p10 to its p90.
func pauseKinds([]*Cell) []*gauge {
	return mapped(tally.Kinds, func(kind results.Kind) *gauge {
		return &gauge{axis: logTime(string(kind) + " pause"), of: func(c *Cell) sample.Estimate {
			times := PauseTimes(c.Traced(), kind)
			if len(times) == 0 {
				return sample.Estimate{}
			}
			at := func(p float64) float64 { return float64(sample.Percentile(times, p)) }
			return sample.Estimate{Value: at(50), Low: at(10), High: at(90), Bounded: true, N: len(times)}
		}}
	})
}

// phases divides GC time among the phases that weigh most, and the rest.
func phases(cells []*Cell) (gauges []*gauge) {
	shares, weight := map[*Cell]map[string]float64{}, map[string]float64{}
	for _, c := range distinct(cells) {
		shares[c] = phaseShares(c.Traced())
		for name, share := range shares[c] {
			weight[name] += share
		}
	}
	names := slices.SortedFunc(maps.Keys(weight), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(a, b))
	})
	add := func(label string, phases []string) {
		gauges = append(gauges, &gauge{axis: page.Axis{Label: label, Unit: page.Nanoseconds}, of: func(c *Cell) (e sample.Estimate) {
			for _, name := range phases {
				if share := shares[c][name]; share > 0 {
					e.Value, e.N = e.Value+share*c.figure(Paused), 1
				}
			}
			return e
		}})
	}
	named := min(len(names), mostLines-1)
	for i, name := range names[:named] {
		add(name, names[i:i+1])
	}
	add("other phases", names[named:])
	return gauges
}
