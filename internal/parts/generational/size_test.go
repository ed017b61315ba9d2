package generational

import (
	"testing"

	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func TestGrowingOldBringsOnAFullCollectionBeforeJDK25(t *testing.T) {
	for jdk, wantFulls := range map[string]bool{"8": true, "17": true, "25": false} {
		trial := run(t, "initial-heap=8m heap=64m jdk="+jdk, 2, func(m *mutator.Mutator, _ *Heap) {
			table := m.NewLocal(m.NewRefs(4000))
			vmtest.Refill(m, table, 0, 1, 4096)
			vmtest.CheckTable(t, m, table)
		})
		first, last := trial.Collections[0].After, trial.Collections[len(trial.Collections)-1].After
		if (trial.GC.Full > 0) != wantFulls || (last.Eden.CapacityBytes > first.Eden.CapacityBytes) != wantFulls {
			t.Errorf("JDK %s: %d full collections, and Eden is %+v", jdk, trial.GC.Full, last.Eden)
		}
		if last.CommittedBytes != last.CapacityBytes+last.Survivor.CapacityBytes || last.CommittedBytes < 14<<20 {
			t.Errorf("JDK %s: the heap is %+v", jdk, last)
		}
	}
}

func TestAHeapThatStartsSmallHoldsAsMuchAsAFixedOne(t *testing.T) {
	for _, jdk := range []string{"17", "25"} {
		run(t, "initial-heap=2m heap=24m jdk="+jdk, 0, func(m *mutator.Mutator, _ *Heap) {
			m.NewLocal(m.NewBytes(12 << 20))
			table := m.NewLocal(m.NewRefs(2400))
			vmtest.Refill(m, table, 0, 1, 4096)
			vmtest.CheckTable(t, m, table)
		})
	}
}

func TestTheHeapShrinksBackToItsInitialSize(t *testing.T) {
	trial := run(t, "initial-heap=8m heap=64m verify=true", 0, func(m *mutator.Mutator, _ *Heap) {
		table := m.NewLocal(m.NewRefs(20))
		vmtest.Refill(m, table, 0, 1, 1<<20)
		m.Collect()
		m.Release(table)
		for range 5 {
			m.Collect()
		}
		vmtest.Garbage(m, 8<<20)
	})
	var peak results.Usage
	for _, c := range trial.Collections {
		if c.After.CommittedBytes > peak.CommittedBytes {
			peak = c.After
		}
	}
	end := *trial.Heap.EndTotalBytes
	if trial.Heap.TotalBytes != 8<<20 || peak.CommittedBytes < 40<<20 || end > 8<<20+256<<10 {
		t.Errorf("the heap went from %d through %+v to %d", trial.Heap.TotalBytes, peak, end)
	}
}
