package refcount

import (
	"fmt"
	"runtime"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "refcount",
	Summary: "Counts references in short pauses, and finds cycles by trial deletion",
	Purpose: "Pauses that do not grow with the live set, paid for on every store",
	Groups:  []settings.Group{settings.GroupRefcount},
	New:     newCollector,
}

// The causes of pauses that come before the heap is full.
const (
	causeBudget = "Allocation Budget"
	causeLog    = "Log Full"
)

// maxLogged bounds the memory of the log, and the work of a pause.
const maxLogged = 128 << 10

// The budget of allocation between pauses. What a pause costs regardless of the stores, it earns back
// in budget, so that many threads, deep stacks or many holes do not make the pauses take over.
const (
	baseBudget   = 8 << 20 / heap.CellBytes
	threadBudget = 128 << 10 / heap.CellBytes
	rootBudget   = 16
	holeBudget   = 16
)

type collector struct {
	rt    *vm.Runtime
	space *space
	log   *slotlog.Log
	// relief asks for a pause on behalf of threads that only store, and so reach no safepoint of their own.
	relief *background.Thread
	counts *counts

	cycles bool
	// cyclesAt is the use of the heap above which trial deletion is due.
	cyclesAt heap.Cells
}

// local is a thread's own state.
type local struct {
	cache *allocators.Cache
	// taken is the cells that the thread has allocated and not yet added to space.taken.
	taken int64
	log   *slotlog.Buffer
}

func localOf(t *vm.Thread) *local { return t.Local.(*local) }

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
	c := &collector{rt: rt, space: newSpace(rt), cycles: settings.Cycles.In(rt.Settings)}
	c.log, c.relief = slotlog.New(rt), background.Start(rt, c.relieveLog)
	c.log.Grown = c.boundLog
	c.counts = newCounts(rt, c.space, c.log)
	c.planCycles()
	c.reopen(false)
	return c, nil
}

func (c *collector) Attach(t *vm.Thread) {
	t.Local = &local{cache: c.space.list.NewCache(), log: c.log.Open()}
}

func (c *collector) Detach(t *vm.Thread) {
	c.space.leave(t)
	c.log.Close(localOf(t).log)
}

func (c *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	c.log.Store(t, localOf(t).log, slot, value)
}

func (c *collector) logIsFull() bool { return c.log.Len() >= maxLogged }

// boundLog holds a thread that overfills the log. It cannot stop here, but it can wait until its next
// poll is sure to stop it.
func (c *collector) boundLog(t *vm.Thread) {
	if c.log.Len() >= maxLogged*5/4 {
		for c.relief.Wake(); t.Armed.Load() == 0; {
			runtime.Gosched()
		}
	}
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if c.space.spent() || c.logIsFull() {
		return 0
	}
	return c.space.allocate(t, n)
}

func (c *collector) relieveLog(t *background.Thread) {
	if c.logIsFull() {
		t.Pause(func() {
			if c.logIsFull() {
				c.Collect(vm.Request{Cause: causeLog})
			}
		})
	}
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	r := c.reclaim(request)
	if request.AfterWarmup { // the timed work answers for its own cycles only
		c.freeLeaks()
		c.planCycles()
	}
	if r == 0 && request.Cells > 0 {
		leaks := ""
		if !c.cycles {
			leaks = ", and cycles are not collected"
		}
		request.Thread.Refusal = fmt.Sprintf(" (the largest free block is %s%s)", units.Size(c.space.largestHole().Bytes()), leaks)
	}
	return r
}

// reclaim counts, and goes on to trial deletion if that is due or the request still does not fit.
func (c *collector) reclaim(request vm.Request) heap.Ref {
	s, cause := c.space, request.Cause
	ranOut, starved := s.ranOut, s.ranOut && s.thorough
	if cause == vm.CauseAllocation && !ranOut {
		cause = causeBudget
		if c.logIsFull() {
			cause = causeLog
		}
	}
	c.collect(cause, request.Full, ranOut)
	if request.Full {
		return c.take(request)
	}
	if !c.cyclesMayHelp() || !starved && s.usedCells <= c.cyclesAt {
		if r := c.take(request); r != 0 || request.Cells == 0 || !c.cyclesMayHelp() {
			return r
		}
		cause = vm.CauseAllocation
	}
	c.collect(cause, true, ranOut)
	return c.take(request)
}

func (c *collector) cyclesMayHelp() bool { return c.cycles && c.counts.suspected }

// collect brings the counts up to date. A full collection goes on to look for cycles.
func (c *collector) collect(cause string, full, thorough bool) {
	kind, name := results.Old, "Count"
	if full {
		kind, name = results.Full, ""
	} else {
		c.rt.RecordCycle()
	}
	c.counts.traced = 0
	c.rt.Collect(kind, cause, func(event *vm.Collection) {
		event.Name = name
		c.counts.increment()
		event.Phase("Increment", 1)
		c.counts.decrement()
		event.Phase("Decrement", 1)
		if full && c.cycles {
			c.counts.deleteCycles(func(phase string) { event.Phase(phase, 1) })
			c.planCycles()
		}
		c.rt.Traced(c.counts.traced)
		c.reopen(thorough)
	})
	if c.rt.Verifying() {
		c.mustCheck()
	}
}

// take finds the cells of a request, in any chunk if need be.
func (c *collector) take(request vm.Request) heap.Ref {
	if request.Cells == 0 {
		return 0
	}
	r := c.space.allocateExactly(request.Thread, request.Cells)
	if r == 0 && !c.space.thorough {
		c.reopen(true)
		r = c.space.allocateExactly(request.Thread, request.Cells)
	}
	return r
}

// planCycles lets garbage fill three quarters of what is free before the next trial deletion.
func (c *collector) planCycles() { c.cyclesAt = c.rt.Span.Cells() - c.space.free()/4 }

// reopen starts the next interval of allocation. The counts must be up to date.
func (c *collector) reopen(thorough bool) {
	budget := baseBudget + threadBudget*int64(len(c.rt.Threads())) + rootBudget*int64(len(c.counts.roots)) + holeBudget*c.space.holes
	c.space.reopen(min(budget, int64(c.rt.Span.Cells()/8), int64(c.space.free()/2)), thorough)
}

func (c *collector) Usage() results.Usage {
	return results.Usage{Space: results.Space{UsedBytes: c.space.inUse().Bytes(), CapacityBytes: c.rt.Span.Bytes()}}
}

func (c *collector) Objects(visit func(heap.Ref)) { c.space.objects(visit) }

func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseObjects, c.rt.Span)
	m.Used(c.rt.Span)
	c.space.unused(m.Unused)
}

func (c *collector) ResetFigures() {}

func (c *collector) Report(trial *results.Trial) {
	*trial.Heap.SideTableBytes += c.log.PeakBytes() + c.counts.bufferBytes()
	if free := c.space.free(); trial.GC.Pauses > 0 && free > 0 {
		trial.GC.Fragmentation = new(1 - float64(c.space.largestHole())/float64(free))
	}
	if !c.cycles {
		trial.GC.LeakedBytes = new(c.freeLeaks().Bytes())
	}
}

// freeLeaks frees the garbage that counting cannot, outside the timed work, and returns its size.
func (c *collector) freeLeaks() heap.Cells {
	c.counts.increment()
	c.counts.decrement()
	before := c.space.usedCells
	c.counts.deleteCycles(func(string) {})
	c.reopen(false)
	return before - c.space.usedCells
}
