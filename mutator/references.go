package mutator

import (
	"errors"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// As in compiled Java, an array index is checked, and that an object has the field is not.
var errIndex = errors.New("array index out of bounds")

// Here a slot is numbered from the start of the arena, so that one instruction finds it and one more
// its card. These are the numbers within an object.
const (
	firstField = heap.FieldsOffset / heap.RefBytes
	firstItem  = heap.ItemsOffset / heap.RefBytes
)

// The steps of a load and of a store.
type (
	loadStep    func(m *Mutator, slot uintptr) Ref
	loadBarrier func(m *Mutator, slot uintptr, slow loadStep) Ref

	storeStep    func(m *Mutator, slot uintptr, value Ref)
	storeBarrier func(m *Mutator, slot uintptr, value Ref, other storeStep)
)

// Load returns an instance's reference number i, through the collector's barrier.
func (m *Mutator) Load(object Ref, i int) Ref {
	return m.load(uintptr(object)*2+uintptr(i)+firstField, (*Mutator).loadSlow)
}

// LoadAt returns element i of an array of references, through the collector's barrier.
func (m *Mutator) LoadAt(array Ref, i int) Ref {
	return m.loadElement(uintptr(array), i, (*Mutator).load)
}

func (m *Mutator) loadElement(array uintptr, i int, load loadBarrier) Ref {
	if uint(i) >= uint((*heap.Header)(m.t.Address(array*8)).Length) {
		panic(errIndex)
	}
	return load(m, array*2+uintptr(i)+firstItem, (*Mutator).loadSlow)
}

func (m *Mutator) load(slot uintptr, slow loadStep) (r Ref) {
	if heap.PlainOrder {
		r = *(*Ref)(m.t.Address(slot * 4))
	} else {
		r = Ref(heap.LoadRef((*heap.Ref)(m.t.Address(slot * 4))))
	}
	if m.t.Moving != nil && m.t.MayMove(heap.Ref(r)) {
		r = slow(m, slot)
	}
	return r
}

//go:noinline
func (m *Mutator) loadSlow(slot uintptr) Ref { return Ref(m.t.LoadSlow(heap.Slot(slot * 4))) }

// Store sets an instance's reference number i, through the collector's barrier.
func (m *Mutator) Store(object Ref, i int, value Ref) {
	m.store(uintptr(object)*2+uintptr(i)+firstField, value, (*Mutator).storeFiltered)
}

// StoreAt sets element i of an array of references, through the collector's barrier.
func (m *Mutator) StoreAt(array Ref, i int, value Ref) {
	m.storeElement(uintptr(array), i, value, (*Mutator).store)
}

func (m *Mutator) storeElement(array uintptr, i int, value Ref, store storeBarrier) {
	if uint(i) >= uint((*heap.Header)(m.t.Address(array*8)).Length) {
		panic(errIndex)
	}
	store(m, array*2+uintptr(i)+firstItem, value, (*Mutator).storeFiltered)
}

func (m *Mutator) store(slot uintptr, value Ref, other storeStep) {
	if !m.t.Dirties {
		other(m, slot, value)
	} else if heap.PlainOrder {
		*(*Ref)(m.t.Address(slot * 4)) = value
		*m.t.DirtyCard(slot >> slotsToCards) = vm.CardDirty
	} else {
		heap.StoreRef((*heap.Ref)(m.t.Address(slot*4)), heap.Ref(value))
		heap.StoreByte(m.t.DirtyCard(slot>>slotsToCards), vm.CardDirty)
	}
}

const slotsToCards = vm.CardShift - 2

func (m *Mutator) storeFiltered(slot uintptr, value Ref) {
	m.filter(slot, value, (*Mutator).storeSlow)
}

func (m *Mutator) filter(slot uintptr, value Ref, slow storeStep) {
	if m.t.Filter && heap.LoadByte((*byte)(unsafe.Add(unsafe.Pointer(m.t.Cards), slot>>slotsToCards))) != vm.CardDirty {
		slow(m, slot, value)
	} else if heap.PlainOrder {
		*(*Ref)(m.t.Address(slot * 4)) = value
	} else {
		heap.StoreRef((*heap.Ref)(m.t.Address(slot*4)), heap.Ref(value))
	}
}

//go:noinline
func (m *Mutator) storeSlow(slot uintptr, value Ref) {
	m.t.StoreSlow(heap.Slot(slot*4), heap.Ref(value))
}
