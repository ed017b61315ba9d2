package allocators

import (
	"math/rand/v2"
	"sync"
	"testing"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
)

func TestBumpHandsOutEveryCellOnce(t *testing.T) {
	for _, mode := range settings.Allocator.Choices {
		all := heap.Span{Start: 64, End: 100_064}
		b, taken := NewBump(all, settings.Values{settings.Allocator.Name: mode}), make(heap.Bitmap, 2000)
		var counters [4]Counters
		var threads sync.WaitGroup
		for i := range counters {
			threads.Go(func() {
				for s := b.Take(&counters[i], 1, 7); !s.Empty(); s = b.Take(&counters[i], 1, 7) {
					if !taken.ClaimShared(s) {
						t.Errorf("%s: %v was handed out twice", mode, s)
					}
				}
			})
		}
		threads.Wait()
		var sum Counters
		for _, c := range counters {
			sum.Add(c)
		}
		const takes = 100_000/7 + 1
		trips := sum.CASAttempts - sum.CASFailures + max(0, sum.Locks-4)
		if taken.Count(all) != all.Cells() || trips != takes {
			t.Errorf("%s: %d cells in %d trips", mode, taken.Count(all), trips)
		}
	}
}

func freeList(cells int) (heap.Heap, heap.Span, *FreeList) {
	h := heap.New(unsafe.Pointer(&make([]uint64, cells+65)[0]), heap.Compressed)
	all := heap.Span{Start: 64, End: heap.Ref(cells + 64)}
	list := NewFreeList(h, all.Cells())
	cache := list.NewCache()
	cache.Put(all)
	cache.Flush()
	return h, all, list
}

func TestFreeListSplitsAndSweepsCoalesce(t *testing.T) {
	h, all, list := freeList(1 << 18)
	random, used, cache := rand.New(rand.NewPCG(1, 2)), make(heap.Bitmap, 1<<13), list.NewCache()
	var counters Counters
	var objects []heap.Span
	for round := range 6 {
		for {
			n := heap.Cells(2 + random.IntN(1+random.IntN(100)))
			s := cache.Take(&counters, n, n)
			if s.Empty() {
				break
			}
			if s.Cells() != n || used.Count(s) != 0 || !all.Has(s.Start) || s.End > all.End {
				t.Fatalf("asked for %d cells and got %v", n, s)
			}
			used.Set(s)
			h.Poison(s)
			objects = append(objects, s)
		}
		if round == 0 && counters.Locks*10 > int64(len(objects)) {
			t.Errorf("%d locks for %d objects", counters.Locks, len(objects))
		}
		kept := objects[:0]
		for _, s := range objects {
			if round < 5 && random.IntN(2) == 0 {
				kept = append(kept, s)
			} else {
				used.Clear(s)
			}
		}
		objects = kept
		list.Clear()
		cache.Clear()
		cache.Put(heap.Span{Start: cache.Sweep(used, all, func(heap.Span) {}), End: all.End})
		cache.Flush()
		if fragmented := list.Fragmentation() > 0.9; fragmented != (round < 5) {
			t.Errorf("round %d: fragmentation is %v", round, list.Fragmentation())
		}
	}
	if list.Take(&counters, all.Cells()) != all {
		t.Error("an empty space is not one block")
	}
}

func TestFreeListFindsTheOnlyBlockThatFits(t *testing.T) {
	_, all, list := freeList(1000)
	list.Clear()
	cache := list.NewCache()
	for _, n := range []heap.Cells{40, 33, 60, 41} {
		cache.Put(all.Cut(n))
	}
	cache.Flush()
	if !list.Take(new(Counters), 61).Empty() || list.Take(new(Counters), 50).Start != 64+73 ||
		list.Free() != 40+33+10+41 {
		t.Errorf("%d cells are left", list.Free())
	}
}
