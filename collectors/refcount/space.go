package refcount

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	minChunkShift = 12
	// maxChunks keeps a pass over the chunks short, whatever the size of the heap.
	maxChunks = 4096
	// An object above largeCells goes to empty chunks if there are any: holes seldom hold one.
	largeCells = 256
)

// space knows which cells hold counted objects, and hands out the others. Freeing only clears bits.
// Each pause empties the free lists, and allocation refills them from the bitmap as it needs to.
type space struct {
	rt   *vm.Runtime
	list *allocators.FreeList

	// These change only in pauses.
	used       heap.Bitmap // every cell of every counted object
	usedCells  heap.Cells
	chunkShift int
	fullest    heap.Cells // a chunk with more in use is not worth sweeping
	thorough   bool       // every chunk with a free cell is
	budget     int64
	dead       []heap.Span // to poison, once nothing reads them any more

	_     [64]byte
	taken atomic.Int64 // cells allocated since the last pause
	_     [64]byte

	mu     sync.Mutex // guards the sweep
	chunks []chunk
	next   int
	found  *allocators.Cache
	holes  int64 // blocks that the sweep has listed
	ranOut bool
}

type chunk struct {
	usedCells heap.Cells
	// swept is set when the chunk's free cells are on the lists, or hold new objects.
	swept bool
}

func newSpace(rt *vm.Runtime) *space {
	size := rt.Span.Cells()
	s := &space{rt: rt, list: allocators.NewFreeList(rt.Heap, size), used: rt.NewBitmap(),
		chunkShift: max(minChunkShift, bits.Len32(uint32((size-1)/maxChunks)))}
	s.chunks, s.found = make([]chunk, (size-1)>>s.chunkShift+1), s.list.NewCache()
	return s
}

func (s *space) chunkSpan(i int) heap.Span {
	start := s.rt.Span.Start + heap.Ref(i)<<s.chunkShift
	return heap.Span{Start: start, End: start + min(1<<s.chunkShift, s.rt.Span.End-start)}
}

func (s *space) free() heap.Cells { return s.rt.Span.Cells() - s.usedCells }

func (s *space) spent() bool { return s.taken.Load() > s.budget }

// allocate gives a running thread a block that starts with n cells, or returns 0 if there is none.
func (s *space) allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	l := localOf(t)
	block := l.cache.Take(&t.Shared, n, ^heap.Cells(0))
	if block.Empty() {
		block = s.sweepFor(t, n)
	}
	if block.Empty() {
		return 0
	}
	l.taken += int64(block.Cells())
	if block.Cells() > n {
		rest := t.SwapBuffer(block)
		l.cache.Put(rest)
		l.taken -= int64(rest.Cells())
	}
	if l.taken > s.budget/256 {
		s.taken.Add(l.taken)
		l.taken = 0
	}
	return block.Start
}

func (s *space) sweepFor(t *vm.Thread, n heap.Cells) heap.Span {
	s.rt.Jitter()
	t.Shared.Lock(&s.mu)
	defer s.mu.Unlock()
	for {
		if block := localOf(t).cache.Take(&t.Shared, n, ^heap.Cells(0)); !block.Empty() || !s.sweep(n) {
			return block
		}
	}
}

// allocateExactly returns n cells outside any buffer, or 0. The world must be stopped.
func (s *space) allocateExactly(t *vm.Thread, n heap.Cells) heap.Ref {
	if !s.sweep(n) {
		return 0
	}
	s.taken.Add(int64(n))
	return s.list.Take(&t.Shared, n).Start
}

// leave takes back the blocks of a thread that is ending.
func (s *space) leave(t *vm.Thread) {
	l, rest := localOf(t), t.SwapBuffer(heap.Span{})
	s.taken.Add(l.taken - int64(rest.Cells()))
	l.taken = 0
	l.cache.Put(rest)
	l.cache.Flush()
}

// sweep lists the free blocks of more chunks, until one has n cells.
func (s *space) sweep(n heap.Cells) bool {
	defer s.found.Flush()
	if n > largeCells && s.sweepEmpty(n) {
		return true
	}
	var largest heap.Cells
	note := func(hole heap.Span) { s.holes, largest = s.holes+1, max(largest, hole.Cells()) }
	var open heap.Span // a hole that may go on in the next chunk
	closeHole := func() {
		note(open)
		s.found.Put(open)
		open = heap.Span{}
	}
	for ; s.next < len(s.chunks) && max(largest, open.Cells()) < n; s.next++ {
		chunk := &s.chunks[s.next]
		if chunk.swept || chunk.usedCells > s.fullest {
			if !open.Empty() {
				closeHole()
			}
			continue
		}
		chunk.swept = true
		span := s.chunkSpan(s.next)
		if open.Empty() {
			open.Start = span.Start
		}
		open.End = span.End
		if chunk.usedCells > 0 {
			open.End = s.used.NextSet(span.Start, span.End)
			span.Start = open.End
			closeHole()
			open = heap.Span{Start: s.found.Sweep(s.used, span, note), End: span.End}
		}
	}
	closeHole()
	s.ranOut = s.ranOut || largest < n
	return largest >= n
}

// sweepEmpty lists the highest run of empty chunks that holds n cells, if there is one.
func (s *space) sweepEmpty(n heap.Cells) bool {
	end := len(s.chunks)
	for i := end - 1; i >= s.next; i-- {
		if s.chunks[i] != (chunk{}) {
			end = i
		} else if run := (heap.Span{Start: s.chunkSpan(i).Start, End: s.chunkSpan(end - 1).End}); run.Cells() >= n {
			for ; i < end; i++ {
				s.chunks[i].swept = true
			}
			s.found.Put(run)
			return true
		}
	}
	return false
}

// What follows needs the world stopped.

// keep makes an object's cells used.
func (s *space) keep(object heap.Span) {
	s.used.Set(object)
	s.tally(object, 1)
}

// release frees an object's cells. It can still be read until reopen.
func (s *space) release(object heap.Span) {
	s.used.Clear(object)
	s.tally(object, ^heap.Cells(0))
	if s.rt.Chaos.Poison {
		s.dead = append(s.dead, object)
	}
}

// tally adds an object's cells to the sums, times 1 or minus 1.
func (s *space) tally(object heap.Span, sign heap.Cells) {
	s.usedCells += sign * object.Cells()
	shift := s.chunkShift & 31
	for at, end := object.Start-s.rt.Span.Start, object.End-s.rt.Span.Start; at < end; {
		next := min(end-1, at|(1<<shift-1)) + 1
		s.chunks[at>>shift].usedCells += sign * heap.Cells(next-at)
		at = next
	}
}

// reopen frees every new object that was not adopted, by forgetting what was handed out. Unless it is
// to be thorough, the next sweep skips the chunks that are fuller than the mean by a small margin:
// filling their many small holes would cost more than it gains.
func (s *space) reopen(budget int64, thorough bool) {
	if s.rt.Chaos.Poison {
		s.sweptHoles(s.rt.Freed)
		for _, object := range s.dead {
			s.rt.Freed(object)
		}
		s.dead = s.dead[:0]
	}
	for _, t := range s.rt.Threads() {
		t.SwapBuffer(heap.Span{})
		localOf(t).cache.Clear()
		localOf(t).taken = 0
	}
	s.list.Clear()
	for i := range s.chunks {
		s.chunks[i].swept = false
	}
	s.taken.Store(0)
	s.budget, s.thorough, s.next, s.holes, s.ranOut = budget, thorough, 0, 0, false
	s.fullest = 1<<s.chunkShift - 1
	if !thorough {
		s.fullest -= s.free() / heap.Cells(len(s.chunks)) * 31 / 32
	}
}

// inUse counts all but the listed blocks and the holes that are still to be swept.
func (s *space) inUse() heap.Cells {
	free := s.list.Free()
	for _, t := range s.rt.Threads() {
		free += localOf(t).cache.Free()
	}
	for i, chunk := range s.chunks {
		if !chunk.swept {
			free += s.chunkSpan(i).Cells() - chunk.usedCells
		}
	}
	return s.rt.Span.Cells() - free
}

// unused visits what inUse leaves out.
func (s *space) unused(visit func(heap.Span)) {
	s.list.Blocks(visit)
	for _, t := range s.rt.Threads() {
		localOf(t).cache.Blocks(visit)
	}
	s.holesOf(false, visit)
}

// sweptHoles visits the memory that holds new objects and listed blocks.
func (s *space) sweptHoles(visit func(heap.Span)) { s.holesOf(true, visit) }

// holesOf visits the holes of the chunks that are swept, or of those that are not.
func (s *space) holesOf(swept bool, visit func(heap.Span)) {
	for i := 0; i < len(s.chunks); i++ {
		first := i
		for i < len(s.chunks) && s.chunks[i].swept == swept {
			i++
		}
		if i > first {
			for hole := range s.used.Gaps(heap.Span{Start: s.chunkSpan(first).Start, End: s.chunkSpan(i - 1).End}) {
				visit(hole)
			}
		}
	}
}

func (s *space) counted(visit func(heap.Ref)) {
	next := s.rt.Span.Start
	for hole := range s.used.Gaps(s.rt.Span) {
		s.rt.Heap.Walk(heap.Span{Start: next, End: hole.Start}, visit)
		next = hole.End
	}
	s.rt.Heap.Walk(heap.Span{Start: next, End: s.rt.Span.End}, visit)
}

func (s *space) objects(visit func(heap.Ref)) {
	s.counted(visit)
	s.sweptHoles(func(hole heap.Span) { s.rt.Heap.Walk(hole, visit) })
}

// largestHole returns the largest free block, as the last pause left them. It reads the whole bitmap.
func (s *space) largestHole() (largest heap.Cells) {
	for hole := range s.used.Gaps(s.rt.Span) {
		largest = max(largest, hole.Cells())
	}
	return largest
}
