package shenandoah

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/vm"
)

// resetMarks clears what the last marking left, and calls poll often.
func (c *collector) resetMarks(poll func()) {
	for i := range c.Regions {
		c.Marking.Forget(&c.Regions[i])
		poll()
	}
}

// startMarking takes the snapshot, with the world stopped.
func (c *collector) startMarking(event *vm.Collection) {
	c.startCycle()
	c.stage = marking
	c.Marking.Start()
	event.Phase("Roots", 1)
}

// liveRuns visits spans of objects and fillers that cover what is live in a region below top. The
// region must not be humongous.
func (c *collector) liveRuns(r *region.Region, top heap.Ref, visit func(heap.Span)) {
	const batch = 16 // runs that are prefetched together
	var starts, ends [batch]heap.Ref
	markedTop := c.Marking.Top(r)
	for next := c.Marking.Marks.NextSet(r.Start, markedTop); next < markedTop; {
		n := 0
		for ; n < batch && next < markedTop; n++ {
			starts[n], ends[n] = next, c.Marking.Marks.NextClear(next, markedTop)
			next = c.Marking.Marks.NextSet(ends[n], markedTop)
		}
		heap.PrefetchObjects(c.rt.Heap.Base, starts[:n])
		for i := range n {
			visit(heap.Span{Start: starts[i], End: ends[i]})
		}
	}
	visit(heap.Span{Start: markedTop, End: top})
}
