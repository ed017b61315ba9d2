package vm_test

import (
	"testing"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

func TestSumsCoverWhatTheTimelineDrops(t *testing.T) {
	rt, c := newRuntime(t, nil)
	c.inPause = func(*vm.Collection) { rt.Traced(10) }
	const count = vm.MaxCollections + 5
	trial := run(rt, func(thread *vm.Thread) {
		for range count {
			thread.Collect(vm.CauseExplicit, true)
		}
	})
	if len(trial.Collections) != vm.MaxCollections || !trial.Truncated {
		t.Errorf("%d collections were kept", len(trial.Collections))
	}
	if trial.GC.Full != count || trial.GC.Pauses != count || *trial.GC.TracedBytes != 10*count {
		t.Errorf("the sums are %+v", trial.GC)
	}
}

func TestAPauseTakesTheKindOfItsMostThoroughCollection(t *testing.T) {
	rt, _ := newRuntime(t, nil)
	self := rt.Join()
	rt.Pause(self, func() {
		for _, kind := range []results.Kind{results.Young, results.Full, results.Old} {
			rt.Collect(kind, "test", func(*vm.Collection) {})
		}
	})
	rt.Pause(self, func() {}) // counts, though it collects nothing
	self.Leave(safepoint.Blocked)
	trial := run(rt)
	if len(trial.Pauses) != 2 || *trial.GC.Young != 1 || trial.Pauses[0].Kind != results.Full || len(trial.Collections) != 3 {
		t.Errorf("pauses are %+v", trial.Pauses)
	}
}

// counter is a Watcher of collections alone.
type counter struct {
	vm.Watcher
	collections int
}

func (*counter) Restart()               {}
func (*counter) End()                   {}
func (*counter) Before(*vm.Collection)  {}
func (c *counter) After(*vm.Collection) { c.collections++ }

func TestAWatcherSeesOnlyWhatIsRecorded(t *testing.T) {
	watcher := new(counter)
	rt, _ := newRuntimeWith(t, vm.Options{Watcher: func(*vm.Runtime) vm.Watcher { return watcher }})
	pause := func() {
		self := rt.Join()
		defer self.Leave(safepoint.Blocked)
		rt.Pause(self, func() { rt.Collect(results.Old, "test", func(*vm.Collection) {}) })
	}
	pause()
	trial := run(rt)
	pause()
	if len(trial.Collections) != 1 || watcher.collections != 1 {
		t.Errorf("the watcher saw %d collections, and the record has %d", watcher.collections, len(trial.Collections))
	}
}

func TestTheSteadyStateLeavesOutEveryThreadsSetUp(t *testing.T) {
	work := func(setUp int) func(*vm.Thread) {
		return func(thread *vm.Thread) {
			allocateKiB(thread, setUp)
			thread.Collect(vm.CauseExplicit, true)
			thread.Steady()
			allocateKiB(thread, 100)
			thread.Steady() // only the first counts
		}
	}
	noMark := func(thread *vm.Thread) { allocateKiB(thread, 7) }

	rt, _ := newRuntime(t, nil)
	rt.RecordFromSteady(3)
	trial := run(rt, work(10), work(9000), noMark)
	if trial.AllocatedBytes != 200<<10 || trial.GC.Pauses != 0 || trial.Warnings != nil {
		t.Errorf("recorded %d bytes and %d pauses, with %v", trial.AllocatedBytes, trial.GC.Pauses, trial.Warnings)
	}

	rt, _ = newRuntime(t, nil)
	if trial := run(rt, work(10)); trial.AllocatedBytes != 110<<10 {
		t.Errorf("unasked, the mark left %d bytes in the record", trial.AllocatedBytes)
	}

	rt, _ = newRuntime(t, nil)
	rt.RecordFromSteady(1)
	if trial := run(rt, noMark); trial.AllocatedBytes != 7<<10 || len(trial.Warnings) != 1 {
		t.Errorf("with no mark: %d bytes, and %v", trial.AllocatedBytes, trial.Warnings)
	}
}
