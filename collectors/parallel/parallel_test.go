package parallel

import (
	"slices"
	"testing"

	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func TestTheHeapFollowsThePolicy(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=64m young=12m verify=true gc-threads=2", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(600))
		for range 10 {
			vmtest.Refill(m, table, 0, 1, 4096)
			vmtest.Garbage(m, 6<<20)
		}
		vmtest.CheckTable(t, m, table)
	})
	first, last := trial.Collections[0], trial.Collections[len(trial.Collections)-1]
	if !first.Tenuring.Overflow || last.After.Survivor.CapacityBytes < 2400<<10 {
		t.Errorf("from %+v to %+v", first, last)
	}
	if len(trial.Collections[4].Decisions) == 0 || len(trial.GC.Workers) != 2 {
		t.Errorf("%d workers decided %q", len(trial.GC.Workers), trial.Collections[4].Decisions)
	}
}

func TestOnlyJDK25GrowsOldWithoutFullCollections(t *testing.T) {
	for jdk, wantFulls := range map[string]bool{"8": true, "17": true, "25": false} {
		given := "initial-heap=8m heap=64m young=2m jdk=" + jdk
		trial := vmtest.Run(t, Info, given, func(m *mutator.Mutator) {
			table := m.NewLocal(m.NewRefs(4000))
			vmtest.Refill(m, table, 0, 1, 4096)
			vmtest.CheckTable(t, m, table)
		})
		last := trial.Collections[len(trial.Collections)-1]
		if (trial.GC.Full > 0) != wantFulls || last.After.Old.CapacityBytes < 14<<20 {
			t.Errorf("JDK %s: %d full collections, and old is %+v", jdk, trial.GC.Full, last.After.Old)
		}
	}
}

func TestALargeObjectGrowsOldWithoutACollection(t *testing.T) {
	trial := vmtest.Run(t, Info, "initial-heap=8m heap=64m", func(m *mutator.Mutator) { m.NewBytes(20 << 20) })
	if len(trial.Collections) != 0 || *trial.Heap.EndTotalBytes < 22<<20 {
		t.Errorf("%d collections left a heap of %d", len(trial.Collections), *trial.Heap.EndTotalBytes)
	}
}

func TestAFullCollectionShrinksOldToItsFreeRatio(t *testing.T) {
	const given = "initial-heap=8m heap=64m young=2m max-heap-free=50 max-tenuring=0 verify=true"
	trial := vmtest.Run(t, Info, given, func(m *mutator.Mutator) {
		m.NewBytes(20 << 20)
		table := m.NewLocal(m.NewRefs(200))
		for range 10 {
			vmtest.Refill(m, table, 0, 1, 4096)
		}
		vmtest.CheckTable(t, m, table)
	})
	first := slices.IndexFunc(trial.Collections, func(c results.Collection) bool { return c.Kind == results.Full })
	if first < 0 || trial.Collections[first].After.CommittedBytes != 8<<20 {
		t.Errorf("collection %d of %+v", first, trial.Collections)
	}
}
