package serial

import (
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

const small = "heap=16m young=5m verify=true " // Eden 4m, survivor spaces 512k, old 11m

func kinds(trial results.Trial) string {
	var b strings.Builder
	for _, c := range trial.Collections {
		if b.WriteByte(c.Kind[0]); c.Failure != "" {
			b.WriteByte('!')
		}
	}
	return b.String()
}

func TestAnObjectIsCopiedThresholdTimes(t *testing.T) {
	trial := vmtest.Run(t, Info, small+"max-tenuring=3", func(m *mutator.Mutator) {
		m.NewLocal(m.NewBytes(1000 - 16))
		vmtest.Garbage(m, 17<<20)
	})
	for i, want := range [][]int64{{1000}, {0, 1000}, {0, 0, 1000}, nil} {
		got := trial.Collections[i].Tenuring
		if !slices.Equal(got.AgeBytes, want) || (got.PromotedBytes == 1000) != (i == 3) {
			t.Errorf("collection %d: %+v", i, got)
		}
	}
}

func TestOverflowPromotesAndLowersTheThreshold(t *testing.T) {
	trial := vmtest.Run(t, Info, small, func(m *mutator.Mutator) {
		vmtest.Refill(m, m.NewLocal(m.NewRefs(2048)), 0, 1, 1024)
		vmtest.Garbage(m, 3<<20)
	})
	got := trial.Collections[0].Tenuring
	if !got.Overflow || got.Threshold != 1 || got.SurvivedBytes < 511<<10 || got.PromotedBytes < 1536<<10 {
		t.Errorf("%+v", got)
	}
}

func TestPretenuringAppliesOnlyOutsideTLABs(t *testing.T) {
	for tlab, want := range map[string]int64{"true": 0, "false": 100 * 2048} {
		given := small + "pretenure=1k tlab-refill-waste-fraction=1 tlab=" + tlab
		trial := vmtest.Run(t, Info, given, func(m *mutator.Mutator) {
			for range 100 {
				m.NewBytes(2048 - 16)
			}
			m.Collect()
		})
		if got := trial.Collections[0].Before.Old.UsedBytes; got != want {
			t.Errorf("tlab=%s: %d bytes in old, not %d", tlab, got, want)
		}
	}
}

func TestPromotionFailureIsFollowedByAFullCollectionInTheSamePause(t *testing.T) {
	trial := vmtest.Run(t, Info, small, func(m *mutator.Mutator) {
		m.NewBytes(10 << 20) // larger than Eden, so it goes to old and dies there
		table := m.NewLocal(m.NewRefs(3000))
		vmtest.Refill(m, table, 0, 1, 1024)
		vmtest.Garbage(m, 2<<20)
		vmtest.CheckTable(t, m, table)
	})
	if kinds(trial) != "y!f" || trial.GC.Pauses != 1 {
		t.Errorf("collections %s in %d pauses", kinds(trial), trial.GC.Pauses)
	}
}

func TestTheGuaranteeChoosesAFullCollection(t *testing.T) {
	trial := vmtest.Run(t, Info, small+"max-tenuring=0", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(3000))
		for range 6 {
			vmtest.Refill(m, table, 0, 1, 1024)
		}
	})
	if kinds(trial) != "yyyf" {
		t.Errorf("collections %s", kinds(trial))
	}
}

func TestTheLadderEndsInOutOfMemory(t *testing.T) {
	trial := vmtest.Try(vmtest.New(t, Info, small, vm.Chaos{}), func(m *mutator.Mutator) { m.NewBytes(12 << 20) })
	if kinds(trial) != "yff" || trial.Status != results.OutOfMemory {
		t.Errorf("collections %s, then %s", kinds(trial), trial.Status)
	}
}

func TestTheVerifierFindsPlantedFaults(t *testing.T) {
	faults := map[vm.Fault]string{vm.FaultNoCardMark: "card is clean", vm.FaultMissedRoot: "lost object"}
	for fault, want := range faults {
		trial := vmtest.Try(vmtest.New(t, Info, small, vm.Chaos{Fault: fault}), func(m *mutator.Mutator) {
			table := m.NewGlobal(m.NewRefs(1))
			m.Collect()
			m.NewLocal(m.NewBytes(1))
			vmtest.Refill(m, table, 0, 1, 64)
			vmtest.Garbage(m, 5<<20)
		})
		if trial.Status != results.Crash || !strings.Contains(trial.Error, want) {
			t.Errorf("%s: %s: %s", fault, trial.Status, trial.Error)
		}
	}
}
