package allocators

import (
	"math/bits"
	"sync"

	"github.com/heaplab/heaplab/internal/heap"
)

// FreeList is a space whose free blocks lie between its objects. Threads allocate through a Cache,
// which takes the lock once for a chunk's worth of blocks. Blocks are split on demand, and
// coalesced by Sweep.
type FreeList struct {
	mu     sync.Mutex
	blocks sizeClasses
	chunk  heap.Cells
}

const (
	maxChunkCells  = 4096
	maxChunkBlocks = 32
)

// NewFreeList returns a space for a span of this size, with nothing free yet.
func NewFreeList(h heap.Heap, size heap.Cells) *FreeList {
	return &FreeList{blocks: sizeClasses{h: h}, chunk: min(maxChunkCells, size/512)}
}

// Clear forgets every free block, before a sweep finds them again. Caches must be cleared too.
func (f *FreeList) Clear() { f.blocks = sizeClasses{h: f.blocks.h} }

// Free returns the cells on the shared lists.
func (f *FreeList) Free() heap.Cells {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.blocks.cells
}

// Blocks visits the blocks on the shared lists. The world must be stopped.
func (f *FreeList) Blocks(visit func(heap.Span)) { f.blocks.each(visit) }

// Fragmentation returns the share of the free cells that lie outside the largest block.
func (f *FreeList) Fragmentation() float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blocks.cells == 0 {
		return 0
	}
	return 1 - float64(f.blocks.largest())/float64(f.blocks.cells)
}

// Take returns exactly n cells straight from the shared lists, or nothing.
func (f *FreeList) Take(c *Counters, n heap.Cells) heap.Span {
	c.Lock(&f.mu)
	defer f.mu.Unlock()
	return f.blocks.split(f.blocks.search(n), n)
}

// Extend frees cells that have been added at the end of the space, as one block with a free one
// that ends there.
func (f *FreeList) Extend(added heap.Span) {
	f.mu.Lock()
	defer f.mu.Unlock()
	added.Start = f.blocks.removeEndingAt(added.Start)
	f.blocks.put(added)
}

// Cache is one thread's own free blocks.
type Cache struct {
	list   *FreeList
	blocks sizeClasses
}

// NewCache returns an empty cache.
func (f *FreeList) NewCache() *Cache { return &Cache{f, sizeClasses{h: f.blocks.h}} }

// Take returns the best-fitting block of at least least cells, cut down to most, or nothing.
func (c *Cache) Take(counters *Counters, least, most heap.Cells) heap.Span {
	block := c.blocks.fit(least)
	if block.Empty() {
		block = c.refill(counters, least)
	}
	return c.blocks.split(block, most)
}

// refill returns one block, and moves more like it into the cache.
func (c *Cache) refill(counters *Counters, n heap.Cells) heap.Span {
	f := c.list
	counters.Lock(&f.mu)
	defer f.mu.Unlock()
	first := f.blocks.split(f.blocks.search(n), max(n, f.chunk))
	taken := first.Cells()
	for blocks := 1; taken > 0 && taken+n <= f.chunk && blocks < maxChunkBlocks; blocks++ {
		next := f.blocks.split(f.blocks.fit(n), f.chunk)
		if next.Empty() {
			break
		}
		c.blocks.put(next)
		taken += next.Cells()
	}
	return first
}

// Put frees s into the cache. It leaves s walkable.
func (c *Cache) Put(s heap.Span) { c.blocks.put(s) }

// Free returns the cells in the cache.
func (c *Cache) Free() heap.Cells { return c.blocks.cells }

// Blocks visits the blocks in the cache.
func (c *Cache) Blocks(visit func(heap.Span)) { c.blocks.each(visit) }

// Clear forgets the cache's blocks.
func (c *Cache) Clear() { c.blocks = sizeClasses{h: c.blocks.h} }

// Flush moves the cache's blocks to the shared lists.
func (c *Cache) Flush() {
	c.list.mu.Lock()
	c.list.blocks.merge(&c.blocks)
	c.list.mu.Unlock()
	c.Clear()
}

// Sweep frees into the cache each run of cells in s that is clear in used, as one block, after
// showing it to freed. It leaves out a run that reaches the end of s, and returns where that starts.
func (c *Cache) Sweep(used heap.Bitmap, s heap.Span, freed func(heap.Span)) heap.Ref {
	for {
		gap := heap.Span{Start: used.NextClear(s.Start, s.End)}
		gap.End = used.NextSet(gap.Start, s.End)
		if gap.End == s.End {
			return gap.Start
		}
		freed(gap)
		c.blocks.put(gap)
		s.Start = gap.End
	}
}

// Each size below exactSizes has a class of its own; above, a class spans a doubling.
const exactSizes = 32

func classOf(n heap.Cells) int {
	if n < exactSizes {
		return int(n)
	}
	return exactSizes + bits.Len32(uint32(n/exactSizes)) - 1
}

// sizeClasses keeps blocks in a queue for each class. A block is a filler whose mark word links to the next.
type sizeClasses struct {
	h        heap.Heap
	occupied uint64
	cells    heap.Cells
	queues   [64]struct{ head, tail heap.Ref }
}

func (s *sizeClasses) link(block, next heap.Ref) { *s.h.Link(block) = next }

func (s *sizeClasses) next(block heap.Ref) heap.Ref { return *s.h.Link(block) }

// put adds a block. One too small for any object is lost until a sweep joins it to a neighbour.
func (s *sizeClasses) put(block heap.Span) {
	s.h.Fill(block)
	if n := block.Cells(); n >= heap.MinCells {
		s.append(classOf(n), block.Start, block.Start)
		s.cells += n
	}
}

func (s *sizeClasses) append(class int, head, tail heap.Ref) {
	q := &s.queues[class]
	if q.head == 0 {
		q.head = head
		s.occupied |= 1 << class
	} else {
		s.link(q.tail, head)
	}
	q.tail = tail
}

func (s *sizeClasses) merge(other *sizeClasses) {
	for rest := other.occupied; rest != 0; rest &= rest - 1 {
		class := bits.TrailingZeros64(rest)
		s.append(class, other.queues[class].head, other.queues[class].tail)
	}
	s.cells += other.cells
}

func (s *sizeClasses) pop(class int) heap.Span {
	q := &s.queues[class]
	block := heap.Span{Start: q.head, End: q.head.Plus(s.h.Size(q.head))}
	q.head = s.next(q.head)
	if q.head == 0 {
		s.occupied &^= 1 << class
	}
	s.cells -= block.Cells()
	return block
}

// fit removes a block of at least n cells from the lowest class that plainly has one.
func (s *sizeClasses) fit(n heap.Cells) heap.Span {
	class := classOf(n)
	if head := s.queues[class].head; n >= exactSizes && head != 0 && s.h.Size(head) < n {
		class++
	}
	rest := s.occupied >> class
	if rest == 0 {
		return heap.Span{}
	}
	return s.pop(class + bits.TrailingZeros64(rest))
}

// search is fit, but looks through all of n's own class before it gives up. Blocks that are too
// small go to the back, so that the next search does not start with them.
func (s *sizeClasses) search(n heap.Cells) heap.Span {
	block := s.fit(n)
	q := &s.queues[classOf(n)]
	if !block.Empty() || q.head == 0 {
		return block
	}
	for last := q.tail; ; {
		block = s.pop(classOf(n))
		if block.Cells() >= n {
			return block
		}
		s.put(block)
		if block.Start == last {
			return heap.Span{}
		}
	}
}

// removeEndingAt removes the block that ends at end, and returns its start, or end if there is none.
// It passes over the exact sizes, whose blocks are many, and too small to matter.
func (s *sizeClasses) removeEndingAt(end heap.Ref) heap.Ref {
	for class := exactSizes; class < len(s.queues); class++ {
		for q, last := &s.queues[class], s.queues[class].tail; q.head != 0; {
			block := s.pop(class)
			if block.End == end {
				return block.Start
			}
			s.put(block)
			if block.Start == last {
				break
			}
		}
	}
	return end
}

// split keeps what block has beyond most cells, and returns the rest.
func (s *sizeClasses) split(block heap.Span, most heap.Cells) heap.Span {
	if block.Cells() <= most {
		return block
	}
	head := block.Cut(most)
	s.put(block)
	return head
}

func (s *sizeClasses) each(visit func(heap.Span)) {
	for _, queue := range s.queues {
		for block := queue.head; block != 0; block = s.next(block) {
			visit(heap.Span{Start: block, End: block.Plus(s.h.Size(block))})
		}
	}
}

func (s *sizeClasses) largest() (n heap.Cells) {
	class := bits.Len64(s.occupied) - 1
	if class < exactSizes {
		return heap.Cells(class)
	}
	for block := s.queues[class].head; block != 0; block = s.next(block) {
		n = max(n, s.h.Size(block))
	}
	return n
}
