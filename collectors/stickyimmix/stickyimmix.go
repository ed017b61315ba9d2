package stickyimmix

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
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
	roomAfterFull int64
	fullIsDue     bool
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	space := markregion.New(rt)
	space.Log = slotlog.New(rt)
	space.Reserve(markregion.FirstSurvival)
	return &collector{Space: space, roomAfterFull: space.Room()}, nil
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	defer func() { c.Reserve(c.Survival()) }()
	if !request.Full && !c.fullIsDue {
		c.Run(results.Young, request.Cause, func(event *vm.Collection) { c.TraceNew(event, nil) })
		c.fullIsDue = c.Room() < c.roomAfterFull/4
		if r := c.Retry(request); r != 0 || request.Cells == 0 {
			return r
		}
	}
	r := c.Space.Collect(request)
	c.roomAfterFull, c.fullIsDue = c.Room(), false
	return r
}
