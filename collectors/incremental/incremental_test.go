package incremental

import (
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// fragmentOld leaves old nearly full of sparse, linked objects, and runs until a series has compacted them.
func fragmentOld(t *testing.T, budget string) (steps int, trial results.Trial) {
	rt := vmtest.New(t, Info, "heap=24m young=2m max-tenuring=0 verify=true pause-goal="+budget, vm.Chaos{})
	o := rt.Collector.(*collector).old
	trial = vmtest.Try(rt, func(m *mutator.Mutator) {
		const entries = 2000
		table, recent := m.NewLocal(m.NewRefs(entries)), m.NewLocal(m.NewRefs(300))
		for i := 0; !o.series.active(); i++ {
			vmtest.Refill(m, recent, 0, 1, 2000)
			for j := range 10 {
				node := m.NewRefs(2)
				m.StoreAt(node, 0, m.LoadAt(recent.Get(), j*30))
				m.StoreAt(node, 1, m.LoadAt(table.Get(), (i*37+j)%entries))
				m.StoreAt(table.Get(), (i*10+j)%entries, node)
			}
		}
		for o.series.active() {
			m.Block(func() { time.Sleep(time.Millisecond) })
			vmtest.Garbage(m, 1<<20)
		}
		for i := range entries {
			if node := m.LoadAt(table.Get(), i); node != 0 && vmtest.Number(m, m.LoadAt(node, 0)) != i%10*30 {
				t.Errorf("entry %d changed", i)
			}
		}
	})
	if trial.Status != results.OK || trial.GC.Full != 0 || *trial.GC.Old != 1 {
		t.Fatalf("%s: %s: %+v", trial.Status, trial.Error, trial.GC)
	}
	for _, c := range trial.Collections {
		if c.Name == "Compact" {
			steps++
		}
	}
	return steps, trial
}

func TestTheBudgetDividesCompaction(t *testing.T) {
	if steps, _ := fragmentOld(t, "10us"); steps < 10 {
		t.Errorf("with no time to spare, the series took %d steps, not one for each part", steps)
	}
	steps, trial := fragmentOld(t, "1h")
	if steps != 1 {
		t.Errorf("with all the time it needs, the series took %d steps", steps)
	}
	for _, c := range trial.Collections {
		if freed := c.Before.Old.UsedBytes - c.After.Old.UsedBytes; c.Name == "Compact" && freed < 3<<20 {
			t.Errorf("compaction freed %d bytes", freed)
		}
	}
}
