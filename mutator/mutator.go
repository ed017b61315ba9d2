// Package mutator is all that a workload sees of the runtime: it allocates objects, reads and
// writes them, keeps roots, and polls for safepoints.
//
// Objects move. A Ref in a Go variable is stale after any call that is documented as a safepoint,
// which includes every allocation. Keep what must outlive such a call in a Frame or a Handle, and
// read it again afterwards.
//
// Threads may load and store references in the same object at once. Other fields need Lock, or
// must not change once the object is shared.
//
// A mistake ends the trial with an error that names it. Some are found only under --verify.
package mutator

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// The fast paths in this package must inline. Go inlines a function up to a cost of 80, of which a call
// takes 57, but a closure that is called once up to 800, and does not count that against the function
// around it. So each fast path is a closure, handed to a small function that calls it. An inlined call
// leaves a no-op behind unless its line does other work, which is why that function finds an address.
//
// Go lays a slow path out in line, so that the fast path has to jump over it, unless the slow path starts
// with a loop. That is all that the loops on Mutator.cold are for. They never turn.

// Ref refers to an object. 0 is null, and using it crashes the trial.
type Ref uint32

// Mutator is one thread's access to the heap. Only that thread's goroutine may use it.
type Mutator struct {
	t        vm.Thread
	cold     atomic.Bool // never set
	hashes   uint32
	locks    []Handle // those held, on a checked thread
	children sync.WaitGroup
}

// Run makes the calling goroutine a mutator until body, and every thread that it starts, has ended.
// It is for heaplab's own harness, which alone can make a runtime. A workload uses Mutator.Go.
func Run(rt *vm.Runtime, thread int, body func(*Mutator)) {
	m := new(Mutator)
	defer m.children.Wait()
	rt.Run(&m.t, thread, func() { body(m) })
}

// Go starts another mutator. Pass it objects through global handles or statics. The channel is
// closed when it has ended; wait for that inside Block.
func (m *Mutator) Go(body func(*Mutator)) <-chan struct{} {
	ended := make(chan struct{})
	rt, family := m.t.Runtime, m.t.Family()
	m.children.Go(func() {
		defer close(ended)
		Run(rt, family, body)
	})
	return ended
}

// Poll is a safepoint. A loop that does not allocate must call it, or it holds up every pause.
func (m *Mutator) Poll() {
	readPoll((*uint32)(unsafe.Pointer(m.t.Armed)), func(armed uint32) {
		if armed != 0 {
			for m.cold.Load() {
			}
			m.t.Poll()
		}
	})
}

func readPoll(word *uint32, poll func(uint32)) { poll(atomic.LoadUint32(word)) }

// Block runs wait, which may block but must not touch the heap or any root. Pauses go ahead
// meanwhile, so it is a safepoint. A wait on another thread must also end when Done is closed.
func (m *Mutator) Block(wait func()) { m.t.Safely(safepoint.Blocked, wait) }

// Native is Block for work that keeps a core busy.
func (m *Mutator) Native(work func()) { m.t.Safely(safepoint.Native, work) }

// Done is closed when the trial has failed or timed out.
func (m *Mutator) Done() <-chan struct{} { return m.t.Runtime.Done() }

// Steady marks the end of the thread's set-up. In a trial that times the steady state, it waits for
// the workload's other threads to do the same, and the record then starts again. Otherwise, and on a
// thread that Go started, it does nothing. It is a safepoint.
func (m *Mutator) Steady() { m.t.Steady() }

// Collect collects the whole heap, like System.gc. It is a safepoint.
func (m *Mutator) Collect() { m.t.Collect(vm.CauseExplicit, true) }

// Try runs f, and returns an error if the heap or the stack runs out, which would otherwise end the
// trial. What f pushed on the stack is popped. It is a safepoint.
func (m *Mutator) Try(f func()) (err error) {
	stack := m.t.Stack
	defer func() {
		failure := m.t.Runtime.Explain(recover())
		if failure == nil {
			return
		}
		if m.t.Runtime.Failure() != nil || failure.Status != results.OutOfMemory && failure.Status != results.StackOverflow {
			panic(failure)
		}
		m.t.Stack, err = stack, failure
	}()
	f()
	return nil
}
