package zgc

import (
	"bytes"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// chunkCells makes an object's offset in its chunk fit a byte.
const chunkCells = 256

// forwarding says where the objects of one page went. It outlives the page by a cycle, until marking has
// healed the last slot that needs it. It lists the live objects by address, in 5 bytes each, where a hash
// table would take 16 to 32.
type forwarding struct {
	page *page
	// age is that of the copies.
	age int
	// For each object: its offset in its chunk, and its copy or 0.
	offsets []byte
	copies  []atomic.Uint32
	// firsts has the number of each chunk's first object, and then that of all objects.
	firsts []uint32

	// mu is held for reading by whoever copies from the page, and for writing to slide or free it. Nobody
	// reaches a safepoint while holding it, so a load can wait for it.
	mu sync.RWMutex
	// inPlace says that the page now holds copies.
	inPlace bool
}

func (c *collector) newForwarding(p *page, age int, memory *vm.Scratch) *forwarding {
	objects := int(c.marks.Count(p.Span))
	f := &forwarding{
		page:    p,
		age:     age,
		offsets: vm.Carve[byte](memory, objects)[:0],
		copies:  vm.Carve[atomic.Uint32](memory, objects),
		firsts:  vm.Carve[uint32](memory, int(p.Cells()/chunkCells)+1)[:1],
	}
	for rest := p.Span; !rest.Empty(); c.thread.Poll() {
		for r := range c.marks.Ones(rest.Cut(chunkCells)) {
			f.offsets = append(f.offsets, byte(r))
		}
		f.firsts = append(f.firsts, uint32(len(f.offsets)))
	}
	return f
}

// entry returns where the address of r's copy belongs, or nil if r was not marked.
func (f *forwarding) entry(r heap.Ref) *atomic.Uint32 {
	chunk := (r - f.page.Start) / chunkCells
	first := f.firsts[chunk]
	if i := bytes.IndexByte(f.offsets[first:f.firsts[chunk+1]], byte(r)); i >= 0 {
		return &f.copies[int(first)+i]
	}
	return nil
}

// find returns the copy of r, or 0.
func (f *forwarding) find(r heap.Ref) heap.Ref {
	if entry := f.entry(r); entry != nil {
		return heap.Ref(entry.Load())
	}
	return 0
}

func (f *forwarding) chunks() int { return len(f.firsts) - 1 }

// uncopied yields the objects of a chunk that have no copy, with their entries.
func (f *forwarding) uncopied(chunk int) iter.Seq2[heap.Ref, *atomic.Uint32] {
	return func(yield func(heap.Ref, *atomic.Uint32) bool) {
		start := f.page.Start + heap.Ref(chunk)*chunkCells
		for i := f.firsts[chunk]; i < f.firsts[chunk+1]; i++ {
			if entry := &f.copies[i]; entry.Load() == 0 && !yield(start+heap.Ref(f.offsets[i]), entry) {
				return
			}
		}
	}
}

// dropTables follows a generation's marking, which has left no slot that needs them.
func (c *collector) dropTables(g *generation) {
	for _, f := range g.set {
		c.install(g, f.page, nil)
	}
	g.set = g.set[:0]
	g.memory.Reset()
}

func (c *collector) install(g *generation, p *page, f *forwarding) {
	for i := c.number(p.Start); i < c.number(p.End); i++ {
		g.tables[i].Store(f)
	}
}

// pending returns a page's table if it is still to be emptied. It is for the concurrent thread, or a pause.
func (c *collector) pending(p *page) *forwarding {
	if f := c.generationOf(p).tables[c.number(p.Start)].Load(); f != nil && f.page == p && !f.inPlace {
		return f
	}
	return nil
}
