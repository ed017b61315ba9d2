package slotlog

import (
	"math/rand/v2"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
)

func TestArmSetsTheSlotsOfMarkedCellsAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	marks := heap.Bitmap{0, ^uint64(0), random.Uint64(), random.Uint64(), 1 << 63, 1}
	all := heap.Span{End: heap.Ref(len(marks)) * heap.WordCells}
	l := &Log{Unlogged: make(heap.SlotBitmap, 2*len(marks))}
	l.Unlogged.Set(0, all.End.Slot())
	l.Arm(all, marks)
	for slot := heap.Slot(0); slot < all.End.Slot(); slot += heap.RefBytes {
		if l.Unlogged.Has(slot) != marks.Has(slot.Cell()) {
			t.Fatalf("slot %d differs from its cell", slot)
		}
	}
}
