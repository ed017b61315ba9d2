package policy

import (
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

const (
	pageBytes = 4 * units.KiB
	// serialGrowth is the least by which old changes: HotSpot's MinHeapDeltaBytes.
	serialGrowth = 192 * units.KiB
	// With less than this free in old, a full collection follows a young one.
	minOldFreeBytes = 10000
	// Young gets this much more for each thread: HotSpot's NewSizeThreadIncrease.
	youngPerThread = 5320
)

// SerialSizer resizes the generations of Serial, ParNew and CMS. Its zero value is not usable.
type SerialSizer struct {
	Generations
	free     freeRatios
	newRatio int64
	inSteps  bool
	// shrinkPercent is how much of old's excess the next full collection gives back.
	shrinkPercent int64
}

// NewSerialSizer reads the rules from the settings.
func NewSerialSizer(v settings.Values) (SerialSizer, error) {
	g, err := SerialGenerations(v)
	if err != nil {
		return SerialSizer{}, err
	}
	free := freeRatios{settings.MinHeapFree.In(v), settings.MaxHeapFree.In(v)}
	return SerialSizer{
		Generations: g,
		free:        free,
		newRatio:    int64(settings.NewRatio.In(v)),
		inSteps:     settings.ShrinkInSteps.In(v),
	}, free.check()
}

// FullFollowsYoung reports whether a young collection that left old so, and found it with
// capacityBefore, is followed by a full one. CMS never asks.
func (s *SerialSizer) FullFollowsYoung(used, capacity, capacityBefore int64) bool {
	return s.Release < JDK25 && (capacity > capacityBefore || capacity-used < minOldFreeBytes)
}

// OldAfterFull returns old's size after a full collection. capacityBefore is its size when the
// pause began, which a young collection may have added to.
func (s *SerialSizer) OldAfterFull(used, capacity, capacityBefore int64) int64 {
	percent := s.shrinkPercent
	s.shrinkPercent = 0
	least := max(s.Old.Initial, withFree(used, s.free.least))
	most := max(s.Old.Initial, withFree(used, s.free.most))
	if capacity < least {
		if least-capacity < serialGrowth {
			return capacity
		}
		return min(Up(least, pageBytes), s.Old.Max)
	}

	excess := max(0, capacity-most)
	if s.inSteps && excess > 0 {
		excess = excess / 100 * percent
		s.shrinkPercent = min(max(10, 4*percent), 100)
	}
	forPromotion := min(capacity-capacityBefore, capacity-least)
	shrink := max(excess, forPromotion)
	if shrink < serialGrowth {
		return capacity
	}
	return capacity - Down(shrink, pageBytes)
}

// OldAfterSweep returns old's size after a cycle of CMS. Only a compaction can shrink it.
func (s *SerialSizer) OldAfterSweep(used, capacity int64) int64 {
	least := withFree(used, s.free.least)
	if least <= capacity {
		return capacity
	}
	return min(Up(max(least, capacity+serialGrowth), pageBytes), s.Old.Max)
}

// YoungFor returns young's size beside an old generation of this size, with so many application
// threads, the main one included. It applies after any collection that leaves both survivor spaces
// empty, and shrinks young only if Eden is empty too.
func (s *SerialSizer) YoungFor(oldCapacity int64, threads int) int64 {
	wanted := Up(oldCapacity/s.newRatio+int64(threads)*youngPerThread, SerialAlignment)
	return min(max(wanted, s.Young.Initial), s.Young.Max)
}
