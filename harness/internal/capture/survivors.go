package capture

import (
	"math"

	"github.com/heaplab/heaplab/internal/hprof"
)

// survivors is the heap that a replay has between two epochs.
type survivors struct {
	// heap is the dump after a collection, with the references that the replay has. Those differ only
	// where the matcher failed or the collection cleared a soft reference, and the next epoch mends them.
	heap *hprof.Heap
	// parent spans the heap with the shortest paths from the roots. A root is its own parent, and an
	// object that the replay lacks has none.
	parent []index
	// order has parents before their children.
	order []index
	// roots are in the order of their IDs in the next epoch.
	roots []index
	// age counts the objects made since each one.
	age []uint32
}

// stale stands for a reference to an object that the program no longer has.
const stale = index(math.MaxUint32)

// adopt makes s describe the dump after a collection.
func (s *survivors) adopt(m *matcher) {
	s.heap = m.after
	for a, b := range m.origin {
		if b == 0 {
			continue
		}
		slots := s.heap.Slots(index(a))
		for slot, target := range m.before.Slots(b) {
			if slots[slot] = m.survivor[target]; target != 0 && slots[slot] == 0 {
				slots[slot] = stale
			}
		}
	}
	s.span(m)
}

// span finds the roots. A survivor that no listed root reaches is held by the JVM, and so a root too.
func (s *survivors) span(m *matcher) {
	s.parent, s.order = zeroed(s.parent, len(m.origin)), s.order[:0]
	spanned := 0
	root := func(a index) {
		if m.origin[a] != 0 && s.parent[a] == 0 {
			s.parent[a], s.order = a, append(s.order, a)
		}
	}
	spread := func() {
		for ; spanned < len(s.order); spanned++ {
			holder := s.order[spanned]
			for _, target := range s.heap.Slots(holder) {
				if target != 0 && target != stale && s.parent[target] == 0 {
					s.parent[target], s.order = holder, append(s.order, target)
				}
			}
		}
	}
	for _, listed := range s.heap.Roots {
		root(listed.Object)
	}
	for a, o := range s.heap.Objects {
		if a != 0 && m.types.Kind(o.Type) == hprof.Mirror {
			root(index(a))
		}
	}
	spread()
	for a, referred := range m.referred {
		if !referred {
			root(index(a))
		}
	}
	spread()
	for a := range m.origin {
		root(index(a))
		spread()
	}
	s.roots = s.roots[:0]
	for a, parent := range s.parent {
		if a != 0 && parent == index(a) {
			s.roots = append(s.roots, parent)
		}
	}
}
