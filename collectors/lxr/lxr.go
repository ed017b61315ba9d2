package lxr

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "lxr",
	Summary: "Counts references on the Immix heap, frees lazily, and traces concurrently as a backup",
	Purpose: "Brief pauses in a tight heap, with no load barrier",
	Groups:  []settings.Group{settings.GroupWorkers, settings.GroupImmix, settings.GroupLXR},
	Traits:  vm.Traits{Moving: vm.InPauses, Concurrent: true},
	New:     newCollector,
}

// Names of collections, and causes of those that come before the heap is full.
const (
	nameCount       = "Count"
	nameInitialMark = "Initial Mark"
	nameFinalMark   = "Final Mark"
	nameLazyWork    = "Decrement"

	causeSurvival   = "Survival Limit"
	causeIncrements = "Increment Limit"
)

// collector's state belongs to pauses and to the concurrent thread. Mutators read only the triggers.
type collector struct {
	*markregion.Space
	rt       *vm.Runtime
	thread   *background.Thread
	counts   counts
	triggers triggers
	backup   backup

	// roots are the targets that the last pause counted for the roots.
	roots []heap.Ref
	// decrements holds the targets of the references that have gone.
	decrements *gang.Queue[heap.Ref]
	pool       *gang.Pool[heap.Ref]
	// lazy is set while the concurrent thread has more to do than marking.
	lazy bool
	// exact is set until a trace frees objects without decrementing their targets.
	exact bool
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	c := &collector{Space: markregion.New(rt), rt: rt, triggers: newTriggers(rt), exact: true}
	c.Log, c.Retraced = slotlog.New(rt), c.recount
	c.Reserve(c.triggers.survival)
	c.counts = newCounts(rt)
	c.pool = gang.NewPool[heap.Ref](gang.New(rt, 1))
	c.decrements = c.pool.Queue(0)
	c.backup.init(rt, c.Gang())
	c.thread = background.Start(rt, c.runConcurrently)
	return c, nil
}

// Allocate implements vm.Collector.
func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if c.triggers.earlyCause(c.Taken(), c.Log.Len()) != "" {
		return 0
	}
	return c.Space.Allocate(t, n)
}

// Collect implements vm.Collector: a counting pause, then the work that would have been concurrent, then a
// full collection, and then out of memory.
func (c *collector) Collect(request vm.Request) heap.Ref {
	if request.Full {
		return c.collectFull(request)
	}
	defer c.thread.Wake()
	defer func() { c.Reserve(c.triggers.survival) }()
	cause := request.Cause
	if cause == vm.CauseAllocation {
		cause = cmp.Or(c.triggers.earlyCause(c.Taken(), c.Log.Len()), cause)
	}
	c.count(cause)
	if c.backup.stage == marked || c.backup.stage == marking && c.triggers.isScarce(c.Room()) {
		c.Run(results.Old, cause, c.finalMark)
	}
	if r := c.Retry(request); r != 0 || request.Cells == 0 {
		return r
	}

	if c.backup.isTracing() {
		c.Run(results.Old, cause, c.finalMark)
	}
	c.Run(results.Old, cause, func(event *vm.Collection) {
		event.Name = nameLazyWork
		c.finishLazyWork(event)
	})
	if r := c.Retry(request); r != 0 {
		return r
	}
	return c.collectFull(request)
}

// count is the counting pause.
func (c *collector) count(cause string) {
	var before heap.Cells
	taken, starts := c.Taken(), false
	c.Run(results.Young, cause, func(event *vm.Collection) {
		event.Name = nameCount
		c.finishLazyWork(event)
		if c.rt.Verifying() {
			c.mustCheck()
		}
		before = c.Live()
		if reason := c.triggers.traceReason(c.Used()); reason != "" && c.backup.stage == idle {
			event.Name, event.Decisions, starts = nameInitialMark, []string{"Trace: " + reason}, true
		}
		c.pruneRemembered()
		c.TraceNew(event, c.increment)

		c.decrements.Stack = slices.Grow(c.decrements.Stack, int(c.Log.Len()))
		for _, b := range c.Log.Buffers {
			c.queueDecrements(b.Former)
		}
		c.queueDecrements(c.roots)
		c.countRoots()
		c.lazy = true
		event.Phase("Queue decrements", 1)
	})
	c.triggers.counted(taken, c.Live()-before, c.FreeBlocks())
	if starts {
		c.backup.start(c.Sparse(c.rt.Span.Cells() / evacuatedShare))
	}
}

// increment counts the references in slots that a worker has just traced, and so made current.
func (c *collector) increment(worker int, slots []heap.Slot, shared bool) {
	h, counts := c.rt.Heap, c.counts
	for _, slot := range slots {
		if shared {
			counts.raiseShared(*h.At(slot))
		} else {
			counts.raise(*h.At(slot))
		}
	}
	if c.backup.remembers() {
		for _, slot := range slots {
			c.backup.remember(worker, slot, slot+heap.RefBytes)
		}
	}
}

func (c *collector) readRoots() {
	c.roots = c.roots[:0]
	c.rt.Roots(func(root *heap.Ref) { c.roots = append(c.roots, *root) })
}

func (c *collector) countRoots() {
	c.readRoots()
	for _, r := range c.roots {
		c.counts.raise(r)
	}
}

func (c *collector) collectFull(request vm.Request) heap.Ref {
	c.pool.Clear()
	c.ForgetFreed()
	c.backup.abandon()
	r := c.Space.Collect(request)
	c.triggers.traced(c.Used())
	c.Reserve(c.triggers.survival)
	return r
}

// recount follows each trace of a full collection.
func (c *collector) recount(event *vm.Collection) {
	h := c.rt.Heap
	c.counts.clear(c.rt.Span)
	c.Marked(func(r heap.Ref) {
		for slot, end := h.Slots(r); slot < end; slot += heap.RefBytes {
			if target := *h.At(slot); target != 0 {
				c.counts.raise(target)
			}
		}
	})
	c.countRoots()
	c.exact = true
	event.Phase("Count", 1)
}

// Report implements vm.Reporter.
func (c *collector) Report(trial *results.Trial) {
	c.Space.Report(trial)
	*trial.Heap.SideTableBytes += int64(cap(c.roots)+cap(c.decrements.Stack))*heap.RefBytes + c.backup.listBytes()
}
