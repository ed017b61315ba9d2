package zgc

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// forwarding says where the objects of one page went. It outlives the page by a cycle, until marking has
// healed the last slot that needs it.
type forwarding struct {
	page *page
	// age is that of the copies.
	age int
	// entries is a hash table, at most half full, of an object's address over its copy's.
	entries []atomic.Uint64
	shift   uint

	// mu is held for reading by whoever reads the page, and for writing to slide or free it. Nobody
	// reaches a safepoint while holding it, so a load can wait for it.
	mu sync.RWMutex
	// done says that every live object has its entry, and inPlace that the page now holds copies.
	done, inPlace bool
}

func entriesFor(p *page) int { return 1 << bits.Len(uint(2*p.liveObjects-1)) }

func (f *forwarding) home(r heap.Ref) int { return int(uint32(r) * 0x9e3779b1 >> (f.shift % 32)) }

// find returns the copy of r, or 0.
func (f *forwarding) find(r heap.Ref) heap.Ref {
	for i := f.home(r); ; i = (i + 1) & (len(f.entries) - 1) {
		if entry := f.entries[i].Load(); entry == 0 || heap.Ref(entry>>32) == r {
			return heap.Ref(entry)
		}
	}
}

// insert makes to the copy of r, unless it has one, and returns the copy.
func (f *forwarding) insert(r, to heap.Ref) heap.Ref {
	for i := f.home(r); ; i = (i + 1) & (len(f.entries) - 1) {
		if f.entries[i].Load() == 0 && f.entries[i].CompareAndSwap(0, uint64(r)<<32|uint64(to)) {
			return to
		}
		if entry := f.entries[i].Load(); heap.Ref(entry>>32) == r {
			return heap.Ref(entry)
		}
	}
}

// dropTables follows a generation's marking, which has left no slot that needs them.
func (c *collector) dropTables(g *generation) {
	for _, f := range g.set {
		c.install(g, f.page, nil)
	}
	g.set = g.set[:0]
}

// makeTables gives each chosen page a table. Nothing looks in them before the parity flips.
func (c *collector) makeTables(g *generation, chosen []*page, threshold int) {
	c.remembersLater = true
	total := 0
	for _, p := range chosen {
		total += entriesFor(p)
	}
	rest := g.mapEntries(total)
	for _, p := range chosen {
		n := entriesFor(p)
		f := &forwarding{page: p, age: nextAge(p.age(), threshold), entries: rest[:n], shift: uint(32 - bits.TrailingZeros(uint(n)))}
		rest = rest[n:]
		clear(f.entries)
		g.set = append(g.set, f)
		c.install(g, p, f)
		c.thread.Poll()
	}
}

// mapEntries keeps the tables off Go's heap, whose own collections would take a core from the mutators.
func (g *generation) mapEntries(n int) []atomic.Uint64 {
	const entryBytes = 8
	if len(g.entries.Bytes) < n*entryBytes {
		memory, err := host.Map(int64(n+n/4) * entryBytes)
		if err != nil {
			panic(&vm.Failure{Status: results.OutOfMemory, Cause: err.Error()})
		}
		g.entries.Free()
		g.entries = memory
	}
	return unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(unsafe.SliceData(g.entries.Bytes))), n)
}

func (c *collector) install(g *generation, p *page, f *forwarding) {
	for i := c.number(p.Start); i < c.number(p.End); i++ {
		g.tables[i].Store(f)
	}
}

// pending returns a page's table if it is still to be emptied. It is for the concurrent thread, or a pause.
func (c *collector) pending(p *page) *forwarding {
	if f := c.generationOf(p).tables[c.number(p.Start)].Load(); f != nil && f.page == p && !f.done {
		return f
	}
	return nil
}
