package generational

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// With less than this free in old, Serial follows a young collection with a full one.
const minOldFreeBytes = 10000

// Allocate implements vm.Collector.
func (g *Heap) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if r := t.Refill(g.Eden, n); r != 0 {
		return r
	}
	if g.belongsInOld(n) {
		return g.Old.Allocate(t, n)
	}
	if r := g.Eden.Take(&t.Shared, n, n).Start; r != 0 || !g.crowded {
		return r
	}
	return g.AllocateAnywhere(t, n)
}

func (g *Heap) belongsInOld(n heap.Cells) bool {
	return n > g.Eden.Cells() || g.pretenure > 0 && n >= g.pretenure
}

// AllocateAnywhere tries every space that may hold objects.
func (g *Heap) AllocateAnywhere(t *vm.Thread, n heap.Cells) heap.Ref {
	if r := g.Eden.Take(&t.Shared, n, n).Start; r != 0 {
		return r
	}
	if g.crowded {
		if r := g.From.Take(&t.Shared, n, n).Start; r != 0 {
			return r
		}
	}
	return g.Old.Allocate(t, n)
}

// YoungIsSafe reports whether a young collection can be expected to succeed.
func (g *Heap) YoungIsSafe() bool {
	return g.To.Used().Empty() && g.Guarantee.Holds(g.Old.FreeBytes(), g.YoungUsed())
}

// Collect implements vm.Collector with Serial's ladder: a young collection, a full one, a full one
// that leaves no gaps, and then out of memory.
func (g *Heap) Collect(request vm.Request) heap.Ref {
	t, n := request.Thread, request.Cells
	if !request.Full {
		if g.crowded || !g.YoungIsSafe() {
			g.Guarantee.Record(0) // so that the estimate decays, and young collections get another try
		} else if g.CollectYoung(request.Cause) && g.Old.FreeBytes() >= minOldFreeBytes {
			if r := g.allocateWhereItBelongs(request); r != 0 || n == 0 {
				return r
			}
		}
	}
	for prefix := g.SerialPrefix(); ; prefix = nil {
		g.CollectFull(request.Cause, prefix)
		g.crowded = !g.Eden.Used().Empty() && !g.YoungIsSafe()
		if n == 0 {
			return 0
		}
		if r := g.allocateWhereItBelongs(request); r != 0 {
			return r
		}
		if r := g.AllocateAnywhere(t, n); r != 0 || prefix == nil {
			return r
		}
	}
}

func (g *Heap) allocateWhereItBelongs(request vm.Request) heap.Ref {
	if g.belongsInOld(request.Cells) {
		return g.Old.Allocate(request.Thread, request.Cells)
	}
	return request.TakeFrom(g.Eden)
}
