package generational

import (
	"fmt"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
)

// OldCommitted returns the part of OldSpan that old has now. Only pauses and a collector's own
// thread may ask, since only they change it.
func (g *Heap) OldCommitted() heap.Span { return g.oldCommitted }

// OldUsed returns the bytes in old.
func (g *Heap) OldUsed() int64 { return g.oldCommitted.Bytes() - g.Old.FreeBytes() }

// PromotionRoom returns the bytes that the promotion guarantee counts on.
func (g *Heap) PromotionRoom() int64 {
	return g.Bounds.PromotionRoom(g.OldUsed(), g.oldCommitted.Bytes())
}

// GrowOld adds at least so many bytes to old, or all that are left, and reports whether there were
// any. Workers may call it at the same time.
func (g *Heap) GrowOld(bytes int64) bool {
	g.growing.Lock()
	defer g.growing.Unlock()
	capacity := g.oldCommitted.Bytes()
	return g.growOldTo(g.Bounds.OldToHold(capacity+bytes, capacity))
}

// GrowAfterSweep restores old's share of free space after a concurrent cycle.
func (g *Heap) GrowAfterSweep() {
	g.growOldTo(g.sizer.OldAfterSweep(g.OldUsed(), g.oldCommitted.Bytes()))
}

func (g *Heap) growOldTo(bytes int64) bool {
	added := heap.Span{Start: g.oldCommitted.End}
	g.commit(&g.oldCommitted, bytes)
	added.End = g.oldCommitted.End
	if added.Empty() {
		return false
	}
	g.Old.Grown(added)
	return true
}

// commit moves the end of a generation, and takes or gives back the memory between.
func (g *Heap) commit(generation *heap.Span, bytes int64) {
	end := generation.Start.Plus(heap.CellsOf(bytes))
	if end > generation.End {
		g.Runtime.Commit(heap.Span{Start: generation.End, End: end})
	} else if end < generation.End {
		g.Runtime.Release(heap.Span{Start: end, End: generation.End})
	}
	generation.End = end
}

// Layout returns where the spaces of young lie.
func (g *Heap) Layout() policy.Layout {
	extent := func(space *allocators.Bump) policy.Extent {
		start := heap.Cells(space.Start - g.YoungSpan.Start).Bytes()
		return policy.Extent{Start: start, End: start + space.Bytes()}
	}
	return policy.Layout{Young: g.youngCommitted.Bytes(), Eden: g.Eden.Bytes(), From: extent(g.From), To: extent(g.To)}
}

// Arrange gives young a layout, with the world stopped. A space that moves must be empty.
func (g *Heap) Arrange(l policy.Layout) {
	place := func(space *allocators.Bump, at policy.Extent) {
		start := g.YoungSpan.Start.Plus(heap.CellsOf(at.Start))
		if start != space.Start {
			space.Reset(heap.Span{Start: start})
		}
		space.End = start.Plus(heap.CellsOf(at.Bytes()))
	}
	g.commit(&g.youngCommitted, l.Young)
	place(g.Eden, policy.Extent{End: l.Eden})
	place(g.From, l.From)
	place(g.To, l.To)
}

// Resized adds a change of size to what a collection decided, unless there was none.
func Resized(event *vm.Collection, space string, from, to int64, reason string) {
	if from != to {
		decision := fmt.Sprintf("%s %s to %s: %s", space, units.Size(from), units.Size(to), reason)
		event.Decisions = append(event.Decisions, decision)
	}
}

// applyFreeRatios is Serial's AfterFull.
func (g *Heap) applyFreeRatios(event *vm.Collection, oldUsed int64) (oldBytes int64) {
	before := g.oldCommitted.Bytes()
	oldBytes = g.sizer.OldAfterFull(oldUsed, before, g.oldAtPause)
	Resized(event, "old", before, oldBytes, fmt.Sprintf("%d%% of it was free", 100-100*oldUsed/before))
	g.followOld(event, oldBytes)
	return oldBytes
}

func (g *Heap) followOld(event *vm.Collection, oldBytes int64) {
	before := g.youngCommitted.Bytes()
	g.resizeYoung(oldBytes)
	Resized(event, "young", before, g.youngCommitted.Bytes(), "it follows old")
}

// resizeYoung keeps young in proportion to old. The survivor spaces move, so they must be empty.
func (g *Heap) resizeYoung(oldBytes int64) {
	const mainThread = 1
	now, edenUsed := g.youngCommitted.Bytes(), g.Eden.Used().Bytes()
	young := g.sizer.YoungFor(oldBytes, len(g.Runtime.Threads())+mainThread)
	movable := g.From.Used().Empty() && g.To.Used().Empty()
	if !movable || young == now || young < now && edenUsed > 0 {
		return
	}
	sizes := g.Bounds.Divide(young, oldBytes)
	if sizes.Eden < edenUsed { // rounding gave the survivor spaces more than young gained
		sizes.Survivor -= policy.SerialAlignment
		sizes.Eden = young - 2*sizes.Survivor
	}
	g.Arrange(sizes.Layout())
}
