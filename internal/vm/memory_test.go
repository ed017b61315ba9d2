package vm_test

import (
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

func TestTheRecordFollowsCommittedMemory(t *testing.T) {
	rt, c := newRuntime(t, nil)
	upper := rt.Span
	upper.Cut(upper.Cells() / 4)
	c.inPause = func(*vm.Collection) { rt.Release(upper) }
	trial := run(rt, func(thread *vm.Thread) { thread.Collect(vm.CauseExplicit, true) })
	event := trial.Collections[0]
	if event.Before.CommittedBytes != heapBytes || event.After.CommittedBytes != heapBytes/4 {
		t.Errorf("the collection went from %d to %d", event.Before.CommittedBytes, event.After.CommittedBytes)
	}
	if h := trial.Heap; h.TotalBytes != heapBytes || *h.MaxBytes != heapBytes || *h.EndTotalBytes != heapBytes/4 {
		t.Errorf("the heap is recorded as %+v", h)
	}
}

func TestReleaseKeepsTheNeighboursOfASpan(t *testing.T) {
	rt, _ := newRuntime(t, nil)
	rt.Heap.Poison(rt.Span)
	inner := heap.Span{Start: rt.Span.Start + 3, End: rt.Span.End - 3}
	rt.Release(inner)
	rt.Commit(inner)
	if *rt.Heap.Mark(inner.Start - 1) == 0 || *rt.Heap.Mark(inner.End) == 0 {
		t.Error("a cell outside the span was lost")
	}
}

func TestRuntimesOfOneProcessKeepApart(t *testing.T) {
	first, _ := newRuntime(t, nil)
	second, _ := newRuntime(t, nil)
	first.Heap.Poison(first.Span)
	for _, rt := range []*vm.Runtime{first, second} {
		rt.NewBitmap()
		cards := rt.CardTable()[rt.Span.Start/heap.WordCells:]
		if cards[0] != 0 || cards[len(cards)-1] != 0 {
			t.Error("cards are shared")
		}
		cards[0], cards[len(cards)-1] = vm.CardDirty, vm.CardDirty
	}
	if *second.Heap.Mark(second.Span.Start) != 0 || *second.Heap.Mark(second.Span.End - 1) != 0 {
		t.Error("the heaps overlap")
	}
	a, b := *run(first).Heap.SideTableBytes, *run(second).Heap.SideTableBytes
	if max(a, b)-min(a, b) > a/100 {
		t.Errorf("equal heaps have side tables of %d and %d bytes", a, b)
	}
}
