// Package satb carries the references that mutators overwrite to a concurrent marker.
//
// A marker that traces a snapshot at the beginning (SATB) loses no object as long as it hears of every
// reference that is cut. Each mutator fills a Buffer of its own, and hands it to the Queue when it is full.
package satb

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	bufferRefs = 1024 // G1SATBBufferSize
	// With this many references waiting, the marker is short of a core and a mutator offers its own.
	backlogRefs = 16 * bufferRefs
)

// Buffer holds what one mutator has overwritten. The zero value is empty, and it must not be copied.
type Buffer struct{ refs []heap.Ref }

// Queue is where mutators leave their buffers' contents for the marker.
type Queue struct {
	rt *vm.Runtime

	mu          sync.Mutex
	waiting     []heap.Ref
	taken       []heap.Ref
	anyWaiting  atomic.Bool
	buffers     map[*Buffer]struct{}
	mostBuffers int
}

// New returns an empty queue.
func New(rt *vm.Runtime) *Queue { return &Queue{rt: rt, buffers: map[*Buffer]struct{}{}} }

// Log notes that b's mutator has overwritten r. It reaches no safepoint.
func (q *Queue) Log(b *Buffer, r heap.Ref) {
	if b.refs == nil {
		q.open(b)
	}
	b.refs = append(b.refs, r)
	if len(b.refs) < bufferRefs {
		return
	}
	q.rt.Jitter()
	q.mu.Lock()
	q.flush(b)
	behind := len(q.waiting) > backlogRefs
	q.mu.Unlock()
	if behind {
		runtime.Gosched()
	}
}

func (q *Queue) open(b *Buffer) {
	b.refs = make([]heap.Ref, 0, bufferRefs)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.buffers[b] = struct{}{}
	q.mostBuffers = max(q.mostBuffers, len(q.buffers))
}

// Close hands over what is left in b. Its mutator calls it before it exits.
func (q *Queue) Close(b *Buffer) {
	if b.refs == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.flush(b)
	delete(q.buffers, b)
	b.refs = nil
}

// FlushAll hands over what is in every buffer. The world must be stopped.
func (q *Queue) FlushAll() {
	for b := range q.buffers {
		q.flush(b)
	}
}

func (q *Queue) flush(b *Buffer) {
	q.waiting = append(q.waiting, b.refs...)
	b.refs = b.refs[:0]
	q.anyWaiting.Store(true)
}

// Take empties the queue, for the marker or a pause. The result lasts until the next call.
func (q *Queue) Take() []heap.Ref {
	if !q.anyWaiting.Load() {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting, q.taken = q.taken[:0], q.waiting
	q.anyWaiting.Store(false)
	return q.taken
}

// Discard forgets all that was logged, when a marking is abandoned. The world must be stopped.
func (q *Queue) Discard() {
	q.FlushAll()
	q.Take()
}

// PeakBytes returns the most memory that the queue and its buffers have held. The world must be stopped.
func (q *Queue) PeakBytes() int64 {
	return int64(cap(q.waiting)+cap(q.taken)+q.mostBuffers*bufferRefs) * heap.RefBytes
}
