package zgc

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
)

// sizeClass is a kind of page.
type sizeClass uint8

const (
	smallPage  sizeClass = iota // one granule
	mediumPage                  // a 32nd of the heap
	largePage                   // one object, which never moves
)

// oldAge is the age of an old page. That of Eden is 0.
const oldAge = 15

// page is a run of granules, whose objects all have one age.
type page struct {
	*allocators.Bump
	class sizeClass
	aged  atomic.Int32
	// born is its generation's cycle when it got its objects.
	born uint32
	// liveCells is what the last marking found.
	liveCells heap.Cells
}

func (p *page) age() int    { return int(p.aged.Load()) }
func (p *page) isOld() bool { return p.age() == oldAge }

// retire lets nothing more be allocated in the page. Any thread may call it.
func (p *page) retire(h heap.Heap) { h.Fill(p.Take(new(allocators.Counters), 0, p.Cells())) }

// use is the bytes of each generation's pages.
type use struct{ young, old int64 }

func (u use) total() int64 { return u.young + u.old }

// pages hands out the granules of the heap. It has twice as many addresses as it may use, so that a long
// run is found where memory is free but scattered. Any running thread may call its methods.
type pages struct {
	rt     *vm.Runtime
	sizes  policy.Range
	shift  uint       // from a Ref to its granule
	medium heap.Cells // 0 in a heap too small for medium pages
	table  []atomic.Pointer[page]

	mu       sync.Mutex
	granules []granule // by number, as table
	first    int
	used     use
	// bitmaps have every bit set in a committed granule that is free.
	bitmaps []heap.SlotBitmap
}

type granule struct {
	committed bool
	freedAt   time.Duration
}

// granuleBytes is HotSpot's 2 MiB, and less in a heap that would then have under 16 pages.
func granuleBytes(heapBytes int64) int64 { return min(2*units.MiB, powerOfTwoBelow(heapBytes/16)) }

func powerOfTwoBelow(n int64) int64 { return 1 << (bits.Len64(uint64(n)) - 1) }

func newPages(rt *vm.Runtime) *pages {
	sizes := policy.HeapRange(rt.Settings)
	ps := &pages{rt: rt, sizes: policy.Range{
		Min: min(sizes.Min, maxHeapBytes), Initial: min(sizes.Initial, maxHeapBytes), Max: min(sizes.Max, maxHeapBytes),
	}}
	size := granuleBytes(ps.sizes.Max)
	rt.ReserveHeap(2*ps.sizes.Max, size)
	rt.MaxBytes = ps.sizes.Max
	ps.shift = uint(bits.TrailingZeros32(uint32(heap.CellsOf(size))))
	if medium := min(32*units.MiB, powerOfTwoBelow(ps.sizes.Max/32)); medium > size {
		ps.medium = heap.CellsOf(medium)
	}
	ps.first = ps.number(rt.Span.Start)
	ps.table = make([]atomic.Pointer[page], ps.number(rt.Span.End))
	ps.granules = make([]granule, len(ps.table))
	return ps
}

func (ps *pages) commitInitial(bitmaps ...heap.SlotBitmap) {
	ps.bitmaps = bitmaps
	for g := ps.first; ps.rt.CommittedBytes() < ps.sizes.Initial; g++ {
		ps.commit(g)
	}
}

func (ps *pages) number(r heap.Ref) int    { return int(r >> (ps.shift % 32)) }
func (ps *pages) pageOf(r heap.Ref) *page  { return ps.table[ps.number(r)].Load() }
func (ps *pages) granuleCells() heap.Cells { return 1 << ps.shift }
func (ps *pages) spanOf(g, n int) heap.Span {
	return heap.Span{Start: heap.Ref(g) << ps.shift, End: heap.Ref(g+n) << ps.shift}
}

// cellsOf returns the size of a small or medium page.
func (ps *pages) cellsOf(class sizeClass) heap.Cells {
	if class == smallPage {
		return ps.granuleCells()
	}
	return ps.medium
}

// largest returns the size of the largest object in a small or medium page.
func (ps *pages) largest(class sizeClass) heap.Cells { return ps.cellsOf(class) / 8 }

func (ps *pages) classOf(n heap.Cells) sizeClass {
	switch {
	case n <= ps.largest(smallPage):
		return smallPage
	case n <= ps.largest(mediumPage):
		return mediumPage
	}
	return largePage
}

// take returns a page of at least n cells at the lowest address that is free, or nil.
func (ps *pages) take(class sizeClass, age int, born uint32, n heap.Cells) *page {
	count := int((int64(n) + int64(ps.granuleCells()) - 1) >> ps.shift)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.used.total()+int64(count)*ps.granuleCells().Bytes() > ps.sizes.Max {
		return nil
	}
	first := ps.findRun(count)
	if first == 0 {
		return nil
	}
	p := &page{Bump: allocators.NewBump(ps.spanOf(first, count), ps.rt.Settings), class: class, born: born}
	p.aged.Store(int32(age))
	for g := first; g < first+count; g++ {
		ps.table[g].Store(p)
		ps.commit(g)
	}
	ps.uncommit(ps.sizes.Max, host.Now())
	ps.count(p, 1)
	return p
}

func (ps *pages) findRun(count int) (first int) {
	for g, run := ps.first, 0; g < len(ps.table); g++ {
		if run++; ps.table[g].Load() != nil {
			run = 0
		} else if run == count {
			return g + 1 - count
		}
	}
	return 0
}

func (ps *pages) count(p *page, sign int64) {
	if p.isOld() {
		ps.used.old += sign * p.Bytes()
	} else {
		ps.used.young += sign * p.Bytes()
	}
}

func (ps *pages) commit(g int) {
	if ps.granules[g].committed {
		return
	}
	ps.granules[g] = granule{committed: true, freedAt: host.Now()}
	span := ps.spanOf(g, 1)
	ps.rt.Commit(span)
	for _, bitmap := range ps.bitmaps {
		bitmap.Set(span.Start.Slot(), span.End.Slot())
	}
}

// uncommit gives back granules that have been free since a time, the highest first, down to a size.
func (ps *pages) uncommit(keepBytes int64, since time.Duration) {
	for g := len(ps.table) - 1; g >= ps.first && ps.rt.CommittedBytes() > keepBytes; g-- {
		if at := &ps.granules[g]; at.committed && ps.table[g].Load() == nil && at.freedAt <= since {
			at.committed = false
			ps.rt.Release(ps.spanOf(g, 1))
		}
	}
}

func (ps *pages) uncommitIdle(delay time.Duration) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.uncommit(ps.sizes.Min, host.Now()-delay)
}

func (ps *pages) release(p *page) {
	ps.rt.Freed(p.Span)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for g := ps.number(p.Start); g < ps.number(p.End); g++ {
		ps.table[g].Store(nil)
		ps.granules[g].freedAt = host.Now()
	}
	ps.count(p, -1)
}

func (ps *pages) setAge(p *page, age int) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.count(p, -1)
	p.aged.Store(int32(age))
	ps.count(p, 1)
}

func (ps *pages) use() use {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.used
}

// each yields the pages by address. Of those that are made meanwhile it may miss any.
func (ps *pages) each(yield func(*page) bool) {
	for g := ps.first; g < len(ps.table); g++ {
		if p := ps.table[g].Load(); p != nil && ps.number(p.Start) == g && !yield(p) {
			return
		}
	}
}
