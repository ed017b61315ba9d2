// Package vm is the runtime between mutators and a collector: threads, roots, the slow path of
// allocation, pauses, and the record of what happened.
package vm

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/safepoint"
	"github.com/heaplab/heaplab/tlab"
)

// MaxThreads is the most mutators that may be alive at once.
const MaxThreads = 4096

// Options configures a Runtime.
type Options struct {
	Settings settings.Values
	Chaos    Chaos
	// Verifier, if set, makes the checker that runs around every collection.
	Verifier func(*Runtime) Verifier
	// Watcher, if set, makes what follows the trial for a replay.
	Watcher func(*Runtime) Watcher
	// FullTimeline keeps every collection, however many there are.
	FullTimeline bool
	// WholeJVM says that the workload has the JVM's own start-up in it, as a capture does.
	WholeJVM bool
}

// Verifier checks the heap with the world stopped. It panics at what it finds.
type Verifier interface {
	// Pause runs all that is done in a pause.
	Pause(op func())
	Before(*Collection)
	After(*Collection)
}

// Runtime is one heap with its collector and threads.
type Runtime struct {
	Settings settings.Values
	Chaos    Chaos
	WholeJVM bool
	Heap     heap.Heap
	// Span is the whole heap. Nothing lies below it, so that null is in no space.
	Span heap.Span
	// MaxBytes is the most that the heap may use: all of Span, unless that has spare addresses.
	MaxBytes  int64
	Collector Collector
	// MaxTLAB may be lowered by a collector's constructor.
	MaxTLAB heap.Cells
	// MaxInBuffer may be too, to no less than 4 KiB. A larger object always goes to Collector.Allocate.
	MaxInBuffer heap.Cells

	info          Info
	safepoints    *safepoint.Coordinator
	verifier      Verifier
	watcher       Watcher
	postAllocator PostAllocator
	inspector     Inspector
	storer        SlowStorer
	loader        SlowLoader
	barrier       Barrier

	tlabs       *tlab.Rules // nil when threads allocate without TLABs
	edenCells   heap.Cells  // what TLABs are sized against
	sliceCells  heap.Cells
	forceEvery  int64
	sinceForced atomic.Int64

	mu      sync.Mutex // guards what running threads share; a pause needs no lock
	threads []*Thread
	started atomic.Int64
	stacks  []host.Memory // of threads that have exited
	shared  sharedRoots

	failure  atomic.Pointer[Failure]
	done     chan struct{}
	recorder recorder
	traced   atomic.Int64
	steady   *steadyMark // nil unless the record starts at the workload's mark

	arena host.Memory
	// skipped is how far other heaps of this process have pushed Span up.
	skipped   heap.Cells
	tables    []host.Memory
	scratch   []*Scratch
	cards     []byte
	committed atomic.Int64
	preTouch  bool
	closers   []func()
}

// New builds a runtime around a collector. The caller must Close it.
func New(info Info, opts Options) (_ *Runtime, err error) {
	rt := &Runtime{
		Settings:    opts.Settings,
		Chaos:       opts.Chaos,
		WholeJVM:    opts.WholeJVM,
		MaxTLAB:     heap.CellsOf(8 * units.GiB),
		MaxInBuffer: ^heap.Cells(0),
		info:        info,
		safepoints:  safepoint.New(),
		done:        make(chan struct{}),
		forceEvery:  settings.GCEvery.In(opts.Settings),
		sliceCells:  heap.SliceCells,
		preTouch:    settings.PreTouch.In(opts.Settings),
	}
	defer func() {
		if failure := AsFailure(recover()); failure != nil {
			err = failure
		}
		if err != nil {
			rt.Close()
		}
	}()
	rt.Collector, err = info.New(rt)
	if err != nil {
		return nil, err
	}
	rt.touchTables()
	// Touching what the heap gains later would lengthen pauses, which a JVM does only when told to.
	rt.preTouch = rt.preTouch && settings.PreTouch.Given(rt.Settings)
	rt.postAllocator, _ = rt.Collector.(PostAllocator)
	rt.inspector, _ = rt.Collector.(Inspector)
	rt.storer, _ = rt.Collector.(SlowStorer)
	rt.loader, _ = rt.Collector.(SlowLoader)
	if info.Obeys(settings.GroupTLAB) && settings.TLAB.In(rt.Settings) {
		rt.tlabs = tlab.NewRules(rt.Settings, rt.MaxTLAB)
	}
	if rt.forceEvery > 0 {
		rt.sliceCells = min(heap.SliceCells, heap.CellsOf(rt.forceEvery/2))
	}
	if opts.Verifier != nil {
		rt.verifier = opts.Verifier(rt)
	}
	if opts.Watcher != nil {
		rt.watcher = opts.Watcher(rt)
	}
	rt.recorder.unlimited = opts.FullTimeline
	rt.measureEden(rt.Collector.Usage())
	rt.startRecording()
	return rt, nil
}

// Verifying reports whether costly checks are wanted.
func (rt *Runtime) Verifying() bool { return rt.verifier != nil }

// Traits returns the collector's.
func (rt *Runtime) Traits() Traits { return rt.info.Traits }

// Threads returns the mutators that are alive. The world must be stopped.
func (rt *Runtime) Threads() []*Thread { return rt.threads }

// Join makes a collector's own goroutine take part in safepoints.
func (rt *Runtime) Join() *safepoint.Thread { return rt.safepoints.Join(collectorThread) }

// collectorThread is the ID of every thread that is not a mutator.
const collectorThread = -1

// OnClose registers a function that ends a collector's goroutines. The last registered runs first.
func (rt *Runtime) OnClose(f func()) { rt.closers = append(rt.closers, f) }

// Close frees everything. No mutator may be alive.
func (rt *Runtime) Close() {
	for i := len(rt.closers) - 1; i >= 0; i-- {
		rt.closers[i]()
	}
	for _, s := range rt.scratch {
		rt.tables = append(rt.tables, s.parts...)
	}
	for _, memory := range slices.Concat(rt.tables, rt.stacks) {
		memory.Free()
	}
	rt.arena.Free()
	rt.arena = host.Memory{}
	rt.closers, rt.tables, rt.scratch, rt.stacks = nil, nil, nil, nil
}
