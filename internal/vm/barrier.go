package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
)

// Barrier is what loads and stores of references do. With the zero value they do no more. Every test
// described here is inline; only a load or store that fails one calls the collector.
type Barrier struct {
	Store StoreBarrier
	// Cards has a byte for every CardBytes of the arena, for CardMarking and CardFilter.
	Cards *byte
	// RegionCells is the size of a region, for CardFilter: a power of two, or 0 if there are none.
	RegionCells heap.Cells
	// Unlogged is for SlotLogging.
	Unlogged heap.SlotBitmap
	// SATB hands every reference that a store overwrites to the SATBMarker. It goes with NoBarrier or
	// CardFilter.
	SATB bool
	// Moving has a byte for every 1<<MovingShift cells of the arena, and changes only in pauses. A
	// loaded reference goes to SlowLoader.LoadSlow unless its byte is 0, as that of null must be.
	Moving *byte
	// Coloured says that a slot has a colour in its ColourBits. A store adds Colour. A load takes it off,
	// and goes to LoadSlow if that leaves a colour on anything but null; the runtime makes Moving say so.
	// Roots have no colour and no load barrier. It goes with SlotLogging, and the collector is a Decoder.
	Coloured bool
	Colour   heap.Ref
}

// StoreBarrier is how a collector learns of stores.
type StoreBarrier uint8

// The store barriers.
const (
	NoBarrier StoreBarrier = iota
	// CardMarking makes the card CardDirty after the store. Cards must be Runtime.CardTable.
	CardMarking
	// CardFilter leaves a store to SlowStorer.StoreSlow, unless its card is CardDirty, or the value
	// is null or in the slot's own region.
	CardFilter
	// SlotLogging leaves a store to SlowStorer.StoreSlow if the slot's bit in Unlogged is set.
	SlotLogging
)

// Cards, as the barrier sees them.
const (
	CardShift      = 9
	CardBytes      = 1 << CardShift
	CardDirty byte = 1
)

// MovingShift gives a byte of Barrier.Moving to every 256 KiB.
const MovingShift = 15

// ColourBits are those of a slot that a coloured barrier takes. The rest address 8 GiB.
const ColourBits heap.Ref = 3 << 30

// StorePath chooses among the inline paths of a store. One comparison with 0 finds either of the
// first two.
type StorePath int8

// The paths.
const (
	PathCardMark StorePath = 1 - iota
	PathPlain
	PathSlotFilter
	PathCardFilter
	PathCardFilterSATB
	PathSATB
)

// satbRefs is the size of a thread's SATB buffer, as G1SATBBufferSize.
const satbRefs = 1024

// InlineBarrier is a Barrier in the form that a thread's fast paths read.
type InlineBarrier struct {
	Path StorePath
	// RegionMask has the bits of a Ref that number its region.
	RegionMask heap.Ref
	// AddressMask has those that are not a colour.
	Colour, AddressMask heap.Ref
	// FirstSuspect is the lowest loaded value that is looked up in Moving.
	FirstSuspect heap.Ref
	Cards        *byte
	Unlogged     *uint64
	Moving       *byte
	// SATBFree entries at the start of SATBBuffer are unused. At 0 a store takes the slow path.
	SATBFree   uintptr
	SATBBuffer *[satbRefs]heap.Ref
}

// MayMove reports whether r needs the load barrier's slow path. Moving must be set.
func (b *Barrier) MayMove(r heap.Ref) bool {
	return *(*byte)(unsafe.Add(unsafe.Pointer(b.Moving), r>>MovingShift)) != 0
}

// SetBarrier changes what loads and stores do, from a constructor or with the world stopped.
func (rt *Runtime) SetBarrier(b Barrier) {
	switch {
	case b.Store == CardMarking && b.Cards != unsafe.SliceData(rt.cards):
		panic("a barrier that marks cards must use Runtime.CardTable")
	case b.SATB && b.Store != NoBarrier && b.Store != CardFilter:
		panic("SATB goes only with NoBarrier or CardFilter")
	}
	if b.Coloured {
		if b.Moving = rt.barrier.Moving; b.Moving == nil {
			b.Moving = wrongColours(rt.Span)
		}
	}
	rt.barrier = b
	for _, t := range rt.threads {
		t.adoptBarrier()
	}
}

// wrongColours returns a Moving that stops at each address of the heap that has any of the ColourBits.
func wrongColours(all heap.Span) *byte {
	const lowest = ^ColourBits + 1
	table := make([]byte, 1<<(32-MovingShift))
	for _, wrong := range []heap.Ref{lowest, lowest << 1, ColourBits} {
		for r := all.Start; r < all.End; r += 1 << MovingShift {
			table[(wrong|r)>>MovingShift] = 1
		}
	}
	return &table[0]
}

func (b *Barrier) path() StorePath {
	switch {
	case b.SATB && b.Store == CardFilter:
		return PathCardFilterSATB
	case b.SATB:
		return PathSATB
	}
	return [...]StorePath{PathPlain, PathCardMark, PathCardFilter, PathSlotFilter}[b.Store]
}

func (b *Barrier) regionMask() heap.Ref { return ^heap.Ref(max(1, b.RegionCells) - 1) }

func (t *Thread) adoptBarrier() {
	b := &t.Runtime.barrier
	t.Path, t.RegionMask = b.path(), b.regionMask()
	t.Cards, t.Unlogged, t.Moving = b.Cards, unsafe.SliceData(b.Unlogged), b.Moving
	t.Colour, t.AddressMask = b.Colour, ^heap.Ref(0)
	if b.Coloured {
		t.AddressMask, t.FirstSuspect = ^ColourBits, ^ColourBits+1
	}
}

// needsCollector is the fast path's filter, spelled out.
func (b *Barrier) needsCollector(slot heap.Slot, value heap.Ref) bool {
	switch b.Store {
	case CardFilter:
		return heap.LoadByte(b.card(slot)) != CardDirty && value != 0 && (slot.Cell()^value)&b.regionMask() != 0
	case SlotLogging:
		return b.Unlogged.Has(slot)
	}
	return false
}

func (b *Barrier) card(slot heap.Slot) *byte {
	return (*byte)(unsafe.Add(unsafe.Pointer(b.Cards), slot>>CardShift))
}

// StoreSlow does any store, with the whole barrier.
func (t *Thread) StoreSlow(slot heap.Slot, value heap.Ref) {
	b := &t.Runtime.barrier
	if b.SATB {
		if t.SATBBuffer != nil && t.SATBFree == 0 {
			t.BarrierSlows++
		}
		t.LogOverwritten(heap.LoadRef(t.At(slot)))
	}
	if b.needsCollector(slot, value) {
		t.BarrierSlows++
		t.Runtime.storer.StoreSlow(t, slot, value)
		return
	}
	heap.StoreRef(t.At(slot), value|b.Colour)
	if b.Store == CardMarking {
		heap.StoreByte(b.card(slot), CardDirty)
	}
}

// LogOverwritten puts a reference in the thread's SATB buffer, unless it is null.
func (t *Thread) LogOverwritten(r heap.Ref) {
	if t.SATBBuffer == nil {
		t.SATBBuffer, t.SATBFree = new([satbRefs]heap.Ref), satbRefs
	} else if t.SATBFree == 0 {
		t.flushSATB()
	}
	if r != 0 {
		t.SATBFree--
		t.SATBBuffer[t.SATBFree] = r
	}
}

func (t *Thread) flushSATB() {
	if t.SATBBuffer != nil && t.SATBFree < satbRefs {
		t.Runtime.Collector.(SATBMarker).Overwritten(t, t.SATBBuffer[t.SATBFree:])
		t.SATBFree = satbRefs
	}
}

// LoadSlow reads a slot again, which spares the fast path a register, with the whole barrier.
func (t *Thread) LoadSlow(slot heap.Slot) heap.Ref {
	rt := t.Runtime
	r := heap.LoadRef(t.At(slot))
	if rt.barrier.Moving == nil || !rt.barrier.MayMove(r^t.Colour) {
		return r & t.AddressMask
	}
	t.BarrierSlows++
	return rt.loader.LoadSlow(t, t.At(slot), r)
}

// LoadRoot reads a handle through the load barrier, for any running thread.
func (rt *Runtime) LoadRoot(root *heap.Ref) heap.Ref {
	r := heap.LoadRef(root)
	if rt.barrier.Moving != nil && !rt.barrier.Coloured && rt.barrier.MayMove(r) {
		return rt.loader.LoadSlow(nil, root, r)
	}
	return r
}

// MovesBesideMutators reports whether the load barrier would stop at any object. The world must be stopped.
func (rt *Runtime) MovesBesideMutators() bool {
	for r := rt.Span.Start; rt.barrier.Moving != nil && r < rt.Span.End; r += 1 << MovingShift {
		if rt.barrier.Coloured || rt.barrier.MayMove(r) {
			return true
		}
	}
	return false
}

// Target is Current for the reference in a slot.
func (rt *Runtime) Target(slot heap.Slot) heap.Ref {
	if rt.barrier.Coloured {
		return rt.Collector.(Decoder).Decode(slot)
	}
	return rt.Current(*rt.Heap.At(slot))
}

// Current returns the copy of r that the program would use, and makes none. The world must be stopped.
func (rt *Runtime) Current(r heap.Ref) heap.Ref {
	if rt.barrier.Moving == nil || rt.barrier.Coloured || !rt.Span.Has(r) || !rt.barrier.MayMove(r) {
		return r
	}
	if mark := *rt.Heap.Mark(r); mark.Forwarded() {
		return mark.Forwardee()
	}
	return r
}
