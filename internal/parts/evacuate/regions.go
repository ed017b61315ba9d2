package evacuate

import (
	"slices"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Role says why references into a region matter. With 0 they do not. A bit each, so that a scan can
// sum up a card without a branch.
type Role uint32

// The roles that an evacuation knows.
const (
	Evacuating Role = 1 << iota // its objects are to be copied
	Young
	// Watched is the lowest of the bits that are the collector's. Its Watcher hears of references to them.
	Watched
)

// Roles finds a reference's role. Hot loops copy it into registers.
type Roles struct {
	ByRegion []Role // null lies in a region that is never used
	Shift    uint8  // log2 of the cells in a region
}

// Of returns the role of the region that r lies in.
func (l Roles) Of(r heap.Ref) Role { return l.ByRegion[r>>(l.Shift&31)] }

// Watcher is told, by any worker, what an evacuation of regions comes across.
type Watcher interface {
	// MetRoot is called for a root that refers into a watched region.
	MetRoot(target heap.Ref)
	// MetSlots is called for the slots of a card or an object, if seen, the sum of their roles, is watched.
	MetSlots(first, end heap.Slot, seen Role)
	// Stayed is called for an object that could not be copied.
	Stayed(r heap.Ref)
}

// pushByRole is pushRange for a heap of regions. It branches only once a card.
func (w *worker) pushByRole(_ heap.Ref, first, end heap.Slot) {
	h, roles, n := w.h, w.Roles, len(w.queue.Stack)
	stack := slices.Grow(w.queue.Stack, int(end-first)/heap.RefBytes)
	stack = stack[:cap(stack)]
	for first < end {
		stop := min(end, first|(vm.CardBytes-1)+1)
		var seen Role
		for slot := first; slot < stop; slot += heap.RefBytes {
			role := roles.Of(*h.At(slot))
			stack[n] = slot
			n += int(role & Evacuating)
			seen |= role
		}
		if seen >= Watched {
			w.Watcher.MetSlots(first, stop, seen)
		}
		first = stop
	}
	w.queue.Stack = stack[:n]
}
