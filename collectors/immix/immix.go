package immix

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "immix",
	Summary: "Marks in parallel, allocates in the free lines of blocks, and copies only to defragment",
	Purpose: "Bump allocation with a small copy reserve, moving only to defragment",
	Groups:  []settings.Group{settings.GroupWorkers, settings.GroupImmix, settings.GroupUnneededBarrier},
	Traits:  vm.Traits{Moving: vm.InPauses},
	New:     newCollector,
}

// newCollector may turn on a barrier whose findings nothing uses, so that its cost can be measured alone.
func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	space := markregion.New(rt)
	switch settings.UnneededBarrier.In(rt.Settings) {
	case "cards":
		rt.SetBarrier(vm.Barrier{Store: vm.CardMarking, Cards: unsafe.SliceData(rt.CardTable())})
	case "slots":
		space.Log = slotlog.New(rt)
	case "loads":
		rt.SetBarrier(vm.Barrier{Moving: &vm.Table[byte](rt, int(rt.Span.End>>vm.MovingShift)+1)[0]})
	}
	return space, nil
}
