package stickyimmix

import (
	"errors"

	"github.com/heaplab/heaplab/collectors/internal/markregion"
	"github.com/heaplab/heaplab/collectors/internal/slotlog"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "stickyimmix",
	Summary: "Immix whose marks stay, so that most collections trace only new objects",
	Purpose: "Immix that traces mostly new objects, with no copying nursery",
	Groups:  []settings.Group{settings.GroupWorkers, settings.GroupImmix},
	Traits:  vm.Traits{Moving: vm.InPauses},
	New:     newCollector,
}

type collector struct {
	*markregion.Space
	log *slotlog.Log

	roomAfterFull int64
	fullIsDue     bool
}

// local is a mutator's own state.
type local struct {
	*markregion.Allocator
	log *slotlog.Buffer
}

func localOf(t *vm.Thread) *local { return t.Local.(*local) }

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	space := markregion.New(rt)
	c := &collector{Space: space, log: slotlog.New(rt), roomAfterFull: space.Room()}
	c.Swept = func(block heap.Span) { c.log.Arm(block, c.Marks.Bitmap) }
	return c, nil
}

func (c *collector) Attach(t *vm.Thread) { t.Local = &local{c.NewAllocator(t), c.log.Open()} }

func (c *collector) Detach(t *vm.Thread) {
	localOf(t).Close()
	c.log.Close(localOf(t).log)
}

func (c *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	c.log.Store(t, localOf(t).log, slot, value)
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return localOf(t).Allocate(n) }

func (c *collector) Collect(request vm.Request) heap.Ref {
	allocator := localOf(request.Thread).Allocator
	if !request.Full && !c.fullIsDue {
		c.Space.Collect(results.Young, request.Cause, func(event *vm.Collection) {
			c.TraceNew(event, c.log.Buffers)
			c.log.Rearm()
			c.log.Clear()
		})
		c.fullIsDue = c.Room() < c.roomAfterFull/4
		if r := allocator.Retry(request); r != 0 || request.Cells == 0 {
			return r
		}
	}
	r := c.CollectFull(request, allocator)
	c.log.Clear()
	c.roomAfterFull, c.fullIsDue = c.Room(), false
	return r
}

// CheckObject implements vm.Checker. An object that a trace missed is already not among Objects.
func (c *collector) CheckObject(heap.Ref) error { return nil }

// CheckSlot implements vm.Checker.
func (c *collector) CheckSlot(slot heap.Slot, target heap.Ref) error {
	switch {
	case !c.Marks.Has(slot.Cell()):
		return nil
	case c.log.Escapes(slot):
		return errors.New("stores into it would pass the barrier unseen")
	case !c.Marks.Has(target) && c.log.Unlogged.Has(slot):
		return errors.New("lost object: it refers from old to new, but is not logged")
	}
	return nil
}

func (c *collector) Report(trial *results.Trial) {
	c.Space.Report(trial)
	*trial.Heap.SideTableBytes += c.log.PeakBytes()
}
