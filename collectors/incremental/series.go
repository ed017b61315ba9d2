package incremental

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/swept"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	partCells = swept.StepCells
	// Every pause pays for the new references into all the parts still pending, so there are few.
	maxParts = 128
	// Each concurrent pass takes what changed behind the one before, and leaves less to the first pause.
	rememberPasses = 3
)

// part is the objects that start in one block of old.
type part struct {
	heap.Span
	block    heap.Ref
	live     heap.Cells
	incoming []heap.Slot // may hold repeats, and slots that have changed since
}

// series is the compaction of the parts that one marking chose.
type series struct {
	g      *generational.Heap
	space  *swept.Old
	budget time.Duration

	parts      []*part // sparsest first
	next       int
	pending    []*part // by block: the chosen parts that have not been emptied
	changed    cards.Set
	remembered bool
	promoting  sync.Mutex

	dirty     []heap.Span
	found     [][]heap.Slot // by each worker, in one pause
	outside   []*heap.Ref   // roots and young slots that refer into pending parts, for one pause
	peakBytes int64
}

func (s *series) active() bool { return len(s.parts) > 0 }

func (s *series) holds(block heap.Ref) bool { return s.pending[block/partCells] != nil }

// choose picks parts from fresh marks, and returns the free cells in them. It holds back at most a
// quarter of what is free, and moves no more than that.
func (s *series) choose() (heldBack heap.Cells) {
	marks, old := s.g.Marks, s.g.OldSpan
	var candidates []*part
	free := heap.Cells(0)
	for block := old.Start; block.Plus(partCells) <= old.End; block += partCells {
		p := &part{block: block}
		p.Start, p.End = marks.Boundary(block), marks.Boundary(block+partCells)
		p.live = marks.Count(heap.Span{Start: block, End: block + partCells})
		free += partCells - p.live
		if p.live <= partCells*3/4 && p.End < block+2*partCells && marks.NextSet(p.Start, p.End) < p.End {
			candidates = append(candidates, p)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *part) int { return cmp.Compare(a.live, b.live) })
	moved := heap.Cells(0)
	for _, p := range candidates[:min(len(candidates), maxParts)] {
		moved += p.live
		if max(moved, heldBack+partCells-p.live) > free/4 {
			break
		}
		heldBack += partCells - p.live
		s.parts = append(s.parts, p)
		s.pending[p.block/partCells] = p
	}
	return heldBack
}

func (s *series) drop() {
	clear(s.pending)
	s.changed.Clear()
	s.parts, s.next, s.remembered = nil, 0, false
}

func (s *series) rememberAll(thread *background.Thread) {
	s.changed.Add(s.g.OldSpan)
	for range rememberPasses {
		s.changed.Drain(s.g.OldSpan, func(run heap.Span) {
			s.g.Index.Scan(run, s.remember)
			thread.Poll()
		})
	}
	s.remembered = true
}

func (s *series) remember(_ heap.Ref, first, end heap.Slot) {
	h, pending := s.g.Runtime.Heap, s.pending
	for slot := first; slot < end; slot += heap.RefBytes {
		if p := pending[heap.LoadRef(h.At(slot))/partCells]; p != nil {
			p.incoming = append(p.incoming, slot)
		}
	}
}

// rememberPromoted is remember for objects that a worker has just promoted, while they are in its cache.
func (s *series) rememberPromoted(objects heap.Span) {
	h := s.g.Runtime.Heap
	h.Walk(objects, func(r heap.Ref) {
		for slot, end := h.SlotsAs(r, h.Class(r)); slot < end; slot += heap.RefBytes {
			if s.holds(*h.At(slot)) {
				s.promoting.Lock()
				s.remember(r, slot, slot+heap.RefBytes)
				s.promoting.Unlock()
			}
		}
	})
}

// step is one compaction pause.
func (s *series) step(event *vm.Collection) {
	event.Name = "Compact"
	s.catchUp()
	event.Phase("Find references", 1)

	// Stop while there is time for another part that is twice as slow as the slowest so far. If finding
	// references took all the time, moving still gets a share: every further pause would pay that again.
	first, fitted, limit := s.next, true, s.budget
	if event.Elapsed() > s.budget {
		limit = event.Elapsed() + s.budget/4
	}
	var slowest time.Duration
	for inTime := true; inTime && fitted && s.next < len(s.parts); s.next++ {
		before := event.Elapsed()
		fitted = s.empty(s.parts[s.next], event)
		slowest = max(slowest, event.Elapsed()-before)
		inTime = event.Elapsed()+2*slowest < limit
	}
	for _, ref := range s.outside {
		s.update(ref)
	}
	for _, p := range s.parts[first:s.next] {
		s.pending[p.block/partCells], p.incoming = nil, nil
	}
	if !fitted || s.next == len(s.parts) {
		s.release()
	}
	s.space.Evacuated()
	s.g.Runtime.Traced(event.CopiedBytes)
	event.Phase("Move", 1)
}

// catchUp finds the references into pending parts that have appeared since the last look.
func (s *series) catchUp() {
	g, h := s.g, s.g.Runtime.Heap
	s.dirty = g.Cards.AppendRuns(s.dirty[:0], g.OldSpan)
	s.changed.AddRuns(s.dirty)
	s.dirty = s.dirty[:0]
	s.changed.Drain(g.OldSpan, func(run heap.Span) { s.dirty = append(s.dirty, run) })

	runs := cards.Runs{All: s.dirty}
	g.Gang.Each(g.Gang.Size(), func(worker, task int) {
		if task == 0 {
			s.findOutside()
		}
		found, pending := s.found[worker], s.pending
		note := func(_ heap.Ref, first, end heap.Slot) {
			for slot := first; slot < end; slot += heap.RefBytes {
				if pending[*h.At(slot)/partCells] != nil {
					found = append(found, slot)
				}
			}
		}
		for claim := runs.Claim(); len(claim) > 0; claim = runs.Claim() {
			for _, run := range claim {
				g.Index.Scan(run, note)
			}
		}
		s.found[worker] = found
	})
	for worker, found := range s.found {
		for _, slot := range found {
			s.remember(0, slot, slot+heap.RefBytes)
		}
		s.found[worker] = found[:0]
	}
	slots := 0
	for _, p := range s.parts {
		slots += cap(p.incoming)
	}
	s.peakBytes = max(s.peakBytes, int64(slots)*8)
}

func (s *series) findOutside() {
	h := s.g.Runtime.Heap
	s.outside = s.outside[:0]
	note := func(ref *heap.Ref) {
		if s.holds(*ref) {
			s.outside = append(s.outside, ref)
		}
	}
	s.g.Runtime.Roots(note)
	s.g.YoungObjects(func(r heap.Ref) {
		for slot, end := h.SlotsAs(r, h.Class(r)); slot < end; slot += heap.RefBytes {
			note(h.At(slot))
		}
	})
}

// update follows a reference to an object that has moved in this pause.
func (s *series) update(ref *heap.Ref) {
	if s.holds(*ref) {
		if mark := *s.g.Runtime.Heap.Mark(*ref); mark.Forwarded() {
			*ref = mark.Forwardee()
		}
	}
}

// empty moves a part's objects, and reports whether all found room.
func (s *series) empty(p *part, event *vm.Collection) (fitted bool) {
	g, h := s.g, s.g.Runtime.Heap
	buffer := plab.Buffer{Destination: plab.Destination{Space: s.space, Sizes: g.OldBuffers}}
	fitted = true
	g.Index.Objects(heap.Span{Start: p.block, End: p.block + partCells}, func(r heap.Ref) {
		object := heap.Span{Start: r, End: r.Plus(h.Size(r))}
		to := buffer.Take(object.Cells())
		if to == 0 {
			fitted = false
			return
		}
		h.Move(to, object)
		*h.Mark(r) = h.Mark(r).ForwardTo(to)
		g.Index.Starts.Clear(heap.Span{Start: r, End: r + 1})
		event.CopiedBytes += object.Bytes()
	})
	buffer.Drain(func(copies heap.Span) {
		g.Index.Record(copies)
		h.Walk(copies, s.adopt)
	})
	for _, slot := range p.incoming {
		s.update(h.At(slot))
	}
	return fitted
}

// adopt takes over what was known about the slots of the object that r is a copy of.
func (s *series) adopt(r heap.Ref) {
	h := s.g.Runtime.Heap
	first, end := h.Slots(r)
	for slot := first; slot < end; slot += heap.RefBytes {
		s.update(h.At(slot))
		if s.g.YoungSpan.Has(*h.At(slot)) {
			s.g.Cards.Dirty(slot)
		}
	}
	s.remember(r, first, end)
}

// release ends the series. It frees whatever in its parts holds no object, joining neighbours.
func (s *series) release() {
	rt := s.g.Runtime
	var gap heap.Span
	resumeAt := func(r heap.Ref) {
		rt.Freed(gap)
		s.space.Return(0, gap)
		gap = heap.Span{Start: r, End: r}
	}
	slices.SortFunc(s.parts, func(a, b *part) int { return cmp.Compare(a.block, b.block) })
	for _, p := range s.parts {
		if gap.End != p.Start {
			resumeAt(p.Start)
		}
		s.g.Index.Objects(p.Span, func(r heap.Ref) {
			gap.End = r
			resumeAt(r.Plus(rt.Heap.Size(r)))
		})
		gap.End = p.End
	}
	resumeAt(0)
	s.drop()
}
