package vm

import (
	"errors"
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

// MapHeapWithSpare is MapHeap with up to spare more bytes of addresses at the end of Span, in which
// a large object can find a run. The collector keeps its use within MaxBytes.
func (rt *Runtime) MapHeapWithSpare(bytes, spare, align int64) {
	rt.ReserveHeap(bytes+max(0, min(spare, heap.MaxBytes-bytes)), align)
	rt.MaxBytes = bytes
	rt.Commit(heap.Span{Start: rt.Span.Start, End: rt.Span.Start.Plus(heap.CellsOf(bytes))})
}

// ReserveHeap sets Heap and Span to an arena of so many bytes, with none committed. Span starts on a
// multiple of the larger of align and 2 MiB; the first 2 MiB fault, which catches the use of null.
func (rt *Runtime) ReserveHeap(bytes, align int64) {
	step := max(align, 2*units.MiB)
	if step+bytes > heap.MaxEnd {
		panic(outOfMemory("a heap of %s is more than 32-bit references can address", units.Size(bytes)))
	}
	size := bytes + heap.CellBytes // one cell more, so that Span.End is an address
	start := step
	if host.MapsFixed {
		start = rt.mapPart(size, step)
	} else {
		rt.arena = rt.mapped(host.Map(start + size))
		rt.arena.Guard(start)
	}
	rt.MaxBytes = bytes
	rt.skipped = heap.CellsOf(start - step)
	rt.Heap = heap.New(unsafe.Pointer(unsafe.SliceData(rt.arena.Bytes)), headers(rt.Settings))
	rt.Span = heap.Span{Start: heap.Ref(start / heap.CellBytes), End: heap.Ref((start + bytes) / heap.CellBytes)}
}

// Where it can, the arena lies at one address, and so do its cards: Go would load a base again after
// every store. Neither Go's heap nor the system's libraries come near these.
const (
	fixedArena = 0x4800_0000_0000
	fixedCards = fixedArena - 1<<30 // near enough for one register to address both
)

// mapPart maps the lowest part of the fixed arena that no other runtime has, and returns its offset.
func (rt *Runtime) mapPart(size, step int64) int64 {
	for start := step; start+size-heap.CellBytes <= heap.MaxEnd; start += step {
		memory, err := host.MapAt(fixedArena, start, start+size)
		if !errors.Is(err, host.ErrTaken) {
			rt.arena = rt.mapped(memory, err)
			return start
		}
	}
	panic(outOfMemory("the heaps of one process share 32 GiB of addresses, and %s more do not fit", units.Size(size)))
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

// mapped takes what mapping memory returned.
func (rt *Runtime) mapped(memory host.Memory, err error) host.Memory {
	if err != nil {
		panic(outOfMemory("%v", err))
	}
	if settings.HugePages.In(rt.Settings) {
		memory.UseHugePages()
	}
	return memory
}
