package zgc

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
)

// An old slot is remembered while its bit in collector.unlogged is clear.

const wordBytes = heap.WordSlots * heap.RefBytes

// wordsOf returns a bitmap's words for whole granules.
func wordsOf(b heap.SlotBitmap, s heap.Span) []uint64 {
	return b[s.Start.Slot()/wordBytes : s.End.Slot()/wordBytes]
}

// setAll sets the bits of granules that no other thread uses.
func setAll(b heap.SlotBitmap, s heap.Span) {
	words := wordsOf(b, s)
	words[0] = ^uint64(0)
	for done := 1; done < len(words); done *= 2 {
		copy(words[done:], words[:done])
	}
}

// eachRemembered visits the slots of a page whose bits are clear, and polls.
func (c *collector) eachRemembered(b heap.SlotBitmap, p *page, visit func(heap.Slot)) {
	const wordsBetweenPolls = 16
	words, start := wordsOf(b, p.Span), p.Start.Slot()
	for i := range words {
		for rest := ^atomic.LoadUint64(&words[i]); rest != 0; rest &= rest - 1 {
			visit(start + heap.Slot(i*heap.WordSlots+bits.TrailingZeros64(rest))*heap.RefBytes)
		}
		if i%wordsBetweenPolls == 0 {
			c.thread.Poll()
		}
	}
}

// scanRemembered gives young marking the slots that were remembered when it started, and leaves the
// bitmap ready for the next.
func (c *collector) scanRemembered() {
	for p := range c.each {
		if p.isOld() {
			c.eachRemembered(c.previous, p, func(slot heap.Slot) {
				r := c.load(nil, slot)
				if r != 0 && !c.pageOf(r).isOld() {
					c.push(r)
					c.unlogged.Claim(slot)
				} else if c.rt.Chaos.Fault == FaultOldTargetsRemembered {
					c.unlogged.Claim(slot)
				}
			})
		}
		if p.isOld() || !c.allocating(p) {
			setAll(c.previous, p.Span)
		}
		c.thread.Poll()
	}
}

// remapRemembered follows old marking. It forgets the slots of dead objects, and heals the others.
func (c *collector) remapRemembered() {
	for p := range c.each {
		if !p.isOld() {
			continue
		}
		c.eachRemembered(c.unlogged, p, func(slot heap.Slot) {
			if !c.allocating(p) && !c.marks.Has(slot.Cell()) {
				c.unlogged.SetShared(slot, slot+heap.RefBytes)
			} else if c.rt.Chaos.Fault != FaultNoRemap {
				c.load(nil, slot)
			}
		})
	}
}

// rememberIn heals the slots of objects that are new in old, and remembers those that refer into young.
func (c *collector) rememberIn(s heap.Span) {
	const slotsBetweenPolls = 256
	work := 0
	for r := s.Start; r < s.End; {
		class, size := c.h.Parse(r)
		for slot, end := c.h.SlotsAs(r, class); slot < end; slot += heap.RefBytes {
			if target := c.load(nil, slot); target != 0 && !c.pageOf(target).isOld() {
				c.unlogged.Claim(slot)
			}
			if work++; work%slotsBetweenPolls == 0 {
				c.thread.Poll()
			}
		}
		r = r.Plus(size)
		c.thread.Poll()
	}
}
