package g1

import (
	"slices"

	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/collectors/internal/satb"
	"github.com/heaplab/heaplab/collectors/internal/trace"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// stage is how far the collection of old has come. Only pauses change it.
type stage uint8

const (
	idle       stage = iota
	marking          // from Concurrent Start to Remark
	rebuilding       // from Remark to Cleanup
	preparing        // until the next young collection
	mixing           // until no candidate is left
)

// cycle is the state of the collection of old.
type cycle struct {
	stage stage
	// requested makes the next young collection a Concurrent Start.
	requested bool
	// tops holds each region's top at mark start (TAMS), by number, until the region is scrubbed.
	// What lies above counts as live.
	tops       []heap.Ref
	log        *satb.Queue
	tracer     *trace.Tracer
	thread     *background.Thread
	candidates policy.G1Candidates
}

func (g *collector) startMarker() {
	c := &g.cycle
	c.tops = vm.Table[heap.Ref](g.rt, len(g.ByRegion))
	c.log = satb.New(g.rt)
	c.tracer = trace.New(g.rt, g.gang, g.marks)
	// A reference to anything else may have gone stale while it waited, so it is tested last of all.
	c.tracer.Keep = func(batch []heap.Ref) []heap.Ref {
		kept := batch[:0]
		for _, r := range batch {
			if g.inSnapshot(r) {
				kept = append(kept, r)
			}
		}
		return kept
	}
	c.thread = background.Start(g.rt, g.runCycle)
}

// inSnapshot reports whether r was in old when marking began, so that only a mark keeps it alive.
func (g *collector) inSnapshot(r heap.Ref) bool { return r < g.cycle.tops[g.number(r)] }

// wantsMarking reports whether a cycle should start, if so many more regions were in old.
func (g *collector) wantsMarking(more int) bool {
	p := g.planner
	return g.cycle.stage == idle && p.Bytes(g.tenuredRegions()+more) > p.marking.Threshold(g.committed())
}

// advanceCycle takes the step that follows a young collection with a name.
func (g *collector) advanceCycle(name string) {
	c := &g.cycle
	switch {
	case name == nameConcurrentStart && c.stage == marking:
		g.planner.marking.Started()
		c.thread.Wake()
	case name == namePrepareMixed:
		c.stage = mixing
		g.planner.marking.Ended()
	case name == nameMixed && len(c.candidates.Groups) == 0:
		c.stage = idle
	}
	c.requested = g.wantsMarking(0)
}

// takeSnapshot ends a Concurrent Start. It scans the survivors now, since stores into them pass no barrier.
func (g *collector) takeSnapshot() {
	h, c := g.rt.Heap, &g.cycle
	c.stage = marking
	for r := range g.tenured() {
		c.tops[r.number] = r.Used().End
	}
	push := func(target *heap.Ref) {
		if g.inSnapshot(*target) {
			c.tracer.Push(*target)
		}
	}
	g.rt.Roots(push)
	for i := range g.regions {
		if r := &g.regions[i]; r.kind == survivor {
			h.Walk(r.Used(), func(object heap.Ref) {
				for slot, end := h.Slots(object); slot < end; slot += heap.RefBytes {
					push(h.At(slot))
				}
			})
		}
	}
}

// runCycle is the concurrent thread's work, from Concurrent Start to Cleanup.
func (g *collector) runCycle(t *background.Thread) {
	if g.cycle.stage != marking {
		return
	}
	t.Phase("Mark", func() {
		for g.pushLogged() || g.cycle.tracer.Step() {
			g.cycle.tracer.Step()
			t.Poll()
		}
	})
	var sources []source
	t.Pause(func() { sources = g.remark() })
	t.Phase("Rebuild Remembered Sets", func() { g.rebuild(t, sources) })
	t.Pause(g.cleanup)
}

// pushLogged gives the tracer what mutators have overwritten, and reports whether any of it is unmarked.
func (g *collector) pushLogged() (more bool) {
	for _, r := range g.cycle.log.Take() {
		if g.inSnapshot(r) && !g.marks.Has(r) {
			g.cycle.tracer.Push(r)
			more = true
		}
	}
	return more
}

// source is a region as Remark left it. Workers see to the references of what is added to it later.
type source struct {
	*region
	used heap.Span
	live heap.Cells
}

// remark finishes marking, frees the regions with nothing live, and returns the others.
func (g *collector) remark() (sources []source) {
	c := &g.cycle
	event := g.rt.Begin(results.Old, "")
	event.Name = nameRemark
	start := host.Now()
	c.log.FlushAll()
	g.pushLogged()
	c.tracer.Finish()
	c.stage = rebuilding
	event.Phase("Finalize Marking", g.gang.Size())

	for r := range g.tenured() {
		sources = append(sources, source{region: r, used: r.Used()})
	}
	g.gang.Each(len(sources), func(_, i int) {
		s := &sources[i]
		top := max(s.Start, c.tops[s.number])
		s.live = g.marks.Count(heap.Span{Start: s.Start, End: top}) + heap.Cells(s.used.End-top)
	})
	event.Phase("Count Live Data", g.gang.Size())

	g.old.Reset() // nothing may be copied into a candidate
	for _, s := range sources {
		if s.live == 0 {
			g.release(s.region)
		}
	}
	sources = slices.DeleteFunc(sources, func(s source) bool { return s.live == 0 })
	c.candidates = g.chooseCandidates(sources)
	// An array of primitives has no references, and may be reclaimed before the rebuild gets to it.
	var rest heap.Span
	for i, s := range sources {
		if s.kind == humongous && g.index.Starts.Has(s.Start) && g.rt.Heap.Class(s.Start) != heap.RefArray {
			rest = g.object(s.region)
		}
		if rest.Has(s.Start) {
			sources[i].used = heap.Span{}
		}
	}
	event.Phase("Reclaim Empty Regions", 1)
	g.applyFreeRatios(event, 0)
	g.planner.growth.Record(g.planner.endPause(start))
	event.End()
	return sources
}

// cleanup ends the concurrent work: the remembered sets are complete, so mixed collections may begin.
func (g *collector) cleanup() {
	c := &g.cycle
	event := g.rt.Begin(results.Old, "")
	event.Name = nameCleanup
	start := host.Now()
	c.stage = preparing
	if len(c.candidates.Groups) == 0 {
		c.stage = idle
	}
	g.rt.RecordCycle()
	g.planner.growth.Record(g.planner.endPause(start))
	event.End()
}

// abandonCycle drops all that the cycle has found, and leaves the marks clear. The world must be stopped.
func (g *collector) abandonCycle() {
	c := &g.cycle
	c.thread.Cancel()
	c.tracer.Abandon()
	c.log.Discard()
	for r := range g.tenured() {
		g.dropSnapshot(r)
	}
	c.stage = idle
	c.candidates = policy.G1Candidates{}
}
