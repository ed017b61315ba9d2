package collectors

import (
	"testing"

	"github.com/heaplab/heaplab/gc/gctest"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

// forEach runs a test on every collector that collects, so a new one is covered by its line in the list.
func forEach(t *testing.T, test func(*testing.T, Info)) {
	for _, info := range All() {
		if !info.Traits.NeverCollects {
			t.Run(info.Name, func(t *testing.T) { test(t, info) })
		}
	}
}

func TestTheSharedTestsPass(t *testing.T) { forEach(t, gctest.Run) }

func TestEveryCollectionHasPhases(t *testing.T) {
	forEach(t, func(t *testing.T, info Info) {
		trial := vmtest.Run(t, info, "heap=16m", (*mutator.Mutator).Collect)
		if last := trial.Collections[len(trial.Collections)-1]; len(last.Phases) == 0 {
			t.Errorf("recorded %+v", last)
		}
	})
}

func TestRegisterRefusesNamesThatWouldMislead(t *testing.T) {
	for _, name := range []string{"", "all", "g1", "G1", "a,b", "<b>"} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was accepted")
				}
			}()
			Register(Info{Name: name})
		})
	}
}

func TestACollectionThatAllocatesNothingCountsNoContention(t *testing.T) {
	forEach(t, func(t *testing.T, info Info) {
		for _, allocator := range []string{"cas", "lock"} {
			trial := vmtest.Run(t, info, "heap=8m allocator="+allocator, (*mutator.Mutator).Collect)
			for _, trips := range []*int64{trial.Contention.CASAttempts, trial.Contention.LockAcquisitions} {
				if trips != nil && *trips != 0 {
					t.Errorf("%s: counted %d trips to shared state", allocator, *trips)
				}
			}
		}
	})
}

func TestEpsilonNeverCollects(t *testing.T) {
	info, _ := Find("Epsilon")
	trial := vmtest.Run(t, info, "heap=4m", func(m *mutator.Mutator) {
		m.Collect()
		if m.Try(func() { vmtest.Garbage(m, 5<<20) }) == nil {
			t.Error("5 MB of garbage fitted in 4")
		}
	})
	if trial.GC.Pauses != 0 || trial.GC.PauseMaxNs != nil || trial.GC.Young != nil {
		t.Errorf("recorded %+v", trial.GC)
	}
}
