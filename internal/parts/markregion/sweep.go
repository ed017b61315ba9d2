package markregion

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
)

// sweepBlocks is how many blocks a worker sweeps at a time. They share no word of a bitmap with others.
const sweepBlocks = 64

// sweep finds the room that the marks leave: in every block, or only in those handed out since the last sweep.
func (s *Space) sweep(all bool) {
	var newBlocks, survivors atomic.Int64
	s.gang.Each((len(s.blocks)-s.first+sweepBlocks-1)/sweepBlocks, func(_, i int) {
		first := s.first + i*sweepBlocks
		for number := first; number < min(first+sweepBlocks, len(s.blocks)); number++ {
			before := s.blocks[number]
			if before.handedOut || all && before.kind != free {
				s.sweepBlock(number)
			}
			if before.isNew() {
				newBlocks.Add(1)
				survivors.Add(int64(s.blocks[number].live))
			}
		}
	})
	if newBlocks.Load() > 0 {
		s.survival = float64(survivors.Load()+int64(s.copiedNew)) / float64(newBlocks.Load()*blockCells)
	}
	s.copiedNew = 0
	s.taken.Store(0)
	clear(s.moving[s.first:])
	s.listBlocks()
}

func (s *Space) sweepBlock(number int) {
	b, span := &s.blocks[number], spanOf(number)
	handedOut := b.handedOut
	*b = block{kind: b.kind, live: s.Marks.Count(span)}
	if b.kind == small {
		s.sweepLines(number)
	} else {
		s.sweepPages(number, handedOut)
	}
	if b.live == 0 {
		b.kind = free
		s.pages.Clear(inUnits(span, pageCells))
	}
	if s.rt.Chaos.Poison {
		for gap := range s.Marks.Gaps(span) {
			s.rt.Freed(gap)
		}
	}
}

// sweepLines derives a block's line marks.
func (s *Space) sweepLines(number int) {
	const linesPerWord = heap.WordCells / lineCells
	b, span := &s.blocks[number], spanOf(number)
	marks := s.Marks.Bitmap[span.Start/heap.WordCells : span.End/heap.WordCells]
	lines := s.lines[span.Start/lineCells/heap.WordCells : span.End/lineCells/heap.WordCells]
	for i := range lines {
		var used uint64
		for j, word := range marks[i*lineCells:][:lineCells] {
			used |= linesInUse(word) << (j * linesPerWord % 64)
		}
		if s.Log != nil {
			s.armLines(span.Start+heap.Ref(i)*64*lineCells, lines[i], used)
		}
		lines[i] = used
		b.room += heap.Cells(bits.OnesCount64(^used)) * lineCells
	}
}

// armLines keeps the slots of exactly the used lines unlogged, since no new object shares a line with an
// old one. Only in a pause can a line become used.
func (s *Space) armLines(start heap.Ref, before, used uint64) {
	for changed := before ^ used; changed != 0; changed &= changed - 1 {
		i := bits.TrailingZeros64(changed)
		line := start + heap.Ref(i)*lineCells
		s.Log.Unlogged.StoreHalfWord(line.Slot(), -uint32(used>>i&1))
	}
}

// linesInUse returns a bit for each 16-bit quarter of a word of marks that is not 0.
func linesInUse(marks uint64) uint64 {
	const lowBits, topBits = 0x7fff_7fff_7fff_7fff, 0x8000_8000_8000_8000
	const gather = 1<<48 | 1<<33 | 1<<18 | 1<<3 // moves bits 0, 16, 32 and 48 side by side
	nonZero := (marks&lowBits + lowBits | marks) & topBits >> 15
	return nonZero * gather >> 48 & 15
}

// listBlocks makes the room that the blocks have available, lowest first.
func (s *Space) listBlocks() {
	recyclable := s.allRecyclable[:0]
	s.freeBlocks, s.room, s.live, s.waste = 0, 0, 0, 0
	for number := s.first; number < len(s.blocks); number++ {
		b := &s.blocks[number]
		s.room += b.room
		s.live += b.live
		if b.kind == small && b.live < denseCells {
			s.waste += blockCells - b.room - b.live
		}
		if b.kind == free {
			s.freeBlocks++
		} else if b.kind == small && b.room > 0 {
			recyclable = append(recyclable, number)
		}
	}
	s.recyclable, s.allRecyclable = recyclable, recyclable
	s.lowestFree, s.nextPage = s.first, 0
	s.headroom, s.spared = s.chooseHeadroom(), 0
}
