package zgc

import (
	"slices"
	"sync"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/safepoint"
)

const causeStall = "Allocation Stall"

// requests is where mutators ask the concurrent thread for collections, and wait for them.
type requests struct {
	mu sync.Mutex
	// changed, if any thread waits, is closed when a page is freed or anything here changes.
	changed chan struct{}
	// young counts young cycles, and thorough the major collections that promote all.
	young, thorough progress
	// stalled are the threads that wait for a page. Only the first may take one.
	stalled []*vm.Thread
}

type progress struct {
	started, ended int
	// wanted is the number of the last that was asked for, and cause the reason.
	wanted int
	cause  string
}

// want asks for the one with a number, and reports whether it has ended.
func (p *progress) want(number int, cause string) (ended bool) {
	if number > max(p.wanted, p.started) {
		p.wanted, p.cause = number, cause
	}
	return p.ended >= number
}

// announce makes a change, and wakes the threads that wait.
func (q *requests) announce(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

func (q *requests) mayTakePage(t *vm.Thread) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.stalled) == 0 || q.stalled[0] == t
}

// watch returns a channel that the next announcement closes.
func (q *requests) watch() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.changed == nil {
		q.changed = make(chan struct{})
	}
	return q.changed
}

// await calls done after each announcement, until it returns true. It is a safepoint.
func (c *collector) await(t *vm.Thread, done func() bool) {
	for changed := c.requests.watch(); !done(); changed = c.requests.watch() {
		c.thread.Wake()
		t.Safely(safepoint.Blocked, func() {
			select {
			case <-changed:
			case <-c.rt.Done():
			}
		})
	}
}

// upcoming returns the numbers of the next young cycle and the next thorough collection.
func (q *requests) upcoming() (young, thorough int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.young.started + 1, q.thorough.started + 1
}

// Request implements vm.Director.
func (c *collector) Request(request vm.Request) {
	q := &c.requests
	young, thorough := q.upcoming()
	c.await(request.Thread, func() bool {
		q.mu.Lock()
		defer q.mu.Unlock()
		if request.Full {
			return q.thorough.want(thorough, request.Cause)
		}
		q.young.want(young, request.Cause)
		return q.young.started >= young
	})
}

// stall waits for memory, in turn with other threads. It asks for a minor collection, and then a thorough
// one, and returns 0 if neither gave a page to any thread.
func (c *collector) stall(t *vm.Thread, n heap.Cells) (r heap.Ref) {
	q := &c.requests
	q.announce(func() { q.stalled = append(q.stalled, t) })
	defer q.announce(func() { q.stalled = slices.DeleteFunc(q.stalled, func(other *vm.Thread) bool { return other == t }) })
	young, thorough, allocated := 0, 0, int64(-1)
	c.await(t, func() bool {
		if now := c.director.allocatedBytes(); now != allocated {
			allocated = now
			young, thorough = q.upcoming()
		}
		// What has ended must be known before the try, or memory that it freed could be missed.
		q.mu.Lock()
		first, tried, exhausted := q.stalled[0] == t, q.young.ended >= young, q.thorough.ended >= thorough
		q.mu.Unlock()
		if r = c.tryAllocate(t, n); r != 0 || !first {
			return r != 0
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		if tried {
			q.thorough.want(thorough, causeStall)
		} else {
			q.young.want(young, causeStall)
		}
		return exhausted
	})
	return r
}
