package policy

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// G1 is G1's rules under some settings. It never changes: what G1 learns as it runs is
// in G1Growth, G1Marking and G1Model. Sizes are in regions unless their names say
// otherwise, and the heap's size is the number of regions that are committed.
type G1 struct {
	Release     Release
	RegionBytes int64
	// The heap starts with InitialRegions, and stays between the other two.
	MinRegions, InitialRegions, MaxRegions int
	PauseGoal                              time.Duration
	// FixedYoung says that the settings size young, and so the pause goal decides nothing.
	FixedYoung bool

	// Each of these is 0 unless it is given.
	minYoung, maxYoung, newRatio int

	minYoungPercent, maxYoungPercent int
	survivorRatio                    int
	reservePercent                   int
	mixedCountTarget                 int
	minFreePercent, maxFreePercent   int
	gcTimeRatio                      int
	ihopPercent                      int
	adaptiveIHOP                     bool
}

// NewG1 reads the rules from the settings.
func NewG1(v settings.Values) *G1 {
	g := &G1{
		Release:          ReleaseOf(v),
		RegionBytes:      G1RegionBytes(v),
		PauseGoal:        settings.PauseGoal.Or(v, 200*time.Millisecond),
		minYoungPercent:  settings.MinYoungPercent.In(v),
		maxYoungPercent:  settings.MaxYoungPercent.In(v),
		survivorRatio:    settings.SurvivorRatio.In(v),
		reservePercent:   settings.ReservePercent.In(v),
		mixedCountTarget: max(1, settings.MixedCountTarget.In(v)),
		minFreePercent:   settings.MinHeapFree.In(v),
		maxFreePercent:   settings.MaxHeapFree.In(v),
		gcTimeRatio:      cmp.Or(settings.GCTimeRatio.Or(v, 0), 12), // 0 is as good as absent
		ihopPercent:      settings.IHOP.In(v),
		adaptiveIHOP:     settings.AdaptiveIHOP.In(v),
	}
	if g.Release == JDK8 {
		g.gcTimeRatio = cmp.Or(settings.GCTimeRatio.Or(v, 0), 9)
		g.adaptiveIHOP = false
	}
	heap := HeapRange(v)
	g.MinRegions = g.RegionsFor(heap.Min)
	g.InitialRegions = g.RegionsFor(heap.Initial)
	g.MaxRegions = g.RegionsFor(heap.Max)

	least, most := YoungGiven(v)
	if least > 0 {
		g.minYoung = max(1, int(least/g.RegionBytes))
	}
	if most > 0 {
		g.maxYoung = max(1, int(most/g.RegionBytes), g.minYoung)
	}
	if least == 0 && most == 0 {
		g.newRatio = settings.NewRatio.Or(v, 0)
	}
	g.FixedYoung = g.newRatio > 0 || g.minYoung > 0 && g.minYoung == g.maxYoung
	return g
}

// CheckG1 refuses settings that G1 cannot start with.
func CheckG1(v settings.Values) error {
	if err := CheckHeap(v); err != nil {
		return err
	}
	g := NewG1(v)
	if g.MaxRegions < 2 {
		return fmt.Errorf("region-size: a heap of %s has no room for two regions of %s: "+
			"lower --region-size, or raise --heap", units.Size(HeapBytes(v)), units.Size(g.RegionBytes))
	}
	if g.minYoungPercent > g.maxYoungPercent {
		return fmt.Errorf("min-young-percent: %d is more than max-young-percent, which is %d",
			g.minYoungPercent, g.maxYoungPercent)
	}
	return nil
}

// G1RegionBytes returns the size of a region: the power of two that gives about 2048 of them.
func G1RegionBytes(v settings.Values) int64 {
	heap := HeapRange(v)
	size := settings.RegionSize.In(v)
	if ReleaseOf(v) <= JDK11 {
		if size == 0 {
			size = (heap.Initial + heap.Max) / 2 / 2048
		}
		size = size/2 + 1 // it rounds down
	} else if size == 0 {
		size = heap.Max / 2048
	}
	return min(32*units.MiB, int64(1)<<bits.Len64(uint64(max(size, units.MiB)-1)))
}

// Bytes returns the size of so many regions.
func (g *G1) Bytes(regions int) int64 { return int64(regions) * g.RegionBytes }

// RegionsFor returns how many regions so many bytes need.
func (g *G1) RegionsFor(bytes int64) int { return int(Up(bytes, g.RegionBytes) / g.RegionBytes) }

// IsHumongous reports whether an object gets regions of its own.
func (g *G1) IsHumongous(objectBytes int64) bool { return objectBytes > g.RegionBytes/2 }

// Reserve returns how many regions of a heap are kept from young.
func (g *G1) Reserve(regions int) int { return ceilDiv(regions*g.reservePercent, 100) }

// G1Use is what a heap holds when Remark or a full collection ends.
type G1Use struct {
	Regions int
	// Used counts the regions that are not free, and Eden those of them that are Eden.
	Used, Eden int
	// Wanted is for the allocation that a full collection is to make room for.
	Wanted int
	Remark bool
}

// Resized returns the size that the free ratios give the heap. Nothing else shrinks it.
func (g *G1) Resized(use G1Use) int {
	if use.Remark && g.Release == JDK8 {
		return use.Regions
	}
	used := use.Used
	if g.Release >= JDK25 {
		used += use.Wanted - use.Eden
	}
	withFree := func(percent int) int {
		if percent == 100 {
			return g.MaxRegions
		}
		return min(g.MaxRegions, ceilDiv(used*100, 100-percent))
	}
	most := max(withFree(g.maxFreePercent), g.MinRegions, use.Used)
	return max(min(use.Regions, most), withFree(g.minFreePercent))
}

// Prevents reports whether G1 pauses early, because what a collection is predicted to copy from young
// and from old would not fit. Free counts the committed regions that an allocation would leave.
func (g *G1) Prevents(youngBytes, oldBytes float64, free int) bool {
	const bufferWaste = 1.1
	needed := func(bytes float64) int { return int(math.Ceil(bufferWaste * bytes / float64(g.RegionBytes))) }
	return g.HasPreventivePause() && needed(youngBytes)+needed(oldBytes) > free
}

// HasPreventivePause reports whether Prevents can ever be true.
func (g *G1) HasPreventivePause() bool { return g.Release == JDK17 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
