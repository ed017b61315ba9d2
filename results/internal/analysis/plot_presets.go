package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/settings"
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
func closedLoop(c *Case) bool { return !c.OpenLoop() }

func having(m *Metric, test func(float64) bool) func(*Case) bool {
	return func(c *Case) bool {
		return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return cell.Median(m).N > 0 && test(cell.figure(m)) })
	}
}

// The sections of a report that hold plots.
const (
	Speed   = "Speed"
	Varied  = "What was varied"
	Pausing = "Pauses and latency"
	Inside  = "Heap and threads"
)

// casePresets are drawn for those of a few typical cases that they suit.
var casePresets = []struct {
	section string
	suits   func(*Case) bool
	Preset
}{
	{Speed, closedLoop, Preset{"throughput", "Throughput", "Longer is better.", figures("throughput")}},
	{Speed, closedLoop, Preset{"throughput-against-pause", "Throughput against p99 pause",
		"Up and to the left is better.", Plot{Y: []string{"throughput"}, X: "pause"}}},
	{Speed, closedLoop, Preset{"time", "Where the CPU time goes", "Over all threads. Where the mutator's part differs " +
		"for the same work, that is the collector's doing too.", stacked("mutator-cpu,pause-cpu,concurrent-cpu")}},
	{Speed, anyCase, Preset{"mark-cons", "Mark/cons", "", figures("mark-cons")}},
	{Speed, closedLoop, Preset{"overhead", "Lower-bound overhead", "", figures("overhead,cpu-overhead")}},
	{Pausing, anyCase, Preset{"pause-percentiles", "Pause percentiles",
		"The pauses of all trials together. A line ends at its longest pause.", figures("pause-percentiles")}},
	{Pausing, having(Stalled, func(ns float64) bool { return ns > 0 }), Preset{"stalls",
		"Time stopped, and time stalled", "", stacked("gc,stalled")}},
	{Pausing, anyCase, Preset{"latency-percentiles", "Request latency percentiles", "", figures("latency-percentiles")}},
	{Pausing, closedLoop, Preset{"mmu", "Minimum mutator utilisation", "Higher and further left is better. Each " +
		"line is scaled by its mutators' speed between pauses, against the fastest of the case.", figures("mmu")}},
	{Pausing, anyCase, Preset{"young-against-full", "Young against full pauses", "The median pause of each kind, " +
		"with a line from its p10 to its p90. An old pause is one step of a cycle.", figures("pause-kinds")}},
	{Pausing, anyCase, Preset{"phases", "Phases of the pauses", "How GC time divides.", stacked("phases")}},
	{Pausing, func(c *Case) bool { return c.Cells[0].First().Threads > 1 }, Preset{"time-to-safepoint",
		"Time to safepoint", "", figures("p50-reach,p99-reach")}},
	{Inside, anyCase, Preset{"timeline", "Heap use and pauses over time", "A floor " +
		"that keeps rising is a live set that grows, or garbage that waits for a fuller collection.", figures("timeline")}},
	{Inside, anyCase, Preset{"ages", "Survivors by age", "A line that stops early is a low tenuring threshold; a " +
		"long flat one is the same objects copied again and again.", figures("ages")}},
	{Inside, anyCase, Preset{"survival", "Survival by age",
		"From where it nears 100%, copying frees nothing and promotion is cheaper.", figures("survival")}},
	{Inside, having(Named("fairness"), func(index float64) bool { return index < 1-Margin }), Preset{"fairness",
		"Fairness between threads", "", figures("fairness")}},
	{Inside, anyCase, Preset{"promotion", "Survival and promotion over time", "The threshold falls when survivors " +
		"fill more than their target share of the survivor space.", figures("promotion")}},
	{Inside, anyCase, Preset{"tlab-over-time", "TLABs over time", "Larger buffers trade refills for waste.",
		figures("tlab-over-time")}},
	{Inside, anyCase, Preset{"threads", "Allocation by thread", "Equal work should give equal points.",
		figures("thread-rates")}},
}

// Presets returns the plots of a section. Some may turn out to have no data.
func (s *Set) Presets(section string) (presets []Preset) {
	if section == Varied {
		for _, d := range s.Swept() {
			presets = append(presets, s.sweepPresets(s.Over(d))...)
		}
		if p, ok := s.contention(s.Cases, "throughput,trips,cas-failure-share"); ok {
			presets = append(presets, Preset{"contention", "Contention with and without TLABs",
				"Without TLABs every object is a shared allocation, and with more threads those collide.", p})
		}
		return presets
	}
	for _, row := range casePresets {
		p, cases := row.Preset, typical(where(s.Cases, row.suits))
		profile := profiles[p.Y[0]]
		switch alone := len(s.Cells) == 1; {
		case len(cases) == 0 || row.section != section:
			continue
		case profile != nil && profile.view != nil && !alone && p.Name != "timeline":
			continue
		case p.Name == "timeline": // a panel for each collector, where they pause most
			cases = []*Case{slices.MaxFunc(cases, func(a, b *Case) int { return cmp.Compare(a.pausing(), b.pausing()) })}
		case profile == nil && len(cases) == 1 && len(cases[0].Cells) == 1 && p.Name != "phases":
			continue // a bar would stand alone
		case profile == nil && p.X == "":
			p.X = map[bool]string{true: "collector", false: "case"}[len(cases[0].Cells) > 1]
		}
		p.Where = s.Selecting(cases)
		presets = append(presets, p)
	}
	return presets
}

func (c *Case) pausing() (sum float64) {
	for _, cell := range c.Cells {
		sum += cell.figure(PausedShare)
	}
	return sum
}

// typical picks a few cases of each workload, evenly: those of several collectors, if there are any.
func typical(cases []*Case) (chosen []*Case) {
	cases = preferring(cases, func(c *Case) bool { return len(c.Cells) > 1 })
	workloads := groupBy(cases, (*Case).Workload)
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

// over returns the plot of some figures along sweeps of one dimension.
func (s *Set) over(sweeps []*Sweep, metrics ...*Metric) Plot {
	d := sweeps[0].Dim
	cases := slices.Concat(mapped(sweeps, (*Sweep).cases)...)
	p := Plot{Y: mapped(distinct(metrics), func(m *Metric) string { return m.Name }), X: d.String(), Where: s.Selecting(cases)}
	switch {
	case d == DimHeap && !slices.ContainsFunc(cases, func(c *Case) bool { return c.HeapFactor == 0 }):
		p.X = string(dimHeapMultiple)
	case !sweeps[0].Numeric && len(sweeps[0].Collectors) > 1 && len(sweeps[0].Steps) <= 3:
		p.X, p.By = string(dimCollector), []string{p.X}
	}
	return p
}

func (s *Set) sweepPresets(sweeps []*Sweep) []Preset {
	d := sweeps[0].Dim
	name := d.String()
	closed := where(sweeps, func(sweep *Sweep) bool { return !sweep.OpenLoop() })
	if len(closed) < len(sweeps) {
		latency := Preset{"latency-against-" + name, "Latency against " + name,
			"Short pauses do not imply low latency.", s.over(without(sweeps, closed...), LatencyP99, PauseP99)}
		if len(closed) == 0 {
			return []Preset{latency}
		}
		return append(s.sweepPresets(closed), latency)
	}
	switch {
	case d == DimHeap:
		return []Preset{
			{"time-against-heap", "Time against heap size", "", s.over(sweeps, Wall, Paused, Named("mutator"))},
			{"overhead-against-heap", "Overhead against heap size", "", s.over(sweeps, WallOverhead, CPUOverhead)},
			{"mark-cons-against-heap", "Mark/cons against heap size",
				"A collector that traces a live set L in a heap H tends to L ÷ (H − L).", s.over(sweeps, MarkCons)},
		}
	case d == DimThreads:
		speedUp := s.over(sweeps, Throughput)
		speedUp.Relative = "first"
		return []Preset{{"scaling", "Scaling by threads", "Throughput over that of the fewest threads. Ideally it " +
			"grows with the threads until they outnumber the cores.", speedUp}}
	case d.Group() == settings.GroupTLAB && d != DimTLAB:
		return []Preset{{"waste-against-" + name, "TLAB waste against " + name, "Larger buffers need fewer shared " +
			"allocations, and leave more unused at each collection.", s.over(sweeps, Waste, Trips, Throughput)}}
	}
	counts := d.Counts()
	if counts == nil {
		counts = []*Metric{PauseP99}
	}
	presets := []Preset{{"effect-of-" + name, "The effect of " + name, "", s.over(sweeps, append([]*Metric{Throughput}, counts...)...)}}
	if d == DimInitialHeap {
		grew := Plot{Y: []string{"committed"}, By: []string{name}, Where: presets[0].Where}
		presets = append(presets, Preset{"growth", "How the heap grew", "", grew})
	}
	return presets
}

// contention returns the plot of some figures against threads, if they were swept with TLABs and without.
func (s *Set) contention(cases []*Case, names string) (Plot, bool) {
	var chosen []*Case
	var collectors []string
	for _, own := range groupBy(cases, (*Case).Workload) {
		own = where(own, func(c *Case) bool {
			return !slices.ContainsFunc(c.dims.names(), func(d Dim) bool { return d.Group() == settings.GroupTLAB && d != DimTLAB })
		})
		bare := where(own, func(c *Case) bool { return c.dims[DimTLAB] != "" })
		if len(bare) < len(own) && slices.Contains(varying(bare), DimThreads) {
			chosen = append(chosen, own...)
			collectors = append(collectors, collectorsOf(where(bare[0].Cells, func(c *Cell) bool { return !c.Ignores(DimTLAB) }))...)
		}
	}
	p := Plot{Y: strings.Split(names, ","), X: "threads", By: []string{"tlab", "allocator"}, Where: s.Selecting(chosen)}
	if len(s.Collectors) > 1 {
		p.Where = append(p.Where, "collector="+strings.Join(distinct(collectors), ","))
	}
	return p, len(collectors) > 0
}

// Illustrations returns plots for a question, the most telling first.
func (s *Set) Illustrations(q Question) (plots []Plot) {
	var further []Plot
	if p, ok := s.contention(q.Cases, "throughput"); ok {
		plots = append(plots, p)
		p.Y = []string{Trips.Name}
		return append(plots, p)
	}
	for _, a := range q.Angles {
		p := Plot{Y: []string{a.Metric.Name}, X: "collector"}
		switch other := Counterweight(a.Metric); {
		case a.Sweeps != nil:
			p = s.over(a.Sweeps, a.Metric)
			for _, m := range without(a.Dim().Counts(), a.Metric) {
				further = append(further, s.over(a.Sweeps, m))
			}
		case a.Pairs != nil:
			p.Relative, p.Where = "hotspot", s.Selecting(q.Cases)
		case other != nil && a.Cases[0].Has(other):
			p.X, p.Where = other.Name, s.Selecting(typical(a.Cases))
		default:
			p.Where = s.Selecting(typical(a.Cases))
			if a.Metric.Topic == LatencyP99.Topic { // short pauses do not imply low latency
				p.Y = append(p.Y, PauseMax.Name, Stalled.Name)
			}
		}
		plots = append(plots, p)
	}
	return append(plots, further...)
}
