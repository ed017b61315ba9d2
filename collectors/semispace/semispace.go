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

import "github.com/heaplab/heaplab/gc"

// Info is the collector's entry in the list.
var Info = gc.Define(gc.Plan{
	Name:    "semispace",
	Summary: "Copies everything live to the other half of the heap",
	Purpose: "Pays only for what is live, at the price of half the heap",
	Moves:   true,
	New: func(h *gc.Heap) gc.Collector {
		return &collector{h, h.NewSpace(gc.Objects, 0.5), h.NewSpace(gc.Reserve, 0.5), h.NewEvacuator()}
	},
})

type collector struct {
	heap      *gc.Heap
	from, to  *gc.Space
	evacuator *gc.Evacuator
}

func (c *collector) Allocate(t *gc.Thread, n gc.Cells) gc.Ref { return c.from.Allocate(t, n) }

func (c *collector) Collect(request gc.Request) gc.Ref {
	c.heap.Collect(gc.Full, func() {
		c.evacuator.Evacuate(c.from, c.to)
		c.from, c.to = c.to, c.from
		c.from.Use, c.to.Use = gc.Objects, gc.Reserve
	})
	return c.from.Take(request.Thread, request.Cells)
}
