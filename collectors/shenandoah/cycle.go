package shenandoah

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// stage is how far a cycle has come, as HotSpot names it in a degenerated collection.
type stage uint8

const (
	idle       stage = iota
	marking          // from Init Mark to Final Mark
	evacuating       // until Init Update Refs
	updating         // until Final Update Refs
)

func (s stage) String() string {
	return [...]string{"Outside of Cycle", "Mark", "Evacuation", "Update Refs"}[s]
}

const causeConcurrent = "Concurrent GC"

// cycle is the state of a collection. Only pauses and the concurrent thread change it, apart from
// trigger and requests, which Pool.Mu guards.
type cycle struct {
	stage stage
	cause string
	// trigger says why a cycle is due, until it starts.
	trigger string
	// requests are closed when the next cycle ends, and served when this one does.
	requests, served []chan struct{}

	// updateTops holds, by number, the end of the objects whose slots are still to be updated, or 0.
	updateTops []heap.Ref
	// set is the collection set, of which the first few have been evacuated.
	set       []*region.Region
	evacuated int
	// copiesResumed is the region of an earlier cycle that the copies of this one began in, or 0.
	copiesResumed int
}

// allocated notes that mutators have taken regions, and starts a cycle if one is due.
func (c *collector) allocated(regions int) {
	c.heuristics.allocated(c.bytes(regions))
	c.pollTrigger()
}

func (c *collector) pollTrigger() {
	if c.stage != idle || c.trigger != "" {
		return
	}
	if len(c.requests) > 0 {
		c.trigger = "Explicit GC request (System.gc())"
	} else {
		c.trigger = c.heuristics.trigger(c.freeBytes(), host.Now())
	}
	if c.trigger != "" {
		c.pacer.awaitStart(c.rt.Span.Cells())
		c.thread.Wake()
	}
}

// AwaitCycle implements vm.Cycler.
func (c *collector) AwaitCycle(t *vm.Thread) {
	ended := make(chan struct{})
	c.Pool.Mu.Lock()
	c.requests = append(c.requests, ended)
	c.pollTrigger()
	c.Pool.Mu.Unlock()
	t.Safely(safepoint.Blocked, func() {
		select {
		case <-ended:
		case <-c.rt.Done():
		}
	})
}

// runCycle is the concurrent thread's work. A degenerated or full collection cancels it, which also
// makes it look at the trigger again.
func (c *collector) runCycle(t *background.Thread) {
	c.Pool.Mu.Lock()
	c.pollTrigger()
	due := c.trigger != ""
	c.Pool.Mu.Unlock()
	if !due {
		c.pacer.signal()
		return
	}
	defer t.Wake() // the next may be due already
	start := host.Now()
	c.pacer.stop()
	c.pacer.signal()
	pause := func(op func()) {
		t.Pause(op)
		c.pacer.signal()
	}
	complete := func() {
		c.heuristics.completed(host.Now() - start)
		c.rt.RecordCycle()
		c.endCycle()
	}

	t.Phase("Concurrent reset", func() { c.resetMarks(t.Poll) })
	c.prefetchTops()
	pause(c.initMark)
	for c.stage == marking {
		t.Phase("Concurrent marking", func() { c.Marking.Run(t, c.pacer.earn) })
		c.prefetchTops()
		pause(func() { c.finalMark(complete) })
	}
	c.cleanUp(t)
	if c.stage == idle {
		return
	}
	t.Phase("Concurrent evacuation", func() { c.evacuateConcurrently(t) })
	pause(c.initUpdateRefs)
	t.Phase("Concurrent update references", func() { c.updateConcurrently(t) })
	pause(func() { c.finalUpdateRefs(complete) })
	c.cleanUp(t)
}

func (c *collector) cleanUp(t *background.Thread) {
	const regionsAtATime = 32
	t.Phase("Concurrent cleanup", func() {
		for more := true; more; t.Poll() {
			c.Pool.Mu.Lock()
			more = c.recycle(regionsAtATime)
			c.Pool.Mu.Unlock()
		}
	})
}

// collect does the work of a pause, with every region walkable.
func (c *collector) collect(kind results.Kind, name string, work func(*vm.Collection)) {
	for _, b := range c.buffers {
		c.retire(b)
	}
	for _, t := range c.rt.Threads() {
		c.retire(bufferOf(t))
	}
	c.rt.Collect(kind, c.cause, func(event *vm.Collection) {
		event.Name = name
		work(event)
		event.CopiedBytes += c.copied.Swap(0)
	})
}

// startCycle takes over the requests, which any collection that marks from the start will serve.
func (c *collector) startCycle() {
	c.served = append(c.served, c.requests...)
	c.requests, c.trigger = nil, ""
	c.heuristics.started(host.Now())
}

func (c *collector) endCycle() {
	c.stage, c.copyingDisabled = idle, false
	for _, r := range c.set {
		c.setMoving(r, 0)
	}
	c.set, c.evacuated, c.copiedInto = c.set[:0], 0, c.copiedInto[:0]
	c.rt.SetBarrier(vm.Barrier{})
	c.pacer.stop()
	for _, ended := range c.served {
		close(ended)
	}
	c.served = nil
}

func (c *collector) initMark() {
	c.cause = causeConcurrent
	if len(c.requests) > 0 {
		c.cause = vm.CauseExplicit
	}
	c.collect(results.Old, "Init Mark", func(event *vm.Collection) {
		event.Decisions = []string{"Trigger: " + c.trigger}
		event.TakeBuffers() // or objects would be made below the noted tops
		c.startMarking(event)
		c.pacer.start(c.heuristics.expectedLive(), c.freeBytes(), 0)
	})
}

// finalMarkSteps bounds the marking in a Final Mark, which a logged reference could lead to any amount of.
const finalMarkSteps = 64

func (c *collector) finalMark(complete func()) {
	c.collect(results.Old, "Final Mark", func(event *vm.Collection) { c.endMarking(event, complete) })
}

func (c *collector) endMarking(event *vm.Collection, complete func()) {
	finished := c.Marking.TryFinish(finalMarkSteps)
	event.Phase("Finish marking", 1)
	if !finished {
		event.Decisions = []string{"Marking goes on: the threads' logs led to too much for a pause"}
		return
	}

	event.TakeBuffers() // they may lie in the collection set
	setBytes := c.startEvacuation(event)
	if len(c.set) == 0 {
		complete()
		return
	}
	c.rt.FrameRoots(func(root *heap.Ref) {
		if c.isMoving(*root) {
			*root = c.copyOrBar(c.buffers[0], *root)
		}
	})
	c.retire(c.buffers[0])
	event.Phase("Evacuate frames", 1)
	c.pacer.start(2*setBytes, c.freeBytes(), 1) // half of what is free is left for updating
}

func (c *collector) initUpdateRefs() {
	if c.copyingDisabled {
		c.collectStopped(vm.Request{Cause: vm.CauseAllocation})
		return
	}
	c.collect(results.Old, "Init Update Refs", func(event *vm.Collection) {
		c.stage = updating
		for _, number := range append(c.copiedInto, c.copiesResumed) {
			if number != 0 {
				c.updateTops[number] = c.At(number).Used().End
			}
		}
		c.pacer.start(event.Before.UsedBytes, c.freeBytes(), 1)
		event.Phase("Note copies", 1)
	})
}

func (c *collector) finalUpdateRefs(complete func()) {
	c.collect(results.Old, "Final Update Refs", func(event *vm.Collection) {
		c.finishUpdate(event)
		complete()
	})
}
