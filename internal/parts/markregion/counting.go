package markregion

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/vm"
)

// This file is for a collector that frees old objects between collections, and evacuates old blocks
// without tracing the rest. Its methods belong to pauses and to that collector's one concurrent thread.

// BlockCells is the size of a block.
const BlockCells = blockCells

// Gang returns the workers.
func (s *Space) Gang() *gang.Gang { return s.gang }

// Live returns the marked cells, as of the last sweep and what has been freed since.
func (s *Space) Live() heap.Cells { return s.live }

// Used returns the cells in the lines and pages that hold something marked, as they were last swept.
func (s *Space) Used() heap.Cells {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rt.Span.Cells() - s.room - heap.Cells(s.taken.Load())
}

// FreeBlocks returns the cells in the blocks that hold nothing. The world must be stopped.
func (s *Space) FreeBlocks() heap.Cells { return heap.Cells(s.freeBlocks) * blockCells }

// Taken returns the cells that have been handed out since the last sweep. Any thread may call it.
func (s *Space) Taken() int64 { return s.taken.Load() }

// Free unmarks dead objects. They can still be read until SweepFreed, or the next collection's sweep.
func (s *Space) Free(dead heap.Span) {
	s.Marks.Clear(dead)
	s.live -= dead.Cells()
	for number := blockOf(dead.Start); number <= blockOf(dead.End-1); number++ {
		if !s.isFreedIn[number] {
			s.isFreedIn[number] = true
			s.freedIn = append(s.freedIn, number)
		}
	}
	if dead.Cells() > largeCells {
		s.mu.Lock()
		s.starts.Clear(heap.Span{Start: (dead.Start + pageCells - 1) / pageCells, End: dead.End / pageCells})
		s.mu.Unlock()
	}
}

// SweepFreed gives threads the room that Free has made in a few blocks, and reports whether more are left.
// A block that has been handed out waits for the next collection.
func (s *Space) SweepFreed() bool {
	const blocksAtATime = 8
	rest := max(0, len(s.freedIn)-blocksAtATime)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, number := range s.freedIn[rest:] {
		s.isFreedIn[number] = false
		b := &s.blocks[number]
		if b.handedOut || b.kind == free {
			continue
		}
		before := b.room
		s.sweepBlock(number)
		s.room += b.room - before
		if b.kind == free {
			s.freeBlocks++
			s.lowestFree, s.nextPage = min(s.lowestFree, number), 0
		} else if b.kind == small && before == 0 && b.room > 0 {
			s.recyclable = append(s.recyclable, number)
		}
	}
	s.freedIn = s.freedIn[:rest]
	return rest > 0
}

// ForgetFreed drops what SweepFreed has still to do, ahead of a full collection.
func (s *Space) ForgetFreed() {
	clear(s.isFreedIn)
	s.freedIn = s.freedIn[:0]
}

func isSparse(b block) bool { return b.kind == small && b.live > 0 && b.live < denseCells }

// Sparse returns the emptiest blocks that are under three quarters live, until they hold so many live cells.
// The world must be stopped.
func (s *Space) Sparse(most heap.Cells) (blocks []heap.Span) {
	var live heap.Cells
	for _, number := range s.emptiestFirst(isSparse) {
		if live += s.blocks[number].live; live > most {
			break
		}
		blocks = append(blocks, spanOf(number))
	}
	return blocks
}

// Condemn unmarks those of some blocks that are still sparse, as far as the free blocks could hold them,
// and returns them. It moves their marks to former. It is for a Run that follows another in the same pause.
func (s *Space) Condemn(blocks []heap.Span, former heap.Bitmap) (condemned []heap.Span) {
	room := s.FreeBlocks() / 8 * 7
	for _, span := range blocks {
		if number := blockOf(span.Start); isSparse(s.blocks[number]) && s.blocks[number].live < room {
			room -= s.blocks[number].live
			s.claim(number)
			s.moving[number] = true
			words := inUnits(span, heap.WordCells)
			copy(former[words.Start:], s.Marks.Bitmap[words.Start:words.End])
			s.Marks.Clear(span)
			condemned = append(condemned, span)
		}
	}
	return condemned
}

// TraceCondemned copies out of the condemned blocks what the roots and some slots reach. Those must lie in
// marked objects, and each be named once.
func (s *Space) TraceCondemned(event *vm.Collection, slots []*slotlog.Buffer) {
	s.copier.run(event, slots, nil)
}
