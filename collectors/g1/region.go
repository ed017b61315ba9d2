package g1

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/region"
)

// state is what G1 keeps for a region, besides its role.
type state struct {
	// filtered is set while all its cards are dirty. They stay so when a young region is freed,
	// since it will probably be young again.
	filtered bool

	// What the workers of a pause find out.
	failed     atomic.Bool  // an object could not be copied out
	referenced atomic.Bool  // something refers to the watched object that starts here
	oldSlots   atomic.Int32 // how many of those references lie in old
}

type role = evacuate.Role

const (
	evacuating = evacuate.Evacuating // in the collection set of this pause
	young      = evacuate.Young
	watched    = evacuate.Watched // starts a humongous array of primitives, which any pause may reclaim
	firstGroup = watched << 1
	anyGroup   = ^(firstGroup - 1) // old, and among the candidates for mixed collections
)

func (g *collector) role(r heap.Ref) role      { return g.roles.Of(r) }
func (g *collector) stateOf(r heap.Ref) *state { return &g.states[g.Number(r)] }
func (g *collector) tenuredRegions() int       { return g.Count(region.Regular) + g.Count(region.Humongous) }

// growEden never grows the heap: a collection comes first.
func (g *collector) growEden() int {
	regions := g.Count(region.Eden)
	if regions >= g.planner.Next.Eden || regions > 0 && g.planner.MustPause(regions, g.Pool.Free()-1) {
		return 0
	}
	return g.Assign(g.Pool.TakeHighest(), region.Eden)
}

func (g *collector) growSurvivor() int {
	if g.Count(region.Survivor) >= g.survivorLimit {
		return 0
	}
	g.GrowIfFull()
	return g.Assign(g.Pool.TakeHighest(), region.Survivor)
}

func (g *collector) growOld() int {
	g.GrowIfFull()
	return g.Assign(g.Pool.TakeLowest(1), region.Regular)
}

func (g *collector) takeHumongous(n heap.Cells) heap.Ref {
	r := g.TakeHumongous(n)
	if r != 0 {
		g.planner.humongousRegions += g.RegionsFor(n)
	}
	return r
}

// assigned prepares the side tables for a region's new use.
func (g *collector) assigned(r *region.Region, was region.Kind) {
	state := &g.states[r.Number]
	g.roles.ByRegion[r.Number] = 0
	switch {
	case r.Kind.IsYoung():
		g.roles.ByRegion[r.Number] = young
		if !state.filtered {
			g.dirty.DirtyAll(r.Span)
		}
		state.filtered = true
	case r.Kind >= region.Regular:
		g.dirty.Clean(r.Span)
		clear(g.rememberedIn(r.Span))
		state.filtered = false
	case was >= region.Regular:
		g.index.Starts.Clear(r.Used())
		g.Marking.Forget(r)
	}
}

func (g *collector) rememberedIn(s heap.Span) []role {
	return g.remembered[s.Start/cards.Cells : (s.End+cards.Cells-1)/cards.Cells]
}

// objectsIn visits the objects that start in a region, with the world stopped.
func (g *collector) objectsIn(r *region.Region, visit func(heap.Ref)) {
	if r.Kind.IsYoung() {
		g.rt.Heap.Walk(r.Used(), visit)
	} else {
		g.index.Objects(r.Used(), visit)
	}
}
