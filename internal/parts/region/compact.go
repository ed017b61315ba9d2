package region

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/vm"
)

// Compact is a full collection. It abandons the marking, and slides every live object but the humongous
// ones into the lowest regions, which become regular. It returns the last of those, or 0.
func (m *Marking) Compact(event *vm.Collection) (last int) {
	h := m.heap
	m.Abandon()
	m.Compactor.Mark(event)

	var spaces []compact.Space
	var pinned []heap.Span
	for r := range h.Each(Free, Humongous) {
		if r.Kind == Humongous && !m.Marks.Has(r.Start) {
			h.Release(r)
		}
		if r.Kind != Humongous {
			spaces = append(spaces, compact.Space{Span: r.Span, Top: r.Used().End})
		} else if r.StartsHumongous() {
			pinned = append(pinned, r.Object)
		}
	}
	if len(spaces) == 0 {
		m.Marks.Reset(h.rt.Span)
		return 0
	}
	m.Compactor.Slide(event, spaces, pinned, nil)

	for _, space := range spaces {
		r := h.Of(space.Start)
		r.SetTop(space.Top)
		switch {
		case space.Top > space.Start:
			if r.Kind == Free {
				h.Pool.Take(r.Number)
			}
			last = h.Assign(r.Number, Regular)
		case r.Kind != Free:
			h.Release(r)
		}
	}
	return last
}
