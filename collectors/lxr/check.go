package lxr

import (
	"errors"
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// CheckObject implements vm.Checker.
func (c *collector) CheckObject(r heap.Ref) error {
	if c.backup.stage == sweeping && c.backup.rest.Has(r) && !c.backup.marks.Has(r) {
		return errors.New("it is reachable, but concurrent marking missed it")
	}
	return nil
}

func (c *collector) mustCheck() {
	if err := c.check(); err != nil {
		panic(&vm.Failure{Status: results.Crash, Cause: fmt.Sprintf("verification of the reference counts failed: %v", err)})
	}
}

// check counts afresh the references as the last pause left them. The lazy work must be done.
func (c *collector) check() (err error) {
	h, former, references := c.rt.Heap, map[heap.Slot]heap.Ref{}, map[heap.Ref]uint32{}
	for _, b := range c.Log.Buffers {
		for i, slot := range b.Slots {
			former[slot] = b.Former[i]
		}
	}
	for _, r := range c.roots {
		references[r]++
	}
	strays := c.counts.inUse(c.rt.Span)
	c.Marked(func(r heap.Ref) {
		strays--
		if c.counts.of(r) == 0 {
			err = fmt.Errorf("the mature object at %#x has no count", r)
		}
		for slot, end := h.Slots(r); slot < end; slot += heap.RefBytes {
			target, logged := former[slot]
			if !logged {
				target = *h.At(slot)
			}
			if logged == c.Log.Unlogged.Has(slot) {
				err = fmt.Errorf("a slot of the object at %#x is both logged and unlogged, or neither", r)
			}
			references[target]++
		}
	})
	delete(references, 0)
	c.Marked(func(r heap.Ref) {
		if count := c.counts.of(r); count < min(stuck, references[r]) || c.exact && count != stuck && count != references[r] {
			err = fmt.Errorf("the object at %#x has a count of %d, and %d references", r, count, references[r])
		}
		delete(references, r)
	})
	for r := range references {
		return fmt.Errorf("lost object: %#x is referred to, but has no count", r)
	}
	if err == nil && strays != 0 {
		err = fmt.Errorf("%d counts belong to no object", strays)
	}
	return err
}
