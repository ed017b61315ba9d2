package generational

import (
	"github.com/heaplab/heaplab/collectors/internal/evacuate"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Old manages the memory of an old generation. Apart from Allocate, it is called with the world stopped.
type Old interface {
	// Space takes promotions.
	evacuate.Space
	// Allocate finds n cells for a running mutator, or returns 0.
	Allocate(t *vm.Thread, n heap.Cells) heap.Ref
	FreeBytes() int64
	// Top is an address that no object lies above.
	Top() heap.Ref
	// Compacted says that a full collection has left everything from top on free.
	Compacted(top heap.Ref)
}

// Concurrent is an Old with work of its own in progress, which the other collections must respect.
type Concurrent interface {
	Old
	vm.Reporter
	// CheckObject is vm.Checker's, for its marks.
	CheckObject(heap.Ref) error
	// BeforeYoung shows it the dirty cards that a young collection is about to clean.
	BeforeYoung(dirty []heap.Span)
	// Promoted is called by any worker for each span of promoted objects.
	Promoted(heap.Span)
	// Evacuated is called once the workers have finished.
	Evacuated()
	// AfterYoung is called when a young collection has succeeded and ended, with Eden still empty.
	AfterYoung(*results.Collection)
	// BeforeFull abandons the work, and must leave Heap.Marks clear.
	BeforeFull(*vm.Collection)
}

// contiguous is Serial Old.
type contiguous struct{ evacuate.BumpSpace }

func (c contiguous) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	return c.Bump.Take(&t.Shared, n, n).Start
}

func (c contiguous) FreeBytes() int64       { return c.Free().Bytes() }
func (c contiguous) Top() heap.Ref          { return c.Used().End }
func (c contiguous) Compacted(top heap.Ref) { c.SetTop(top) }
