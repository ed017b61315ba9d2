package immix

import (
	"fmt"
	"testing"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// scatter fills most of a heap of 4 MiB with objects of a size, and keeps one in so many.
func scatter(m *mutator.Mutator, bytes, keepOneIn int) mutator.Handle {
	table := m.NewLocal(m.NewRefs(3600 << 10 / bytes))
	vmtest.Refill(m, table, 0, 1, bytes)
	for i := range m.Len(table.Get()) {
		if i%keepOneIn != 0 {
			m.StoreAt(table.Get(), i, 0)
		}
	}
	return table
}

func TestNothingMovesWhileTheHolesServe(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=4m verify=true", func(m *mutator.Mutator) {
		table := scatter(m, 256, 4)
		for range 200_000 {
			m.NewBytes(48)
		}
		vmtest.CheckTable(t, m, table)
	})
	if trial.GC.Full < 3 || trial.GC.Full > 6 || *trial.GC.CopiedBytes != 0 {
		t.Errorf("%d collections copied %d bytes", trial.GC.Full, *trial.GC.CopiedBytes)
	}
}

func TestEvacuationMakesRoomThatNoHoleHas(t *testing.T) {
	for _, c := range []struct{ scattered, wanted int }{{256, 4000}, {256, 2 << 20}, {12 << 10, 2 << 20}} {
		program := func(m *mutator.Mutator) {
			table := scatter(m, c.scattered, 4)
			vmtest.Refill(m, m.NewLocal(m.NewRefs(2<<20/c.wanted)), 0, 1, c.wanted)
			vmtest.CheckTable(t, m, table)
		}
		for _, workers := range []int{1, 3} {
			trial := vmtest.Run(t, Info, fmt.Sprint("heap=4m verify=true gc-threads=", workers), program)
			if last := trial.Collections[len(trial.Collections)-1]; last.Name != "Defrag" || *trial.GC.CopiedBytes == 0 {
				t.Errorf("%+v: the last collection was %+v", c, last)
			}
		}
		rt := vmtest.New(t, Info, "heap=4m immix-headroom=0", vm.Chaos{})
		if trial := vmtest.Try(rt, program); trial.Status != results.OutOfMemory {
			t.Errorf("%+v: with no evacuation the status is %s", c, trial.Status)
		}
	}
}

func TestADefragCopiesWhatFitsAndMarksTheRest(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=4m verify=true gc-threads=3", func(m *mutator.Mutator) {
		table := scatter(m, 256, 1)
		m.Collect() // no collection has shown yet that new objects survive, so it takes on too much
		vmtest.CheckTable(t, m, table)
	})
	if copied := *trial.GC.CopiedBytes; copied < 300<<10 || copied > 500<<10 || *trial.GC.TracedBytes < 3600<<10 {
		t.Errorf("%d of %d bytes were copied", copied, *trial.GC.TracedBytes)
	}
}

func TestTheHeadroomGrowsWhenSmallSurvivorsPinLines(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many collections")
	}
	program := func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(40_000))
		for i := range 5 * 40_000 {
			m.NewBytes(96)
			m.NewBytes(96)
			r := m.NewBytes(16)
			m.StoreAt(table.Get(), i%40_000, r)
		}
	}
	fixed := vmtest.Run(t, Info, "heap=6m gc-threads=1 immix-headroom=2.5", program).GC.Full
	if growing := vmtest.Run(t, Info, "heap=6m gc-threads=1", program).GC.Full; growing >= fixed {
		t.Errorf("%d collections, and %d with a fixed headroom", growing, fixed)
	}
}
