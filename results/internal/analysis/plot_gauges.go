package analysis

import (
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
	"committed": {axis: page.Axis{Label: "committed heap", Unit: page.Bytes}, along: timeAxis, curve: growth},

	"timeline":       {view: timelineView},
	"promotion":      {view: promotionView},
	"tlab-over-time": {view: tlabView},
	"thread-rates":   {view: threadView},
}

func gaugesNamed(names []string, cells []*Cell) (gauges []*gauge, _ error) {
	for _, name := range distinct(names) {
		m, _ := results.FindMetric(name)
		switch typed := strings.ToLower(strings.TrimSpace(name)); {
		case m != nil:
			of := func(c *Cell) sample.Estimate { return c.Median(m) }
			gauges = append(gauges, &gauge{axis: page.Axis{Label: m.Label, Unit: page.Unit(m.Unit)}, metric: m, of: of})
		case typed == "pause-kinds":
			gauges = append(gauges, mapped(tally.Kinds, pausesOf)...)
		case typed == "phases":
			gauges = append(gauges, phases(cells)...)
		case profiles[typed] == nil:
			known := append(mapped(results.Metrics(), func(m *Metric) string { return m.Name }), "pause-kinds",
				"phases")
			return nil, suggest.Unknown("metric", name, append(known, slices.Sorted(maps.Keys(profiles))...))
		case len(names) > 1:
			return nil, errors.New(typed + " has axes of its own, so draw it alone")
		default:
			gauges = append(gauges, profiles[typed])
		}
	}
	if len(gauges) == 0 {
		return nil, errors.New("there is nothing to draw: name a metric with --y")
	}
	return gauges, nil
}

// pausePercentiles starts at the median, and has ten points for every further nine.
func pausePercentiles(c *Cell) (points []page.Point) {
	times := PauseTimes("", c.traced()...)
	if len(times) == 0 {
		return nil
	}
	for x := 2.0; x < float64(len(times)); x *= math.Pow(10, 0.1) {
		points = append(points, page.Point{X: x, Y: float64(sample.Percentile(times, 100-100/x))})
	}
	stalls := strings.TrimSpace(stallNote(c))
	return append(points, page.Point{X: float64(max(len(times), 2)), Y: float64(slices.Max(times)), Label: stalls})
}

func latencyPercentiles(c *Cell) (points []page.Point) {
	names := []string{"p50-latency", "p90-latency", "latency", "p999-latency", "p9999-latency"}
	for i, name := range names {
		if x := percentiles.Ticks[i].At; x <= c.figure(Requests) {
			points = append(points, page.At(x, c.Median(Named(name))))
		}
	}
	return points
}

// utilisation is scaled by how fast the mutators ran between pauses, against the fastest of the case
// on the same engine. Otherwise it would flatter a collector whose work lies outside pauses.
func utilisation(c *Cell) (points []page.Point) {
	const windows = 40
	runs := where(mapped(c.traced(), stopsOf), func(s stops) bool { return s.longest > 0 })
	if len(runs) == 0 {
		return nil
	}
	pace := func(c *Cell) float64 { return c.figure(Throughput) / (1 - c.figure(PausedShare)) }
	scale := 1.0
	for _, rival := range c.Case.Cells {
		if !rival.Guest && rival.First().Engine == c.First().Engine && pace(rival) > 0 && !c.Case.openLoop() {
			scale = min(scale, pace(c)/pace(rival))
		}
	}
	median := func(of func(stops) float64) float64 { return sample.Median(mapped(runs, of)).Value }
	shortest := median(func(s stops) float64 { return float64(s.longest) }) / 2
	longest := median(func(s stops) float64 { return float64(s.length) })
	for i := 0.0; i <= windows; i++ {
		window := shortest * math.Pow(longest/shortest, i/windows)
		share := median(func(s stops) float64 { return s.mmu(int64(window)) })
		points = append(points, page.Point{X: window, Y: scale * share})
	}
	return points
}

// byAge leaves out ages of next to nothing, whose survival would be drawn as boldly as that of megabytes.
func byAge(of func(tally.Age) (float64, bool)) func(*Cell) []page.Point {
	const leastBytes, leastShare = 16 << 10, 0.01
	return func(c *Cell) (points []page.Point) {
		ages := tally.Ages(mapped(c.traced(), func(t *results.Trial) []results.Collection { return t.Collections })...)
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
	return flat(usage(c.typical(), "committed", page.Line), func(s page.Series) []page.Point { return s.Points })
}

// pausesOf gives the median pause of a kind, from its p10 to its p90.
func pausesOf(kind results.Kind) *gauge {
	return &gauge{axis: logTime(string(kind) + " pause"), of: func(c *Cell) (e sample.Estimate) {
		times := PauseTimes(kind, c.traced()...)
		at := func(p float64) float64 { return float64(sample.Percentile(times, p)) }
		if e.N = len(times); e.N > 0 {
			e.Value, e.Low, e.High = at(50), at(10), at(90)
		}
		return e
	}}
}

// phases divides GC time among the phases that weigh most, and the rest, as a typical trial divides it.
func phases(cells []*Cell) (gauges []*gauge) {
	spent, total, weight := map[*Cell]map[string]float64{}, map[*Cell]float64{}, map[string]float64{}
	for _, c := range cells {
		spent[c] = map[string]float64{}
		all := flat(c.typical().Collections, func(c results.Collection) []results.Phase { return c.Phases })
		for _, p := range all {
			spent[c][p.Name] += float64(p.DurationNs)
			total[c] += float64(p.DurationNs)
			weight[p.Name] += float64(p.DurationNs)
		}
	}
	names := sortedBy(slices.Sorted(maps.Keys(weight)), func(name string) float64 { return -weight[name] })
	add := func(label string, phases []string) {
		axis := page.Axis{Label: label, Unit: page.Nanoseconds}
		gauges = append(gauges, &gauge{axis: axis, of: func(c *Cell) (e sample.Estimate) {
			for _, name := range where(phases, func(name string) bool { return spent[c][name] > 0 }) {
				e.Value, e.N = e.Value+spent[c][name]/total[c]*c.figure(Paused), 1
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
