package diagnose

// These checks are of the old generation, or the heap as a whole, running out of room.

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// powerOfTwo rounds up.
func powerOfTwo(bytes int64) int64 { return 1 << bits.Len64(uint64(max(1, bytes)-1)) }

// needingRoom proposes twice the heap.
func (s *subject) needingRoom(f finding) finding {
	f.HeapBytes = 2 * s.Cost.HeapBytes
	return f
}

// forced returns the collections of the whole heap that allocation forced.
func (s *subject) forced() group {
	return s.collections.filter(func(c *results.Collection) bool {
		return (isFull(c) || c.Failure == results.Degenerated) && blameCause(c.Cause) == allocation && gclog.Sized(c)
	})
}

// outOfMemory finds a JVM's last resort, since only ZGC logs the error itself. When a collection of the
// whole heap leaves no room for an allocation, the JVM at once runs another that also clears soft
// references, and throws if that frees nothing either. Shenandoah does both inside one degenerated
// pause, and may recover from it, so there the log must also end.
func outOfMemory(s *subject) finding {
	const slack, closing = 0.01, 5
	var futile group
	forced := s.forced()
	for i, c := range forced {
		nothing := int64(slack * float64(c.After.CapacityBytes))
		retry := i > 0 && !c.AfterGap && c.Before.UsedBytes <= forced[i-1].After.UsedBytes &&
			c.StartNs-forced[i-1].StartNs-forced[i-1].DurationNs <= c.DurationNs
		if s.family.MovesConcurrently {
			retry = slices.Contains(s.collections[max(0, len(s.collections)-closing):], c)
			nothing = max(2*nothing, units.MiB)
		}
		if retry && c.Before.UsedBytes-c.After.UsedBytes <= nothing {
			futile = append(futile, c)
		}
	}
	f := s.needingRoom(s.charge(futile))
	f.Seen.Number, f.Seen.OfBytes, f.Seen.Bytes = s.OutOfMemoryErrors, s.Cost.HeapBytes, median(futile, usedAfter)
	f.Cost = cost.Account{OutOfMemory: len(futile) > 0 || s.OutOfMemoryErrors > 0}
	s.Cost.OutOfMemory = f.Cost.OutOfMemory
	return f
}

// hasRoomToGrow reports whether a collection ran in a heap that could have been much larger.
func (s *subject) hasRoomToGrow(c *results.Collection) bool {
	size, most := c.Before.CapacityBytes, s.Cost.HeapBytes
	switch {
	case !gclog.Sized(c) || s.family.MovesConcurrently:
		return false
	case s.JVM.MaxHeapBytes == 0: // the maximum is then at least what the heap grew to
		return size <= most/4*3
	case isFull(c):
		return size+c.Before.Survivor.CapacityBytes < most/10*9 && c.After.UsedBytes < most/2
	}
	return size <= most/2
}

// thrash finds the longest series of full collections that each take longer than the time since the last.
func thrash(s *subject) finding {
	const needed = 5
	fulls := s.forced().filter(func(c *results.Collection) bool { return isFull(c) && !s.hasRoomToGrow(c) })
	var longest group
	for from, i := 0, 1; i <= len(fulls); i++ {
		if i < len(fulls) && fulls[i].StartNs-fulls[i-1].StartNs-fulls[i-1].DurationNs < gclog.CollectingNs(fulls[i]) {
			continue
		}
		if i-from > len(longest) {
			longest = fulls[from:i]
		}
		from = i
	}
	if len(longest) < needed || !s.Source.Timed {
		return finding{}
	}
	f := s.charge(longest)
	last := longest[len(longest)-1]
	f.Seen.Share = share(f.Cost.StoppedNs, last.StartNs+last.DurationNs-longest[0].StartNs)
	f.Cost = s.charge(fulls).Cost
	return s.needingRoom(f)
}

// inSmallHeap charges the collections that a larger heap would have spared. A JVM keeps its heap small on
// purpose while they take a percent or two of the time, so that much is no fault.
func (s *subject) inSmallHeap() finding {
	const many, intended = 20, 50
	small := s.blamed[allocation].filter(s.hasRoomToGrow)
	f := s.charge(small)
	beyond := cost.Account{SpanNs: s.Cost.SpanNs, StoppedNs: f.Cost.StoppedNs - s.Cost.SpanNs/intended}
	if f.Seen.Full < repeated && (f.Seen.Count < many || !beyond.Matters()) {
		return finding{}
	}
	f.Seen.OfBytes = s.JVM.MaxHeapBytes
	f.Seen.Bytes = median(small, func(c *results.Collection) int64 { return gclog.Committed(c, s.family) })
	return f
}

func freeRatios(s *subject) finding {
	const usualMin, usualMax = 40, 70
	least, most := s.JVM.Flag("MinHeapFreeRatio"), s.JVM.Flag("MaxHeapFreeRatio")
	if cmp.Or(least, usualMin) >= usualMin && cmp.Or(most, usualMax) >= usualMax {
		return finding{}
	}
	f := s.inSmallHeap()
	f.Drop = s.dropping("MinHeapFreeRatio", "MaxHeapFreeRatio")
	return f
}

func belowMaximum(s *subject) finding {
	f := s.inSmallHeap()
	var peak int64
	for _, c := range s.collections {
		peak = max(peak, gclog.Committed(c, s.family))
	}
	// Enough to leave the small sizes behind, without claiming all of a very large maximum.
	f.InitialBytes = min(s.Cost.HeapBytes, powerOfTwo(4*peak))
	return f
}

func longFullCollections(s *subject) finding {
	g := s.blamed[allocation].filter(isFull)
	f := recurring(s.charge(g))
	f.Cost.SpanNs = s.Cost.SpanNs
	switch {
	case !s.family.Cycles && !f.Cost.Heavy(): // routine, but for the collectors that exist to avoid them
		return finding{}
	case f.Seen.Cause == "" && f.Seen.Before > 0 && median(g, heapBefore) < 0.5: // JDK 6 and 7 log no cause
		f.BeyondFlags = true
	case median(g, heapAfter) >= 0.5:
		return s.needingRoom(f)
	case s.family.Occupancy != nil:
		f.Lower = []string{s.family.Occupancy.XX}
		return s.needingRoom(f)
	}
	return f
}

func modeFailures(s *subject) finding {
	g := s.blamed[jvmlog.ModeFailure]
	f := s.charge(g)
	if median(g, oldAfter) >= crowded {
		return s.needingRoom(f)
	}
	f.Lower = []string{s.family.Occupancy.XX}
	return f
}

func promotionFailures(s *subject) finding {
	return s.needingRoom(s.charge(s.blamed[jvmlog.PromotionFailure]))
}

func fragmentation(s *subject) finding {
	g := s.blamed[jvmlog.Fragmentation]
	f := s.charge(g)
	if !s.family.Sweeps {
		return s.needingRoom(f)
	}
	f.Seen.Bytes, f.BeyondFlags = median(g, freeInOld), true
	return f
}

func pinnedRegions(s *subject) finding {
	f := recurring(s.charge(s.blamed[jvmlog.Pinned]))
	f.Seen.Inferred, f.BeyondFlags = pinning.absent(s), true
	return f
}

func preventiveCollections(s *subject) finding {
	f := recurring(s.charge(s.blamed[jvmlog.Preventive]))
	if f.Seen.After >= crowded {
		return s.needingRoom(f)
	}
	f.Set = []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:-G1UsePreventiveGC"}
	return f
}

func humongousPressure(s *subject) finding {
	g := s.collections.filter(func(c *results.Collection) bool { return c.Cause == humongousAllocation })
	f := recurring(s.charge(g))
	f.Seen.Bytes = median(g, func(c *results.Collection) int64 { return c.Before.HumongousBytes })
	// The log does not show their size. G1 aims at 2048 regions, and needs a few dozen.
	const largestRegion, fewestRegions, usualRegions = 32 * units.MiB, 32, 2048
	heap := s.Cost.HeapBytes
	region := cmp.Or(s.JVM.RegionBytes, max(units.MiB, powerOfTwo(heap/usualRegions)))
	larger := min(largestRegion, 8*region, powerOfTwo(heap/fewestRegions+1)/2)
	// As ordinary objects, those that are alive would be copied at each collection, which may cost more than today's.
	const arrayBytesPerNs = 4
	costNs := f.Cost.StoppedNs
	if marked := s.GC.Old; marked != nil && *marked >= repeated { // a cycle that G1 undoes costs next to nothing
		costNs += s.Cost.CyclingNs
	}
	if larger > region && f.Seen.Count*s.HumongousBytes/arrayBytesPerNs < costNs {
		f.Set = []string{fmt.Sprintf("-XX:G1HeapRegionSize=%dm", larger/units.MiB)}
	}
	if f.Set == nil || f.Seen.After >= 0.5 {
		return s.needingRoom(f)
	}
	return f
}
