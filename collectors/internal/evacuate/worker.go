package evacuate

import (
	"runtime"
	"slices"

	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// worker is one GC thread's part of an evacuation.
type worker struct {
	Plan
	Outcome
	promoted      heap.Cells
	survivor, old Buffer

	id     int
	rt     *vm.Runtime
	h      heap.Heap
	queue  *gang.Queue[heap.Slot]
	shared bool
	_      [64]byte
}

func (w *worker) updateRoot(root *heap.Ref) {
	if w.From.Has(*root) {
		*root = w.forward(*root)
	}
}

func (w *worker) scanCards(runs []heap.Span) {
	for _, run := range runs {
		w.Index.Scan(run, w.pushRange)
		w.drain(gang.Batch) // what is left keeps the prefetching going into the next run
	}
}

// pushRange adds the slots that refer into From. Which do is unpredictable, so it does not branch on that.
func (w *worker) pushRange(_ heap.Ref, first, end heap.Slot) {
	h, from, n := w.h, w.From, len(w.queue.Stack)
	stack := slices.Grow(w.queue.Stack, int(end-first)/heap.RefBytes)
	stack = stack[:cap(stack)]
	for slot := first; slot < end; slot += heap.RefBytes {
		stack[n] = slot
		n += oneIf(from.Has(*h.At(slot)))
	}
	w.queue.Stack = stack[:n]
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// drain works until fewer than keep slots are on the stack, or with 0 until the queue is empty.
func (w *worker) drain(keep int) {
	h, q, oldEnd := w.h, w.queue, heap.Slot(0)
	if w.Cards != nil {
		oldEnd = w.From.Start.Slot()
	}
	for len(q.Stack) >= keep && !q.Empty() {
		batch, ahead := q.Next()
		for i := 0; i < max(len(batch), len(ahead)); i += gang.Burst {
			heap.PrefetchTargets(h.Base, gang.BurstAt(ahead, i))
			for _, slot := range gang.BurstAt(batch, i) {
				to := w.forward(*h.At(slot))
				*h.At(slot) = to
				if slot < oldEnd && to.Slot() >= oldEnd {
					w.Cards.Dirty(slot)
				}
			}
		}
	}
}

// forward returns where r is to be found from now on, and copies it there if nobody has.
func (w *worker) forward(r heap.Ref) heap.Ref {
	h := w.h
	mark := h.Mark(r).Load()
	if mark.Forwarded() {
		return mark.Forwardee()
	}
	if mark&heap.Stayed != 0 {
		return r
	}
	class := h.Class(r)
	size := h.SizeAs(r, class)

	buffer := &w.survivor
	if mark.Age() >= w.Threshold {
		buffer = &w.old
	}
	to := buffer.Free.Start
	if size <= buffer.Free.Cells() {
		buffer.Free.Start = to.Plus(size)
	} else if to, buffer = w.allocate(buffer, size); to == 0 {
		return w.stay(r, mark)
	}

	if !w.shared {
		*h.Mark(r) = mark.ForwardTo(to)
	} else if !w.install(r, mark, mark.ForwardTo(to)) {
		buffer.Undo(w.destination(buffer), w.id, heap.Span{Start: to, End: to.Plus(size)})
		return w.forward(r)
	}
	if buffer == &w.old {
		w.promoted += size
	} else {
		if mark.Age() < policy.MaxAge {
			mark += heap.AgeOne
		}
		w.Ages[mark.Age()] += size.Bytes()
	}
	*h.Mark(to) = mark
	if size <= heap.SmallCells {
		h.CopySmall(to, r, size)
	} else {
		h.Move(to+1, heap.Span{Start: r + 1, End: r.Plus(size)})
	}

	first, end := h.SlotsAs(to, class)
	if end-first > gang.LongArray {
		w.queue.Split(gang.Slots{First: first, End: end})
		return to
	}
	for slot := first; slot < end; slot += heap.RefBytes {
		if w.From.Has(*h.At(slot)) {
			w.queue.Stack = append(w.queue.Stack, slot)
		}
	}
	return to
}

func (w *worker) install(r heap.Ref, old, next heap.Mark) bool {
	if w.rt.Chaos.Fault == vm.FaultRacyForwarding {
		runtime.Gosched()
		*w.h.Mark(r) = next
		return true
	}
	return w.h.Mark(r).Replace(old, next)
}

func (w *worker) destination(b *Buffer) Destination {
	if b == &w.old {
		return w.Old
	}
	return w.Survivor
}

// allocate finds room for an object that missed its buffer, in old if the survivor space has none.
func (w *worker) allocate(preferred *Buffer, size heap.Cells) (heap.Ref, *Buffer) {
	if preferred == &w.survivor {
		if to := w.survivor.Refill(w.Survivor, w.id, size); to != 0 {
			return to, &w.survivor
		}
		w.Overflow = true
		if w.Survivor.Buffers != Whole && size < w.Survivor.Bypass {
			w.Threshold = 0 // a worker that gets no new buffer promotes all it meets from then on
		}
		if size <= w.old.Free.Cells() {
			return w.old.Free.Cut(size).Start, &w.old
		}
	}
	if w.Old.Space == nil || w.rt.PromotionFails() {
		return 0, nil
	}
	return w.old.Refill(w.Old, w.id, size), &w.old
}

// stay leaves an object where it is, and goes on tracing through it.
func (w *worker) stay(r heap.Ref, mark heap.Mark) heap.Ref {
	if !w.h.Mark(r).Replace(mark, mark|heap.Stayed) {
		return w.forward(r)
	}
	w.Failed = true
	if first, end := w.h.Slots(r); end-first > gang.LongArray {
		w.queue.Split(gang.Slots{First: first, End: end})
	} else {
		w.pushRange(r, first, end)
	}
	return r
}

func (w *worker) finish() {
	w.survivor.Retire(w.Survivor, w.id)
	w.old.Retire(w.Old, w.id)
	for _, span := range w.old.Filled {
		w.Promoted(span)
	}
	w.survivor.Filled, w.old.Filled = w.survivor.Filled[:0], w.old.Filled[:0]
}
