package marksweep

import (
	"math/bits"
	"slices"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "marksweep",
	Summary: "Marks, then sweeps blocks of size classes lazily; never moves an object",
	Purpose: "Objects never move, at the price of rounding, pinned blocks and slower allocation",
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		bytes := policy.HeapBytes(rt.Settings)
		rt.MapHeapWithSpare(bytes, bytes, 0)
		c := &collector{rt: rt, space: newSpace(rt), marks: trace.NewMarks(rt)}
		c.tracer = trace.New(rt, gang.New(rt, 1), c.marks)
		return c, nil
	},
}

// sweepCells is how much of a block is swept at a time. What is swept two steps later is prefetched.
const (
	sweepCells = heap.SliceCells
	sweepPairs = 1<<(sweepCells/heap.LineCells/2) - 1 // a step, as a mask for heap.PrefetchPairs
)

type collector struct {
	*space
	rt     *vm.Runtime
	marks  *trace.Marks
	tracer *trace.Tracer
	// top is the end of the marks.
	top heap.Ref

	collections   int
	fragmentation float64 // summed over the collections
}

// owned has the block that a thread is sweeping, for each class.
type owned [classes]*block

func (c *collector) Attach(t *vm.Thread) { t.Local = new(owned) }

func (c *collector) Detach(t *vm.Thread) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range t.Local.(*owned) {
		if b != nil && !b.isSwept() {
			c.queue(b)
		}
	}
}

// Allocate is called when the thread's list for the class is empty. It returns one cell, and lists more.
func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if n > vm.MaxClassCells {
		return c.allocateLarge(t, n)
	}
	class := vm.SizeClass(n)
	own, list := &t.Local.(*owned)[class], &t.FreeLists[class]
	for *list == 0 {
		if *own == nil || (*own).isSwept() {
			t.Shared.Lock(&c.mu)
			*own = c.take(class, roundUp(n))
			c.mu.Unlock()
		}
		if *own == nil {
			return 0
		}
		c.sweep(t, *own, list)
	}
	r := *list
	*list = *t.Link(r)
	return r
}

// roundUp returns the size of n's class: each size up to 8 has one, and then each doubling has four.
func roundUp(n heap.Cells) heap.Cells {
	return (n - 1) | (1<<max(0, bits.Len32(uint32(n-1))-3) - 1) + 1
}

func (c *collector) allocateLarge(t *vm.Thread, n heap.Cells) heap.Ref {
	t.Shared.Lock(&c.mu)
	defer c.mu.Unlock()
	b := c.newBlock(n, n)
	if b == nil {
		return 0
	}
	b.swept = b.Start.Plus(n)
	return b.Start
}

// sweep zeroes the next few unmarked cells of a block, and links them from tail on, lowest first.
func (c *collector) sweep(t *vm.Thread, b *block, tail *heap.Ref) {
	h, size, r := t.Heap, b.size, b.swept
	if r == b.Start {
		heap.PrefetchPairs(h.Base, r, sweepPairs)
		heap.PrefetchPairs(h.Base, r.Plus(sweepCells), sweepPairs)
	}
	end := r.Plus(min(heap.Cells(b.End-r), max(size, sweepCells)) / size * size)
	for r < end {
		if c.marks.Has(r) {
			r = r.Plus(size)
			continue
		}
		run := heap.Span{Start: r, End: c.marks.NextSet(r, end)}
		h.Zero(run)
		t.Took(run)
		for ; r < run.End; r = r.Plus(size) {
			*tail, tail = r, h.Link(r)
		}
	}
	b.swept = end
	if ahead := end.Plus(sweepCells); ahead < b.End {
		heap.PrefetchPairs(h.Base, ahead, sweepPairs)
	}
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	c.rt.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		c.marks.Reset(heap.Span{Start: c.rt.Span.Start, End: max(c.rt.Span.Start, c.top)})
		c.rt.Roots(c.tracer.PushRoot)
		c.tracer.Finish()
		event.Phase("Mark", 1)
		c.sortBlocks()
		event.Phase("Release", 1)
	})
	if request.Cells == 0 {
		return 0
	}
	r := c.Allocate(request.Thread, request.Cells)
	if r == 0 && c.budget+c.queued >= request.Cells {
		request.Thread.Refusal = " (what is free lies in blocks of other sizes, or between them)"
	}
	return r
}

// sortBlocks takes every block from the threads, frees the empty ones, and queues those that may have room.
func (c *collector) sortBlocks() {
	for _, t := range c.rt.Threads() {
		*t.Local.(*owned), t.FreeLists = owned{}, [classes]heap.Ref{}
	}
	for class, queue := range c.unswept {
		c.unswept[class] = queue[:0]
	}
	c.queued, c.searched = 0, [32]heap.Ref{}
	for b := range c.each() {
		b.swept, b.free, c.top = b.Start, b.Cells()-c.marks.Count(b.Span), b.End
		if c.rt.Chaos.Poison {
			for gap := range c.marks.Gaps(b.Span) {
				c.rt.Freed(gap)
			}
		}
		switch {
		case b.free == b.Cells():
			c.release(b)
		case b.size <= vm.MaxClassCells && b.free >= b.size:
			c.queue(b)
		default:
			b.free = 0
		}
	}
	for _, queue := range c.unswept {
		slices.Reverse(queue) // so that the lowest is taken first
	}
	c.collections++
	c.fragmentation += float64(c.queued) / float64(max(1, c.queued+c.budget))
}

// Usage counts all of a block that a thread has taken.
func (c *collector) Usage() results.Usage {
	free := c.budget + c.queued
	return results.Usage{Space: results.Space{UsedBytes: c.rt.MaxBytes - free.Bytes(), CapacityBytes: c.rt.MaxBytes}}
}

func (c *collector) Objects(visit func(heap.Ref)) {
	for b := range c.each() {
		for r := b.Start; r.Plus(b.size) <= b.End; r = r.Plus(b.size) {
			if r < b.swept && c.rt.Heap.Class(r) != 0 || c.marks.Has(r) {
				visit(r)
			}
		}
	}
}

func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseFree, heap.Span{Start: c.rt.Span.Start, End: c.rt.Span.Start.Plus(heap.CellsOf(c.rt.MaxBytes))})
	for b := range c.each() {
		if b.size > vm.MaxClassCells {
			m.Space(vm.UseLarge, b.Span)
		} else {
			m.Space(vm.UseObjects, b.Span)
		}
		m.Used(b.Span)
		if b.free > 0 {
			for gap := range c.marks.Gaps(b.Span) {
				m.Unused(gap)
			}
		}
	}
}

func (c *collector) ResetFigures() { c.collections, c.fragmentation = 0, 0 }

// Report gives as fragmentation the share of what is free that only one size class can use.
func (c *collector) Report(trial *results.Trial) {
	if c.collections > 0 {
		trial.GC.Fragmentation = new(c.fragmentation / float64(c.collections))
	}
}
