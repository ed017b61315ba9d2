package heap

import "unsafe"

// Go has no prefetch intrinsic and cannot inline assembly, so one call serves a whole batch.

// PrefetchObjects starts loading the objects in refs.
//
//go:noescape
func PrefetchObjects(base unsafe.Pointer, refs []Ref)

// PrefetchTargets starts loading the objects that slots refer to.
//
//go:noescape
func PrefetchTargets(base unsafe.Pointer, slots []Slot)

// PrefetchSpan starts loading n cells from r. They may lie outside the heap.
//
//go:noescape
func PrefetchSpan(base unsafe.Pointer, r Ref, n Cells)

// ZeroAhead clears s, and in the same loop starts loading what lies so many cells further on.
func (h Heap) ZeroAhead(s Span, ahead Cells) {
	if s.Cells() < LineCells || !PlainOrder { // the race detector does not see assembly
		h.Zero(s)
		return
	}
	zeroLines(unsafe.Add(h.Base, s.Start.Slot()), uintptr(s.Bytes()), uintptr(ahead.Bytes()))
}

// zeroLines needs at least a line of bytes.
//
//go:noescape
func zeroLines(start unsafe.Pointer, bytes, ahead uintptr)
