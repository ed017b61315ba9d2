package mutator

import (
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
	if m.t.Runtime.Traits().WideReferences {
		word = m.t.Widen(word, layout.Ints, layout.Longs)
	}
	return Class{uint64(word) | uint64(layout.Longs)<<32 | uint64(layout.Ints)<<48}
}

// New allocates a zeroed instance. It is a safepoint.
func (m *Mutator) New(c Class) (r Ref) {
	bump(m.t.Top, uint8(c.bits), func(end heap.Ref) {
		if end >= m.t.Limit { // without a buffer even the zero Class, which has no size, is refused
			for m.cold.Load() {
			}
			if list := m.t.FreeList(uintptr(uint8(c.bits))); *list != 0 {
				r = Ref(m.t.Pop(list, uintptr(uint8(c.bits))))
				(*heap.Header)(m.t.Address(uintptr(r) * 8)).Class = heap.Class(c.bits)
				return
			}
			r = Ref(m.t.Allocate(c.word(), 0))
			return
		}
		r, m.t.Top = Ref(m.t.Top), end
		(*heap.Header)(m.t.Address(uintptr(r) * 8)).Class = heap.Class(c.bits)
	})
	return
}

func bump(top heap.Ref, cells uint8, take func(end heap.Ref)) { take(top + heap.Ref(cells)) }

// NewBytes allocates a zeroed array of bytes. Like the three below, it is a safepoint.
func (m *Mutator) NewBytes(length int) Ref {
	return m.newArray(heap.ByteArray, uintptr(length), length)
}

// NewInts allocates a zeroed array of 4-byte integers.
func (m *Mutator) NewInts(length int) Ref {
	return m.newArray(heap.IntArray, uintptr(length)*4, length)
}

// NewLongs allocates a zeroed array of 8-byte integers.
func (m *Mutator) NewLongs(length int) Ref {
	return m.newArray(heap.LongArray, uintptr(length)*8, length)
}

// NewRefs allocates an array of null references.
func (m *Mutator) NewRefs(length int) Ref {
	return m.newArray(m.t.RefArray, uintptr(length)<<(m.t.RefArray>>8&3), length)
}

func (m *Mutator) newArray(c heap.Class, bytes uintptr, length int) (r Ref) {
	bumpArray(m.t.Top, m.t.ArrayRounding+bytes, func(end uintptr) {
		if end > uintptr(m.t.Limit) || uint(length) > heap.MaxLength {
			for m.cold.Load() {
			}
			if n := end - uintptr(m.t.Top); n <= uintptr(vm.MaxClassCells) && uint(length) <= heap.MaxLength {
				if list := m.t.FreeList(n); *list != 0 {
					r = Ref(m.t.Pop(list, n))
					header := (*heap.Header)(m.t.Address(uintptr(r) * 8))
					header.Class, header.Length = c, uint32(length)
					return
				}
			}
			r = m.newArraySlow(c, length)
			return
		}
		r, m.t.Top = Ref(m.t.Top), heap.Ref(end)
		header := (*heap.Header)(m.t.Address(uintptr(r) * 8))
		header.Class, header.Length = c, uint32(length)
	})
	return
}

func bumpArray(top heap.Ref, bytes uintptr, take func(end uintptr)) { take(uintptr(top) + bytes/8) }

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
