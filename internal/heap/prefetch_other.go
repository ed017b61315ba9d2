//go:build !amd64

package heap

import "unsafe"

// PrefetchObjects is only a hint, and does nothing on this architecture.
func PrefetchObjects(unsafe.Pointer, []Ref) {}

// PrefetchTargets is only a hint, and does nothing on this architecture.
func PrefetchTargets(unsafe.Pointer, []Slot) {}

// PrefetchSpan is only a hint, and does nothing on this architecture.
func PrefetchSpan(unsafe.Pointer, Ref, Cells) {}

// ZeroAhead only clears s here.
func (h Heap) ZeroAhead(s Span, _ Cells) { h.Zero(s) }
