package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/sample"
)

// Preset is a plot of a report.
type Preset struct {
	Name, Title, Caption string
	Plot
}

func figures(names string) Plot { return Plot{Y: strings.Split(names, ",")} }

func stacked(names string) Plot { return Plot{Y: strings.Split(names, ","), Stack: true} }

func anyCase(*Case) bool { return true }

// closedLoop is false where a request rate sets the time.
func closedLoop(c *Case) bool { return !c.openLoop() }

func having(m *Metric, test func(float64) bool) func(*Case) bool {
	return func(c *Case) bool {
		return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return cell.has(m) && test(cell.figure(m)) })
	}
}

// The sections of a report that hold plots.
const (
	speed  = "Speed"
	varied = "What was varied"
	pauses = "Pauses and latency"
	inside = "Heap and threads"
)

// Sections lists them in order.
var Sections = []string{speed, varied, pauses, inside}

// casePresets are drawn for those of a few typical cases that they suit.
var casePresets = []struct {
	section string
	suits   func(*Case) bool
	Preset
}{
	{speed, closedLoop, Preset{"throughput", "Throughput", "Longer is better.", figures("throughput")}},
	{speed, closedLoop, Preset{"throughput-against-pause", "Throughput against p99 pause",
		"Up and to the left is better.", Plot{Y: []string{"throughput"}, X: "pause"}}},
	{speed, closedLoop, Preset{"time", "Where the CPU time goes",
		"Over all threads. Where the mutator's part differs for the same work, that is the collector's doing too.",
		stacked("mutator-cpu,pause-cpu,concurrent-cpu")}},
	{speed, anyCase, Preset{"mark-cons", "Mark/cons", "", figures("mark-cons")}},
	{speed, closedLoop, Preset{"overhead", "Lower-bound overhead", "", figures("overhead,cpu-overhead")}},
	{pauses, anyCase, Preset{"pause-percentiles", "Pause percentiles",
		"The pauses of all trials together. A line ends at its longest pause.", figures("pause-percentiles")}},
	{pauses, having(Stalled, func(ns float64) bool { return ns > 0 }), Preset{"stalls",
		"Time stopped, and time stalled", "", stacked("gc,stalled")}},
	{pauses, anyCase, Preset{"latency-percentiles", "Request latency percentiles", "", figures("latency-percentiles")}},
	{pauses, closedLoop, Preset{"mmu", "Minimum mutator utilisation", "Higher and further left is better. Each " +
		"line is scaled by its mutators' speed between pauses, against the fastest of the case.", figures("mmu")}},
	{pauses, anyCase, Preset{"young-against-full", "Young against full pauses", "The median pause of each kind, " +
		"with a line from its p10 to its p90. An old pause is one step of a cycle.", figures("pause-kinds")}},
	{pauses, anyCase, Preset{"phases", "Phases of the pauses", "How GC time divides.", stacked("phases")}},
	{pauses, func(c *Case) bool { return c.Cells[0].First().Threads > 1 }, Preset{"time-to-safepoint",
		"Time to safepoint", "", figures("p50-reach,p99-reach")}},
	{inside, anyCase, Preset{"timeline", "Heap use and pauses over time", "A floor " +
		"that keeps rising is a live set that grows, or garbage that waits for a fuller collection.",
		figures("timeline")}},
	{inside, anyCase, Preset{"ages", "Survivors by age", "A line that stops early is a low tenuring threshold; a " +
		"long flat one is the same objects copied again and again.", figures("ages")}},
	{inside, anyCase, Preset{"survival", "Survival by age",
		"From where it nears 100%, copying frees nothing and promotion is cheaper.", figures("survival")}},
	{inside, having(Named("fairness"), func(index float64) bool { return index < 1-Margin }), Preset{"fairness",
		"Fairness between threads", "", figures("fairness")}},
	{inside, anyCase, Preset{"promotion", "Survival and promotion over time", "The threshold falls when survivors " +
		"fill more than their target share of the survivor space.", figures("promotion")}},
	{inside, anyCase, Preset{"tlab-over-time", "TLABs over time", "Larger buffers trade refills for waste.",
		figures("tlab-over-time")}},
	{inside, anyCase, Preset{"threads", "Allocation by thread", "Equal work should give equal points.",
		figures("thread-rates")}},
}

// Presets returns the plots of a section. Some may turn out to have no data.
func (s *Set) Presets(section string) (presets []Preset) {
	if section == varied {
		return flat(s.Swept, s.sweepPresets)
	}
	for _, row := range casePresets {
		if row.section != section {
			continue
		}
		p, cases, profile := row.Preset, typical(where(s.Cases, row.suits)), profiles[row.Y[0]]
		switch {
		case len(cases) == 0:
			continue
		case p.Name == "timeline": // a panel for each collector, where they pause most
			share := func(c *Cell) float64 { return -c.figure(PausedShare) }
			cases = sortedBy(cases, func(c *Case) float64 { return sample.Mean(mapped(c.Cells, share)) })[:1]
		case profile != nil && profile.view != nil && len(s.Cells) > 1:
			continue
		case profile == nil && len(cellsIn(cases)) == 1 && p.Name != "phases":
			continue // a bar would stand alone
		case profile == nil && len(cases[0].Cells) > 1:
			p.X = cmp.Or(p.X, "collector")
		case profile == nil:
			p.X = cmp.Or(p.X, "case")
		}
		p.Where = s.selecting(cases)
		presets = append(presets, p)
	}
	return presets
}

// typical picks a few cases of each workload, evenly: those of several collectors, if there are any.
func typical(cases []*Case) (chosen []*Case) {
	workloads := groupBy(preferring(cases, func(c *Case) bool { return len(c.Cells) > 1 }), (*Case).Workload)
	for _, own := range workloads {
		room := mostLines / 2 // each is a line
		if len(own[0].Cells) > 1 {
			own, room = fitting(own), max(1, 4/len(workloads))
		}
		for places, i := min(len(own), room), 0; i < places; i++ {
			chosen = append(chosen, own[(2*i+1)*len(own)/(2*places)])
		}
	}
	return chosen
}

// along returns the plot of some figures against a dimension, in some cases.
func (s *Set) along(d Dim, cases []*Case, metrics ...*Metric) Plot {
	p := Plot{Y: kinds(metrics, func(m *Metric) string { return m.Name }), X: d.String(), Where: s.selecting(cases)}
	switch steps := kinds(cases, func(c *Case) string { return c.dims[d] }); {
	case d == dimHeap && !slices.ContainsFunc(cases, func(c *Case) bool { return c.plan.HeapFactor == 0 }):
		p.X = string(dimHeapMultiple)
	case !numeric(d, cases) && len(cases[0].Cells) > 1 && len(steps) <= 3:
		p.X, p.By = string(dimCollector), []string{p.X}
	}
	return p
}

func numeric(d Dim, cases []*Case) bool {
	return slices.ContainsFunc(cases, func(c *Case) bool { return !math.IsNaN(c.dims.number(d)) })
}

func (s *Set) sweepPresets(d Dim) (presets []Preset) {
	const room = 16
	cases, families := casesIn(s.over(d)), groupBy(s.over(d), func(w sweep) *Case { return w.cells[0].Case })
	closed := where(cases, closedLoop)
	add := func(cases []*Case, title, caption string, metrics ...*Metric) {
		if len(cases) == 0 {
			return
		}
		p := Preset{title, title, caption, s.along(d, cases, metrics...)}
		if len(families) > room {
			p.some = casesIn(slices.Concat(families[:room]...))
			p.Caption += fmt.Sprintf(" These are the first %d of %d sweeps: --where chooses others.", room, len(families))
		}
		presets = append(presets, p)
	}
	switch counts := d.Counts(); {
	case len(closed) == 0:
	case d == dimHeap:
		add(closed, "Time against heap", "", Wall, Paused, Named("mutator"))
		add(closed, "Overhead against heap", "", WallOverhead, CPUOverhead)
		add(closed, "Mark/cons against heap", "A collector that traces a live set L in a heap H tends to L ÷ (H − L).",
			MarkCons)
	case d == dimThreads:
		add(closed, "Scaling", "Throughput over that of the fewest threads. Ideally it grows with the threads until "+
			"they outnumber the cores.", Throughput)
		presets[0].Relative = "first"
		add(closed, "Contention", "Without TLABs every object is a shared allocation, and with more threads "+
			"those collide.", Trips, Named("cas-failure-share"))
	case slices.Contains(counts, Waste):
		add(closed, "Waste against "+d.String(), "Larger TLABs need fewer shared allocations, and leave more unused "+
			"at each collection.", Waste, Trips, Throughput)
	case counts == nil:
		add(closed, "Effect of "+d.String(), "", Throughput, PauseP99)
	default:
		add(closed, "Effect of "+d.String(), "", append([]*Metric{Throughput}, counts...)...)
	}
	add(without(cases, closed...), "Latency against "+d.String(), "Short pauses do not imply low latency.", LatencyP99,
		PauseP99)
	if d == dimInitialHeap {
		grew := Plot{Y: []string{"committed"}, By: []string{d.String()}, Where: s.selecting(cases)}
		presets = append(presets, Preset{"growth", "How the heap grew", "", grew})
	}
	return presets
}

// Illustrations returns plots for a question, the most telling first. A sweep of words, such as TLABs
// on and off, shows best as lines along a sweep of numbers.
func (s *Set) Illustrations(q Question) []Plot {
	var first, further []Plot
	numbers := slices.IndexFunc(q.angles, func(a angle) bool { return a.sweeps != nil && numeric(a.dim, a.cases) })
	for _, a := range q.angles {
		p := Plot{Y: []string{a.metric.Name}, X: "collector", Where: s.selecting(typical(a.cases))}
		switch {
		case a.sweeps != nil:
			x := a
			if numbers >= 0 && !numeric(a.dim, a.cases) {
				x = q.angles[numbers]
			}
			p = s.along(x.dim, x.cases, a.metric)
			further = append(further, mapped(a.dim.Counts(),
				func(m *Metric) Plot { return s.along(x.dim, x.cases, m) })...)
		case a.dim == dimEngine:
			p.Relative, p.Where = "hotspot", s.selecting(a.cases)
		case a.counterweight() != nil:
			p.X = a.counterweight().Name
		case a.metric.Topic == LatencyP99.Topic: // short pauses do not imply low latency
			p.Y = append(p.Y, PauseMax.Name, Stalled.Name)
		}
		first = append(first, p)
	}
	return firsts(append(first, further...), func(p Plot) string { return fmt.Sprint(p) })
}
