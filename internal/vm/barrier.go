package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
)

// Barrier is what a thread's loads and stores of references do. With the zero value they do no more.
type Barrier struct {
	// Cards has a byte for every CardBytes of the arena.
	Cards *byte
	// Filter sends a store to SlowStorer.StoreSlow unless its card is CardDirty.
	Filter bool
	// Dirties makes the card CardDirty after the store. It excludes Filter, and Cards must be
	// Runtime.CardTable.
	Dirties bool
	// Moving has a byte for every 1<<MovingShift cells of the arena, and changes only in pauses. A
	// loaded reference goes to SlowLoader.LoadSlow unless its byte is 0, as that of null must be.
	Moving *byte
}

// Cards, as the barrier sees them.
const (
	CardShift      = 9
	CardBytes      = 1 << CardShift
	CardDirty byte = 1
)

// MovingShift gives a byte of Barrier.Moving to every 256 KiB.
const MovingShift = 15

// MayMove reports whether r needs the load barrier's slow path. Moving must be set.
func (b *Barrier) MayMove(r heap.Ref) bool {
	return *(*byte)(unsafe.Add(unsafe.Pointer(b.Moving), r>>MovingShift)) != 0
}

// SetBarrier changes what loads and stores do, from a constructor or with the world stopped.
func (rt *Runtime) SetBarrier(b Barrier) {
	if b.Dirties && b.Cards != unsafe.SliceData(rt.cards) {
		panic("a barrier that dirties cards must use Runtime.CardTable")
	}
	rt.barrier = b
	for _, t := range rt.threads {
		t.Barrier = b
	}
}

// StoreSlow hands a store to the collector.
func (t *Thread) StoreSlow(slot heap.Slot, value heap.Ref) {
	t.BarrierSlows++
	t.Runtime.storer.StoreSlow(t, slot, value)
}

// LoadSlow reads a slot again, which spares the fast path a register, and hands it to the collector.
func (t *Thread) LoadSlow(slot heap.Slot) heap.Ref {
	t.BarrierSlows++
	r := heap.LoadRef(t.At(slot))
	if !t.MayMove(r) {
		return r
	}
	return t.Runtime.loader.LoadSlow(t, t.At(slot), r)
}

// LoadRoot reads a handle through the load barrier, for any running thread.
func (rt *Runtime) LoadRoot(root *heap.Ref) heap.Ref {
	r := heap.LoadRef(root)
	if rt.barrier.Moving != nil && rt.barrier.MayMove(r) {
		return rt.loader.LoadSlow(nil, root, r)
	}
	return r
}

// Current returns the copy of r that the program would use, and makes none. The world must be stopped.
func (rt *Runtime) Current(r heap.Ref) heap.Ref {
	if rt.barrier.Moving == nil || !rt.Span.Has(r) || !rt.barrier.MayMove(r) {
		return r
	}
	if mark := *rt.Heap.Mark(r); mark.Forwarded() {
		return mark.Forwardee()
	}
	return r
}
