package tune

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// A figure is a row of the table of metrics, or the sum of a few, under its key in the tuner's JSON.
type figure struct {
	*results.Metric
	key   string
	parts []*results.Metric
}

func sumOf(key string, names ...string) *figure {
	f := &figure{key: key}
	for _, name := range names {
		metric, err := results.FindMetric(name)
		if err != nil {
			panic(err)
		}
		f.parts = append(f.parts, metric)
	}
	f.Metric = f.parts[0]
	return f
}

// accounted returns a figure that comes from the account of cost.
func accounted(key, label string, unit page.Unit) *figure {
	return &figure{Metric: &results.Metric{Label: label, Unit: string(unit), Better: results.Lower}, key: key}
}

var (
	wallTime   = sumOf("wall_ns", "wall")
	gcTime     = accounted("gc_ns", "GC time", page.Nanoseconds)
	gcByCounts = accounted("gc_by_counts_ns", "GC time by counts", page.Nanoseconds)
	gcShare    = accounted("gc_share", "share of the time in GC", page.Share)
	stalled    = accounted("stalled_ns", "time stalled", page.Nanoseconds)
	cpuTime    = accounted("cpu_ns", "CPU time", page.Nanoseconds)
	resident   = accounted("peak_rss_bytes", "peak resident size", page.Bytes)
	p99        = sumOf("pause_p99_ns", "pause")
	youngGCs   = sumOf("young", "young", "mixed").counting("collections")
	oldGCs     = sumOf("old", "old", "full").counting("collections")
	copied     = sumOf("copied_bytes", "copied")
	promoted   = sumOf("promoted_bytes", "promoted")
	trips      = sumOf("trips", "trip-count")
	waste      = sumOf("tlab_waste", "waste")
	heapSize   = sumOf("heap_max_bytes", "max-heap")
	allocated  = sumOf("allocated_bytes", "allocated")

	allFigures = []*figure{
		wallTime, cpuTime, gcTime, gcByCounts, stalled, gcShare, p99, youngGCs, oldGCs, copied, promoted, trips, waste,
		heapSize, resident, allocated,
	}
)

// counting adds a noun to a label that has none.
func (f *figure) counting(noun string) *figure {
	metric := *f.Metric
	metric.Label += " " + noun
	f.Metric = &metric
	return f
}

func (f *figure) unit() page.Unit { return page.Unit(f.Unit) }

func (f *figure) move(from, to float64) jvmtext.Move {
	return jvmtext.Move{Label: f.Label, Unit: f.unit(), From: from, To: to}
}

// figures describe a trial, as measured or as priced from its counts. One that does not apply is absent.
type figures map[*figure]float64

// figuresOf returns what a trial recorded.
func figuresOf(t results.Trial) figures {
	all := figures{}
	for _, f := range allFigures {
		for _, metric := range f.parts {
			if value, applies := metric.Of(&t); applies {
				all[f] += value
			}
		}
	}
	if t.Status != results.OK {
		return all
	}
	return all.with(cost.Of(t))
}

// with puts an account's costs in the place of the trial's, and returns f. A log's account and a run's know more.
func (f figures) with(a cost.Account) figures {
	f[gcTime] = float64(a.LostNs() + a.ConcurrentCPUNs)
	for figure, value := range map[*figure]int64{
		wallTime: a.SpanNs, stalled: a.StalledNs, cpuTime: a.CPUNs, resident: a.ResidentBytes,
	} {
		delete(f, figure)
		if value > 0 {
			f[figure] = float64(value)
		}
	}
	f.share()
	return f
}

// share makes the share of time in collection follow the two times.
func (f figures) share() {
	delete(f, gcShare)
	if f[wallTime] > 0 {
		f[gcShare] = f[gcTime] / f[wallTime]
	}
}

// A goal is a figure to make least.
type goal struct {
	name string
	*figure
	// A change is worth advising if it gains this share of the figure, and at least floor. The floor
	// grows by perByte for each byte allocated.
	share, floor, perByte float64
	// perChange is the share that each changed setting must earn, where figures are too rough to trust.
	perChange float64
	// saturates is set if a figure below the floor is no better than one at it.
	saturates bool
	// price decides between candidates that meet the goal equally well.
	price *figure
	// Without limits, the least contention is one huge TLAB, and the shortest pause a tiny Eden.
	defaults Limits
	// slack is how much more than the start a default on GC time always allows. Without it, a start
	// at the limit could not give a little time for a large gain.
	slack float64
}

var (
	throughput = goal{name: "throughput", figure: wallTime, share: 0.03, price: wallTime}
	pause      = goal{name: "pause", figure: p99, share: 0.2, floor: float64(100 * time.Microsecond), price: gcTime,
		defaults: Limits{GCPercent: 30}, slack: 0.25}
	promotion = goal{name: "promotion", figure: promoted, share: 0.2, perByte: 0.001, price: gcTime,
		defaults: Limits{GCPercent: 30}, slack: 0.25}
	// A trip costs nothing beside filling a MiB.
	contention = goal{name: "contention", figure: trips, share: 0.2, perByte: 1.0 / units.MiB, saturates: true,
		price: waste, defaults: Limits{WastePercent: 2}}
	footprint = goal{name: "footprint", figure: heapSize, share: 0.1, price: gcTime, defaults: Limits{GCPercent: 10},
		slack: 0.5}

	goals = []goal{throughput, pause, promotion, contention, footprint}
)

func (g goal) is(other goal) bool { return g.name == other.name }

// forRuns returns a goal as runs of a whole process can judge it.
func (g goal) forRuns() goal {
	if g.is(footprint) {
		g.figure, g.price = resident, cpuTime
	}
	return g
}

func (g goal) least(f figures) float64 { return g.floor + g.perByte*f[allocated] }

func (g goal) of(f figures) float64 {
	if g.saturates {
		return max(f[g.figure], g.least(f))
	}
	return f[g.figure]
}

// worthwhile returns the smallest gain over f for which a user should change a flag.
func (g goal) worthwhile(f figures) float64 { return max(g.share*f[g.figure], g.least(f)) }

// enough returns the smallest measured gain that bears a change out. Measurements are noisy, so it is
// half of what is worthwhile.
func (g goal) enough(f figures) float64 { return g.worthwhile(f) / 2 }

// tolerance returns the difference from f within which the search prefers the simpler candidate.
// It is well under worthwhile, so that tuning again from the advice changes nothing.
func (g goal) tolerance(f figures) float64 { return g.worthwhile(f) / 3 }

// Limits are what no advice may exceed. Zero is no limit, or the goal's default.
type Limits struct {
	// Pause limits the p99 pause.
	Pause time.Duration
	// WastePercent limits the share of TLAB space that is never used.
	WastePercent float64
	// GCPercent limits the share of time spent collecting.
	GCPercent float64
	// MemoryBytes limits the whole process, and SlowdownPercent the CPU time that footprint may cost.
	MemoryBytes     int64
	SlowdownPercent float64
}

// A limit bounds a figure. A soft one gives way to a start that already exceeds it, with some slack.
type limit struct {
	*figure
	most  float64
	soft  bool
	slack float64
}

// aims checks a request, and returns its goal and limits.
func (r Request) aims() (goal, []limit, error) {
	l := r.Limits
	isPercent := func(x float64) bool { return x >= 0 && x <= 100 }
	if l.Pause < 0 || !isPercent(l.WastePercent) || !isPercent(l.GCPercent) {
		return goal{}, nil, errors.New("a limit is out of range: give a positive pause, and percentages from 0 to 100")
	}
	if r.Budget <= 0 {
		return goal{}, nil, fmt.Errorf("the budget is %v: give a time, such as 60s", r.Budget)
	}
	var names []string
	for _, g := range goals {
		if strings.EqualFold(g.name, r.Goal) {
			limits := []limit{
				{p99, float64(l.Pause), false, 0},
				{waste, cmp.Or(l.WastePercent, g.defaults.WastePercent) / 100, false, 0},
				{gcShare, cmp.Or(l.GCPercent, g.defaults.GCPercent) / 100, l.GCPercent == 0, g.slack},
			}
			return g, slices.DeleteFunc(limits, func(l limit) bool { return l.most == 0 }), nil
		}
		names = append(names, g.name)
	}
	return goal{}, nil, suggest.Unknown("goal", r.Goal, names)
}
