package zgc

import "github.com/heaplab/heaplab/internal/heap"

// An old slot is remembered while its bit in collector.unlogged is clear.

// eachRemembered visits the slots of a page whose bits are clear, and polls.
func (c *collector) eachRemembered(b heap.SlotBitmap, p *page, visit func(heap.Slot)) {
	const cellsBetweenPolls = 512
	for rest := p.Span; !rest.Empty(); c.thread.Poll() {
		for slot := range b.Zeros(rest.Cut(cellsBetweenPolls)) {
			visit(slot)
		}
	}
}

// scanRemembered gives young marking the slots that were remembered when it started, and leaves the
// bitmap ready for the next.
func (c *collector) scanRemembered() {
	const longStack = 4096 // marking from here on keeps the stack from growing as large as the set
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
				for len(c.young.work.Stack) >= longStack && c.markSome(c.young.work) {
					c.thread.Poll()
				}
			})
		}
		if p.isOld() || !c.allocating(p) {
			c.previous.Set(p.Start.Slot(), p.End.Slot())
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
		// liveEnd is the end of the last marked object that starts below searched.
		searched, liveEnd := p.Start, p.Start
		c.eachRemembered(c.unlogged, p, func(slot heap.Slot) {
			if c.allocating(p) {
				liveEnd = p.End
			} else if r := c.marks.LastSet(searched, slot.Cell()); r != 0 {
				liveEnd = r.Plus(c.h.Size(r))
			}
			if searched = slot.Cell(); searched >= liveEnd {
				c.unlogged.SetShared(slot, slot+heap.RefBytes)
			} else if c.rt.Chaos.Fault != FaultNoRemap {
				c.load(nil, slot)
			}
		})
	}
}

// rememberIn heals the slots of an object that is new in old, and remembers those that refer into young.
func (c *collector) rememberIn(r heap.Ref) {
	const bytesBetweenPolls = 256 * heap.RefBytes
	for slot, end := c.h.Slots(r); slot < end; slot += heap.RefBytes {
		if target := c.load(nil, slot); target != 0 && !c.pageOf(target).isOld() {
			c.unlogged.Claim(slot)
		}
		if slot%bytesBetweenPolls == 0 {
			c.thread.Poll()
		}
	}
	c.thread.Poll()
}
