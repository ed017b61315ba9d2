package stickyimmix

import (
	"sync"

	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/markregion"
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
	Traits:  vm.Traits{Moves: true},
	New:     newCollector,
}

type collector struct {
	*markregion.Space
	rt *vm.Runtime
	// filter is the barrier's table, in which vm.CardDirty means that the card has nothing old.
	filter cards.Table
	logged slotSet

	mu   sync.Mutex
	logs [][]heap.Slot // of the threads that have exited; in a pause, of all

	roomAfterFull    int64
	fullIsDue        bool
	youngCollections int64
}

// local is a mutator's own state.
type local struct {
	*markregion.Allocator
	log []heap.Slot
}

func localOf(t *vm.Thread) *local { return t.Local.(*local) }

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	space := markregion.New(rt)
	c := &collector{Space: space, rt: rt, filter: cards.NewTable(rt), logged: newSlotSet(rt), roomAfterFull: space.Room()}
	c.Swept = c.setFilter
	c.filter.DirtyAll(rt.Span)
	rt.SetBarrier(c.filter.Barrier(true))
	return c, nil
}

func (c *collector) Attach(t *vm.Thread) { t.Local = &local{Allocator: c.NewAllocator(t)} }

func (c *collector) Detach(t *vm.Thread) {
	localOf(t).Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if log := localOf(t).log; len(log) > 0 {
		c.logs = append(c.logs, log)
	}
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref { return localOf(t).Allocate(n) }

func (c *collector) Collect(request vm.Request) heap.Ref {
	for _, t := range c.rt.Threads() {
		own := localOf(t)
		c.logs = append(c.logs, own.log)
		own.log = own.log[:0]
	}
	defer c.clearLogs()

	allocator := localOf(request.Thread).Allocator
	if !request.Full && !c.fullIsDue {
		c.CollectYoung(request.Cause, c.logs)
		c.youngCollections++
		c.fullIsDue = c.Room() < c.roomAfterFull/4
		if r := allocator.Retry(request); r != 0 || request.Cells == 0 {
			return r
		}
	}
	r := c.CollectFull(request, allocator)
	c.roomAfterFull, c.fullIsDue = c.Room(), false
	return r
}

func (c *collector) ResetFigures() {
	c.Space.ResetFigures()
	c.youngCollections = 0
}

func (c *collector) Report(trial *results.Trial) {
	c.Space.Report(trial)
	trial.GC.Young = new(c.youngCollections)
}
