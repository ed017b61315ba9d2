package collectors

import (
	"testing"

	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/satb"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

// These loops use an old array that fits the cache, and a young object, so that no barrier can pass
// over them. "numbers" is the same loop on an array of numbers, which has no barrier to test for.
const barrierSlots = 4096

func oldArray(m *mutator.Mutator) mutator.Frame {
	f := m.Enter(2)
	f[0] = m.NewRefs(barrierSlots)
	m.Collect()
	f[1] = m.NewBytes(0)
	for i := range barrierSlots {
		m.StoreAt(f[0], i, f[1])
	}
	return f
}

func BenchmarkStoreBarrier(b *testing.B) {
	bench(b, "numbers", "epsilon", "", func(b *testing.B, m *mutator.Mutator) {
		array := m.NewInts(barrierSlots)
		b.ResetTimer()
		for i := range b.N {
			m.Ints(array)[i&(barrierSlots-1)] = 1
		}
	})
	stores := func(b *testing.B, m *mutator.Mutator) {
		f := oldArray(m)
		array, value := f[0], f[1]
		b.ResetTimer()
		for i := range b.N {
			m.StoreAt(array, i&(barrierSlots-1), value)
		}
	}
	for _, info := range All() {
		bench(b, info.Name, info.Name, "", stores)
	}
	bench(b, "conditional", "serial", "cond-card-mark=true", stores)
	benchMidCycle(b, "marking", stores)
}

var loaded int32

func BenchmarkLoadBarrier(b *testing.B) {
	bench(b, "numbers", "epsilon", "", func(b *testing.B, m *mutator.Mutator) {
		array, sum := m.NewInts(barrierSlots), int32(0)
		b.ResetTimer()
		for i := range b.N {
			sum += m.Ints(array)[i&(barrierSlots-1)]
		}
		loaded = sum
	})
	loads := func(b *testing.B, m *mutator.Mutator) {
		array, sum := oldArray(m)[0], int32(0)
		b.ResetTimer()
		for i := range b.N {
			sum += int32(m.LoadAt(array, i&(barrierSlots-1)))
		}
		loaded = sum
	}
	bench(b, "none", "epsilon", "", loads)
	benchMidCycle(b, "moving", loads)
}

// midCycle keeps armed the barriers that a concurrent collector has only during a cycle: every store
// logs what it overwrites, and every load looks its reference up, to find that it is not moving.
type midCycle struct {
	vm.Collector
	log    *satb.Queue
	buffer satb.Buffer
}

func (c *midCycle) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	if lost := heap.LoadRef(t.At(slot)); lost != 0 {
		c.log.Log(&c.buffer, lost)
	}
	c.log.Take() // in the marker's place
	heap.StoreRef(t.At(slot), value)
}

func benchMidCycle(b *testing.B, name string, body func(*testing.B, *mutator.Mutator)) {
	info := epsilon.Info
	info.New = func(rt *vm.Runtime) (vm.Collector, error) {
		inner, err := epsilon.Info.New(rt)
		barrier := cards.NewTable(rt).Barrier(true)
		barrier.Moving = &make([]byte, rt.Span.End>>vm.MovingShift+1)[0]
		rt.SetBarrier(barrier)
		return &midCycle{Collector: inner, log: satb.New(rt)}, err
	}
	b.Run(name, func(b *testing.B) { vmtest.Run(b, info, "", func(m *mutator.Mutator) { body(b, m) }) })
}
