package policy

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// HotSpot's built-in NewSize, OldSize and MaxHeapSize.
const (
	defaultYoungBytes = 1363144
	defaultOldBytes   = 5452592
	defaultMaxHeap    = 130862280
)

// Range is the bytes that a heap or a generation starts with, and those that it stays between.
type Range struct{ Min, Initial, Max int64 }

// Fixed reports whether the size can never change.
func (r Range) Fixed() bool { return r.Min == r.Max }

// Clamp returns the size in r that is nearest to bytes.
func (r Range) Clamp(bytes int64) int64 { return min(max(bytes, r.Min), r.Max) }

// HeapBytes returns the most that the heap may hold, which is the size of one that cannot grow.
func HeapBytes(v settings.Values) int64 { return Up(maxHeap(v), heapAlignment) }

// HeapRange returns the sizes of the heap. It is fixed unless v has initial-heap, min-heap-size,
// max-ram or a percentage of RAM.
func HeapRange(v settings.Values) Range {
	most := HeapBytes(v)
	if !SizedByRAM(v) && !settings.InitialHeap.Given(v) && !settings.MinHeap.Given(v) {
		return Range{most, most, most}
	}
	least := settings.MinHeap.Or(v, settings.InitialHeap.Or(v, defaultYoungBytes+defaultOldBytes))
	initial := settings.InitialHeap.In(v)
	if initial == 0 {
		young, _ := YoungGiven(v)
		if young > 0 && !settings.MinHeap.Given(v) {
			least = young + defaultOldBytes
		}
		initial = max(least, young+defaultOldBytes, shareOfRAM(v, settings.InitialRAMPercent))
	}
	initial = min(Up(initial, heapAlignment), most)
	return Range{Min: min(Up(least, heapAlignment), initial), Initial: initial, Max: most}
}

// FixedHeap returns v for a collector that cannot resize, whose heap starts at the maximum.
func FixedHeap(v settings.Values) settings.Values {
	size := settings.Heap.Format(HeapBytes(v))
	fixed := settings.Values{settings.Heap.Name: size, settings.InitialHeap.Name: size, settings.MinHeap.Name: size}
	return v.With(fixed)
}

// InContainer returns v as a JVM with this much memory reads it: unless initial-heap is given, its
// heap starts at a share of that memory, and unless heap is given, so does its maximum.
func InContainer(v settings.Values, memory int64) settings.Values {
	return settings.Values{settings.MaxRAM.Name: settings.MaxRAM.Format(memory)}.With(v)
}

// CheckHeap refuses bounds that contradict each other, as a JVM does.
func CheckHeap(v settings.Values) error {
	most := maxHeap(v)
	for _, bound := range []settings.Setting[int64]{settings.InitialHeap, settings.MinHeap} {
		if size := bound.In(v); size > most {
			return fmt.Errorf("%s: %s is larger than the heap of %s: lower --%[1]s, or raise --heap",
				bound.Name, units.Size(size), units.Size(most))
		}
	}
	if least := settings.MinHeap.In(v); least > settings.InitialHeap.Or(v, most) {
		return fmt.Errorf("min-heap-size: %s is larger than initial-heap, which is %s",
			units.Size(least), units.Size(settings.InitialHeap.In(v)))
	}
	return nil
}

func maxHeap(v settings.Values) int64 {
	if settings.Heap.Given(v) {
		return settings.Heap.In(v)
	}
	size := settings.Heap.In(v)
	if SizedByRAM(v) {
		size = shareOfRAM(v, settings.MinRAMPercent)
		if size >= defaultMaxHeap {
			size = max(defaultMaxHeap, shareOfRAM(v, settings.MaxRAMPercent))
		}
	}
	return max(size, settings.InitialHeap.In(v), settings.MinHeap.In(v), settings.Heap.Min)
}

// RAMSettings are those that size a heap from the machine's memory.
var RAMSettings = []*settings.Info{
	settings.MaxRAM.Info, settings.MaxRAMPercent.Info, settings.MinRAMPercent.Info, settings.InitialRAMPercent.Info,
}

// SizedByRAM reports whether v leaves the sizes that it does not give to the machine's memory.
func SizedByRAM(v settings.Values) bool {
	return slices.ContainsFunc(RAMSettings, func(s *settings.Info) bool { return s.Given(v) })
}

// shareOfRAM is the one place where this package looks at the machine, and only if max-ram is absent.
func shareOfRAM(v settings.Values, percent settings.Setting[float64]) int64 {
	memory := settings.MaxRAM.In(v)
	if memory == 0 {
		memory = host.TotalMemory()
	}
	return int64(float64(memory) * percent.In(v) / 100)
}
