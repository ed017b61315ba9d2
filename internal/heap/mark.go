package heap

import (
	"sync/atomic"
	"unsafe"
)

// Mark is an object's first word. In a new object all but the class is 0.
//
//	bits 0-31   identity hash, 0 until it is first asked for; or the address that it was forwarded to
//	bits 32-50  the class
//	bit 51      locked
//	bit 52      the object could not be copied and stays where it is
//	bit 53      forwarded
//	bits 54-57  age
//	bits 58-63  unused
//
// Whoever writes a mark word keeps the class in it.
type Mark uint64

// Parts of a mark word.
const (
	Locked Mark = 1 << 51
	Stayed Mark = 1 << 52
	AgeOne Mark = 1 << ageShift
	// Identity is what a move must preserve.
	Identity = hashMask | Locked
	// SpareShift is the position of the bits that are free for a collector that keeps no ages.
	SpareShift = ageShift

	hashMask  Mark = 1<<31 - 1
	classBits      = Mark(classMask) << 32
	forwarded Mark = 1 << 53

	ageShift = 54
)

// Mark returns the address of r's mark word.
func (h Heap) Mark(r Ref) *Mark { return (*Mark)(unsafe.Add(h.Base, uintptr(r)*CellBytes)) }

// Load reads a mark word that other threads may change.
func (m *Mark) Load() Mark { return Mark(atomic.LoadUint64((*uint64)(m))) }

// Replace changes the mark word from old to next, unless another thread changed it first.
func (m *Mark) Replace(old, next Mark) bool {
	return atomic.CompareAndSwapUint64((*uint64)(m), uint64(old), uint64(next))
}

// ForwardTo returns the mark left behind by an object that had m, and moved to r.
func (m Mark) ForwardTo(r Ref) Mark { return m&classBits | forwarded | Mark(r) }

// Forwarded reports whether the object has moved.
func (m Mark) Forwarded() bool { return m&forwarded != 0 }

// Forwardee returns where a forwarded object went.
func (m Mark) Forwardee() Ref { return Ref(m) }

// Age returns how many young collections the object has survived, up to 15.
func (m Mark) Age() int { return int(m>>ageShift) & 15 }

// Hash returns the identity hash, or 0.
func (m Mark) Hash() uint32 { return uint32(m & hashMask) }

// WithHash returns m, which has no hash yet, with the low 31 bits of hash.
func (m Mark) WithHash(hash uint32) Mark { return m | Mark(hash)&hashMask }

// Link returns the word of a filler in which a free list may keep the next.
func (h Heap) Link(filler Ref) *Ref { return h.At(filler.Slot()) }
