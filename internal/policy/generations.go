package policy

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Generations are the bounds of a heap with one young and one old generation.
type Generations struct {
	Young, Old Range
	Release    Release

	unit    int64 // what the spaces of young are multiples of
	divisor int64 // young divided by one survivor space
}

// Initial returns the spaces that the heap starts with.
func (g Generations) Initial() Sizes { return g.Divide(g.Young.Initial, g.Old.Initial) }

// Divide returns the spaces of generations of these sizes.
func (g Generations) Divide(young, old int64) Sizes {
	if young == 0 {
		return Sizes{}
	}
	survivor := max(g.unit, Down(young/g.divisor, g.unit))
	return Sizes{Eden: young - 2*survivor, Survivor: survivor, Old: old}
}

// OldToHold returns the size that old grows to when promotion or allocation needs so many bytes in
// all. That is less than needed if the maximum is.
func (g Generations) OldToHold(needed, capacity int64) int64 {
	step := max(g.unit, serialGrowth)
	return min(capacity+Up(max(0, needed-capacity), step), g.Old.Max)
}

// PromotionRoom returns the free bytes of old that the promotion guarantee counts on. Before JDK 21,
// Parallel leaves out those that old could grow by, and so grows it through full collections.
func (g Generations) PromotionRoom(used, capacity int64) int64 {
	if g.unit == ParallelAlignment && g.Release < JDK21 {
		return capacity - used
	}
	return g.Old.Max - used
}

// LooksAhead reports whether Parallel runs a full collection as soon as old lacks room for the next
// promotion. Later releases wait until Eden is full.
func (g Generations) LooksAhead() bool { return g.Release <= JDK11 }

// SerialGenerations bounds the generations as Serial, ParNew and CMS do.
func SerialGenerations(v settings.Values) (Generations, error) {
	return generations(v, SerialAlignment, settings.SurvivorRatio.In(v)+2)
}

// ParallelGenerations bounds the generations as Parallel does.
func ParallelGenerations(v settings.Values) (Generations, error) {
	return generations(v, ParallelAlignment, survivorDivisor(v, settings.InitialSurvivorRatio))
}

// YoungGiven returns HotSpot's NewSize and MaxNewSize, each 0 unless v gives it. young gives both.
func YoungGiven(v settings.Values) (initial, most int64) {
	both := settings.Young.In(v)
	return settings.InitialYoung.Or(v, both), settings.MaxYoung.Or(v, both)
}

func generations(v settings.Values, unit int64, divisor int) (Generations, error) {
	if err := CheckHeap(v); err != nil {
		return Generations{}, err
	}
	heap := HeapRange(v)
	ratio := int64(settings.SurvivorRatio.In(v))
	if settings.SurvivorRatio.Given(v) && ratio > heap.Max/unit {
		return Generations{}, fmt.Errorf("survivor-ratio %d is too large for a heap of %s: give at most %d",
			ratio, units.Size(heap.Max), heap.Max/unit)
	}
	young := youngRange(v, heap, unit)
	old := Range{Max: heap.Max - young.Max}
	old.Initial = min(heap.Initial-young.Initial, old.Max)
	old.Min = max(unit, min(heap.Min-young.Min, old.Initial))
	return Generations{Young: young, Old: old, Release: ReleaseOf(v), unit: unit, divisor: int64(divisor)}, nil
}

func youngRange(v settings.Values, heap Range, unit int64) Range {
	release, smallest := ReleaseOf(v), 3*unit
	// within makes a size leave room for old in a heap of so many bytes.
	within := func(size, total int64) int64 { return max(smallest, Down(min(size, total-unit), unit)) }
	divisor := int64(settings.NewRatio.In(v) + 1)
	byRatio := func(total int64) int64 { return within(total/divisor, total) }

	initial, most := YoungGiven(v)
	given := initial > 0
	if !given {
		initial = defaultYoungBytes
	}
	initial = within(initial, heap.Initial)
	if most > 0 {
		most = max(initial, within(most, heap.Max))
	}
	total := initial + Down(defaultOldBytes, unit)
	if total > heap.Max && release < JDK25 {
		initial = within(int64(float64(initial)*(float64(heap.Max)/float64(total))), heap.Max)
	}
	if most == 0 {
		most = max(initial, byRatio(heap.Max))
	}

	young := Range{Min: smallest, Initial: initial, Max: most}
	whole := heap.Initial == heap.Max
	switch {
	case whole && given && release > JDK8:
		young.Max = initial
	case whole && (!given || heap.Fixed()):
		young.Initial = most
	case given:
		young.Min = within(initial, heap.Min)
	default:
		young.Initial = min(max(initial, byRatio(heap.Initial)), most)
		if release == JDK8 || release == JDK25 {
			young.Min = min(max(unit, Down(heap.Min/divisor, unit)), most)
		}
	}
	if heap.Fixed() {
		young.Min = young.Max
	}
	if release > JDK8 { // young makes up for what old may not have
		young.Initial = max(young.Initial, heap.Initial-(heap.Max-young.Max))
	}
	return young
}
