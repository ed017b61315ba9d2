package g1

import (
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// collectFull slides every live object but the humongous ones into the lowest regions, which become old.
// Wanted is the regions of the allocation that waits for it.
func (g *collector) collectFull(event *vm.Collection, wanted int) {
	start := host.Now()
	g.cycle.thread.Cancel()
	g.cycle.stage, g.cycle.candidates = idle, policy.G1Candidates{}
	g.eden.Reset()
	g.survivor.Reset()
	for r := range g.Tenured() {
		if r.Kind == region.Regular {
			g.index.Starts.Clear(r.Used())
		} else {
			// Slots move, and are not looked at again, so nothing says any more which refer to a watched object.
			g.Assign(r.Number, region.Humongous)
		}
	}
	g.old.Continue(g.Marking.Compact(event)) // the last region has room for promotions
	g.applyFreeRatios(event, wanted)
	g.planner.Growth.AfterFull(g.planner.endPause(start))
	g.planner.forgetYoung()
	g.cycle.requested = g.wantsMarking(0)
	g.planYoung(event)
}
