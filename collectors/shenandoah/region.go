package shenandoah

import (
	"math/bits"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/units"
)

// regionBytes aims at 2048 regions, or up to twice as many.
func regionBytes(heapBytes int64) int64 {
	size := min(max(heapBytes/2048, 256*units.KiB), 32*units.MiB)
	return 1 << (bits.Len64(uint64(size)) - 1)
}

// eden is where mutators allocate, and pay the pacer for it.
type eden struct {
	*allocators.Chain
	pacer *pacer
}

// Take implements vm.Eden.
func (e *eden) Take(counters *allocators.Counters, least, most heap.Cells) heap.Span {
	taken := e.Chain.Take(counters, least, most)
	e.pacer.charge(taken.Cells())
	return taken
}

func (c *collector) bytes(regions int) int64 { return int64(regions) * c.RegionCells().Bytes() }

// prefetchTops brings the regions' tops into the cache, ahead of a pause that reads them all.
func (c *collector) prefetchTops() {
	for i := range c.Regions {
		c.Regions[i].Used()
	}
}

// spareRegions returns how many regions mutators may still take.
func (c *collector) spareRegions() int {
	reserved := max(0, c.reserve-len(c.copiedInto))
	return max(0, c.Pool.Free()+len(c.trash)-reserved)
}

func (c *collector) freeBytes() int64 { return c.bytes(c.spareRegions()) }

func (c *collector) growEden() int {
	if c.spareRegions() == 0 {
		return 0
	}
	if c.Pool.Free() == 0 {
		c.recycle(1)
	}
	number := c.Assign(c.Pool.TakeLowest(1), region.Regular)
	c.allocated(1)
	return number
}

// growCopies takes from the top of the heap, and may go beyond the reserve.
func (c *collector) growCopies() int {
	if c.Pool.Free() == 0 {
		c.recycle(1)
	}
	number := c.Assign(c.Pool.TakeHighest(), region.Regular)
	if number != 0 {
		c.copiedInto = append(c.copiedInto, number)
	}
	return number
}

// allocateHumongous returns n cells in regions of their own, or 0.
func (c *collector) allocateHumongous(n heap.Cells) heap.Ref {
	count := c.RegionsFor(n)
	if count > c.spareRegions() {
		return 0
	}
	c.recycle(len(c.trash))
	r := c.TakeHumongous(n)
	if r != 0 {
		c.pacer.charge(n)
		c.allocated(count)
	}
	return r
}

// assigned prepares the side tables for a region's new use.
func (c *collector) assigned(r *region.Region, _ region.Kind) {
	switch r.Kind {
	case region.Free:
		c.Marking.Forget(r)
	case region.Trash:
		c.updateTops[r.Number] = 0
		c.trash = append(c.trash, r)
	}
}

// recycle frees up to so many regions of trash, and reports whether any is left.
func (c *collector) recycle(most int) bool {
	rest := max(0, len(c.trash)-most)
	for _, r := range c.trash[rest:] {
		c.Release(r)
	}
	c.trash = c.trash[:rest]
	return rest > 0
}

// resume makes a chain let go of its regions, but for the current one if that stays in use. It returns
// that region's number, or 0.
func (c *collector) resume(chain *allocators.Chain) (number int) {
	if space := chain.Current(); space != nil && c.Of(space.Start).Kind == region.Regular && !c.isMoving(space.Start) {
		number = c.Number(space.Start)
	}
	chain.Continue(number)
	return number
}
