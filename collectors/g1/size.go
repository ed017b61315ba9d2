package g1

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// The heap's size changes a region at a time. To the pool, an uncommitted region is one that is taken.
// Whoever calls these methods holds the pool's lock, or has the world stopped.

// committed returns the heap's size in regions.
func (g *collector) committed() int { return len(g.regions) - g.counts[uncommitted] }

// commit makes free regions of the uncommitted ones from the index first on, until there are n more.
func (g *collector) commit(first, n int) {
	for i := first; n > 0; i++ {
		if r := &g.regions[i]; r.kind == uncommitted {
			g.rt.Commit(r.Span)
			g.setKind(r, free)
			g.pool.Release(r.number)
			n--
		}
	}
}

// uncommit gives the memory of the n highest free regions back to the system.
func (g *collector) uncommit(n int) {
	var run heap.Span // released as one, so that huge pages go whole
	for range n {
		r := g.region(g.pool.TakeHighest())
		g.setKind(r, uncommitted)
		if r.End != run.Start {
			g.releaseMemory(run)
			run.End = r.End
		}
		run.Start = r.Start
	}
	g.releaseMemory(run)
}

func (g *collector) releaseMemory(s heap.Span) {
	if !s.Empty() {
		g.rt.Release(s)
	}
}

// growIfFull commits a region if none is free, and the heap is not at its maximum.
func (g *collector) growIfFull() {
	if g.pool.Free() == 0 && g.counts[uncommitted] > 0 {
		g.commit(0, 1)
	}
}

// growForRun commits what is missing from the lowest n regions in a row that hold nothing, if there are any.
func (g *collector) growForRun(n int) {
	run, missing := 0, 0
	for i := range g.regions {
		switch g.regions[i].kind {
		case free:
			run++
		case uncommitted:
			run++
			missing++
		default:
			run, missing = 0, 0
		}
		if run == n {
			g.commit(i+1-n, missing)
			return
		}
	}
}

// resize gives the heap so many regions, which must be at least those in use, and notes why in the event.
func (g *collector) resize(event *vm.Collection, regions int, reason string) {
	before := g.committed()
	switch {
	case regions == before:
		return
	case regions > before:
		g.commit(0, regions-before)
	default:
		g.uncommit(before - regions)
	}
	event.Phase("Resize Heap", 1)
	event.Decisions = append(event.Decisions, fmt.Sprintf("Heap from %d to %d regions: %s", before, regions, reason))
}

// applyFreeRatios ends Remark or a full collection. Wanted is the regions of an allocation that waits for it.
func (g *collector) applyFreeRatios(event *vm.Collection, wanted int) {
	use := policy.G1Use{
		Regions: g.committed(),
		Used:    g.committed() - g.pool.Free(),
		Eden:    g.counts[eden],
		Wanted:  wanted,
		Remark:  event.Name == nameRemark,
	}
	regions := g.planner.Resized(use)
	reason := "min-heap-free"
	if regions < use.Regions {
		reason = "max-heap-free"
	}
	g.resize(event, regions, reason)
}

// planYoung sizes young for the next collection, and notes any change in the event.
func (g *collector) planYoung(event *vm.Collection) {
	p := g.planner
	var due []policy.G1Group
	if g.cycle.stage == mixing {
		due = g.cycle.candidates.Due()
	}
	before := p.young.Eden
	p.plan(g.committed(), g.pool.Free(), g.counts[survivor], due)
	if after := p.young; after.Eden != before && after.Reason != "" {
		decision := fmt.Sprintf("Eden from %d to %d regions: %s", before, after.Eden, after.Reason)
		event.Decisions = append(event.Decisions, decision)
	}
}
