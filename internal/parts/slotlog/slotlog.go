// Package slotlog is the field-logging barrier: between two pauses, it logs each slot of an old object
// that is stored into, once, with the target that the slot had at the first of them.
//
// Each slot has an unlogged bit, which only pauses set. A store that finds it set reads the slot, clears
// the bit atomically, and logs what it read if the bit was still set. No thread stores until the bit is
// clear, so the one thread that logs has read what the pause left, whoever stores last.
//
// Sources: Levanoni and Petrank (2001); Blackburn, "Design and Analysis of Field-Logging Write
// Barriers" (2019).
package slotlog

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Step is how many entries a thread logs before it adds them to the shared count.
const Step = 128

// bufferEntries is the most that a buffer holds. Letting one grow would leave as much again as garbage.
const bufferEntries = 32 * Step

// Buffer is a part of the log: a thread's newest entries, or some that it has set aside.
type Buffer struct {
	Slots []heap.Slot
	// Former has each slot's target before the first store.
	Former []heap.Ref
	_      [64]byte
}

// Log is all the buffers. Apart from Open, Close, Store and Len, it needs the world stopped.
type Log struct {
	Unlogged heap.SlotBitmap
	Buffers  []*Buffer
	// Grown, if set, is called by a thread that has logged another Step.
	Grown func(*vm.Thread)

	rt     *vm.Runtime
	mu     sync.Mutex
	closed []*Buffer // they keep their entries, and wait for another thread
	// spares take over the entries of buffers that are full. The first filled of them have.
	spares []*Buffer
	filled int
	memory *vm.Scratch
	steps  atomic.Int64
}

// New returns an empty log, with no slot unlogged, and turns the barrier on.
func New(rt *vm.Runtime) *Log {
	l := &Log{Unlogged: rt.NewSlotBitmap(), rt: rt, memory: rt.NewScratch()}
	if rt.Chaos.Fault != vm.FaultNoCardMark {
		rt.SetBarrier(vm.Barrier{Store: vm.SlotLogging, Unlogged: l.Unlogged})
	}
	return l
}

// Open returns a buffer for a thread that starts.
func (l *Log) Open() (b *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.closed) - 1; last >= 0 {
		b, l.closed = l.closed[last], l.closed[:last]
		return b
	}
	b = new(Buffer)
	l.Buffers = append(l.Buffers, b)
	return b
}

// Close takes back the buffer of a thread that ends.
func (l *Log) Close(b *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = append(l.closed, b)
}

// Store is the whole of vm.SlowStorer.StoreSlow, for a thread whose buffer is b.
func (l *Log) Store(t *vm.Thread, b *Buffer, slot heap.Slot, value heap.Ref) {
	former := heap.LoadRef(t.At(slot))
	l.rt.Jitter()
	first := l.Unlogged.Claim(slot)
	heap.StoreRef(t.At(slot), value)
	if !first {
		return
	}
	b.Slots, b.Former = append(b.Slots, slot), append(b.Former, former)
	if len(b.Slots)%Step == 0 {
		l.steps.Add(1)
		if len(b.Slots) == bufferEntries {
			l.setAside(b)
		}
		if l.Grown != nil {
			l.Grown(t)
		}
	}
}

func (l *Log) setAside(full *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.filled == len(l.spares) {
		b := &Buffer{
			Slots:  vm.Carve[heap.Slot](l.memory, bufferEntries)[:0],
			Former: vm.Carve[heap.Ref](l.memory, bufferEntries)[:0],
		}
		l.spares, l.Buffers = append(l.spares, b), append(l.Buffers, b)
	}
	spare := l.spares[l.filled]
	*spare, *full = *full, *spare
	l.filled++
}

// Len returns the number of entries, less up to a Step for each thread.
func (l *Log) Len() int64 { return l.steps.Load() * Step }

// Rearm makes every logged slot unlogged again.
func (l *Log) Rearm() { l.Arm(l.Buffers) }

// Arm makes the slots in some buffers unlogged.
func (l *Log) Arm(buffers []*Buffer) {
	for _, b := range buffers {
		for _, slot := range b.Slots {
			l.Unlogged.SetOne(slot)
		}
	}
}

// Clear drops the entries.
func (l *Log) Clear() {
	for _, b := range l.Buffers {
		b.Slots, b.Former = b.Slots[:0], b.Former[:0]
	}
	l.steps.Store(0)
	l.filled = 0
}

// Escapes reports whether a slot's bit is clear although the log is empty, for a check.
func (l *Log) Escapes(slot heap.Slot) bool {
	for _, b := range l.Buffers {
		if len(b.Slots) > 0 {
			return false
		}
	}
	return !l.Unlogged.Has(slot)
}

// PeakBytes returns the memory of the threads' own buffers. The runtime counts that of the spares.
func (l *Log) PeakBytes() int64 {
	entries := -len(l.spares) * bufferEntries
	for _, b := range l.Buffers {
		entries += cap(b.Slots)
	}
	return int64(entries) * int64(unsafe.Sizeof(heap.Slot(0))+heap.RefBytes)
}
