package refcount

import (
	"fmt"
	"math/bits"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

func (c *collector) mustCheck() {
	if err := c.check(); err != nil {
		panic(&vm.Failure{Status: results.Crash, Cause: fmt.Sprintf("verification of the reference counts failed: %v", err)})
	}
}

// check counts every reference afresh, at the end of a pause, and compares the collector's state with that.
func (c *collector) check() (err error) {
	fail := func(format string, args ...any) {
		if err == nil {
			err = fmt.Errorf(format, args...)
		}
	}
	h, references := c.rt.Heap, map[heap.Ref]int64{}
	c.rt.TrueRoots(func(root *heap.Ref) { references[*root]++ })
	slots, cells := 0, heap.Cells(0)
	c.space.counted(func(r heap.Ref) {
		cells += h.Size(r)
		for slot, end := h.Slots(r); slot < end; slot += heap.RefBytes {
			slots++
			if target := *h.At(slot); target != 0 {
				references[target]++
			}
			if !c.log.Unlogged.Has(slot) {
				fail("a store to the object at %#x would not be logged", r)
			}
		}
	})
	c.space.counted(func(r heap.Ref) {
		mark := *h.Mark(r)
		if count := int64(mark>>countShift) + c.counts.spills[r]*spillUnit; count != references[r] || count == 0 {
			fail("the object at %#x has a count of %d, and %d references", r, count, references[r])
		}
		if mark&(rooted|onTrial) != 0 || (mark&suspect != 0) != c.counts.suspects.Has(r) {
			fail("the object at %#x has stale flags in its mark %#x", r, mark)
		}
		delete(references, r)
	})
	for r := range references {
		fail("lost object: %#x is referred to, but free", r)
	}
	for _, word := range c.log.Unlogged {
		slots -= bits.OnesCount64(word)
	}
	if slots != 0 {
		fail("%d slots are unlogged that belong to no object", -slots)
	}
	if cells != c.space.usedCells {
		fail("objects take %d cells, but %d are accounted for", cells, c.space.usedCells)
	}
	return err
}
