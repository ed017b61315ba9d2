package shenandoah

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/vm"
)

// The sizes of copy buffers. Mutators may be many, and each copies little.
var (
	workerBuffers  = plab.Sizes{Cells: 4096, Bypass: 513}
	mutatorBuffers = plab.Sizes{Cells: 512, Bypass: 65}
)

func (c *collector) newBuffer(sizes plab.Sizes) *plab.Buffer {
	space := plab.ChainSpace{Chain: c.copies, Heap: c.rt.Heap}
	return &plab.Buffer{Destination: plab.Destination{Space: space, Sizes: sizes}}
}

// retire leaves the rest of a buffer walkable, and counts what it copied.
func (c *collector) retire(b *plab.Buffer) {
	b.Drain(func(copies heap.Span) { c.copied.Add(copies.Bytes()) })
}

func (c *collector) isMoving(r heap.Ref) bool { return c.moving[r>>vm.MovingShift] != 0 }

func (c *collector) setMoving(r *region.Region, value byte) {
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
// copying for reading while copying is enabled, or has the world stopped.
func (c *collector) copy(b *plab.Buffer, r heap.Ref) heap.Ref {
	h := c.rt.Heap
	mark := h.Mark(r).Load()
	if mark.Forwarded() {
		return mark.Forwardee()
	}
	size := h.Size(r)
	if size > b.Free.Cells() && c.rt.PromotionFails() {
		return 0
	}
	to := b.Take(size)
	if to == 0 {
		return 0
	}
	*h.Mark(to) = mark
	if size <= heap.SmallCells {
		h.CopySmall(to, r, size)
	} else {
		h.Move(to+1, heap.Span{Start: r + 1, End: r.Plus(size)})
	}
	if b.Sizes != workerBuffers || r%251 == 0 { // a worker copies too much to be delayed each time
		c.rt.Jitter()
	}
	if c.rt.Chaos.Fault == vm.FaultRacyForwarding {
		mark = h.Mark(r).Load()
	}
	if h.Mark(r).Replace(mark, mark.ForwardTo(to)) {
		return to
	}
	b.Undo(heap.Span{Start: to, End: to.Plus(size)})
	return c.copy(b, r)
}

// copyOrBar returns the copy of r. With no room for one it bars copying, and may return r itself.
func (c *collector) copyOrBar(b *plab.Buffer, r heap.Ref) (to heap.Ref) {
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
	disabled := c.copyingDisabled
	copied := !disabled && copying()
	c.copying.RUnlock()
	if !copied && !disabled {
		c.copying.Lock()
		c.copyingDisabled = true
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
		to = c.copyOrBar(bufferOf(t), r)
	default:
		none := c.newBuffer(plab.Sizes{})
		to = c.copyOrBar(none, r)
		c.retire(none)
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
	survey := &c.heuristics.survey
	survey.reset(c.freeBytes())
	for r := range c.Tenured() {
		used := r.Used()
		live := c.Marking.Live(r)
		survey.markedBytes += c.Marking.Marked(r).Bytes()
		c.updateTops[r.Number] = used.End
		switch {
		case live == 0:
			survey.deadBytes += used.Bytes()
			c.Assign(r.Number, region.Trash)
		case r.Kind == region.Regular:
			survey.add(r.Number, live.Bytes(), used.Bytes()-live.Bytes())
		}
	}
	event.Phase("Count live data", 1)

	for number := range c.heuristics.chooseSet() {
		r := c.At(number)
		c.setMoving(r, 1)
		c.set = append(c.set, r)
		setBytes += r.Used().Bytes()
		c.updateTops[r.Number] = 0
	}
	c.resume(c.eden.Chain)
	c.copiesResumed = c.resume(c.copies)
	c.stage = evacuating
	c.rt.SetBarrier(vm.Barrier{Moving: &c.moving[0]})
	event.Phase("Choose collection set", 1)
	return setBytes
}

// evacuate copies what is live in a region of the set, and reports whether there was room.
func (c *collector) evacuate(b *plab.Buffer, r *region.Region) bool {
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
		if !c.unlessBarred(func() bool { return c.evacuate(c.buffers[0], r) }) {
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
		if !failed.Load() && !c.evacuate(c.buffers[worker], rest[i]) {
			failed.Store(true)
		}
	})
	for i := range c.buffers {
		c.retire(c.buffers[i])
	}
	event.Phase("Evacuate", c.gang.Size())
	return !failed.Load()
}
