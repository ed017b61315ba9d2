// Package marksweep marks the live objects and puts the gaps between them on free lists.
//
// Phases, both stopped:
//  1. Mark what the roots reach, in a bitmap.
//  2. Sweep: rebuild the free lists from the runs of clear bits, which coalesces neighbours.
//
// Objects never move. A thread bumps through one free block at a time, and takes the best fit from
// its own cache of blocks when an object does not fit. There is no barrier. An allocation that no
// block can hold after a collection is out of memory, however much is free in all.
//
// Departure: marks are in a side bitmap, so the sweep reads no object.
//
// Source: McCarthy (1960).
package marksweep

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/collectors/internal/trace"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "marksweep",
	Summary: "Marks, then sweeps the gaps onto free lists; never moves an object",
	Purpose: "Objects never move, at the price of fragmentation and slower allocation",
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
		c := &collector{rt: rt, list: allocators.NewFreeList(rt.Heap, rt.Span.Cells()), marks: trace.NewMarks(rt)}
		c.tracer = trace.New(rt, gang.New(rt, 1), c.marks)
		c.sweep()
		return c, nil
	},
}

type collector struct {
	rt     *vm.Runtime
	list   *allocators.FreeList
	marks  *trace.Marks
	tracer *trace.Tracer

	sweeps        int
	fragmentation float64 // summed over the sweeps
}

func cacheOf(t *vm.Thread) *allocators.Cache { return t.Local.(*allocators.Cache) }

func (c *collector) Attach(t *vm.Thread) { t.Local = c.list.NewCache() }

func (c *collector) Detach(t *vm.Thread) {
	cacheOf(t).Put(t.SwapBuffer(heap.Span{}))
	cacheOf(t).Flush()
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	cache := cacheOf(t)
	block := cache.Take(&t.Shared, n, ^heap.Cells(0))
	if block.Cells() > n {
		cache.Put(t.SwapBuffer(block))
	}
	return block.Start
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	event := c.rt.Begin(results.Full, request.Cause)
	c.rt.Roots(c.tracer.PushRoot)
	c.tracer.Finish()
	event.Phase("Mark", 1)

	for _, t := range c.rt.Threads() {
		cacheOf(t).Clear()
	}
	c.sweep()
	c.marks.Reset(c.rt.Span)
	c.sweeps++
	c.fragmentation += c.list.Fragmentation()
	event.Phase("Sweep", 1)
	event.End()
	if request.Cells == 0 {
		return 0
	}
	r := c.list.Take(&request.Thread.Shared, request.Cells).Start
	if r == 0 && c.list.Free() >= request.Cells {
		request.Thread.Refusal = " (no free block is large enough)"
	}
	return r
}

func (c *collector) sweep() {
	c.list.Clear()
	found := c.list.NewCache()
	tail := heap.Span{Start: found.Sweep(c.marks.Bitmap, c.rt.Span, c.rt.Freed), End: c.rt.Span.End}
	c.rt.Freed(tail)
	found.Put(tail)
	found.Flush()
}

func (c *collector) Usage() results.Usage {
	free := c.list.Free()
	for _, t := range c.rt.Threads() {
		free += cacheOf(t).Free()
	}
	return results.Usage{Space: results.Space{UsedBytes: c.rt.Span.Bytes() - free.Bytes(), CapacityBytes: c.rt.Span.Bytes()}}
}

func (c *collector) Objects(visit func(heap.Ref)) { c.rt.Heap.Walk(c.rt.Span, visit) }

func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseObjects, c.rt.Span)
	m.Used(c.rt.Span)
	c.list.Blocks(m.Unused)
	for _, t := range c.rt.Threads() {
		cacheOf(t).Blocks(m.Unused)
	}
}

func (c *collector) ResetFigures() { c.sweeps, c.fragmentation = 0, 0 }

func (c *collector) Report(trial *results.Trial) {
	if c.sweeps > 0 {
		trial.GC.Fragmentation = new(c.fragmentation / float64(c.sweeps))
	}
}
