package refcount

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/vm"
)

// The collector's bits of a mark word.
const (
	suspect heap.Mark = 1 << (heap.SpareShift + iota) // the object's bit in counts.suspects is set
	rooted                                            // during trial deletion: a root refers to it
	onTrial                                           // during trial deletion: its references are subtracted
	spilled                                           // counts.spills has more of its count

	countShift           = heap.SpareShift + 4
	countOne   heap.Mark = 1 << countShift
	maxCount             = 1<<(64-countShift) - 1
	// spillUnit is what moves between a header and the table at once. Half the range, so that a count
	// that hovers at either end does not go to the table each time.
	spillUnit = (maxCount + 1) / 2
)

// counts keeps the reference counts. All its methods need the world stopped.
type counts struct {
	rt    *vm.Runtime
	h     heap.Heap
	space *space
	log   *slotlog.Log

	// roots are the targets that the last increment counted, and formerRoots those of the one before.
	roots, formerRoots []heap.Ref
	// spills holds counts in spillUnits. The count in a header is 0 only if the whole count is.
	spills    map[heap.Ref]int64
	suspects  heap.Bitmap
	suspected bool // suspects may have a bit set
	// traced is the bytes adopted or put on trial in this pause.
	traced int64
	// work holds the targets of references that are still to be counted.
	work *gang.Queue[heap.Ref]
}

func newCounts(rt *vm.Runtime, s *space, log *slotlog.Log) *counts {
	return &counts{rt: rt, h: rt.Heap, space: s, log: log, spills: map[heap.Ref]int64{}, suspects: rt.NewBitmap(),
		work: gang.NewPool[heap.Ref](gang.New(rt, 1)).Queue(0)}
}

// raise adds 1 to r's count, and returns its mark word as it was.
func (c *counts) raise(r heap.Ref) heap.Mark {
	mark := c.h.Mark(r)
	was := *mark
	*mark += countOne
	if was >= maxCount*countOne {
		c.spill(r)
	}
	return was
}

// spill repairs a count that has just wrapped to 0.
//
//go:noinline
func (c *counts) spill(r heap.Ref) {
	c.spills[r]++
	*c.h.Mark(r) |= spillUnit*countOne | spilled
}

// lower subtracts 1 from r's count, and returns its mark word as it is now.
func (c *counts) lower(r heap.Ref) heap.Mark {
	mark := c.h.Mark(r)
	if *mark < countOne || *mark&spilled != 0 {
		c.borrow(r)
	}
	*mark -= countOne
	return *mark
}

// borrow makes sure that r's header can lose 1.
func (c *counts) borrow(r heap.Ref) {
	switch mark := c.h.Mark(r); *mark >> countShift {
	case 0:
		panic(fmt.Sprintf("refcount: lost object at %#x: a reference to it was never counted", r))
	case 1:
		*mark += spillUnit * countOne
		c.spills[r]--
		if c.spills[r] == 0 {
			delete(c.spills, r)
			*mark &^= spilled
		}
	}
}

func (c *counts) push(r heap.Ref) {
	if r != 0 {
		c.work.Stack = append(c.work.Stack, r)
	}
}

// maxStack is the depth of work above which further objects wait, unopened, until the stack is empty.
const maxStack = 1 << 16

// pushSlots adds an object's references to the work. Those of a long array always wait.
func (c *counts) pushSlots(first, end heap.Slot) {
	if end-first > gang.LongArray || len(c.work.Stack) > maxStack && first < end {
		c.work.Split(gang.Slots{First: first, End: end})
		return
	}
	for slot := first; slot < end; slot += heap.RefBytes {
		c.push(*c.h.At(slot))
	}
}

// drain visits the work, and whatever visit adds to it, in prefetched batches.
func (c *counts) drain(visit func([]heap.Ref)) {
	for {
		for !c.work.Empty() {
			batch, ahead := c.work.Next()
			heap.PrefetchObjects(c.h.Base, ahead)
			visit(batch)
		}
		piece, ok := c.work.TakePiece()
		if !ok {
			return
		}
		for slot := piece.First; slot < piece.End; slot += heap.RefBytes {
			c.push(*c.h.At(slot))
		}
	}
}

// drainSome keeps the stack small while work is being added, and the batches full.
func (c *counts) drainSome(visit func([]heap.Ref)) {
	if len(c.work.Stack) >= 64*gang.Batch {
		c.drain(visit)
	}
}

// increment counts the references that have appeared since the last pause.
func (c *counts) increment() {
	c.roots, c.formerRoots = c.formerRoots[:0], c.roots
	c.rt.Roots(func(root *heap.Ref) { c.roots = append(c.roots, *root) })
	for _, r := range c.roots {
		c.push(r)
		c.drainSome(c.incrementAll)
	}
	for _, b := range c.log.Buffers {
		for i, slot := range b.Slots {
			if target := *c.h.At(slot); target != b.Former[i] {
				c.push(target)
				c.drainSome(c.incrementAll)
			} else {
				b.Former[i] = 0
			}
		}
	}
	c.log.Rearm()
	c.drain(c.incrementAll)
}

func (c *counts) incrementAll(batch []heap.Ref) {
	for _, r := range batch {
		if c.raise(r) >= countOne {
			continue
		}
		class := c.h.Class(r)
		size := c.h.SizeAs(r, class)
		c.traced += size.Bytes()
		c.space.keep(heap.Span{Start: r, End: r.Plus(size)})
		if first, end := c.h.SlotsAs(r, class); first < end {
			c.log.Unlogged.Set(first, end)
			c.pushSlots(first, end)
		}
	}
}

// decrement discounts the references that have gone. It must follow increment, so that 0 means dead.
func (c *counts) decrement() {
	for _, r := range c.formerRoots {
		c.push(r)
		c.drainSome(c.decrementAll)
	}
	for _, b := range c.log.Buffers {
		for _, r := range b.Former {
			c.push(r)
			c.drainSome(c.decrementAll)
		}
	}
	c.drain(c.decrementAll)
	c.log.Clear()
}

func (c *counts) decrementAll(batch []heap.Ref) {
	for _, r := range batch {
		mark := c.lower(r)
		if mark < countOne {
			if mark&suspect != 0 {
				c.suspects.Clear(firstCell(r))
			}
			c.pushSlots(c.free(r))
		} else if mark&suspect == 0 {
			if first, end := c.h.Slots(r); first < end {
				c.accuse(r)
			}
		}
	}
}

func firstCell(r heap.Ref) heap.Span { return heap.Span{Start: r, End: r + 1} }

func (c *counts) accuse(r heap.Ref) {
	*c.h.Mark(r) |= suspect
	c.suspects.Set(firstCell(r))
	c.suspected = true
}

// free reclaims r, and returns its slots, which can be read until the pause ends.
func (c *counts) free(r heap.Ref) (first, end heap.Slot) {
	class := c.h.Class(r)
	c.space.release(heap.Span{Start: r, End: r.Plus(c.h.SizeAs(r, class))})
	first, end = c.h.SlotsAs(r, class)
	c.log.Unlogged.Clear(first, end)
	return first, end
}

// bufferBytes returns the memory of the lists, none of which ever shrinks.
func (c *counts) bufferBytes() int64 {
	return int64(cap(c.roots)+cap(c.formerRoots)+cap(c.work.Stack)) * heap.RefBytes
}
