package cards

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Set is a set of cards, one bit each. It keeps what young collections clean for a collector that
// has yet to look at it; HotSpot calls it the mod-union table.
type Set struct{ bits heap.Bitmap }

// NewSet returns an empty set.
func NewSet(rt *vm.Runtime) Set { return Set{vm.Table[uint64](rt, rt.Blocks()/heap.WordCells+1)} }

func numbers(s heap.Span) heap.Span {
	return heap.Span{Start: s.Start / Cells, End: (s.End + Cells - 1) / Cells}
}

// Add adds the cards that overlap s. Workers may call it at the same time.
func (set Set) Add(s heap.Span) { set.bits.SetShared(numbers(s)) }

// AddRuns is Add for each span.
func (set Set) AddRuns(runs []heap.Span) {
	for _, run := range runs {
		set.bits.Set(numbers(run))
	}
}

// Clear empties the set.
func (set Set) Clear() { clear(set.bits) }

// Drain removes the cards of s a short run at a time, and visits each run after removing it.
func (set Set) Drain(s heap.Span, visit func(run heap.Span)) {
	all := numbers(s)
	for first := set.bits.NextSet(all.Start, all.End); first < all.End; {
		run := heap.Span{Start: first, End: set.bits.NextClear(first, min(all.End, first+maxRun))}
		set.bits.Clear(run)
		visit(heap.Span{Start: run.Start * Cells, End: run.End * Cells})
		first = set.bits.NextSet(run.End, all.End)
	}
}
