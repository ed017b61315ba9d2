package g1

import (
	"slices"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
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
	requested  bool
	thread     *background.Thread
	candidates policy.G1Candidates
}

// wantsMarking reports whether a cycle should start, if so many more regions were in old.
func (g *collector) wantsMarking(more int) bool {
	p := g.planner
	return g.cycle.stage == idle && p.Bytes(g.tenuredRegions()+more) > p.Marking.Threshold(g.Committed())
}

// advanceCycle takes the step that follows a young collection with a name.
func (g *collector) advanceCycle(name string) {
	c := &g.cycle
	switch {
	case name == nameConcurrentStart && c.stage == marking:
		g.planner.Marking.Started()
		c.thread.Wake()
	case name == namePrepareMixed:
		c.stage = mixing
		g.planner.Marking.Ended()
	case name == nameMixed && len(c.candidates.Groups) == 0:
		c.stage = idle
	}
	c.requested = g.wantsMarking(0)
}

// takeSnapshot ends a Concurrent Start. It scans the survivors now, before a pause moves them.
func (g *collector) takeSnapshot() {
	h := g.rt.Heap
	g.cycle.stage = marking
	g.Marking.Start()
	for r := range g.Each(region.Survivor, region.Survivor) {
		h.Walk(r.Used(), func(object heap.Ref) {
			for slot, end := h.Slots(object); slot < end; slot += heap.RefBytes {
				g.Marking.Push(*h.At(slot))
			}
		})
	}
}

// runCycle is the concurrent thread's work, from Concurrent Start to Cleanup.
func (g *collector) runCycle(t *background.Thread) {
	if g.cycle.stage != marking {
		return
	}
	t.Phase("Mark", func() { g.Marking.Run(t, func(heap.Cells) {}) })
	var sources []source
	t.Collect("", func(event *vm.Collection) { sources = g.remark(event) })
	t.Phase("Rebuild Remembered Sets", func() { g.rebuild(t, sources) })
	t.Collect("", g.cleanup)
}

// source is a region as Remark left it. Workers see to the references of what is added to it later.
type source struct {
	*region.Region
	used heap.Span
	live heap.Cells
}

// remark finishes marking, frees the regions with nothing live, and returns the others.
func (g *collector) remark(event *vm.Collection) (sources []source) {
	c := &g.cycle
	event.Name = nameRemark
	start := host.Now()
	g.Marking.Finish()
	c.stage = rebuilding
	event.Phase("Finalize Marking", g.gang.Size())

	for r := range g.Tenured() {
		sources = append(sources, source{Region: r, used: r.Used(), live: g.Marking.Live(r)})
	}
	g.old.Reset() // nothing may be copied into a candidate
	for _, s := range sources {
		if s.live == 0 {
			g.Release(s.Region)
		}
	}
	sources = slices.DeleteFunc(sources, func(s source) bool { return s.live == 0 })
	c.candidates = g.chooseCandidates(sources)
	// An array of primitives has no references, and may be reclaimed before the rebuild gets to it.
	for i, s := range sources {
		if s.Kind == region.Humongous && !g.rt.Heap.Class(s.Object.Start).IsRefArray() {
			sources[i].used = heap.Span{}
		}
	}
	event.Phase("Reclaim Empty Regions", 1)
	g.applyFreeRatios(event, 0)
	g.planner.Growth.Record(g.planner.endPause(start))
	return sources
}

// cleanup ends the concurrent work: the remembered sets are complete, so mixed collections may begin.
func (g *collector) cleanup(event *vm.Collection) {
	c := &g.cycle
	event.Name = nameCleanup
	start := host.Now()
	c.stage = preparing
	if len(c.candidates.Groups) == 0 {
		c.stage = idle
	}
	g.rt.RecordCycle()
	g.planner.Growth.Record(g.planner.endPause(start))
}
