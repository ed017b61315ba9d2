package collectors

import (
	"testing"

	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

// These loops use an old array that fits the cache, and whose slots have all been stored into. So each
// barrier runs its filter, and finds no work.
const barrierSlots = 1024

func oldArray(m *mutator.Mutator) mutator.Frame {
	f := m.Enter(2)
	f[0] = m.NewRefs(barrierSlots)
	f[1] = m.NewBytes(0)
	m.Collect()
	for i := range barrierSlots {
		m.StoreAt(f[0], i, f[1])
	}
	return f
}

func BenchmarkStoreBarrier(b *testing.B) {
	stores := func(b *testing.B, m *mutator.Mutator) {
		f := oldArray(m)
		array, value := f[0], f[1]
		b.ResetTimer()
		for i := range b.N {
			m.StoreAt(array, i&(barrierSlots-1), value)
		}
	}
	for _, info := range All() {
		bench(b, info.Name, info.Name, "heap=16m", stores)
	}
	bench(b, "conditional", "serial", "heap=16m cond-card-mark=true", stores)
	benchMidCycle(b, "marking", stores)
}

var loaded mutator.Ref

func BenchmarkLoadBarrier(b *testing.B) {
	loads := func(b *testing.B, m *mutator.Mutator) {
		array, sum := oldArray(m)[0], mutator.Ref(0)
		b.ResetTimer()
		for i := range b.N {
			sum += m.LoadAt(array, i&(barrierSlots-1))
		}
		loaded = sum
	}
	bench(b, "none", "epsilon", "heap=16m", loads)
	bench(b, "zgc", "zgc", "heap=16m", loads)
	benchMidCycle(b, "moving", loads)
}

// midCycle keeps on the barriers that a concurrent collector has only during a cycle: every store logs
// what it overwrites, and every load looks its reference up, to find that it is not moving.
type midCycle struct{ vm.Collector }

func (midCycle) Overwritten(*vm.Thread, []heap.Ref) {}

func benchMidCycle(b *testing.B, name string, body func(*testing.B, *mutator.Mutator)) {
	info := epsilon.Info
	info.New = func(rt *vm.Runtime) (vm.Collector, error) {
		inner, err := epsilon.Info.New(rt)
		rt.SetBarrier(vm.Barrier{SATB: true, Moving: &make([]byte, rt.Span.End>>vm.MovingShift+1)[0]})
		return midCycle{inner}, err
	}
	b.Run(name, func(b *testing.B) { vmtest.Run(b, info, "heap=16m", func(m *mutator.Mutator) { body(b, m) }) })
}
