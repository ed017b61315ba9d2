package region

import "github.com/heaplab/heaplab/internal/heap"

// Committed returns the heap's size in regions.
func (h *Heap) Committed() int { return len(h.Regions) - h.counts[Uncommitted] }

// Resize gives the heap so many regions, which must be at least those in use. It commits the lowest,
// and gives the memory of the highest back to the system.
func (h *Heap) Resize(regions int) {
	h.commit(0, regions-h.Committed())
	var run heap.Span // released as one, so that huge pages go whole
	release := func() {
		if !run.Empty() {
			h.rt.Release(run)
		}
	}
	for h.Committed() > regions {
		r := h.At(h.Assign(h.Pool.TakeHighest(), Uncommitted))
		if r.End != run.Start {
			release()
			run.End = r.End
		}
		run.Start = r.Start
	}
	release()
}

// GrowIfFull commits a region if none is free, and the heap is not at its maximum.
func (h *Heap) GrowIfFull() {
	if h.Pool.Free() == 0 && h.counts[Uncommitted] > 0 {
		h.commit(0, 1)
	}
}

// commit makes free regions of the uncommitted ones from the index first on, until there are n more.
func (h *Heap) commit(first, n int) {
	for i := first; n > 0; i++ {
		if r := &h.Regions[i]; r.Kind == Uncommitted {
			h.rt.Commit(r.Span)
			h.Release(r)
			n--
		}
	}
}

// commitRun commits what is missing from the lowest n regions in a row that hold nothing, if there are any.
func (h *Heap) commitRun(n int) {
	run, missing := 0, 0
	for i := range h.Regions {
		switch h.Regions[i].Kind {
		case Free:
			run++
		case Uncommitted:
			run++
			missing++
		default:
			run, missing = 0, 0
		}
		if run == n {
			h.commit(i+1-n, missing)
			return
		}
	}
}
