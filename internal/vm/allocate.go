package vm

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/tlab"
)

// Allocate is the slow path of every allocation, and a safepoint: running out of a slice is the poll of
// code that allocates. An instance ignores length.
func (t *Thread) Allocate(class heap.Class, length uint32) heap.Ref {
	n := class.Cells()
	if n == 0 {
		n = t.ArrayCells(class, length)
	}
	r := t.Top
	if n > t.Runtime.MaxInBuffer || uint64(r)+uint64(n) > uint64(t.slicesEnd) || t.Armed.Load() != 0 {
		return t.allocateAtEdge(class, length, n)
	}
	t.Top = r.Plus(n)
	for t.Limit < t.Top {
		heap.ZeroSlice(t.Address(uintptr(t.Limit) * 8))
		t.Limit = t.Limit.Plus(heap.SliceCells)
	}
	t.Format(r, class, length)
	return r
}

// allocateAtEdge is Allocate where more may be needed than the buffer's next slice.
func (t *Thread) allocateAtEdge(class heap.Class, length uint32, n heap.Cells) heap.Ref {
	t.mustBeRunning()
	if class == 0 {
		panic(Misuse("New is given a Class that Define did not make"))
	}
	t.Poll()
	rt := t.Runtime
	if rt.forceEvery > 0 {
		t.countTowardForced(n)
	}
	if n > min(heap.Cells(t.buffer.End-t.Top), rt.MaxInBuffer) {
		if r := t.find(n); !t.buffer.Has(r) {
			object := heap.Span{Start: r, End: r.Plus(n)}
			t.Zero(object)
			t.Took(object)
			t.Format(r, class, length)
			t.allocated += n.Bytes()
			if rt.postAllocator != nil {
				rt.postAllocator.Placed(t, r)
			}
			return r
		}
	}
	r := t.Top
	t.Top = r.Plus(n)
	limit := min(t.Top.Plus(rt.sliceCells)|(heap.LineCells-1)+1, t.buffer.End)
	t.Zero(heap.Span{Start: t.Limit, End: limit})
	t.Limit = limit
	t.planSlices()
	t.Format(r, class, length)
	return r
}

// planSlices starts the prefetching, and says how far Allocate may go on by whole slices.
func (t *Thread) planSlices() {
	rt, end := t.Runtime, t.buffer.End
	if rt.tlabs == nil { // a free chunk ends at live objects, which are not worth prefetching
		end -= heap.Ref(heap.AheadCells)
	}
	if t.Limit <= end {
		heap.PrefetchSpan(t.Base, t.Limit, heap.AheadCells)
	}
	if rt.forceEvery == 0 {
		t.slicesEnd = end - heap.Ref(heap.SliceCells)
	}
}

// find returns room for n cells, either outside the buffer or at the start of a new one.
func (t *Thread) find(n heap.Cells) heap.Ref {
	rt := t.Runtime
	if rt.watcher != nil {
		rt.watcher.Allocating(t)
	}
	for {
		if r := rt.Collector.Allocate(t, n); r != 0 {
			return r
		}
		var r heap.Ref
		var used int64
		t.Refusal = ""
		var collected bool
		if _, directs := rt.Collector.(Director); directs {
			for !collected {
				collected = t.Look(func() { used = rt.Collector.Usage().UsedBytes })
			}
		} else {
			collected = rt.tryPause(t.self, func() {
				r = rt.Collector.Collect(Request{Thread: t, Cause: CauseAllocation, Cells: n})
				if r == 0 {
					used = rt.Collector.Usage().UsedBytes
				}
			})
		}
		if r != 0 {
			return r
		}
		if collected {
			panic(outOfMemory("%s cannot allocate %s with %s of %s in use%s: raise --heap", rt.info.Name,
				units.Size(n.Bytes()), units.Size(used), units.Size(rt.MaxBytes), t.Refusal))
		}
	}
}

// Collect runs a collection that no allocation asked for. It is a safepoint.
func (t *Thread) Collect(cause string, full bool) {
	t.mustBeRunning()
	rt := t.Runtime
	if director, ok := rt.Collector.(Director); ok {
		director.Request(Request{Thread: t, Cause: cause, Full: full})
		return
	}
	if cycler, ok := rt.Collector.(Cycler); ok && cause == CauseExplicit {
		cycler.AwaitCycle(t)
		return
	}
	rt.Pause(t.self, func() { rt.Collector.Collect(Request{Thread: t, Cause: cause, Full: full}) })
}

func (t *Thread) allocatedBytes() int64 {
	return t.allocated + heap.Cells(t.Top-t.buffer.Start).Bytes()
}

func (t *Thread) countTowardForced(next heap.Cells) {
	rt := t.Runtime
	total := t.allocatedBytes() + next.Bytes()
	grown := total - t.counted
	t.counted = total
	if after := rt.sinceForced.Add(grown); after/rt.forceEvery > (after-grown)/rt.forceEvery {
		t.Collect(CauseForced, false)
	}
}

// Eden is a space that TLABs are carved from.
type Eden interface {
	// Take returns between least and most cells, or nothing.
	Take(c *allocators.Counters, least, most heap.Cells) heap.Span
}

// Refill is for Collector.Allocate: if the TLAB rules say so, it gives the thread a new TLAB and
// returns its start. With 0, the object must be allocated outside.
func (t *Thread) Refill(eden Eden, n heap.Cells) heap.Ref {
	if t.Runtime.tlabs == nil || t.sizer.Keep(heap.Cells(t.buffer.End-t.Top)) {
		return 0
	}
	t.sizer.Counts.RefillWasteBytes += t.retire()
	least, most := t.sizer.Next(n)
	if least > most {
		return 0
	}
	span := eden.Take(&t.Shared, least, most)
	if span.Empty() {
		return 0
	}
	t.sizer.Refilled(span.Cells())
	t.SwapBuffer(span.Cut(span.Cells() - tlab.Reserve))
	return t.Top
}

// AllocateIn is the whole of Collector.Allocate for a plain Eden: a new TLAB, or else the shared pointer.
func (t *Thread) AllocateIn(eden Eden, n heap.Cells) heap.Ref {
	if r := t.Refill(eden, n); r != 0 {
		return r
	}
	return eden.Take(&t.Shared, n, n).Start
}

// SwapBuffer makes the thread allocate through next, and returns the unused rest of its old buffer.
// A collector that does not obey the TLAB settings calls it from Allocate, and returns next.Start.
func (t *Thread) SwapBuffer(next heap.Span) (rest heap.Span) {
	rest = heap.Span{Start: t.Top, End: t.buffer.End}
	t.allocated = t.allocatedBytes()
	t.buffer, t.Top, t.Limit = next, next.Start, next.Start
	t.slicesEnd = 0
	t.Took(next)
	return rest
}

// seal makes the buffer walkable by covering its unused rest with a filler, and returns that rest.
func (t *Thread) seal() heap.Span {
	rest := heap.Span{Start: t.Top, End: t.buffer.End}
	if t.Runtime.tlabs != nil && !t.buffer.Empty() {
		rest.End = rest.End.Plus(tlab.Reserve)
	}
	t.Fill(rest)
	t.Limit = t.Top // the filler's header must be zeroed again
	t.slicesEnd = 0
	return rest
}

// retire gives up the buffer and returns the bytes that this wastes.
func (t *Thread) retire() int64 {
	wasted := t.seal().Bytes()
	t.SwapBuffer(heap.Span{})
	return wasted
}
