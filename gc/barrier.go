package gc

import "github.com/heaplab/heaplab/internal/parts/slotlog"

// SlotLog is a write barrier, and what it remembers. Every store tests one bit inline, and the first
// store into a watched slot since the last Drain adds that slot to the log.
type SlotLog struct {
	h   *Heap
	log *slotlog.Log
}

// NewSlotLog turns the barrier on, with no slot watched. A heap has one log.
func (h *Heap) NewSlotLog() *SlotLog {
	if h.log != nil {
		panic("gc: the heap has a SlotLog already")
	}
	h.log = &SlotLog{h, slotlog.New(h.rt)}
	return h.log
}

// Watch logs stores into a span from now on, whatever objects come to lie there. It is for Plan.New, or
// for a stopped world.
func (l *SlotLog) Watch(s Span) { l.log.Unlogged.Set(s.Start.Slot(), s.End.Slot()) }

// Drain visits each logged slot, with what it held before its first store, and empties the log. The
// slots stay watched. Drain it before watched objects move, with the world stopped.
func (l *SlotLog) Drain(visit func(slot *Ref, former Ref)) {
	for _, buffer := range l.log.Buffers {
		for i, slot := range buffer.Slots {
			visit(l.h.objects.At(slot), buffer.Former[i])
		}
	}
	l.log.Rearm()
	l.log.Clear()
}
