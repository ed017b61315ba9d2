package g1

import (
	"github.com/heaplab/heaplab/collectors/internal/satb"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Attach implements vm.Tender.
func (g *collector) Attach(t *vm.Thread) { t.Local = new(satb.Buffer) }

// Detach implements vm.Tender.
func (g *collector) Detach(t *vm.Thread) { g.cycle.log.Close(t.Local.(*satb.Buffer)) }

// StoreSlow implements vm.SlowStorer with both barriers. Stores into young regions never get here.
func (g *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	marking := g.cycle.stage == marking
	if marking {
		lost := heap.LoadRef(t.At(slot))
		if g.inSnapshot(lost) && g.rt.Chaos.Fault != vm.FaultNoMarkingBarrier {
			g.cycle.log.Log(t.Local.(*satb.Buffer), lost)
		}
	}
	heap.StoreRef(t.At(slot), value)
	if g.role(value)&^g.role(slot.Cell()) == 0 || g.rt.Chaos.Fault == vm.FaultNoCardMark {
		return
	}
	g.dirty.Dirty(slot)
	if !marking {
		g.filter.Dirty(slot) // only pauses clean cards, so later stores here have nothing to add
	}
}
