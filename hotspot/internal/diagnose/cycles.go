package diagnose

// These checks are of concurrent cycles that do not keep up.

import (
	"fmt"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

// fallsBehind gives the remedy for a collector that frees memory more slowly than it is used.
func (o outcome) fallsBehind() outcome {
	return o.remedy("The collector frees memory more slowly than the application takes it: raise -Xmx. " +
		"If CPUs are idle, a higher ConcGCThreads helps too.").raise(maxHeap)
}

func allocationStalls(s *subject) outcome {
	for _, stop := range s.Stops {
		waited := duration(stop.TotalNs)
		if s.Trial.WallNs > 0 {
			waited += " of " + duration(s.Trial.WallNs)
		}
		switch {
		case stop.Kind != gclog.Stall:
		case stop.Cause == gclog.Pacing: // Shenandoah's everyday brake, where a stall is always a shortage
			if s.ofTheTime(stop.TotalNs) > 2*heavyShare {
				return found(stop.TotalNs, "Pacing held back threads that allocate for %s, and no pause "+
					"figure includes that.",
					waited).fallsBehind()
			}
		case stop.MaxNs >= int64(10*time.Millisecond) || s.ofTheTime(stop.TotalNs) > heavyShare/5:
			return found(stop.TotalNs, "Threads waited for memory %s, for %s, and no pause figure includes that.",
				count(stop.Count, "time"), waited).
				also("The longest wait was %s, at %s.", duration(stop.MaxNs), s.When(stop.MaxAtNs)).fallsBehind()
		}
	}
	return outcome{}
}

func degeneratedCollections(s *subject) outcome {
	g := s.blamed[degenerated]
	if len(g) == 0 {
		return outcome{}
	}
	return found(g.totalNs(), "The heap ran out during %s, first at %s.", count(len(g), "cycle"), s.when(g[0])).
		also("They were finished with the application stopped (%d in full), for %s, and left %d%% of the heap in use.",
			len(g.only(results.Full)), duration(g.totalNs()), g.median(percentAfter)).fallsBehind()
}

func continuousCycles(s *subject) outcome {
	// A concurrent collector runs a few cycles back to back while it learns the application.
	needed, busyShare := 5, 0.6
	if s.family.MovesConcurrently {
		needed, busyShare = 15, 0.8
	}
	cycles := s.Cycles
	if len(cycles) < needed || !s.Timed {
		return outcome{}
	}
	cycles, last := cycles[:len(cycles)-1], cycles[len(cycles)-1] // which the log may not see out
	var busyNs, until int64
	for _, c := range cycles { // a major cycle has minor ones inside it
		busyNs += max(0, c.StartNs+c.DurationNs-max(c.StartNs, until))
		until = max(until, c.StartNs+c.DurationNs)
	}
	spanNs := last.StartNs - cycles[0].StartNs
	if float64(busyNs) <= busyShare*float64(spanNs) || spanNs*5 < s.Trial.WallNs {
		return outcome{}
	}
	n := int64(len(cycles))
	o := found(s.filter(func(c *results.Collection) bool { return c.Kind == results.Old }).totalNs(),
		"%d concurrent cycles ran for %s in every %s, taking CPU from the application.",
		n+1, duration(busyNs/n), duration(spanNs/n))
	if s.family.Occupancy == nil {
		return o.fallsBehind()
	}
	// What a cycle leaves shows in the young collections between cycles.
	young := s.filter(func(c *results.Collection) bool {
		return gclog.Evacuates(c) && gclog.Sized(c) && c.StartNs > cycles[0].StartNs+cycles[0].DurationNs
	})
	space, left := "The heap", young.median(percentAfter)
	if s.family.Sweeps && len(young) > 0 && gclog.Detailed(young[0]) {
		space, left = "Old", young.median(func(c *results.Collection) int64 { return percent(c.After.Old) })
	}
	setting := s.family.Occupancy.XX
	trigger := s.JVM.Flag(setting)
	if trigger > 0 {
		o = o.also("%s stays %d%% full, against a trigger of %d.", space, left, trigger)
	} else if left > 0 {
		o = o.also("%s stays %d%% full.", space, left)
	}
	const headroom, step = 15, 5
	if left == 0 || left > crowded-step || trigger > left {
		return o.remedy("Each frees too little to wait for the next: raise -Xmx, or keep less.").raise(maxHeap)
	}
	flags := []string{fmt.Sprintf("-XX:%s=%d", setting, (left+headroom)/step*step)}
	if !s.family.Sweeps && s.JVM.Unified { // which otherwise moves the trigger itself
		return o.remedy("Raise -Xmx, or put the trigger above what stays: %s -XX:-G1UseAdaptiveIHOP.", flags[0]).
			raise(maxHeap)
	}
	return o.remedy("Raise the trigger above what stays: %s.", flags[0]).set(flags...)
}
