package marksweep

import (
	"iter"
	"math/bits"
	"sync"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	pageCells  = 4 << 10 / heap.CellBytes
	blockCells = 16 << 10 / heap.CellBytes
	classes    = len(vm.Thread{}.FreeLists)
)

// block is a run of pages that holds cells of one size. A large object is a block of one cell.
type block struct {
	heap.Span
	size heap.Cells
	// swept is the first cell that has not been swept since the last collection.
	swept heap.Ref
	// free is what the last collection left unmarked, until a thread takes the block.
	free heap.Cells
}

func (b *block) isSwept() bool { return b.swept.Plus(b.size) > b.End }

// space is the pool of pages, and the blocks that no thread owns. Outside pauses mu guards it.
type space struct {
	mu      sync.Mutex
	all     heap.Span   // in pages
	taken   heap.Bitmap // by page
	blocks  []block     // by first page
	unswept [classes][]*block
	// budget is the cells in the pages that may still be taken, and queued those free in unswept blocks.
	budget, queued heap.Cells
	// searched is where the last search ended, for each doubling of a run's length.
	searched [32]heap.Ref
}

func newSpace(rt *vm.Runtime) *space {
	all := inPages(rt.Span)
	return &space{
		all:    all,
		taken:  vm.Table[uint64](rt, int(all.End/heap.WordCells)+1),
		blocks: vm.Table[block](rt, int(all.End)),
		budget: heap.CellsOf(rt.MaxBytes),
	}
}

func inPages(s heap.Span) heap.Span {
	return heap.Span{Start: s.Start / pageCells, End: s.End / pageCells}
}

// each yields the blocks, lowest first.
func (s *space) each() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		page := s.taken.NextSet(s.all.Start, s.all.End)
		for page < s.all.End && yield(&s.blocks[page]) {
			page = s.taken.NextSet(s.blocks[page].End/pageCells, s.all.End)
		}
	}
}

// take returns an unswept block of a class, or else a new one, or nil.
func (s *space) take(class int, size heap.Cells) *block {
	queue := s.unswept[class]
	if len(queue) == 0 {
		return s.newBlock(max(blockCells, 8*size), size)
	}
	b := queue[len(queue)-1]
	s.unswept[class] = queue[:len(queue)-1]
	s.queued -= b.free
	b.free = 0
	return b
}

func (s *space) queue(b *block) {
	class := vm.SizeClass(b.size)
	s.unswept[class] = append(s.unswept[class], b)
	s.queued += b.free
}

// newBlock returns a block of at least n cells in all, or nil.
func (s *space) newBlock(n, size heap.Cells) *block {
	count := (n-1)/pageCells + 1
	if count > s.budget/pageCells {
		return nil
	}
	searched := &s.searched[bits.Len32(uint32(count))]
	for _, from := range [...]heap.Ref{max(s.all.Start, *searched), s.all.Start} {
		for {
			run := heap.Span{Start: s.taken.NextClear(from, s.all.End)}
			run.End = run.Start.Plus(count)
			if run.End > s.all.End {
				break
			}
			if from = s.taken.NextSet(run.Start, run.End); from < run.End {
				continue
			}
			s.taken.Set(run)
			s.budget -= count * pageCells
			*searched = run.End
			span := heap.Span{Start: run.Start * pageCells, End: run.End * pageCells}
			s.blocks[run.Start] = block{Span: span, size: size, swept: span.Start}
			return &s.blocks[run.Start]
		}
	}
	return nil
}

func (s *space) release(b *block) {
	s.taken.Clear(inPages(b.Span))
	s.budget += b.Cells()
}
