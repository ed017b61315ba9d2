package allocators

import (
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
)

// Regions divides a span into regions of one size, and knows which are free. A region's number is
// its address divided by that size. The caller must hold Mu, or have the world stopped.
type Regions struct {
	Mu sync.Mutex

	spaces []*Bump
	taken  []bool
	free   int
	// No free region lies below low, or from high on.
	low, high int
}

// NewRegions returns free regions over span, whose ends must be multiples of size.
func NewRegions(span heap.Span, size heap.Cells, v settings.Values) *Regions {
	first, end := int(span.Start)/int(size), int(span.End)/int(size)
	r := &Regions{spaces: make([]*Bump, end), taken: make([]bool, end), free: end - first, low: first, high: end}
	for i := first; i < end; i++ {
		r.spaces[i] = NewBump(span.Cut(size), v)
	}
	return r
}

// Space returns the memory of a region. Any thread may call it.
func (r *Regions) Space(i int) *Bump { return r.spaces[i] }

// Free returns how many regions are free.
func (r *Regions) Free() int { return r.free }

// TakeLowest takes the lowest n free regions in a row, and returns the first, or 0 if there are none.
func (r *Regions) TakeLowest(n int) int {
	for r.low < r.high && r.taken[r.low] {
		r.low++
	}
	for i, run := r.low, 0; i < r.high; i++ {
		run++
		if r.taken[i] {
			run = 0
		} else if run == n {
			for j := range n {
				r.Take(i - j)
			}
			return i - n + 1
		}
	}
	return 0
}

// TakeHighest takes the highest free region, or returns 0. Taking short-lived regions from this end
// leaves long runs at the other.
func (r *Regions) TakeHighest() int {
	for ; r.high > r.low; r.high-- {
		if i := r.high - 1; !r.taken[i] {
			r.Take(i)
			return i
		}
	}
	return 0
}

// Take takes a region that is free.
func (r *Regions) Take(i int) {
	r.taken[i] = true
	r.free--
}

// Release empties a region and makes it free.
func (r *Regions) Release(i int) {
	r.spaces[i].SetTop(r.spaces[i].Start)
	r.taken[i] = false
	r.free++
	r.low, r.high = min(r.low, i), max(r.high, i+1)
}

// Chain is a space that fills one region after another. Any thread may Take.
type Chain struct {
	regions *Regions
	grow    func() int
	// spare is an earlier region whose rest was too small for a large request.
	current, spare atomic.Pointer[Bump]
}

// NewChain returns an empty chain. It calls grow, with Mu held, for a region just taken or 0.
func (r *Regions) NewChain(grow func() int) *Chain { return &Chain{regions: r, grow: grow} }

// Take returns between least and most cells of one region, or nothing.
func (c *Chain) Take(counters *Counters, least, most heap.Cells) heap.Span {
	for {
		current := c.current.Load()
		for _, space := range [...]*Bump{c.spare.Load(), current} {
			if space != nil {
				if taken := space.Take(counters, least, most); !taken.Empty() {
					return taken
				}
			}
		}
		if !c.advance(counters, current) {
			return heap.Span{}
		}
	}
}

// advance replaces a region that is too full, unless another thread already has.
func (c *Chain) advance(counters *Counters, full *Bump) bool {
	counters.Lock(&c.regions.Mu)
	defer c.regions.Mu.Unlock()
	if c.current.Load() != full {
		return true
	}
	next := c.grow()
	if next == 0 {
		return false
	}
	if spare := c.spare.Load(); full != nil && (spare == nil || full.Free().Cells() > spare.Free().Cells()) {
		c.spare.Store(full)
	}
	c.current.Store(c.regions.spaces[next])
	return true
}

// Current returns the region that the chain is filling, or nil.
func (c *Chain) Current() *Bump { return c.current.Load() }

// Continue makes the chain let go of its regions, and go on in one that is already taken, unless that
// is 0. The world must be stopped.
func (c *Chain) Continue(region int) {
	c.current.Store(c.regions.spaces[region])
	c.spare.Store(nil)
}

// Reset is Continue in no region.
func (c *Chain) Reset() { c.Continue(0) }
