package policy

import (
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// What the spaces of each family are multiples of.
const (
	SerialAlignment   = 64 * units.KiB
	ParallelAlignment = 512 * units.KiB
	heapAlignment     = 2 * units.MiB
)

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

// SerialSizes gives the first division of the heap under Serial, ParNew and CMS.
func SerialSizes(v settings.Values) (Sizes, error) {
	g, err := SerialGenerations(v)
	return g.Initial(), err
}

// ParallelSizes gives Parallel's first division of the heap.
func ParallelSizes(v settings.Values) (Sizes, error) {
	g, err := ParallelGenerations(v)
	return g.Initial(), err
}

// survivorDivisor reads one of Parallel's own ratios, for which a given survivor-ratio stands in.
func survivorDivisor(v settings.Values, own settings.Setting[int]) int {
	if settings.SurvivorRatio.Given(v) && !own.Given(v) {
		return settings.SurvivorRatio.In(v) + 2
	}
	return max(3, own.In(v))
}

// CMSDefaults returns v with the defaults that CMS changes filled in.
func CMSDefaults(v settings.Values, gcThreads int) settings.Values {
	defaults := settings.Values{}
	if !settings.SurvivorRatio.Given(v) {
		defaults[settings.MaxTenuring.Name] = "6"
		if settings.MaxTenuring.In(v) == 0 { // nothing will stay in the survivor spaces
			ratio := min(1024, HeapBytes(v)/SerialAlignment)
			defaults[settings.SurvivorRatio.Name] = settings.SurvivorRatio.Format(int(ratio))
		}
	}
	initial, most := YoungGiven(v)
	if most > 0 || settings.NewRatio.Given(v) {
		return defaults.With(v)
	}
	const youngPerWorker = 64 * units.MiB * 13 / 10
	heap := HeapRange(v)
	limit := int64(youngPerWorker * gcThreads)
	preferred := min(limit, heap.Max/3)
	young := settings.Young.Format(Down(max(initial, preferred), SerialAlignment))
	switch {
	case initial > 0 || heap.Min <= preferred:
		defaults[settings.MaxYoung.Name] = young
	case limit < heap.Max/3 || !heap.Fixed(): // otherwise new-ratio gives the same
		defaults[settings.Young.Name] = young
	}
	return defaults.With(v)
}

// GCThreads returns how many threads work in a pause on a machine with these cores.
func GCThreads(v settings.Values, cores int) int {
	cores = settings.Processors.Or(v, cores)
	byDefault := min(cores, 8+(cores-8)*5/8, int(settings.GCThreads.Max))
	return settings.GCThreads.Or(v, byDefault)
}
