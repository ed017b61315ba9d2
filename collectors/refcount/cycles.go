package refcount

import "github.com/heaplab/heaplab/internal/heap"

// deleteCycles frees the garbage that the suspects reach, by trial deletion, and reports the end of
// each phase. The counts must be up to date. Whatever goes on trial becomes a suspect too, so the
// later phases find it in the bitmap, and no object is visited more than a few times.
func (c *counts) deleteCycles(ended func(phase string)) {
	// What a root refers to is alive, and becomes a suspect again when that root goes.
	for _, r := range c.roots {
		*c.h.Mark(r) |= rooted
	}
	c.eachSuspect(func(r heap.Ref, mark heap.Mark) {
		if mark&(rooted|onTrial) == 0 {
			c.try(r)
			c.drainSome(c.subtractAll)
		}
	})
	c.drain(c.subtractAll)
	ended("Trial Deletion")

	c.eachSuspect(func(r heap.Ref, mark heap.Mark) {
		if mark&onTrial != 0 && mark >= countOne {
			c.acquit(r)
			c.drainSome(c.restoreAll)
		}
	})
	c.drain(c.restoreAll)
	ended("Restore")

	c.eachSuspect(func(r heap.Ref, mark heap.Mark) {
		c.suspects.Clear(firstCell(r))
		*c.h.Mark(r) &^= suspect
		if mark&onTrial != 0 {
			c.free(r) // its references are subtracted already
		}
	})
	for _, r := range c.roots {
		*c.h.Mark(r) &^= rooted
	}
	c.suspected = false
	ended("Free Cycles")
}

// eachSuspect visits the suspects in address order. It may miss those that visit adds.
func (c *counts) eachSuspect(visit func(heap.Ref, heap.Mark)) {
	var batch [32]heap.Ref
	for r, end := c.rt.Span.Start, c.rt.Span.End; r < end; {
		n := 0
		for ; n < len(batch); n, r = n+1, r+1 {
			if r = c.suspects.NextSet(r, end); r == end {
				break
			}
			batch[n] = r
		}
		heap.PrefetchObjects(c.h.Base, batch[:n])
		for _, r := range batch[:n] {
			visit(r, *c.h.Mark(r))
		}
	}
}

func (c *counts) try(r heap.Ref) {
	*c.h.Mark(r) |= onTrial
	c.traced += c.h.Size(r).Bytes()
	c.accuse(r)
	c.pushSlots(c.h.Slots(r))
}

func (c *counts) subtractAll(batch []heap.Ref) {
	for _, r := range batch {
		if c.lower(r)&(rooted|onTrial) == 0 {
			c.try(r)
		}
	}
}

func (c *counts) acquit(r heap.Ref) {
	*c.h.Mark(r) &^= onTrial
	c.pushSlots(c.h.Slots(r))
}

func (c *counts) restoreAll(batch []heap.Ref) {
	for _, r := range batch {
		if c.raise(r)&onTrial != 0 {
			c.acquit(r)
		}
	}
}
