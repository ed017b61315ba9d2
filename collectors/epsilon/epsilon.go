// Package epsilon allocates and never collects. It shows what allocation alone costs.
//
// Threads carve TLABs from one bump space. There is no barrier and there are no phases. When the
// space is full the trial is out of memory; explicit and forced collections do nothing.
//
// Departure: TLABs follow the common rules, not those of HotSpot's Epsilon, which grows them
// elastically. A warm-up's memory is given back, since nothing can refer to it.
//
// Source: JEP 318.
package epsilon

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "epsilon",
	Summary: "Never collects: the cost of allocation alone",
	Purpose: "A baseline: what the work costs with no collection",
	Groups:  []settings.Group{settings.GroupTLAB, settings.GroupBump},
	Traits:  vm.Traits{NeverCollects: true},
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
		return &collector{rt, allocators.NewBump(rt.Span, rt.Settings)}, nil
	},
}

type collector struct {
	rt    *vm.Runtime
	space *allocators.Bump
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return t.AllocateIn(c.space, n) }
func (c *collector) Usage() results.Usage                         { return results.Usage{Space: c.space.Usage()} }
func (c *collector) Objects(visit func(heap.Ref))                 { c.rt.Heap.Walk(c.space.Used(), visit) }

func (c *collector) Collect(request vm.Request) heap.Ref {
	if request.AfterWarmup {
		request.Thread.SwapBuffer(heap.Span{})
		c.space.Reset(c.rt.Span)
	}
	return 0
}

func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseObjects, c.space.Span)
	m.Used(c.space.Used())
}
