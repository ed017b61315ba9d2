package zgc

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	addressBits          = ^vm.ColourBits
	youngParity heap.Ref = 1 << 30
	oldParity   heap.Ref = 1 << 31
)

func (c *collector) setBarrier() {
	c.rt.SetBarrier(vm.Barrier{Store: vm.SlotLogging, Unlogged: c.unlogged, Coloured: true, Colour: c.colour})
}

// tableFor returns the table that says where the target of a slot with a wrong colour went, if it moved.
func (c *collector) tableFor(slot heap.Slot, raw heap.Ref) *forwarding {
	g, wrong := c.number(raw&addressBits), raw^c.colour
	switch {
	case wrong&oldParity == 0:
		return c.young.tables[g].Load()
	case wrong&youngParity == 0, c.pageOf(slot.Cell()).isOld() && c.rt.Chaos.Fault != FaultYoungTableFirst:
		return c.old.tables[g].Load()
	}
	return cmp.Or(c.young.tables[g].Load(), c.old.tables[g].Load())
}

// load is the load barrier, for a thread that is running. t is nil on the concurrent thread.
func (c *collector) load(t *vm.Thread, slot heap.Slot) heap.Ref {
	raw := heap.LoadRef(c.h.At(slot))
	if r := raw & addressBits; r == 0 || raw == r|c.colour {
		return r
	}
	return c.heal(t, slot, raw)
}

func (c *collector) heal(t *vm.Thread, slot heap.Slot, raw heap.Ref) heap.Ref {
	r := raw & addressBits
	if f := c.tableFor(slot, raw); f != nil {
		r = c.relocate(t, f, r)
	}
	// Whoever has changed the slot has left the good colour in it.
	atomic.CompareAndSwapUint32((*uint32)(c.h.At(slot)), uint32(raw), uint32(r|c.colour))
	return r
}

// LoadSlow implements vm.SlowLoader.
func (c *collector) LoadSlow(t *vm.Thread, slot *heap.Ref, raw heap.Ref) heap.Ref {
	return c.heal(t, heap.Slot(uintptr(unsafe.Pointer(slot))-uintptr(c.h.Base)), raw)
}

// StoreSlow implements vm.SlowStorer. The slot is read before its bit is cleared, since from then on
// another thread may overwrite it unseen.
func (c *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	var former heap.Ref
	if c.young.phase == marking || c.old.phase == marking {
		former = c.load(t, slot)
		c.rt.Jitter()
	}
	if c.unlogged.Claim(slot) && former != 0 && c.generationOf(c.pageOf(former)).phase == marking && !c.dropsLog(slot) {
		t.LogOverwritten(former)
	}
	heap.StoreRef(c.h.At(slot), value|c.colour)
}

// Overwritten implements vm.SATBMarker.
func (c *collector) Overwritten(_ *vm.Thread, refs []heap.Ref) { c.log.Add(refs) }
