package mutator

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// IntField locates a 4-byte field in the instances of a class. As with a subclass, it also serves any
// larger class that has the same number of references.
type IntField struct{ field }

// LongField is IntField for an 8-byte field.
type LongField struct{ field }

type field struct {
	offset uintptr
	shape  heap.Shape
}

// IntField returns the class's 4-byte field number i.
func (m *Mutator) IntField(c Class, i int) IntField {
	if i < 0 || i >= c.ints() {
		panic(vm.Misuse("the class has no int field %d", i))
	}
	return IntField{field{uintptr(heap.FieldsOffset + 4*(c.word().Refs()+i)), c.word().Shape()}}
}

// LongField returns the class's 8-byte field number i.
func (m *Mutator) LongField(c Class, i int) LongField {
	if i < 0 || i >= c.longs() {
		panic(vm.Misuse("the class has no long field %d", i))
	}
	return LongField{field{uintptr(int(c.word().Cells())-c.longs()+i) * heap.CellBytes, c.word().Shape()}}
}

// Int reads a 4-byte field.
func (m *Mutator) Int(object Ref, f IntField) int32 { return *(*int32)(m.field(object, f.field)) }

// SetInt writes a 4-byte field.
func (m *Mutator) SetInt(object Ref, f IntField, value int32) {
	*(*int32)(m.field(object, f.field)) = value
}

// Long reads an 8-byte field.
func (m *Mutator) Long(object Ref, f LongField) int64 { return *(*int64)(m.field(object, f.field)) }

// SetLong writes an 8-byte field.
func (m *Mutator) SetLong(object Ref, f LongField, value int64) {
	*(*int64)(m.field(object, f.field)) = value
}

func (m *Mutator) atHeader(object Ref, access func(*heap.Header)) {
	access((*heap.Header)(m.t.Address(uintptr(object) * 8)))
}

func (m *Mutator) field(object Ref, f field) (address unsafe.Pointer) {
	m.atHeader(object, func(header *heap.Header) {
		if header.Shape() != f.shape {
			for m.cold.Load() {
			}
			if f.shape == 0 || !header.Shape().Extends(f.shape) {
				panic(m.badField(object, f))
			}
		}
		address = unsafe.Add(unsafe.Pointer(header), f.offset)
	})
	return
}

// IsArray reports whether an object is an array, and not an instance.
func (m *Mutator) IsArray(object Ref) bool { return m.classOf(object).Shape().IsArray() }

// Len returns the length of any array.
func (m *Mutator) Len(array Ref) (n int) {
	m.atHeader(array, func(header *heap.Header) {
		if !header.Shape().IsArray() {
			panic(m.wrongKind(array, "an array"))
		}
		n = int(header.Length)
	})
	return
}

// Bytes returns the elements of an array of bytes. Like a Ref, the slice is stale after a safepoint.
func (m *Mutator) Bytes(array Ref) (elements []byte) {
	m.atHeader(array, func(header *heap.Header) {
		if header.Shape() != heap.ByteArray.Shape() {
			panic(m.wrongKind(array, "an array of bytes"))
		}
		elements = (*[anyLength]byte)(unsafe.Add(unsafe.Pointer(header), heap.ItemsOffset))[:header.Length:header.Length]
	})
	return
}

// Ints is Bytes for an array of 4-byte integers.
func (m *Mutator) Ints(array Ref) (elements []int32) {
	m.atHeader(array, func(header *heap.Header) {
		if header.Shape() != heap.IntArray.Shape() {
			panic(m.wrongKind(array, "an array of ints"))
		}
		elements = (*[anyLength]int32)(unsafe.Add(unsafe.Pointer(header), heap.ItemsOffset))[:header.Length:header.Length]
	})
	return
}

// Longs is Bytes for an array of 8-byte integers.
func (m *Mutator) Longs(array Ref) (elements []int64) {
	m.atHeader(array, func(header *heap.Header) {
		if header.Shape() != heap.LongArray.Shape() {
			panic(m.wrongKind(array, "an array of longs"))
		}
		elements = (*[anyLength]int64)(unsafe.Add(unsafe.Pointer(header), heap.LongsOffset))[:header.Length:header.Length]
	})
	return
}

// Slicing an array type this long needs none of the checks of unsafe.Slice.
const anyLength = 1 << 32
