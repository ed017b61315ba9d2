package g1

import (
	"runtime"
	"slices"
	"time"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/evacuate"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// evacuator copies the live objects out of the regions whose role is evacuating. It works as package
// evacuate does, but looks up every reference's role, and keeps the remembered sets as it goes.
type evacuator struct {
	pool    *gang.Pool[heap.Slot]
	workers []*worker
	// survivorLimit is the most survivor regions there may be during this pause, those being emptied included.
	survivorLimit int
	// set and runs are kept only for their capacity.
	set  []*region
	runs []heap.Span
}

// tally is what one worker, or all of them, did in a pause.
type tally struct {
	ages policy.AgeTable
	// Bytes copied, by the kind of region that they left.
	fromEden, fromSurvivor, fromOld int64
	stayed                          int64 // bytes that could not be copied
	overflow                        bool
	// scanning is the part of working that went to cards.
	scanning, working time.Duration
}

func (t *tally) copied() int64 { return t.fromEden + t.fromSurvivor + t.fromOld }

// destination is a worker's way into survivor or old regions.
type destination struct {
	evacuate.Buffer
	space evacuate.Destination
}

// worker is one GC thread's part of an evacuation.
type worker struct {
	layout
	h             heap.Heap
	threshold     int
	survivor, old destination
	tally

	id      int
	g       *collector
	queue   *gang.Queue[heap.Slot]
	shared  bool
	racy    bool // see vm.FaultRacyForwarding
	started time.Duration
	_       [64]byte
}

// chainSpace lets copy buffers come from a chain of regions.
type chainSpace struct {
	g     *collector
	chain *allocators.Chain
}

func (s chainSpace) Take(_ int, least, most heap.Cells) heap.Span {
	return s.chain.Take(new(allocators.Counters), least, most)
}

func (s chainSpace) Return(worker int, rest heap.Span) {
	evacuate.BumpSpace{Bump: s.g.regionOf(rest.Start).Bump, Heap: s.g.rt.Heap}.Return(worker, rest)
}

func newEvacuator(g *collector) *evacuator {
	e := &evacuator{pool: gang.NewPool[heap.Slot](g.gang)}
	for id := range g.gang.Size() {
		w := &worker{layout: g.layout, h: g.rt.Heap, id: id, g: g, queue: e.pool.Queue(id),
			shared: g.gang.Size() > 1, racy: g.rt.Chaos.Fault == vm.FaultRacyForwarding}
		w.survivor.space.Space, w.old.space.Space = chainSpace{g, g.survivor}, chainSpace{g, g.old}
		e.workers = append(e.workers, w)
	}
	return e
}

// run evacuates what the roots and the runs of cards lead to, with the world stopped.
func (e *evacuator) run(runs []heap.Span, threshold int, bufferCells heap.Cells) (total tally) {
	buffers := evacuate.Buffers{Cells: bufferCells, Bypass: bufferCells / 10}
	for _, w := range e.workers {
		w.tally, w.threshold, w.survivor.space.Buffers, w.old.space.Buffers = tally{}, threshold, buffers, buffers
	}
	dirty := cards.Runs{All: runs}
	e.pool.Run(func(id int) {
		w := e.workers[id]
		w.started = host.Now()
		if id == 0 {
			w.g.rt.Roots(w.updateRoot)
		}
		for claim := dirty.Claim(); len(claim) > 0; claim = dirty.Claim() {
			w.scanCards(claim)
		}
	}, func(id int) {
		e.workers[id].drain(0)
	}, func(id int, piece gang.Slots) {
		e.workers[id].scan(0, piece.First, piece.End)
	}, func(id int) {
		e.workers[id].finish()
	})

	for _, w := range e.workers {
		w.g.gang.Copied(w.id, w.copied())
		for age, bytes := range w.ages {
			total.ages[age] += bytes
		}
		total.fromEden += w.fromEden
		total.fromSurvivor += w.fromSurvivor
		total.fromOld += w.fromOld
		total.stayed += w.stayed
		total.scanning += w.scanning
		total.working += w.working
		total.overflow = total.overflow || w.overflow
	}
	return total
}

func (w *worker) updateRoot(root *heap.Ref) {
	switch role := w.role(*root); {
	case role&evacuating != 0:
		*root = w.forward(*root)
	case role&watched != 0:
		w.g.regionOf(*root).referenced.Store(true)
	}
}

func (w *worker) scanCards(runs []heap.Span) {
	start := host.Now()
	for _, run := range runs {
		w.g.index.Scan(run, w.scan)
	}
	w.scanning += host.Now() - start
	w.drain(gang.Batch) // what is left keeps the prefetching going into the next claim
}

// scan adds the slots that refer into the collection set, and remembers those that refer to other
// regions with a role. Which do is unpredictable, so it branches only once a card.
func (w *worker) scan(_ heap.Ref, first, end heap.Slot) {
	h, l, n := w.h, w.layout, len(w.queue.Stack)
	stack := slices.Grow(w.queue.Stack, int(end-first)/heap.RefBytes)
	stack = stack[:cap(stack)]
	for first < end {
		stop, seen := min(end, first|(vm.CardBytes-1)+1), role(0)
		for slot := first; slot < stop; slot += heap.RefBytes {
			role := l.role(*h.At(slot))
			stack[n] = slot
			n += int(role & evacuating)
			seen |= role
		}
		if seen >= watched {
			w.remember(first, stop, seen)
		}
		first = stop
	}
	w.queue.Stack = stack[:n]
}

// remember notes that some slots refer to the watched objects and groups in seen.
func (w *worker) remember(first, end heap.Slot, seen role) {
	g, own := w.g, w.role(first.Cell())
	inOld := own&(young|evacuating) == 0
	if groups := seen & anyGroup &^ own; groups != 0 && inOld {
		for card := first.Cell() / cards.Cells; card <= (end-1).Cell()/cards.Cells; card++ {
			g.remember(card, groups)
		}
	}
	for slot := first; seen&watched != 0 && slot < end; slot += heap.RefBytes {
		if target := *w.h.At(slot); w.role(target)&watched != 0 {
			r := g.regionOf(target)
			if !r.referenced.Load() {
				r.referenced.Store(true)
			}
			if inOld && r.oldSlots.Load() <= maxWatchedSlots {
				r.oldSlots.Add(1)
				g.dirty.Dirty(slot)
			}
		}
	}
}

// drain works until fewer than keep slots are on the stack, or with 0 until the queue is empty.
func (w *worker) drain(keep int) {
	h, l, q := w.h, w.layout, w.queue
	for len(q.Stack) >= keep && !q.Empty() {
		batch, ahead := q.Next()
		for i := 0; i < max(len(batch), len(ahead)); i += gang.Burst {
			heap.PrefetchTargets(h.Base, gang.BurstAt(ahead, i))
			for _, slot := range gang.BurstAt(batch, i) {
				to := w.forward(*h.At(slot))
				*h.At(slot) = to
				if l.role(to)&^l.role(slot.Cell())&young != 0 {
					w.g.dirty.Dirty(slot)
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

	into, counter := &w.survivor, &w.fromSurvivor
	if w.role(r)&young == 0 {
		into, counter = &w.old, &w.fromOld
	} else {
		if mark.Age() == 0 {
			counter = &w.fromEden
		}
		if mark.Age() >= w.threshold {
			into = &w.old
		}
	}
	to := into.Free.Start
	if size <= into.Free.Cells() {
		into.Free.Start = to.Plus(size)
	} else if to, into = w.allocate(into, size); to == 0 {
		return w.stay(r, mark)
	}

	if !w.shared {
		*h.Mark(r) = mark.ForwardTo(to)
	} else if w.racy {
		runtime.Gosched()
		*h.Mark(r) = mark.ForwardTo(to)
	} else if !h.Mark(r).Replace(mark, mark.ForwardTo(to)) {
		into.Undo(into.space, w.id, heap.Span{Start: to, End: to.Plus(size)})
		return w.forward(r)
	}
	*counter += size.Bytes()
	if into == &w.survivor {
		if mark.Age() < policy.MaxAge {
			mark += heap.AgeOne
		}
		w.ages[mark.Age()] += size.Bytes()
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
	seen := role(0)
	for slot := first; slot < end; slot += heap.RefBytes {
		role := w.role(*h.At(slot))
		if seen |= role; role&evacuating != 0 {
			w.queue.Stack = append(w.queue.Stack, slot)
		}
	}
	if seen >= watched {
		w.remember(first, end, seen)
	}
	return to
}

// allocate finds room for an object that missed its buffer, in old if the survivor regions have none.
func (w *worker) allocate(preferred *destination, size heap.Cells) (heap.Ref, *destination) {
	if preferred == &w.survivor {
		if to := w.survivor.Refill(w.survivor.space, w.id, size); to != 0 {
			return to, &w.survivor
		}
		w.overflow, w.threshold = true, 0 // it promotes all that it meets from now on
		if size <= w.old.Free.Cells() {
			return w.old.Free.Cut(size).Start, &w.old
		}
	}
	if w.g.rt.PromotionFails() {
		return 0, nil
	}
	return w.old.Refill(w.old.space, w.id, size), &w.old
}

// stay leaves an object where it is, and goes on tracing through it.
func (w *worker) stay(r heap.Ref, mark heap.Mark) heap.Ref {
	if !w.h.Mark(r).Replace(mark, mark|heap.Stayed) {
		return w.forward(r)
	}
	w.g.regionOf(r).failed.Store(true)
	w.stayed += w.h.Size(r).Bytes()
	first, end := w.h.Slots(r)
	w.scan(r, first, end)
	return r
}

// finish runs once all scanning is over, so that no card scan meets an object that was copied in this pause.
func (w *worker) finish() {
	w.survivor.Retire(w.survivor.space, w.id)
	w.old.Retire(w.old.space, w.id)
	for _, span := range w.old.Filled {
		w.g.index.Record(span)
	}
	w.survivor.Filled, w.old.Filled = w.survivor.Filled[:0], w.old.Filled[:0]
	w.working = host.Now() - w.started
}
