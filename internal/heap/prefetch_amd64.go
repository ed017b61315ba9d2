package heap

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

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

// PrefetchPairs starts loading, into the second-level cache, the pairs of cache lines from r that a mask selects.
//
//go:noescape
func PrefetchPairs(base unsafe.Pointer, r Ref, mask uint64)

// The race detector does not see assembly.
var zeroesWide = PlainOrder && cpu.X86.HasAVX

// ZeroSlice clears SliceCells from start, and meanwhile starts loading what lies AheadCells further on.
func ZeroSlice(start unsafe.Pointer) {
	if zeroesWide {
		zeroSlice(start)
	} else {
		*(*slice)(start) = slice{}
	}
}

//go:noescape
func zeroSlice(start unsafe.Pointer)
