package diagnose

// These checks are of the old generation, or the heap as a whole, running out of room.

import (
	"cmp"
	"fmt"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

func outOfMemory(s *subject) outcome {
	if s.OutOfMemoryErrors == 0 {
		return outcome{}
	}
	return found(0, "The log reports an OutOfMemoryError %s.", count(s.OutOfMemoryErrors, "time")).
		remedy("Its message says what ran out. If that is the heap, raise -Xmx or keep less.")
}

func thrash(s *subject) outcome {
	const needed = 5
	fulls := s.filter(func(c *results.Collection) bool {
		return c.Kind == results.Full && blameCause(c.Cause) == allocation
	})
	if len(fulls) < needed {
		return outcome{}
	}
	if !s.Timed {
		return s.lacks("gc*:file=gc.log:uptime", "PrintGCTimeStamps")
	}
	// The longest series of full collections, each taking longer than the time since the one before.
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
	if len(longest) < needed {
		return outcome{}
	}
	first, last := longest[0], longest[len(longest)-1]
	if last.After.CapacityBytes < s.JVM.MaxHeapBytes/2 {
		return outcome{} // they are how the heap grows
	}
	return found(fulls.totalNs(), "From %s, %d full collections in a row took %s of the time.",
		s.when(first), len(longest), share(longest.totalNs(), last.StartNs+last.DurationNs-first.StartNs)).
		also("The last left %d%% of the heap in use.", percentAfter(last)).
		remedy("The live set barely fits: give the old generation or the heap more room, or keep less.").raise(maxHeap)
}

func longFullCollections(s *subject) outcome {
	g := s.blamed[allocation].only(results.Full)
	// G1 and CMS exist to avoid them. For the others they are routine, until they cost much.
	costly := len(g) >= repeated && s.ofTheTime(g.totalNs()) > heavyShare && g.totalNs()*2 > s.pausedNs
	if g.longestNs() < 2*longStop && !costly && !(s.family.Cycles && len(g) >= repeated) {
		return outcome{}
	}
	o := found(g.totalNs(), "%s, first at %s, took up to %s.",
		count(len(g), "full collection"), s.when(g[0]), duration(g.longestNs())).fullness(g)
	left := g.median(percentAfter)
	if gclog.Sized(g[0]) {
		o = o.also("They left %d%% of the heap in use.", left)
	}
	switch {
	case gclog.Sized(g[0]) && g.median(percentBefore) < 50 && g[0].Cause == "":
		return o.remedy("A full heap did not cause them: look for calls of System.gc(), and at the permanent " +
			"generation.").
			beyondHeapFlags()
	case left >= 50:
		return o.remedy("Old fills soon after each: raise -Xmx, or keep less.").raise(maxHeap)
	case s.family.Occupancy != nil:
		return o.remedy("The concurrent cycle did not free old in time: start it earlier, or raise -Xmx.").
			lower(s.family.Occupancy.XX).raise(maxHeap)
	}
	return o.remedy("They last as long as the live set is large. Promote less to make them rarer, " +
		"or use -XX:+UseG1GC, which collects old in parts.")
}

func heapBelowMaximum(s *subject) outcome {
	var peak int64
	for i := range s.collections {
		peak = max(peak, gclog.Committed(&s.collections[i], s.family))
	}
	// Where the log names no maximum, it is at least what the heap has grown to.
	most := cmp.Or(s.JVM.MaxHeapBytes, peak)
	cramped := cmp.Or(s.JVM.MaxHeapBytes/2, peak/4*3)
	small := s.blamed[allocation].filter(func(c *results.Collection) bool {
		return gclog.Sized(c) && c.Before.CapacityBytes <= cramped
	})
	const many, busy = 20, 0.02
	fulls := small.only(results.Full)
	frequent := len(small) >= many && s.ofTheTime(small.totalNs()) > busy
	if !frequent && len(fulls) < repeated || small.totalNs()*4 < s.pausedNs {
		return outcome{}
	}
	start := cmp.Or(s.JVM.InitialHeapBytes, small[0].Before.CapacityBytes)
	// Enough to leave the cramped sizes behind, without claiming all of a very large maximum.
	initial := min(most, powerOfTwo(4*peak))
	if s.JVM.MemoryBytes > 0 && most > s.JVM.MemoryBytes/10*9 {
		initial = min(initial, s.JVM.MemoryBytes/2)
	}
	initial = initial / units.MiB * units.MiB
	if initial < 2*start {
		return outcome{}
	}
	o := found(small.totalNs(), "The heap began at %s and reached %s", size(start), size(peak))
	if s.JVM.MaxHeapBytes > 0 {
		o = o.also("of its maximum of %s", size(most))
	}
	o.Evidence += "."
	flag := "-Xms" + units.ExactSize(initial)
	return o.also("While under %s, it was collected %s (%d in full), for %s.",
		size(cramped), count(len(small), "time"), len(fulls), duration(small.totalNs())).
		remedy("Start it larger: %s.", flag).set(flag)
}

func concurrentModeFailures(s *subject) outcome {
	g := s.blamed[modeFailure]
	switch {
	case len(g) > 0:
	case s.JVM.Unified && s.FullPauses > 0:
		return s.lacks("gc=debug", "")
	case s.Trial.GC.PromotedBytes == nil && s.FullPauses > 0:
		return s.lacksDetails()
	default:
		return outcome{}
	}
	o := s.summary(g, "Old ran out before the concurrent cycle had finished in").fullness(g)
	left := g.median(func(c *results.Collection) int64 { return percent(c.After.Old) })
	if left >= crowded {
		return o.also("They left old %d%% full.", left).
			remedy("No cycle can free enough: raise -Xmx, or keep less.").raise(maxHeap)
	}
	return o.remedy("Start cycles earlier with a lower CMSInitiatingOccupancyFraction, promote less, or enlarge old.").
		lower(s.family.Occupancy.XX)
}

// crowded is the percentage of a space in use at which only more room helps.
const crowded = 75

func promotionFailures(s *subject) outcome {
	g := s.blamed[promotionFailure]
	if len(g) == 0 && s.Trial.GC.PromotedBytes == nil && s.FullPauses > 0 {
		return s.lacksDetails()
	}
	if len(g) == 0 {
		return outcome{}
	}
	return s.summary(g, "Survivors fitted nowhere in").fullness(g).
		remedy("Old had no room for the survivors: enlarge the heap, promote less, or collect old earlier.").
		raise(maxHeap)
}

func fragmented(s *subject) outcome {
	g := s.blamed[fragmentation]
	if len(g) == 0 {
		return outcome{}
	}
	o := s.summary(g, "No free block was large enough in")
	if !s.family.Sweeps {
		return o.fullness(g).remedy("A humongous object needs regions side by side: allocate it in pieces, or " +
			"raise -Xmx.").
			raise(maxHeap)
	}
	free := g.median(func(c *results.Collection) int64 { return c.Before.Old.CapacityBytes - c.Before.Old.UsedBytes })
	return o.also("%s of old was free, far more than the survivors needed.", size(free)).beyondHeapFlags().
		remedy("Only a full collection compacts old here. Promote fewer large arrays, or use -XX:+UseG1GC, " +
			"which compacts as it goes.")
}

func pinnedRegions(s *subject) outcome {
	g := s.blamed[pinned]
	if len(g) < repeated && len(g)*5 <= len(s.collections) {
		return outcome{}
	}
	return s.summary(g, "Native code held objects in place (JNI critical sections) during").fullness(g).
		beyondHeapFlags().
		remedy("Such regions go to old uncollected. It is no lack of memory: if old grows from it, give that " +
			"code direct buffers.")
}

func preventiveCollections(s *subject) outcome {
	g := s.blamed[preventive]
	if len(g) < repeated || len(g)*5 < len(s.collections) {
		return outcome{}
	}
	left := g.median(percentAfter)
	o := s.summary(g, "The fear of running out of regions set off").also("The heap was %d%% full after each.", left)
	if left >= crowded {
		return o.remedy("Little is left for Eden: raise -Xmx, or keep less.").raise(maxHeap)
	}
	flags := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:-G1UsePreventiveGC"}
	return o.remedy("There is room, so switch them off: %s %s.", flags[0], flags[1]).set(flags...)
}

func humongousPressure(s *subject) outcome {
	g := s.blamed[humongous]
	var caused int
	var peak int64
	for i := range s.collections {
		c := &s.collections[i]
		if c.Cause == "G1 Humongous Allocation" {
			caused++
		}
		// Those that stay are no pressure, unless they leave little room for the rest.
		if c.Before.HumongousBytes-c.After.HumongousBytes > s.heapBytes()/10 || percentAfter(c) >= crowded {
			peak = max(peak, c.Before.HumongousBytes)
		}
	}
	if (caused < repeated || caused*10 < len(s.collections)) && peak*5 <= s.heapBytes() {
		if s.Trial.GC.PromotedBytes == nil && caused == 0 {
			return s.lacksDetails()
		}
		return outcome{}
	}
	o := found(g.totalNs(), "Objects of over half a region started %d of %d pauses.", caused, len(s.collections))
	if peak > 0 {
		o = o.also("They held up to %s, %s of the heap.", size(peak), share(peak, s.heapBytes()))
	}
	// The log does not show their size. G1 aims at 2048 regions, and needs a few dozen.
	const largestRegion, fewestRegions, usualRegions = 32 * units.MiB, 32, 2048
	region := cmp.Or(s.JVM.RegionBytes, max(units.MiB, powerOfTwo(s.heapBytes()/usualRegions)))
	larger := min(largestRegion, 8*region, powerOfTwo(s.heapBytes()/fewestRegions+1)/2)
	if larger <= region {
		return o.remedy("Regions cannot usefully be larger: allocate these objects in pieces, or raise -Xmx.").
			raise(maxHeap)
	}
	flag := fmt.Sprintf("-XX:G1HeapRegionSize=%dm", larger/units.MiB)
	return o.remedy("%s makes those under %s ordinary objects. Allocate larger ones in pieces.", flag,
		size(larger/2)).set(flag)
}
