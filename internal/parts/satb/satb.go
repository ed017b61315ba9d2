// Package satb carries the references that mutators overwrite to a concurrent marker.
//
// A marker that traces a snapshot at the beginning (SATB) loses no object as long as it hears of every
// reference that is cut. The runtime fills a buffer for each mutator, and gives it to a vm.SATBMarker.
package satb

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
)

// With this many references waiting, the marker is short of a core and a mutator offers its own.
const backlogRefs = 16 << 10

// Queue is where mutators leave references for the marker. The zero value is empty.
type Queue struct {
	mu             sync.Mutex
	waiting, taken []heap.Ref
	anyWaiting     atomic.Bool
}

// Add copies references into the queue. It reaches no safepoint.
func (q *Queue) Add(refs []heap.Ref) {
	q.mu.Lock()
	q.waiting = append(q.waiting, refs...)
	q.anyWaiting.Store(true)
	behind := len(q.waiting) > backlogRefs
	q.mu.Unlock()
	if behind {
		runtime.Gosched()
	}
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

// PeakBytes returns the most memory that the queue has held. The world must be stopped.
func (q *Queue) PeakBytes() int64 { return int64(cap(q.waiting)+cap(q.taken)) * heap.RefBytes }
