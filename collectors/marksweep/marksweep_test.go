package marksweep

import (
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

func TestEachSizeIsRoundedToTheLargestOfItsClass(t *testing.T) {
	for n := heap.Cells(1); n <= vm.MaxClassCells; n++ {
		size := roundUp(n)
		last := size == vm.MaxClassCells || vm.SizeClass(size+1) != vm.SizeClass(size)
		if vm.SizeClass(size) != vm.SizeClass(n) || !last || size < n || 5*(size-n) >= size {
			t.Fatalf("%d cells are rounded to %d", n, size)
		}
	}
}

func TestADeadCellIsReusedOnlyByItsOwnClass(t *testing.T) {
	vmtest.Run(t, Info, "heap=4m verify=true", func(m *mutator.Mutator) {
		f := m.Enter(2)
		f[0] = m.NewBytes(64)
		dead := m.NewBytes(64)
		m.Bytes(dead)[63] = 1
		f[1] = m.NewBytes(64)
		m.Collect()
		if m.NewBytes(16) == dead {
			t.Error("a cell was split")
		}
		if again := m.NewBytes(64); again != dead || m.Bytes(again)[63] != 0 {
			t.Errorf("the cell at %#x was not reused, or not zeroed", dead)
		}
	})
}

func TestEmptyBlocksServeAnyClassAndPinnedOnesDoNot(t *testing.T) {
	vmtest.Run(t, Info, "heap=4m verify=true", func(m *mutator.Mutator) {
		small, large := m.NewLocal(m.NewRefs(12_000)), m.NewLocal(m.NewRefs(3000))
		vmtest.Refill(m, small, 0, 1, 256)
		for first := 1; first < 50; first++ {
			for i := first; i < 12_000; i += 50 {
				m.StoreAt(small.Get(), i, 0)
			}
		}
		fill := func() { vmtest.Refill(m, large, 0, 1, 1024) }
		if err := m.Try(fill); err == nil || !strings.Contains(err.Error(), "other sizes") {
			t.Errorf("with every block pinned, got %v", err)
		}
		small.Set(0)
		fill()
		vmtest.CheckTable(t, m, large)
	})
}

func TestALargeObjectFindsARunAmongScatteredBlocks(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=8m verify=true", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(30))
		for i := range 30 {
			r := vmtest.Numbered(m, i, 256)
			m.StoreAt(table.Get(), i, r)
			vmtest.Garbage(m, 256<<10)
		}
		m.NewBytes(7 << 20)
		vmtest.CheckTable(t, m, table)
	})
	if *trial.Heap.MaxBytes != 8<<20 {
		t.Errorf("the heap is recorded as %d bytes", *trial.Heap.MaxBytes)
	}
}

func TestAThreadLocksOnceABlock(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=8m", func(m *mutator.Mutator) { vmtest.Garbage(m, 4<<20) })
	if locks := *trial.Contention.LockAcquisitions; locks != 4<<20/(blockCells*heap.CellBytes) {
		t.Errorf("%d locks", locks)
	}
}
