package stress

import (
	"cmp"
	"fmt"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// checkLoneArray makes one array in an empty heap, where fragmentation is no excuse. Its size is a share of
// the old generation, or of a heap that has none. Any heap must hold a quarter of its size, and one that
// starts small must grow to hold what a fixed one does.
func (p plan) checkLoneArray(share float64) *Bug {
	fixed := p
	fixed.settings = p.settings.With(settings.Values{settings.PreTouch.Name: "false"})
	for _, s := range []*settings.Info{settings.InitialHeap.Info, settings.MinHeap.Info, settings.MaxRAM.Info, settings.MaxRAMPercent.Info,
		settings.MinRAMPercent.Info, settings.InitialRAMPercent.Info, settings.InitialYoung.Info} {
		delete(fixed.settings, s.Name)
	}
	var bytes, youngBytes int64
	failure := fixed.allocateOne(func(empty results.Usage) int64 {
		bytes = int64(share * float64(cmp.Or(empty.Old.CapacityBytes, empty.CapacityBytes)))
		youngBytes = empty.Eden.CapacityBytes + 2*empty.Survivor.CapacityBytes
		return bytes
	})
	tried := fixed
	if failure == nil && p.info.Obeys(settings.GroupGrowth) {
		tried.settings = fixed.settings.With(settings.Values{settings.InitialHeap.Name: "2m"})
		if youngBytes > 0 { // HotSpot's rules scale young down in a small fixed heap alone
			tried.settings[settings.Young.Name] = fmt.Sprint(youngBytes)
			delete(tried.settings, settings.MaxYoung.Name)
		}
		if tried.sensible() {
			failure = tried.allocateOne(func(results.Usage) int64 { return bytes })
		}
	} else if failure != nil && failure.Status == results.OutOfMemory && bytes > p.heapBytes()/4 {
		return nil
	}
	switch {
	case failure == nil:
		return nil
	case failure.Status == results.OutOfMemory:
		return tried.bug(fmt.Sprintf("out of memory for one array of %s, with nothing live: %v", units.Size(bytes), failure))
	}
	return tried.bug(failure.Cause)
}

// allocateOne makes an array of bytes in a new heap.
func (p plan) allocateOne(size func(empty results.Usage) int64) *vm.Failure {
	rt, err := vm.New(p.info, vm.Options{Settings: p.settings})
	if err != nil {
		return &vm.Failure{Status: results.Crash, Cause: err.Error()}
	}
	defer rt.Close()
	bytes := size(rt.Collector.Usage())
	rt.StartRun(false)
	mutator.Run(rt, 0, func(m *mutator.Mutator) { m.NewBytes(int(bytes)) })
	return rt.Failure()
}
