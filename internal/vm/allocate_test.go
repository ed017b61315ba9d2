package vm_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

func TestObjectsAreZeroedAndCountedExactly(t *testing.T) {
	for _, tlabs := range []string{"true", "false"} {
		rt, _ := newRuntime(t, settings.Values{"tlab": tlabs})
		random := rand.New(rand.NewPCG(1, 2))
		var allocated int64
		trial := run(rt, func(thread *vm.Thread) {
			for allocated < 3*heapBytes {
				length := random.IntN(8 << random.IntN(12))
				r := thread.Allocate(heap.ByteArray, uint32(length))
				allocated += thread.Size(r).Bytes()
				data := unsafe.Slice((*byte)(unsafe.Add(thread.Base, r.Slot()+heap.ItemsOffset)), length)
				if bytes.Count(data, []byte{0}) != length {
					t.Errorf("an array of %d bytes is not zeroed", length)
					return
				}
				copy(data, bytes.Repeat([]byte{0xff}, length))
			}
		})
		if trial.AllocatedBytes != allocated || trial.GC.Full < 2 {
			t.Errorf("tlab=%s: %d bytes of %d were counted, over %d collections", tlabs, trial.AllocatedBytes, allocated, trial.GC.Full)
		}
	}
}

func TestACollectionFindsTheHeapWalkable(t *testing.T) {
	rt, c := newRuntime(t, nil)
	objects := 0
	c.inPause = func(*vm.Collection) { c.Objects(func(heap.Ref) { objects++ }) }
	run(rt, func(thread *vm.Thread) {
		allocateKiB(thread, 300)
		thread.Collect(vm.CauseExplicit, true)
	})
	if objects != 300 {
		t.Errorf("found %d objects of 300", objects)
	}
}

func TestForcedCollectionsFollowAllocation(t *testing.T) {
	rt, _ := newRuntime(t, settings.Values{"gc-every": "100k"})
	trial := run(rt, func(thread *vm.Thread) { allocateKiB(thread, 1050) })
	if trial.GC.Full != 10 || trial.Collections[0].Cause != vm.CauseForced {
		t.Errorf("%d collections, not 10 forced ones", trial.GC.Full)
	}
}

func TestAFullHeapEndsEveryThread(t *testing.T) {
	rt, _ := newRuntime(t, nil)
	tooLarge := func(thread *vm.Thread) { thread.Allocate(heap.ByteArray, heapBytes) }
	endless := func(thread *vm.Thread) {
		for {
			thread.Poll()
		}
	}
	trial := run(rt, tooLarge, endless)
	if trial.Status != results.OutOfMemory || !strings.Contains(trial.Error, "forgetful cannot allocate") {
		t.Errorf("ended as %s: %s", trial.Status, trial.Error)
	}
}
