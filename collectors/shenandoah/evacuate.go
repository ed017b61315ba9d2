package shenandoah

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// The sizes of copy buffers. Mutators may be many, and each copies little.
const (
	workerBufferCells  = 4096
	mutatorBufferCells = 512
)

// copyBuffer is one thread's room for copies. With the zero value each is placed by itself.
type copyBuffer struct {
	free   heap.Span
	cells  heap.Cells // of each refill
	copied heap.Cells
	shared allocators.Counters
	_      [64]byte
}

// retire leaves the rest of a buffer walkable, and counts what it copied.
func (c *collector) retire(b *copyBuffer) {
	c.rt.Heap.Fill(b.free)
	c.copied.Add(b.copied.Bytes())
	b.free, b.copied = heap.Span{}, 0
}

// takeSlow returns n cells that b does not have, or 0.
func (c *collector) takeSlow(b *copyBuffer, n heap.Cells) heap.Ref {
	if c.rt.PromotionFails() {
		return 0
	}
	if n > b.cells/8 { // a refill could waste as much
		return c.copies.Take(&b.shared, n, n).Start
	}
	c.retire(b)
	b.free = c.copies.Take(&b.shared, n, b.cells)
	if b.free.Empty() {
		return 0
	}
	return b.free.Cut(n).Start
}

func (c *collector) isMoving(r heap.Ref) bool { return c.moving[r>>vm.MovingShift] != 0 }

func (c *collector) setMoving(r *region, value byte) {
	for i := r.Start >> vm.MovingShift; i < r.End>>vm.MovingShift; i++ {
		c.moving[i] = value
	}
}

// resolve returns the copy of r, or r if it has none.
func (c *collector) resolve(r heap.Ref) heap.Ref {
	if mark := c.rt.Heap.Mark(r).Load(); mark.Forwarded() {
		return mark.Forwardee()
	}
	return r
}

// copy returns the one copy of r, or 0 if there is none and no room to make it. The caller holds
// copying for reading and is not barred, or has the world stopped.
func (c *collector) copy(b *copyBuffer, r heap.Ref) heap.Ref {
	h := c.rt.Heap
	mark := h.Mark(r).Load()
	if mark.Forwarded() {
		return mark.Forwardee()
	}
	size, to := h.Size(r), b.free.Start
	if size <= b.free.Cells() {
		b.free.Start = to.Plus(size)
	} else {
		to = c.takeSlow(b, size)
	}
	if to == 0 {
		return 0
	}
	*h.Mark(to) = mark
	if size <= heap.SmallCells {
		h.CopySmall(to, r, size)
	} else {
		h.Move(to+1, heap.Span{Start: r + 1, End: r.Plus(size)})
	}
	if b.cells != workerBufferCells || r%251 == 0 { // a worker copies too much to be delayed each time
		c.rt.Jitter()
	}
	if c.rt.Chaos.Fault == vm.FaultRacyForwarding {
		mark = h.Mark(r).Load()
	}
	if h.Mark(r).Replace(mark, mark.ForwardTo(to)) {
		b.copied += size
		return to
	}
	c.undo(b, heap.Span{Start: to, End: to.Plus(size)})
	return c.copy(b, r)
}

// undo drops a copy that another thread was quicker to make.
func (c *collector) undo(b *copyBuffer, lost heap.Span) {
	if lost.End == b.free.Start && c.number(lost.Start) == c.number(lost.End) {
		b.free.Start = lost.Start
	} else {
		c.rt.Heap.Fill(lost)
	}
}

// copyOrBar returns the copy of r. With no room for one it bars copying, and may return r itself.
func (c *collector) copyOrBar(b *copyBuffer, r heap.Ref) (to heap.Ref) {
	copyIt := func() bool {
		to = c.copy(b, r)
		return to != 0
	}
	if c.unlessBarred(copyIt) {
		return to
	}
	return c.resolve(r)
}

// unlessBarred runs some copying, and reports whether it succeeded. If not, no thread is in the middle
// of a copy, and none will start one before the next pause.
func (c *collector) unlessBarred(copying func() bool) bool {
	c.copying.RLock()
	barred := c.barred
	copied := !barred && copying()
	c.copying.RUnlock()
	if !copied && !barred {
		c.copying.Lock()
		c.barred = true
		c.copying.Unlock()
	}
	return copied
}

// LoadSlow implements vm.SlowLoader with the load-reference barrier.
func (c *collector) LoadSlow(t *vm.Thread, slot *heap.Ref, r heap.Ref) heap.Ref {
	if c.rt.Chaos.Fault == vm.FaultNoLoadBarrier {
		return r
	}
	to := c.resolve(r)
	switch {
	case to != r:
	case t != nil:
		to = c.copyOrBar(&localOf(t).copies, r)
	default:
		var none copyBuffer
		to = c.copyOrBar(&none, r)
		c.retire(&none)
	}
	mend(slot, r, to)
	return to
}

// mend points a slot at a copy, unless a mutator has stored something else there.
func mend(slot *heap.Ref, r, to heap.Ref) {
	atomic.CompareAndSwapUint32((*uint32)(slot), uint32(r), uint32(to))
}

// startEvacuation follows a complete marking, with the world stopped and every region walkable. It makes
// trash of what is dead, chooses the collection set, and returns the bytes in use there.
func (c *collector) startEvacuation(event *vm.Collection) (setBytes int64) {
	c.marksComplete = true
	survey := &c.heuristics.survey
	survey.reset(c.freeBytes())
	for r := range c.inUse() {
		used := r.Used()
		live := c.live[r.number] + heap.Cells(used.End-max(used.Start, c.tops[r.number]))
		survey.markedBytes += c.live[r.number].Bytes()
		r.updateTop = used.End
		switch {
		case r.kind == humongous && r.object != r.Start && c.regionOf(r.object).kind == humongous:
			// The object counts as live where it starts.
		case live == 0:
			survey.deadBytes += used.Bytes()
			c.discard(r)
		case r.kind == regular:
			survey.add(r.number, live.Bytes(), used.Bytes()-live.Bytes())
		}
	}
	event.Phase("Count live data", 1)

	for number := range c.heuristics.chooseSet() {
		r := c.region(number)
		r.kind = collected
		c.setMoving(r, 1)
		c.set = append(c.set, r)
		setBytes += r.Used().Bytes()
		r.updateTop = 0
	}
	c.eden.resumeIn(c.eden.current)
	c.copies.resumeIn(c.copies.current)
	c.copiesResumed = c.copies.current
	c.stage = evacuating
	c.rt.SetBarrier(vm.Barrier{Moving: &c.moving[0]})
	event.Phase("Choose collection set", 1)
	return setBytes
}

// evacuate copies what is live in a region of the set, and reports whether there was room.
func (c *collector) evacuate(b *copyBuffer, r *region) bool {
	h, fits := c.rt.Heap, true
	c.liveRuns(r, r.Used().End, func(run heap.Span) {
		for object := run.Start; fits && object < run.End; {
			class, size := h.Parse(object)
			fits = class.IsFiller() || c.copy(b, object) != 0
			object = object.Plus(size)
		}
	})
	return fits
}

func (c *collector) evacuateConcurrently(t *background.Thread) {
	for ; c.evacuated < len(c.set); c.evacuated++ {
		r := c.set[c.evacuated]
		if !c.unlessBarred(func() bool { return c.evacuate(&c.buffers[0], r) }) {
			return
		}
		c.pacer.earn(r.Used().Cells())
		t.Poll()
	}
}

// evacuateStopped finishes the evacuation on all workers, and reports whether there was room.
func (c *collector) evacuateStopped(event *vm.Collection) bool {
	var failed atomic.Bool
	rest := c.set[c.evacuated:]
	c.gang.Each(len(rest), func(worker, i int) {
		if !failed.Load() && !c.evacuate(&c.buffers[worker], rest[i]) {
			failed.Store(true)
		}
	})
	for i := range c.buffers {
		c.retire(&c.buffers[i])
	}
	event.Phase("Evacuate", c.gang.Size())
	return !failed.Load()
}
