package g1

import (
	"github.com/heaplab/heaplab/collectors/internal/compact"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/results"
)

// collectFull slides every live object but the humongous ones into the lowest regions, which become old.
// Wanted is the regions of the allocation that waits for it.
func (g *collector) collectFull(cause string, wanted int) {
	event := g.rt.Begin(results.Full, cause)
	start := host.Now()
	g.abandonCycle()
	g.eden.Reset()
	g.survivor.Reset()
	g.old.Reset()
	g.compactor.Mark(event)

	var spaces []compact.Space
	var pinned []heap.Span
	for i := range g.regions {
		r := &g.regions[i]
		if r.kind == uncommitted {
			continue
		}
		if r.kind == humongous && !g.marks.Has(r.Start) {
			g.release(r)
		}
		if r.kind != humongous {
			g.index.Starts.Clear(r.Used())
			spaces = append(spaces, compact.Space{Span: r.Span, Top: r.Used().End})
			continue
		}
		// Slots move, and are not looked at again, so nothing says any more which refer to a watched object.
		g.assign(r.number, humongous)
		if g.index.Starts.Has(r.Start) {
			pinned = append(pinned, g.object(r))
		}
	}
	if len(spaces) > 0 {
		g.compactor.Slide(event, spaces, pinned, nil)
	} else {
		g.marks.Reset(g.rt.Span)
	}

	for _, space := range spaces {
		r := g.regionOf(space.Start)
		r.SetTop(space.Top)
		switch {
		case space.Top > space.Start:
			if r.kind == free {
				g.pool.Take(r.number)
			}
			g.old.Continue(g.assign(r.number, old)) // the last has room for promotions
		case r.kind != free:
			g.release(r)
		}
	}
	g.applyFreeRatios(event, wanted)
	g.planner.growth.AfterFull(g.planner.endPause(start))
	g.planner.forgetYoung()
	g.cycle.requested = g.wantsMarking(0)
	g.planYoung(event)
	event.End()
}
