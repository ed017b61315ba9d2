// Package epsilon allocates and never collects. It shows what allocation alone costs.
//
// Threads carve TLABs from one bump space. There is no barrier and there are no phases. When the
// space is full the trial is out of memory; explicit and forced collections do nothing.
//
// Departure: TLABs follow the common rules, not those of HotSpot's Epsilon, which grows them
// elastically. A warm-up's memory is given back, since nothing can refer to it.
//
// Source: JEP 318.
package epsilon

import "github.com/heaplab/heaplab/gc"

// Info is the collector's entry in the list.
var Info = gc.Define(gc.Plan{
	Name:          "epsilon",
	Summary:       "Never collects: the cost of allocation alone",
	Purpose:       "A baseline: what the work costs with no collection",
	NeverCollects: true,
	New:           func(h *gc.Heap) gc.Collector { return collector{h.NewSpace(gc.Objects, 1)} },
})

type collector struct{ space *gc.Space }

func (c collector) Allocate(t *gc.Thread, n gc.Cells) gc.Ref { return c.space.Allocate(t, n) }

func (c collector) Collect(request gc.Request) gc.Ref {
	if request.AfterWarmup {
		c.space.Clear()
	}
	return 0
}
