// Package compact slides the live objects of some spaces toward the lowest, keeping their order.
//
// An object's new address is the live data below it: a table gives that for each word of the mark
// bitmap, and a count of bits gives the rest. Mark words are never overwritten, and one pass both
// updates references and moves objects.
package compact

import (
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
)

// Space is one of the spaces to compact. It must start on a multiple of trace.ChunkCells.
type Space struct {
	heap.Span
	// Top is the end of its objects. Run updates it.
	Top heap.Ref
}

func (s Space) used() heap.Span { return heap.Span{Start: s.Start, End: s.Top} }

// Prefix chooses how much of the lowest space stays where it is, dead objects included. It returns
// a cell that is not in the middle of a live object.
type Prefix func(marks *trace.Marks, lowest Space) heap.Ref

// Compactor is a mark-compact collection, for any number of workers.
type Compactor struct {
	// Settled, if set, is told by any worker about each walkable span of objects in their final places.
	Settled func(heap.Span)

	rt      *vm.Runtime
	gang    *gang.Gang
	marks   *trace.Marks
	tracer  *trace.Tracer
	offsets []heap.Ref // where each bitmap word's first live cell goes

	dense  heap.Ref // nothing below moves
	jumps  []jump
	pieces []piece
}

// jump says that objects from an address on go into a later space. That object is the first to
// start in its word of the bitmap, so that the table of offsets can include the jump.
type jump struct {
	from  heap.Ref
	shift heap.Cells
}

// piece is the objects that start in one chunk.
type piece struct {
	heap.Span
	dest heap.Span
	done uint32
}

// New returns a compactor. The marks must be clear whenever it runs, and it leaves them so.
func New(rt *vm.Runtime, g *gang.Gang, marks *trace.Marks) *Compactor {
	offsets := vm.Table[heap.Ref](rt, rt.Blocks()+1)
	return &Compactor{rt: rt, gang: g, marks: marks, tracer: trace.New(rt, g, marks), offsets: offsets}
}

// Run collects spaces, which are in address order and hold every object. With a nil prefix it leaves no gap.
func (c *Compactor) Run(event *vm.Collection, spaces []Space, prefix Prefix) {
	c.Mark(event)
	c.Slide(event, spaces, nil, prefix)
}

// Mark is the first half of Run, for a collector that chooses its spaces by the marks.
func (c *Compactor) Mark(event *vm.Collection) {
	c.rt.Roots(c.tracer.PushRoot)
	c.tracer.Finish()
	event.Phase("Mark", c.gang.Size())
}

// Slide is the second half. Pinned are live objects outside the spaces, which stay where they are.
// Each must start a chunk.
func (c *Compactor) Slide(event *vm.Collection, spaces []Space, pinned []heap.Span, prefix Prefix) {
	c.dense = c.marks.NextClear(spaces[0].Start, spaces[0].Top)
	if prefix != nil {
		c.dense = max(c.dense, prefix(c.marks, spaces[0]))
	}
	c.summarize(spaces)
	tops := c.plan(spaces)
	c.applyJumps(spaces[len(spaces)-1].Top)
	for _, object := range pinned {
		c.offsets[object.Start/heap.WordCells] = object.Start
	}
	event.Phase("Summary", 1)

	c.rt.Roots(func(root *heap.Ref) { *root = c.forward(*root) })
	event.Phase("Adjust roots", 1)

	var moved atomic.Int64
	c.gang.Each(len(pinned)+len(c.pieces), func(worker, i int) {
		if i < len(pinned) {
			c.adjust(pinned[i])
		} else {
			moved.Add(c.compact(worker, i-len(pinned)))
		}
	})
	event.CopiedBytes += moved.Load()
	for _, object := range pinned {
		c.marks.Reset(object)
	}
	for i := range spaces {
		c.marks.Reset(spaces[i].used())
		c.rt.Freed(heap.Span{Start: tops[i], End: max(tops[i], spaces[i].Top)})
		spaces[i].Top = tops[i]
	}
	event.Phase("Compact", c.gang.Size())
}

func (c *Compactor) summarize(spaces []Space) {
	belowInWord := heap.Span{Start: c.dense &^ (heap.WordCells - 1), End: c.dense}
	next := c.dense - heap.Ref(c.marks.Count(belowInWord))
	for _, space := range spaces {
		first := max(space.Start, c.dense) / heap.WordCells
		end := (space.Top + heap.WordCells - 1) / heap.WordCells
		offsets := c.offsets[first : end+1]
		for i, word := range c.marks.Bitmap[first:end] {
			offsets[i] = next
			next += heap.Ref(bits.OnesCount64(word))
		}
		offsets[end-first] = next
	}
}

// applyJumps makes the offsets below top allow for the ends of the spaces.
func (c *Compactor) applyJumps(top heap.Ref) {
	end := top/heap.WordCells + 1
	for _, j := range slices.Backward(c.jumps) {
		first := j.from / heap.WordCells
		for i := first; i < end; i++ {
			c.offsets[i] = c.offsets[i].Plus(j.shift)
		}
		end = first
	}
}

// packed returns where r, which is not below dense, goes. Until applyJumps, spaces have no ends.
func (c *Compactor) packed(r heap.Ref) heap.Ref {
	below := c.marks.Bitmap[r/heap.WordCells] & (1<<(r%heap.WordCells) - 1)
	return c.offsets[r/heap.WordCells] + heap.Ref(bits.OnesCount64(below))
}

// forward returns where r goes. Null stays null.
func (c *Compactor) forward(r heap.Ref) heap.Ref {
	if r < c.dense {
		return r
	}
	return c.packed(r)
}

// plan divides the work into pieces, gives each its destination, and returns the spaces' new tops.
func (c *Compactor) plan(spaces []Space) []heap.Ref {
	c.pieces, c.jumps = c.pieces[:0], c.jumps[:0]
	tops := make([]heap.Ref, len(spaces))
	for i, space := range spaces {
		tops[i] = space.Start
	}
	tops[0] = c.dense
	into := 0
	for _, space := range spaces {
		for rest := space.used(); !rest.Empty(); {
			nextChunk := rest.Start | (trace.ChunkCells - 1) + 1
			objects := heap.Span{Start: rest.Start, End: min(rest.End, c.marks.Boundary(nextChunk))}
			if objects.Start < c.dense {
				objects.End = min(objects.End, c.dense)
				c.pieces = append(c.pieces, piece{Span: objects, dest: objects})
				rest.Start = objects.End
				continue
			}
			room := heap.Cells(spaces[into].End - tops[into])
			full := heap.Cells(c.packed(objects.End)-c.packed(objects.Start)) > room
			if full {
				objects.End = c.firstBeyond(objects, room)
			}
			dest := heap.Span{Start: tops[into], End: tops[into] + c.packed(objects.End) - c.packed(objects.Start)}
			if !dest.Empty() {
				c.pieces = append(c.pieces, piece{Span: objects, dest: dest})
			}
			tops[into], rest.Start = dest.End, objects.End
			if full {
				into++
				c.jumps = append(c.jumps, jump{rest.Start, heap.Cells(tops[into] - c.packed(rest.Start))})
			}
		}
	}
	return tops
}

// firstBeyond finds the first live object in s that does not fit in room with those before it, and
// returns the first that starts in the same word of the bitmap.
func (c *Compactor) firstBeyond(s heap.Span, room heap.Cells) (first heap.Ref) {
	for r := s.Start; ; {
		r = c.marks.NextSet(r, s.End)
		if r/heap.WordCells != first/heap.WordCells {
			first = r
		}
		size := c.rt.Heap.Size(r)
		if size > room {
			return first
		}
		r, room = r.Plus(size), room-size
	}
}

// compact finishes a piece and returns the bytes moved. Updating references is most of the work and
// depends on no other piece, so workers rarely wait even when everything slides only a little.
func (c *Compactor) compact(worker, i int) (moved int64) {
	p, h := &c.pieces[i], c.rt.Heap
	c.adjust(p.Span)
	if p.Start < c.dense {
		c.fillGaps(p.Span)
	} else {
		c.awaitDestination(worker, i)
		dest := p.dest.Start
		for r := c.marks.NextSet(p.Start, p.End); r < p.End; {
			run := heap.Span{Start: r, End: c.marks.NextClear(r, p.End)}
			h.Move(dest, run)
			dest, r = dest.Plus(run.Cells()), c.marks.NextSet(run.End, p.End)
		}
		moved = p.dest.Bytes()
		c.gang.Copied(worker, moved)
	}
	if c.Settled != nil {
		c.Settled(p.dest)
	}
	atomic.StoreUint32(&p.done, 1)
	return moved
}

// wordsAhead is how far ahead of a walk objects are prefetched, in words of the bitmap.
const wordsAhead = 6

func (c *Compactor) adjust(s heap.Span) {
	h, marks, dense := c.rt.Heap, c.marks.Bitmap, c.dense
	for r, word := marks.NextSet(s.Start, s.End), heap.Ref(0); r < s.End; {
		for end := marks.NextClear(r, s.End); r < end; {
			if r/heap.WordCells != word { // each object's size leads to the next, so a miss holds up the walk
				word = r / heap.WordCells
				if ahead := word + wordsAhead; int(ahead) < len(marks) && marks[ahead] != 0 {
					heap.PrefetchSpan(h.Base, ahead*heap.WordCells, heap.WordCells)
				}
			}
			class := h.Class(r)
			first, last := h.SlotsAs(r, class)
			for slot := first; slot < last; slot += heap.RefBytes {
				if target := h.At(slot); *target >= dense {
					*target = c.packed(*target)
				}
			}
			r = r.Plus(h.SizeAs(r, class))
		}
		r = marks.NextSet(r, s.End)
	}
}

func (c *Compactor) fillGaps(s heap.Span) {
	for gap := range c.marks.Gaps(s) {
		c.rt.Freed(gap)
		c.rt.Heap.Fill(gap)
	}
}

// awaitDestination waits until the objects that lay where piece i goes have moved. They belong to
// earlier pieces, which other workers have already claimed.
func (c *Compactor) awaitDestination(worker, i int) {
	if c.gang.Size() == 1 {
		return
	}
	dest := c.pieces[i].dest
	first := sort.Search(i, func(j int) bool { return c.pieces[j].End > dest.Start })
	for j := first; j < i && c.pieces[j].Start < dest.End; j++ {
		c.gang.Await(worker, func() bool { return atomic.LoadUint32(&c.pieces[j].done) != 0 })
	}
}
