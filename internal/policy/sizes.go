package policy

import (
	"fmt"
	"math/bits"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// What the spaces of each family are multiples of.
const (
	SerialAlignment   = 64 * units.KiB
	ParallelAlignment = 512 * units.KiB
	heapAlignment     = 2 * units.MiB
)

// HotSpot's default OldSize, which an oversized young generation must leave room for.
const defaultOldBytes = 5452592

// Sizes are the bytes of a generational heap, which has two survivor spaces.
type Sizes struct{ Eden, Survivor, Old int64 }

// Young returns the size of the young generation.
func (s Sizes) Young() int64 { return s.Eden + 2*s.Survivor }

// Total returns the size of the heap.
func (s Sizes) Total() int64 { return s.Young() + s.Old }

// Down rounds x down to a multiple of unit.
func Down(x, unit int64) int64 { return x / unit * unit }

// Up rounds x up to a multiple of unit.
func Up(x, unit int64) int64 { return Down(x+unit-1, unit) }

// HeapBytes returns the size of the heap that the settings ask for.
func HeapBytes(v settings.Values) int64 { return Up(settings.Heap.In(v), heapAlignment) }

// SerialSizes divides the heap as Serial, ParNew and CMS do.
func SerialSizes(v settings.Values) (Sizes, error) {
	return divide(v, SerialAlignment, settings.SurvivorRatio.In(v)+2)
}

// ParallelSizes gives Parallel's first division of the heap.
func ParallelSizes(v settings.Values) (Sizes, error) {
	return divide(v, ParallelAlignment, survivorDivisor(v, settings.InitialSurvivorRatio))
}

// ParallelMaxSurvivor returns how large Parallel's adaptive policy may make a survivor space.
func ParallelMaxSurvivor(v settings.Values, youngBytes int64) int64 {
	divisor := int64(survivorDivisor(v, settings.MinSurvivorRatio))
	return max(ParallelAlignment, Down(youngBytes/divisor, ParallelAlignment))
}

// survivorDivisor reads one of Parallel's own ratios, for which a given survivor-ratio stands in.
func survivorDivisor(v settings.Values, own settings.Setting[int]) int {
	if settings.SurvivorRatio.Given(v) && !own.Given(v) {
		return settings.SurvivorRatio.In(v) + 2
	}
	return max(3, own.In(v))
}

func divide(v settings.Values, unit int64, divisor int) (Sizes, error) {
	heap := HeapBytes(v)
	if heap < 4*unit {
		return Sizes{}, fmt.Errorf("heap %s is too small: give at least %s", units.Size(heap), units.Size(4*unit))
	}
	if ratio := int64(settings.SurvivorRatio.In(v)); settings.SurvivorRatio.Given(v) && ratio > heap/unit {
		return Sizes{}, fmt.Errorf("survivor-ratio %d is too large for a heap of %s: give at most %d", ratio, units.Size(heap), heap/unit)
	}
	young := Down(settings.Young.Or(v, heap/int64(settings.NewRatio.In(v)+1)), unit)
	young = min(young, heap-unit)
	if old := Down(defaultOldBytes, unit); settings.Young.Given(v) && young+old > heap {
		young = Down(int64(float64(young)*(float64(heap)/float64(young+old))), unit)
	}
	young = max(young, 3*unit)
	survivor := max(unit, Down(young/int64(divisor), unit))
	return Sizes{Eden: young - 2*survivor, Survivor: survivor, Old: heap - young}, nil
}

// CMSDefaults returns v with the defaults that CMS changes filled in.
func CMSDefaults(v settings.Values, gcThreads int) settings.Values {
	defaults := settings.Values{}
	const youngPerThread = 64 * units.MiB * 13 / 10
	limit := int64(youngPerThread * gcThreads)
	if !settings.NewRatio.Given(v) && limit < HeapBytes(v)/3 {
		defaults[settings.Young.Name] = settings.Young.Format(Down(limit, SerialAlignment))
	}
	if !settings.SurvivorRatio.Given(v) {
		defaults[settings.MaxTenuring.Name] = "6"
	}
	return defaults.With(v)
}

// GCThreads returns how many threads work in a pause on a machine with these cores.
func GCThreads(v settings.Values, cores int) int {
	return settings.GCThreads.Or(v, min(cores, 8+(cores-8)*5/8))
}

// G1RegionBytes returns the size of a G1 region.
func G1RegionBytes(v settings.Values) int64 {
	size := settings.RegionSize.In(v)
	if size == 0 {
		size = settings.Heap.In(v) / 2048
	}
	return min(32*units.MiB, int64(1)<<bits.Len64(uint64(max(size, units.MiB)-1)))
}

// G1YoungRegions returns the bounds of G1's young generation, Eden and survivors together, in a
// heap of so many regions.
func G1YoungRegions(v settings.Values, regions int) (least, most int) {
	switch {
	case settings.Young.Given(v):
		least = int(settings.Young.In(v) / G1RegionBytes(v))
		most = least
	case settings.NewRatio.Given(v):
		least = regions / (settings.NewRatio.In(v) + 1)
		most = least
	default:
		least, most = regions*5/100, regions*60/100
	}
	return max(1, least), max(1, most)
}

// G1SurvivorRegions returns how many regions of a young generation may hold survivors.
func G1SurvivorRegions(v settings.Values, youngRegions int) int {
	ratio := settings.SurvivorRatio.In(v)
	return (youngRegions + ratio - 1) / ratio
}
