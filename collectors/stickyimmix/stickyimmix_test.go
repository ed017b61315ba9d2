package stickyimmix

import (
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func TestOnlyTheLogKeepsWhatAnOldObjectRefersTo(t *testing.T) {
	program := func(m *mutator.Mutator) {
		table := m.NewGlobal(m.NewRefs(1000))
		m.Collect()
		for range 3 { // a slot must be logged again after each collection
			vmtest.Refill(m, table, 0, 2, 64)
			ended := m.Go(func(m *mutator.Mutator) { vmtest.Refill(m, table, 1, 2, 64) })
			m.Block(func() { <-ended })
			vmtest.Garbage(m, 4<<20)
			vmtest.CheckTable(t, m, table)
		}
	}
	trial := vmtest.Run(t, Info, "heap=4m verify=true", program)
	if *trial.GC.Young < 3 || trial.GC.Full != 1 || *trial.GC.CopiedBytes == 0 {
		t.Errorf("recorded %+v", trial.GC)
	}
	broken := vmtest.New(t, Info, "heap=4m verify=true", vm.Chaos{Fault: vm.FaultNoCardMark})
	if cause := vmtest.Try(broken, program).Error; !strings.Contains(cause, "not logged") {
		t.Errorf("with no barrier: %q", cause)
	}
}

func TestYoungCollectionsDoNotTraceOldObjects(t *testing.T) {
	const live = 2 << 20
	trial := vmtest.Run(t, Info, "heap=8m", func(m *mutator.Mutator) {
		vmtest.Refill(m, m.NewLocal(m.NewRefs(live/64)), 0, 1, 64)
		vmtest.Garbage(m, 40<<20)
	})
	if traced := *trial.GC.TracedBytes; *trial.GC.Young < 5 || traced < live || traced > live*11/10 {
		t.Errorf("%d young collections traced %d bytes", *trial.GC.Young, traced)
	}
}

func TestOldGarbageBringsOnAFullCollection(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many collections")
	}
	trial := vmtest.Run(t, Info, "heap=8m", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(1 << 20 / 64))
		for range 60 {
			vmtest.Refill(m, table, 0, 1, 64)
		}
	})
	if trial.GC.Full == 0 || *trial.GC.Young < 2*trial.GC.Full {
		t.Errorf("%d young and %d full collections", *trial.GC.Young, trial.GC.Full)
	}
	for i, c := range trial.Collections[1:] {
		if left := trial.Collections[i].After; c.Kind == results.Full && left.UsedBytes < left.CapacityBytes*7/10 {
			t.Errorf("a full collection followed one that left %+v", left)
		}
	}
}
