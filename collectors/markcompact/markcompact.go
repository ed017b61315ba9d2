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

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "markcompact",
	Summary: "Marks, then slides everything live to the bottom of the heap",
	Purpose: "Fits the tightest heap, at the price of long pauses",
	Groups:  []settings.Group{settings.GroupTLAB, settings.GroupBump},
	Traits:  vm.Traits{Moving: vm.InPauses},
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
		return &collector{rt, allocators.NewBump(rt.Span, rt.Settings), compact.New(rt, gang.New(rt, 1), trace.NewMarks(rt))}, nil
	},
}

type collector struct {
	rt        *vm.Runtime
	space     *allocators.Bump
	compactor *compact.Compactor
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return t.AllocateIn(c.space, n) }
func (c *collector) Usage() results.Usage                         { return results.Usage{Space: c.space.Usage()} }
func (c *collector) Objects(visit func(heap.Ref))                 { c.rt.Heap.Walk(c.space.Used(), visit) }

func (c *collector) Collect(request vm.Request) heap.Ref {
	c.rt.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		spaces := []compact.Space{{Span: c.space.Span, Top: c.space.Used().End}}
		c.compactor.Run(event, spaces, nil)
		c.space.SetTop(spaces[0].Top)
	})
	return request.TakeFrom(c.space)
}

func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseObjects, c.space.Span)
	m.Used(c.space.Used())
}
