package shenandoah

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
)

// regionBytes aims at 2048 regions, or up to twice as many.
func regionBytes(heapBytes int64) int64 {
	size := min(max(heapBytes/2048, 256*units.KiB), 32*units.MiB)
	return 1 << (bits.Len64(uint64(size)) - 1)
}

// kind is what a region holds.
type kind uint8

const (
	free      kind = iota
	trash          // nothing live, and not yet freed
	regular        // objects of up to a region
	collected      // the same, in the collection set
	humongous      // a part of one object
)

type region struct {
	*allocators.Bump
	// Span repeats the Bump's, which would cost a pause a cache miss for each region.
	heap.Span
	number int
	kind   kind
	object heap.Ref // the humongous one that it is a part of
	// updateTop is the end of the objects whose slots are still to be updated, or 0.
	updateTop heap.Ref
}

// regionTable is guarded by pool.Mu, outside pauses. Only pauses change the kind of a region in use.
type regionTable struct {
	pool    *allocators.Regions
	regions []region
	first   int // the number of regions[0]
	shift   uint8
	trash   []*region
	eden    eden
	copies  chain
	// reserve is how many regions are kept for copies, and copiedInto lists those of this cycle.
	reserve    int
	copiedInto []*region
}

// chain is a space that fills one region after another.
type chain struct {
	*allocators.Chain
	current *region
}

// eden is where mutators allocate, and pay the pacer for it.
type eden struct {
	chain
	pacer *pacer
}

// Take implements vm.Eden.
func (e *eden) Take(counters *allocators.Counters, least, most heap.Cells) heap.Span {
	taken := e.Chain.Take(counters, least, most)
	e.pacer.charge(taken.Cells())
	return taken
}

func (t *regionTable) regionCells() heap.Cells     { return 1 << t.shift }
func (t *regionTable) bytes(regions int) int64     { return int64(regions) * t.regionCells().Bytes() }
func (t *regionTable) number(r heap.Ref) int       { return int(r >> (t.shift & 31)) }
func (t *regionTable) region(number int) *region   { return &t.regions[number-t.first] }
func (t *regionTable) regionOf(r heap.Ref) *region { return t.region(t.number(r)) }
func (t *regionTable) regionsFor(n heap.Cells) int { return int((n-1)>>t.shift) + 1 }

func (t *regionTable) tableBytes() int64 {
	return int64(len(t.regions)) * int64(unsafe.Sizeof(region{})+unsafe.Sizeof(allocators.Bump{}))
}

func (t *regionTable) unused(r *region) int64 {
	if r == nil {
		return 0
	}
	return r.Free().Bytes()
}

// inUse yields the regions that may hold something live. The world must be stopped.
func (t *regionTable) inUse() iter.Seq[*region] {
	return func(yield func(*region) bool) {
		for i := range t.regions {
			if r := &t.regions[i]; r.kind >= regular && !yield(r) {
				return
			}
		}
	}
}

// prefetchTops brings the regions' tops into the cache, ahead of a pause that reads them all.
func (t *regionTable) prefetchTops() {
	for i := range t.regions {
		t.regions[i].Used()
	}
}

// spareRegions returns how many regions mutators may still take.
func (t *regionTable) spareRegions() int {
	reserved := max(0, t.reserve-len(t.copiedInto))
	return max(0, t.pool.Free()+len(t.trash)-reserved)
}

func (t *regionTable) freeBytes() int64 { return t.bytes(t.spareRegions()) }

// divide makes the heap free regions of a size.
func (c *collector) divide(size heap.Cells) {
	rt := c.rt
	c.shift = uint8(bits.TrailingZeros32(uint32(size)))
	c.pool = allocators.NewRegions(rt.Span, size, rt.Settings)
	c.first = c.number(rt.Span.Start)
	c.regions = make([]region, c.pool.Free())
	for i := range c.regions {
		space := c.pool.Space(c.first + i)
		c.regions[i] = region{Bump: space, Span: space.Span, number: c.first + i}
	}
	c.trash, c.set = make([]*region, 0, len(c.regions)), make([]*region, 0, len(c.regions))
	c.tops = vm.Table[heap.Ref](rt, c.number(rt.Span.End))
	c.reserve = (len(c.regions)*settings.ShenandoahEvacReserve.In(rt.Settings) + 99) / 100
	c.eden = eden{chain{Chain: c.pool.NewChain(c.growEden)}, c.pacer}
	c.copies = chain{Chain: c.pool.NewChain(c.growCopies)}
}

func (c *collector) growEden() int {
	if c.spareRegions() == 0 {
		return 0
	}
	if c.pool.Free() == 0 {
		c.recycle(1)
	}
	c.eden.current = c.assign(c.pool.TakeLowest(1), regular)
	c.allocated(1)
	return c.eden.current.number
}

// growCopies takes from the top of the heap, and may go beyond the reserve.
func (c *collector) growCopies() int {
	if c.pool.Free() == 0 {
		c.recycle(1)
	}
	number := c.pool.TakeHighest()
	if number != 0 {
		c.copies.current = c.assign(number, regular)
		c.copiedInto = append(c.copiedInto, c.copies.current)
	}
	return number
}

// allocateHumongous returns n cells in regions of their own, or 0.
func (c *collector) allocateHumongous(n heap.Cells) heap.Ref {
	count := c.regionsFor(n)
	if count > c.spareRegions() {
		return 0
	}
	c.recycle(len(c.trash))
	r := c.takeHumongous(n)
	if r != 0 {
		c.pacer.charge(n)
		c.allocated(count)
	}
	return r
}

func (c *collector) takeHumongous(n heap.Cells) heap.Ref {
	first := c.pool.TakeLowest(c.regionsFor(n))
	if first == 0 {
		return 0
	}
	start := c.region(first).Start
	for i := range c.regionsFor(n) {
		r := c.assign(first+i, humongous)
		r.object = start
		r.SetTop(min(r.End, start.Plus(n)))
	}
	return start
}

// assign prepares a region that has just been taken.
func (c *collector) assign(number int, k kind) *region {
	r := c.region(number)
	r.kind = k
	if c.stage == marking {
		c.filter.DirtyAll(r.Span)
	}
	return r
}

// discard makes trash of a region, with the world stopped.
func (c *collector) discard(r *region) {
	r.kind, r.updateTop, c.tops[r.number] = trash, 0, 0
	c.trash = append(c.trash, r)
}

// recycle frees up to so many regions of trash, and reports whether any is left.
func (c *collector) recycle(most int) bool {
	rest := max(0, len(c.trash)-most)
	for _, r := range c.trash[rest:] {
		c.rt.Freed(r.Used())
		c.release(r)
	}
	c.trash = c.trash[:rest]
	return rest > 0
}

func (c *collector) release(r *region) {
	r.kind = free
	c.pool.Release(r.number)
}

// resumeIn makes the chain let go of its regions, apart from r if that is still a regular one.
func (ch *chain) resumeIn(r *region) {
	ch.Reset()
	ch.current = nil
	if r != nil && r.kind == regular {
		ch.current = r
		ch.Continue(r.number)
	}
}
