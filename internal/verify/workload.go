package verify

import (
	"context"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

const (
	lookEvery = 50 * time.Millisecond
	// patience is how many looks a thread may go without a safepoint. Counting looks, not time, means
	// that a suspended process is not accused.
	patience = 60
)

// Workload runs a program with every check of package mutator on, on a collector that shows up stale
// references. It returns nil if the program finished, a results.Timeout if ctx ended first, and
// otherwise what stopped it. That collector is trusted, so a crash is the workload's.
func Workload(ctx context.Context, given settings.Values, program func(*vm.Runtime)) *vm.Failure {
	v := settings.Values{settings.Heap.Name: fmt.Sprint(policy.HeapBytes(given)), settings.PreTouch.Name: "false"}
	for _, name := range []string{settings.Stack.Name, settings.CompactHeaders.Name, settings.CompressedClassPointers.Name} {
		if value, ok := given[name]; ok {
			v[name] = value
		}
	}
	rt, err := vm.New(inspectorInfo, vm.Options{Settings: v})
	if err != nil {
		return err.(*vm.Failure)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		program(rt)
	}()
	watch(ctx, rt, ended)
	select {
	case <-ended:
		rt.Close()
	case <-time.After(time.Second): // a thread that never polls keeps its heap until the process ends
	}
	failure := rt.Failure()
	if failure != nil && failure.Status == results.Crash {
		return &vm.Failure{Status: results.Crash, Cause: results.WorkloadError + failure.Cause}
	}
	return failure
}

// watch returns when the program has ended, or has been aborted.
func watch(ctx context.Context, rt *vm.Runtime, ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-rt.Done():
			return
		case <-time.After(lookEvery):
		}
		if !stops(rt) {
			rt.Abort(&vm.Failure{Status: results.Crash, Cause: fmt.Sprintf(
				"a thread has not reached a safepoint for %v: a loop must allocate or call Poll, and a wait must be inside Block", patience*lookEvery)})
		} else if ctx.Err() != nil {
			rt.Abort(&vm.Failure{Status: results.Timeout})
		}
	}
}

// stops reports whether the world can be stopped.
func stops(rt *vm.Runtime) bool {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		self := rt.Join()
		defer self.Leave(safepoint.Blocked)
		if _, first := self.TryStop(); first {
			self.Resume()
		}
	}()
	for looks := 0; looks < patience; {
		select {
		case <-stopped:
			return true
		case <-rt.Done():
			return true
		case <-time.After(lookEvery):
		}
		if looks++; rt.Collector.(*inspector).collecting.Load() {
			looks = 0
		}
	}
	return false
}
