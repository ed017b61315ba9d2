package gang

import (
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
)

// Batch is how many items a worker prefetches while it works on as many others.
const Batch = 32

// Burst is how many of a batch are prefetched at a time. A processor stalls, or drops prefetches, when
// many come at once.
const Burst = 4

// BurstAt returns the burst of a batch that starts at i, which is empty past the end.
func BurstAt[T any](batch []T, i int) []T { return batch[min(i, len(batch)):min(i+Burst, len(batch))] }

// LongArray is the size of elements above which an array is scanned in pieces, by any worker.
const LongArray = 512 * heap.RefBytes

// Slots is a range of an array's elements.
type Slots struct{ First, End heap.Slot }

// Pool holds the work of one trace, and finds out when there is none left.
//
// Each worker has a private stack, and offers part of it to thieves whenever its last offer has
// gone. The trace is over when no worker is busy and nothing is on offer: only a busy worker makes
// work, and a worker becomes busy before it takes any.
type Pool[T any] struct {
	gang   *Gang
	queues []*Queue[T]

	// pending counts busy workers, offers, and arrays, in one word so that it is 0 only at the end.
	pending atomic.Int64

	mu     sync.Mutex
	arrays []Slots
}

const (
	oneBusy  = 1
	oneOffer = 1 << 16
)

// Queue is one worker's side of a Pool.
type Queue[T any] struct {
	// Stack is private to the worker.
	Stack []T

	pool    *Pool[T]
	worker  int
	batches [2][Batch]T
	turn    int
	ahead   []T // the batch that is being prefetched

	_       [64]byte
	offered atomic.Bool
	mu      sync.Mutex
	offer   []T
	_       [64]byte
}

// NewPool returns a pool for g's workers.
func NewPool[T any](g *Gang) *Pool[T] {
	p := &Pool[T]{gang: g}
	for worker := range g.Size() {
		p.queues = append(p.queues, &Queue[T]{pool: p, worker: worker, Stack: make([]T, 0, 4096)})
	}
	return p
}

// Queue returns a worker's queue.
func (p *Pool[T]) Queue(worker int) *Queue[T] { return p.queues[worker] }

// Clear drops all work, when a trace is abandoned.
func (p *Pool[T]) Clear() {
	p.arrays = p.arrays[:0]
	p.pending.Store(0)
	for _, q := range p.queues {
		q.Stack, q.offer, q.ahead = q.Stack[:0], q.offer[:0], nil
		q.offered.Store(false)
	}
}

// Run traces on the gang. Each worker that takes part calls seed to find its first work, then drain
// to empty its queue, and scan for each piece of an array, until no worker has any left. Then it
// calls finish, if that is not nil. Worker 0 always takes part.
func (p *Pool[T]) Run(seed, drain func(worker int), scan func(worker int, piece Slots), finish func(worker int)) {
	p.pending.Add(oneBusy) // worker 0 is busy from the start, or another might see the end too soon
	p.gang.Run(func(worker int) {
		if worker != 0 && !p.becomeBusy() {
			return
		}
		q := p.queues[worker]
		seed(worker)
		for {
			drain(worker)
			if piece, ok := q.TakePiece(); ok {
				scan(worker, piece)
			} else if !q.Steal() && !q.awaitWork() {
				break
			}
		}
		if finish != nil {
			finish(worker)
		}
	})
}

// becomeBusy fails once the trace is over.
func (p *Pool[T]) becomeBusy() bool {
	for {
		pending := p.pending.Load()
		if pending == 0 {
			return false
		}
		if p.pending.CompareAndSwap(pending, pending+oneBusy) {
			return true
		}
	}
}

func (q *Queue[T]) awaitWork() bool {
	p := q.pool
	p.pending.Add(-oneBusy)
	p.gang.Await(q.worker, func() bool {
		pending := p.pending.Load()
		return pending == 0 || pending >= oneOffer
	})
	return p.becomeBusy()
}

// Next returns a batch to work on, and one for the caller to prefetch, which is mostly the next.
func (q *Queue[T]) Next() (now, ahead []T) {
	if len(q.Stack) >= 2*Batch && len(q.pool.queues) > 1 && !q.offered.Load() {
		q.share()
	}
	rest := max(0, len(q.Stack)-Batch)
	q.turn ^= 1
	batch := q.batches[q.turn&1][:]
	taken := copy(batch, q.Stack[rest:])
	now, q.ahead = q.ahead, batch[:taken]
	q.Stack = q.Stack[:rest]
	if len(now) == 0 && len(q.ahead) <= Burst { // as in a list, there is no other work to do meanwhile
		now, q.ahead = q.ahead, nil
		return now, now
	}
	return now, q.ahead
}

// Empty reports whether the worker has nothing left of its own.
func (q *Queue[T]) Empty() bool { return len(q.Stack) == 0 && len(q.ahead) == 0 }

// Alone reports whether the worker has all the work there is, as in a list. Until it next calls Next or
// Split, it need not fear a race with a worker that has no seed.
func (q *Queue[T]) Alone() bool { return q.pool.pending.Load() <= oneBusy }

// share offers the older half of the stack, which tends to lead to more.
func (q *Queue[T]) share() {
	half := len(q.Stack) / 2
	q.pool.pending.Add(oneOffer)
	q.mu.Lock()
	q.offer = append(q.offer, q.Stack[:half]...)
	q.offered.Store(true)
	q.mu.Unlock()
	q.Stack = q.Stack[:copy(q.Stack, q.Stack[half:])]
}

// Steal takes the worker's own offer back, or else another's.
func (q *Queue[T]) Steal() bool {
	p := q.pool
	for i := range p.queues {
		victim := p.queues[(q.worker+i)%len(p.queues)]
		if !victim.offered.Load() {
			continue
		}
		victim.mu.Lock()
		q.Stack, victim.offer = append(q.Stack, victim.offer...), victim.offer[:0]
		taken := victim.offered.Swap(false)
		victim.mu.Unlock()
		if taken {
			p.pending.Add(-oneOffer)
			if victim != q {
				p.gang.figures[q.worker].Steals++
			}
			return true
		}
	}
	return false
}

// Split hands a long array to all workers.
func (q *Queue[T]) Split(array Slots) {
	p := q.pool
	p.pending.Add(oneOffer)
	p.mu.Lock()
	p.arrays = append(p.arrays, array)
	p.mu.Unlock()
}

// TakePiece returns the next piece of a long array, if there is one.
func (q *Queue[T]) TakePiece() (Slots, bool) {
	p := q.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.arrays) - 1
	if last < 0 {
		return Slots{}, false
	}
	array := &p.arrays[last]
	piece := Slots{array.First, min(array.End, array.First+4*LongArray)}
	array.First = piece.End
	if array.First == array.End {
		p.arrays = p.arrays[:last]
		p.pending.Add(-oneOffer)
	}
	return piece, true
}
