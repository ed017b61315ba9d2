package markregion

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/vm"
)

// copier is the trace that evacuates opportunistically: it copies an object in a moving block if there
// is room, and marks every other where it is. Its work is slots, so that it can update them, and it
// visits each slot once. So it never meets a copy, and marks those at the end.
type copier struct {
	s       *Space
	gang    *gang.Gang
	pool    *gang.Pool[heap.Slot]
	workers []*worker
}

type worker struct {
	s       *Space
	h       heap.Heap
	marks   heap.Bitmap
	queue   *gang.Queue[heap.Slot]
	id      int
	visited Visitor
	// shared is set while another worker may be tracing.
	shared bool

	buffer   plab.Buffer
	noBlocks bool
	// holes are more room, for when no block is free: the largest last.
	holes  []heap.Span
	stayed []heap.Ref

	marked, copied heap.Cells
	copiedNew      heap.Cells // out of blocks that held only new objects
	_              [64]byte
}

func newCopier(s *Space, g *gang.Gang) *copier {
	c := &copier{s: s, gang: g, pool: gang.NewPool[heap.Slot](g)}
	for id := range g.Size() {
		w := &worker{s: s, h: s.rt.Heap, marks: s.Marks.Bitmap, queue: c.pool.Queue(id), id: id}
		w.buffer.Destination = plab.Destination{Space: w, Sizes: plab.Whole}
		c.workers = append(c.workers, w)
	}
	return c
}

// Visitor is told by a worker about slots that it has traced, and so made current. None is null, and none
// comes twice in one trace. With shared set, other workers may be calling it too.
type Visitor func(worker int, slots []heap.Slot, shared bool)

// run traces from the roots and from a log of slots in marked objects.
func (c *copier) run(event *vm.Collection, log []*slotlog.Buffer, visited Visitor) {
	for _, w := range c.workers {
		w.visited = visited
	}
	seed := func(id int) {
		if id == 0 {
			c.workers[0].seed(log)
		}
	}
	c.pool.Run(seed,
		func(id int) { c.workers[id].drain() },
		func(id int, piece gang.Slots) { c.workers[id].push(piece.First, piece.End) },
		func(id int) { c.workers[id].finish() })
	for id, w := range c.workers {
		c.s.rt.Traced((w.marked + w.copied).Bytes())
		c.s.gang.Copied(id, w.copied.Bytes())
		event.CopiedBytes += w.copied.Bytes()
		c.s.copiedNew += w.copiedNew
		w.marked, w.copied, w.copiedNew = 0, 0, 0
	}
	event.Phase("Mark and evacuate", c.gang.Size())
}

func (w *worker) seed(log []*slotlog.Buffer) {
	w.shared = true
	w.s.rt.Roots(func(root *heap.Ref) {
		if w.s.moving[blockOf(*root)] {
			*root = w.evacuate(*root)
		} else {
			w.mark(*root)
		}
	})
	const slotsAtATime = 4096 // enough to share, and keeps the stack from growing as long as the log
	for _, buffer := range log {
		for slots := range slices.Chunk(buffer.Slots, slotsAtATime) {
			for _, slot := range slots {
				w.push(slot, slot+heap.RefBytes)
			}
			w.drain()
		}
	}
}

func (w *worker) drain() {
	h, q, moving := w.h, w.queue, w.s.moving
	for !q.Empty() {
		batch, ahead := q.Next()
		w.shared = !q.Alone()
		// In a list nothing else hides the wait for the next object, so it starts before the rest is traced.
		inList := len(batch) <= gang.Burst && len(q.Stack) == 0
		for i := 0; i < max(len(batch), len(ahead)); i += gang.Burst {
			heap.PrefetchTargets(h.Base, gang.BurstAt(ahead, i))
			for _, slot := range gang.BurstAt(batch, i) {
				r, known := *h.At(slot), len(q.Stack)
				if moving[blockOf(r)] {
					*h.At(slot) = w.evacuate(r)
				} else {
					w.mark(r)
				}
				if inList && len(q.Stack) > known {
					heap.PrefetchTargets(h.Base, gang.BurstAt(q.Stack, known))
				}
			}
		}
		if w.visited != nil {
			w.visited(w.id, batch, w.shared)
		}
	}
}

func (w *worker) push(first, end heap.Slot) {
	h, stack := w.h, w.queue.Stack
	for slot := first; slot < end; slot += heap.RefBytes {
		if *h.At(slot) != 0 {
			stack = append(stack, slot)
		}
	}
	w.queue.Stack = stack
}

func (w *worker) scan(r heap.Ref, class heap.Class) {
	first, end := w.h.SlotsAs(r, class)
	if end-first > gang.LongArray {
		w.queue.Split(gang.Slots{First: first, End: end})
		w.shared = true
	} else {
		w.push(first, end)
	}
}

// mark keeps r where it is, unless it is marked already.
func (w *worker) mark(r heap.Ref) {
	word, bit := &w.marks[r/heap.WordCells], r%heap.WordCells
	marked := atomic.LoadUint64(word)
	if marked>>bit&1 != 0 {
		return
	}
	class := w.h.Class(r)
	size := w.h.SizeAs(r, class)
	if heap.Cells(bit)+size < heap.WordCells && !w.shared {
		*word = marked | (1<<(size%heap.WordCells)-1)<<bit
	} else if !w.marks.ClaimShared(heap.Span{Start: r, End: r.Plus(size)}) {
		return
	}
	w.marked += size
	w.scan(r, class)
}

// evacuate returns where r is to be found from now on. Workers race for it by a CAS on its mark word.
func (w *worker) evacuate(r heap.Ref) heap.Ref {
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
	source := &w.s.blocks[blockOf(r)]
	if source.kind == large {
		return w.evacuateLarge(r, mark, size)
	}
	to := w.buffer.Free.Start
	if size <= w.buffer.Free.Cells() {
		w.buffer.Free.Start = to.Plus(size)
	} else if to = w.buffer.Take(size); to == 0 {
		return w.stay(r, mark)
	}
	if !w.shared {
		*h.Mark(r) = mark.ForwardTo(to)
	} else if !w.install(r, mark, mark.ForwardTo(to)) {
		w.buffer.Undo(heap.Span{Start: to, End: to.Plus(size)})
		return w.evacuate(r)
	}
	w.copied += size
	if source.live == 0 {
		w.copiedNew += size
	}
	*h.Mark(to) = mark
	if size <= heap.SmallCells {
		h.CopySmall(to, r, size)
	} else {
		h.Move(to+1, heap.Span{Start: r + 1, End: r.Plus(size)})
	}
	w.scan(to, class)
	return to
}

func (w *worker) install(r heap.Ref, old, next heap.Mark) bool {
	if w.s.rt.Chaos.Fault == vm.FaultRacyForwarding {
		runtime.Gosched()
		*w.h.Mark(r) = next
		return true
	}
	return w.h.Mark(r).Replace(old, next)
}

// evacuateLarge is for the last resort, which has one worker.
func (w *worker) evacuateLarge(r heap.Ref, mark heap.Mark, size heap.Cells) heap.Ref {
	to := w.s.takePages(size, 0)
	if to == 0 {
		return w.stay(r, mark)
	}
	w.h.Move(to, heap.Span{Start: r, End: r.Plus(size)})
	*w.h.Mark(r) = mark.ForwardTo(to)
	w.marks.Set(heap.Span{Start: to, End: to.Plus(size)})
	w.copied += size
	w.scan(to, w.h.Class(to))
	return to
}

// stay marks an object that there is no room to copy, and keeps other workers from copying it.
func (w *worker) stay(r heap.Ref, mark heap.Mark) heap.Ref {
	if !w.h.Mark(r).Replace(mark, mark|heap.Stayed) {
		return w.evacuate(r)
	}
	w.stayed = append(w.stayed, r)
	w.mark(r)
	return r
}

// Take implements plab.Space with a free block, or else a hole.
func (w *worker) Take(_ int, least, _ heap.Cells) (next heap.Span) {
	s := w.s
	if !w.noBlocks {
		s.mu.Lock()
		next = s.takeFree(s.spared)
		w.noBlocks = next.Empty()
		if !w.noBlocks {
			s.blocks[blockOf(next.Start)].forCollector = true
		}
		s.mu.Unlock()
	}
	if last := len(w.holes) - 1; next.Empty() && last >= 0 && least <= w.holes[last].Cells() {
		next, w.holes = w.holes[last], w.holes[:last]
	}
	return next
}

// Return implements plab.Space. The sweep finds what is left unmarked.
func (w *worker) Return(int, heap.Span) {}

// finish is called once no worker has any work left.
func (w *worker) finish() {
	w.buffer.Drain(w.marks.SetShared)
	for _, r := range w.stayed {
		*w.h.Mark(r) &^= heap.Stayed
	}
	w.stayed, w.holes, w.noBlocks = w.stayed[:0], nil, false
}
