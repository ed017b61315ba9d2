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
	// now is what the present check has reached. After a collection, before is what was reachable as it began.
	now, before graph
	comparing   bool
	collections int
	name        func(heap.Ref) string
}

// New is for vm.Options.Verifier.
func New(rt *vm.Runtime) vm.Verifier { return NewNaming(rt, nil) }

// NewNaming is New for a program whose objects have names, which a failure then uses. An object's name
// is read before each collection, and may be empty.
func NewNaming(rt *vm.Runtime, name func(heap.Ref) string) vm.Verifier {
	v := &verifier{
		rt:      rt,
		objects: make(heap.Bitmap, rt.Blocks()),
		cells:   make(heap.Bitmap, rt.Blocks()),
		numbers: map[heap.Ref]uint32{},
		name:    name,
	}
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
	v.comparing = false
	v.check(c)
	v.now, v.before = v.before, v.now
}

func (v *verifier) After(c *vm.Collection) {
	v.comparing = true
	v.check(c)
	if v.rt.MovesBesideMutators() && v.rt.Traits().Moving != vm.Concurrently {
		v.fail(c, errors.New("loads will find objects moving, though the collector's traits say that it moves none concurrently"))
	}
	var moved int64
	for i, object := range v.now.objects {
		if object.ref != v.before.objects[i].ref {
			moved += object.size.Bytes()
		}
	}
	switch {
	case moved > 0 && v.rt.Traits().Moving == vm.Never:
		v.fail(c, errors.New("objects moved, though the collector's traits say that they never do"))
	case moved > c.CopiedBytes:
		v.fail(c, fmt.Errorf("%d bytes of objects moved, but CopiedBytes is %d", moved, c.CopiedBytes))
	}
}

func (v *verifier) fail(c *vm.Collection, err error) {
	when := "before"
	if v.comparing {
		when = "after"
	}
	cause := fmt.Sprintf("verification failed %s collection %d (%s, %s): %v", when, v.collections, c.Kind, c.Cause, err)
	panic(&vm.Failure{Status: results.Crash, Cause: cause})
}

func (v *verifier) check(c *vm.Collection) {
	err := v.listObjects()
	if err == nil {
		err = v.traverse()
	}
	if err != nil {
		v.fail(c, err)
	}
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
func (v *verifier) traverse() (err error) {
	clear(v.numbers)
	v.now = graph{objects: v.now.objects[:0]}
	v.rt.TrueRoots(func(root *heap.Ref) {
		if err == nil {
			err = v.reach(object{ref: v.rt.Current(*root), parent: fromRoot})
		}
	})
	v.now.roots = v.now.digest
	if err == nil && v.comparing && v.now.roots != v.before.roots {
		return errors.New("the reachable graph changed: a root became null, or two that differed are now the same")
	}
	for i := 0; err == nil && i < len(v.now.objects); i++ {
		err = v.visit(i)
		v.now.objects[i].digest = v.now.digest
		if err == nil && v.comparing && v.now.digest != v.before.objects[i].digest {
			err = v.about(i, errors.New("the reachable graph changed: an object has other contents or references"))
		}
	}
	return err
}

func (v *verifier) reach(o object) error {
	if o.ref != 0 && v.numbers[o.ref] == 0 {
		v.now.objects = append(v.now.objects, o)
		v.numbers[o.ref] = uint32(len(v.now.objects))
		if !v.rt.Span.Has(o.ref) || !v.objects.Has(o.ref) {
			return v.about(len(v.now.objects)-1, fmt.Errorf("lost object: there is none at %#x", o.ref))
		}
	}
	v.now.add(uint64(v.numbers[o.ref]))
	return nil
}

func (v *verifier) visit(i int) error {
	h, r := v.rt.Heap, v.now.objects[i].ref
	mark, class := *h.Mark(r), h.Class(r)
	v.now.objects[i].size = h.Size(r)
	if v.name != nil && !v.comparing {
		v.now.names = append(v.now.names, v.name(r))
	}
	if mark.Forwarded() || mark&heap.Stayed != 0 {
		return v.about(i, fmt.Errorf("the object at %#x still has the mark %#x of an evacuation", r, mark))
	}
	if v.checker != nil {
		if err := v.checker.CheckObject(r); err != nil {
			return v.about(i, fmt.Errorf("lost object at %#x: %w", r, err))
		}
	}
	v.now.add(uint64(mark & heap.Identity))
	v.now.add(uint64(class))

	first, end := h.Slots(r)
	for slot, last := r.Slot()+heap.FieldsOffset, r.Plus(h.Size(r)).Slot(); slot < last; slot += heap.RefBytes {
		if slot < first || slot >= end {
			v.now.add(uint64(*h.At(slot)))
			continue
		}
		target := object{ref: v.rt.Target(slot), parent: i, slot: uint32((slot - first) / heap.RefBytes)}
		if err := v.reach(target); err != nil {
			return err
		}
		if target.ref != 0 && v.checker != nil {
			if err := v.checker.CheckSlot(slot, target.ref); err != nil {
				return v.about(i, fmt.Errorf("slot %d of the object at %#x: %w", target.slot, r, err))
			}
		}
	}
	return nil
}
