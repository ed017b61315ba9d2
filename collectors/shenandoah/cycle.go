package shenandoah

import (
	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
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
// trigger and requests, which pool.Mu guards.
type cycle struct {
	stage stage
	cause string
	// trigger says why a cycle is due, until it starts.
	trigger string
	// requests are closed when the next cycle ends, and served when this one does.
	requests, served []chan struct{}

	// tops holds each region's top at mark start (TAMS), by number. What lies above counts as live.
	tops []heap.Ref
	// live holds the marked cells that start in each region.
	live          []heap.Cells
	marksComplete bool
	// set is the collection set, of which the first few have been evacuated.
	set       []*region
	evacuated int
	// copiesResumed is the region of an earlier cycle that the copies of this one began in, or nil.
	copiesResumed *region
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
	c.pool.Mu.Lock()
	c.requests = append(c.requests, ended)
	c.pollTrigger()
	c.pool.Mu.Unlock()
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
	c.pool.Mu.Lock()
	c.pollTrigger()
	due := c.trigger != ""
	c.pool.Mu.Unlock()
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
		t.Phase("Concurrent marking", func() { c.markConcurrently(t) })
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
			c.pool.Mu.Lock()
			more = c.recycle(regionsAtATime)
			c.pool.Mu.Unlock()
		}
	})
}

// begin starts the work of a pause, with every region walkable.
func (c *collector) begin(kind results.Kind, name string) *vm.Collection {
	for i := range c.buffers {
		c.retire(&c.buffers[i])
	}
	for _, t := range c.rt.Threads() {
		c.retire(&localOf(t).copies)
	}
	event := c.rt.Begin(kind, c.cause)
	event.Name = name
	return event
}

func (c *collector) end(event *vm.Collection) {
	event.CopiedBytes += c.copied.Swap(0)
	event.End()
}

// startCycle takes over the requests, which any collection that marks from the start will serve.
func (c *collector) startCycle() {
	c.served = append(c.served, c.requests...)
	c.requests, c.trigger = nil, ""
	c.heuristics.started(host.Now())
}

func (c *collector) endCycle() {
	c.stage, c.barred = idle, false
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
	event := c.begin(results.Old, "Init Mark")
	event.Decisions = []string{"Trigger: " + c.trigger}
	event.TakeBuffers() // or objects would be made below the noted tops
	c.startMarking(event)
	c.pacer.start(c.heuristics.expectedLive(), c.freeBytes(), 0)
	c.end(event)
}

// finalMarkSteps bounds the marking in a Final Mark, which a logged reference could lead to any amount of.
const finalMarkSteps = 64

func (c *collector) finalMark(complete func()) {
	event := c.begin(results.Old, "Final Mark")
	defer c.end(event)
	c.log.FlushAll()
	c.pushLogged()
	for steps := 0; c.tracer.Step(); steps++ {
		if steps == finalMarkSteps {
			event.Phase("Finish marking", 1)
			event.Decisions = []string{"Marking goes on: the threads' logs led to too much for a pause"}
			return
		}
	}
	event.Phase("Finish marking", 1)

	event.TakeBuffers() // they may lie in the collection set
	setBytes := c.startEvacuation(event)
	if len(c.set) == 0 {
		complete()
		return
	}
	c.rt.FrameRoots(func(root *heap.Ref) {
		if c.isMoving(*root) {
			*root = c.copyOrBar(&c.buffers[0], *root)
		}
	})
	c.retire(&c.buffers[0])
	event.Phase("Evacuate frames", 1)
	c.pacer.start(2*setBytes, c.freeBytes(), 1) // half of what is free is left for updating
}

func (c *collector) initUpdateRefs() {
	if c.barred {
		c.collectStopped(vm.Request{Cause: vm.CauseAllocation})
		return
	}
	event := c.begin(results.Old, "Init Update Refs")
	c.stage = updating
	for _, r := range c.copiedInto {
		r.updateTop = r.Used().End
	}
	if r := c.copiesResumed; r != nil {
		r.updateTop = r.Used().End
	}
	c.pacer.start(event.Before.UsedBytes, c.freeBytes(), 1)
	event.Phase("Note copies", 1)
	c.end(event)
}

func (c *collector) finalUpdateRefs(complete func()) {
	event := c.begin(results.Old, "Final Update Refs")
	c.finishUpdate(event)
	complete()
	c.end(event)
}
