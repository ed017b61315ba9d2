package diagnose

// These checks are of the young generation and of TLABs.

import (
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// youngAtItsLeast finds a G1 whose pause goal holds young at its lower bound, 5% of the heap.
func youngAtItsLeast(s *subject) finding {
	// Pauses near the default goal of 200 ms explain it, and nothing is then to be gained.
	const many, short = 20, int64(100 * time.Millisecond)
	young := s.collections.filter(func(c *results.Collection) bool { return c.Kind == results.Young && gclog.EdenFilled(c) })
	eden := func(c *results.Collection) int64 { return c.AllocatedBytes }
	squeezed := young.filter(func(c *results.Collection) bool {
		return eden(c) > 0 && eden(c) <= c.After.CapacityBytes/16 && heapAfter(c) < crowded && c.DurationNs < short
	})
	if len(squeezed) < many || len(squeezed)*3 < len(young)*2 {
		return finding{}
	}
	f := s.charge(squeezed)
	f.Seen.Bytes, f.Drop = median(squeezed, eden), s.dropping("MaxGCPauseMillis")
	return f
}

// promotedEarly charges the copying into old that some young collections did, if it is a pattern and fills old.
func (s *subject) promotedEarly(early func(*results.Tenuring) bool) (finding, group) {
	young := s.collections.filter(func(c *results.Collection) bool { return c.Tenuring != nil })
	g := young.filter(func(c *results.Collection) bool { return early(c.Tenuring) })
	var promoted, survived int64
	for _, c := range g {
		promoted, survived = promoted+c.Tenuring.PromotedBytes, survived+c.Tenuring.SurvivedBytes
	}
	fillsOld := promoted*20 >= s.AllocatedBytes || promoted*5 >= s.Cost.HeapBytes
	if len(g) < repeated || len(g)*10 < len(young) || !fillsOld {
		return finding{}, nil
	}
	f := s.chargeShare(g, share(promoted, promoted+survived))
	f.Seen.Bytes, f.Seen.Number = promoted, int64(len(young))
	return f, g
}

func overflow(s *subject) finding {
	f, g := s.promotedEarly(func(t *results.Tenuring) bool { return t.Overflow })
	if g == nil {
		return f
	}
	const lopsided = 32
	spaces := g[len(g)-1].After
	f.Seen.OfBytes = spaces.Survivor.CapacityBytes
	switch {
	case spaces.Eden.CapacityBytes > lopsided*f.Seen.OfBytes && f.Seen.Bytes > 10*f.Seen.OfBytes*f.Seen.Count:
		f.Set = []string{"-XX:SurvivorRatio=8"}
	case s.family.Generational() && !s.family.HasAgeTable(): // whose policy overrides a ratio
		f.Raise = []string{"NewSize"}
	default:
		f.Lower = []string{"SurvivorRatio"}
	}
	return f
}

func earlyPromotion(s *subject) finding {
	f, _ := s.promotedEarly(func(t *results.Tenuring) bool {
		return t.Applied != nil && *t.Applied < t.MaxThreshold && t.PromotedBytes > 0
	})
	if needlessCopying(s).Seen.Count == 0 { // or they would live on anyway
		f.Raise = []string{"TargetSurvivorRatio"}
	}
	return f
}

// needlessCopying finds the lowest age from which nearly everything lives on. It proposes no lower
// threshold, which the rule would reject on a log's evidence.
func needlessCopying(s *subject) (f finding) {
	const nearlyAll = 0.8
	ages := tally.Ages(s.Trial.Collections)
	var total, beyond float64
	for _, age := range ages {
		total += age.Bytes
	}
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
			f = s.chargePart(s.collections.filter(gclog.Aged), func(c *results.Collection) (bytes int64) {
				for _, older := range c.Tenuring.AgeBytes[min(age, len(c.Tenuring.AgeBytes)):] {
					bytes += older
				}
				return min(bytes, c.DurationNs) // small objects are copied at about a byte a nanosecond
			})
			f.Seen.Number, f.Seen.Share = int64(age), survival
		}
	}
	return f
}

// steadyTLABs leaves out the first collection, and those that a full Eden did not start. They retire
// buffers that were never meant to be used up.
func (s *subject) steadyTLABs() (steady group, sum results.TLAB) {
	if s.family.MovesConcurrently && s.TLAB != nil { // whose lines belong to no pause
		return s.collections, *s.TLAB
	}
	for i, c := range s.collections {
		if c.TLAB != nil && i > 0 && !c.AfterGap && gclog.EdenFilled(c) {
			steady = append(steady, c)
			tally.AddTLAB(&sum, *c.TLAB)
		}
	}
	return steady, sum
}

func waste(t results.TLAB) float64 { return share(t.GCWasteBytes+t.RefillWasteBytes, t.BufferBytes) }

// wasteful is five times what HotSpot aims at.
const wasteful = 0.05

// shortLivedThreads finds an Eden that fills with buffers of which the TLAB lines know nothing, since a
// thread takes its figures with it when it ends. Those that are still there are idle, or have hardly used theirs.
func shortLivedThreads(s *subject) finding {
	steady, _ := s.steadyTLABs()
	unseen := func(c *results.Collection) float64 { return 1 - share(c.TLAB.BufferBytes, c.AllocatedBytes) }
	telling := steady.filter(func(c *results.Collection) bool {
		// Large objects would fill Eden unseen too. Their thread would have slow allocations and TLABs to match.
		t := c.TLAB
		idle := t.SlowAllocations <= t.Refills && 1000*t.BufferBytes < t.Refills*c.AllocatedBytes
		return c.AllocatedBytes > 0 && unseen(c) > crowded && (idle || t.SlowAllocations == 0 && waste(*t) > wasteful)
	})
	if len(telling) < repeated || 3*len(telling) < len(steady) {
		return finding{}
	}
	f := s.chargeShare(steady, median(telling, unseen))
	f.Set, f.BeyondFlags = []string{"-XX:TLABSize=16k"}, true
	return f
}

// misfitTLABs charges the collections that waste brings on, and the time in the allocator's slow path.
func (s *subject) misfitTLABs(steady group, t results.TLAB) finding {
	f := s.chargeShare(steady, waste(t))
	f.Cost.StalledNs = (t.Refills + t.SlowAllocations) * cost.SlowPathNs
	f.Seen.Share, f.Seen.Number, f.Drop = waste(t), t.SlowAllocations, s.dropping("TLABSize", "ResizeTLAB")
	return recurring(f)
}

func tlabWaste(s *subject) finding {
	if steady, t := s.steadyTLABs(); waste(t) > wasteful {
		return s.misfitTLABs(steady, t)
	}
	return finding{}
}

func outsideTLABs(s *subject) finding {
	// Objects that average a megabyte belong outside.
	steady, t := s.steadyTLABs()
	if t.SlowAllocations*2 > t.Refills && t.SlowAllocations >= max(100, s.AllocatedBytes>>20) {
		return s.misfitTLABs(steady, t)
	}
	return finding{}
}
