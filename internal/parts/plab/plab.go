// Package plab is a thread's buffer for the objects that it copies, which HotSpot calls a
// promotion-local allocation buffer. A thread goes to the shared space only for a whole buffer.
package plab

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
)

// Space is where buffers come from. Workers call it at the same time.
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

// ChainSpace is the Space of a chain of regions.
type ChainSpace struct {
	Chain *allocators.Chain
	Heap  heap.Heap
}

// Take implements Space.
func (s ChainSpace) Take(_ int, least, most heap.Cells) heap.Span {
	return s.Chain.Take(new(allocators.Counters), least, most)
}

// Return implements Space. It wastes the rest, as HotSpot does.
func (s ChainSpace) Return(_ int, rest heap.Span) { s.Heap.Fill(rest) }

// Sizes says how large the buffers in one space are. With the zero value each copy is placed by itself.
type Sizes struct {
	Cells heap.Cells
	// Bypass is the size from which an object that misses the buffer is placed by itself, so that
	// little of a buffer is thrown away.
	Bypass heap.Cells
}

// Whole takes all that the space offers as one buffer.
var Whole = Sizes{Cells: ^heap.Cells(0), Bypass: ^heap.Cells(0)}

// Destination is a space to copy into.
type Destination struct {
	Space
	Sizes
}

// Buffer is one thread's. Its Destination may change only while it is retired.
type Buffer struct {
	// Free is allocated from by cutting. A hot loop does that itself, and calls Take on a miss.
	Free heap.Span
	Destination
	Worker int

	start  heap.Ref
	filled []heap.Span // with objects, apart from the current buffer
}

// Take returns n cells, or 0.
func (b *Buffer) Take(n heap.Cells) heap.Ref {
	if n <= b.Free.Cells() {
		return b.Free.Cut(n).Start
	}
	if n >= b.Bypass {
		own := b.Space.Take(b.Worker, n, n)
		b.note(own)
		return own.Start
	}
	next := b.Space.Take(b.Worker, n, max(n, b.Cells))
	if next.Empty() {
		return 0
	}
	b.Retire()
	b.Free, b.start = next, next.Start
	return b.Free.Cut(n).Start
}

// Undo takes back the cells that were taken last, after another thread won the race to copy.
func (b *Buffer) Undo(s heap.Span) {
	if s.End == b.Free.Start && s.Start >= b.start {
		b.Free.Start = s.Start
		return
	}
	b.filled = b.filled[:len(b.filled)-1]
	b.Return(b.Worker, s)
}

// Retire gives back what is left of the buffer.
func (b *Buffer) Retire() {
	b.note(heap.Span{Start: b.start, End: b.Free.Start})
	if !b.Free.Empty() {
		b.Return(b.Worker, b.Free)
	}
	b.Free, b.start = heap.Span{}, 0
}

// Drain retires the buffer, visits all that it has filled, and forgets that.
func (b *Buffer) Drain(visit func(heap.Span)) {
	b.Retire()
	for _, s := range b.filled {
		visit(s)
	}
	b.filled = b.filled[:0]
}

func (b *Buffer) note(s heap.Span) {
	if !s.Empty() {
		b.filled = append(b.filled, s)
	}
}
