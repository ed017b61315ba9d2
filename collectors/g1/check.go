package g1

import (
	"errors"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/cards"
)

// CheckSlot implements vm.Checker: a pause must be able to find every reference from old that it needs.
func (g *collector) CheckSlot(slot heap.Slot, target heap.Ref) error {
	cell := slot.Cell()
	if g.Of(cell).Kind.IsYoung() {
		return nil
	}
	missing := g.role(target) &^ g.role(cell) &^ g.remembered[cell/cards.Cells]
	switch {
	case missing == 0 || g.dirty.IsDirty(slot):
		return nil
	case missing&anyGroup == 0:
		return errors.New("lost object: it refers from old to a young or humongous region, but its card is clean")
	case g.cycle.stage == rebuilding:
		return nil
	}
	return errors.New("lost object: it refers into a candidate region, but its card is in no remembered set")
}
