package mutator

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Class describes instances. Define makes one, and all threads of a trial may share it.
type Class struct {
	// bits is the heap.Class, and above it the counts of 8-byte and of 4-byte fields. One word takes one register.
	bits uint64
}

func (c Class) word() heap.Class { return heap.Class(c.bits) }
func (c Class) longs() int       { return int(uint16(c.bits >> 32)) }
func (c Class) ints() int        { return int(c.bits >> 48) }

// Layout counts the fields of a class. An instance has at most 255 references and 2040 bytes.
type Layout struct {
	Refs  int
	Ints  int // of 4 bytes
	Longs int // of 8 bytes
}

// Define returns the class with a layout. Its instances are as large as HotSpot makes them.
func (m *Mutator) Define(layout Layout) Class {
	word, err := m.t.Instance(layout.Refs, layout.Ints, layout.Longs)
	if err != nil {
		panic(vm.Misuse("%v", err))
	}
	return Class{uint64(word) | uint64(layout.Longs)<<32 | uint64(layout.Ints)<<48}
}

// New allocates a zeroed instance. It is a safepoint.
func (m *Mutator) New(c Class) Ref { return m.bump(heap.Class(c.bits), (*Mutator).newSlow) }

func (m *Mutator) bump(c heap.Class, slow func(*Mutator, heap.Class) Ref) Ref {
	r := m.t.Top
	top := r + heap.Ref(uint8(c))
	if top >= m.t.Limit { // without a buffer even the zero Class, which has no size, is refused
		return slow(m, c)
	}
	m.t.Top = top
	(*heap.Header)(m.t.Address(uintptr(r) * 8)).Class = c
	return Ref(r)
}

//go:noinline
func (m *Mutator) newSlow(c heap.Class) Ref { return Ref(m.t.Allocate(c, 0)) }

// NewBytes allocates a zeroed array of bytes. Like the three below, it is a safepoint.
func (m *Mutator) NewBytes(length int) Ref {
	return m.newArray(heap.ByteArray, length, (*Mutator).bumpArray, (*Mutator).newArraySlow)
}

// NewInts allocates a zeroed array of 4-byte integers.
func (m *Mutator) NewInts(length int) Ref {
	return m.newArray(heap.IntArray, length, (*Mutator).bumpArray, (*Mutator).newArraySlow)
}

// NewLongs allocates a zeroed array of 8-byte integers.
func (m *Mutator) NewLongs(length int) Ref {
	return m.newArray(heap.LongArray, length, (*Mutator).bumpArray, (*Mutator).newArraySlow)
}

// NewRefs allocates an array of null references.
func (m *Mutator) NewRefs(length int) Ref {
	return m.newArray(heap.RefArray, length, (*Mutator).bumpArray, (*Mutator).newArraySlow)
}

func (m *Mutator) newArray(c heap.Class, length int, fast func(*Mutator, heap.Class, uint8, int) Ref, slow func(*Mutator, heap.Class, int) Ref) (r Ref) {
	if r = fast(m, c, uint8(c>>8&3), length); r == 0 {
		r = slow(m, c, length)
	}
	return
}

// bumpArray returns 0 if the array does not fit.
func (m *Mutator) bumpArray(c heap.Class, shift uint8, length int) Ref {
	r := uintptr(m.t.Top)
	top := r + (m.t.ArrayRounding+uintptr(length)<<shift)/8
	if top > uintptr(m.t.Limit) || uint(length) > heap.MaxLength {
		return 0
	}
	m.t.Top = heap.Ref(top)
	*(*[2]uint32)(unsafe.Add(m.t.Address(r*8), heap.ClassOffset)) = [2]uint32{uint32(c), uint32(length)}
	return Ref(r)
}

func (m *Mutator) newArraySlow(c heap.Class, length int) Ref {
	if length < 0 || length > heap.MaxLength {
		panic(vm.Misuse("array length %d is outside 0 to %d", length, heap.MaxLength))
	}
	return Ref(m.t.Allocate(c, uint32(length)))
}

// SizeOf returns the bytes that an object takes, with its header.
func (m *Mutator) SizeOf(object Ref) int64 {
	return m.t.SizeAs(heap.Ref(object), m.classOf(object)).Bytes()
}
