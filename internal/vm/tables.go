package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
)

// Table returns a zeroed side table of n entries, which must hold no Go pointers. It is for tables
// that are indexed by address, from 0 to the end of the heap. Only a collector's constructor calls it.
func Table[T any](rt *Runtime, n int) []T {
	bytes := int64(n+1) * int64(unsafe.Sizeof(*new(T)))
	memory, err := host.Map(bytes)
	if err != nil {
		panic(outOfMemory("%v", err))
	}
	if settings.HugePages.In(rt.Settings) { // but not over spare addresses, where one would be mostly waste
		memory.UseHugePagesBelow(rt.bytesBelow(memory, rt.spareStart()))
	}
	rt.tables = append(rt.tables, memory)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory.Bytes[0])), n)
}

// CardTable returns the one table that a barrier can dirty. Only the cards of Span, and the next,
// may be used. Only a collector's constructor calls it.
func (rt *Runtime) CardTable() []byte {
	switch {
	case rt.cards != nil:
	case host.MapsFixed:
		first, end := int64(rt.Span.Start/heap.WordCells), int64(rt.Blocks())
		memory := rt.mapped(host.MapAt(fixedCards, first, end))
		rt.tables = append(rt.tables, memory)
		rt.cards = memory.Bytes
	default:
		rt.cards = Table[byte](rt, rt.Blocks())
	}
	return rt.cards
}

// Blocks returns the length of a table with an entry for every heap.WordCells cells, that is for
// every card, and one for the end of the heap.
func (rt *Runtime) Blocks() int { return int(rt.Span.End/heap.WordCells) + 1 }

// NewBitmap returns a side table with a bit for each cell.
func (rt *Runtime) NewBitmap() heap.Bitmap { return Table[uint64](rt, rt.Blocks()) }

// NewSlotBitmap returns a side table with a bit for each slot.
func (rt *Runtime) NewSlotBitmap() heap.SlotBitmap { return Table[uint64](rt, 2*rt.Blocks()) }

func (rt *Runtime) spareStart() heap.Ref { return rt.Span.Start.Plus(heap.CellsOf(rt.MaxBytes)) }

// bytesBelow returns how much of a table is for the addresses below r.
func (rt *Runtime) bytesBelow(table host.Memory, r heap.Ref) int64 {
	return int64(float64(len(table.Bytes)) * float64(r) / float64(rt.Span.End))
}

// touchTables leaves alone those of a heap that starts small, since they cover its maximum.
func (rt *Runtime) touchTables() {
	if !rt.preTouch || rt.CommittedBytes() < rt.MaxBytes {
		return
	}
	for _, table := range rt.tables {
		table.Touch(rt.bytesBelow(table, rt.Span.Start), rt.bytesBelow(table, rt.spareStart()))
	}
}

// tableBytes leaves out what covers spare addresses, which is seldom touched.
func (rt *Runtime) tableBytes() (bytes int64) {
	for _, table := range rt.tables {
		bytes += rt.bytesBelow(table, rt.spareStart()) - rt.bytesBelow(table, heap.Ref(rt.skipped))
	}
	for _, s := range rt.scratch {
		bytes += s.peak
	}
	return bytes
}
