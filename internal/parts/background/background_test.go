package background_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/safepoint"
)

func newRuntime(t *testing.T) *vm.Runtime {
	return vmtest.New(t, epsilon.Info, "heap=2m pre-touch=false", vm.Chaos{})
}

func pause(rt *vm.Runtime, op func()) {
	self := rt.Join()
	defer self.Leave(safepoint.Blocked)
	rt.Pause(self, op)
}

func TestACancelledCycleTouchesNothingMore(t *testing.T) {
	for name, yield := range map[string]func(*background.Thread, func()){
		"poll":  func(thread *background.Thread, _ func()) { thread.Poll() },
		"wait":  func(thread *background.Thread, _ func()) { thread.Wait(time.Hour) },
		"pause": (*background.Thread).Pause,
	} {
		rt := newRuntime(t)
		started, unwound := make(chan struct{}), make(chan struct{})
		cancelled := false
		touch := func() {
			if cancelled {
				t.Errorf("%s: the cycle went on", name)
			}
		}
		thread := background.Start(rt, func(thread *background.Thread) {
			if cancelled {
				return
			}
			defer close(unwound)
			close(started)
			for !t.Failed() {
				yield(thread, touch)
				touch()
			}
		})
		thread.Wake()
		<-started
		pause(rt, func() {
			cancelled = true
			thread.Cancel()
		})
		<-unwound
	}
}

func TestAPhaseIsRecorded(t *testing.T) {
	rt := newRuntime(t)
	done := make(chan struct{})
	background.Start(rt, func(thread *background.Thread) {
		thread.Phase("Nap", func() { thread.Wait(time.Millisecond) })
		close(done)
	}).Wake()
	<-done
	phases := vmtest.Try(rt).Concurrent
	if len(phases) != 1 || phases[0].Name != "Nap" || phases[0].DurationNs < int64(time.Millisecond) {
		t.Errorf("recorded %+v", phases)
	}
}

func TestAPanicInACycleEndsTheRun(t *testing.T) {
	rt := newRuntime(t)
	background.Start(rt, func(*background.Thread) { panic("broken") }).Wake()
	<-rt.Done()
	if cause := rt.Failure().Cause; !strings.Contains(cause, "broken") {
		t.Errorf("the cause is %q", cause)
	}
}

// Closing cancels a cycle and leaves its marks behind, so another would go wrong.
func TestNoCycleFollowsTheOneThatCloseCancels(t *testing.T) {
	for range 40 {
		rt := newRuntime(t)
		cycles, started := 0, make(chan struct{})
		background.Start(rt, func(thread *background.Thread) {
			cycles++
			if cycles > 1 {
				return
			}
			thread.Wake()
			close(started)
			for {
				thread.Poll()
			}
		}).Wake()
		<-started
		rt.Close()
		if cycles != 1 {
			t.Fatalf("%d cycles ran", cycles)
		}
	}
}
