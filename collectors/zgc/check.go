package zgc

import (
	"errors"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Faults that break the invariants 5 to 10, to show that the checks find them.
const (
	FaultYoungTableFirst      vm.Fault = "young-table-first"
	FaultNoRemap              vm.Fault = "no-remap"
	FaultOldSlotsUnlogged     vm.Fault = "old-slots-unlogged"
	FaultYoungSlotsUnlogged   vm.Fault = "young-slots-unlogged"
	FaultOldTargetsUnmarked   vm.Fault = "old-targets-unmarked"
	FaultOldTargetsRemembered vm.Fault = "old-targets-remembered"
)

func (c *collector) dropsLog(slot heap.Slot) bool {
	switch c.rt.Chaos.Fault {
	case FaultOldSlotsUnlogged:
		return c.pageOf(slot.Cell()).isOld()
	case FaultYoungSlotsUnlogged:
		return !c.pageOf(slot.Cell()).isOld()
	}
	return false
}

// Decode implements vm.Decoder.
func (c *collector) Decode(slot heap.Slot) heap.Ref {
	raw := *c.h.At(slot)
	r := raw & addressBits
	if !c.rt.Span.Has(r) || raw == r|c.colour {
		return r
	}
	if f := c.tableFor(slot, raw); f != nil && f.find(r) != 0 {
		return f.find(r)
	}
	return r
}

// CheckObject implements vm.Checker.
func (c *collector) CheckObject(r heap.Ref) error {
	if p := c.pageOf(r); c.generationOf(p).phase != marking && !c.allocating(p) && !c.marks.Has(r) {
		return errors.New("it is reachable, but concurrent marking missed it")
	}
	return nil
}

// CheckSlot implements vm.Checker.
func (c *collector) CheckSlot(slot heap.Slot, target heap.Ref) error {
	holder := c.pageOf(slot.Cell())
	inOld, intoYoung := holder.isOld(), !c.pageOf(target).isOld()
	wrong := (*c.h.At(slot) ^ c.colour) & vm.ColourBits
	remembered := inOld && !(c.unlogged.Has(slot) && c.previous.Has(slot))
	switch {
	case c.old.phase == marked && wrong&oldParity != 0,
		c.young.phase == marked && wrong&youngParity != 0 && (intoYoung || !inOld):
		return errors.New("marking did not heal it, so the next flip would make it look good")
	case remembered && wrong == vm.ColourBits:
		return errors.New("it is remembered, and wrong in both parities")
	case inOld && intoYoung && !remembered && !c.remembersLater:
		return errors.New("lost object: it refers from old to young, but is not remembered")
	}
	return nil
}
