package shenandoah

import (
	"github.com/heaplab/heaplab/collectors/internal/compact"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// This file has the collections that run wholly in a pause.

// collectStopped takes the work over from the concurrent thread, and reports whether it compacted the heap.
func (c *collector) collectStopped(request vm.Request) (compacted bool) {
	c.thread.Cancel()
	c.cause = request.Cause
	if request.Full || c.heuristics.degeneratesTooOften() {
		c.collectFull(request, true)
		return true
	}
	if c.degenerate() {
		return false
	}
	c.collectFull(request, false)
	return true
}

func (c *collector) noteTrigger(event *vm.Collection) {
	if c.cause == vm.CauseAllocation {
		event.Decisions = []string{"Trigger: Handle Allocation Failure"}
	}
}

// degenerate finishes the cycle from where it is, and reports whether that did enough.
func (c *collector) degenerate() (enough bool) {
	event := c.begin(results.Old, "Degenerated GC ("+c.stage.String()+")")
	defer c.end(event)
	c.noteTrigger(event)
	event.TakeBuffers()
	forced := c.cause != vm.CauseAllocation
	if !forced {
		event.Failure = results.Degenerated
		c.heuristics.degenerated()
	}
	if c.stage == idle {
		c.resetMarks(func() {})
		event.Phase("Reset", 1)
		c.startMarking(event)
	}
	if c.stage == marking {
		c.log.FlushAll()
		c.pushLogged()
		c.tracer.Finish()
		event.Phase("Mark", c.gang.Size())
		c.startEvacuation(event)
	}
	if len(c.set) > 0 {
		if c.stage == evacuating && !c.evacuateStopped(event) {
			return false
		}
		c.updateStopped(event, true)
		c.finishUpdate(event)
	}
	c.recycle(len(c.trash))
	c.endCycle()
	event.Phase("Cleanup", 1)

	freed := event.Before.UsedBytes - c.Usage().UsedBytes
	return forced || freed >= c.bytes(1) && c.freeBytes() >= c.rt.Span.Bytes()/100
}

// collectFull slides the live objects into the lowest regions. With first unset, it follows a
// degenerated collection in the same pause.
func (c *collector) collectFull(request vm.Request, first bool) {
	event := c.begin(results.Full, "")
	if first {
		c.noteTrigger(event)
	}
	if c.stage >= evacuating { // the compactor must find one copy of each object
		c.updateStopped(event, false)
		c.updateRoots(event)
	}
	c.tracer.Abandon()
	c.log.Discard()
	c.stage = idle
	c.startCycle()
	c.recycle(len(c.trash))
	c.resetMarks(func() {})
	clear(c.tops[c.first:])

	c.compactor.Mark(event)
	c.slide(event)
	if n := request.Cells; n > c.regionCells() && c.regionsFor(n) <= c.pool.Free() {
		c.slideHumongous(event)
	}
	if request.AfterWarmup {
		c.heuristics.forgive()
	} else {
		c.heuristics.compacted()
	}
	c.endCycle()
	c.end(event)
}

// slide compacts all but the humongous objects.
func (c *collector) slide(event *vm.Collection) {
	var spaces []compact.Space
	var pinned []heap.Span
	for i := range c.regions {
		r := &c.regions[i]
		r.updateTop = 0
		if r.kind == humongous && !c.marks.Has(r.Start) {
			c.rt.Freed(r.Used())
			c.release(r)
		}
		if r.kind != humongous {
			spaces = append(spaces, compact.Space{Span: r.Span, Top: r.Used().End})
		} else if r.object == r.Start {
			pinned = append(pinned, heap.Span{Start: r.Start, End: r.Start.Plus(c.rt.Heap.Size(r.Start))})
		}
	}
	c.compactor.Slide(event, spaces, pinned, nil) // the reserve keeps spaces from being empty

	var last *region
	for _, space := range spaces {
		r := c.regionOf(space.Start)
		switch {
		case space.Top > space.Start:
			if r.kind == free {
				c.pool.Take(r.number)
			}
			r.kind, last = regular, r
			r.SetTop(space.Top)
		case r.kind != free:
			c.release(r)
		}
	}
	c.eden.resumeIn(last)
	c.copies.resumeIn(nil)
}

// slideHumongous follows slide, and leaves all the free regions in a row.
func (c *collector) slideHumongous(event *vm.Collection) {
	h := c.rt.Heap
	movedTo := make([]heap.Ref, len(c.tops)) // by the number of the region that an object started in
	for r := range c.inUse() {
		if r.kind != humongous || r.object != r.Start {
			continue
		}
		object := heap.Span{Start: r.Start, End: r.Start.Plus(h.Size(r.Start))}
		for i := range c.regionsFor(object.Cells()) {
			c.release(c.region(r.number + i))
		}
		if to := c.takeHumongous(object.Cells()); to != object.Start {
			h.Move(to, object)
			movedTo[r.number] = to
			event.CopiedBytes += object.Bytes()
		}
	}
	adjust := func(slot *heap.Ref) {
		if to := movedTo[c.number(*slot)]; to != 0 {
			*slot = to
		}
	}
	c.rt.Roots(adjust)
	c.Objects(func(object heap.Ref) {
		for slot, end := h.Slots(object); slot < end; slot += heap.RefBytes {
			adjust(h.At(slot))
		}
	})
	event.Phase("Compact humongous", 1)
}
