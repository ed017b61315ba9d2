package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// allocation is to blame for an ordinary collection. All else is blamed on a finding, by its name.
const allocation = ""

const humongousAllocation = "G1 Humongous Allocation"

// blameCause returns what a cause names, if that has nothing to do with how full the heap is.
func blameCause(cause string) string {
	switch {
	case strings.HasPrefix(cause, "Metadata GC"), cause == "Last ditch collection",
		cause == "Permanent Generation Full":
		return jvmlog.Metaspace
	case strings.HasPrefix(cause, "CodeCache GC"):
		return jvmlog.CodeCache
	case cause == "Heap Inspection Initiated GC":
		return jvmlog.Inspection
	case cause == "Heap Dump Initiated GC":
		return jvmlog.Dumps
	case cause == "G1 Periodic Collection", cause == gclog.Timer:
		return jvmlog.Periodic
	case gclog.Requested(cause):
		return jvmlog.Explicit
	}
	return allocation
}

// blame returns the one thing to blame for collection i, so that no pause is explained twice.
func (s *subject) blame(i int) string {
	c := s.collections[i]
	if name := blameCause(c.Cause); name != allocation {
		return name
	}
	switch {
	case c.Failure == results.Degenerated, c.Kind == results.Full && s.family.MovesConcurrently:
		return jvmlog.Degenerated
	case c.Failure == results.Pinned:
		return jvmlog.Pinned
	case c.Failure == results.EvacuationFailure && pinning.absent(s) && heapAfter(c) < crowded:
		return jvmlog.Pinned // which a recording shows as a failure that had no lack of room
	case s.hadRoom(c):
		return jvmlog.Fragmentation
	case c.Failure == results.ConcurrentModeFailure:
		return jvmlog.ModeFailure
	case c.Failure != "":
		return jvmlog.PromotionFailure
	case c.Kind == results.Full && i > 0 && !c.AfterGap && forcedFull(s.collections[i-1], c):
		return s.blame(i - 1)
	case c.Cause == humongousAllocation:
		return jvmlog.Humongous
	case c.Cause == "G1 Preventive Collection":
		return jvmlog.Preventive
	case c.Cause == "GCLocker Initiated GC" && c.Kind != results.Full:
		return jvmlog.Locker
	}
	return allocation
}

// forcedFull reports whether a full collection came of the failure of a young one just before it.
func forcedFull(young, full *results.Collection) bool {
	failed := young.Failure == results.PromotionFailure || young.Failure == results.EvacuationFailure
	return failed && young.Kind != results.Full && full.Before.UsedBytes >= young.After.UsedBytes/10*9
}

// hadRoom reports whether a collection failed, or ran in full, although the bytes that it needed were free.
func (s *subject) hadRoom(c *results.Collection) bool {
	switch {
	case s.family.Sweeps && c.Failure != "" && gclog.Detailed(c):
		// Even if all of young had survived, it would have fitted twice over.
		young := c.Before.Eden.UsedBytes + c.Before.Survivor.UsedBytes
		return freeInOld(c) > 2*young && freeInOld(c) > c.Before.Old.CapacityBytes/10
	case s.family.Layout == family.Regions && c.Kind == results.Full && gclog.Sized(c):
		return heapBefore(c) < 0.6
	}
	return false
}

// group is some collections, in order.
type group []*results.Collection

func (g group) filter(keep func(*results.Collection) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(c *results.Collection) bool { return !keep(c) })
}

// median is 0 for no collections.
func median[T cmp.Ordered](g group, figure func(*results.Collection) T) (middle T) {
	values := make([]T, len(g))
	for i, c := range g {
		values[i] = figure(c)
	}
	if slices.Sort(values); len(values) > 0 {
		middle = values[(len(values)-1)/2]
	}
	return middle
}

func isFull(c *results.Collection) bool     { return c.Kind == results.Full }
func usedAfter(c *results.Collection) int64 { return c.After.UsedBytes }
func freeInOld(c *results.Collection) int64 {
	return c.Before.Old.CapacityBytes - c.Before.Old.UsedBytes
}
func heapBefore(c *results.Collection) float64 { return fullness(c.Before.Space) }
func heapAfter(c *results.Collection) float64  { return fullness(c.After.Space) }
func oldBefore(c *results.Collection) float64  { return fullness(c.Before.Old) }
func oldAfter(c *results.Collection) float64   { return fullness(c.After.Old) }

func fullness(space results.Space) float64 { return share(space.UsedBytes, space.CapacityBytes) }

func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// charge returns a finding that explains all of some pauses.
func (s *subject) charge(g group) finding { return s.chargePart(g, gclog.CollectingNs) }

// chargeShare returns a finding that explains a share of each of some pauses.
func (s *subject) chargeShare(g group, part float64) finding {
	return s.chargePart(g, func(c *results.Collection) int64 { return int64(part * float64(gclog.CollectingNs(c))) })
}

func (s *subject) chargePart(g group, partNs func(*results.Collection) int64) finding {
	if len(g) == 0 {
		return finding{}
	}
	seen := jvmlog.Figures{
		Count: int64(len(g)), Full: int64(len(g.filter(isFull))), Cause: g[0].Cause,
		At:     s.When(g[0]),
		Before: median(g, heapBefore), After: median(g, heapAfter),
	}
	if seen.Full == seen.Count && g[0].Before.Old.CapacityBytes > 0 {
		seen.OfOld, seen.Before, seen.After = true, median(g, oldBefore), median(g, oldAfter)
	}
	return finding{Cost: g.cost(partNs), Seen: seen}
}

// recurring returns f only if it is a pattern, or too long a stop to need one.
func recurring(f finding) finding {
	if f.Seen.Count+f.Seen.Cycles < repeated && f.Cost.LongestNs < cost.LongStop {
		return finding{}
	}
	return f
}

// dropping returns those of some flags that the JVM may have had. Most logs do not give its command line.
func (s *subject) dropping(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return s.JVM.HasCommandLine() && !strings.Contains(s.JVM.Flags, name)
	})
}
