// Package verify checks the heap around every collection. It shares no tracing code with the collectors.
//
// It checks that objects do not overlap, that everything reachable is an object with a sane header,
// that the collector's own invariants hold for it, and that a collection leaves the reachable graph
// as it was: the same shape, contents, identity hashes and locks. While there is a load barrier, it
// follows forwarding addresses as the program would. It also checks what the collector says of itself:
// whether it moves objects, how much it copied, and that it frees memory only in a collection.
//
// Workload checks a program instead.
package verify

import (
	"errors"
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

type verifier struct {
	rt      *vm.Runtime
	checker vm.Checker

	objects heap.Bitmap // first cells
	cells   heap.Bitmap // all cells of objects
	numbers map[heap.Ref]uint32
	order   []heap.Ref
	before  graph
	// orderBefore is where the objects of order were before the collection.
	orderBefore []heap.Ref
	collections int
}

// graph sums up what is reachable, in a way that does not depend on addresses.
type graph struct {
	objects int
	digest  uint64
}

func (g *graph) add(x uint64) {
	g.digest = (g.digest ^ x) * 0x9e3779b97f4a7c15
	g.digest ^= g.digest >> 29
}

// New is for vm.Options.Verifier.
func New(rt *vm.Runtime) vm.Verifier {
	v := &verifier{rt: rt, objects: make(heap.Bitmap, rt.Blocks()), cells: make(heap.Bitmap, rt.Blocks()), numbers: map[heap.Ref]uint32{}}
	v.checker, _ = rt.Collector.(vm.Checker)
	return v
}

func (v *verifier) Pause(op func()) {
	used, collections := v.rt.Collector.Usage().UsedBytes, v.collections
	op()
	if v.collections == collections && v.rt.Collector.Usage().UsedBytes < used {
		panic(&vm.Failure{Status: results.Crash, Cause: "verification failed: a pause freed memory outside Runtime.Collect"})
	}
}

func (v *verifier) Before(c *vm.Collection) {
	v.collections++
	v.before = v.check("before", c)
	v.orderBefore = append(v.orderBefore[:0], v.order...)
}

func (v *verifier) After(c *vm.Collection) {
	if after := v.check("after", c); after != v.before {
		v.fail("after", c, fmt.Errorf("the reachable graph changed: %d objects with digest %x became %d with %x",
			v.before.objects, v.before.digest, after.objects, after.digest))
	}
	if v.rt.MovesBesideMutators() && v.rt.Traits().Moving != vm.Concurrently {
		v.fail("after", c, errors.New("loads will find objects moving, though the collector's traits say that it moves none concurrently"))
	}
	var moved int64
	for i, r := range v.order {
		if r != v.orderBefore[i] {
			moved += v.rt.Heap.Size(r).Bytes()
		}
	}
	switch {
	case moved > 0 && v.rt.Traits().Moving == vm.Never:
		v.fail("after", c, errors.New("objects moved, though the collector's traits say that they never do"))
	case moved > c.CopiedBytes:
		v.fail("after", c, fmt.Errorf("%d bytes of objects moved, but CopiedBytes is %d", moved, c.CopiedBytes))
	}
}

func (v *verifier) fail(when string, c *vm.Collection, err error) {
	panic(&vm.Failure{Status: results.Crash, Cause: fmt.Sprintf("verification failed %s a %s collection (%s): %v", when, c.Kind, c.Cause, err)})
}

func (v *verifier) check(when string, c *vm.Collection) graph {
	err := v.listObjects()
	var g graph
	if err == nil {
		g, err = v.traverse()
	}
	if err != nil {
		v.fail(when, c, err)
	}
	return g
}

func (v *verifier) listObjects() (err error) {
	clear(v.objects)
	clear(v.cells)
	h, all := v.rt.Heap, v.rt.Span
	v.rt.Collector.Objects(func(r heap.Ref) {
		if err != nil {
			return
		}
		if !all.Has(r) || !h.Class(r).Valid() || h.Size(r) > heap.Cells(all.End-r) {
			err = fmt.Errorf("the collector lists %#x, which is not an object", r)
			return
		}
		object := heap.Span{Start: r, End: r.Plus(h.Size(r))}
		if v.cells.Count(object) != 0 {
			err = fmt.Errorf("the object at %#x overlaps another", r)
		}
		v.cells.Set(object)
		v.objects.Set(heap.Span{Start: r, End: r + 1})
	})
	return err
}

// traverse numbers the reachable objects breadth first, and digests references by those numbers.
func (v *verifier) traverse() (g graph, err error) {
	clear(v.numbers)
	v.order = v.order[:0]
	v.rt.TrueRoots(func(root *heap.Ref) {
		if lost := v.reach(v.rt.Current(*root), &g); lost != nil && err == nil {
			err = fmt.Errorf("a root: %w", lost)
		}
	})
	for ; err == nil && g.objects < len(v.order); g.objects++ {
		err = v.visit(v.order[g.objects], &g)
	}
	return g, err
}

func (v *verifier) reach(r heap.Ref, g *graph) error {
	if r != 0 && v.numbers[r] == 0 {
		if !v.rt.Span.Has(r) || !v.objects.Has(r) {
			return fmt.Errorf("lost object: there is none at %#x", r)
		}
		v.order = append(v.order, r)
		v.numbers[r] = uint32(len(v.order))
	}
	g.add(uint64(v.numbers[r]))
	return nil
}

func (v *verifier) visit(r heap.Ref, g *graph) error {
	h := v.rt.Heap
	mark, class := *h.Mark(r), h.Class(r)
	if mark.Forwarded() || mark&heap.Stayed != 0 {
		return fmt.Errorf("the object at %#x still has the mark %#x of an evacuation", r, mark)
	}
	if v.checker != nil {
		if err := v.checker.CheckObject(r); err != nil {
			return fmt.Errorf("lost object at %#x: %w", r, err)
		}
	}
	g.add(uint64(mark & heap.Identity))
	g.add(uint64(class))

	first, end := h.Slots(r)
	for slot, last := r.Slot()+heap.FieldsOffset, r.Plus(h.Size(r)).Slot(); slot < last; slot += heap.RefBytes {
		value := *h.At(slot)
		if slot < first || slot >= end {
			g.add(uint64(value))
			continue
		}
		value = v.rt.Target(slot)
		err := v.reach(value, g)
		if err == nil && value != 0 && v.checker != nil {
			err = v.checker.CheckSlot(slot, value)
		}
		if err != nil {
			return fmt.Errorf("slot %d of the object at %#x: %w", (slot-first)/heap.RefBytes, r, err)
		}
	}
	return nil
}
