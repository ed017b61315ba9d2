// Package swept is an old generation of free lists that is swept while mutators run.
//
// When marking ends, every free list is dropped, and the sweep finds the free cells again from the
// marks. So memory is only ever handed out behind the sweep, and new objects need no mark to survive
// it. Whoever needs memory that the sweep has not reached yet sweeps on to it.
package swept

import (
	"errors"
	"sync"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// StepCells is how much is swept at a time.
const StepCells = 32768

// Old is most of a generational.Concurrent. A collector embeds it, and adds marking.
type Old struct {
	g      *generational.Heap
	list   *allocators.FreeList
	caches []*allocators.Cache // one for each worker

	mu       sync.Mutex
	rest     heap.Span  // still to sweep
	gap      heap.Ref   // start of the free run that reaches rest
	unlisted heap.Cells // free, but not yet swept
	found    *allocators.Cache
	withheld func(step heap.Ref) bool

	sweeps        int
	fragmentation float64 // summed over the sweeps
}

// New returns an empty old generation for g. The caller sets g.Old.
func New(g *generational.Heap) *Old {
	o := &Old{g: g, list: allocators.NewFreeList(g.Runtime.Heap, g.OldSpan.Cells())}
	o.found = o.list.NewCache()
	for range g.Gang.Size() {
		o.caches = append(o.caches, o.list.NewCache())
	}
	// What a buffer does not use goes back on the lists, so even a large object may end one.
	g.OldBuffers = plab.Sizes{Cells: 4096, Bypass: 4096}
	o.Compacted(g.OldSpan.Start)
	return o
}

// Take implements plab.Space.
func (o *Old) Take(worker int, least, most heap.Cells) heap.Span {
	for {
		taken := o.caches[worker].Take(new(allocators.Counters), least, most)
		if !taken.Empty() || !o.g.GrowOld(least.Bytes()) {
			return taken
		}
	}
}

// Grown implements generational.Old. A sweep in progress ends below the new cells.
func (o *Old) Grown(added heap.Span) { o.list.Extend(added) }

// Return implements plab.Space.
func (o *Old) Return(worker int, rest heap.Span) { o.caches[worker].Put(rest) }

// Evacuated shares the workers' blocks again.
func (o *Old) Evacuated() {
	for _, cache := range o.caches {
		cache.Flush()
	}
}

// Allocate implements generational.Old.
func (o *Old) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	r := o.list.Take(&t.Shared, n).Start
	if r != 0 {
		return r
	}
	if !o.sweeping() {
		return o.list.Take(&t.Shared, n).Start // the sweep may have ended since
	}
	t.Stall(func() {
		for more := true; r == 0 && more; {
			more = o.step()
			r = o.list.Take(&t.Shared, n).Start
		}
	})
	return r
}

// FreeBytes implements generational.Old. It counts what the sweep has still to find.
func (o *Old) FreeBytes() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return (o.list.Free() + o.unlisted).Bytes()
}

// Map implements generational.Old. Like FreeBytes, it counts what the sweep has still to find.
func (o *Old) Map(m vm.Map) {
	m.Used(o.g.OldCommitted())
	o.list.Blocks(m.Unused)
	if o.rest.Empty() {
		return
	}
	m.Unused(heap.Span{Start: o.gap, End: o.rest.Start})
	for rest := o.rest; !rest.Empty(); {
		step := rest.Cut(min(StepCells, rest.Cells()))
		if o.withholds(step) {
			continue
		}
		for gap := range o.g.Marks.Gaps(step) {
			m.Unused(gap)
		}
	}
}

func (o *Old) withholds(step heap.Span) bool { return o.withheld != nil && o.withheld(step.Start) }

// Top implements generational.Old.
func (o *Old) Top() heap.Ref { return o.g.OldCommitted().End }

// Compacted implements generational.Old.
func (o *Old) Compacted(top heap.Ref) {
	o.list.Clear()
	o.Grown(heap.Span{Start: top, End: o.Top()})
}

// MarkFromYoung visits, with the world stopped, what marking old starts from: the roots, and the
// slots of every young object, dead or alive.
func (o *Old) MarkFromYoung(tracer *trace.Tracer) {
	h := o.g.Runtime.Heap
	o.g.Runtime.Roots(tracer.PushRoot)
	o.g.YoungObjects(func(r heap.Ref) { tracer.PushSlots(h.Slots(r)) })
}

// StartSweep is called with the world stopped, when marking is complete, and returns the marked
// bytes. Steps for which withheld is true lose their dead objects, but their free cells, of which
// there are heldBack, are not listed.
func (o *Old) StartSweep(withheld func(step heap.Ref) bool, heldBack heap.Cells) (markedBytes int64) {
	all := o.g.OldCommitted()
	marked := o.g.Marks.Count(all)
	o.list.Clear()
	o.rest, o.gap = all, all.Start
	o.withheld = withheld
	o.unlisted = all.Cells() - marked - heldBack
	return marked.Bytes()
}

func (o *Old) sweeping() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.rest.Empty()
}

// Sweep runs the concurrent phases that finish a cycle, and leave the marks clear.
func (o *Old) Sweep(thread *background.Thread) {
	thread.Phase("Sweep", func() {
		for o.step() {
			thread.Poll()
		}
	})
	o.sweeps++
	o.fragmentation += o.list.Fragmentation()
	thread.Phase("Reset", func() {
		for rest := o.g.OldCommitted(); !rest.Empty(); thread.Poll() {
			o.g.Marks.Reset(rest.Cut(min(16*StepCells, rest.Cells())))
		}
	})
	o.g.Runtime.RecordCycle()
}

// step sweeps a little, on any running thread, and reports whether more is left.
func (o *Old) step() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rest.Empty() {
		return false
	}
	marks := o.g.Marks.Bitmap
	step := o.rest.Cut(min(StepCells, o.rest.Cells()))
	for word := step.Start / heap.WordCells; word < step.End/heap.WordCells; word++ {
		o.g.Index.Starts[word] &= marks[word]
	}
	if o.withholds(step) {
		marks.Set(step)
	}
	live := marks.NextSet(step.Start, step.End)
	if live < step.End || o.rest.Empty() {
		o.free(heap.Span{Start: o.gap, End: live})
		o.gap = o.found.Sweep(marks, heap.Span{Start: live, End: step.End}, o.release)
	}
	if o.rest.Empty() {
		o.free(heap.Span{Start: o.gap, End: step.End})
	}
	o.found.Flush()
	return !o.rest.Empty()
}

func (o *Old) release(gap heap.Span) {
	o.g.Runtime.Freed(gap)
	o.unlisted -= gap.Cells()
}

func (o *Old) free(gap heap.Span) {
	o.release(gap)
	o.found.Put(gap)
}

// BeforeYoung sweeps until the lists could take all of young. Workers cannot sweep, since that
// would reuse dead objects whose cards others are scanning.
func (o *Old) BeforeYoung([]heap.Span) {
	for o.list.Free().Bytes() < o.g.YoungUsed() && o.step() {
	}
}

// Abandon ends any sweep and clears the marks, with the world stopped. Only a full collection or a
// new sweep can find the cells that it has not listed.
func (o *Old) Abandon() {
	o.rest, o.unlisted = heap.Span{}, 0
	o.g.Marks.Reset(o.g.OldCommitted())
}

// CheckObject implements generational.Concurrent. It compares a marking with the verifier's own trace.
func (o *Old) CheckObject(r heap.Ref) error {
	if o.rest.Has(r) && !o.g.Marks.Has(r) {
		return errors.New("it is reachable, but marking missed it")
	}
	return nil
}

// ResetFigures starts the figures again.
func (o *Old) ResetFigures() { o.sweeps, o.fragmentation = 0, 0 }

// Report adds the fragmentation.
func (o *Old) Report(trial *results.Trial) {
	if o.sweeps > 0 {
		trial.GC.Fragmentation = new(o.fragmentation / float64(o.sweeps))
	}
}
