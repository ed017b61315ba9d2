package immix

import (
	"github.com/heaplab/heaplab/collectors/internal/markregion"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "immix",
	Summary: "Marks in parallel, allocates in the free lines of blocks, and copies only to defragment",
	Purpose: "Bump allocation with a small copy reserve, moving only to defragment",
	Groups:  []settings.Group{settings.GroupWorkers, settings.GroupImmix},
	Traits:  vm.Traits{Moving: vm.InPauses},
	New:     func(rt *vm.Runtime) (vm.Collector, error) { return collector{markregion.New(rt)}, nil },
}

type collector struct{ *markregion.Space }

func allocatorOf(t *vm.Thread) *markregion.Allocator { return t.Local.(*markregion.Allocator) }

func (c collector) Attach(t *vm.Thread) { t.Local = c.NewAllocator(t) }
func (c collector) Detach(t *vm.Thread) { allocatorOf(t).Close() }

func (c collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return allocatorOf(t).Allocate(n) }

func (c collector) Collect(request vm.Request) heap.Ref {
	return c.CollectFull(request, allocatorOf(request.Thread))
}
