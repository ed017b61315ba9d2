package diagnose

// These checks are of the young generation and of TLABs.

import (
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// youngAtItsLeast finds a G1 whose pause goal holds young at its lower bound, 5% of the heap.
func youngAtItsLeast(s *subject) outcome {
	young := s.filter(func(c *results.Collection) bool { return c.Kind == results.Young && gclog.EdenFilled(c) })
	eden := func(c *results.Collection) int64 { return c.AllocatedBytes }
	heap := func(c *results.Collection) int64 { return c.After.CapacityBytes }
	squeezed := young.filter(func(c *results.Collection) bool {
		return eden(c) > 0 && eden(c) <= heap(c)/16 && percentAfter(c) < crowded
	})
	const many = 20
	pause := squeezed.median(func(c *results.Collection) int64 { return c.DurationNs })
	// With the default goal of 200 ms, pauses as long as that explain it, and nothing is to be gained.
	if len(squeezed) < many || len(squeezed)*3 < len(young)*2 || pause > int64(100*time.Millisecond) ||
		s.ofTheTime(squeezed.totalNs()) < heavyShare {
		return outcome{}
	}
	return found(squeezed.totalNs(), "Eden was only about %s of the heap's %s in %d of %d young collections.",
		size(squeezed.median(eden)), size(squeezed.median(heap)), len(squeezed), len(young)).
		also("They take %s each, and %s of the time.", duration(pause), share(squeezed.totalNs(), s.Trial.WallNs)).
		remedy("A pause goal that cannot be met does this: raise or drop MaxGCPauseMillis, and any small -Xmn.").
		drop("MaxGCPauseMillis").raise("NewSize")
}

// promotionMatters reports whether promotion is enough to cause collections of old, now or soon.
func (s *subject) promotionMatters(bytes int64) bool {
	const negligible = 0.0005
	if s.Timed && s.ofTheTime(s.pausedNs) < negligible {
		return false
	}
	return bytes*20 >= s.Trial.AllocatedBytes || bytes*5 >= s.heapBytes()
}

func overflow(s *subject) outcome {
	young := s.filter(func(c *results.Collection) bool { return c.Tenuring != nil })
	if len(young) == 0 {
		return s.lacksDetails()
	}
	var overflowed, measured int
	var spilled, promoted, capacity, eden int64
	for _, c := range young {
		promoted += c.Tenuring.PromotedBytes
		if c.After.Survivor.CapacityBytes > 0 {
			measured++
		}
		if c.Tenuring.Overflow {
			overflowed++
			spilled += c.Tenuring.PromotedBytes
			capacity, eden = c.After.Survivor.CapacityBytes, c.After.Eden.CapacityBytes
		}
	}
	if measured == 0 {
		return s.lacksAges()
	}
	if overflowed < repeated || overflowed*10 < len(young) || !s.promotionMatters(spilled) {
		return outcome{}
	}
	o := found(0, "The survivor space (%s) filled in %d of %d young collections.", size(capacity), overflowed,
		len(young)).
		also("They promoted %s, %s of all promotion.", size(spilled), share(spilled, promoted))
	const flag, lopsided = "-XX:SurvivorRatio=8", 32
	switch {
	case eden > lopsided*capacity && spilled > 10*capacity*int64(overflowed):
		return o.remedy("The survivor spaces are tiny beside Eden. Restore the usual ratio: %s.", flag).
			set(flag).lower("SurvivorRatio")
	case s.family.Generational() && !s.family.HasAgeTable(): // whose policy overrides a ratio
		return o.remedy("Enlarge the young generation, or fix larger survivor spaces with " +
			"-XX:-UseAdaptiveSizePolicy and a lower SurvivorRatio.").raise("NewSize")
	}
	return o.remedy("Enlarge the survivor spaces with a lower SurvivorRatio or a larger young generation.").
		lower("SurvivorRatio")
}

func (s *subject) lacksAges() outcome {
	return s.lacks("gc*,gc+age=trace", "PrintTenuringDistribution")
}

func earlyPromotion(s *subject) outcome {
	young := s.filter(func(c *results.Collection) bool { return gclog.Applied(c) >= 0 })
	if len(young) == 0 {
		return s.lacksAges()
	}
	var early int
	var promoted int64
	var lowest *results.Tenuring
	for _, c := range young {
		t := c.Tenuring
		if *t.Applied >= t.MaxThreshold || t.PromotedBytes == 0 {
			continue
		}
		early++
		promoted += t.PromotedBytes
		if lowest == nil || *t.Applied < *lowest.Applied {
			lowest = t
		}
	}
	if early < repeated || early*5 < len(young) || !s.promotionMatters(promoted) {
		return outcome{}
	}
	o := found(0, "Survivors exceeded the desired %s, which lowered the threshold from %d to as little as %d",
		size(lowest.DesiredBytes), lowest.MaxThreshold, *lowest.Applied).
		also("in %d of %d young collections. They promoted %s.", early, len(young), size(promoted))
	if needlessCopying(s).Evidence != "" {
		return o.remedy("Most of these objects live on, so keeping them young for longer would gain nothing.")
	}
	return o.remedy("If these objects die soon after, raise TargetSurvivorRatio or enlarge the survivor spaces.").
		raise("TargetSurvivorRatio")
}

func needlessCopying(s *subject) (o outcome) {
	ages := tally.Ages(s.collections)
	if len(ages) == 0 {
		return s.lacksAges()
	}
	var total, beyond float64
	for _, age := range ages {
		total += age.Bytes
	}
	// Walk down from the oldest age for as long as nearly everything lives on to it.
	const nearlyAll = 0.8
	survival, oldest := 1.0, 0
	for age := len(ages) - 1; age >= 1; age-- {
		beyond += ages[age].Bytes
		if !ages[age-1].Known {
			continue
		}
		oldest = max(oldest, age+1)
		survival *= ages[age-1].Survival
		if survival < nearlyAll {
			break
		}
		if oldest-age >= repeated && beyond*3 >= total {
			o = found(0, "Of what reaches age %d, %.0f%% is still alive at age %d.", age, 100*survival, oldest).
				also("Copying it again is %s of all copying between survivor spaces.",
					share(int64(beyond), int64(total))).
				remedy("Lower MaxTenuringThreshold to %d.", age).lower("MaxTenuringThreshold")
		}
	}
	return o
}

// steadyTLABs sums the TLAB lines of the collections that a full Eden started. The others, and the
// first, retire buffers that were never meant to be used up.
func (s *subject) steadyTLABs() (sum results.TLAB, wasteful, missed bool) {
	var allocated int64
	for _, stretch := range s.Stretches {
		for i := range stretch.Collections {
			c := &stretch.Collections[i]
			if c.TLAB != nil && gclog.EdenFilled(c) && (i > 0 || !stretch.FromStart) {
				tally.AddTLAB(&sum, *c.TLAB)
				allocated += c.AllocatedBytes
			}
		}
	}
	const many = 100
	wasteful = (sum.GCWasteBytes+sum.RefillWasteBytes)*20 > sum.BufferBytes
	// Objects that average a megabyte belong outside, and so few trips cost nothing.
	frequent := sum.SlowAllocations >= max(many, allocated/units.MiB)
	return sum, wasteful, frequent && sum.SlowAllocations*2 > sum.Refills
}

// resizeTLABs is the one remedy for TLABs of the wrong size, too large or too small.
func (o outcome) resizeTLABs(otherwise string) outcome {
	return o.remedy("Let the JVM size TLABs: drop TLABSize and -XX:-ResizeTLAB. If neither is set, %s.", otherwise).
		drop("TLABSize", "ResizeTLAB")
}

const spreadThin = "Eden is shared by too many threads: give the young generation more room, or use fewer threads"

func tlabWaste(s *subject) outcome {
	if s.Trial.TLAB == nil {
		return s.lacks("gc+tlab=debug", "PrintTLAB")
	}
	t, wasteful, _ := s.steadyTLABs()
	if !wasteful {
		return outcome{}
	}
	return found(0, "%s of the buffers handed out was never used: %s left at collections and %s at refills.",
		share(t.GCWasteBytes+t.RefillWasteBytes, t.BufferBytes), size(t.GCWasteBytes), size(t.RefillWasteBytes)).
		also("HotSpot aims at 1%%.").resizeTLABs(spreadThin)
}

func outsideTLABs(s *subject) outcome {
	if s.Trial.TLAB == nil {
		return s.lacks("gc+tlab=debug", "PrintTLAB")
	}
	t, wasteful, missed := s.steadyTLABs()
	if !missed {
		return outcome{}
	}
	o := found(0, "%d objects missed their TLAB and went to the shared pointer, against %d refills.",
		t.SlowAllocations, t.Refills)
	if wasteful { // giving up buffers sooner would waste still more
		return o.resizeTLABs(spreadThin)
	}
	return o.resizeTLABs("lower TLABRefillWasteFraction, so that a nearly full one is given up sooner").
		lower("TLABRefillWasteFraction")
}
