// Package semispace copies the live objects from one half of the heap to the other.
//
// Phases, stopped:
//  1. Evacuate: copy what the roots reach into the empty half, leaving forwarding addresses.
//     The halves then change places.
//
// Between collections one half is empty, so the copy always fits. There is no barrier. An
// allocation that does not fit after a collection is out of memory.
//
// Departure: Cheney's queue visits objects breadth first and stalls on every one. This uses the
// prefetching stack of the generational collectors, so that a comparison with them is fair.
//
// Sources: Fenichel and Yochelson (1969); Cheney (1970).
package semispace

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "semispace",
	Summary: "Copies everything live to the other half of the heap",
	Purpose: "Pays only for what is live, at the price of half the heap",
	Groups:  []settings.Group{settings.GroupTLAB, settings.GroupBump},
	Traits:  vm.Traits{Moving: vm.InPauses},
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
		upper := rt.Span
		lower := upper.Cut(upper.Cells() / 2)
		return &collector{rt, allocators.NewBump(lower, rt.Settings), allocators.NewBump(upper, rt.Settings), evacuate.New(rt, gang.New(rt, 1))}, nil
	},
}

type collector struct {
	rt        *vm.Runtime
	from, to  *allocators.Bump
	evacuator *evacuate.Evacuator
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return t.AllocateIn(c.from, n) }
func (c *collector) Usage() results.Usage                         { return results.Usage{Space: c.from.Usage()} }
func (c *collector) Objects(visit func(heap.Ref))                 { c.rt.Heap.Walk(c.from.Used(), visit) }

func (c *collector) Collect(request vm.Request) heap.Ref {
	c.rt.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		event.CopiedBytes = c.evacuator.Run(evacuate.Plan{
			From:      c.from.Span,
			Survivor:  plab.Destination{Space: plab.BumpSpace{Bump: c.to, Heap: c.rt.Heap}, Sizes: plab.Whole},
			Threshold: policy.MaxAge + 1,
		}).CopiedBytes
		event.Phase("Evacuate", 1)
		c.rt.Freed(c.from.Used())
		c.from.SetTop(c.from.Start)
		c.from, c.to = c.to, c.from
	})
	return request.TakeFrom(c.from)
}

func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseObjects, c.from.Span)
	m.Space(vm.UseReserve, c.to.Span)
	m.Used(c.from.Used())
}
