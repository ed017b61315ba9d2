// Package markregion is the heap of the Immix collectors: blocks that are reclaimed a line at a
// time, a space of large objects in the same blocks, and a trace that may copy as it marks.
//
// Marks stay from one collection to the next, and cover every cell of an object. So a line is in use
// if any of its cells is marked, and a sweep reads no object.
package markregion

import (
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// The sizes of the original.
const (
	lineCells  = 128 / heap.CellBytes
	blockCells = 32 << 10 / heap.CellBytes
	pageCells  = 4 << 10 / heap.CellBytes
	// largeCells is the size above which an object gets pages of its own.
	largeCells      = 8 << 10 / heap.CellBytes
	headroomPercent = 2.5
)

// kind is what a block is used for.
type kind uint8

const (
	free kind = iota
	small
	large
)

// block holds what the last sweep found, and what has happened since.
type block struct {
	kind kind
	// handedOut is set once threads or workers have been given room here.
	handedOut bool
	// forCollector is set if a collection took it, to fill or to keep empty.
	forCollector bool
	live         heap.Cells
	room         heap.Cells // in free lines or pages
}

// isNew reports whether the block holds only objects that threads have made since the last sweep.
func (b block) isNew() bool { return b.kind == small && b.live == 0 && !b.forCollector }

func blockOf(r heap.Ref) int { return int(r / blockCells) }

func spanOf(block int) heap.Span {
	return heap.Span{Start: heap.Ref(block) * blockCells, End: heap.Ref(block+1) * blockCells}
}

// inUnits converts cells to the lines or pages that they overlap, and inCells converts those back.
func inUnits(s heap.Span, unit heap.Ref) heap.Span {
	return heap.Span{Start: s.Start / unit, End: (s.End + unit - 1) / unit}
}

func inCells(s heap.Span, unit heap.Ref) heap.Span {
	return heap.Span{Start: s.Start * unit, End: s.End * unit}
}

// Space is the whole heap. As New makes it, it is a complete vm.Collector.
type Space struct {
	// Marks covers the objects that have survived a collection. Mutators never read it.
	Marks *trace.Marks
	// Log, if a constructor sets it, has the stores into marked objects since the last collection.
	Log *slotlog.Log
	// Retraced, if set, is called after each trace of a full collection.
	Retraced func(*vm.Collection)

	rt     *vm.Runtime
	gang   *gang.Gang
	tracer *trace.Tracer
	copier *copier
	solo   *copier // for the last resort, in which no room may be lost to other workers
	first  int     // the lowest block of the heap
	lines  heap.Bitmap
	moving []bool // by block: the trace copies objects out of it
	sorted []int  // emptiestFirst's

	// headroom is how many free blocks only copies may take. It is at least leastHeadroom.
	headroom, leastHeadroom int
	// spared is how many of those the next trace must leave for a later one.
	spared int
	live   heap.Cells
	// waste is the dead cells in the live lines of the blocks that are worth evacuating.
	waste heap.Cells
	// survival is the share of new cells that the last collection kept.
	survival  float64
	copiedNew heap.Cells
	// freedIn lists the blocks in which Free has unmarked something, and isFreedIn says so by number.
	freedIn   []int
	isFreedIn []bool
	taken     atomic.Int64

	mu            sync.Mutex // guards the rest, outside pauses
	blocks        []block
	recyclable    []int // a part of allRecyclable
	allRecyclable []int
	lowestFree    int // no free block lies below
	freeBlocks    int
	room          heap.Cells // in all blocks that have not been handed out
	// starved is set when free blocks ran out while recyclable ones were left.
	starved bool
	largeSpace
}

// New maps the heap, and returns it empty.
func New(rt *vm.Runtime) *Space {
	rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
	rt.MaxInBuffer = largeCells
	end := blockOf(rt.Span.End)
	s := &Space{
		Marks:      trace.NewMarks(rt),
		rt:         rt,
		gang:       gang.New(rt, gang.Size(rt.Settings)),
		first:      blockOf(rt.Span.Start),
		lines:      newBitmap(rt, lineCells),
		isFreedIn:  vm.Table[bool](rt, end),
		moving:     vm.Table[bool](rt, end),
		blocks:     vm.Table[block](rt, end),
		largeSpace: largeSpace{pages: newBitmap(rt, pageCells), starts: newBitmap(rt, pageCells)},
	}
	s.tracer = trace.New(rt, s.gang, s.Marks)
	s.copier = newCopier(s, s.gang)
	s.solo = newCopier(s, gang.New(rt, 1))
	if percent := settings.ImmixHeadroom.Or(rt.Settings, headroomPercent); percent > 0 {
		s.leastHeadroom = max(1, int(float64(end-s.first)*percent/100))
	}
	for i := s.first; i < end; i++ {
		s.blocks[i].room = blockCells
	}
	s.listBlocks()
	return s
}

func newBitmap(rt *vm.Runtime, unit heap.Ref) heap.Bitmap {
	return vm.Table[uint64](rt, int(rt.Span.End/unit/heap.WordCells)+1)
}

// allBlocks yields the blocks of the heap with their numbers.
func (s *Space) allBlocks() iter.Seq2[int, block] {
	return func(yield func(int, block) bool) {
		for number := s.first; number < len(s.blocks) && yield(number, s.blocks[number]); {
			number++
		}
	}
}

// takeFree returns the lowest free block, or nothing if no more than keep are left. The caller holds mu.
func (s *Space) takeFree(keep int) heap.Span {
	if s.freeBlocks <= keep {
		s.starved = s.starved || len(s.recyclable) > 0
		return heap.Span{}
	}
	for s.blocks[s.lowestFree].kind != free {
		s.lowestFree++
	}
	s.claim(s.lowestFree)
	return spanOf(s.lowestFree)
}

// claim hands out all the room in a block, for small objects.
func (s *Space) claim(number int) {
	b := &s.blocks[number]
	if b.kind == free {
		b.kind = small
		s.freeBlocks--
	}
	b.handedOut = true
	s.room -= b.room
	s.taken.Add(int64(b.room))
	s.pages.Set(inUnits(spanOf(number), pageCells))
}

// takeBlock returns a recyclable block while there are any, then a free one. The caller holds mu.
func (s *Space) takeBlock() heap.Span {
	for len(s.recyclable) > 0 {
		number := s.recyclable[0]
		s.recyclable = s.recyclable[1:]
		if b := s.blocks[number]; b.kind == small && !b.handedOut { // SweepFreed may have emptied it
			s.claim(number)
			return spanOf(number)
		}
	}
	return s.takeFree(s.headroom)
}

// Room returns the bytes that threads can still be given. The world must be stopped.
func (s *Space) Room() int64 { return max(0, s.room.Bytes()-s.headroomBytes()) }

func (s *Space) headroomBytes() int64 { return int64(s.leastHeadroom) * blockCells * heap.CellBytes }

// Usage implements vm.Collector. A line or page that is partly live counts as used.
func (s *Space) Usage() results.Usage {
	capacity := s.rt.Span.Bytes()
	return results.Usage{Space: results.Space{UsedBytes: capacity - s.room.Bytes(), CapacityBytes: capacity}}
}

// Marked visits the marked objects. The world must be stopped.
func (s *Space) Marked(visit func(heap.Ref)) {
	h, all := s.rt.Heap, s.rt.Span
	for r := s.Marks.NextSet(all.Start, all.End); r < all.End; r = s.Marks.NextSet(r.Plus(h.Size(r)), all.End) {
		visit(r)
	}
}

// Objects implements vm.Collector: those that are marked, and those made since.
func (s *Space) Objects(visit func(heap.Ref)) {
	h, all := s.rt.Heap, s.rt.Span
	s.Marked(visit)
	for number, b := range s.allBlocks() {
		if b.kind == small && b.handedOut {
			for hole := range s.lines.Gaps(inUnits(spanOf(number), lineCells)) {
				h.Walk(inCells(hole, lineCells), visit)
			}
		}
	}
	pages := inUnits(all, pageCells)
	for page := s.starts.NextSet(pages.Start, pages.End); page < pages.End; page = s.starts.NextSet(page+1, pages.End) {
		if !s.Marks.Has(page * pageCells) {
			visit(page * pageCells)
		}
	}
}

// Map implements vm.Mapper. The headroom is the highest of the free blocks.
func (s *Space) Map(m vm.Map) {
	forThreads := s.freeBlocks - s.headroom
	for number, b := range s.allBlocks() {
		span := spanOf(number)
		switch {
		case b.kind == free && forThreads > 0:
			forThreads--
			m.Space(vm.UseFree, span)
		case b.kind == free:
			m.Space(vm.UseReserve, span)
		case b.kind == large:
			m.Space(vm.UseLarge, span)
			mapUnits(m, span, s.pages, pageCells)
		case b.handedOut:
			m.Space(vm.UseObjects, span)
			m.Used(span)
		default:
			m.Space(vm.UseObjects, span)
			mapUnits(m, span, s.lines, lineCells)
		}
	}
}

func mapUnits(m vm.Map, block heap.Span, used heap.Bitmap, unit heap.Ref) {
	m.Used(block)
	for gap := range used.Gaps(inUnits(block, unit)) {
		m.Unused(inCells(gap, unit))
	}
}

// ResetFigures implements vm.Reporter.
func (s *Space) ResetFigures() { s.gang.ResetFigures() }

// Report implements vm.Reporter.
func (s *Space) Report(trial *results.Trial) {
	trial.GC.Workers = s.gang.Figures()
	if s.Log != nil {
		*trial.Heap.SideTableBytes += s.Log.PeakBytes()
	}
}

// CheckObject implements vm.Checker. An object that a trace missed is already not among Objects.
func (s *Space) CheckObject(heap.Ref) error { return nil }

// CheckSlot implements vm.Checker.
func (s *Space) CheckSlot(slot heap.Slot, target heap.Ref) error {
	switch {
	case s.Log == nil || !s.Marks.Has(slot.Cell()):
		return nil
	case s.Log.Escapes(slot):
		return errors.New("stores into it would pass the barrier unseen")
	case !s.Marks.Has(target) && s.Log.Unlogged.Has(slot):
		return errors.New("lost object: it refers from old to new, but is not logged")
	}
	return nil
}
