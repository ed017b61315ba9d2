package stickyimmix

import (
	"errors"
	"sync/atomic"

	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// slotSet has a bit for each slot of the heap.
type slotSet []uint32

const wordBytes = 32 * heap.RefBytes

func newSlotSet(rt *vm.Runtime) slotSet {
	return vm.Table[uint32](rt, int(rt.Span.End.Slot()/wordBytes))
}

func (s slotSet) locate(slot heap.Slot) (word *uint32, bit uint32) {
	return &s[slot/wordBytes], 1 << (slot % wordBytes / heap.RefBytes)
}

// add reports whether the slot is new to the set. Of threads that add it at once, one gets true.
func (s slotSet) add(slot heap.Slot) bool {
	word, bit := s.locate(slot)
	return atomic.LoadUint32(word)&bit == 0 && atomic.OrUint32(word, bit)&bit == 0
}

// StoreSlow implements vm.SlowStorer with the logging barrier.
func (c *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	heap.StoreRef(t.At(slot), value)
	if value != 0 && c.Marks.Has(slot.Cell()) && c.rt.Chaos.Fault != vm.FaultNoCardMark && c.logged.add(slot) {
		own := localOf(t)
		own.log = append(own.log, slot)
	}
}

// clearLogs makes the next store into each logged slot log it again. The world must be stopped.
func (c *collector) clearLogs() {
	for _, log := range c.logs {
		for _, slot := range log {
			word, _ := c.logged.locate(slot)
			*word = 0
		}
	}
	c.logs = nil
}

// setFilter lets stores pass in the cards of s that have nothing old. A card is one word of the marks.
func (c *collector) setFilter(s heap.Span) {
	marks := c.Marks.Bitmap[s.Start/cards.Cells : s.End/cards.Cells]
	filter := c.filter[s.Start/cards.Cells:][:len(marks)]
	for i, word := range marks {
		var card byte
		if word == 0 {
			card = vm.CardDirty
		}
		filter[i] = card
	}
}

// CheckObject implements vm.Checker. An object that a trace missed is already not among Objects.
func (c *collector) CheckObject(heap.Ref) error { return nil }

// CheckSlot implements vm.Checker.
func (c *collector) CheckSlot(slot heap.Slot, target heap.Ref) error {
	word, bit := c.logged.locate(slot)
	switch {
	case !c.Marks.Has(slot.Cell()):
		return nil
	case c.filter.IsDirty(slot):
		return errors.New("stores into it would pass the barrier unseen")
	case !c.Marks.Has(target) && *word&bit == 0:
		return errors.New("lost object: it refers from old to new, but is not logged")
	}
	return nil
}
