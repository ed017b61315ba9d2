package vm_test

import (
	"sync"
	"testing"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// forgetful is a collector that frees everything, so that these tests depend on no real one.
type forgetful struct {
	rt    *vm.Runtime
	space *allocators.Bump
	// inPause, if set, runs inside each collection.
	inPause func(*vm.Collection)
	// copies is where the load barrier sends references.
	copies map[heap.Ref]heap.Ref
}

func (c *forgetful) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return t.AllocateIn(c.space, n) }
func (c *forgetful) Usage() results.Usage                         { return results.Usage{Space: c.space.Usage()} }
func (c *forgetful) Objects(visit func(heap.Ref))                 { c.rt.Heap.Walk(c.space.Used(), visit) }

func (c *forgetful) LoadSlow(_ *vm.Thread, _ *heap.Ref, r heap.Ref) heap.Ref { return c.copies[r] }

func (c *forgetful) Collect(request vm.Request) heap.Ref {
	c.rt.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		if c.inPause != nil {
			c.inPause(event)
		}
		c.space.Reset(c.rt.Span)
	})
	return request.TakeFrom(c.space)
}

const heapBytes = 4 << 20

func newRuntime(t *testing.T, given settings.Values) (*vm.Runtime, *forgetful) {
	t.Helper()
	return newRuntimeWith(t, vm.Options{Settings: given})
}

func newRuntimeWith(t *testing.T, options vm.Options) (*vm.Runtime, *forgetful) {
	t.Helper()
	c := new(forgetful)
	info := vm.Info{
		Name:   "forgetful",
		Traits: vm.Traits{Moving: vm.Concurrently},
		Groups: []settings.Group{settings.GroupTLAB, settings.GroupBump},
		New: func(rt *vm.Runtime) (vm.Collector, error) {
			rt.MapHeap(heapBytes, 0)
			c.rt = rt
			c.space = allocators.NewBump(rt.Span, rt.Settings)
			return c, nil
		},
	}
	rt, err := vm.New(info, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rt.Close)
	return rt, c
}

// run makes each body a workload's thread, and returns the record.
func run(rt *vm.Runtime, bodies ...func(*vm.Thread)) (trial results.Trial) {
	var threads sync.WaitGroup
	for family, body := range bodies {
		thread := new(vm.Thread)
		threads.Go(func() { rt.Run(thread, family, func() { body(thread) }) })
	}
	threads.Wait()
	rt.Report(&trial)
	return trial
}

func allocateKiB(thread *vm.Thread, count int) {
	for range count {
		thread.Allocate(heap.ByteArray, 1024-16)
	}
}
