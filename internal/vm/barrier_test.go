package vm_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

// listener is a collector that notes what its barrier tells it.
type listener struct {
	forgetful
	stores      []heap.Slot
	overwritten []heap.Ref
}

func (l *listener) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	l.stores = append(l.stores, slot)
	*t.At(slot) = value
}

func (l *listener) Overwritten(_ *vm.Thread, refs []heap.Ref) {
	l.overwritten = append(l.overwritten, refs...)
}

func TestOnlyStoresThatFailTheFilterReachTheCollector(t *testing.T) {
	const regionCells, length = 1 << 10, 1 << 13
	for _, b := range []vm.Barrier{
		{}, {SATB: true}, {Store: vm.SlotLogging}, {Store: vm.CardFilter},
		{Store: vm.CardFilter, RegionCells: regionCells}, {Store: vm.CardFilter, RegionCells: regionCells, SATB: true},
	} {
		l, random := new(listener), rand.New(rand.NewPCG(1, 2))
		var cards []byte
		info := vm.Info{New: func(rt *vm.Runtime) (vm.Collector, error) {
			rt.MapHeap(heapBytes, 0)
			l.rt, l.space = rt, allocators.NewBump(rt.Span, rt.Settings)
			cards = vm.Table[byte](rt, rt.Blocks())
			b.Cards, b.Unlogged = &cards[0], rt.NewSlotBitmap()
			rt.SetBarrier(b)
			return l, nil
		}}
		var wantStores []heap.Slot
		var wantOverwritten []heap.Ref
		vmtest.Run(t, info, "", func(m *mutator.Mutator) {
			values := []mutator.Ref{0, m.NewBytes(0), m.NewRefs(length), m.NewBytes(0)}
			array := values[2]
			for range 2 * length {
				i, value := random.IntN(length), values[random.IntN(len(values))]
				slot := heap.Ref(array).Slot() + heap.ItemsOffset + heap.Slot(i)*heap.RefBytes
				passes := random.IntN(2) == 0
				cards[slot>>vm.CardShift] = 0
				b.Unlogged.Set(slot, slot+heap.RefBytes)
				if passes {
					cards[slot>>vm.CardShift] = vm.CardDirty
					b.Unlogged.Claim(slot)
				}
				sameRegion := b.RegionCells != 0 && slot.Cell()/regionCells == heap.Ref(value)/regionCells
				if !passes && (b.Store == vm.SlotLogging || b.Store == vm.CardFilter && value != 0 && !sameRegion) {
					wantStores = append(wantStores, slot)
				}
				if former := m.LoadAt(array, i); b.SATB && former != 0 {
					wantOverwritten = append(wantOverwritten, heap.Ref(former))
				}
				if m.StoreAt(array, i, value); m.LoadAt(array, i) != value {
					t.Error("a store was lost")
					return
				}
			}
		})
		slices.Sort(l.overwritten)
		slices.Sort(wantOverwritten)
		if !slices.Equal(l.stores, wantStores) || !slices.Equal(l.overwritten, wantOverwritten) {
			t.Errorf("barrier %d, SATB %v: %d stores and %d references reached the collector, not %d and %d",
				b.Store, b.SATB, len(l.stores), len(l.overwritten), len(wantStores), len(wantOverwritten))
		}
	}
}
