package zgc

import (
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/plab"
)

// space is where objects of one class and age go: new ones at age 0, and copies at the others. All
// threads share its open page.
type space struct {
	c     *collector
	class sizeClass
	age   int
	open  atomic.Pointer[page]
	mu    sync.Mutex // held to change open
	// buffer is the concurrent thread's, for its copies.
	buffer plab.Buffer
}

func (s *space) init(c *collector, class sizeClass, age int) {
	const bufferCells = 2048
	cells := min(bufferCells, c.largest(smallPage)/8)
	s.c, s.class, s.age = c, class, age
	s.buffer.Destination = plab.Destination{Space: copySpace{s}, Sizes: plab.Sizes{Cells: cells, Bypass: cells / 8}}
}

// copySpace is a space as a plab.Space.
type copySpace struct{ *space }

func (s copySpace) Take(_ int, least, most heap.Cells) heap.Span { return s.takeForCopy(least, most) }
func (s copySpace) Return(_ int, rest heap.Span)                 { s.c.h.Fill(rest) }

// Take implements vm.Eden, in the open page alone.
func (s *space) Take(counters *allocators.Counters, least, most heap.Cells) heap.Span {
	if p := s.open.Load(); p != nil {
		return p.Take(counters, least, most)
	}
	return heap.Span{}
}

// replace opens a page with room for n cells in place of full, unless another thread has. It returns
// false if there is no memory.
func (s *space) replace(full *page, n heap.Cells) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Load() != full {
		return true
	}
	// A medium page may be smaller than usual.
	for size := s.c.cellsOf(s.class); size >= max(n, s.c.granuleCells()); size /= 2 {
		if p := s.c.newPage(s.class, s.age, size); p != nil {
			s.swap(p)
			return true
		}
	}
	return false
}

// adopt opens a page that already has objects. With nil it leaves none open.
func (s *space) adopt(p *page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.swap(p)
}

func (s *space) swap(p *page) {
	if former := s.open.Swap(p); former != nil {
		former.retire(s.c.h)
	}
}

// takeForCopy is Take, and opens a page if it must.
func (s *space) takeForCopy(least, most heap.Cells) heap.Span {
	for {
		open := s.open.Load()
		taken := s.Take(new(allocators.Counters), least, most)
		if !taken.Empty() || s.c.rt.PromotionFails() || !s.replace(open, least) {
			return taken
		}
	}
}

// newPage returns an empty page of at least n cells, or nil.
func (c *collector) newPage(class sizeClass, age int, n heap.Cells) *page {
	born := c.young.cycle
	if age == oldAge {
		born = c.old.cycle
	}
	p := c.take(class, age, born, n)
	if p == nil {
		return nil
	}
	if age != oldAge {
		c.unlogged.Clear(p.Start.Slot(), p.End.Slot())
	}
	if age == 0 && c.director.allocated(p.Bytes()) {
		c.thread.Wake()
	}
	return p
}

// free is for the concurrent thread.
func (c *collector) free(p *page) {
	c.unlogged.Set(p.Start.Slot(), p.End.Slot())
	c.release(p)
	c.requests.announce(func() {})
}

func (c *collector) eachSpace(yield func(*space) bool) {
	for class := range c.spaces {
		for age := range c.spaces[class] {
			if !yield(&c.spaces[class][age]) {
				return
			}
		}
	}
}
