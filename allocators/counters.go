// Package allocators hands out spans of a shared space: by a bump pointer, from free lists, or as
// regions. Each counts what sharing costs.
package allocators

import (
	"sync"
	"time"

	"github.com/heaplab/heaplab/internal/host"
)

// Counters is one thread's record of its trips to shared state. A thread passes its own, so that
// counting adds no sharing.
type Counters struct {
	CASAttempts, CASFailures int64
	Locks                    int64
	LockWait                 time.Duration
}

// Add adds other to c.
func (c *Counters) Add(other Counters) {
	c.CASAttempts += other.CASAttempts
	c.CASFailures += other.CASFailures
	c.Locks += other.Locks
	c.LockWait += other.LockWait
}

// Lock locks mu, and reads the clock only if it has to wait.
func (c *Counters) Lock(mu *sync.Mutex) {
	c.Locks++
	if !mu.TryLock() {
		start := host.Now()
		mu.Lock()
		c.LockWait += host.Now() - start
	}
}
