package gc

import (
	"fmt"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
)

// Use is what a space is for. The record, the sizing of TLABs and the replay go by it.
type Use vm.Use

// The uses.
const (
	// Objects is the one space of a collector without generations.
	Objects = Use(vm.UseObjects)
	Eden    = Use(vm.UseEden)
	Old     = Use(vm.UseOld)
	// Reserve is kept empty for copies, and does not count as room.
	Reserve = Use(vm.UseReserve)
)

// Space is a part of the heap that fills from the bottom. Allocate and Take are for any thread, and the
// rest needs the world stopped.
type Space struct {
	Use Use

	h    *Heap
	bump *allocators.Bump
}

// NewSpace returns a space of the given share of the heap, rounded down to 64 KiB, above the spaces made
// before it. A share of 1 takes all that is left.
func (h *Heap) NewSpace(use Use, share float64) *Space {
	n := h.undivided.Cells()
	if wanted := share * float64(h.Span().Cells()); wanted < float64(n) {
		n = Cells(max(0, wanted)) / trace.ChunkCells * trace.ChunkCells
	}
	if n == 0 {
		panic(fmt.Sprintf("gc: a share of %v leaves a space with no room", share))
	}
	s := &Space{Use: use, h: h, bump: allocators.NewBump(h.undivided.Cut(n), h.rt.Settings)}
	h.spaces = append(h.spaces, s)
	return s
}

// Span returns all of the space.
func (s *Space) Span() Span { return s.bump.Span }

// Has reports whether r lies in the space. Null does not.
func (s *Space) Has(r Ref) bool { return s.bump.Has(r) }

// Used returns the part that has been handed out.
func (s *Space) Used() Span { return s.bump.Used() }

// Free returns the part that has not.
func (s *Space) Free() Span { return s.bump.Free() }

// Allocate returns n cells, or 0. It gives the thread a new TLAB when HotSpot would. It is for
// Collector.Allocate alone.
func (s *Space) Allocate(t *Thread, n Cells) Ref { return t.AllocateIn(s.bump, n) }

// Take returns n cells outside any TLAB, or 0 if they do not fit or n is 0.
func (s *Space) Take(t *Thread, n Cells) Ref {
	return vm.Request{Thread: t, Cells: n}.TakeFrom(s.bump)
}

// Clear frees everything in the space.
func (s *Space) Clear() {
	s.h.Freed(s.Used())
	s.bump.SetTop(s.bump.Start)
}
