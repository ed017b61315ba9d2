package workloads

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/mutator"
)

// gate holds threads until all have come to it.
type gate struct {
	missing atomic.Int32
	open    chan struct{}
}

func newGate(threads int) *gate {
	g := &gate{open: make(chan struct{})}
	g.missing.Store(int32(threads))
	return g
}

// pass is a safepoint.
func (g *gate) pass(m *mutator.Mutator) {
	if g.missing.Add(-1) == 0 {
		close(g.open)
	}
	receive(m, g.open)
}

// receive waits for a value without holding up pauses. It is a safepoint.
func receive[T any](m *mutator.Mutator, from <-chan T) (value T) {
	m.Block(func() {
		select {
		case value = <-from:
		case <-m.Done():
		}
	})
	return value
}
