package gc

import (
	"iter"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Heap is a trial's memory. Its methods whose names start with New are for Plan.New, and the rest need
// the world stopped.
type Heap struct {
	rt      *vm.Runtime
	objects heap.Heap

	spaces    []*Space
	undivided Span
	log       *SlotLog

	cause string         // of the present request
	event *vm.Collection // the present collection
	// copied is what Copy has moved in it, and promoted the part that went to an Old space.
	copied, promoted Cells
}

// Span returns all of the heap.
func (h *Heap) Span() Span { return h.rt.Span }

// Size returns the size of an object, with its header.
func (h *Heap) Size(r Ref) Cells { return h.objects.Size(r) }

// Slots yields the address of each reference in an object. Some may be null.
func (h *Heap) Slots(r Ref) iter.Seq[*Ref] {
	return func(yield func(*Ref) bool) {
		slot, end := h.objects.Slots(r)
		for slot < end && yield(h.objects.At(slot)) {
			slot += heap.RefBytes
		}
	}
}

// Roots visits the address of each reference outside the heap that is not null.
func (h *Heap) Roots(visit func(*Ref)) { h.rt.Roots(visit) }

// Copy puts a copy of an object at the end of a space, which must have room. It returns the copy, and
// leaves its address in the original.
func (h *Heap) Copy(r Ref, to *Space) Ref {
	size, free := h.Size(r), to.Free()
	if size > free.Cells() {
		panic("gc: Copy is given a space that has no room for the object")
	}
	to.bump.SetTop(free.Start.Plus(size))
	h.objects.Move(free.Start, Span{Start: r, End: r.Plus(size)})
	mark := h.objects.Mark(r)
	*mark = mark.ForwardTo(free.Start)
	h.copied += size
	if to.Use == Old {
		h.promoted += size
	}
	return free.Start
}

// Forwarded returns the copy that Copy has made of an object, or 0.
func (h *Heap) Forwarded(r Ref) Ref {
	if mark := *h.objects.Mark(r); mark.Forwarded() {
		return mark.Forwardee()
	}
	return 0
}

// Freed says that a span holds no object any longer. Under --verify and in tests it is then overwritten,
// so that a reference into it is caught at once.
func (h *Heap) Freed(s Span) { h.rt.Freed(s) }

// Kind is how much of the heap a collection takes in.
type Kind results.Kind

// The kinds.
const (
	Young = Kind(results.Young)
	Full  = Kind(results.Full)
)

// Collect takes the threads' TLABs away, and then times, counts, verifies and records what work does.
func (h *Heap) Collect(kind Kind, work func()) {
	h.rt.Collect(results.Kind(kind), h.cause, func(event *vm.Collection) {
		h.event, h.copied, h.promoted = event, 0, 0
		work()
		h.rt.Traced(h.copied.Bytes())
		event.CopiedBytes += h.copied.Bytes()
		if kind == Young {
			event.Tenuring = &results.Tenuring{
				SurvivedBytes: (h.copied - h.promoted).Bytes(),
				PromotedBytes: h.promoted.Bytes(),
			}
		}
		h.event = nil
	})
}

// Phase records a named part of a collection. It began with the collection, or with the last call.
func (h *Heap) Phase(name string) { h.collection().Phase(name, 1) }

func (h *Heap) collection() *vm.Collection {
	if h.event == nil {
		panic("gc: the work of a collection must be done inside Heap.Collect")
	}
	return h.event
}
