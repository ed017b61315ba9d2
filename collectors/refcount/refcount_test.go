package refcount

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// lab is a runtime whose freed memory is poisoned.
type lab struct {
	*collector
	t *testing.T
}

func newLab(t *testing.T, chaos vm.Chaos, given map[string]string) lab {
	t.Helper()
	values, err := settings.Parse(given)
	if err != nil {
		t.Fatal(err)
	}
	chaos.Poison = true
	options := vm.Options{Settings: values, Chaos: chaos}
	if settings.Verify.In(values) {
		options.Verifier = verify.New
	}
	rt, err := vm.New(Info, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rt.Close)
	return lab{rt.Collector.(*collector), t}
}

func verified(t *testing.T, cycles string) lab {
	return newLab(t, vm.Chaos{}, map[string]string{"heap": "4m", "verify": "true", "cycles": cycles})
}

func (l lab) try(threads int, body func(m *mutator.Mutator, thread int)) (trial results.Trial) {
	var group sync.WaitGroup
	for thread := range threads {
		group.Go(func() { mutator.Run(l.rt, thread, func(m *mutator.Mutator) { body(m, thread) }) })
	}
	group.Wait()
	l.rt.Report(&trial)
	return trial
}

func (l lab) run(body func(*mutator.Mutator)) results.Trial {
	l.t.Helper()
	trial := l.try(1, func(m *mutator.Mutator, _ int) { body(m) })
	if trial.Status != results.OK {
		l.t.Fatalf("%s: %s", trial.Status, trial.Error)
	}
	return trial
}

// expectUsed collects, and compares what is left.
func (l lab) expectUsed(m *mutator.Mutator, want int) {
	l.t.Helper()
	m.Collect()
	if got := l.space.usedCells.Bytes(); got != int64(want) {
		l.t.Errorf("%d bytes are in use, want %d", got, want)
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("one thread and much data")
	}
}

const nodeBytes = 24

func newNode(m *mutator.Mutator) mutator.Ref { return m.New(m.Define(mutator.Layout{Refs: 2})) }

// link puts a list of n nodes in f[0]. A ring is linked both ways, and closed.
func link(m *mutator.Mutator, f mutator.Frame, n int, ring bool) {
	last := m.Enter(1)
	last[0] = newNode(m)
	f[0] = last[0]
	for range n - 1 {
		node := newNode(m)
		m.Store(node, 0, f[0])
		if ring {
			m.Store(f[0], 1, node)
		}
		f[0] = node
	}
	if ring {
		m.Store(last[0], 0, f[0])
	}
	m.Leave(last)
}

func TestCyclesLeakOnlyWithCyclesOff(t *testing.T) {
	for cycles, leaked := range map[string]int{"false": 10 * nodeBytes, "true": 0} {
		l := verified(t, cycles)
		trial := l.run(func(m *mutator.Mutator) {
			f := m.Enter(3)
			link(m, f[0:], 10, true)
			link(m, f[1:], 100, false)
			link(m, f[2:], 7, true)
			m.Static("kept").Set(f[2])
			l.expectUsed(m, 117*nodeBytes)
			clear(f)
			l.expectUsed(m, 7*nodeBytes+leaked)
		})
		if got := trial.GC.LeakedBytes; (got != nil) != (leaked > 0) || got != nil && *got != int64(leaked) {
			t.Errorf("cycles=%s: the trial reports %v leaked, want %d", cycles, got, leaked)
		}
	}
}

func TestLeakedCyclesFillTheHeap(t *testing.T) {
	skipIfShort(t)
	for cycles, want := range map[string]results.Status{"false": results.OutOfMemory, "true": results.OK} {
		l := newLab(t, vm.Chaos{}, map[string]string{"heap": "2m", "cycles": cycles})
		trial := l.try(1, func(m *mutator.Mutator, _ int) {
			f := m.Enter(1)
			for range 20 {
				link(m, f, 20_000, true)
			}
		})
		if trial.Status != want || (trial.GC.Full > 0) != (cycles == "true") {
			t.Errorf("cycles=%s: %s after %d full collections, want %s", cycles, trial.Status, trial.GC.Full, want)
		}
	}
}

func TestWarmUpLeaksAreNotReported(t *testing.T) {
	l := verified(t, "false")
	mutator.Run(l.rt, 0, func(m *mutator.Mutator) {
		link(m, m.Enter(1), 10, true)
		m.Collect()
	})
	l.rt.StartRun(true)
	if leaked := *l.run(func(*mutator.Mutator) {}).GC.LeakedBytes; leaked != 0 {
		t.Errorf("%d bytes leaked", leaked)
	}
}

// In the ring every node becomes a suspect, which would be quadratic if they were tried one by one.
func TestMillionNodesDieAtOnceAndCoalesce(t *testing.T) {
	skipIfShort(t)
	const n = 1_000_000
	for _, ring := range []bool{false, true} {
		l := newLab(t, vm.Chaos{}, map[string]string{"heap": "32m", "cycles": strconv.FormatBool(ring)})
		l.run(func(m *mutator.Mutator) {
			f := m.Enter(2)
			link(m, f, n, ring)
			f[1] = m.NewRefs(n)
			for i, node := 0, f[0]; i < n; i, node = i+1, m.Load(node, 0) {
				m.StoreAt(f[1], i, node)
			}
			m.Collect()
			f[1] = 0
			l.expectUsed(m, n*nodeBytes)
			f[0] = 0
			m.NewBytes(32<<20 - 16)
		})
	}
}

func TestCountsAloneReclaimBeforeTheHeapIsFull(t *testing.T) {
	skipIfShort(t)
	l := newLab(t, vm.Chaos{}, map[string]string{"heap": "8m"})
	trial := l.run(func(m *mutator.Mutator) {
		f := m.Enter(2)
		link(m, f[1:], 20_000, false)
		for range 50 {
			link(m, f, 20_000, false)
		}
	})
	if trial.GC.Full != 0 || *trial.GC.Old != trial.GC.Pauses || trial.GC.Pauses < 10 || trial.GC.Young != nil {
		t.Errorf("want only counting pauses, got %d full and %d counting of %d", trial.GC.Full, *trial.GC.Old, trial.GC.Pauses)
	}
	for _, c := range trial.Collections {
		if c.Before.UsedBytes > 3<<20 || c.Cause != causeBudget {
			t.Fatalf("a pause for %q came with %d bytes in use", c.Cause, c.Before.UsedBytes)
		}
	}
}

func TestFragmentationIsOutOfMemory(t *testing.T) {
	skipIfShort(t)
	trial := verified(t, "true").try(1, func(m *mutator.Mutator, _ int) {
		f := m.Enter(1)
		f[0] = m.NewRefs(1000)
		for i := range 1000 {
			block := m.NewBytes(4000)
			m.StoreAt(f[0], i, block)
		}
		for i := 0; i < 1000; i += 2 {
			m.StoreAt(f[0], i, 0)
		}
		m.NewBytes(1 << 20)
	})
	if trial.Status != results.OutOfMemory || *trial.GC.Fragmentation < 0.5 || !strings.Contains(trial.Error, "largest free block") {
		t.Errorf("%s (%s) with a fragmentation of %v", trial.Status, trial.Error, *trial.GC.Fragmentation)
	}
}

func TestCountsBeyondTheHeader(t *testing.T) {
	skipIfShort(t)
	const references = 2*maxCount + 5
	l := verified(t, "true")
	l.run(func(m *mutator.Mutator) {
		f := m.Enter(2)
		f[0] = m.NewRefs(references)
		f[1] = newNode(m)
		m.Store(f[1], 0, f[0])
		for i := range references {
			m.StoreAt(f[0], i, f[1])
		}
		all := int(m.SizeOf(f[0])) + nodeBytes
		l.expectUsed(m, all)
		f[1] = 0
		for i := 1; i <= maxCount; i++ {
			m.StoreAt(f[0], i, 0)
		}
		l.expectUsed(m, all)
		f[0] = 0
		l.expectUsed(m, 0)
	})
	if len(l.counts.spills) != 0 {
		t.Errorf("spills are left: %v", l.counts.spills)
	}
}

// A program that never allocates must not make the log grow with the heap.
func TestStoresAloneBringPauses(t *testing.T) {
	const slots = 4 * maxLogged
	l := newLab(t, vm.Chaos{}, map[string]string{"heap": "8m"})
	trial := l.run(func(m *mutator.Mutator) {
		f := m.Enter(1)
		f[0] = m.NewRefs(slots)
		m.Collect()
		for i := range slots {
			m.StoreAt(f[0], i, f[0])
			m.Poll()
		}
	})
	if last := trial.Collections[len(trial.Collections)-1]; last.Cause != causeLog || l.log.PeakBytes() > 3*12*maxLogged {
		t.Errorf("the log grew to %d bytes, and the last pause was for %q", l.log.PeakBytes(), last.Cause)
	}
}

// Threads rewire one small graph. Yielding inside the barrier makes them meet in the same slots.
func TestRacingStores(t *testing.T) {
	const slots = 40
	l := newLab(t, vm.Chaos{Delay: runtime.Gosched}, map[string]string{"heap": "2m", "verify": "true", "gc-every": "8k"})
	mutator.Run(l.rt, 0, func(m *mutator.Mutator) { m.Static("table").Set(m.NewRefs(slots)) })
	trial := l.try(8, func(m *mutator.Mutator, thread int) {
		random, table := rand.New(rand.NewPCG(1, uint64(thread))), m.Static("table")
		for i := range 5000 {
			node := newNode(m)
			if other := m.LoadAt(table.Get(), random.IntN(slots)); other != 0 {
				m.Store(node, 0, other)
				m.Store(other, random.IntN(2), m.LoadAt(table.Get(), random.IntN(slots)))
				m.Hash(other)
			}
			m.StoreAt(table.Get(), random.IntN(slots), node)
			if i%500 == 0 {
				m.Collect()
			}
		}
	})
	if trial.Status != results.OK {
		t.Fatal(trial.Error)
	}
	l.run(func(m *mutator.Mutator) {
		m.Static("table").Set(0)
		l.expectUsed(m, 0)
	})
}

func TestBarrierOffLosesAnObject(t *testing.T) {
	for fault, want := range map[vm.Fault]string{"": "", vm.FaultNoCardMark: "lost object"} {
		l := newLab(t, vm.Chaos{Fault: fault}, map[string]string{"heap": "2m", "verify": "true"})
		trial := l.try(1, func(m *mutator.Mutator, _ int) {
			f := m.Enter(1)
			f[0] = newNode(m)
			m.Collect()
			child := newNode(m)
			m.Store(f[0], 0, child)
			m.Collect()
		})
		if (trial.Error == "") != (want == "") || !strings.Contains(trial.Error, want) {
			t.Errorf("fault %q: got %q, want %q", fault, trial.Error, want)
		}
	}
}

func TestVerifyFindsAWrongCount(t *testing.T) {
	l := verified(t, "true")
	trial := l.try(1, func(m *mutator.Mutator, _ int) {
		f := m.Enter(1)
		f[0] = newNode(m)
		m.Collect()
		*l.rt.Heap.Mark(heap.Ref(f[0])) += countOne
		m.Collect()
	})
	if !strings.Contains(trial.Error, "a count of 2, and 1 references") {
		t.Errorf("got %s: %q", trial.Status, trial.Error)
	}
}

// Depth first, each block of this list would leave its elements on the stack.
func TestWorkStackStaysSmall(t *testing.T) {
	skipIfShort(t)
	const blocks, length = 3000, 500
	l := newLab(t, vm.Chaos{}, map[string]string{"heap": "8m"})
	l.run(func(m *mutator.Mutator) {
		f := m.Enter(2)
		f[1] = newNode(m)
		for range blocks {
			block := m.NewRefs(length)
			for i := range length - 1 {
				m.StoreAt(block, i, f[1])
			}
			m.StoreAt(block, length-1, f[0])
			f[0] = block
		}
		m.Collect()
		clear(f)
		l.expectUsed(m, 0)
	})
	if got := l.counts.bufferBytes(); got > 1<<20 {
		t.Errorf("the lists grew to %d bytes", got)
	}
}
