package g1

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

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
