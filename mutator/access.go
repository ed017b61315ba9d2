package mutator

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/vm"
)

// As in compiled Java, an array index is checked, and that an object has the field is not.
var errIndex = errors.New("array index out of bounds")

// Load returns an instance's reference number i, through the collector's barrier.
func (m *Mutator) Load(object Ref, i int) Ref {
	return m.load((*heap.Ref)(unsafe.Add(unsafe.Add(m.t.Fields, uintptr(object)*8), i*4)), (*Mutator).loadMoving)
}

type loadStep func(m *Mutator, slot *heap.Ref) Ref

func (m *Mutator) load(slot *heap.Ref, moving loadStep) Ref {
	if m.t.Moving != nil {
		return moving(m, slot)
	}
	return Ref(heap.LoadRef(slot))
}

func (m *Mutator) loadMoving(slot *heap.Ref) Ref { return m.testMoving(slot, (*Mutator).loadSlow) }

func (m *Mutator) testMoving(slot *heap.Ref, slow func(*Mutator, *heap.Ref, heap.Ref) heap.Ref) Ref {
	r := heap.LoadRef(slot)
	if m.t.MayMove(r) {
		r = slow(m, slot, r)
	}
	return Ref(r)
}

//go:noinline
func (m *Mutator) loadSlow(slot *heap.Ref, r heap.Ref) heap.Ref { return m.t.LoadSlow(slot, r) }

// Store sets an instance's reference number i, through the collector's barrier.
func (m *Mutator) Store(object Ref, i int, value Ref) {
	m.chooseBarrier((*heap.Ref)(unsafe.Add(unsafe.Add(m.t.Fields, uintptr(object)*8), i*4)), heap.Ref(value),
		(*Mutator).storeAndDirty, (*Mutator).storeFiltered)
}

// LoadAt returns element i of an array of references, through the collector's barrier.
func (m *Mutator) LoadAt(array Ref, i int) Ref { return m.loadElement(array, i, (*Mutator).loadSlot) }

func (m *Mutator) loadElement(array Ref, i int, load loadStep) Ref {
	return load(m, m.element(array, i))
}

func (m *Mutator) loadSlot(slot *heap.Ref) Ref { return m.load(slot, (*Mutator).loadMoving) }

// StoreAt sets element i of an array of references, through the collector's barrier.
func (m *Mutator) StoreAt(array Ref, i int, value Ref) {
	m.storeElement(array, i, value, (*Mutator).store)
}

func (m *Mutator) storeElement(array Ref, i int, value Ref, store storeStep) {
	store(m, m.element(array, i), heap.Ref(value))
}

func (m *Mutator) element(array Ref, i int) *heap.Ref {
	if uint(i) >= uint(m.Len(array)) {
		panic(errIndex)
	}
	return (*heap.Ref)(unsafe.Add(m.items(array), i*4))
}

type storeStep func(m *Mutator, slot *heap.Ref, value heap.Ref)

func (m *Mutator) store(slot *heap.Ref, value heap.Ref) {
	m.chooseBarrier(slot, value, (*Mutator).storeAndDirty, (*Mutator).storeFiltered)
}

func (m *Mutator) chooseBarrier(slot *heap.Ref, value heap.Ref, dirty, filtered storeStep) {
	if m.t.Dirties {
		dirty(m, slot, value)
	} else {
		filtered(m, slot, value)
	}
}

func (m *Mutator) card(slot *heap.Ref) *byte {
	if host.RaceDetector { // its pointer checks refuse an address that is made from a number
		return (*byte)(unsafe.Add(unsafe.Pointer(m.t.Cards), (uintptr(unsafe.Pointer(slot))-uintptr(m.t.Base))>>vm.CardShift))
	}
	return (*byte)(unsafe.Add(nil, m.t.CardBias+uintptr(unsafe.Pointer(slot))>>vm.CardShift))
}

func (m *Mutator) storeAndDirty(slot *heap.Ref, value heap.Ref) {
	heap.StoreRef(slot, value)
	heap.StoreByte(m.card(slot), vm.CardDirty)
}

func (m *Mutator) storeFiltered(slot *heap.Ref, value heap.Ref) {
	m.filter(slot, value, (*Mutator).storeSlow)
}

func (m *Mutator) filter(slot *heap.Ref, value heap.Ref, slow storeStep) {
	if m.t.Filter && heap.LoadByte(m.card(slot)) != vm.CardDirty {
		slow(m, slot, value)
	} else {
		heap.StoreRef(slot, value)
	}
}

//go:noinline
func (m *Mutator) storeSlow(slot *heap.Ref, value heap.Ref) {
	m.t.StoreSlow(heap.Slot(uintptr(unsafe.Pointer(slot))-uintptr(m.t.Base)), value)
}

// IntField locates a 4-byte field in the instances of a class.
type IntField struct{ offset uintptr }

// LongField locates an 8-byte field in the instances of a class.
type LongField struct{ offset uintptr }

// IntField returns the class's 4-byte field number i.
func (m *Mutator) IntField(c Class, i int) IntField {
	offset := int(m.t.Header) + 4*(c.word.Refs()+i)
	if i < 0 || offset >= (int(c.word.Cells())-c.longs)*heap.CellBytes {
		panic(fmt.Sprintf("the class has no int field %d", i))
	}
	return IntField{uintptr(offset)}
}

// LongField returns the class's 8-byte field number i.
func (m *Mutator) LongField(c Class, i int) LongField {
	if i < 0 || i >= c.longs {
		panic(fmt.Sprintf("the class has no long field %d", i))
	}
	return LongField{uintptr(int(c.word.Cells())-c.longs+i) * heap.CellBytes}
}

// Int reads a 4-byte field.
func (m *Mutator) Int(object Ref, f IntField) int32 {
	return *(*int32)(unsafe.Add(m.t.Base, uintptr(object)*8+f.offset))
}

// SetInt writes a 4-byte field.
func (m *Mutator) SetInt(object Ref, f IntField, value int32) {
	*(*int32)(unsafe.Add(m.t.Base, uintptr(object)*8+f.offset)) = value
}

// Long reads an 8-byte field.
func (m *Mutator) Long(object Ref, f LongField) int64 {
	return *(*int64)(unsafe.Add(m.t.Base, uintptr(object)*8+f.offset))
}

// SetLong writes an 8-byte field.
func (m *Mutator) SetLong(object Ref, f LongField, value int64) {
	*(*int64)(unsafe.Add(m.t.Base, uintptr(object)*8+f.offset)) = value
}

// Len returns the length of any array.
func (m *Mutator) Len(array Ref) int {
	return int(*(*uint32)(unsafe.Add(m.t.Fields, uintptr(array)*8)))
}

// Bytes returns the elements of an array of bytes. Like a Ref, the slice is stale after a safepoint.
func (m *Mutator) Bytes(array Ref) []byte {
	n := m.Len(array)
	return (*[anyLength]byte)(m.items(array))[:n:n]
}

// Ints is Bytes for an array of 4-byte integers.
func (m *Mutator) Ints(array Ref) []int32 {
	n := m.Len(array)
	return (*[anyLength]int32)(m.items(array))[:n:n]
}

// Longs is Bytes for an array of 8-byte integers.
func (m *Mutator) Longs(array Ref) []int64 {
	n := m.Len(array)
	return (*[anyLength]int64)(unsafe.Add(m.t.LongItems, uintptr(array)*8))[:n:n]
}

// Slicing an array type this long needs none of the checks of unsafe.Slice.
const anyLength = 1 << 32

func (m *Mutator) items(array Ref) unsafe.Pointer { return unsafe.Add(m.t.Items, uintptr(array)*8) }
