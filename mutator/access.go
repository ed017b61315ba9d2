package mutator

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// As in compiled Java, an array index is checked, and that an object has the field is not.
var errIndex = errors.New("array index out of bounds")

// Load returns an instance's reference number i.
func (m *Mutator) Load(object Ref, i int) Ref {
	return heap.LoadRef((*Ref)(unsafe.Add(m.t.Base, heap.Slot(object)*8+m.t.Header+heap.Slot(i)*4)))
}

// Store sets an instance's reference number i, through the collector's barrier.
func (m *Mutator) Store(object Ref, i int, value Ref) {
	m.storeField(object, i, value, (*Mutator).store)
}

func (m *Mutator) storeField(object Ref, i int, value Ref, store func(*Mutator, heap.Slot, Ref)) {
	store(m, heap.Slot(object)*8+m.t.Header+heap.Slot(i)*4, value)
}

// LoadAt returns element i of an array of references.
func (m *Mutator) LoadAt(array Ref, i int) Ref {
	return heap.LoadRef((*Ref)(unsafe.Add(m.t.Base, m.element(array, i, 4))))
}

// StoreAt sets element i of an array of references, through the collector's barrier.
func (m *Mutator) StoreAt(array Ref, i int, value Ref) {
	m.storeElement(array, i, value, (*Mutator).store)
}

func (m *Mutator) storeElement(array Ref, i int, value Ref, store func(*Mutator, heap.Slot, Ref)) {
	store(m, m.element(array, i, 4), value)
}

func (m *Mutator) element(array Ref, i int, size heap.Slot) heap.Slot {
	if uint(i) >= uint(*(*uint32)(unsafe.Add(m.t.Base, heap.Slot(array)*8+m.t.Header))) {
		panic(errIndex)
	}
	return heap.Slot(array)*8 + m.t.Elements + heap.Slot(i)*size
}

func (m *Mutator) store(slot heap.Slot, value Ref) {
	m.filter(slot, value, (*Mutator).storeAndMark, (*Mutator).storeSlow)
}

func (m *Mutator) filter(slot heap.Slot, value Ref, fast, slow func(*Mutator, heap.Slot, Ref)) {
	if m.t.Filter && heap.LoadByte((*byte)(unsafe.Add(unsafe.Pointer(m.t.Cards), slot>>vm.CardShift))) != vm.CardDirty {
		slow(m, slot, value)
	} else {
		fast(m, slot, value)
	}
}

func (m *Mutator) storeAndMark(slot heap.Slot, value Ref) {
	heap.StoreRef((*Ref)(unsafe.Add(m.t.Base, slot)), value)
	if m.t.Dirties {
		heap.StoreByte((*byte)(unsafe.Add(unsafe.Pointer(m.t.Cards), slot>>vm.CardShift)), vm.CardDirty)
	}
}

//go:noinline
func (m *Mutator) storeSlow(slot heap.Slot, value Ref) { m.t.StoreSlow(slot, value) }

// IntField locates a 4-byte field in the instances of a class.
type IntField struct{ offset uintptr }

// LongField locates an 8-byte field in the instances of a class.
type LongField struct{ offset uintptr }

// IntField returns the class's 4-byte field number i.
func (m *Mutator) IntField(c Class, i int) IntField {
	offset := int(m.t.Header) + 4*(c.word.Refs()+i)
	if i < 0 || offset >= (int(c.word.Cells())-c.word.Longs())*heap.CellBytes {
		panic(fmt.Sprintf("the class has no int field %d", i))
	}
	return IntField{uintptr(offset)}
}

// LongField returns the class's 8-byte field number i.
func (m *Mutator) LongField(c Class, i int) LongField {
	if i < 0 || i >= c.word.Longs() {
		panic(fmt.Sprintf("the class has no long field %d", i))
	}
	return LongField{uintptr(int(c.word.Cells())-c.word.Longs()+i) * heap.CellBytes}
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
func (m *Mutator) Len(array Ref) int { return int(m.t.Length(array)) }

// Bytes returns the elements of an array of bytes. Like a Ref, the slice is stale after a safepoint.
func (m *Mutator) Bytes(array Ref) []byte {
	return unsafe.Slice((*byte)(m.elements(array)), m.t.Length(array))
}

// Ints is Bytes for an array of 4-byte integers.
func (m *Mutator) Ints(array Ref) []int32 {
	return unsafe.Slice((*int32)(m.elements(array)), m.t.Length(array))
}

// Longs is Bytes for an array of 8-byte integers.
func (m *Mutator) Longs(array Ref) []int64 {
	return unsafe.Slice((*int64)(m.elements(array)), m.t.Length(array))
}

func (m *Mutator) elements(array Ref) unsafe.Pointer {
	return unsafe.Add(m.t.Base, heap.Slot(array)*8+m.t.Elements)
}
