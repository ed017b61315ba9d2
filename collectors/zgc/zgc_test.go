package zgc

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/forecast"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func mustPass(t *testing.T, trial results.Trial) results.Trial {
	t.Helper()
	if trial.Status != results.OK {
		t.Fatalf("%s: %s", trial.Status, trial.Error)
	}
	return trial
}

// sparseTable returns a table of objects that lie far apart, so that their pages are worth relocating.
func sparseTable(m *mutator.Mutator, length int) mutator.Handle {
	table := m.NewLocal(m.NewRefs(length))
	for i := range length {
		r := vmtest.Numbered(m, i, 32)
		m.StoreAt(table.Get(), i, r)
		vmtest.Garbage(m, 1024)
	}
	return table
}

func TestObjectsHaveTheSizesOfWideReferences(t *testing.T) {
	for headers, want := range map[string][]int64{"": {40, 32, 40, 24}, "compact-headers=true": {32, 24, 40, 16}} {
		vmtest.Run(t, Info, "heap=8m "+headers, func(m *mutator.Mutator) {
			got := []int64{
				m.SizeOf(m.New(m.Define(mutator.Layout{Refs: 2, Longs: 1}))), m.SizeOf(m.New(m.Define(mutator.Layout{Refs: 2}))),
				m.SizeOf(m.NewRefs(3)), m.SizeOf(m.NewBytes(1)),
			}
			if !slices.Equal(got, want) {
				t.Errorf("with %q, sizes are %v, not %v", headers, got, want)
			}
		})
	}
}

func TestALoadFindsTheCopyAndHeals(t *testing.T) {
	rt := vmtest.New(t, Info, "heap=64m verify=true", vm.Chaos{})
	c := rt.Collector.(*collector)
	mustPass(t, vmtest.Try(rt, func(m *mutator.Mutator) {
		const length = 4000
		table := sparseTable(m, length)
		before := m.LoadAt(table.Get(), length-1)
		c.requests.announce(func() { c.requests.young.want(1, "test") })
		c.thread.Wake()
		for c.colour == 0 {
			m.Poll()
		}
		slot := heap.Ref(table.Get()).Slot() + heap.ItemsOffset + (length-1)*heap.RefBytes
		if raw := heap.LoadRef(c.h.At(slot)); raw != heap.Ref(before) {
			t.Errorf("the slot holds %#x before any load, not its stale %#x", raw, before)
		}
		after := m.LoadAt(table.Get(), length-1)
		if raw := heap.LoadRef(c.h.At(slot)); after == before || raw != heap.Ref(after)|c.colour || c.pageOf(heap.Ref(after)).age() != 1 {
			t.Errorf("%#x was loaded as %#x, and its slot holds %#x", before, after, raw)
		}
		vmtest.CheckTable(t, m, table)
	}))
}

func TestAnExplicitCollectionCopiesEachObjectOnce(t *testing.T) {
	var tableBytes int64
	trial := vmtest.Run(t, Info, "heap=64m", func(m *mutator.Mutator) {
		table := sparseTable(m, 4000)
		tableBytes = m.SizeOf(table.Get())
		m.Collect()
		vmtest.CheckTable(t, m, table)
	})
	if want := tableBytes + 4000*32; *trial.GC.CopiedBytes != want || *trial.GC.Old != 1 {
		t.Errorf("%d bytes were copied, not %d", *trial.GC.CopiedBytes, want)
	}
	var names []string
	for _, c := range trial.Collections {
		names = append(names, c.Name)
	}
	const want = "Young Mark Start (Promote All),Young Mark End,Young Relocate Start," +
		"Young Mark Start (Major),Young Mark End,Young Relocate Start,Old Mark End,Old Relocate Start"
	if strings.Join(names, ",") != want {
		t.Errorf("the pauses were %q", names)
	}
}

// The concurrent thread is held up as it starts to relocate, so the mutator has to copy for itself.
func TestAMutatorCopiesWhatItLoads(t *testing.T) {
	var c *collector
	var held atomic.Bool
	loaded := make(chan struct{})
	rt := vmtest.New(t, Info, "heap=64m", vm.Chaos{Delay: func() {
		if callerIs("background.(*Thread).Phase") && c.colour != 0 && held.CompareAndSwap(false, true) {
			<-loaded
		}
	}})
	c = rt.Collector.(*collector)
	mustPass(t, vmtest.Try(rt, func(m *mutator.Mutator) {
		defer close(loaded)
		table := sparseTable(m, 4000)
		c.requests.announce(func() { c.requests.young.want(1, "test") })
		for c.thread.Wake(); !held.Load(); {
			m.Poll()
		}
		vmtest.CheckTable(t, m, table)
		if got := c.copied.Load(); got != 4000*32 {
			t.Errorf("the mutator copied %d bytes", got)
		}
	}))
}

// callerIs names the function that called Runtime.Jitter.
func callerIs(name string) bool {
	pc, _, _, _ := runtime.Caller(3)
	return strings.HasSuffix(runtime.FuncForPC(pc).Name(), name)
}

func TestRelocationWithoutRoomIsInPlace(t *testing.T) {
	rt := vmtest.New(t, Info, "heap=64m verify=true", vm.Chaos{FailPromotion: func() bool { return true }})
	trial := mustPass(t, vmtest.Try(rt, func(m *mutator.Mutator) {
		table := sparseTable(m, 5000)
		m.Collect()
		vmtest.CheckTable(t, m, table)
	}))
	if used := *trial.Heap.EndUsedBytes; used != 2*units.MiB {
		t.Errorf("%s are in use: the first page should have taken the others' objects", units.Size(used))
	}
}

func TestAFullHeapStallsAndThenIsOutOfMemory(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=32m", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(1 << 10))
		kept := 0
		err := m.Try(func() {
			for ; ; kept++ {
				r := vmtest.Numbered(m, kept, 64<<10)
				m.StoreAt(table.Get(), kept, r)
			}
		})
		if err == nil || kept < 28*16 {
			t.Errorf("after %d KiB: %v", kept*64, err)
		}
		vmtest.CheckTable(t, m, table)
		m.Release(table)
		m.NewBytes(24 << 20)
	})
	causes := map[string]bool{}
	for _, cycle := range trial.Cycles {
		causes[cycle.Name+" "+cycle.Cause] = true
	}
	if !causes["Major Collection "+causeStall] || len(trial.Stalls) == 0 || trial.GC.Full != 0 {
		t.Errorf("%d stalls, with %v", len(trial.Stalls), slices.Collect(maps.Keys(causes)))
	}
}

func TestALargeArrayFindsARunInAScatteredHeap(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=32m", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(14))
		vmtest.Refill(m, table, 0, 1, 1<<20) // a page each
		for i := 0; i < 14; i += 2 {
			m.StoreAt(table.Get(), i, 0)
		}
		m.NewBytes(13 << 20)
		vmtest.CheckTable(t, m, table)
	})
	if *trial.Heap.EndTotalBytes != 32*units.MiB {
		t.Errorf("%d bytes are committed", *trial.Heap.EndTotalBytes)
	}
}

func TestTheHeapGrowsAndGivesIdleMemoryBack(t *testing.T) {
	rt := vmtest.New(t, Info, "heap=64m initial-heap=8m z-uncommit-delay=0", vm.Chaos{})
	mustPass(t, vmtest.Try(rt, func(m *mutator.Mutator) {
		array := m.NewLocal(m.NewBytes(30 << 20))
		if rt.CommittedBytes() < 30*units.MiB {
			t.Errorf("only %d bytes are committed", rt.CommittedBytes())
		}
		m.Release(array)
		m.Collect()
		for deadline := time.Now().Add(time.Minute); rt.CommittedBytes() > 8*units.MiB; {
			if m.Block(func() { time.Sleep(time.Millisecond) }); time.Now().After(deadline) {
				t.Errorf("%d bytes are still committed", rt.CommittedBytes())
				return
			}
		}
	}))
}

func TestChoosingPages(t *testing.T) {
	c := vmtest.New(t, Info, "heap=64m", vm.Chaos{}).Collector.(*collector)
	size := c.cellsOf(smallPage)
	for _, tc := range []struct {
		livePercent []heap.Cells
		want        int
	}{
		{[]heap.Cells{1}, 0}, // one page alone frees nothing
		{[]heap.Cells{1, 1}, 2},
		{[]heap.Cells{70, 10, 10}, 2}, // the fuller one would need a page of its own
		{[]heap.Cells{10, 10, 40, 40, 40}, 5},
		{[]heap.Cells{80, 80, 80}, 0},
	} {
		var live []*page
		for _, percent := range tc.livePercent {
			live = append(live, &page{Bump: allocators.NewBump(heap.Span{End: heap.Ref(size)}, nil), liveCells: size / 100 * percent})
		}
		if got := len(c.choose(live, 25)); got != tc.want {
			t.Errorf("of pages that are %v%% live, %d were chosen, not %d", tc.livePercent, got, tc.want)
		}
	}
}

func TestThresholds(t *testing.T) {
	for size, want := range map[string]int{"32m": 4, "64m": 8, "128m": 6, "256m": 7, "512m": 8, "1g": 8} {
		d := vmtest.New(t, Info, "pre-touch=false heap="+size, vm.Chaos{}).Collector.(*collector).director
		if d.maxThreshold != want {
			t.Errorf("in %s the largest threshold is %d, not %d", size, d.maxThreshold, want)
		}
	}
	// The heap is 75.6 times what is live, each age keeps two thirds, and the base is 10.4: that gives 2.8.
	d := &director{softMax: 756, maxThreshold: 8}
	found := census{liveBytes: 10, garbageBytes: 100, liveByAge: [oldAge + 1]int64{6, 4}}
	if got := d.threshold(&found, 65); got != 2 {
		t.Errorf("with two ages the threshold is %d", got)
	}
	found.liveByAge[5] = 1
	if got := d.threshold(&found, 65); got != 3 {
		t.Errorf("with an older page the threshold is %d", got)
	}
}

func TestTheDirectorsRules(t *testing.T) {
	const mib = units.MiB
	for _, tc := range []struct {
		warmups  int
		used     use
		rate     float64 // MiB a second
		oldFreed int64
		want     collection
	}{
		{0, use{young: 50 * mib}, 100, 0, collection{}},
		{0, use{young: 52 * mib}, 100, 0, collection{major: true, cause: causeWarmup}},
		{1, use{young: 100 * mib}, 100, 0, collection{}},
		{3, use{young: 300 * mib}, 100, 0, collection{}},
		{3, use{young: 300 * mib}, 1000, 0, collection{cause: causeRate}}, // 194 MiB last 0.1 s in a spike
		{3, use{young: 300 * mib}, 1000, 400 * mib, collection{major: true, cause: causeRate}},
		{3, use{young: 20 * mib, old: 400 * mib}, 1000, 0, collection{}},
		{3, use{young: 470 * mib}, 1, 0, collection{cause: "High Usage"}},
	} {
		v := vmtest.Settings(t, "heap=512m z-proactive=false")
		ps := &pages{shift: 18, medium: heap.CellsOf(16 * mib), used: tc.used}
		ps.sizes.Max = 512 * mib
		d := newDirector(v, ps)
		d.warmups = tc.warmups
		d.rate.samples.add(tc.rate * mib)
		d.young.add(100*time.Millisecond, 200*mib)
		d.old.add(100*time.Millisecond, tc.oldFreed)
		if got, _ := d.decide(true); got != tc.want {
			t.Errorf("%+v: decided on %+v", tc, got)
		}
	}
}

// JDK 25 logs the same count as "Lookahead", which is 0 right after a major collection.
func TestGarbageInOldIsChargedOnlyToMinorCollections(t *testing.T) {
	rt := vmtest.New(t, Info, "heap=64m", vm.Chaos{})
	d := rt.Collector.(*collector).director
	mustPass(t, vmtest.Try(rt, (*mutator.Mutator).Collect))
	rt.Close()
	d.young.seconds, d.young.reclaimed = forecast.Decaying{Mean: 1}, forecast.Decaying{Mean: 1e6}
	d.old.seconds = forecast.Decaying{Mean: 1}
	grown := use{young: 20 * units.MiB, old: 20 * units.MiB}
	if d.majorPays(grown) {
		t.Error("a major collection is due straight after another")
	}
	if d.minors++; !d.majorPays(grown) {
		t.Error("none is due after a minor one")
	}
}

func TestAHeapThatColoursCannotAddressIsRefused(t *testing.T) {
	if err := Info.Validate(vmtest.Settings(t, "heap=4g")); err == nil || !strings.Contains(err.Error(), "at most 4094m") {
		t.Errorf("got %v", err)
	}
}

func TestMaxTenuringBoundsTheThreshold(t *testing.T) {
	for given, want := range map[string]int{"": 3, "max-tenuring=2": 2, "max-tenuring=0": 0} {
		d := vmtest.New(t, Info, "heap=64m "+given, vm.Chaos{}).Collector.(*collector).director
		if got := d.threshold(&census{liveBytes: 3, liveByAge: [oldAge + 1]int64{1, 1, 1}}, 0); got != want {
			t.Errorf("with %q the threshold is %d, not %d", given, got, want)
		}
	}
	if Info.Validate(vmtest.Settings(t, "max-tenuring=2 z-tenuring=3")) == nil {
		t.Error("a fixed threshold above the largest was accepted, which HotSpot refuses")
	}
}
