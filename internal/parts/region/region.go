// Package region is a heap of regions of one size, as G1 and Shenandoah have: their kinds, runs of
// them for humongous objects, growth, concurrent marking, and full compaction.
package region

import (
	"iter"
	"math/bits"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Kind is what a region holds.
type Kind uint8

// The kinds.
const (
	Uncommitted Kind = iota // reserved, but no part of the heap
	Free
	Trash // nothing live, and not yet freed
	Eden
	Survivor
	Regular   // objects that are not young
	Humongous // a part of one object
	Kinds
)

// IsYoung reports whether k is Eden or Survivor.
func (k Kind) IsYoung() bool { return k == Eden || k == Survivor }

// Region is one region. Its Number is its address divided by its size, and is never 0.
type Region struct {
	*allocators.Bump
	// Span repeats the Bump's, which would cost a pause a cache miss for each region.
	heap.Span
	Number int
	Kind   Kind
	// Object is the humongous object that it is a part of.
	Object heap.Span
}

// StartsHumongous reports whether r is the first region of a humongous object.
func (r *Region) StartsHumongous() bool { return r.Kind == Humongous && r.Object.Start == r.Start }

// Heap is all regions. Whoever changes it holds Pool.Mu, or has the world stopped.
type Heap struct {
	// Pool has the free regions. To it, an uncommitted region is one that is taken.
	Pool    *allocators.Regions
	Regions []Region
	// Shift is log2 of the cells in a region.
	Shift uint8

	rt      *vm.Runtime
	counts  [Kinds]int
	changed func(r *Region, was Kind)
}

// New divides the reserved heap into regions of a size, with none committed. It tells changed
// whenever a region is given a kind; one that is being freed still has its top then.
func New(rt *vm.Runtime, size heap.Cells, changed func(r *Region, was Kind)) *Heap {
	h := &Heap{
		Pool:    allocators.NewRegions(rt.Span, size, rt.Settings),
		Regions: make([]Region, rt.Span.Cells()/size),
		Shift:   uint8(bits.TrailingZeros32(uint32(size))),
		rt:      rt,
		changed: changed,
	}
	for i := range h.Regions {
		number := h.Number(rt.Span.Start) + i
		space := h.Pool.Space(number)
		h.Regions[i] = Region{Bump: space, Span: space.Span, Number: number}
		h.Pool.Take(number)
	}
	h.counts[Uncommitted] = len(h.Regions)
	return h
}

// RegionCells returns the size of a region.
func (h *Heap) RegionCells() heap.Cells { return 1 << h.Shift }

// RegionsFor returns how many regions an object of n cells needs.
func (h *Heap) RegionsFor(n heap.Cells) int {
	return int((uint64(n) + 1<<h.Shift - 1) >> h.Shift)
}

// Number returns the number of the region that r lies in. That of the heap's end is the length of a
// table by number.
func (h *Heap) Number(r heap.Ref) int { return int(r >> (h.Shift & 31)) }

// At returns the region with a number.
func (h *Heap) At(number int) *Region { return &h.Regions[number-h.Regions[0].Number] }

// Of returns the region that r lies in.
func (h *Heap) Of(r heap.Ref) *Region { return h.At(h.Number(r)) }

// Count returns how many regions are of a kind.
func (h *Heap) Count(k Kind) int { return h.counts[k] }

// Each yields the regions of the kinds from first to last.
func (h *Heap) Each(first, last Kind) iter.Seq[*Region] {
	return func(yield func(*Region) bool) {
		for i := range h.Regions {
			if r := &h.Regions[i]; r.Kind-first <= last-first && !yield(r) {
				return
			}
		}
	}
}

// Tenured yields the regular and the humongous regions.
func (h *Heap) Tenured() iter.Seq[*Region] { return h.Each(Regular, Humongous) }

// Assign gives a kind to a region that has been taken from Pool, and returns its number. 0 stays 0.
func (h *Heap) Assign(number int, k Kind) int {
	if number != 0 {
		r := h.At(number)
		was := r.Kind
		h.counts[was]--
		h.counts[k]++
		r.Kind = k
		h.changed(r, was)
	}
	return number
}

// Release frees a region.
func (h *Heap) Release(r *Region) {
	h.rt.Freed(r.Used())
	h.Pool.Release(h.Assign(r.Number, Free))
}

// TakeHumongous returns n cells in regions of their own, or 0. It commits regions if it must.
func (h *Heap) TakeHumongous(n heap.Cells) heap.Ref {
	count := h.RegionsFor(n)
	first := h.Pool.TakeLowest(count)
	if first == 0 {
		h.commitRun(count)
		first = h.Pool.TakeLowest(count)
	}
	if first == 0 {
		return 0
	}
	start := h.At(first).Start
	for number := first; number < first+count; number++ {
		r := h.At(h.Assign(number, Humongous))
		r.Object = heap.Span{Start: start, End: start.Plus(n)}
		r.SetTop(min(r.End, r.Object.End))
	}
	return start
}
