// Package markcompact marks the live objects and slides them to the bottom of one space.
//
// Phases, all stopped:
//  1. Mark what the roots reach, in a bitmap.
//  2. Summary: add up the live data below each word of the bitmap.
//  3. Adjust roots.
//  4. Compact: update each object's references, and move it.
//
// Objects keep the order in which they were allocated, and free memory is one block. There is no
// barrier. An allocation that does not fit after a collection is out of memory.
//
// Departure: new addresses come from a table, not from a forwarding word as in Lisp 2, which saves
// two passes over the heap.
//
// Source: Kermany and Petrank, "The Compressor" (2006).
package markcompact

import "github.com/heaplab/heaplab/gc"

// Info is the collector's entry in the list.
var Info = gc.Define(gc.Plan{
	Name:    "markcompact",
	Summary: "Marks, then slides everything live to the bottom of the heap",
	Purpose: "Fits the tightest heap, at the price of long pauses",
	Moves:   true,
	New: func(h *gc.Heap) gc.Collector {
		return &collector{h, h.NewSpace(gc.Objects, 1), h.NewCompactor()}
	},
})

type collector struct {
	heap      *gc.Heap
	space     *gc.Space
	compactor *gc.Compactor
}

func (c *collector) Allocate(t *gc.Thread, n gc.Cells) gc.Ref { return c.space.Allocate(t, n) }

func (c *collector) Collect(request gc.Request) gc.Ref {
	c.heap.Collect(gc.Full, func() { c.compactor.Compact(c.space) })
	return c.space.Take(request.Thread, request.Cells)
}
