package mutator

import (
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Here a slot is numbered from the start of the arena, so that one instruction finds it and one more
// its card. These are the numbers within an object.
const (
	firstField   = heap.FieldsOffset / heap.RefBytes
	firstItem    = heap.ItemsOffset / heap.RefBytes
	slotsToCards = vm.CardShift - 2
)

// Load returns an instance's reference number i, through the collector's barrier.
func (m *Mutator) Load(object Ref, i int) Ref {
	return m.load(object, i, firstField, m.t.Moving != nil)
}

// LoadAt returns element i of an array of references, through the collector's barrier.
func (m *Mutator) LoadAt(array Ref, i int) Ref { return m.load(array, i, firstItem, m.t.Moving != nil) }

// Store sets an instance's reference number i, through the collector's barrier.
func (m *Mutator) Store(object Ref, i int, value Ref) {
	m.store(object, i, firstField, value, m.t.Path)
}

// StoreAt sets element i of an array of references, through the collector's barrier.
func (m *Mutator) StoreAt(array Ref, i int, value Ref) { m.store(array, i, firstItem, value, m.t.Path) }

func atSlot(object, n uintptr, access func(slot uintptr)) { access(object + n) }

// load is the load barrier of vm.Barrier, inline.
func (m *Mutator) load(object Ref, i int, first uintptr, barrier bool) (r Ref) {
	atSlot(uintptr(object)*2, first+uintptr(i), func(slot uintptr) {
		t := &m.t
		if first == firstItem && uint(i) >= uint((*heap.Header)(t.Address(uintptr(object)*8)).Length) {
			panic(m.badIndex(object, i))
		}
		if heap.PlainOrder {
			r = *(*Ref)(t.Address(slot * 4))
		} else {
			r = Ref(heap.LoadRef((*heap.Ref)(t.Address(slot * 4))))
		}
		if barrier {
			for m.cold.Load() {
			}
			if r ^= Ref(t.Colour); r >= Ref(t.FirstSuspect) {
				if *(*byte)(unsafe.Add(unsafe.Pointer(t.Moving), uintptr(r)>>vm.MovingShift)) != 0 {
					r = m.loadSlow(object, i, first)
				}
				r &= Ref(t.AddressMask)
			}
		}
	})
	return
}

//go:noinline
func (m *Mutator) loadSlow(object Ref, i int, first uintptr) Ref {
	if m.t.Checked {
		m.checkSlot(object, i, first)
	}
	return Ref(m.t.LoadSlow(slotOf(object, i, first)))
}

func slotOf(object Ref, i int, first uintptr) heap.Slot {
	return heap.Ref(object).Slot() + heap.Slot(first+uintptr(i))*heap.RefBytes
}

// store is vm.Barrier, inline. The plain store and the card mark come first, and share their test. Where
// accesses are plain it spells them out, since even an inlined call would leave a no-op there.
func (m *Mutator) store(object Ref, i int, first uintptr, value Ref, path vm.StorePath) {
	atSlot(uintptr(object)*2, first+uintptr(i), func(slot uintptr) {
		t := &m.t
		if first == firstItem && uint(i) >= uint((*heap.Header)(t.Address(uintptr(object)*8)).Length) {
			panic(m.badIndex(object, i))
		}
		if path >= vm.PathPlain {
			if heap.PlainOrder {
				*(*Ref)(t.Address(slot * 4)) = value
			} else {
				heap.StoreRef((*heap.Ref)(t.Address(slot*4)), heap.Ref(value))
			}
			if path != vm.PathPlain {
				if heap.PlainOrder {
					*t.DirtyCard(slot >> slotsToCards) = vm.CardDirty
				} else {
					heap.StoreByte(t.DirtyCard(slot>>slotsToCards), vm.CardDirty)
				}
			}
			return
		}
		if path == vm.PathSlotFilter {
			if atomic.LoadUint64((*uint64)(unsafe.Add(unsafe.Pointer(t.Unlogged), slot/heap.WordSlots*8)))&(1<<(slot%heap.WordSlots)) != 0 {
				goto slow
			}
			value |= Ref(t.Colour)
		} else {
			// Unless the card is dirty, a reference into another region is the collector's business.
			if path != vm.PathSATB && heap.LoadByte((*byte)(unsafe.Add(unsafe.Pointer(t.Cards), slot>>slotsToCards))) != vm.CardDirty &&
				heap.Ref(Ref(slot/2)^value)&t.RegionMask != 0 && value != 0 {
				goto slow
			}
			if path != vm.PathCardFilter { // SATB
				if t.SATBFree == 0 {
					goto slow
				}
				if old := heap.LoadRef((*heap.Ref)(t.Address(slot * 4))); old != 0 {
					t.SATBFree--
					*(*heap.Ref)(unsafe.Add(unsafe.Pointer(t.SATBBuffer), t.SATBFree*4)) = old
				}
			}
		}
		heap.StoreRef((*heap.Ref)(t.Address(slot*4)), heap.Ref(value))
		return
	slow:
		for m.cold.Load() {
		}
		m.storeSlow(object, i, first, value)
	})
}

//go:noinline
func (m *Mutator) storeSlow(object Ref, i int, first uintptr, value Ref) {
	if m.t.Checked {
		m.checkSlot(object, i, first)
		m.checkValue(value)
	}
	m.t.StoreSlow(slotOf(object, i, first), heap.Ref(value))
}
