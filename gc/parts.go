package gc

import (
	"iter"

	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
)

// These parts are the ones that heaplab's own collectors use, so a comparison with them is one of
// algorithms. Each runs inside Heap.Collect, and records its own phases.

// Marker finds the objects that the roots reach.
type Marker struct {
	h      *Heap
	marks  *trace.Marks
	tracer *trace.Tracer
}

// NewMarker returns a marker, with a bitmap beside the heap.
func (h *Heap) NewMarker() *Marker {
	marks := trace.NewMarks(h.rt)
	return &Marker{h, marks, trace.New(h.rt, gang.New(h.rt, 1), marks)}
}

// Mark forgets the last marks, and marks anew.
func (m *Marker) Mark() {
	m.marks.Reset(m.h.Span())
	m.h.Roots(m.tracer.PushRoot)
	m.tracer.Finish()
	m.h.Phase("Mark")
}

// Marked reports whether an object was reached.
func (m *Marker) Marked(r Ref) bool { return m.marks.Has(r) }

// Gaps yields the stretches of a span that hold no marked object, lowest first.
func (m *Marker) Gaps(s Span) iter.Seq[Span] { return m.marks.Gaps(s) }

// Evacuator copies what the roots reach, depth first and with prefetching.
type Evacuator struct {
	h         *Heap
	evacuator *evacuate.Evacuator
}

// NewEvacuator returns an evacuator.
func (h *Heap) NewEvacuator() *Evacuator {
	return &Evacuator{h, evacuate.New(h.rt, gang.New(h.rt, 1))}
}

// Evacuate copies the live objects of from, which holds every object, into to, which must have room.
// It then clears from.
func (e *Evacuator) Evacuate(from, to *Space) {
	event := e.h.collection()
	outcome := e.evacuator.Run(evacuate.Plan{
		From:      from.Span(),
		Survivor:  plab.Destination{Space: plab.BumpSpace{Bump: to.bump, Heap: e.h.objects}, Sizes: plab.Whole},
		Threshold: policy.MaxAge + 1,
	})
	event.CopiedBytes += outcome.CopiedBytes
	event.Phase("Evacuate", 1)
	from.Clear()
}

// Compactor marks, and then slides the live objects together in their order.
type Compactor struct {
	h         *Heap
	compactor *compact.Compactor
}

// NewCompactor returns a compactor, with its tables beside the heap.
func (h *Heap) NewCompactor() *Compactor {
	return &Compactor{h, compact.New(h.rt, gang.New(h.rt, 1), trace.NewMarks(h.rt))}
}

// Compact collects spaces that hold every object, given in the order in which they were made. It fills
// the first, and then the next.
func (c *Compactor) Compact(spaces ...*Space) {
	parts := make([]compact.Space, len(spaces))
	for i, s := range spaces {
		if i > 0 && s.Span().Start < parts[i-1].End {
			panic("gc: Compact needs the spaces in the order in which they were made")
		}
		parts[i] = compact.Space{Span: s.Span(), Top: s.Used().End}
	}
	c.compactor.Run(c.h.collection(), parts, nil)
	for i, s := range spaces {
		s.bump.SetTop(parts[i].Top)
	}
}
