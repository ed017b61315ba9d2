package shenandoah

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/vm"
)

// updater gathers the slots that refer into the collection set, so that their targets are prefetched together.
type updater struct {
	*collector
	slots [gang.Batch]heap.Slot
	n     int
}

func (u *updater) scan(first, end heap.Slot) {
	h, moving := u.rt.Heap, u.moving
	for slot := first; slot < end; slot += heap.RefBytes {
		if moving[heap.LoadRef(h.At(slot))>>vm.MovingShift] == 0 {
			continue
		}
		u.slots[u.n] = slot
		u.n++
		if u.n == len(u.slots) {
			u.flush()
		}
	}
}

func (u *updater) flush() {
	h := u.rt.Heap
	heap.PrefetchTargets(h.Base, u.slots[:u.n])
	for _, slot := range u.slots[:u.n] {
		if r := heap.LoadRef(h.At(slot)); u.isMoving(r) {
			mend(h.At(slot), r, u.resolve(r))
		}
	}
	u.n = 0
}

// update points the slots of a region at the copies, up to its updateTop. Mutators may be running.
func (c *collector) update(r *region.Region) {
	h, u := c.rt.Heap, updater{collector: c}
	if r.Kind == region.Humongous {
		first, end := h.Slots(r.Object.Start)
		u.scan(max(first, r.Start.Slot()), min(end, r.End.Slot()))
	} else {
		c.liveRuns(r, c.updateTops[r.Number], func(run heap.Span) {
			for object := run.Start; object < run.End; {
				class, size := h.Parse(object)
				if first, end := h.SlotsAs(object, class); first < end {
					u.scan(first, end)
				}
				object = object.Plus(size)
			}
		})
	}
	u.flush()
	c.updateTops[r.Number] = 0
}

// updateConcurrently passes over all that was allocated since Final Mark, which can hold only copies.
func (c *collector) updateConcurrently(t *background.Thread) {
	for i := range c.Regions {
		if r := &c.Regions[i]; c.updateTops[r.Number] != 0 {
			work := heap.Cells(c.updateTops[r.Number] - r.Start)
			c.update(r)
			c.pacer.earn(work)
			t.Poll()
		}
	}
}

// updateStopped finishes the update on all workers. Mutators that found copying disabled may have
// stored originals anywhere, so an update that has not begun covers everything.
func (c *collector) updateStopped(event *vm.Collection, setIsEmptied bool) {
	if c.stage == evacuating {
		for r := range c.Tenured() {
			if !c.isMoving(r.Start) || !setIsEmptied {
				c.updateTops[r.Number] = r.Used().End
			}
		}
	}
	c.gang.Each(len(c.Regions), func(_, i int) {
		if r := &c.Regions[i]; c.updateTops[r.Number] != 0 {
			c.update(r)
		}
	})
	event.Phase("Update references", c.gang.Size())
}

func (c *collector) updateRoots(event *vm.Collection) {
	c.rt.Roots(func(root *heap.Ref) { *root = c.rt.Current(*root) })
	event.Phase("Update roots", 1)
}

// finishUpdate follows the update of every region, with the world stopped.
func (c *collector) finishUpdate(event *vm.Collection) {
	c.updateRoots(event)
	for _, r := range c.set {
		c.Assign(r.Number, region.Trash)
	}
}
