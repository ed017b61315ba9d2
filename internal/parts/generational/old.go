package generational

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Old manages the memory of an old generation. Apart from Allocate and Grown, it is called with the
// world stopped.
type Old interface {
	// Space takes promotions, and grows old for them.
	plab.Space
	// Allocate finds n cells for a running mutator, or returns 0. It does not grow old.
	Allocate(t *vm.Thread, n heap.Cells) heap.Ref
	// FreeBytes counts only what is committed.
	FreeBytes() int64
	// Map says which of its cells are in use.
	vm.Mapper
	// Top is an address that no object lies above.
	Top() heap.Ref
	// Grown hands it cells that have just been committed at its end.
	Grown(heap.Span)
	// Compacted says that a full collection has left everything free from top to its end, which may have moved.
	Compacted(top heap.Ref)
	// BeforeYoung shows it the dirty cards that a young collection is about to clean.
	BeforeYoung(dirty []heap.Span)
	// Promoted is called by any worker for each span of promoted objects.
	Promoted(heap.Span)
	// Evacuated is called once the workers have finished.
	Evacuated()
}

// Concurrent is an Old with work of its own in progress, which the other collections must respect.
type Concurrent interface {
	Old
	vm.Reporter
	// CheckObject is vm.Checker's, for its marks.
	CheckObject(heap.Ref) error
	// AfterYoung is called when a young collection has succeeded and ended, with Eden still empty.
	AfterYoung(*results.Collection)
	// BeforeFull abandons the work, and must leave Heap.Marks clear.
	BeforeFull(*vm.Collection)
}

// contiguous is Serial Old.
type contiguous struct {
	plab.BumpSpace
	g *Heap
}

func (c contiguous) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	return c.Bump.Take(&t.Shared, n, n).Start
}

func (c contiguous) FreeBytes() int64      { return c.Free().Bytes() }
func (c contiguous) Top() heap.Ref         { return c.Used().End }
func (c contiguous) Grown(added heap.Span) { c.End = added.End }
func (c contiguous) Map(m vm.Map)          { m.Used(c.Used()) }
func (c contiguous) Promoted(heap.Span)    {}

func (c contiguous) Compacted(top heap.Ref) {
	c.SetTop(top)
	c.End = c.g.oldCommitted.End
}

// BeforeYoung lets promotion run on into the reserved pages, which the system supplies as they are
// touched. So no worker has to test for the committed end, and Evacuated moves that once.
func (c contiguous) BeforeYoung([]heap.Span) { c.End = c.g.OldSpan.End }

func (c contiguous) Evacuated() {
	c.End = c.g.oldCommitted.End
	c.g.GrowOld(c.Used().Bytes() - c.Bytes())
}
