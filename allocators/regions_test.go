package allocators

import (
	"sync"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
)

func eightRegions() *Regions { return NewRegions(heap.Span{Start: 1000, End: 9000}, 1000, nil) }

func TestRegionsComeFromBothEnds(t *testing.T) {
	r := eightRegions()
	expect := func(got, want int) {
		t.Helper()
		if got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
	expect(r.TakeHighest(), 8)
	expect(r.TakeLowest(2), 1)
	expect(r.TakeLowest(1), 3)
	r.Release(2)
	expect(r.TakeLowest(5), 0) // five are free, but not in a row
	expect(r.TakeLowest(4), 4)
	expect(r.Free(), 1)
	expect(r.TakeHighest(), 2)
	expect(r.TakeHighest(), 0)
	expect(r.TakeLowest(1), 0)
}

func TestChainHandsOutEachCellOnce(t *testing.T) {
	r := eightRegions()
	chain, taken := r.NewChain(r.TakeHighest), make(heap.Bitmap, 9000/heap.WordCells+1)
	var threads sync.WaitGroup
	for range 4 {
		threads.Go(func() {
			for c := new(Counters); ; {
				s := chain.Take(c, 1, 7)
				if s.Empty() {
					return
				}
				if s.Start/1000 != (s.End-1)/1000 || !taken.ClaimShared(s) {
					t.Errorf("%v crosses regions, or was handed out before", s)
				}
			}
		})
	}
	threads.Wait()
	if got := taken.Count(heap.Span{End: 9000}); got != 8000 {
		t.Errorf("%d cells were handed out", got)
	}
}

func TestChainComesBackToTheRestOfARegion(t *testing.T) {
	r := eightRegions()
	chain, c := r.NewChain(r.TakeHighest), new(Counters)
	first := chain.Take(c, 600, 600)
	chain.Take(c, 500, 500)
	if next := chain.Take(c, 100, 100); next.Start != first.End {
		t.Errorf("%v does not follow %v", next, first)
	}
}
