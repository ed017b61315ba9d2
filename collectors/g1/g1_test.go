package g1

import (
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

const mib = 1 << 20

// lab is one mutator on a verified heap, with a frame of roots.
type lab struct {
	*mutator.Mutator
	t *testing.T
	g *collector
	f mutator.Frame
}

func try(t *testing.T, flags string, chaos vm.Chaos, body func(lab)) (trial results.Trial) {
	chaos.Poison = true
	given := vmtest.Settings(t, "heap=16m young=2m gc-threads=2 "+flags)
	rt, err := vm.New(Info, vm.Options{Settings: given, Chaos: chaos, Verifier: verify.New})
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	mutator.Run(rt, 0, func(m *mutator.Mutator) { body(lab{m, t, rt.Collector.(*collector), m.Enter(4)}) })
	rt.Report(&trial)
	return trial
}

func run(t *testing.T, flags string, chaos vm.Chaos, body func(lab)) results.Trial {
	t.Helper()
	trial := try(t, flags, chaos, body)
	if trial.Status != results.OK {
		t.Fatalf("%s: %s", trial.Status, trial.Error)
	}
	return trial
}

// needsBarrier requires that a program works, and loses an object once a barrier is off.
func needsBarrier(t *testing.T, fault vm.Fault, symptom string, program func(vm.Fault) results.Trial) {
	t.Helper()
	if trial := program(""); trial.Status != results.OK {
		t.Errorf("with the barrier: %s", trial.Error)
	}
	trial := program(fault)
	if !strings.Contains(trial.Error, "lost object") || !strings.Contains(trial.Error, symptom) {
		t.Errorf("without the barrier: status %s, error %q", trial.Status, trial.Error)
	}
}

func inPause(m *mutator.Mutator, rt *vm.Runtime, op func()) {
	m.Block(func() {
		self := rt.Join()
		defer self.Leave(safepoint.Blocked)
		rt.Pause(self, op)
	})
}

// young allocates garbage until a young collection has run.
func (l lab) young() {
	l.f[3] = l.NewBytes(0)
	for before := l.f[3]; l.f[3] == before && l.g.role(heap.Ref(before)) == young; {
		l.NewBytes(64 << 10)
	}
	l.f[3] = 0
}

// await lets the concurrent thread work until it has reached Cleanup.
func (l lab) await() {
	for l.g.cycle.stage == marking || l.g.cycle.stage == rebuilding {
		l.Block(runtime.Gosched)
	}
}

const recordBytes = 4000

// fill makes f[0] a table of n records, each of which holds its index.
func (l lab) fill(n int) {
	l.f[0] = l.NewRefs(n)
	for i := range n {
		record := l.NewInts(recordBytes / 4)
		l.Ints(record)[0] = int32(i)
		l.StoreAt(l.f[0], i, record)
	}
}

// thin keeps the records for which keep is true.
func (l lab) thin(keep func(i int) bool) {
	for i := range l.Len(l.f[0]) {
		if !keep(i) {
			l.StoreAt(l.f[0], i, 0)
		}
	}
}

func (l lab) checkRecords() {
	for i := range l.Len(l.f[0]) {
		if record := l.LoadAt(l.f[0], i); record != 0 && l.Ints(record)[0] != int32(i) {
			l.t.Errorf("record %d holds %d", i, l.Ints(record)[0])
		}
	}
}

func names(trial results.Trial) (list []string) {
	for _, c := range trial.Collections {
		list = append(list, c.Name+"/"+c.Cause)
	}
	return list
}

func TestMarkingNeedsTheSATBBarrier(t *testing.T) {
	needsBarrier(t, vm.FaultNoMarkingBarrier, "marking missed", func(fault vm.Fault) results.Trial {
		var g atomic.Pointer[collector]
		hidden := make(chan struct{})
		holdMarker := func() {
			if g.Load().cycle.stage == marking {
				<-hidden
			}
		}
		return try(t, "ihop=0", vm.Chaos{Fault: fault, Delay: holdMarker}, func(l lab) {
			g.Store(l.g)
			l.fill(2)
			l.Collect()
			// This dirties the card, so that the next store would be plain if marking did not reset it.
			l.f[1] = l.NewBytes(1)
			l.StoreAt(l.f[0], 1, l.f[1])
			l.young()
			// The roots have been scanned, and the table has not.
			l.f[1] = l.LoadAt(l.f[0], 0)
			l.StoreAt(l.f[0], 0, 0)
			close(hidden)
			l.await()
		})
	})
}

func TestOnlyTheFirstStoreThatLeavesARegionCallsTheCollector(t *testing.T) {
	trial := run(t, "", vm.Chaos{}, func(l lab) {
		l.fill(10)
		l.Collect()
		l.f[1] = l.NewBytes(1)
		l.StoreAt(l.f[0], 0, 0)
		l.StoreAt(l.f[0], 0, l.f[0])
		l.StoreAt(l.f[0], 0, l.f[1])
		l.StoreAt(l.f[0], 1, l.f[1])
	})
	if slow := *trial.GC.BarrierSlowPaths; slow != 1 {
		t.Errorf("%d stores called the collector", slow)
	}
}

func TestYoungCollectionsNeedThePostBarrier(t *testing.T) {
	needsBarrier(t, vm.FaultNoCardMark, "card is clean", func(fault vm.Fault) results.Trial {
		return try(t, "", vm.Chaos{Fault: fault}, func(l lab) {
			l.f[0] = l.NewRefs(1)
			l.Collect()
			record := l.NewInts(1)
			l.StoreAt(l.f[0], 0, record)
			l.young()
			l.checkRecords()
		})
	})
}

func TestMixedCollectionsNeedThePostBarrier(t *testing.T) {
	needsBarrier(t, vm.FaultNoCardMark, "no remembered set", func(fault vm.Fault) results.Trial {
		return try(t, "ihop=0 young=8m", vm.Chaos{Fault: fault}, func(l lab) {
			l.fill(1000)
			l.f[1] = l.NewRefs(mib / 4)
			l.Collect()
			l.thin(func(i int) bool { return i%10 == 0 })
			l.young()
			l.await()
			// The remembered sets are complete, and this reference is not in them.
			l.StoreAt(l.f[1], 0, l.LoadAt(l.f[0], 500))
			for l.g.cycle.stage != idle {
				l.young()
			}
		})
	})
}

func TestACycleCollectsMostGarbageFirst(t *testing.T) {
	const perRegion = mib / (recordBytes + 16)
	var liveBytes []int64
	trial := run(t, "heap=32m young=14m ihop=10", vm.Chaos{}, func(l lab) {
		l.fill(10 * perRegion)
		l.Collect()
		// Keep between none and all of each region, in no order of address.
		l.thin(func(i int) bool {
			region := l.g.Number(heap.Ref(l.LoadAt(l.f[0], i))) - l.g.Regions[0].Number
			return i%10 < []int{4, 1, 0, 10, 3, 7, 2, 10, 6, 5, 10}[region]
		})
		l.young()
		l.await()
		for _, group := range l.g.cycle.candidates.Groups {
			liveBytes = append(liveBytes, group.LiveBytes)
		}
		for l.g.cycle.stage != idle {
			l.young()
		}
		l.checkRecords()
	})
	// Of eleven regions one is dead and two are full, and the garbage of three more is within 5% of the heap.
	if len(liveBytes) != 5 || !slices.IsSorted(liveBytes) {
		t.Errorf("the candidates' live bytes are %v", liveBytes)
	}
	want := []string{"/System.gc()", "Concurrent Start/G1 Evacuation Pause", "Remark/", "Cleanup/",
		"Prepare Mixed/G1 Evacuation Pause", "Mixed/G1 Evacuation Pause"}
	if got := slices.Compact(names(trial)); !slices.Equal(got, want) {
		t.Fatalf("the collections were %q", got)
	}
	remark, last := trial.Collections[2], trial.Collections[len(trial.Collections)-1]
	if freed := remark.Before.Old.UsedBytes - remark.After.Old.UsedBytes; freed < mib*9/10 {
		t.Errorf("Remark freed %d bytes, not the dead region", freed)
	}
	if freed := remark.After.Old.UsedBytes - last.After.Old.UsedBytes; freed < 5*mib/2 {
		t.Errorf("the mixed collections freed %d bytes", freed)
	}
	if gc := trial.GC; *gc.Old != 1 || gc.Full != 1 || len(trial.Concurrent) != 2 {
		t.Errorf("%d cycles, %d full collections, phases %v", *gc.Old, gc.Full, trial.Concurrent)
	}
	if side := *trial.Heap.SideTableBytes; side > trial.Heap.TotalBytes*15/100 {
		t.Errorf("side tables take %d bytes", side)
	}
}

// totals adds up a vm.Map.
type totals struct {
	spaces map[vm.Use]int64
	used   int64
}

func (m *totals) Space(use vm.Use, s heap.Span) { m.spaces[use] += s.Bytes() }
func (m *totals) Used(s heap.Span)              { m.used += s.Bytes() }
func (m *totals) Unused(s heap.Span)            { m.used -= s.Bytes() }

func TestTheMapAddsUpToTheUsage(t *testing.T) {
	run(t, "heap=32m initial-heap=16m young=8m", vm.Chaos{}, func(l lab) {
		l.fill(1000)
		l.Collect()
		l.thin(func(i int) bool { return i%2 == 0 })
		l.f[1] = l.NewBytes(mib)
		l.f[2] = l.NewBytes(1)
		l.mark()
		l.NewBytes(1)
		inPause(l.Mutator, l.g.rt, func() {
			m := totals{spaces: map[vm.Use]int64{}}
			l.g.Map(&m)
			var committed int64
			for _, bytes := range m.spaces {
				committed += bytes
			}
			if u := l.g.Usage(); m.used != u.UsedBytes || committed != u.CapacityBytes || len(m.spaces) != 6 {
				t.Errorf("the map is %v, and the usage %+v", m, u)
			}
		})
	})
}

func TestConcurrentMarkingLeavesNothingForRemark(t *testing.T) {
	run(t, "", vm.Chaos{}, func(l lab) {
		l.fill(500)
		l.Collect()
		g := l.g
		inPause(l.Mutator, g.rt, func() {
			g.takeSnapshot()
			for g.Marking.Step(1) {
			}
			if marked, used := g.Marking.Marks.Count(g.rt.Span).Bytes(), g.usedBytes(region.Regular); marked != used {
				t.Errorf("%d of %d bytes are marked", marked, used)
			}
			g.Marking.Abandon()
			g.cycle.stage = idle
		})
	})
}

func TestEvacuationFailureKeepsObjectsInPlace(t *testing.T) {
	var failing atomic.Bool
	failing.Store(true)
	trial := run(t, "young=4m max-tenuring=0", vm.Chaos{FailPromotion: failing.Load}, func(l lab) {
		l.fill(600)
		table := l.f[0]
		l.young()
		if l.f[0] != table || l.g.Of(heap.Ref(table)).Kind != region.Regular {
			t.Error("the table did not stay, in a region that became old")
		}
		failing.Store(false)
		l.young()
		l.checkRecords()
	})
	if gc := trial.GC; gc.Failures[results.EvacuationFailure] != 1 || gc.Full != 0 {
		t.Errorf("failures %v, and %d full collections", gc.Failures, gc.Full)
	}
}

func TestAFullHeapFailsToEvacuateAndThenCompacts(t *testing.T) {
	if testing.Short() {
		t.Skip("verifies a full heap many times")
	}
	trial := run(t, "young=12m", vm.Chaos{}, func(l lab) {
		l.fill(3400)
		l.checkRecords()
	})
	if trial.GC.Failures[results.EvacuationFailure] == 0 {
		t.Errorf("no evacuation failed in %q", names(trial))
	}
	trial = try(t, "", vm.Chaos{}, func(l lab) {
		if l.Try(func() { l.fill(5000) }) == nil {
			t.Error("20 MB fitted in 16")
		}
		l.checkRecords()
		l.f[0] = 0
		l.fill(3000)
	})
	if trial.Status != results.OK || !slices.Contains(names(trial), "/"+causeCompaction) {
		t.Errorf("status %s after %q", trial.Status, names(trial))
	}
}

func TestEdenLeavesRoomForSurvivors(t *testing.T) {
	// With young as large as the heap, and with a heap of two regions.
	for _, flags := range []string{"young=16m", "heap=2m max-tenuring=0 ihop=100"} {
		trial := run(t, flags, vm.Chaos{}, func(l lab) {
			l.fill(10)
			l.Collect()
			for range 5 {
				l.fill(10)
				l.young()
			}
		})
		if gc := trial.GC; len(gc.Failures) > 0 || gc.Full > 1 {
			t.Errorf("%s: failures %v in %q", flags, gc.Failures, names(trial))
		}
	}
}

func TestHumongousMeansOverHalfARegion(t *testing.T) {
	run(t, "", vm.Chaos{}, func(l lab) {
		for length, want := range map[int]region.Kind{mib/2 - 16: region.Eden, mib/2 - 15: region.Humongous} {
			if got := l.g.Of(heap.Ref(l.NewBytes(length))).Kind; got != want {
				t.Errorf("%d bytes went to a region of kind %d", length, got)
			}
		}
	})
}

func TestHumongousAllocationCollectsToMakeRoom(t *testing.T) {
	trial := run(t, "ihop=100", vm.Chaos{}, func(l lab) {
		for range 20 {
			l.f[0] = l.NewBytes(3 * mib)
		}
	})
	if got := slices.Compact(names(trial)); trial.GC.Full != 0 || !strings.HasSuffix(got[0], causeHumongous) {
		t.Errorf("arrays of bytes needed %q", got)
	}
	trial = run(t, "", vm.Chaos{}, func(l lab) {
		for range 4 {
			l.NewBytes(5 * mib)
		}
	})
	got := slices.Compact(names(trial))
	if !slices.Equal(got, []string{"Concurrent Start/" + causeHumongous}) || len(trial.Concurrent) > 0 {
		t.Errorf("dead arrays above the marking threshold needed %q and %v", got, trial.Concurrent)
	}
	// Arrays of references are not reclaimed eagerly, and here there is no time to mark.
	trial = run(t, "ihop=100", vm.Chaos{}, func(l lab) {
		l.NewRefs(10 * mib / heap.RefBytes)
		l.NewRefs(10 * mib / heap.RefBytes)
	})
	if got := names(trial); !slices.Equal(got, []string{"Concurrent Start/" + causeHumongous, "/" + causeCompaction}) {
		t.Errorf("arrays of references needed %q", got)
	}
}

func TestEagerReclaimSeesReferencesFromOld(t *testing.T) {
	for slots, want := range map[int]int{1: 0, maxWatchedSlots: 0, maxWatchedSlots + 1: 2} {
		run(t, "", vm.Chaos{}, func(l lab) {
			l.f[0] = l.NewRefs(slots)
			l.Collect()
			array := l.NewBytes(mib)
			for i := range slots {
				l.StoreAt(l.f[0], i, array)
			}
			l.young()
			l.young()
			if l.g.Count(region.Humongous) != 2 {
				t.Errorf("an array with %d references was freed", slots)
			}
			l.thin(func(int) bool { return false })
			l.young()
			if got := l.g.Count(region.Humongous); got != want {
				t.Errorf("an array that had %d references holds %d regions, want %d", slots, got, want)
			}
		})
	}
}

func TestFullCollectionSlidesAroundHumongousObjects(t *testing.T) {
	trial := try(t, "ihop=100", vm.Chaos{}, func(l lab) {
		l.NewRefs(6 * mib / heap.RefBytes)
		l.f[1] = l.NewRefs(mib / heap.RefBytes)
		l.fill(700)
		pinned := l.f[1]
		l.StoreAt(pinned, 0, l.LoadAt(l.f[0], 699))
		l.Collect()
		if l.f[1] != pinned || l.LoadAt(pinned, 0) != l.LoadAt(l.f[0], 699) || l.f[0] > pinned {
			t.Error("the humongous array moved, or the rest did not move below it")
		}
		l.checkRecords()
		l.NewBytes(9 * mib)
	})
	if trial.Status != results.OutOfMemory || !strings.Contains(trial.Error, "not in a row") {
		t.Errorf("status %s: %s", trial.Status, trial.Error)
	}
}
