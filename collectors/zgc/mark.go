package zgc

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
)

// Marking belongs to the concurrent thread. A mark is the bit of an object's first cell.

// prepareMarking clears what the last marking left in a generation's pages, and lets push reach them.
func (c *collector) prepareMarking(g *generation) {
	for p := range c.each {
		if c.generationOf(p) == g && !c.allocating(p) {
			c.marks.Clear(p.Span)
			p.liveCells = 0
			for i := c.number(p.Start); i < c.number(p.End); i++ {
				c.traced[i] = g.work
			}
			c.thread.Poll()
		}
	}
}

func (c *collector) endMarking(g *generation) {
	g.phase = marked
	for i, work := range c.traced {
		if work == g.work {
			c.traced[i] = nil
		}
	}
}

// push adds an object to the work of its generation, if that has still to mark it.
func (c *collector) push(r heap.Ref) {
	if work := c.traced[c.number(r)]; work != nil && !c.marks.Has(r) {
		work.Stack = append(work.Stack, r)
	}
}

// markUntil marks until no work is left, and then returns true, or until it is told to stop.
func (c *collector) markUntil(g *generation, stop func() bool) (finished bool) {
	for c.markSome(g.work) {
		if c.thread.Poll(); stop() {
			return false
		}
	}
	return true
}

// markSome marks a batch of objects or scans a piece of an array, and reports whether there was either.
func (c *collector) markSome(work *gang.Queue[heap.Ref]) bool {
	for _, r := range c.log.Take() {
		c.push(r)
	}
	if work.Empty() {
		piece, ok := work.TakePiece()
		c.scan(work, piece.First, piece.End)
		return ok
	}
	batch, ahead := work.Next()
	heap.PrefetchObjects(c.h.Base, ahead)
	for _, r := range batch {
		if !c.marks.Claim(r) {
			continue
		}
		class, size := c.h.Parse(r)
		c.pageOf(r).liveCells += size
		if first, end := c.h.SlotsAs(r, class); end-first > gang.LongArray {
			work.Split(gang.Slots{First: first, End: end})
		} else {
			c.scan(work, first, end)
		}
	}
	return true
}

// scan heals slots, and pushes their targets. Young marking pushes old ones too, while old is marking.
func (c *collector) scan(work *gang.Queue[heap.Ref], first, end heap.Slot) {
	for slot := first; slot < end; slot += heap.RefBytes {
		r := c.load(nil, slot)
		if r != 0 && (c.rt.Chaos.Fault != FaultOldTargetsUnmarked || c.traced[c.number(r)] == work) {
			c.push(r)
		}
	}
}
