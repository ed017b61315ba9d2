package g1

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// resize gives the heap so many regions, which must be at least those in use, and notes why in the event.
func (g *collector) resize(event *vm.Collection, regions int, reason string) {
	before := g.Committed()
	if regions == before {
		return
	}
	g.Resize(regions)
	event.Phase("Resize Heap", 1)
	event.Decisions = append(event.Decisions, fmt.Sprintf("Heap from %d to %d regions: %s", before, regions, reason))
}

// applyFreeRatios ends Remark or a full collection. Wanted is the regions of an allocation that waits for it.
func (g *collector) applyFreeRatios(event *vm.Collection, wanted int) {
	use := policy.G1Use{
		Regions: g.Committed(),
		Used:    g.Committed() - g.Pool.Free(),
		Eden:    g.Count(region.Eden),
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
	before := p.Next.Eden
	p.plan(g.Committed(), g.Pool.Free(), g.Count(region.Survivor), due)
	if after := p.Next; after.Eden != before && after.Reason != "" {
		decision := fmt.Sprintf("Eden from %d to %d regions: %s", before, after.Eden, after.Reason)
		event.Decisions = append(event.Decisions, decision)
	}
}
