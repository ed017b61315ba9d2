package replay

import (
	"math/bits"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// maxTiles is the most that a heap is divided into. A tile's size is a power of two, as a region's is.
const maxTiles = 1024

func tileCellsFor(all heap.Span) heap.Cells {
	return 1 << bits.Len32(uint32((all.Cells()-1)/maxTiles))
}

// picture is the heap at one time.
type picture struct {
	at             time.Duration
	allocatedBytes int64
	committedBytes int64
	tiles          []tile
	// holes counts the free blocks between objects, where the collector lists them.
	holes       int
	largestHole heap.Cells
}

type tile struct {
	used heap.Cells
	use  vm.Use
	// age is the mean over the bytes of a survivor space's tile.
	age uint8
	// owner is 1 more than the mutator that allocated here since the last collection, or 0.
	owner uint16
}

func (p *picture) usedBytes() (bytes int64) {
	for _, t := range p.tiles {
		bytes += t.used.Bytes()
	}
	return bytes
}

// grid divides a heap into tiles.
type grid struct {
	all       heap.Span
	tileCells heap.Cells
}

func (g grid) count() int { return g.index(g.all.End-1) + 1 }

func (g grid) index(r heap.Ref) int { return int(heap.Cells(r-g.all.Start) / g.tileCells) }

// each visits the tiles that s overlaps, with the size of the overlap and whether it has the middle.
func (g grid) each(s heap.Span, visit func(tile int, cells heap.Cells, middle bool)) {
	for !s.Empty() {
		i := g.index(s.Start)
		start := g.all.Start.Plus(heap.Cells(i) * g.tileCells)
		part := s.Cut(min(s.Cells(), g.tileCells-heap.Cells(s.Start-start)))
		visit(i, part.Cells(), part.Has(start.Plus(g.tileCells/2)))
	}
}

// sketch is the vm.Map that makes a picture.
type sketch struct {
	grid
	picture
	// survivors are the survivor spaces, and survived what is in use there.
	survivors, survived []heap.Span
}

func (s *sketch) Space(use vm.Use, span heap.Span) {
	s.each(span, func(i int, _ heap.Cells, middle bool) {
		if middle || s.tiles[i].use == vm.Uncommitted {
			s.tiles[i].use = use
		}
	})
	if use == vm.UseSurvivor {
		s.survivors = append(s.survivors, span)
	}
}

func (s *sketch) Used(span heap.Span) {
	s.each(span, func(i int, cells heap.Cells, _ bool) { s.tiles[i].used += cells })
	if slices.ContainsFunc(s.survivors, func(space heap.Span) bool { return space.Has(span.Start) }) {
		s.survived = append(s.survived, span)
	}
}

func (s *sketch) Unused(span heap.Span) {
	s.each(span, func(i int, cells heap.Cells, _ bool) { s.tiles[i].used -= cells })
	s.holes++
	s.largestHole = max(s.largestHole, span.Cells())
}

// ages reads the survivors' mark words, so it needs a collection's walkable heap.
func (s *sketch) ages(h heap.Heap) []uint8 {
	cells := make([]int64, len(s.tiles))
	weighted := make([]int64, len(s.tiles))
	for _, span := range s.survived {
		h.Walk(span, func(r heap.Ref) {
			age := int64(h.Mark(r).Age())
			s.each(heap.Span{Start: r, End: r.Plus(h.Size(r))}, func(i int, part heap.Cells, _ bool) {
				cells[i] += int64(part)
				weighted[i] += int64(part) * age
			})
		})
	}
	ages := make([]uint8, len(s.tiles))
	for i, total := range cells {
		if total > 0 {
			ages[i] = uint8((weighted[i] + total/2) / total)
		}
	}
	return ages
}
