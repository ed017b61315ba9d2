package diagnose

// These checks are of concurrent cycles that do not keep up, or that run for no need.

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

const softMax = "SoftMaxHeapSize"

// fallingBehind proposes generations where they are an option, and a heap that holds the live set and
// what is allocated during three cycles: one runs, one's garbage floats, and one is the margin.
func (s *subject) fallingBehind(f finding) finding {
	f = s.needingRoom(f)
	if s.family.GenerationsFlag != "" && s.family.GenerationsOptional.Has(s.JVM.Major()) && !s.JVM.Generational {
		f.Set = []string{s.family.GenerationsFlag}
	}
	if running := s.SpanNs - s.Cost.LostNs(); running > 0 && len(s.Cycles) > 0 && len(s.Live) > 0 {
		perCycle := float64(s.AllocatedBytes) * share(s.Cost.CyclingNs/int64(len(s.Cycles)), running)
		needed := lowest(s.Live[len(s.Live)/2:]).Bytes + int64(3*perCycle)
		if needed > f.HeapBytes {
			f.HeapBytes = min(powerOfTwo(needed), 4*f.HeapBytes)
		}
	}
	return f
}

func allocationStalls(s *subject) finding {
	return s.fallingBehind(stopped(s.Stops, func(stop jvmlog.Stop) bool { return stop.Kind == jvmlog.Stall }))
}

func degenerated(s *subject) finding { return s.fallingBehind(s.charge(s.blamed[jvmlog.Degenerated])) }

// started charges the pauses and the cycles that one thing set off.
func (s *subject) started(name string) finding {
	f := s.charge(s.blamed[name])
	cycles := slices.DeleteFunc(slices.Clone(s.Cycles), func(c gclog.Cycle) bool { return blameCause(c.Cause) != name })
	f.Seen.Cycles, f.Cost.CyclingNs = int64(len(cycles)), cyclingNs(cycles)
	return recurring(f)
}

func periodicCollections(s *subject) finding {
	f := s.started(jvmlog.Periodic)
	f.Drop, f.BeyondFlags = s.dropping(s.family.Timers...), true
	return f
}

// softLimit finds cycles that start because the heap is near a limit below its maximum.
func softLimit(s *subject) finding {
	limit := s.JVM.SoftMaxHeapBytes
	if limit == 0 || limit >= s.Cost.HeapBytes {
		return finding{}
	}
	f := s.started(allocation)
	f.Seen.Bytes, f.Seen.OfBytes, f.Drop = limit, s.Cost.HeapBytes, []string{softMax}
	return f
}

// continuousCycles looks for what starts them before it blames the size of the heap.
func continuousCycles(s *subject) finding {
	const needed = 5 // a collector runs a few back to back while it learns the application
	if len(s.Cycles) < needed || !s.Source.Timed {
		return finding{}
	}
	busy := cost.Account{CyclingNs: s.Cost.CyclingNs}
	firstNs := slices.MinFunc(s.Cycles, byStart).StartNs
	for _, c := range s.Cycles {
		busy.SpanNs = max(busy.SpanNs, c.StartNs+c.DurationNs-firstNs)
	}
	if !busy.Heavy() {
		return finding{}
	}
	f := s.charge(s.collections.filter(func(c *results.Collection) bool { return c.Kind == results.Old }))
	f.Cost.CyclingNs = s.Cost.CyclingNs
	f.Seen = jvmlog.Figures{Cycles: int64(len(s.Cycles)), Share: busy.Share(busy.CyclingNs)}
	switch timer, soft := periodicCollections(s), softLimit(s); {
	case 2*timer.Cost.CyclingNs > f.Cost.CyclingNs:
		f.Drop, f.BeyondFlags, f.Seen.Number = timer.Drop, true, timer.Seen.Cycles
	case soft.Drop != nil:
		f.Drop, f.Seen.Bytes, f.Seen.OfBytes = soft.Drop, soft.Seen.Bytes, soft.Seen.OfBytes
	case s.family.Occupancy == nil:
		return s.fallingBehind(f)
	default:
		return s.aboveTheTrigger(f)
	}
	return f
}

// aboveTheTrigger proposes a trigger above what a cycle leaves, which shows in the young collections between cycles.
func (s *subject) aboveTheTrigger(f finding) finding {
	young := s.collections.filter(func(c *results.Collection) bool {
		return gclog.Evacuates(c) && gclog.Sized(c) && c.StartNs > s.Cycles[0].StartNs+s.Cycles[0].DurationNs
	})
	f.Seen.After = median(young, heapAfter)
	if s.family.Sweeps && s.Detailed {
		f.Seen.After, f.Seen.OfOld = median(young, oldAfter), true
	}
	const headroom, step = 15, 5
	left, setting := int64(100*f.Seen.After+0.5), s.family.Occupancy.XX
	movesItself := !s.family.Sweeps && s.JVM.Unified // G1's adaptive trigger
	if left == 0 || left > 100*crowded-step || s.JVM.Flag(setting) > left || movesItself {
		return s.needingRoom(f)
	}
	f.Set = []string{fmt.Sprintf("-XX:%s=%d", setting, (left+headroom)/step*step)}
	return f
}
