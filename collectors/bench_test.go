package collectors

import (
	"testing"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

func bench(b *testing.B, name, collector, settings string, body func(*testing.B, *mutator.Mutator)) {
	info, err := Find(collector)
	if err != nil {
		b.Fatal(err)
	}
	b.Run(name, func(b *testing.B) { vmtest.Run(b, info, settings, func(m *mutator.Mutator) { body(b, m) }) })
}

// The loops count to b.N, since b.Loop would keep the fast paths from inlining.

func BenchmarkAllocate(b *testing.B) {
	instances := func(b *testing.B, m *mutator.Mutator) {
		class := m.Define(mutator.Layout{Refs: 2, Longs: 1})
		b.ResetTimer()
		for range b.N {
			m.New(class)
		}
	}
	bench(b, "tlab", "serial", "", instances)
	bench(b, "cas", "serial", "tlab=false", instances)
	bench(b, "lock", "serial", "tlab=false allocator=lock", instances)
	bench(b, "freelist", "marksweep", "", instances)
	bench(b, "array", "serial", "", func(b *testing.B, m *mutator.Mutator) {
		b.ResetTimer()
		for i := range b.N {
			m.NewBytes(i & 127)
		}
	})
}

// BenchmarkZero only zeroes an Eden over and over: the floor under any allocator.
func BenchmarkZero(b *testing.B) {
	const eden = 100 << 20
	memory, err := host.Map(eden)
	if err != nil {
		b.Fatal(err)
	}
	defer memory.Free()
	memory.UseHugePages()
	memory.Touch(0, eden)
	b.SetBytes(eden)
	for b.Loop() {
		clear(memory.Bytes)
	}
}

// BenchmarkEmptyPause stops the world, collects nothing and records it: a bound on what recording costs.
func BenchmarkEmptyPause(b *testing.B) {
	bench(b, "semispace", "semispace", "", func(b *testing.B, m *mutator.Mutator) {
		for b.Loop() {
			m.Collect()
		}
	})
}

// Each object fills a TLAB of the smallest size.
func BenchmarkTLABRefill(b *testing.B) {
	bench(b, "serial", "serial", "min-tlab-size=16 tlab-size=16 resize-tlab=false", func(b *testing.B, m *mutator.Mutator) {
		b.ResetTimer()
		for range b.N {
			m.NewBytes(64)
		}
	})
}

// BenchmarkCollect times a full collection of 32 MB of live objects that lie in no useful order:
// copying for semispace, marking for marksweep, and so on.
func BenchmarkCollect(b *testing.B) {
	const objects, size = 1 << 19, 64
	for _, info := range All()[1:] {
		bench(b, info.Name, info.Name, "", func(b *testing.B, m *mutator.Mutator) {
			table := m.NewLocal(m.NewRefs(objects))
			for i := range objects {
				r := vmtest.Numbered(m, i, size)
				m.StoreAt(table.Get(), i*2654435761%objects, r)
			}
			b.SetBytes(objects * size)
			b.ResetTimer()
			for range b.N {
				m.Collect()
			}
		})
	}
}
