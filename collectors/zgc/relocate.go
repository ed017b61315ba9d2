package zgc

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	// The concurrent thread copies this many objects between polls.
	copyBatch   = 32
	bufferCells = 2048
)

// copier is the concurrent thread's buffers for small objects, by the age of the copies.
type copier struct {
	buffers [oldAge + 1]plab.Buffer
	// remembersLater is set while old may have new objects whose slots are not yet remembered.
	remembersLater bool
}

// copySpace is a space as a plab.Space.
type copySpace struct{ *space }

func (s copySpace) Take(_ int, least, most heap.Cells) heap.Span { return s.takeForCopy(least, most) }
func (s copySpace) Return(_ int, rest heap.Span)                 { s.c.h.Fill(rest) }

func newCopier(c *collector) (cp copier) {
	cells := min(bufferCells, c.largest(smallPage)/8)
	for age := range cp.buffers {
		cp.buffers[age].Destination = plab.Destination{
			Space: copySpace{&c.spaces[smallPage][age]}, Sizes: plab.Sizes{Cells: cells, Bypass: cells / 8},
		}
	}
	return cp
}

// relocate returns the copy of r, which it makes if nobody has. It reaches no safepoint. t is nil but
// for a mutator.
func (c *collector) relocate(t *vm.Thread, f *forwarding, r heap.Ref) heap.Ref {
	if to := f.find(r); to != 0 {
		return to
	}
	if to := c.copyLoose(f, r); to != 0 {
		return to
	}
	if t != nil {
		t.NamedStall("Relocation Stall", func() { c.compactInPlace(f) })
	} else {
		c.compactInPlace(f)
	}
	to := f.find(r)
	if to == 0 {
		panic(fmt.Sprintf("lost object: %#x was not marked, and its page has been relocated", r))
	}
	return to
}

// copyLoose copies one object without a buffer. It returns 0 if there is no room.
func (c *collector) copyLoose(f *forwarding, r heap.Ref) heap.Ref {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if to := f.find(r); to != 0 || f.done {
		return to
	}
	size := c.h.Size(r)
	room := c.spaces[f.page.class][f.age].takeForCopy(size, size)
	if room.Empty() {
		return 0
	}
	c.h.Move(room.Start, heap.Span{Start: r, End: r.Plus(size)})
	c.rt.Jitter()
	to := f.insert(r, room.Start)
	if to == room.Start {
		c.noteLoose(f, room)
	} else {
		c.h.Fill(room)
	}
	return to
}

// noteLoose needs f.mu held, so that the concurrent thread cannot finish the page first.
func (c *collector) noteLoose(f *forwarding, copies heap.Span) {
	c.copied.Add(copies.Bytes())
	if f.age == oldAge {
		c.looseMu.Lock()
		defer c.looseMu.Unlock()
		c.looseCopies = append(c.looseCopies, copies)
	}
}

// compactInPlace slides the objects that have no copy yet to the start of their page, and opens the rest
// of it for copies.
func (c *collector) compactInPlace(f *forwarding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done {
		return
	}
	p := f.page
	setAll(c.unlogged, p.Span)
	c.agePage(p, f.age)
	p.born = c.generationOf(p).cycle
	top := p.Start
	for r := c.marks.NextSet(p.Start, p.End); r < p.End; {
		object := heap.Span{Start: r, End: r.Plus(c.h.Size(r))}
		if f.find(r) == 0 {
			c.h.Move(top, object)
			f.insert(r, top)
			top = top.Plus(object.Cells())
		}
		r = c.marks.NextSet(object.End, p.End)
	}
	f.done, f.inPlace = true, true
	p.SetTop(top)
	c.rt.Freed(p.Free())
	c.noteLoose(f, p.Used())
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
	for r := f.page.Start; r < f.page.End; c.thread.Poll() {
		var fits bool
		if r, fits = c.copySome(f, r); !fits {
			c.compactInPlace(f)
		}
	}
	f.mu.Lock()
	f.done = true
	emptied := !f.inPlace
	f.mu.Unlock()
	if emptied {
		c.free(f.page)
	}
}

// copySome copies a batch of the live objects from r on, and returns where to go on.
func (c *collector) copySome(f *forwarding, r heap.Ref) (next heap.Ref, fits bool) {
	end := f.page.End
	if f.page.class == mediumPage {
		return c.copyMedium(f, r)
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.done {
		return end, true
	}
	var copied heap.Cells
	defer func() { c.copied.Add(copied.Bytes()) }()
	buffer := &c.buffers[f.age]
	for range copyBatch {
		if r = c.marks.NextSet(r, end); r == end {
			break
		}
		size := c.h.Size(r)
		if f.find(r) == 0 {
			to := buffer.Take(size)
			if to == 0 {
				return end, false
			}
			c.h.Move(to, heap.Span{Start: r, End: r.Plus(size)})
			if f.insert(r, to) == to {
				copied += size
			} else {
				buffer.Undo(heap.Span{Start: to, End: to.Plus(size)})
			}
		}
		r = r.Plus(size)
	}
	return r, true
}

func (c *collector) copyMedium(f *forwarding, r heap.Ref) (next heap.Ref, fits bool) {
	end := f.page.End
	if r = c.marks.NextSet(r, end); r == end {
		return end, true
	}
	to := c.copyLoose(f, r)
	if to == 0 {
		return end, false
	}
	return r.Plus(c.h.Size(to)), true
}

// relocateSet empties the chosen pages. It then remembers what the objects that are new in old refer to:
// the copies, and what is live in the pages that were promoted whole.
func (c *collector) relocateSet(g *generation, promoted []*page) {
	for _, f := range g.set {
		c.relocatePage(f)
	}
	for age := range oldAge {
		c.buffers[age].Drain(func(heap.Span) {})
	}
	c.buffers[oldAge].Drain(c.rememberIn)
	for _, copies := range c.looseCopies {
		c.rememberIn(copies)
	}
	c.looseCopies = c.looseCopies[:0]
	for _, p := range promoted {
		for r := c.marks.NextSet(p.Start, p.End); r < p.End; {
			live := heap.Span{Start: r, End: c.marks.NextClear(r, p.End)}
			c.rememberIn(live)
			r = c.marks.NextSet(live.End, p.End)
		}
	}
	c.remembersLater = false
}
