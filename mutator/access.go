package mutator

import (
	"fmt"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
)

// IntField locates a 4-byte field in the instances of a class.
type IntField struct{ offset uintptr }

// LongField locates an 8-byte field in the instances of a class.
type LongField struct{ offset uintptr }

// IntField returns the class's 4-byte field number i.
func (m *Mutator) IntField(c Class, i int) IntField {
	offset := heap.FieldsOffset + 4*(c.word().Refs()+i)
	if i < 0 || offset >= (int(c.word().Cells())-c.longs())*heap.CellBytes {
		panic(fmt.Sprintf("the class has no int field %d", i))
	}
	return IntField{uintptr(offset)}
}

// LongField returns the class's 8-byte field number i.
func (m *Mutator) LongField(c Class, i int) LongField {
	if i < 0 || i >= c.longs() {
		panic(fmt.Sprintf("the class has no long field %d", i))
	}
	return LongField{uintptr(int(c.word().Cells())-c.longs()+i) * heap.CellBytes}
}

// Int reads a 4-byte field.
func (m *Mutator) Int(object Ref, f IntField) int32 {
	return *(*int32)(unsafe.Add(m.t.Address(f.offset), uintptr(object)*8))
}

// SetInt writes a 4-byte field.
func (m *Mutator) SetInt(object Ref, f IntField, value int32) {
	*(*int32)(unsafe.Add(m.t.Address(f.offset), uintptr(object)*8)) = value
}

// Long reads an 8-byte field.
func (m *Mutator) Long(object Ref, f LongField) int64 {
	return *(*int64)(unsafe.Add(m.t.Address(f.offset), uintptr(object)*8))
}

// SetLong writes an 8-byte field.
func (m *Mutator) SetLong(object Ref, f LongField, value int64) {
	*(*int64)(unsafe.Add(m.t.Address(f.offset), uintptr(object)*8)) = value
}

// Len returns the length of any array.
func (m *Mutator) Len(array Ref) int {
	return int((*heap.Header)(m.t.Address(uintptr(array) * 8)).Length)
}

// Bytes returns the elements of an array of bytes. Like a Ref, the slice is stale after a safepoint.
func (m *Mutator) Bytes(array Ref) []byte {
	n := m.Len(array)
	return (*[anyLength]byte)(unsafe.Add(m.t.Address(uintptr(array)*8), heap.ItemsOffset))[:n:n]
}

// Ints is Bytes for an array of 4-byte integers.
func (m *Mutator) Ints(array Ref) []int32 {
	n := m.Len(array)
	return (*[anyLength]int32)(unsafe.Add(m.t.Address(uintptr(array)*8), heap.ItemsOffset))[:n:n]
}

// Longs is Bytes for an array of 8-byte integers.
func (m *Mutator) Longs(array Ref) []int64 {
	n := m.Len(array)
	return (*[anyLength]int64)(unsafe.Add(m.t.Address(uintptr(array)*8), heap.LongsOffset))[:n:n]
}

// Slicing an array type this long needs none of the checks of unsafe.Slice.
const anyLength = 1 << 32
