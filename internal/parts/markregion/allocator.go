package markregion

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/vm"
)

// aheadCells is how far past a hole memory is prefetched.
const aheadCells = 512

// allocator is one thread's way through the holes, which are runs of free lines. The thread's buffer
// is the current hole. Only that thread uses it, outside pauses.
type allocator struct {
	s   *Space
	t   *vm.Thread
	log *slotlog.Buffer

	holeEnd    heap.Ref
	prefetched heap.Ref // in lines
	// lines is the part of the current block that has not been searched.
	lines heap.Span
	// overflow is the rest of a free block, for objects of over a line that miss the hole.
	overflow heap.Span
	// noFreeBlock saves asking again for an overflow block, since only a collection frees any.
	noFreeBlock bool
}

func allocatorOf(t *vm.Thread) *allocator { return t.Local.(*allocator) }

// Attach implements vm.Attacher.
func (s *Space) Attach(t *vm.Thread) {
	a := &allocator{s: s, t: t}
	if s.Log != nil {
		a.log = s.Log.Open()
	}
	t.Local = a
}

// Detach implements vm.Attacher.
func (s *Space) Detach(t *vm.Thread) {
	allocatorOf(t).release()
	if s.Log != nil {
		s.Log.Close(allocatorOf(t).log)
	}
}

// StoreSlow implements vm.SlowStorer, once there is a Log.
func (s *Space) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	s.Log.Store(t, allocatorOf(t).log, slot, value)
}

// release gives up the allocator's blocks, and leaves their holes walkable.
func (a *allocator) release() {
	h := a.s.rt.Heap
	h.Fill(a.overflow)
	for hole := range a.s.lines.Gaps(a.lines) {
		h.Fill(inCells(hole, lineCells))
	}
	*a = allocator{s: a.s, t: a.t, log: a.log}
}

// Allocate implements vm.Collector.
func (s *Space) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	a := allocatorOf(t)
	if n > largeCells {
		t.Shared.Lock(&s.mu)
		defer s.mu.Unlock()
		return s.takePages(n, s.headroom)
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

func (a *allocator) nextHole() heap.Span {
	s := a.s
	first := s.lines.NextClear(a.lines.Start, a.lines.End)
	if first == a.lines.End {
		a.t.Shared.Lock(&s.mu)
		a.lines = inUnits(s.takeBlock(), lineCells)
		s.mu.Unlock()
		if s.Log != nil { // the first store into each new object reads its bit
			s.Log.Unlogged.Prefetch(inCells(a.lines, lineCells))
		}
		first = s.lines.NextClear(a.lines.Start, a.lines.End)
	}
	a.lines.Start = s.lines.NextSet(first, a.lines.End)
	hole := inCells(heap.Span{Start: first, End: a.lines.Start}, lineCells)

	a.prefetchHoles()
	return hole
}

// prefetchHoles starts loading the free lines that follow the hole. The runtime prefetches only inside one.
func (a *allocator) prefetchHoles() {
	const step = aheadCells / lineCells
	if a.prefetched-a.lines.Start > 3*step {
		a.prefetched = a.lines.Start &^ (step - 1)
	}
	for ; a.prefetched < min(a.lines.Start+2*step, a.lines.End); a.prefetched += step {
		free := ^a.s.lines[a.prefetched/64] >> (a.prefetched % 64) & (1<<step - 1)
		heap.PrefetchPairs(a.t.Base, a.prefetched*lineCells, free)
	}
}

func (a *allocator) takeOverflow(n heap.Cells) heap.Ref {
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
