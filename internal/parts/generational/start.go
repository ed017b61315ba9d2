package generational

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Start is the first thing that Collect calls. In the first pause of a run, it leaves a heap that
// can grow as a benchmark finds it on a JVM, after the System.gc() that precedes the work: old holds
// the JVM's own objects, one full collection is counted, and Serial has sized young once. Every later
// size derives from these, so they move the counts of a small heap by a tenth.
//
// It returns the cells requested if Eden has gained the room.
func (g *Heap) Start(request vm.Request) heap.Ref {
	if request.AfterWarmup {
		g.started = false // all roots have been dropped
		return 0
	}
	if g.started || g.Runtime.WholeJVM || !g.Bounds.Grows() {
		return 0
	}
	g.started = true
	g.fulls = max(g.fulls, 1)
	g.addOwnObjects(request.Thread)
	if g.sizer == nil {
		return 0
	}
	eden := g.Eden.Span
	g.resizeYoung(g.oldCommitted.Bytes())
	if g.Eden.Span == eden || g.belongsInOld(request.Cells) {
		return 0
	}
	return request.TakeFrom(g.Eden)
}

// addOwnGarbage is for an Eden that is still empty.
func (g *Heap) addOwnGarbage() {
	if g.Runtime.WholeJVM {
		return
	}
	g.Eden.SetTop(g.Eden.Start.Plus(heap.CellsOf(g.Bounds.Startup().Garbage)))
	g.Runtime.Heap.Fill(g.Eden.Used())
}

// addOwnObjects puts one live array in old, in place of the many that a JVM has.
func (g *Heap) addOwnObjects(t *vm.Thread) {
	length := uint32(g.Bounds.Startup().Live)
	if length == 0 {
		return
	}
	n := t.ArrayCells(heap.ByteArray, length)
	r := g.Old.Allocate(t, n)
	if r == 0 {
		return // the workload has already filled old with large objects
	}
	t.Zero(heap.Span{Start: r, End: r.Plus(n)})
	t.Format(r, heap.ByteArray, length)
	g.Placed(t, r)
	g.Runtime.AddGlobal(r)
}
