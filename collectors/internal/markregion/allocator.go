package markregion

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// aheadCells is how far past a hole memory is prefetched. The runtime prefetches only inside one.
const aheadCells = 512

// Allocator is one thread's way through the holes, which are runs of free lines. The thread's buffer
// is the current hole. Only that thread uses it, outside pauses.
type Allocator struct {
	s *Space
	t *vm.Thread

	holeEnd    heap.Ref
	prefetched heap.Ref
	// lines is the part of the current block that has not been searched.
	lines heap.Span
	// overflow is the rest of a free block, for objects of over a line that miss the hole.
	overflow heap.Span
	// noFreeBlock saves asking again for an overflow block, since only a collection frees any.
	noFreeBlock bool
}

// NewAllocator returns the allocator of a thread that is starting.
func (s *Space) NewAllocator(t *vm.Thread) *Allocator {
	a := &Allocator{s: s, t: t}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allocators[a] = struct{}{}
	return a
}

// Close is called by a thread that is ending.
func (a *Allocator) Close() {
	a.release()
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	delete(a.s.allocators, a)
}

// release gives up the allocator's blocks, and leaves their holes walkable.
func (a *Allocator) release() {
	h := a.s.rt.Heap
	h.Fill(a.overflow)
	for hole := range a.s.lines.Gaps(a.lines) {
		h.Fill(inCells(hole, lineCells))
	}
	*a = Allocator{s: a.s, t: a.t}
}

// Allocate is the whole of vm.Collector.Allocate.
func (a *Allocator) Allocate(n heap.Cells) heap.Ref {
	if n > largeCells {
		a.t.Shared.Lock(&a.s.mu)
		defer a.s.mu.Unlock()
		return a.s.takePages(n, a.s.headroom)
	}
	for {
		// A hole with a line left is worth keeping, and only an object of over a line can miss it.
		// With no free block for that object, it takes the first hole that is large enough.
		if a.holeEnd-a.t.Top >= lineCells {
			if r := a.takeOverflow(n); r != 0 {
				return r
			}
		}
		hole := a.nextHole()
		if hole.Empty() {
			return 0
		}
		a.t.Fill(a.t.SwapBuffer(hole))
		a.holeEnd = hole.End
		if n <= hole.Cells() {
			return hole.Start
		}
	}
}

func (a *Allocator) nextHole() heap.Span {
	s := a.s
	first := s.lines.NextClear(a.lines.Start, a.lines.End)
	if first == a.lines.End {
		a.t.Shared.Lock(&s.mu)
		a.lines = inUnits(s.takeBlock(), lineCells)
		s.mu.Unlock()
		first = s.lines.NextClear(a.lines.Start, a.lines.End)
	}
	a.lines.Start = s.lines.NextSet(first, a.lines.End)
	hole := inCells(heap.Span{Start: first, End: a.lines.Start}, lineCells)

	from := hole.End
	if a.prefetched-from < aheadCells {
		from = a.prefetched
	}
	a.prefetched = hole.End + aheadCells
	heap.PrefetchSpan(a.t.Base, from, heap.Cells(a.prefetched-from))
	return hole
}

func (a *Allocator) takeOverflow(n heap.Cells) heap.Ref {
	if n > a.overflow.Cells() {
		if a.noFreeBlock {
			return 0
		}
		a.t.Shared.Lock(&a.s.mu)
		next := a.s.takeFree(a.s.headroom)
		a.s.mu.Unlock()
		if next.Empty() {
			a.noFreeBlock = true
			return 0
		}
		a.t.Fill(a.overflow)
		a.overflow = next
	}
	heap.PrefetchSpan(a.t.Base, a.overflow.Start+aheadCells, min(n, aheadCells))
	return a.overflow.Cut(n).Start
}
