package evacuate

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
)

// Space is where workers get their copy buffers. They call it at the same time.
type Space interface {
	// Take returns between least and most cells, or nothing.
	Take(worker int, least, most heap.Cells) heap.Span
	// Return takes back the unused end of what a worker took.
	Return(worker int, rest heap.Span)
}

// BumpSpace is the Space of a bump allocator.
type BumpSpace struct {
	*allocators.Bump
	Heap heap.Heap
}

// Take implements Space.
func (s BumpSpace) Take(_ int, least, most heap.Cells) heap.Span {
	return s.Bump.Take(new(allocators.Counters), least, most)
}

// Return implements Space. What cannot be given back is wasted, and counts as used.
func (s BumpSpace) Return(_ int, rest heap.Span) {
	s.Heap.Fill(rest)
	s.GiveBack(rest)
}

// Buffers is the size of a worker's copy buffers (PLABs) in one space.
type Buffers struct {
	Cells heap.Cells
	// Bypass is the size from which an object that misses the buffer is placed by itself, so that
	// little of a buffer is thrown away.
	Bypass heap.Cells
}

// Whole is for a lone worker, which takes all that is free as its buffer.
var Whole = Buffers{Cells: ^heap.Cells(0), Bypass: ^heap.Cells(0)}

// Destination is a space to copy into.
type Destination struct {
	Space
	Buffers
}

// Buffer is one worker's copy buffer in a Destination.
type Buffer struct {
	// Free is allocated from by cutting.
	Free heap.Span
	// Filled lists the spans that have received objects, apart from the current buffer.
	Filled []heap.Span

	start heap.Ref
}

// Refill finds n cells when Free has fewer, or returns 0.
func (b *Buffer) Refill(d Destination, worker int, n heap.Cells) heap.Ref {
	if n >= d.Bypass {
		own := d.Take(worker, n, n)
		b.note(own)
		return own.Start
	}
	next := d.Take(worker, n, max(n, d.Cells))
	if next.Empty() {
		return 0
	}
	b.Retire(d, worker)
	b.Free, b.start = next, next.Start
	return b.Free.Cut(n).Start
}

// Undo takes back the cells that were allocated last, after another worker won the race to copy.
func (b *Buffer) Undo(d Destination, worker int, s heap.Span) {
	if s.End == b.Free.Start && s.Start >= b.start {
		b.Free.Start = s.Start
		return
	}
	b.Filled[len(b.Filled)-1].End = s.Start
	d.Return(worker, s)
}

// Retire gives back what is left of the buffer.
func (b *Buffer) Retire(d Destination, worker int) {
	b.note(heap.Span{Start: b.start, End: b.Free.Start})
	if !b.Free.Empty() {
		d.Return(worker, b.Free)
	}
	b.Free, b.start = heap.Span{}, 0
}

func (b *Buffer) note(s heap.Span) {
	if !s.Empty() {
		b.Filled = append(b.Filled, s)
	}
}
