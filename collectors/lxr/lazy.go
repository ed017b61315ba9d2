package lxr

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/vm"
)

// This file has the work that a pause leaves to the concurrent thread. The next pause finishes what is left
// of it, so all of a pause's increments come before its decrements, and those before the next increments.

// runConcurrently is the concurrent thread's work. A pause may come at any poll, and leave more.
func (c *collector) runConcurrently(t *background.Thread) {
	if c.lazy {
		t.Phase("Decrement and sweep", func() {
			for c.lazyStep() {
				t.Poll()
			}
		})
	}
	if c.backup.stage == marking {
		t.Phase("Mark", func() {
			for !c.lazy && c.backup.markStep() {
				t.Poll()
			}
		})
	}
}

func (c *collector) finishLazyWork(event *vm.Collection) {
	if c.lazy {
		for c.lazyStep() {
		}
		event.Phase("Finish lazy work", 1)
	}
}

// lazyStep does a little of the work, and reports whether more may be left.
func (c *collector) lazyStep() bool {
	c.lazy = c.decrementSome() || c.sweepSome() || c.SweepFreed() || c.snapshotSome()
	return c.lazy
}

func (c *collector) queueDecrements(targets []heap.Ref) {
	stack := c.decrements.Stack
	for _, r := range targets {
		if r != 0 {
			stack = append(stack, r)
		}
	}
	c.decrements.Stack = stack
}

// decrementSome works on a batch of the decrements, and reports whether there was one.
func (c *collector) decrementSome() bool {
	q := c.decrements
	if q.Empty() {
		piece, ok := q.TakePiece()
		c.queueTargets(piece.First, piece.End)
		return ok
	}
	batch, ahead := q.Next()
	heap.PrefetchObjects(c.rt.Heap.Base, ahead)
	shades := c.backup.hasSnapshot()
	for _, r := range batch {
		switch was := c.counts.lower(r); {
		case was == 0:
			panic(fmt.Sprintf("lxr: lost object at %#x: a reference to it was never counted", r))
		case was == 1:
			c.free(r)
		case shades:
			c.backup.shade(r)
		}
	}
	return true
}

func (c *collector) queueTargets(first, end heap.Slot) {
	h, q := c.rt.Heap, c.decrements
	for slot := first; slot < end; slot += heap.RefBytes {
		if r := *h.At(slot); r != 0 {
			q.Stack = append(q.Stack, r)
		}
	}
}

// free reclaims an object whose count has reached 0. Its memory is reused only once no decrement is left.
func (c *collector) free(r heap.Ref) {
	h := c.rt.Heap
	class := h.Class(r)
	object := heap.Span{Start: r, End: r.Plus(h.SizeAs(r, class))}
	first, end := h.SlotsAs(r, class)
	if end-first > gang.LongArray {
		c.decrements.Split(gang.Slots{First: first, End: end})
	} else {
		c.queueTargets(first, end)
	}
	if c.backup.hasSnapshot() {
		c.backup.died(object, first, end)
	}
	c.Free(object)
}

// stepCells is how much of the heap a step of a pass over the bitmaps covers.
const stepCells = 4 * markregion.BlockCells

// sweepSome frees a little of what a trace has missed, and reports whether it had anything to look at.
func (c *collector) sweepSome() bool {
	b := &c.backup
	if b.stage != sweeping {
		return false
	}
	end := min(b.rest.End, b.rest.Start+stepCells)
	for b.rest.Start < end {
		// A gap is whole objects, and may reach beyond the step.
		dead := heap.Span{Start: b.marks.NextClear(b.rest.Start, end)}
		if dead.Start == end {
			b.rest.Start = end
			break
		}
		dead.End = b.marks.NextSet(dead.Start, b.rest.End)
		c.counts.clear(dead)
		c.Free(dead)
		b.rest.Start = dead.End
	}
	if b.rest.Empty() && !c.SweepFreed() {
		b.stage = idle
		c.triggers.traced(c.Used())
	}
	return true
}

// snapshotSome prepares a little of a trace's marks, and reports whether it did. The last step gives the
// marker the roots, as the pause that started the trace found them.
func (c *collector) snapshotSome() bool {
	b := &c.backup
	if b.stage != starting {
		return false
	}
	step := b.rest.Cut(min(stepCells, b.rest.Cells()))
	for word := step.Start / heap.WordCells; word < step.End/heap.WordCells; word++ {
		b.marks.Bitmap[word] = ^c.Marks.Bitmap[word]
	}
	if b.rest.Empty() {
		b.stage = marking
		for _, r := range c.roots {
			b.tracer.Push(r)
		}
	}
	return true
}
