package cms

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

const small = "heap=16m young=5m max-tenuring=0 cms-occupancy-only=true verify=true "

func oldOf(rt *vm.Runtime) *old { return rt.Collector.(*generational.Heap).Old.(*old) }

// byHand returns a runtime whose cycles never start by themselves, and a way to run their pauses.
func byHand(t *testing.T, chaos vm.Chaos) (*vm.Runtime, *old, func(*mutator.Mutator, func())) {
	rt := vmtest.New(t, Info, small+"cms-occupancy=100", chaos)
	o := oldOf(rt)
	o.thread = background.Start(rt, func(*background.Thread) {})
	return rt, o, func(m *mutator.Mutator, op func()) {
		m.Block(func() {
			self := rt.Join()
			defer self.Leave(safepoint.Blocked)
			rt.Pause(self, op)
		})
	}
}

// hide moves the only reference to an object from one that marking has not seen into one that it
// has finished with, and then lets a young collection clean the card.
func hide(t *testing.T, fault vm.Fault) results.Trial {
	rt, o, pause := byHand(t, vm.Chaos{Fault: fault})
	return vmtest.Try(rt, func(m *mutator.Mutator) {
		scanned, unseen, doomed := m.NewLocal(m.NewRefs(1)), m.NewLocal(m.NewRefs(1)), m.NewLocal(m.NewBytes(1000-16))
		vmtest.Refill(m, unseen, 0, 1, 64)
		m.Collect()
		pause(m, func() {
			o.g.Runtime.Collect(results.Old, "", o.initialMark)
			o.tracer.Abandon()
			o.tracer.Push(heap.Ref(scanned.Get()))
			o.tracer.Push(heap.Ref(doomed.Get()))
			o.tracer.Finish()
		})
		m.StoreAt(scanned.Get(), 0, m.LoadAt(unseen.Get(), 0))
		m.StoreAt(unseen.Get(), 0, 0)
		m.Release(doomed)
		vmtest.Garbage(m, 5<<20)
		pause(m, o.finalRemark)
	})
}

func TestTheBarrierFindsAHiddenObject(t *testing.T) {
	if trial := hide(t, ""); trial.Status != results.OK || *trial.GC.FloatingBytes != 1000 {
		t.Errorf("%s: %s: %+v", trial.Status, trial.Error, trial.GC)
	}
	if trial := hide(t, vm.FaultNoMarkingBarrier); !strings.Contains(trial.Error, "lost object") {
		t.Errorf("without the barrier: %s: %s", trial.Status, trial.Error)
	}
}

func TestConcurrentModeFailure(t *testing.T) {
	rt, o, pause := byHand(t, vm.Chaos{})
	trial := vmtest.Try(rt, func(m *mutator.Mutator) {
		pause(m, func() { o.g.Runtime.Collect(results.Old, "", o.initialMark) }) // and marking never gets any further
		table := m.NewLocal(m.NewRefs(3000))
		for range 8 {
			vmtest.Refill(m, table, 0, 1, 1024)
		}
		vmtest.CheckTable(t, m, table)
	})
	if trial.Status != results.OK || trial.GC.Failures[results.ConcurrentModeFailure] != 1 {
		t.Errorf("%s: %s: %+v", trial.Status, trial.Error, trial.GC)
	}
}

func TestFragmentationCausesPromotionFailure(t *testing.T) {
	rt, o, pause := byHand(t, vm.Chaos{})
	trial := vmtest.Try(rt, func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(10_000))
		for first := range 10 { // small batches keep the promotion estimate low
			vmtest.Refill(m, table, first, 10, 1100)
			m.Collect()
		}
		for i := range 10_000 {
			if i/10%2 == 0 {
				m.StoreAt(table.Get(), i, 0)
			}
		}
		pause(m, func() { o.g.Runtime.Collect(results.Old, "", o.initialMark) })
		pause(m, o.finalRemark)
		large := m.NewLocal(m.NewRefs(10))
		vmtest.Refill(m, large, 0, 1, 200<<10)
		vmtest.Garbage(m, 4<<20)
		vmtest.CheckTable(t, m, table)
		vmtest.CheckTable(t, m, large)
	})
	failed := trial.Collections[len(trial.Collections)-2]
	free := failed.After.Old.CapacityBytes - failed.After.Old.UsedBytes
	if trial.Status != results.OK || failed.Failure != results.PromotionFailure || free < 4<<20 {
		t.Errorf("%s: %s: %+v", trial.Status, trial.Error, failed)
	}
}

func TestCyclesReclaimOldWhileMutatorsRun(t *testing.T) {
	rt := vmtest.New(t, Info, small+"cms-occupancy=10", vm.Chaos{})
	o := oldOf(rt)
	trial := vmtest.Try(rt, func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(1000))
		for range 30 {
			vmtest.Refill(m, table, 0, 1, 1000)
			for range 8 {
				vmtest.Garbage(m, 256<<10)
				m.Block(runtime.Gosched)
			}
			// However busy the machine is, leave the cycle time to keep up.
			for deadline := time.Now().Add(20 * time.Second); o.FreeBytes() < 4<<20 && time.Now().Before(deadline); {
				m.Block(func() { time.Sleep(time.Millisecond) })
			}
		}
		vmtest.CheckTable(t, m, table)
	})
	gc := trial.GC
	if trial.Status != results.OK || gc.Full != 0 || *gc.Old == 0 || *gc.PromotedBytes < 16<<20 ||
		gc.Fragmentation == nil || len(trial.Concurrent) == 0 {
		t.Errorf("%s: %s: %+v", trial.Status, trial.Error, gc)
	}
}

func TestTrigger(t *testing.T) {
	fixed := newTrigger(vmtest.Settings(t, "cms-occupancy=60 cms-occupancy-only=true"))
	if fixed.due(400, 1000) || !fixed.due(399, 1000) {
		t.Error("a fixed trigger must fire just above its occupancy")
	}
	learning := newTrigger(nil)
	if learning.due(501, 1000) || !learning.due(500, 1000) {
		t.Error("the first cycle must start at half")
	}
	learning.promoted(50, time.Second)
	learning.promoted(50, 2*time.Second)
	learning.cycleTook(3 * time.Second)
	if learning.due(300, 1000) || !learning.due(200, 1000) {
		t.Error("later cycles must start when old would not last through one")
	}
}

func TestOldGrowsForPromotionAndAfterACycle(t *testing.T) {
	rt := vmtest.New(t, Info, "initial-heap=8m heap=64m max-tenuring=0 gc-threads=2 verify=true", vm.Chaos{})
	var cycled results.Usage
	trial := vmtest.Try(rt, func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(3000))
		vmtest.Refill(m, table, 0, 1, 4096)
		for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
			vmtest.Garbage(m, 1<<20)
			m.Block(func() {
				self := rt.Join()
				defer self.Leave(safepoint.Blocked)
				rt.Pause(self, func() { cycled = rt.Collector.Usage() })
			})
			if old := cycled.Old; old.UsedBytes > 11<<20 && old.UsedBytes*100 <= old.CapacityBytes*60 {
				break
			}
		}
		vmtest.CheckTable(t, m, table)
	})
	if trial.Status != results.OK || trial.GC.Full != 0 || cycled.Old.CapacityBytes < 19<<20 {
		t.Errorf("%s: %s: %d full collections left %+v", trial.Status, trial.Error, trial.GC.Full, cycled.Old)
	}
}
