package allocators

import (
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Bump is a contiguous space that fills from the bottom. Any thread may Take; the other methods
// need the world stopped.
type Bump struct {
	// Span is the whole space.
	heap.Span
	locked bool

	_   [64]byte
	top atomic.Uint32
	mu  sync.Mutex
	_   [64]byte
}

// NewBump returns an empty space whose pointer moves by CAS, or under a lock, as the settings say.
func NewBump(span heap.Span, v settings.Values) *Bump {
	b := &Bump{locked: settings.Allocator.In(v) == "lock"}
	b.Reset(span)
	return b
}

// Reset makes the space an empty one over span.
func (b *Bump) Reset(span heap.Span) {
	b.Span = span
	b.SetTop(span.Start)
}

// SetTop declares everything below top used, and the rest free.
func (b *Bump) SetTop(top heap.Ref) { b.top.Store(uint32(top)) }

// Used returns the part that has been handed out.
func (b *Bump) Used() heap.Span { return heap.Span{Start: b.Start, End: heap.Ref(b.top.Load())} }

// Free returns the part that has not.
func (b *Bump) Free() heap.Span { return heap.Span{Start: heap.Ref(b.top.Load()), End: b.End} }

// Take returns as many cells as are free up to most, or nothing if that is fewer than least.
func (b *Bump) Take(c *Counters, least, most heap.Cells) heap.Span {
	if b.locked {
		return b.takeLocked(c, least, most)
	}
	for {
		free := b.Free()
		if free.Cells() < least {
			return heap.Span{}
		}
		taken := free.Cut(min(most, free.Cells()))
		c.CASAttempts++
		if b.top.CompareAndSwap(uint32(taken.Start), uint32(taken.End)) {
			return taken
		}
		c.CASFailures++
	}
}

func (b *Bump) takeLocked(c *Counters, least, most heap.Cells) (taken heap.Span) {
	c.Lock(&b.mu)
	if free := b.Free(); free.Cells() >= least {
		taken = free.Cut(min(most, free.Cells()))
		b.SetTop(taken.End)
	}
	b.mu.Unlock()
	return taken
}

// GiveBack frees the unused tail of what was taken last. It fails if more has been taken since.
func (b *Bump) GiveBack(tail heap.Span) bool {
	return b.top.CompareAndSwap(uint32(tail.End), uint32(tail.Start))
}

// Usage returns the space's use in bytes.
func (b *Bump) Usage() results.Space {
	return results.Space{UsedBytes: b.Used().Bytes(), CapacityBytes: b.Bytes()}
}
