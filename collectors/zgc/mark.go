package zgc

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	// markBatch objects are prefetched while those before them are scanned.
	markBatch = 32
	// chunkBytes of an array's slots are scanned at a time.
	chunkBytes = 256 * heap.RefBytes
)

// marker traces both generations, on the concurrent thread. A mark covers every cell of its object.
type marker struct {
	marks heap.Bitmap
	// traced has the work of each granule's generation, or nil where nothing is being marked.
	traced             []*markWork
	youngWork, oldWork markWork
	roots              []heap.Ref
}

// markWork is what is left of one generation's marking.
type markWork struct {
	stack []heap.Ref
	// ready are the objects that were prefetched in the last step.
	ready, next []heap.Ref
	arrays      []slotRange
}

type slotRange struct{ first, end heap.Slot }

func newMarker(rt *vm.Runtime, granules int) marker {
	return marker{marks: rt.NewBitmap(), traced: make([]*markWork, granules)}
}

func (c *collector) workOf(g *generation) *markWork {
	if g == &c.old {
		return &c.oldWork
	}
	return &c.youngWork
}

// prepareMarking clears what the last marking left in a generation's pages, and lets push reach them.
func (c *collector) prepareMarking(g *generation) {
	for p := range c.each {
		if c.generationOf(p) == g && !c.allocating(p) {
			c.marks.Clear(p.Span)
			p.liveCells, p.liveObjects = 0, 0
			for i := c.number(p.Start); i < c.number(p.End); i++ {
				c.traced[i] = c.workOf(g)
			}
			c.thread.Poll()
		}
	}
}

func (c *collector) endMarking(g *generation) {
	g.phase = marked
	for i, work := range c.traced {
		if work == c.workOf(g) {
			c.traced[i] = nil
		}
	}
}

// push adds an object to the work of its generation, if that is marking it.
func (c *collector) push(r heap.Ref) {
	if work := c.traced[c.number(r)]; work != nil {
		work.stack = append(work.stack, r)
	}
}

// markSome does at most so many steps of a generation's marking, and reports whether more may be left.
func (c *collector) markSome(g *generation, steps int) (more bool) {
	for _, r := range c.log.Take() {
		c.push(r)
	}
	work := c.workOf(g)
	for ; steps > 0; steps-- {
		if len(work.stack) == 0 && len(work.ready) == 0 && len(work.arrays) == 0 {
			return false
		}
		c.step(work)
	}
	return true
}

func (c *collector) step(work *markWork) {
	if last := len(work.arrays) - 1; last >= 0 && len(work.stack) < markBatch {
		rest := work.arrays[last]
		end := min(rest.end, rest.first+chunkBytes)
		if work.arrays[last].first = end; end == rest.end {
			work.arrays = work.arrays[:last]
		}
		c.scan(work, rest.first, end)
	}
	keep := max(0, len(work.stack)-markBatch)
	next := work.next[:0]
	for _, r := range work.stack[keep:] {
		if !c.marks.Has(r) {
			next = append(next, r)
		}
	}
	work.stack = work.stack[:keep]
	heap.PrefetchObjects(c.h.Base, next)
	for _, r := range work.ready {
		c.mark(work, r)
	}
	work.ready, work.next = next, work.ready
}

func (c *collector) mark(work *markWork, r heap.Ref) {
	if c.marks.Has(r) {
		return
	}
	class, size := c.h.Parse(r)
	c.marks.Set(heap.Span{Start: r, End: r.Plus(size)})
	p := c.pageOf(r)
	p.liveCells += size
	p.liveObjects++
	if first, end := c.h.SlotsAs(r, class); end-first > chunkBytes {
		work.arrays = append(work.arrays, slotRange{first, end})
	} else {
		c.scan(work, first, end)
	}
}

// scan heals slots, and pushes their targets. Young marking pushes old ones too, while old is marking.
func (c *collector) scan(work *markWork, first, end heap.Slot) {
	for slot := first; slot < end; slot += heap.RefBytes {
		raw := heap.LoadRef(c.h.At(slot))
		r := raw & addressBits
		if r == 0 {
			continue
		}
		if raw != r|c.colour {
			r = c.heal(nil, slot, raw)
		}
		if target := c.traced[c.number(r)]; target == work || target != nil && c.rt.Chaos.Fault != FaultOldTargetsUnmarked {
			target.stack = append(target.stack, r)
		}
	}
}
