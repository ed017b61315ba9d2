package evacuate

import (
	"runtime"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// ageOfOld stands for the age of an object in an old region. No threshold is higher.
const ageOfOld = policy.MaxAge + 1

// tally is what a worker did in one evacuation.
type tally struct {
	survived          policy.AgeTable          // by the age reached
	promoted          [ageOfOld + 1]heap.Cells // by the age before
	stayed            heap.Cells
	overflow          bool
	working, scanning time.Duration
}

// worker is one GC thread's part of an evacuation.
type worker struct {
	Plan
	tally
	survivor, old plab.Buffer

	id       int
	rt       *vm.Runtime
	h        heap.Heap
	queue    *gang.Queue[heap.Slot]
	parallel bool
	shared   bool // another worker may be copying
	racy     bool // see vm.FaultRacyForwarding
	regional bool // Roles says what to copy
	started  time.Duration
	_        [64]byte
}

func (w *worker) updateRoot(root *heap.Ref) {
	switch r := *root; {
	case w.From.Has(r), w.regional && w.Roles.Of(r)&Evacuating != 0:
		*root = w.forward(r)
	case w.regional && w.Roles.Of(r) >= Watched:
		w.Watcher.MetRoot(r)
	}
}

// scanCards leaves a batch of work undone, which keeps the prefetching going into the next cards.
func (w *worker) scanCards(runs []heap.Span) {
	if !w.regional {
		for _, run := range runs {
			w.Index.Scan(run, w.pushRange)
			w.drain(gang.Batch)
		}
		return
	}
	start := host.Now()
	for _, run := range runs {
		w.Index.Scan(run, w.pushByRole)
	}
	w.scanning += host.Now() - start
	w.drain(gang.Batch)
}

func (w *worker) push(first, end heap.Slot) {
	if w.regional {
		w.pushByRole(0, first, end)
	} else {
		w.pushRange(0, first, end)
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
	h, q := w.h, w.queue
	var oldEnd heap.Slot // no slot from here on is in old
	if w.regional {
		oldEnd = heap.MaxEnd
	} else if w.Cards != nil {
		oldEnd = w.From.Start.Slot()
	}
	for len(q.Stack) >= keep && !q.Empty() {
		batch, ahead := q.Next()
		w.shared = w.parallel && (keep > 0 || !q.Alone())
		// In a list nothing else hides the wait for the next object, so it starts before the rest is copied.
		inList := len(batch) <= gang.Burst && len(q.Stack) == 0
		for i, slot := range batch {
			if i%gang.Burst == 0 {
				heap.PrefetchTargets(h.Base, gang.BurstAt(ahead, i))
			}
			known := len(q.Stack)
			to := w.forward(*h.At(slot))
			if inList && len(q.Stack) > known {
				heap.PrefetchTargets(h.Base, gang.BurstAt(q.Stack, known))
			}
			*h.At(slot) = to
			if slot < oldEnd && w.leadsToYoung(slot, to) {
				w.Cards.Dirty(slot)
			}
		}
		if len(ahead) > len(batch) {
			heap.PrefetchTargets(h.Base, ahead[len(batch):])
		}
	}
}

// leadsToYoung reports whether a slot that may be in old is, and refers to a young object.
func (w *worker) leadsToYoung(slot heap.Slot, target heap.Ref) bool {
	if w.regional {
		return w.Roles.Of(target)&^w.Roles.Of(slot.Cell())&Young != 0
	}
	return target >= w.From.Start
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

	age := mark.Age()
	if w.regional && w.Roles.Of(r)&Young == 0 {
		age = ageOfOld
	}
	buffer := &w.survivor
	if age >= w.Threshold {
		buffer = &w.old
	}
	to := buffer.Free.Start
	if size <= buffer.Free.Cells() {
		buffer.Free.Start = to.Plus(size)
	} else {
		to, buffer = w.allocate(buffer, size)
		if to == 0 {
			return w.stay(r, mark, size)
		}
	}

	if !w.shared {
		*h.Mark(r) = mark.ForwardTo(to)
	} else if w.racy {
		runtime.Gosched()
		*h.Mark(r) = mark.ForwardTo(to)
	} else if !h.Mark(r).Replace(mark, mark.ForwardTo(to)) {
		buffer.Undo(heap.Span{Start: to, End: to.Plus(size)})
		return w.forward(r)
	}
	if buffer == &w.old {
		w.promoted[age] += size
	} else {
		if age < policy.MaxAge {
			mark += heap.AgeOne
			age++
		}
		w.survived[age] += size.Bytes()
	}
	*h.Mark(to) = mark
	if size <= heap.SmallCells {
		h.CopySmall(to, r, size)
	} else {
		h.Move(to+1, heap.Span{Start: r + 1, End: r.Plus(size)})
	}

	first, end := h.SlotsAs(to, class)
	if end-first > gang.LongArray {
		w.split(first, end)
		return to
	}
	if !w.regional {
		for slot := first; slot < end; slot += heap.RefBytes {
			if w.From.Has(*h.At(slot)) {
				w.queue.Stack = append(w.queue.Stack, slot)
			}
		}
		return to
	}
	var seen Role
	for slot := first; slot < end; slot += heap.RefBytes {
		role := w.Roles.Of(*h.At(slot))
		seen |= role
		if role&Evacuating != 0 {
			w.queue.Stack = append(w.queue.Stack, slot)
		}
	}
	if seen >= Watched {
		w.Watcher.MetSlots(first, end, seen)
	}
	return to
}

func (w *worker) split(first, end heap.Slot) {
	w.shared = w.parallel
	w.queue.Split(gang.Slots{First: first, End: end})
}

// allocate finds room for an object that missed its buffer, in old if the survivor space has none.
func (w *worker) allocate(preferred *plab.Buffer, size heap.Cells) (heap.Ref, *plab.Buffer) {
	if preferred == &w.survivor {
		if to := w.survivor.Take(size); to != 0 {
			return to, &w.survivor
		}
		w.overflow = true
		if w.Survivor.Sizes != plab.Whole && size < w.Survivor.Bypass {
			w.Threshold = 0 // a worker that gets no new buffer promotes all it meets from then on
		}
		if size <= w.old.Free.Cells() {
			return w.old.Free.Cut(size).Start, &w.old
		}
	}
	if w.Old.Space == nil || w.rt.PromotionFails() {
		return 0, nil
	}
	return w.old.Take(size), &w.old
}

// stay leaves an object where it is, and goes on tracing through it.
func (w *worker) stay(r heap.Ref, mark heap.Mark, size heap.Cells) heap.Ref {
	if !w.h.Mark(r).Replace(mark, mark|heap.Stayed) {
		return w.forward(r)
	}
	w.stayed += size
	if w.regional {
		w.Watcher.Stayed(r)
	}
	if first, end := w.h.Slots(r); end-first > gang.LongArray {
		w.split(first, end)
	} else {
		w.push(first, end)
	}
	return r
}

// finish runs once all scanning is over, so that no card scan meets an object that was copied in this pause.
func (w *worker) finish() {
	w.survivor.Drain(func(heap.Span) {})
	w.old.Drain(w.Promoted)
	w.working = host.Now() - w.started
}
