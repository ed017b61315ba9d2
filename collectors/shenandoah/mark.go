package shenandoah

import (
	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// inSnapshot reports whether r was there when marking began, so that only a mark keeps it alive.
func (c *collector) inSnapshot(r heap.Ref) bool { return r < c.tops[c.number(r)] }

func (c *collector) keepSnapshot(batch []heap.Ref) []heap.Ref {
	kept := batch[:0]
	for _, r := range batch {
		if c.inSnapshot(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// StoreSlow implements vm.SlowStorer with the SATB barrier, which is on only during marking.
func (c *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	lost := heap.LoadRef(t.At(slot))
	if c.inSnapshot(lost) && c.rt.Chaos.Fault != vm.FaultNoMarkingBarrier {
		c.log.Log(&localOf(t).log, lost)
	}
	heap.StoreRef(t.At(slot), value)
}

// resetMarks clears what the last marking left, and calls poll often.
func (c *collector) resetMarks(poll func()) {
	c.marksComplete = false
	clear(c.live[c.first:])
	for rest := c.rt.Span; !rest.Empty(); poll() {
		part := rest.Cut(c.regionCells())
		c.marks.Reset(part)
		c.filter.Clean(part)
	}
}

// startMarking takes the snapshot, with the world stopped.
func (c *collector) startMarking(event *vm.Collection) {
	c.startCycle()
	c.stage = marking
	c.rt.SetBarrier(c.filter.Barrier(true))
	for r := range c.inUse() {
		c.tops[r.number] = r.Used().End
	}
	event.Phase("Note tops", 1)
	c.rt.Roots(c.tracer.PushRoot)
	event.Phase("Roots", 1)
}

// pushLogged gives the tracer what mutators have overwritten.
func (c *collector) pushLogged() {
	for _, r := range c.log.Take() {
		c.tracer.Push(r)
	}
}

func (c *collector) markConcurrently(t *background.Thread) {
	const stepsAtATime = 16
	for more := true; more; t.Poll() {
		c.pushLogged()
		for i := 0; i < stepsAtATime && more; i++ {
			more = c.tracer.Step()
		}
		c.pacer.earn(c.tracer.Progress())
	}
}

// liveRuns visits spans of objects and fillers that cover what is live in a region below top. The
// region must not be humongous.
func (c *collector) liveRuns(r *region, top heap.Ref, visit func(heap.Span)) {
	const batch = 16 // runs that are prefetched together
	var starts, ends [batch]heap.Ref
	markedTop := max(r.Start, c.tops[r.number])
	for next := c.marks.NextSet(r.Start, markedTop); next < markedTop; {
		n := 0
		for ; n < batch && next < markedTop; n++ {
			starts[n], ends[n] = next, c.marks.NextClear(next, markedTop)
			next = c.marks.NextSet(ends[n], markedTop)
		}
		heap.PrefetchObjects(c.rt.Heap.Base, starts[:n])
		for i := range n {
			visit(heap.Span{Start: starts[i], End: ends[i]})
		}
	}
	visit(heap.Span{Start: markedTop, End: top})
}
