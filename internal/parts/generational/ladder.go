package generational

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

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
	return g.allocateAnywhere(t, n)
}

func (g *Heap) belongsInOld(n heap.Cells) bool {
	return n > g.Eden.Cells() || g.pretenure > 0 && n >= g.pretenure
}

// allocateAnywhere tries every space that may hold objects.
func (g *Heap) allocateAnywhere(t *vm.Thread, n heap.Cells) heap.Ref {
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

// AllocateOrGrow tries every space, and then grows old if that would help. The world must be stopped.
func (g *Heap) AllocateOrGrow(t *vm.Thread, n heap.Cells) heap.Ref {
	r := g.allocateAnywhere(t, n)
	if r == 0 && g.OldUsed()+n.Bytes() <= g.OldSpan.Bytes() && g.GrowOld(n.Bytes()) {
		return g.Old.Allocate(t, n)
	}
	return r
}

// YoungIsSafe reports whether a young collection can be expected to succeed.
func (g *Heap) YoungIsSafe() bool {
	return g.To.Used().Empty() && g.Guarantee.Holds(g.PromotionRoom(), g.YoungUsed())
}

// Collect implements vm.Collector with Serial's ladder: a young collection, a full one, growth, a
// full one that leaves no gaps, and then out of memory.
func (g *Heap) Collect(request vm.Request) heap.Ref {
	t, n := request.Thread, request.Cells
	if r := g.Start(request); r != 0 {
		return r
	}
	g.oldAtPause = g.oldCommitted.Bytes()
	if !request.Full && g.youngSuffices(request.Cause) {
		if r := g.allocateWhereItBelongs(request); r != 0 || n == 0 {
			return r
		}
		if g.Bounds.Release >= policy.JDK25 {
			if r := g.AllocateOrGrow(t, n); r != 0 {
				return r
			}
		}
	}
	for prefix := g.SerialPrefix(); ; prefix = nil {
		oldBefore := g.oldCommitted
		g.CollectFull(request.Cause, prefix)
		g.crowded = !g.Eden.Used().Empty() && !g.YoungIsSafe()
		if n == 0 {
			return 0
		}
		if r := g.allocateWhereItBelongs(request); r != 0 {
			return r
		}
		r := g.AllocateOrGrow(t, n)
		if r != 0 || prefix == nil && g.oldCommitted.End <= oldBefore.End {
			return r
		}
	}
}

// youngSuffices tries a young collection, and reports whether no full one has to follow.
func (g *Heap) youngSuffices(cause string) bool {
	if g.crowded || !g.YoungIsSafe() {
		if g.Bounds.Release < policy.JDK25 {
			g.Guarantee.Record(0) // so that the estimate decays, and young collections get another try
		}
		return false
	}
	if !g.CollectYoung(cause) {
		return false
	}
	if _, ok := g.Old.(Concurrent); ok { // it has cycles to answer its growth with
		return !g.sizer.FullFollowsYoung(g.OldUsed(), g.OldSpan.Bytes(), g.OldSpan.Bytes())
	}
	return !g.sizer.FullFollowsYoung(g.OldUsed(), g.oldCommitted.Bytes(), g.oldAtPause)
}

func (g *Heap) allocateWhereItBelongs(request vm.Request) heap.Ref {
	if g.belongsInOld(request.Cells) {
		return g.Old.Allocate(request.Thread, request.Cells)
	}
	return request.TakeFrom(g.Eden)
}
