package lxr

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	// stuck is the count that is neither raised nor lowered.
	stuck         = 3
	countsPerWord = 16
)

// counts has two bits for every 16 bytes, or for every 8 if an object can be that small. They are 0 unless a
// mature object starts there. Only pauses and the concurrent thread use it.
type counts struct {
	words []uint32
	// grain is log2 of the cells for each count.
	grain uint8
}

func newCounts(rt *vm.Runtime) counts {
	smallest, _ := rt.Heap.Instance(0, 0, 0)
	grain := uint8(smallest.Cells() / 2)
	return counts{vm.Table[uint32](rt, int(rt.Span.End>>grain/countsPerWord)), grain}
}

func (c counts) locate(r heap.Ref) (word *uint32, shift heap.Ref) {
	i := r >> (c.grain & 1)
	return &c.words[i/countsPerWord], i % countsPerWord * 2
}

func (c counts) of(r heap.Ref) uint32 {
	word, shift := c.locate(r)
	return *word >> shift & stuck
}

// clear zeroes the counts of the objects in s, of which none may reach beyond it.
func (c counts) clear(s heap.Span) {
	for i, end := s.Start>>c.grain, s.End>>c.grain; i < end; {
		n := min(end-i, countsPerWord-i%countsPerWord)
		c.words[i/countsPerWord] &^= (1<<(2*n) - 1) << (i % countsPerWord * 2)
		i += n
	}
}

// setShared gives a count to an object that has none, beside other workers.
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

// inUse returns how many counts of s are not 0.
func (c counts) inUse(s heap.Span) (n int) {
	for _, word := range c.words[s.Start>>c.grain/countsPerWord : s.End>>c.grain/countsPerWord] {
		n += bits.OnesCount32((word | word>>1) & 0x5555_5555)
	}
	return n
}
