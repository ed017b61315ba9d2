package generational

import (
	"fmt"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

const small = "heap=16m young=5m verify=true " // Eden 4m, survivor spaces 512k, old 11m

func run(t *testing.T, given string, workers int, body func(*mutator.Mutator, *Heap)) results.Trial {
	var g *Heap
	info := vm.Info{Traits: vm.Traits{Moving: vm.InPauses}, Groups: Groups(), New: func(rt *vm.Runtime) (_ vm.Collector, err error) {
		g, err = NewSerial(rt, rt.Settings, workers)
		return g, err
	}}
	return vmtest.Run(t, info, given, func(m *mutator.Mutator) { body(m, g) })
}

func TestACardStaysDirtyJustWhileItRefersIntoYoung(t *testing.T) {
	for _, conditional := range []bool{false, true} {
		run(t, fmt.Sprint(small, "max-tenuring=1 cond-card-mark=", conditional), 0, func(m *mutator.Mutator, g *Heap) {
			table := m.NewLocal(m.NewRefs(1))
			m.Collect()
			slot, _ := g.Runtime.Heap.Slots(heap.Ref(table.Get()))
			vmtest.Refill(m, table, 0, 1, 64)
			for collections, want := range []bool{true, true, false} {
				if g.Cards.IsDirty(slot) != want {
					t.Errorf("after %d collections the card's being dirty is %v", collections, !want)
				}
				vmtest.Garbage(m, 4<<20)
			}
			vmtest.CheckTable(t, m, table)
		})
	}
}

func TestEachLiveObjectIsTracedOnceACollection(t *testing.T) {
	const entries, size = 100, 1024
	for _, workers := range []int{0, 3} {
		trial := run(t, small, workers, func(m *mutator.Mutator, _ *Heap) {
			vmtest.Refill(m, m.NewLocal(m.NewRefs(entries)), 0, 1, size)
			vmtest.Garbage(m, 9<<20)
			m.Collect()
		})
		const live = entries*size + 16 + 4*entries
		if traced := *trial.GC.TracedBytes; len(trial.Collections) != 3 || traced != 3*live {
			t.Errorf("%d workers traced %d bytes in %d collections", workers, traced, len(trial.Collections))
		}
	}
}

func TestACrowdedHeapUsesEdenAndFromSpaceToo(t *testing.T) {
	trial := run(t, small, 0, func(m *mutator.Mutator, g *Heap) {
		table := m.NewLocal(m.NewRefs(15<<8 + 64))
		vmtest.Refill(m, table, 0, 1, 4096)
		vmtest.CheckTable(t, m, table)
		if !g.crowded || g.From.Used().Empty() {
			t.Errorf("from-space holds %v", g.From.Used())
		}
	})
	last := trial.Collections[len(trial.Collections)-1]
	if last.Kind != results.Full || last.After.Eden.UsedBytes == 0 {
		t.Errorf("the last collection is %+v", last)
	}
}

func TestEveryFourthFullCollectionLeavesNoDeadWood(t *testing.T) {
	const entries, size = 8, 1024
	trial := run(t, small, 0, func(m *mutator.Mutator, _ *Heap) {
		table := m.NewLocal(m.NewRefs(entries))
		vmtest.Refill(m, table, 0, 1, size)
		for i := range 4 {
			m.Collect()
			m.StoreAt(table.Get(), i, 0)
		}
	})
	for i, freed := range []int64{0, 0, 0, 3 * size} {
		if got := trial.Collections[0].After.UsedBytes - trial.Collections[i].After.UsedBytes; got != freed {
			t.Errorf("full collection %d has freed %d bytes, not %d", i+1, got, freed)
		}
	}
}
