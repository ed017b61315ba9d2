package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// MapHeap sets Heap and Span to an arena of so many bytes. Span starts on a multiple of the larger
// of align and 2 MiB; what lies below faults, which catches the use of null.
func (rt *Runtime) MapHeap(bytes, align int64) {
	start := max(align, 2*units.MiB)
	if start+bytes > heap.MaxEnd {
		panic(outOfMemory("a heap of %s is more than 32-bit references can address", units.Size(bytes)))
	}
	memory := rt.mapMemory(start + bytes + heap.CellBytes) // one cell more, so that Span.End is an address
	memory.Guard(start)
	if settings.PreTouch.In(rt.Settings) {
		memory.Touch(start)
	}
	rt.Heap = heap.New(unsafe.Pointer(&memory.Bytes[0]), settings.CompressedClassPointers.In(rt.Settings))
	rt.Span = heap.Span{Start: heap.Ref(start / heap.CellBytes), End: heap.Ref((start + bytes) / heap.CellBytes)}
}

// Table returns a zeroed side table of n entries, which must hold no Go pointers. Only a collector's
// constructor calls it.
func Table[T any](rt *Runtime, n int) []T {
	bytes := int64(n+1) * int64(unsafe.Sizeof(*new(T)))
	memory := rt.mapMemory(bytes)
	if settings.PreTouch.In(rt.Settings) {
		memory.Touch(0)
	}
	rt.sideBytes += bytes
	return unsafe.Slice((*T)(unsafe.Pointer(&memory.Bytes[0])), n)
}

// Blocks returns the length of a table with an entry for every heap.WordCells cells, that is for
// every card, and one for the end of the heap.
func (rt *Runtime) Blocks() int { return int(rt.Span.End/heap.WordCells) + 1 }

// NewBitmap returns a side table with a bit for each cell.
func (rt *Runtime) NewBitmap() heap.Bitmap { return Table[uint64](rt, rt.Blocks()) }

func (rt *Runtime) mapMemory(bytes int64) host.Memory {
	memory, err := host.Map(bytes)
	if err != nil {
		panic(outOfMemory("%v", err))
	}
	if settings.HugePages.In(rt.Settings) {
		memory.UseHugePages()
	}
	rt.memory = append(rt.memory, memory)
	return memory
}
