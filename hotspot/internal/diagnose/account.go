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
	a := stopped(s.Stops, func(jvmlog.Stop) bool { return true }).Cost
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
func stopped(stops []jvmlog.Stop, charged func(jvmlog.Stop) bool) (f finding) {
	for _, stop := range stops {
		switch {
		case !charged(stop):
			continue
		case stop.Kind == jvmlog.Stall:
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

// data is something that a log may lack. A flag gives it in a unified log and in an older one, or else only a longer run.
type data struct {
	unified, legacy string
	absent          func(*subject) bool
}

var (
	clock     = &data{"-Xlog:gc*:file=gc.log:uptime", "-XX:+PrintGCTimeStamps", func(s *subject) bool { return !s.Source.Timed }}
	details   = &data{"-Xlog:gc*", "-XX:+PrintGCDetails", func(s *subject) bool { return !s.Detailed }}
	stalls    = &data{"-Xlog:gc*", "-XX:+PrintGCDetails", func(s *subject) bool { return !s.Source.Shows.Stalls }}
	tlabs     = &data{"-Xlog:gc+tlab=debug", "-XX:+PrintTLAB", func(s *subject) bool { return s.TLAB == nil }}
	floors    = &data{"", "", func(s *subject) bool { return !s.showsTrend() }}
	survivors = &data{"-Xlog:gc*,gc+age=trace", "-XX:+PrintGCDetails -XX:+PrintTenuringDistribution", func(s *subject) bool {
		return !slices.ContainsFunc(s.collections, func(c *results.Collection) bool { return c.After.Survivor.CapacityBytes > 0 })
	}}
	ages = &data{"-Xlog:gc*,gc+age=trace", "-XX:+PrintTenuringDistribution", func(s *subject) bool {
		return !slices.ContainsFunc(s.collections, gclog.Aged)
	}}
	safepoints = &data{"-Xlog:safepoint", "-XX:+PrintGCApplicationStoppedTime", func(s *subject) bool { return s.Safepoint == nil }}
	operations = &data{"-Xlog:safepoint", "-XX:+PrintGCApplicationStoppedTime", func(s *subject) bool {
		return !s.Source.Shows.Safepoints && !s.JVM.Recorded
	}}
	failures = &data{"-Xlog:gc=debug", "-XX:+PrintGCDetails", func(s *subject) bool {
		return s.FullPauses > 0 && (s.JVM.Unified || s.JVM.Recorded || !s.Detailed)
	}}
	// G1 pins regions from JDK 22, and a recording counts that among its evacuation failures.
	pinning = &data{"-Xlog:gc", "", func(s *subject) bool { return s.JVM.Recorded && s.JVM.Major() >= 22 }}
)

func (s *subject) uncheck(name string, d *data) {
	flag := d.legacy
	if s.JVM.Unified {
		flag = d.unified
	}
	s.Unchecked = append(s.Unchecked, jvmlog.Unchecked{Name: name, Needs: flag})
}
