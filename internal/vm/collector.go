package vm

import (
	"slices"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Info is a collector's entry in the list.
type Info struct {
	Name    string
	Summary string
	// Purpose says what it buys, and at what price.
	Purpose string
	// Groups are the settings that it obeys, besides settings.GroupHeap.
	Groups []settings.Group
	Traits Traits
	// Validate, if set, refuses settings that New would refuse, without mapping any memory.
	Validate func(settings.Values) error
	// New calls rt.MapHeap and returns the collector.
	New func(rt *Runtime) (Collector, error)
}

// When says when a collector does something.
type When uint8

// The times, each of which allows those before.
const (
	Never When = iota
	InPauses
	Concurrently
)

// Traits say what a collector may do. Its figures count what it did, whatever they say.
type Traits struct {
	Moving     When // it copies or slides objects
	Mixed      bool // some young collections take part of old along
	Concurrent bool // it collects old in cycles of its own, beside the mutators
	// WideReferences pads objects to the sizes that they have with references of 8 bytes.
	WideReferences bool
	// NeverCollects tells a suite to give it room for all that is allocated.
	NeverCollects bool
}

// Obeys reports whether a group of settings has any effect on the collector.
func (i Info) Obeys(group settings.Group) bool {
	return group == settings.GroupHeap || slices.Contains(i.Groups, group)
}

// Collector manages the heap. All its methods are slow paths. Memory that it hands out need not be zeroed.
type Collector interface {
	// Allocate finds n cells for a thread whose buffer cannot hold them, or returns 0 to ask for a
	// collection. It may give the thread a new buffer. Threads call it at the same time.
	// Before it takes any memory it may reach a safepoint, as a thread that is paced does.
	Allocate(t *Thread, n heap.Cells) heap.Ref
	// Collect runs with the world stopped, and does each collection inside Runtime.Collect.
	// It returns the cells requested, or 0 when nothing more can be done.
	Collect(Request) heap.Ref
	// Usage is called with the world stopped.
	Usage() results.Usage
	// Objects visits, with the world stopped, every object that has not been reclaimed.
	Objects(visit func(heap.Ref))
}

// Causes of collections, in HotSpot's words.
const (
	CauseAllocation = "Allocation Failure"
	CauseExplicit   = "System.gc()"
	CauseForced     = "Forced"
)

// Request asks for a collection.
type Request struct {
	Thread *Thread
	Cause  string
	// Cells is the allocation that failed, or 0.
	Cells heap.Cells
	// Full asks for the whole heap to be collected.
	Full bool
	// AfterWarmup says that no root is left.
	AfterWarmup bool
}

// TakeFrom returns the cells requested from a space, or 0 if there are none or they do not fit.
func (r Request) TakeFrom(space Eden) heap.Ref {
	if r.Cells == 0 {
		return 0 // an empty Take would count as a trip to the shared pointer
	}
	return space.Take(&r.Thread.Shared, r.Cells, r.Cells).Start
}

// What follows are the parts that only some collectors have.

// SlowStorer is a collector whose Barrier filters stores.
type SlowStorer interface {
	// StoreSlow does the store, and whatever must go with it. It must not reach a safepoint.
	StoreSlow(t *Thread, slot heap.Slot, value heap.Ref)
}

// SATBMarker is a collector that sets Barrier.SATB, or calls Thread.LogOverwritten itself.
type SATBMarker interface {
	// Overwritten is given what a thread's stores have overwritten: by the thread, when its buffer is
	// full or it exits, and at the start of every pause. It may change refs, but not keep them, and
	// must not reach a safepoint.
	Overwritten(t *Thread, refs []heap.Ref)
}

// SlowLoader is a collector that moves objects while mutators run.
type SlowLoader interface {
	// LoadSlow is given a reference r, just read from slot, whose byte in Barrier.Moving is set. It
	// returns the copy that the program must use, and may mend the slot. It must not reach a
	// safepoint. For a handle t is nil, since a handle does not know which running thread reads it.
	LoadSlow(t *Thread, slot *heap.Ref, r heap.Ref) heap.Ref
}

// Decoder is a collector whose slots are coloured.
type Decoder interface {
	// Decode returns the object that a load from a slot would give, but copies and heals nothing. The
	// world is stopped.
	Decode(slot heap.Slot) heap.Ref
}

// Director is a collector that collects only on a thread of its own. Its Collect is never called: its
// Allocate waits for memory, and returns 0 only if there will be none.
type Director interface {
	// Request has a running thread ask for a collection. It waits for a full one to end, and for any
	// other to start. It is a safepoint.
	Request(Request)
}

// Cycler is a collector that answers an explicit request with a concurrent cycle.
type Cycler interface {
	// AwaitCycle blocks a running thread until a whole cycle has passed. It is a safepoint.
	AwaitCycle(t *Thread)
}

// PostAllocator is a collector that tracks objects allocated outside a thread's buffer.
type PostAllocator interface {
	// Placed is called by the allocating thread once r has its header, before any safepoint.
	Placed(t *Thread, r heap.Ref)
}

// Attacher is a collector that keeps state in Thread.Local. Both methods are called by the thread
// itself, while it is running.
type Attacher interface {
	Attach(t *Thread)
	Detach(t *Thread)
}

// Checker is a collector with invariants of its own for the verifier, such as marks and
// remembered sets.
type Checker interface {
	// CheckObject is called with the world stopped for each reachable object.
	CheckObject(r heap.Ref) error
	// CheckSlot is called for each slot of such an object that is not null.
	CheckSlot(slot heap.Slot, target heap.Ref) error
}

// Reporter is a collector with figures of its own.
type Reporter interface {
	// ResetFigures starts them again, after warm-up or set-up. Both methods run with the world stopped.
	ResetFigures()
	// Report adds them to a trial whose Heap and GC are filled in.
	Report(*results.Trial)
}
