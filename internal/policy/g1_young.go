package policy

import (
	"sort"

	"github.com/heaplab/heaplab/internal/units"
)

// g1CopyRoom is the free space that Eden's size leaves for each byte that is predicted to survive it.
const g1CopyRoom = 2.2

// G1Outlook is what young is sized from when a pause ends.
type G1Outlook struct {
	Regions, Free, Survivors int
	// Mixing says that the next collection is a mixed one.
	Mixing bool
	// Survival is the share of Eden that is predicted to survive.
	Survival float64
	// Fits reports whether the next collection would meet the pause goal with so much Eden, and with
	// the old regions that it must take. It is nil while nothing can be predicted.
	Fits func(eden int) bool
}

// G1Young is the plan for the next collection.
type G1Young struct {
	Eden int
	// Survivors is the most regions that it may fill with survivors.
	Survivors int
	// Desired is the size that young would have, had regions been plentiful.
	Desired int
	// Reason says what set the size, unless the settings did.
	Reason string
}

// YoungBounds returns the bounds of young, Eden and survivors together, in a heap of so many regions.
func (g *G1) YoungBounds(regions int) (least, most int) {
	if g.newRatio > 0 {
		least = max(1, regions/(g.newRatio+1))
		return least, least
	}
	least = max(1, regions*g.minYoungPercent/100)
	most = max(1, regions*g.maxYoungPercent/100)
	switch {
	case g.minYoung > 0 && g.maxYoung > 0:
		return g.minYoung, g.maxYoung
	case g.minYoung > 0:
		return g.minYoung, max(g.minYoung, most)
	case g.maxYoung > 0:
		return min(least, g.maxYoung), g.maxYoung
	}
	return least, most
}

// SurvivorLimit returns how many regions of a young generation may hold survivors.
func (g *G1) SurvivorLimit(young int) int { return ceilDiv(young, g.survivorRatio) }

// Young sizes young for the next collection.
func (g *G1) Young(o G1Outlook) G1Young {
	eden, reason := g.desiredEden(o)
	plan := G1Young{Desired: eden + o.Survivors}
	if room := g.edenRoom(o); room < eden {
		eden, reason = room, "the free regions"
	}
	plan.Eden = max(1, eden)
	plan.Survivors = g.SurvivorLimit(plan.Eden + o.Survivors)
	plan.Reason = reason
	return plan
}

// desiredEden returns the largest Eden within the bounds that meets the goal and has room to survive.
func (g *G1) desiredEden(o G1Outlook) (eden int, reason string) {
	least, most := g.YoungBounds(o.Regions)
	eden = max(1, least-o.Survivors)
	switch {
	case g.FixedYoung:
		return eden, ""
	case o.Mixing && g.Release < JDK21:
		return eden, "the lower bound, to leave time for old regions"
	case o.Fits == nil:
		return eden, "the lower bound, until a pause has been timed"
	}
	reason = "the upper bound"
	free := o.Free
	if g.Release < JDK21 {
		free -= g.Reserve(o.Regions)
		if free < most {
			most, reason = free, "the reserve"
		}
	}
	smallest := eden
	eden += sort.Search(max(0, most-o.Survivors-smallest), func(more int) bool {
		larger := smallest + more + 1
		switch {
		case !o.Fits(larger):
			reason = "the pause goal"
		case larger >= free || g1CopyRoom*o.Survival*float64(larger) > float64(free-larger):
			reason = "room for the survivors"
		default:
			return false
		}
		return true
	})
	return eden, reason
}

// edenRoom returns how many of the free regions Eden may take. Before JDK 21 the lower bound of young
// wins over the reserve; from then on it may take half of it, however young was sized.
func (g *G1) edenRoom(o G1Outlook) int {
	if g.Release < JDK21 {
		return o.Free
	}
	least, _ := g.YoungBounds(o.Regions)
	reserve := g.Reserve(o.Regions)
	return min(o.Free, max(0, o.Free-reserve)+min(least, (reserve+1)/2))
}

// G1Buffers sizes the copy buffers (PLABs) of one destination, the survivor regions or old. The last
// buffer of each worker is left half empty on average, and is so large that this wastes a tenth of
// what is copied, or more on JDK 8. Old fills that much sooner than the objects alone would have it.
type G1Buffers struct {
	rules *G1
	total Average // of one buffer for each worker
}

// NewBuffers returns the sizer of a destination that nothing has been copied to yet.
func (g *G1) NewBuffers() G1Buffers { return G1Buffers{g, Average{Weight: 75}} }

// Record notes the bytes that a collection copied there, and those that it used up to do so.
func (b *G1Buffers) Record(copied, used int64) {
	const refillsForATenth = 5 // half a buffer's waste, over TargetPLABWastePct
	refills := int64(refillsForATenth)
	if b.rules.Release == JDK8 {
		refills = max(1, refillsForATenth*(used-copied)/max(1, used))
	}
	b.total.Add(float64(copied / refills))
}

// Bytes returns the size of a buffer.
func (b *G1Buffers) Bytes(workers int) int64 {
	return min(max(int64(b.total.Value())/int64(workers), 4*units.KiB), b.rules.RegionBytes/2)
}
