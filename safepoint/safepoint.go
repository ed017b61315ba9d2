// Package safepoint stops and resumes cooperating threads. It knows nothing of the heap.
//
// A thread is running or safe. A running thread may touch shared state, and polls. A safe one is
// blocked, in native code, or stopped at a poll; it cannot become running during a stop. One word
// holds the count of running threads and a stop bit, so a stop costs nothing for threads that are
// already safe, however many there are. Whoever asks for the stop does the work inside it.
package safepoint

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/host"
)

// State says what a thread is doing.
type State uint32

// The states. All but Running are safe.
const (
	Running State = iota
	Blocked       // waiting for something, or stopped at a poll
	Native        // working, but not on shared state
)

const (
	stopBit = 1 << 32

	armedForStop      = 1
	armedForInterrupt = 2

	// A running thread polls far sooner than this, unless it has lost its core.
	spinLimit = 5 * time.Microsecond
)

// Coordinator stops the threads that have joined it.
type Coordinator struct {
	// Every poll reads armed, so it has a cache line to itself.
	_     [64]byte
	armed atomic.Uint32
	_     [64]byte

	state    atomic.Int64           // running threads, plus stopBit
	last     atomic.Pointer[Thread] // the last thread to stop, or the requester if it sleeps until then
	arrived  chan struct{}          // wakes the requester
	mu       sync.Mutex
	released sync.Cond
	cores    int64
}

// New returns a Coordinator with no threads.
func New() *Coordinator {
	c := &Coordinator{arrived: make(chan struct{}, 1), cores: int64(runtime.GOMAXPROCS(0))}
	c.released.L = &c.mu
	return c
}

// Armed returns the word that is not 0 while threads should call Poll.
func (c *Coordinator) Armed() *atomic.Uint32 { return &c.armed }

// Interrupt arms the polls for good, so that every thread gets to see that the run is over.
func (c *Coordinator) Interrupt() { c.armed.Or(armedForInterrupt) }

// Thread is one goroutine's part in the protocol. Only that goroutine calls its methods, State apart.
type Thread struct {
	c     *Coordinator
	id    int
	state atomic.Uint32
	// others is how many threads were running when this one last asked for a stop.
	others int64
}

// Join returns a running thread, after waiting out any stop. A thread exits by calling Leave.
func (c *Coordinator) Join(id int) *Thread {
	t := &Thread{c: c, id: id}
	t.Enter()
	return t
}

// State returns what the thread is doing.
func (t *Thread) State() State { return State(t.state.Load()) }

// Leave makes a running thread safe.
func (t *Thread) Leave(to State) {
	t.state.Store(uint32(to))
	if t.c.state.Add(-1) == stopBit && t.c.last.Swap(t) != nil {
		t.c.arrived <- struct{}{}
	}
}

// Enter makes a safe thread running, after waiting out any stop.
func (t *Thread) Enter() {
	c := t.c
	for {
		s := c.state.Load()
		if s&stopBit != 0 {
			c.awaitRelease()
		} else if c.state.CompareAndSwap(s, s+1) {
			t.state.Store(uint32(Running))
			return
		}
	}
}

func (c *Coordinator) awaitRelease() {
	c.mu.Lock()
	for c.state.Load()&stopBit != 0 {
		c.released.Wait()
	}
	c.mu.Unlock()
}

// Poll waits out a stop, if one has been requested.
func (t *Thread) Poll() {
	if t.c.armed.Load()&armedForStop != 0 {
		t.yield()
	}
}

func (t *Thread) yield() {
	t.Leave(Blocked)
	t.Enter()
}

// Stop describes how a safepoint was reached.
type Stop struct {
	Reach time.Duration // from the request until every other thread was safe
	Last  int           // the last thread to become safe; the requester if it waited for none
}

// TryStop makes every other thread safe; the caller must then call Resume. If another thread asked
// first, it waits out that stop and returns false, so simultaneous requests cause one stop.
func (t *Thread) TryStop() (Stop, bool) {
	c := t.c
	asked := host.Now()
	for {
		s := c.state.Load()
		if s&stopBit != 0 {
			t.yield()
			return Stop{}, false
		}
		t.others = s - 1
		if c.state.CompareAndSwap(s, t.others|stopBit) {
			break
		}
	}
	c.armed.Or(armedForStop)
	if t.others == 0 {
		return Stop{host.Now() - asked, t.id}, true
	}
	// Spinning would only keep a core from the others if they outnumber the rest.
	for t.others < c.cores && c.last.Load() == nil && host.Now()-asked < spinLimit {
	}
	if c.last.Load() == nil && c.last.CompareAndSwap(nil, t) {
		<-c.arrived
	}
	reach := host.Now() - asked
	return Stop{reach, c.last.Swap(nil).id}, true
}

// Resume ends the caller's stop. The caller is running before any other thread can stop again.
func (t *Thread) Resume() {
	c := t.c
	c.armed.And(^uint32(armedForStop))
	c.mu.Lock()
	c.state.Store(1)
	c.mu.Unlock()
	c.released.Broadcast()
	// Left alone, each thread would keep its core for the whole run, and on cores of unequal speed
	// one would finish early. A JVM's threads all sleep through a pause, and wake on any core.
	if t.others > 0 && t.others < c.cores {
		runtime.Gosched()
	}
}
