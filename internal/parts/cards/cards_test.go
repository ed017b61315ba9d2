package cards

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/results"
)

// bare is a heap that nothing collects, with the tables under test.
type bare struct {
	vm.Collector
	rt    *vm.Runtime
	table Table
	set   Set
	index *Index
}

func (*bare) Usage() results.Usage { return results.Usage{} }

func newBare(t *testing.T) *bare {
	b := new(bare)
	vmtest.New(t, vm.Info{New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(2<<20, 0)
		*b = bare{rt: rt, table: NewTable(rt), set: NewSet(rt), index: NewIndex(rt, rt.Span.End)}
		return b, nil
	}}, "", vm.Chaos{})
	return b
}

// cards returns the span of so many cards from the first.
func (b *bare) cards(first, count heap.Ref) heap.Span {
	return heap.Span{Start: b.rt.Span.Start + first*Cells, End: b.rt.Span.Start + (first+count)*Cells}
}

func TestDirtyCardsComeInShortRuns(t *testing.T) {
	b := newBare(t)
	b.table.Dirty(b.cards(3, 1).End.Slot() - heap.RefBytes)
	b.table.DirtyAll(b.cards(10, maxRun+2))
	b.table.DirtyAll(b.cards(50, 5))
	b.table.Clean(b.cards(50, 1))
	within := b.cards(0, 53)
	within.End -= 7

	want := []heap.Span{b.cards(3, 1), b.cards(10, maxRun), b.cards(10+maxRun, 2), b.cards(51, 2)}
	want[3].End = within.End
	if got := b.table.AppendRuns(nil, within); !slices.Equal(got, want) {
		t.Errorf("runs are %v, not %v", got, want)
	}
}

func TestASetGivesEachCardOnce(t *testing.T) {
	b := newBare(t)
	b.set.Add(heap.Span{Start: b.cards(5, 1).End - 1, End: b.cards(6, 1).Start + 1})
	b.set.AddRuns([]heap.Span{b.cards(6, 1), b.cards(60, maxRun+1)})
	var got []heap.Span
	for range 2 {
		b.set.Drain(b.rt.Span, func(run heap.Span) { got = append(got, run) })
	}
	if want := []heap.Span{b.cards(5, 2), b.cards(60, maxRun), b.cards(60+maxRun, 1)}; !slices.Equal(got, want) {
		t.Errorf("runs are %v, not %v", got, want)
	}
}

func TestEveryRunIsClaimedOnce(t *testing.T) {
	runs := Runs{All: make([]heap.Span, 3*runsPerClaim+1)}
	claimed := 0
	for range 6 {
		claimed += len(runs.Claim())
	}
	if claimed != len(runs.All) {
		t.Errorf("%d of %d runs were claimed", claimed, len(runs.All))
	}
}

// Arrays of any length lie among fillers, and some are forgotten again, as a sweep forgets the dead.
func TestScanningCardByCardFindsEachSlotOnce(t *testing.T) {
	b := newBare(t)
	h, random := b.rt.Heap, rand.New(rand.NewPCG(1, 2))
	var objects []heap.Ref
	rest := b.rt.Span
	for rest.Cells() > 4*strideCells {
		length := uint32(random.IntN(1 << random.IntN(15)))
		s := rest.Cut(h.ArrayCells(heap.RefArray, length))
		if random.IntN(4) == 0 {
			h.Fill(s)
			continue
		}
		h.Format(s.Start, heap.RefArray, length)
		objects = append(objects, s.Start)
	}
	b.index.Record(heap.Span{Start: b.rt.Span.Start, End: rest.Start})

	var want, got []heap.Slot
	for _, r := range objects {
		if random.IntN(4) == 0 {
			b.index.Starts.Clear(heap.Span{Start: r, End: r + 1})
			continue
		}
		for slot, end := h.Slots(r); slot < end; slot += heap.RefBytes {
			want = append(want, slot)
		}
	}
	for all := b.rt.Span; !all.Empty(); {
		b.index.Scan(all.Cut(Cells), func(_ heap.Ref, first, end heap.Slot) {
			for slot := first; slot < end; slot += heap.RefBytes {
				got = append(got, slot)
			}
		})
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("found %d slots, not %d", len(got), len(want))
	}
}
