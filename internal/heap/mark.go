package heap

import (
	"sync/atomic"
	"unsafe"
)

// Mark is an object's first word. The fields sit where HotSpot has them, but "unlocked" is 00, so
// that zeroed memory already holds a new object's mark.
//
//	bits 0-1    00 unlocked, 01 locked, 11 forwarded: bits 32-63 are then the new address
//	bit 2       the object could not be copied and stays where it is
//	bits 3-6    age
//	bits 8-38   identity hash, 0 until it is first asked for
//	bits 39-63  free for the collector
type Mark uint64

// Parts of a mark word.
const (
	Locked Mark = 1
	Stayed Mark = 1 << 2
	AgeOne Mark = 1 << ageShift
	// Identity is what a move must preserve.
	Identity = hashMask | stateMask
	// SpareShift is the position of the bits that are free for the collector.
	SpareShift = 39

	hashMask  Mark = (1<<31 - 1) << hashShift
	stateMask Mark = 3
	forwarded Mark = 3
	// padding fills a gap of one cell, which has no room for a class word.
	padding Mark = 2

	ageShift  = 3
	hashShift = 8
)

// Mark returns the address of r's mark word.
func (h Heap) Mark(r Ref) *Mark { return (*Mark)(unsafe.Add(h.Base, uintptr(r)*CellBytes)) }

// Load reads a mark word that other threads may change.
func (m *Mark) Load() Mark { return Mark(atomic.LoadUint64((*uint64)(m))) }

// Replace changes the mark word from old to next, unless another thread changed it first.
func (m *Mark) Replace(old, next Mark) bool {
	return atomic.CompareAndSwapUint64((*uint64)(m), uint64(old), uint64(next))
}

// ForwardTo returns the mark left behind by an object that moved to r.
func ForwardTo(r Ref) Mark { return Mark(r)<<32 | forwarded }

// Forwarded reports whether the object has moved.
func (m Mark) Forwarded() bool { return m&stateMask == forwarded }

// Forwardee returns where a forwarded object went.
func (m Mark) Forwardee() Ref { return Ref(m >> 32) }

// Age returns how many young collections the object has survived, up to 15.
func (m Mark) Age() int { return int(m>>ageShift) & 15 }

// Hash returns the identity hash, or 0.
func (m Mark) Hash() uint32 { return uint32(m & hashMask >> hashShift) }

// WithHash returns m, which has no hash yet, with the low 31 bits of hash.
func (m Mark) WithHash(hash uint32) Mark { return m | Mark(hash)<<hashShift&hashMask }
