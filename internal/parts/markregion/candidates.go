package markregion

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
)

// This file chooses the blocks to evacuate, by what the last sweep counted. The world is stopped.

// denseCells is the live data from which a block is not worth evacuating.
const denseCells = blockCells * 3 / 4

// wasteful reports whether partly live lines cost more than the headroom does.
func (s *Space) wasteful() bool { return s.waste.Bytes() > s.headroomBytes() }

// chooseHeadroom keeps a cell for each that is wasted, up to a quarter of the room, unless the settings
// fix it. Survivors that are smaller than a line can otherwise pin lines faster than they are copied out.
func (s *Space) chooseHeadroom() int {
	if settings.ImmixHeadroom.Given(s.rt.Settings) {
		return s.leastHeadroom
	}
	return max(s.leastHeadroom, int(min(s.waste, s.room/4)/blockCells))
}

// FirstSurvival is the share of new objects that is expected to survive, until it has been measured.
const FirstSurvival = 0.2

// Survival returns that share, as last measured in blocks of new objects.
func (s *Space) Survival() float64 { return s.survival }

// Reserve adds to the headroom what copying a share of the new objects will take, and keeps the least
// headroom from that copying: without free blocks, no evacuation could make more. It follows a sweep.
func (s *Space) Reserve(survival float64) {
	s.survival, s.spared = survival, s.leastHeadroom
	if s.leastHeadroom > 0 {
		share := survival * 5 / 4
		s.headroom = max(s.headroom, s.spared+int(float64(max(0, s.freeBlocks-s.spared))*share/(1+share)))
	}
}

// expectedLive allows for the survivors among a block's new objects.
func (s *Space) expectedLive(b block) heap.Cells {
	if b.handedOut {
		return b.live + heap.Cells(s.survival*float64(b.room))
	}
	return b.live
}

// emptiestFirst returns the blocks of small objects that want accepts and that are not yet moving.
// Of equals the lowest comes first: it was filled first, so its objects have had most time to die. The result
// lasts until the next call.
func (s *Space) emptiestFirst(want func(block) bool) []int {
	keys := s.sorted[:0]
	for number, b := range s.allBlocks() {
		if b.kind == small && !s.moving[number] && want(b) {
			keys = append(keys, int(s.expectedLive(b))*len(s.blocks)+number)
		}
	}
	s.sorted = keys
	slices.Sort(keys)
	for i := range keys {
		keys[i] %= len(s.blocks)
	}
	return keys
}

func anyBlock(block) bool { return true }

// choose takes the emptiest blocks that want accepts while the free blocks can hold them, and reports
// whether there were any. It leaves a margin, since a block in which one object stays is not freed.
func (s *Space) choose(want func(block) bool) (chosen bool) {
	room := heap.Cells(max(0, s.freeBlocks-s.spared)) * blockCells / 8 * 7
	for _, number := range s.emptiestFirst(want) {
		live := s.expectedLive(s.blocks[number])
		if live >= min(room, denseCells) {
			break
		}
		room -= live
		s.moving[number], chosen = true, true
	}
	return chosen
}

// chooseRun takes the n blocks in a row that are easiest to empty, and keeps copies out of them.
func (s *Space) chooseRun(n int) {
	const largeWeight = 8 // a large object needs a run of its own, so it is the likelier to stay
	cost := func(b block) int64 {
		if b.kind == large {
			return largeWeight * int64(b.live)
		}
		return int64(b.live)
	}
	best, leastCost, sum := 0, int64(math.MaxInt64), int64(0)
	for last := s.first; last < len(s.blocks); last++ {
		sum += cost(s.blocks[last])
		if first := last - n + 1; first >= s.first {
			if sum < leastCost {
				best, leastCost = first, sum
			}
			sum -= cost(s.blocks[first])
		}
	}
	if start := spanOf(best).Start; s.blocks[best].kind == large && s.Marks.Has(start) {
		s.moving[blockOf(s.largeObjectAt(start))] = true
	}
	for number := best; number < best+n; number++ {
		s.claim(number)
		s.blocks[number].forCollector = true
		s.moving[number] = true
	}
}

// chooseEmptiest takes the blocks with least in them while the other blocks have ample room for that.
// It returns the holes of those others, the largest last.
func (s *Space) chooseEmptiest() (holes []heap.Span) {
	gappy := func(b block) bool { return b.live < blockCells-lineCells }
	numbers := s.emptiestFirst(gappy)
	room, wanted := int64(s.freeBlocks)*blockCells, int64(0)
	for _, number := range numbers {
		room += int64(s.blocks[number].room)
	}
	for number, b := range s.allBlocks() {
		if s.moving[number] {
			wanted += int64(b.live)
		}
	}
	for _, number := range numbers {
		b := s.blocks[number]
		if (wanted+int64(b.live))*4 <= (room-int64(b.room))*3 {
			wanted += int64(b.live)
			room -= int64(b.room)
			s.moving[number] = true
			continue
		}
		for hole := range s.lines.Gaps(inUnits(spanOf(number), lineCells)) {
			holes = append(holes, inCells(hole, lineCells))
		}
	}
	slices.SortFunc(holes, func(a, b heap.Span) int { return cmp.Compare(a.Cells(), b.Cells()) })
	return holes
}
