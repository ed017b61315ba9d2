package cards

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// strideCells bounds the search for the object that reaches into a card.
const strideCells = 32 * Cells

// Index knows where objects start, so that a card can be scanned without walking up to it, and a
// space need not be walkable at all. Any thread may record objects while others scan.
type Index struct {
	// Starts has a bit for the first cell of each recorded object. Clearing it forgets the object.
	Starts heap.Bitmap

	h heap.Heap
	// covers holds the last object recorded across the start of each stride. It may be forgotten since.
	covers []uint32
}

// NewIndex returns an empty index of the heap below end.
func NewIndex(rt *vm.Runtime, end heap.Ref) *Index {
	starts := vm.Table[uint64](rt, int(end/Cells)+1)
	return &Index{Starts: starts, h: rt.Heap, covers: vm.Table[uint32](rt, int(end/strideCells)+1)}
}

// Record adds the objects of a walkable span.
func (x *Index) Record(s heap.Span) {
	h := x.h
	for r := s.Start; r < s.End; {
		word, starts, last := r/Cells, uint64(0), r
		for end := min(s.End, (word+1)*Cells); r < end; {
			last = r
			class, size := h.Parse(r)
			if !class.IsFiller() {
				starts |= 1 << (r % Cells)
			}
			r = r.Plus(size)
		}
		for stride := last/strideCells + 1; stride*strideCells < r; stride++ {
			atomic.StoreUint32(&x.covers[stride], uint32(last))
		}
		atomic.OrUint64(&x.Starts[word], starts)
	}
}

// before returns the last object that starts below a card's first cell and may reach into it, or 0.
func (x *Index) before(card heap.Ref) heap.Ref {
	strideStart := card / strideCells * strideCells
	for word := card / Cells; word > strideStart/Cells; word-- {
		if starts := atomic.LoadUint64(&x.Starts[word-1]); starts != 0 {
			return (word-1)*Cells + heap.Ref(bits.Len64(starts)-1)
		}
	}
	if r := heap.Ref(atomic.LoadUint32(&x.covers[card/strideCells])); x.Starts.HasShared(r) {
		return r
	}
	return 0
}

// Scan visits each recorded object's slots that lie in s, which must start a card.
func (x *Index) Scan(s heap.Span, visit func(object heap.Ref, first, end heap.Slot)) {
	low, high := s.Start.Slot(), s.End.Slot()
	if r := x.before(s.Start); r != 0 {
		if first, end := x.h.Slots(r); max(first, low) < min(end, high) {
			visit(r, max(first, low), min(end, high))
		}
	}
	for card := s.Start; card < s.End; card += Cells {
		for starts := atomic.LoadUint64(&x.Starts[card/Cells]); starts != 0; starts &= starts - 1 {
			r := card + heap.Ref(bits.TrailingZeros64(starts))
			if first, end := x.h.SlotsAs(r, x.h.Class(r)); first < min(end, high) {
				visit(r, first, min(end, high))
			}
		}
	}
}

// Objects visits the recorded objects that start in s. The world must be stopped.
func (x *Index) Objects(s heap.Span, visit func(heap.Ref)) {
	for r := x.Starts.NextSet(s.Start, s.End); r < s.End; r = x.Starts.NextSet(r+1, s.End) {
		visit(r)
	}
}
