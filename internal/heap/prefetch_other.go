//go:build !amd64

package heap

import "unsafe"

// PrefetchObjects is only a hint, and does nothing on this architecture.
func PrefetchObjects(unsafe.Pointer, []Ref) {}

// PrefetchTargets is only a hint, and does nothing on this architecture.
func PrefetchTargets(unsafe.Pointer, []Slot) {}

// PrefetchSpan is only a hint, and does nothing on this architecture.
func PrefetchSpan(unsafe.Pointer, Ref, Cells) {}

// PrefetchPairs is only a hint, and does nothing on this architecture.
func PrefetchPairs(unsafe.Pointer, Ref, uint64) {}

// ZeroSlice clears SliceCells from start.
func ZeroSlice(start unsafe.Pointer) { *(*slice)(start) = slice{} }
