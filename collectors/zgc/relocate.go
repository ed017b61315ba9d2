package zgc

import (
	"fmt"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// relocate returns the copy of r, which it makes if nobody has. It reaches no safepoint. t is nil but
// for a mutator.
func (c *collector) relocate(t *vm.Thread, f *forwarding, r heap.Ref) heap.Ref {
	entry := f.entry(r)
	if entry == nil {
		panic(fmt.Sprintf("lost object: %#x was not marked, and its page is being relocated", r))
	}
	switch {
	case entry.Load() != 0 || c.copyOne(f, r, entry):
	case t != nil:
		t.NamedStall("Relocation Stall", func() { c.compactInPlace(f, entry) })
	default:
		c.compactInPlace(f, entry)
	}
	return heap.Ref(entry.Load())
}

// copyOne sees that an object has a copy, without a buffer. It returns false if there is no room.
func (c *collector) copyOne(f *forwarding, r heap.Ref, entry *atomic.Uint32) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if entry.Load() != 0 { // and so the page may be gone
		return true
	}
	size := c.h.Size(r)
	to := c.spaces[f.page.class][f.age].takeForCopy(size, size).Start
	if to != 0 {
		c.copied.Add(c.copyTo(to, r, size, entry).Bytes())
	}
	return to != 0
}

// copyChunk is the concurrent thread's way to copy. It returns the entry of an object that found no room, or nil.
func (c *collector) copyChunk(f *forwarding, chunk int) (failed *atomic.Uint32) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	buffer := &c.spaces[f.page.class][f.age].buffer
	var copied heap.Cells
	for r, entry := range f.uncopied(chunk) {
		size := c.h.Size(r)
		to := buffer.Take(size)
		if to == 0 {
			failed = entry
			break
		}
		copied += c.copyTo(to, r, size, entry)
	}
	c.copied.Add(copied.Bytes())
	return failed
}

// copyTo returns size, or 0 if another thread's copy came first.
func (c *collector) copyTo(to, r heap.Ref, size heap.Cells, entry *atomic.Uint32) heap.Cells {
	c.h.Move(to, heap.Span{Start: r, End: r.Plus(size)})
	c.rt.Jitter()
	if entry.CompareAndSwap(0, uint32(to)) {
		return size
	}
	c.h.Fill(heap.Span{Start: to, End: to.Plus(size)})
	return 0
}

// compactInPlace follows a copy that failed. Unless another thread has made that since, it slides the
// objects that have no copy to the start of their page, and opens the rest of it for copies.
func (c *collector) compactInPlace(f *forwarding, failed *atomic.Uint32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if failed.Load() != 0 {
		return
	}
	p := f.page
	c.unlogged.Set(p.Start.Slot(), p.End.Slot())
	c.agePage(p, f.age)
	p.born = c.generationOf(p).cycle
	top := p.Start
	for chunk := range f.chunks() {
		for r, entry := range f.uncopied(chunk) {
			top = top.Plus(c.copyTo(top, r, c.h.Size(r), entry))
		}
	}
	f.inPlace = true
	p.SetTop(top)
	c.rt.Freed(p.Free())
	c.copied.Add(p.Used().Bytes())
	c.spaces[p.class][f.age].adopt(p)
}

// agePage changes a page's age where it is. One that is promoted counts as live in an old cycle in progress.
func (c *collector) agePage(p *page, age int) {
	if age == oldAge {
		p.born = c.old.cycle
	}
	c.setAge(p, age)
}

// relocatePage empties a page on the concurrent thread, and frees it.
func (c *collector) relocatePage(f *forwarding) {
	for chunk := range f.chunks() {
		if f.firsts[chunk] == f.firsts[chunk+1] {
			continue
		}
		if failed := c.copyChunk(f, chunk); failed != nil {
			c.compactInPlace(f, failed)
		}
		c.thread.Poll()
	}
	f.mu.Lock()
	emptied := !f.inPlace
	f.mu.Unlock()
	if emptied {
		c.free(f.page)
	}
}

// relocateSet empties the chosen pages. It then remembers what the objects that are new in old refer to:
// the copies, whoever made them, and what is live in the pages that were promoted whole.
func (c *collector) relocateSet(g *generation, promoted []*page) {
	for _, f := range g.set {
		c.relocatePage(f)
	}
	for s := range c.eachSpace {
		s.buffer.Drain(func(heap.Span) {})
	}
	for _, f := range g.set {
		for i := 0; f.age == oldAge && i < len(f.copies); i++ {
			c.rememberIn(heap.Ref(f.copies[i].Load()))
		}
	}
	for _, p := range promoted {
		for r := range c.marks.Ones(p.Span) {
			c.rememberIn(r)
		}
	}
	c.remembersLater = false
}
