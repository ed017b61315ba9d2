package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// MapHeap is ReserveHeap for a heap of one size, all of which is committed.
func (rt *Runtime) MapHeap(bytes, align int64) {
	rt.ReserveHeap(bytes, align)
	rt.Commit(rt.Span)
}

// ReserveHeap sets Heap and Span to an arena of so many bytes, with none committed. Span starts on a
// multiple of the larger of align and 2 MiB; what lies below faults, which catches the use of null.
func (rt *Runtime) ReserveHeap(bytes, align int64) {
	start := max(align, 2*units.MiB)
	end := start + bytes
	if end > heap.MaxEnd {
		panic(outOfMemory("a heap of %s is more than 32-bit references can address", units.Size(bytes)))
	}
	rt.arena = rt.mapMemory(end + heap.CellBytes) // one cell more, so that Span.End is an address
	rt.arena.Guard(start)
	rt.Heap = heap.New(unsafe.Pointer(&rt.arena.Bytes[0]), headers(rt.Settings))
	rt.Span = heap.Span{Start: heap.Ref(start / heap.CellBytes), End: heap.Ref(end / heap.CellBytes)}
}

// headers follows the JVM, which gives up compact headers without compressed class pointers.
func headers(v settings.Values) heap.Headers {
	switch {
	case !settings.CompressedClassPointers.In(v):
		return heap.Wide
	case settings.CompactHeaders.In(v):
		return heap.Compact
	}
	return heap.Compressed
}

// Commit adds s, which is not committed, to the heap's size. Any thread may call it.
func (rt *Runtime) Commit(s heap.Span) {
	rt.committed.Add(s.Bytes())
	if rt.preTouch {
		rt.arena.Touch(int64(s.Start.Slot()), int64(s.End.Slot()))
	}
}

// Release takes s, which is committed and holds nothing, from the heap's size, and gives its memory
// to the system. Any thread may call it.
func (rt *Runtime) Release(s heap.Span) {
	rt.committed.Add(-s.Bytes())
	rt.Freed(s)
	rt.arena.Release(int64(s.Start.Slot()), int64(s.End.Slot()))
}

// CommittedBytes returns the heap's size.
func (rt *Runtime) CommittedBytes() int64 { return rt.committed.Load() }

// usage is the collector's, with the heap's size.
func (rt *Runtime) usage() results.Usage {
	usage := rt.Collector.Usage()
	usage.CommittedBytes = rt.CommittedBytes()
	return usage
}

// Table returns a zeroed side table of n entries, which must hold no Go pointers. Only a collector's
// constructor calls it.
func Table[T any](rt *Runtime, n int) []T {
	bytes := int64(n+1) * int64(unsafe.Sizeof(*new(T)))
	memory := rt.mapMemory(bytes)
	rt.tables = append(rt.tables, memory)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory.Bytes[0])), n)
}

// touchTables leaves alone those of a heap that starts small, since they cover its maximum.
func (rt *Runtime) touchTables() {
	if !rt.preTouch || rt.CommittedBytes() < rt.Span.Bytes() {
		return
	}
	for _, table := range rt.tables {
		table.Touch(0, int64(len(table.Bytes)))
	}
}

func (rt *Runtime) tableBytes() (bytes int64) {
	for _, table := range rt.tables {
		bytes += int64(len(table.Bytes))
	}
	return bytes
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
	return memory
}
