package lxr

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
)

const (
	// stuck is the count that is neither raised nor lowered.
	stuck         = 3
	countsPerWord = 16
)

// counts has two bits for each cell, which are 0 unless a mature object starts there. Only pauses and the
// concurrent thread use it.
type counts []uint32

func (c counts) locate(r heap.Ref) (word *uint32, shift heap.Ref) {
	return &c[r/countsPerWord], r % countsPerWord * 2
}

func (c counts) of(r heap.Ref) uint32 {
	word, shift := c.locate(r)
	return *word >> shift & stuck
}

func (c counts) clear(r heap.Ref) {
	word, shift := c.locate(r)
	*word &^= stuck << shift
}

// setShared gives a count to a cell that has none, beside other workers.
func (c counts) setShared(r heap.Ref, count uint32) {
	word, shift := c.locate(r)
	atomic.OrUint32(word, count<<shift)
}

func (c counts) raise(r heap.Ref) {
	if word, shift := c.locate(r); *word>>shift&stuck != stuck {
		*word += 1 << shift
	}
}

// raiseShared is raise beside other workers.
func (c counts) raiseShared(r heap.Ref) {
	word, shift := c.locate(r)
	for {
		old := atomic.LoadUint32(word)
		if old>>shift&stuck == stuck || atomic.CompareAndSwapUint32(word, old, old+1<<shift) {
			return
		}
	}
}

// lower returns the count as it was, and leaves one of 0 or stuck alone.
func (c counts) lower(r heap.Ref) (was uint32) {
	word, shift := c.locate(r)
	if was = *word >> shift & stuck; was == 1 || was == 2 {
		*word -= 1 << shift
	}
	return was
}

// each visits the cells of s that have a count, which visit may change.
func (c counts) each(s heap.Span, visit func(heap.Ref)) {
	for first := s.Start &^ (countsPerWord - 1); first < s.End; first += countsPerWord {
		word := c[first/countsPerWord]
		for nonZero := (word | word>>1) & 0x5555_5555; nonZero != 0; nonZero &= nonZero - 1 {
			if r := first + heap.Ref(bits.TrailingZeros32(nonZero)/2); s.Has(r) {
				visit(r)
			}
		}
	}
}
