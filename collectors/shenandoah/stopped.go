package shenandoah

import (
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
	var enough bool
	c.collect(results.Old, "Degenerated GC ("+c.stage.String()+")", func(event *vm.Collection) { enough = c.degenerate(event) })
	if enough {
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
func (c *collector) degenerate(event *vm.Collection) (enough bool) {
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
		c.Marking.Finish()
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
	c.collect(results.Full, "", func(event *vm.Collection) {
		if first {
			c.noteTrigger(event)
		}
		c.compact(event, request)
	})
}

func (c *collector) compact(event *vm.Collection, request vm.Request) {
	if c.stage >= evacuating { // the compactor must find one copy of each object
		c.updateStopped(event, false)
		c.updateRoots(event)
	}
	c.stage = idle
	c.startCycle()
	c.recycle(len(c.trash))
	clear(c.updateTops)
	c.eden.Continue(c.Marking.Compact(event))
	c.copies.Reset()
	if n := request.Cells; n > c.RegionCells() && c.RegionsFor(n) <= c.Pool.Free() {
		c.slideHumongous(event)
	}
	if request.AfterWarmup {
		c.heuristics.forgive()
	} else {
		c.heuristics.compacted()
	}
	c.endCycle()
}

// slideHumongous follows a compaction, and leaves all the free regions in a row.
func (c *collector) slideHumongous(event *vm.Collection) {
	h := c.rt.Heap
	movedTo := make([]heap.Ref, len(c.updateTops)) // by the number of the region that an object started in
	for r := range c.Tenured() {
		if !r.StartsHumongous() {
			continue
		}
		object := r.Object
		for i := range c.RegionsFor(object.Cells()) {
			part := c.At(r.Number + i)
			part.SetTop(part.Start) // or the object would be poisoned
			c.Release(part)
		}
		if to := c.TakeHumongous(object.Cells()); to != object.Start {
			h.Move(to, object)
			movedTo[r.Number] = to
			event.CopiedBytes += object.Bytes()
		}
	}
	adjust := func(slot *heap.Ref) {
		if to := movedTo[c.Number(*slot)]; to != 0 {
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
