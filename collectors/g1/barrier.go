package g1

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// StoreSlow implements vm.SlowStorer with both barriers. Stores into young regions never get here.
func (g *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	marking := g.cycle.stage == marking
	if marking {
		if lost := heap.LoadRef(t.At(slot)); g.inSnapshot(lost) && g.rt.Chaos.Fault != vm.FaultNoMarkingBarrier {
			g.logOverwritten(t, lost)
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

const (
	satbBufferRefs = 1024
	// With this many references waiting, the marker is short of a core and a mutator offers its own.
	satbBacklogRefs = 16 * satbBufferRefs
)

// satbBuffer holds references that one mutator has overwritten.
type satbBuffer struct{ refs []heap.Ref }

// satbLog is where mutators leave full buffers for the marker.
type satbLog struct {
	mu             sync.Mutex
	waiting, taken []heap.Ref
	any            atomic.Bool
	// buffers counts the threads that have one now, and mostBuffers the most that ever did.
	buffers, mostBuffers int
}

// Attach implements vm.Tender.
func (g *collector) Attach(t *vm.Thread) { t.Local = new(satbBuffer) }

// Detach implements vm.Tender.
func (g *collector) Detach(t *vm.Thread) {
	if b := t.Local.(*satbBuffer); b.refs != nil {
		g.cycle.log.flush(b)
		g.cycle.log.countBuffers(-1)
	}
}

func (g *collector) logOverwritten(t *vm.Thread, r heap.Ref) {
	b, log := t.Local.(*satbBuffer), &g.cycle.log
	if b.refs == nil {
		b.refs = make([]heap.Ref, 0, satbBufferRefs)
		log.countBuffers(1)
	}
	if b.refs = append(b.refs, r); len(b.refs) == satbBufferRefs {
		g.rt.Jitter()
		if log.flush(b) > satbBacklogRefs {
			runtime.Gosched()
		}
	}
}

func (l *satbLog) countBuffers(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buffers += change
	l.mostBuffers = max(l.mostBuffers, l.buffers)
}

// flush empties a buffer into the log, and returns how many references wait there.
func (l *satbLog) flush(b *satbBuffer) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting, b.refs = append(l.waiting, b.refs...), b.refs[:0]
	l.any.Store(true)
	return len(l.waiting)
}

// flushAll empties every mutator's buffer into the log, with the world stopped.
func (l *satbLog) flushAll(threads []*vm.Thread) {
	for _, t := range threads {
		l.flush(t.Local.(*satbBuffer))
	}
}

// take empties the log, for the marker or a pause. The result lasts until the next call.
func (l *satbLog) take() []heap.Ref {
	if !l.any.Load() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting, l.taken = l.taken[:0], l.waiting
	l.any.Store(false)
	return l.taken
}

func (l *satbLog) largestBytes() int64 {
	return int64(cap(l.waiting)+cap(l.taken)+l.mostBuffers*satbBufferRefs) * heap.RefBytes
}

// CheckObject implements vm.Checker: once marking has ended, all that is reachable must be marked.
func (g *collector) CheckObject(r heap.Ref) error {
	if g.cycle.stage != marking && g.inSnapshot(r) && !g.marks.Has(r) {
		return errors.New("it is reachable, but concurrent marking missed it")
	}
	return nil
}

// CheckSlot implements vm.Checker: a pause must be able to find every reference from old that it needs.
func (g *collector) CheckSlot(slot heap.Slot, target heap.Ref) error {
	cell := slot.Cell()
	if g.regionOf(cell).kind.isYoung() {
		return nil
	}
	if g.filter.IsDirty(slot) && (g.cycle.stage == marking || !g.dirty.IsDirty(slot)) {
		return errors.New("stores into it would pass the barrier unseen")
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
