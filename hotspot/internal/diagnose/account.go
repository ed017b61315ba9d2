package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// account returns the cost of the whole log, but for running out of memory, which has a check.
func (s *subject) account() cost.Account {
	a := stopped(s.Stops, func(gclog.Stop) bool { return true }).Cost
	whole := cost.Of(s.Trial)
	a.LongestNs, a.HeapBytes = max(a.LongestNs, whole.LongestNs), whole.HeapBytes // collections may share a stop
	a.WorstMinuteNs = s.collections.cost(gclog.CollectingNs).WorstMinuteNs
	a.CyclingNs = cyclingNs(s.Cycles)
	// A few pauses cut from a log begin and end with a pause, so they overstate its share.
	const enough, shortest = 10, int64(10 * time.Second)
	excerpt := !s.FromStart && len(s.collections)+len(s.Cycles) < enough
	if !excerpt || whole.SpanNs >= shortest && a.LostNs() < whole.SpanNs/2 {
		a.SpanNs = whole.SpanNs
	}
	return a
}

// stopped charges a finding with some causes of stops.
func stopped(stops []gclog.Stop, charged func(gclog.Stop) bool) (f finding) {
	for _, stop := range stops {
		switch {
		case !charged(stop):
			continue
		case stop.Kind == gclog.Stall:
			f.Cost.StalledNs += stop.TotalNs
		default:
			f.Cost.StoppedNs += stop.TotalNs
		}
		f.Cost.LongestNs = max(f.Cost.LongestNs, stop.MaxNs)
		f.Seen.Count += stop.Count
		f.Seen.Cause = cmp.Or(f.Seen.Cause, stop.Cause) // the costliest comes first
	}
	return f
}

// cost returns the account of a part of each of a group's pauses.
func (g group) cost(partNs func(*results.Collection) int64) (a cost.Account) {
	var minuteNs int64
	first := 0
	for _, c := range g {
		ns := partNs(c)
		a.StoppedNs, a.LongestNs, minuteNs = a.StoppedNs+ns, max(a.LongestNs, ns), minuteNs+ns
		for ; g[first].StartNs < c.StartNs-int64(time.Minute); first++ {
			minuteNs -= partNs(g[first])
		}
		a.WorstMinuteNs = max(a.WorstMinuteNs, minuteNs)
	}
	return a
}

func byStart(a, b gclog.Cycle) int { return cmp.Compare(a.StartNs, b.StartNs) }

// cyclingNs returns the time in which any cycle ran. A major cycle has minor ones inside it.
func cyclingNs(cycles []gclog.Cycle) (ns int64) {
	var until int64
	for _, c := range slices.SortedFunc(slices.Values(cycles), byStart) {
		ns += max(0, c.StartNs+c.DurationNs-max(c.StartNs, until))
		until = max(until, c.StartNs+c.DurationNs)
	}
	return ns
}

// data is something that a log may lack.
type data int

const (
	nothing data = iota
	clock
	details
	survivors
	ages
	tlabs
	safepoints
	operations
	failures
	stalls
	pinning
	floors
)

func (s *subject) lacks(d data) bool {
	none := func(has func(*results.Collection) bool) bool { return !slices.ContainsFunc(s.collections, has) }
	switch d {
	case clock:
		return !s.Timed
	case details:
		return !s.Detailed
	case survivors:
		return none(func(c *results.Collection) bool { return c.After.Survivor.CapacityBytes > 0 })
	case ages:
		return none(gclog.Aged)
	case tlabs:
		return s.Trial.TLAB == nil
	case safepoints:
		return s.Trial.Safepoint == nil
	case operations:
		return s.StoppedNs == 0 && !s.JVM.Recorded
	case failures:
		return s.FullPauses > 0 && (s.JVM.Unified || s.JVM.Recorded || !s.Detailed)
	case stalls:
		return !Coverage(s.Log).Stalls
	case pinning:
		return slices.Contains(s.JVM.Unrecorded(), gclog.UnrecordedPinning)
	}
	return d == floors && !s.showsTrend()
}

// Coverage returns the costs that a log would have recorded.
func Coverage(log *gclog.Log) jvmlog.Coverage {
	return jvmlog.Coverage{
		Pauses:     len(log.Trial.Collections) > 0 || len(log.Cycles) == 0,
		Safepoints: log.StoppedNs > 0,
		Stalls:     !log.JVM.Family().Paces || log.Detailed && !log.JVM.Recorded,
	}
}

// loggingFlags give each kind of data, in a unified log and in an older one.
var loggingFlags = map[data][2]string{
	clock:      {"-Xlog:gc*:file=gc.log:uptime", "-XX:+PrintGCTimeStamps"},
	details:    {"-Xlog:gc*", "-XX:+PrintGCDetails"},
	survivors:  {"-Xlog:gc*,gc+age=trace", "-XX:+PrintGCDetails -XX:+PrintTenuringDistribution"},
	ages:       {"-Xlog:gc*,gc+age=trace", "-XX:+PrintTenuringDistribution"},
	tlabs:      {"-Xlog:gc+tlab=debug", "-XX:+PrintTLAB"},
	safepoints: {"-Xlog:safepoint", "-XX:+PrintGCApplicationStoppedTime"},
	operations: {"-Xlog:safepoint", "-XX:+PrintGCApplicationStoppedTime"},
	failures:   {"-Xlog:gc=debug", "-XX:+PrintGCDetails"},
	stalls:     {"-Xlog:gc*", "-XX:+PrintGCDetails"},
	pinning:    {"-Xlog:gc", ""},
}

// logging returns the flag that would give some data, or "" if only a longer run would.
func (s *subject) logging(d data) string {
	if s.JVM.Unified {
		return loggingFlags[d][0]
	}
	return loggingFlags[d][1]
}
