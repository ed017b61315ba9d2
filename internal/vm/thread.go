package vm

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
	"github.com/heaplab/heaplab/tlab"
)

// Thread is a mutator's state. Its own goroutine uses it while running, and a collector in a pause.
type Thread struct {
	// Top to Limit is zeroed memory that the fast path allocates from.
	Top, Limit heap.Ref
	heap.Heap
	// ArrayRounding plus the bytes of an array's elements, divided by the size of a cell, is its size.
	ArrayRounding uintptr
	// RefArray is the class of an array of references.
	RefArray heap.Class
	InlineBarrier
	Armed *atomic.Uint32
	Stack
	// FreeLists are for a collector that allocates by SizeClass, in place of a buffer. Their cells are
	// zeroed, but for the heap.Link to the next. The collector refills and clears them.
	FreeLists [SizeClasses]heap.Ref

	// Checked says that the collector is an Inspector.
	Checked bool

	ID      int
	Runtime *Runtime
	Counters
	// Local is the collector's, through Attacher.
	Local   any
	Handles HandleTable
	// Refusal may be set by a Collect that fails, to a remark in brackets that says why.
	Refusal string

	buffer     heap.Span // what Top moves through; a TLAB's reserve follows it
	slicesEnd  heap.Ref  // an object that ends by here only needs whole slices zeroed
	allocated  int64     // bytes of objects, apart from those in buffer
	sampled    int64     // allocated, at the last collection
	counted    int64     // bytes already counted toward a forced collection
	unrecorded int64     // bytes allocated before the record started
	sizer      tlab.Sizer
	awaited    bool // the steady state waits for this thread
	family     *results.Mutator
	index      int // in Runtime.threads
	self       *safepoint.Thread

	_ [64]byte // keeps the next thread's Top off this thread's cache lines
}

// Counters are a thread's costs outside pauses.
type Counters struct {
	Shared       allocators.Counters
	BarrierSlows int64
	Stalls       int64
	StallTime    time.Duration
}

func (c *Counters) add(other Counters) {
	c.Shared.Add(other.Shared)
	c.BarrierSlows += other.BarrierSlows
	c.Stalls += other.Stalls
	c.StallTime += other.StallTime
}

// Run makes the calling goroutine the mutator t while body runs. A failure aborts the run. The
// thread's figures are added to those of the workload thread numbered family.
func (rt *Runtime) Run(t *Thread, family int, body func()) {
	rt.Guard(func() {
		t.self = rt.safepoints.Join(family)
		defer t.self.Leave(safepoint.Blocked)
		rt.Unwind()
		stack := rt.attach(t, family)
		defer rt.detach(t, stack)
		attacher, _ := rt.Collector.(Attacher)
		if attacher != nil {
			attacher.Attach(t)
		}
		rt.Guard(body) // abort before leaving, so that no pause sees a half-made object
		rt.Guard(t.forgoSteady)
		if rt.Failure() != nil {
			return
		}
		t.flushSATB()
		if attacher != nil {
			attacher.Detach(t)
		}
	})
}

func (rt *Runtime) attach(t *Thread, family int) (stack host.Memory) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if len(rt.threads) >= MaxThreads {
		panic(outOfMemory("more than %d mutators are alive", MaxThreads))
	}
	if last := len(rt.stacks) - 1; last >= 0 {
		stack, rt.stacks = rt.stacks[last], rt.stacks[:last]
	} else {
		var err error
		if stack, err = host.Map(settings.Stack.In(rt.Settings)); err != nil {
			panic(outOfMemory("%v", err))
		}
	}
	t.Stack = newStack(stack.Bytes)
	t.Heap, t.Armed, t.Runtime = rt.Heap, rt.safepoints.Armed(), rt
	t.ArrayRounding = uintptr(t.ArrayHeader()) + heap.CellBytes - 1
	t.RefArray = heap.RefArray
	if rt.info.Traits.WideReferences {
		t.RefArray = heap.WideRefArray
	}
	t.adoptBarrier()
	if rt.inspector != nil {
		t.leaveFastPaths()
	}
	t.ID, t.index = int(rt.started.Add(1)-1), len(rt.threads)
	t.awaited = rt.steady != nil && rt.steady.claim(family)
	t.family = rt.recorder.family(family)
	if rt.tlabs != nil {
		t.sizer = rt.tlabs.NewSizer(rt.edenCells)
	}
	rt.threads = append(rt.threads, t)
	return stack
}

func (rt *Runtime) detach(t *Thread, stack host.Memory) {
	t.sizer.Counts.GCWasteBytes += t.retire()
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.recorder.exited(t)
	last := rt.threads[len(rt.threads)-1]
	rt.threads[t.index], last.index = last, t.index
	rt.threads = rt.threads[:len(rt.threads)-1]
	rt.stacks = append(rt.stacks, stack)
}

// Family returns the number of the workload thread that t is, or descends from.
func (t *Thread) Family() int { return t.family.ID }

// Poll is a safepoint.
func (t *Thread) Poll() {
	if t.Armed.Load() != 0 {
		t.yield()
	}
}

func (t *Thread) yield() {
	t.mustBeRunning()
	t.inspect()
	t.Runtime.Jitter()
	t.self.Poll()
	t.Runtime.Unwind()
}

// Safely runs f, which must not touch the heap, in a state that does not hold up pauses.
func (t *Thread) Safely(state safepoint.State, f func()) {
	t.mustBeRunning()
	t.inspect()
	t.self.Leave(state)
	func() {
		defer t.self.Enter()
		f()
	}()
	t.Runtime.Unwind()
}

// Stall runs f, and counts it as time that the thread lost waiting for memory.
func (t *Thread) Stall(f func()) {
	start := host.Now()
	f()
	t.Stalls++
	stalled := host.Now() - start
	t.StallTime += stalled
	if rt := t.Runtime; rt.watcher != nil {
		rt.watcher.Stalled(t, rt.Now()-stalled, rt.Now())
	}
}

// StackOverflow returns the failure of a thread whose stack is full.
func (t *Thread) StackOverflow() *Failure {
	return &Failure{results.StackOverflow, fmt.Sprintf("mutator %d overflowed its stack of %s: raise --stack, or recurse less deeply",
		t.Family(), units.Size(settings.Stack.In(t.Runtime.Settings)))}
}
