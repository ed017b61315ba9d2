package g1

import (
	"iter"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/evacuate"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// kind is what a region holds.
type kind uint8

const (
	uncommitted kind = iota // reserved, but no part of the heap
	free
	eden
	survivor
	old
	humongous // a part of one object
	kinds
)

func (k kind) isYoung() bool { return k == eden || k == survivor }

type region struct {
	*allocators.Bump
	number int
	kind   kind
	// filtered is set while all its cards let stores pass. They stay so when a young region is freed,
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

// layout finds a reference's region and role.
type layout struct{ evacuate.Roles }

func (l layout) regionCells() heap.Cells { return 1 << l.Shift }
func (l layout) number(r heap.Ref) int   { return int(r >> (l.Shift & 31)) }
func (l layout) role(r heap.Ref) role    { return l.Of(r) }

// divide makes the reserved heap regions of a size, and commits the first few.
func (g *collector) divide(size heap.Cells, initial int) {
	rt := g.rt
	g.Shift = uint8(bits.TrailingZeros32(uint32(size)))
	g.ByRegion = vm.Table[role](rt, g.number(rt.Span.End))
	g.pool = allocators.NewRegions(rt.Span, size, rt.Settings)
	g.regions = make([]region, rt.Span.Cells()/size)
	for i := range g.regions {
		number := g.number(rt.Span.Start) + i
		g.regions[i].Bump = g.pool.Space(number)
		g.regions[i].number = number
		g.pool.Take(number)
	}
	g.counts[uncommitted] = len(g.regions)
	g.commit(0, initial)
	g.eden = g.pool.NewChain(g.growEden)
	g.survivor = g.pool.NewChain(g.growSurvivor)
	g.old = g.pool.NewChain(g.growOld)
}

func (g *collector) regionTableBytes() int64 {
	return int64(len(g.regions)) * int64(unsafe.Sizeof(region{})+unsafe.Sizeof(allocators.Bump{}))
}

func (g *collector) region(number int) *region   { return &g.regions[number-g.regions[0].number] }
func (g *collector) regionOf(r heap.Ref) *region { return g.region(g.number(r)) }

// tenured yields the old and humongous regions. The world must be stopped.
func (g *collector) tenured() iter.Seq[*region] {
	return func(yield func(*region) bool) {
		for i := range g.regions {
			r := &g.regions[i]
			if r.kind >= old && !yield(r) {
				return
			}
		}
	}
}

func (g *collector) tenuredRegions() int { return g.counts[old] + g.counts[humongous] }

// growEden never grows the heap: a collection comes first.
func (g *collector) growEden() int {
	regions := g.counts[eden]
	if regions >= g.planner.young.Eden || regions > 0 && g.planner.prevents(regions, g.pool.Free()-1) {
		return 0
	}
	return g.assign(g.pool.TakeHighest(), eden)
}

func (g *collector) growSurvivor() int {
	if g.counts[survivor] >= g.survivorLimit {
		return 0
	}
	g.growIfFull()
	return g.assign(g.pool.TakeHighest(), survivor)
}

func (g *collector) growOld() int {
	g.growIfFull()
	return g.assign(g.pool.TakeLowest(1), old)
}

// takeHumongous returns n cells in regions of their own, or 0. The caller holds the pool's lock, or
// has the world stopped.
func (g *collector) takeHumongous(n heap.Cells) heap.Ref {
	count := g.regionsFor(n)
	first := g.pool.TakeLowest(count)
	if first == 0 {
		g.growForRun(count)
		first = g.pool.TakeLowest(count)
	}
	if first == 0 {
		return 0
	}
	start := g.region(first).Start
	for number := first; number < first+count; number++ {
		r := g.region(g.assign(number, humongous))
		r.SetTop(min(r.End, start.Plus(n)))
	}
	g.planner.humongousRegions += count
	return start
}

// assign prepares a region that has been taken for a new use, and returns its number. 0 stays 0.
func (g *collector) assign(number int, k kind) int {
	if number == 0 {
		return 0
	}
	r := g.region(number)
	g.setKind(r, k)
	if k.isYoung() {
		g.ByRegion[number] = young
		if !r.filtered {
			g.filter.DirtyAll(r.Span)
		}
	} else {
		g.filter.Clean(r.Span)
		g.dirty.Clean(r.Span)
		clear(g.rememberedIn(r.Span))
	}
	r.filtered = k.isYoung()
	return number
}

func (g *collector) setKind(r *region, k kind) {
	g.counts[r.kind]--
	g.counts[k]++
	r.kind = k
	g.ByRegion[r.number] = 0
}

func (g *collector) rememberedIn(s heap.Span) []role {
	return g.remembered[s.Start/cards.Cells : (s.End+cards.Cells-1)/cards.Cells]
}

// release frees a region, with the world stopped.
func (g *collector) release(r *region) {
	if !r.kind.isYoung() {
		g.index.Starts.Clear(r.Used())
		g.dropSnapshot(r)
	}
	g.rt.Freed(r.Used())
	g.setKind(r, free)
	g.pool.Release(r.number)
}

// objectsIn visits the objects that start in a region, with the world stopped.
func (g *collector) objectsIn(r *region, visit func(heap.Ref)) {
	if r.kind.isYoung() {
		g.rt.Heap.Walk(r.Used(), visit)
	} else {
		g.index.Objects(r.Used(), visit)
	}
}

// object returns the humongous object that starts in r.
func (g *collector) object(r *region) heap.Span {
	return heap.Span{Start: r.Start, End: r.Start.Plus(g.rt.Heap.Size(r.Start))}
}
