package markregion

import "github.com/heaplab/heaplab/internal/heap"

// largeSpace gives each large object a run of pages, in blocks that hold no small ones.
type largeSpace struct {
	// pages has a bit for each page that is taken, as all those of a block of small objects are.
	pages heap.Bitmap
	// starts has a bit for the first page of each large object.
	starts heap.Bitmap
	// nextPage is where the last search ended.
	nextPage heap.Ref
}

// takePages returns n cells that leave keep blocks free, or 0. The caller holds mu.
func (s *Space) takePages(n heap.Cells, keep int) heap.Ref {
	all := inUnits(s.rt.Span, pageCells)
	count := (n-1)/pageCells + 1
	for _, from := range [...]heap.Ref{max(all.Start, s.nextPage), all.Start} {
		for gap := range s.pages.Gaps(heap.Span{Start: from, End: all.End}) {
			if gap.Cells() < count {
				continue
			}
			run := gap.Cut(count)
			if needed := s.freeBlocksUnder(run); needed == 0 || s.freeBlocks-needed >= keep {
				return s.claimPages(run)
			}
		}
	}
	s.starved = s.starved || len(s.recyclable) > 0
	return 0
}

func (s *Space) blocksUnder(pages heap.Span) []block {
	numbers := inUnits(pages, blockCells/pageCells)
	return s.blocks[numbers.Start:numbers.End]
}

func (s *Space) freeBlocksUnder(pages heap.Span) (count int) {
	for _, b := range s.blocksUnder(pages) {
		if b.kind == free {
			count++
		}
	}
	return count
}

func (s *Space) claimPages(pages heap.Span) heap.Ref {
	s.freeBlocks -= s.freeBlocksUnder(pages)
	blocks := s.blocksUnder(pages)
	for i := range blocks {
		blocks[i].kind, blocks[i].handedOut = large, true
	}
	s.pages.Set(pages)
	s.starts.Set(heap.Span{Start: pages.Start, End: pages.Start + 1})
	s.nextPage = pages.End
	cells := inCells(pages, pageCells)
	s.room -= cells.Cells()
	s.taken.Add(int64(cells.Cells()))
	return cells.Start
}

// sweepPages frees the pages of a block that no marked object reaches into.
func (s *Space) sweepPages(number int, handedOut bool) {
	b := &s.blocks[number]
	for rest := spanOf(number); !rest.Empty(); {
		page := rest.Cut(pageCells)
		if !s.Marks.Has(page.Start) {
			b.room += pageCells
			s.pages.Clear(inUnits(page, pageCells))
			s.starts.Clear(inUnits(page, pageCells))
		}
		switch {
		case s.Log == nil:
		case !s.Marks.Has(page.Start):
			s.Log.Unlogged.Clear(page.Start.Slot(), page.End.Slot())
		case handedOut: // and so in a pause
			s.Log.Unlogged.Set(page.Start.Slot(), page.End.Slot())
		}
	}
}

// largeObjectAt returns the start of the large object that r's page belongs to.
func (s *Space) largeObjectAt(r heap.Ref) heap.Ref {
	page := r / pageCells
	for !s.starts.Has(page) {
		page--
	}
	return page * pageCells
}
