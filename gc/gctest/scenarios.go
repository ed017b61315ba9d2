package gctest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/gc"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func everyKindOfRoot(t *testing.T, info gc.Info) {
	trial := vmtest.Run(t, info, "heap=16m verify=true", func(m *mutator.Mutator) {
		vmtest.Garbage(m, 1<<16)
		f := m.Enter(1)
		f[0] = vmtest.Numbered(m, 0, 64)
		handles := []mutator.Handle{m.NewLocal(0), m.NewGlobal(0), m.Static("s")}
		for i, h := range handles {
			h.Set(m.Lock(vmtest.Numbered(m, i+1, 64)))
		}
		roots := func() []mutator.Ref {
			text := m.Intern("text")
			return []mutator.Ref{f[0], handles[0].Get(), handles[1].Get(), handles[2].Get(), text}
		}
		var hashes []uint32
		for _, r := range roots() {
			hashes = append(hashes, m.Hash(r))
		}
		vmtest.Garbage(m, 24<<20)
		m.Collect()
		for i, r := range roots() {
			if m.Hash(r) != hashes[i] || i < 4 && vmtest.Number(m, r) != i {
				t.Errorf("root %d changed", i)
			}
		}
		for _, h := range handles {
			m.Unlock(h.Get())
		}
	})
	last := trial.Collections[len(trial.Collections)-1]
	first := trial.Collections[slices.IndexFunc(trial.Collections, func(c results.Collection) bool {
		return c.Cause == "System.gc()"
	})]
	want := results.Roots{Frames: 1, Statics: 1, LocalHandles: 1, GlobalHandles: 1, Interned: 1}
	if *first.Roots != want {
		t.Errorf("counted %+v", *first.Roots)
	}
	if last.Cause != "System.gc()" || last.After.UsedBytes > 2<<20 {
		t.Errorf("recorded %+v", last)
	}
}

func fullHeapRecovers(t *testing.T, info gc.Info) {
	vmtest.Run(t, info, "heap=12m", func(m *mutator.Mutator) {
		for round := range 2 {
			table, kept := m.NewLocal(m.NewRefs(4000)), 0
			if m.Try(func() { vmtest.Refill(m, table, 0, 1, 4000) }) == nil {
				t.Error("16 MB fitted in 12")
			}
			vmtest.CheckTable(t, m, table)
			for kept < 4000 && m.LoadAt(table.Get(), kept) != 0 {
				kept++
			}
			if kept < 1400 {
				t.Errorf("round %d: out of memory with only %d KB live", round, kept*4)
			}
			m.Release(table)
		}
	})
}

func longListsAndWideArrays(t *testing.T, info gc.Info) {
	const length = 50_000
	program := func(m *mutator.Mutator) {
		class, table, list := m.Define(mutator.Layout{Refs: 1}), m.NewLocal(m.NewRefs(length/5)), m.NewLocal(0)
		for range length {
			node := m.New(class)
			m.Store(node, 0, list.Get())
			list.Set(node)
		}
		for first := range 2 {
			vmtest.Refill(m, table, first, 2, 100)
			vmtest.Garbage(m, 4<<20)
			m.Collect()
		}
		vmtest.CheckTable(t, m, table)
		nodes := 0
		for r := list.Get(); r != 0; r = m.Load(r, 0) {
			nodes++
		}
		if nodes != length {
			t.Errorf("%d nodes are left", nodes)
		}
	}
	for _, workers := range []int{1, 2, 3, 16} {
		if workers == 1 || info.Obeys(settings.GroupWorkers) {
			vmtest.Run(t, info, fmt.Sprint("heap=16m young=3m gc-threads=", workers), program, program)
		}
	}
}
