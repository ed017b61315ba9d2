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
	return m.load(object, uintptr(i)+firstField, false)
}

// LoadAt returns element i of an array of references, through the collector's barrier.
func (m *Mutator) LoadAt(array Ref, i int) Ref {
	return m.load(array, uintptr(i)+firstItem, true)
}

// Store sets an instance's reference number i, through the collector's barrier.
func (m *Mutator) Store(object Ref, i int, value Ref) {
	m.store(object, uintptr(i)+firstField, value, false)
}

// StoreAt sets element i of an array of references, through the collector's barrier.
func (m *Mutator) StoreAt(array Ref, i int, value Ref) {
	m.store(array, uintptr(i)+firstItem, value, true)
}

func atSlot(object Ref, n uintptr, access func(slot uintptr)) { access(uintptr(object)*2 + n) }

func (m *Mutator) load(object Ref, n uintptr, inArray bool) (r Ref) {
	atSlot(object, n, func(slot uintptr) {
		if inArray && n-firstItem >= uintptr((*heap.Header)(m.t.Address(uintptr(object)*8)).Length) {
			panic("array index out of bounds")
		}
		r = Ref(heap.LoadRef((*heap.Ref)(m.t.Address(slot * 4))))
		if m.t.Moving != nil && *(*byte)(unsafe.Add(unsafe.Pointer(m.t.Moving), r>>vm.MovingShift)) != 0 {
			r = m.loadSlow(object, slot, inArray)
		}
	})
	return
}

//go:noinline
func (m *Mutator) loadSlow(object Ref, slot uintptr, inArray bool) Ref {
	return Ref(m.t.LoadSlow(heap.Slot(slot * 4)))
}

func (m *Mutator) store(object Ref, n uintptr, value Ref, inArray bool) {
	atSlot(object, n, func(slot uintptr) {
		if inArray && n-firstItem >= uintptr((*heap.Header)(m.t.Address(uintptr(object)*8)).Length) {
			panic("array index out of bounds")
		}
		t := &m.t
		path := t.Path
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
		} else {
			if path != vm.PathSATB && heap.LoadByte((*byte)(unsafe.Add(unsafe.Pointer(t.Cards), slot>>slotsToCards))) != vm.CardDirty &&
				heap.Ref(Ref(slot/2)^value)&t.RegionMask != 0 && value != 0 {
				goto slow
			}
			if path != vm.PathCardFilter {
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
		m.storeSlow(object, slot, value, inArray)
	})
}

//go:noinline
func (m *Mutator) storeSlow(object Ref, slot uintptr, value Ref, inArray bool) {
	m.t.StoreSlow(heap.Slot(slot*4), heap.Ref(value))
}
