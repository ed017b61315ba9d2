// Package background runs a collector's concurrent phases on a thread of their own.
//
// The thread takes part in safepoints like a mutator. So a pause never overlaps its work, and state
// that only it and pauses touch needs no lock; but any Poll, Wait or Pause may let other pauses in.
package background

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// Thread is a collector's concurrent thread. Apart from Wake and Cancel, only its cycle may call its methods.
type Thread struct {
	rt        *vm.Runtime
	self      *safepoint.Thread
	wake      chan struct{}
	closing   chan struct{}
	timer     *time.Timer // reused, so that an idle thread makes no garbage
	cancelled atomic.Bool
	closed    atomic.Bool
}

// cancellation unwinds a cycle.
type cancellation struct{}

// Start runs cycle after each Wake, until the runtime is closed. A Wake may be spurious.
func Start(rt *vm.Runtime, cycle func(*Thread)) *Thread {
	t := &Thread{rt: rt, wake: make(chan struct{}, 1), closing: make(chan struct{}), timer: time.NewTimer(0)}
	ended := make(chan struct{})
	rt.OnClose(func() {
		t.closed.Store(true)
		close(t.closing)
		<-ended
	})
	go func() {
		defer close(ended)
		for t.block(nil) && rt.Failure() == nil {
			t.self = rt.Join()
			t.cancelled.Store(false)
			rt.Guard(func() { t.run(cycle) })
			t.self.Leave(safepoint.Blocked)
		}
	}()
	return t
}

func (t *Thread) run(cycle func(*Thread)) {
	defer func() {
		if cause := recover(); cause != nil && cause != (cancellation{}) {
			panic(vm.AsFailure(cause))
		}
	}()
	t.check()
	cycle(t)
}

// block returns false when the runtime is closing.
func (t *Thread) block(timeout <-chan time.Time) bool {
	select {
	case <-t.closing:
		return false
	case <-t.wake:
	case <-timeout:
	}
	return true
}

// Wake starts a cycle, or ends a Wait. Any thread may call it.
func (t *Thread) Wake() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Cancel, called in a pause, makes the cycle in progress unwind before it touches anything again.
func (t *Thread) Cancel() {
	t.cancelled.Store(true)
	t.Wake()
}

func (t *Thread) check() {
	t.rt.Unwind()
	if t.cancelled.Load() || t.closed.Load() {
		panic(cancellation{})
	}
}

// Poll lets a pause happen. Call it every few microseconds.
func (t *Thread) Poll() {
	t.self.Poll()
	t.check()
}

// Wait sleeps until Wake or the timeout, letting pauses happen.
func (t *Thread) Wait(timeout time.Duration) {
	t.self.Leave(safepoint.Blocked)
	t.timer.Reset(timeout)
	t.block(t.timer.C)
	t.self.Enter()
	t.check()
}

// Pause runs op with the world stopped, unless the cycle is cancelled first.
func (t *Thread) Pause(op func()) {
	t.rt.Pause(t.self, func() {
		if !t.cancelled.Load() {
			op()
		}
	})
	t.check()
}

// Collect is a Pause that holds one collection of the kind results.Old.
func (t *Thread) Collect(cause string, work func(*vm.Collection)) {
	t.Pause(func() { t.rt.Collect(results.Old, cause, work) })
}

// Phase runs work, and records it as a concurrent phase with its CPU time.
func (t *Thread) Phase(name string, work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, cpu := host.Now(), host.ThreadCPU()
	defer func() { t.rt.RecordConcurrent(name, start, host.ThreadCPU()-cpu) }()
	t.rt.Jitter()
	work()
}
