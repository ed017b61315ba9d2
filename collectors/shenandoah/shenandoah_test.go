package shenandoah

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// driver takes a cycle through its pauses in place of the concurrent thread, which nothing triggers.
type driver struct {
	*collector
	m *mutator.Mutator
}

func drive(t *testing.T, chaos vm.Chaos, program func(driver)) results.Trial {
	const given = "heap=8m verify=true shenandoah-heuristics=static shenandoah-min-free=0 shenandoah-pacing=false"
	rt := vmtest.New(t, Info, given, chaos)
	return vmtest.Try(rt, func(m *mutator.Mutator) { program(driver{rt.Collector.(*collector), m}) })
}

func mustDrive(t *testing.T, chaos vm.Chaos, program func(driver)) results.Trial {
	t.Helper()
	trial := drive(t, chaos, program)
	if trial.Status != results.OK {
		t.Fatalf("%s: %s", trial.Status, trial.Error)
	}
	return trial
}

func (d driver) pause(op func()) {
	d.m.Block(func() {
		self := d.rt.Join()
		defer self.Leave(safepoint.Blocked)
		d.rt.Pause(self, op)
	})
}

// advanceTo does the work of each stage before s.
func (d driver) advanceTo(s stage) {
	if d.stage == idle && s > idle {
		d.pause(d.initMark)
	}
	for d.stage == marking && s > marking {
		d.pause(func() { d.finalMark(d.endCycle) })
	}
	if d.stage == evacuating && s > evacuating {
		for _, r := range d.set {
			d.evacuate(d.buffers[0], r)
		}
		d.pause(d.initUpdateRefs)
	}
}

func (d driver) degenerateNow() { d.pause(func() { d.Collect(vm.Request{Cause: vm.CauseAllocation}) }) }

// sparseTable returns a table of numbered arrays that lie among three times as much garbage.
func sparseTable(m *mutator.Mutator) mutator.Handle {
	table := m.NewGlobal(m.NewRefs(3000))
	for i := range m.Len(table.Get()) {
		vmtest.Garbage(m, 768)
		r := vmtest.Numbered(m, i, 256)
		m.StoreAt(table.Get(), i, r)
	}
	return table
}

func names(trial results.Trial) (list []string) {
	for _, c := range trial.Collections {
		list = append(list, cmp.Or(c.Name, string(c.Kind)))
	}
	return list
}

func TestAnExplicitRequestIsAConcurrentCycle(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=32m verify=true", func(m *mutator.Mutator) {
		table := sparseTable(m)
		m.Collect()
		vmtest.CheckTable(t, m, table)
	})
	want := []string{"Init Mark", "Final Mark", "Init Update Refs", "Final Update Refs"}
	if got := names(trial); !slices.Equal(got, want) || *trial.GC.Old != 1 || *trial.GC.CopiedBytes < 700<<10 {
		t.Errorf("the pauses were %q, and the sums %+v", got, trial.GC)
	}
	if got := trial.Collections[0].Decisions; !slices.Equal(got, []string{"Trigger: Explicit GC request (System.gc())"}) {
		t.Errorf("the trigger was %q", got)
	}
	if used := trial.Collections[3].After.UsedBytes; used > 1500<<10 {
		t.Errorf("%d bytes are still in use", used)
	}
}

func TestACycleThatFindsMostlyDeadRegionsCopiesNothing(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=32m", func(m *mutator.Mutator) {
		m.NewLocal(m.NewBytes(8))
		vmtest.Garbage(m, 6<<20)
		m.Collect()
	})
	if got := names(trial); len(got) != 2 || *trial.GC.Old != 1 || *trial.Heap.EndUsedBytes > 512<<10 {
		t.Errorf("the pauses were %q, and left %d bytes", got, *trial.Heap.EndUsedBytes)
	}
}

func TestOnlyTheStoreBarrierSavesAnObjectThatIsMovedBehindTheMarker(t *testing.T) {
	program := func(d driver) {
		m := d.m
		table := sparseTable(m)
		d.advanceTo(marking)
		hidden := m.NewLocal(m.LoadAt(table.Get(), 7))
		m.StoreAt(table.Get(), 7, 0)
		d.advanceTo(updating)
		if vmtest.Number(m, hidden.Get()) != 7 {
			t.Error("the object has changed")
		}
	}
	mustDrive(t, vm.Chaos{}, program)
	if cause := drive(t, vm.Chaos{Fault: vm.FaultNoMarkingBarrier}, program).Error; !strings.Contains(cause, "missed it") {
		t.Errorf("with no barrier: %q", cause)
	}
}

func TestOnlyTheLoadBarrierSavesAWriteToAnObjectThatHasMoved(t *testing.T) {
	for fault, want := range map[vm.Fault]int64{"": 42, vm.FaultNoLoadBarrier: 0} {
		mustDrive(t, vm.Chaos{Fault: fault}, func(d driver) {
			m := d.m
			table := sparseTable(m)
			m.Static("static").Set(m.LoadAt(table.Get(), 1))
			local := m.NewLocal(m.LoadAt(table.Get(), 2))
			d.advanceTo(updating)
			loads := func() []mutator.Ref {
				return []mutator.Ref{m.LoadAt(table.Get(), 0), m.Static("static").Get(), local.Get()}
			}
			for _, r := range loads() {
				m.Longs(r)[1] = 42
			}
			d.degenerateNow()
			for i, r := range loads() {
				if got := m.Longs(r)[1]; got != want {
					t.Errorf("fault %q: object %d holds %d, want %d", fault, i, got, want)
				}
			}
		})
	}
}

// One thread is held between making its copy and publishing it, while another copies and writes.
func TestTheLoserOfARaceToCopyGetsTheWinnersCopyAndWrite(t *testing.T) {
	for fault, want := range map[vm.Fault]int64{"": 42, vm.FaultRacyForwarding: 0} {
		var meanwhile atomic.Pointer[func()]
		delay := func() {
			if f := meanwhile.Swap(nil); f != nil {
				(*f)()
			}
		}
		mustDrive(t, vm.Chaos{Delay: delay, Fault: fault}, func(d driver) {
			m := d.m
			table := sparseTable(m)
			original := m.LoadAt(table.Get(), 5)
			d.advanceTo(evacuating)
			array := table.Get()
			meanwhile.Store(new(func() {
				<-m.Go(func(m *mutator.Mutator) { m.Longs(m.LoadAt(array, 5))[1] = 42 })
			}))
			r := m.LoadAt(array, 5)
			if got := m.Longs(r)[1]; r == original || got != want {
				t.Errorf("fault %q: the object moved from %#x to %#x and holds %d, want %d", fault, original, r, got, want)
			}
		})
	}
}

func TestNoWriteIsLostWhileObjectsMoveUnderRunningThreads(t *testing.T) {
	const threads, counters = 4, 500
	rt := vmtest.New(t, Info, "heap=16m shenandoah-heuristics=aggressive", vm.Chaos{Poison: true})
	c := rt.Collector.(*collector)
	var sawOriginal atomic.Int64
	// Each thread counts in its own element of every array.
	count := func(m *mutator.Mutator, table mutator.Handle, thread int) {
		rounds := int64(0)
		for ; sawOriginal.Load() < 10*counters; rounds++ {
			for i := range counters {
				m.NewBytes(100)
				array := table.Get()
				first, _ := rt.Heap.Slots(heap.Ref(array))
				if c.isMoving(heap.LoadRef(rt.Heap.At(first + heap.Slot(i)*heap.RefBytes))) {
					sawOriginal.Add(1)
				}
				m.Longs(m.LoadAt(array, i))[thread]++
			}
			r := m.NewLongs(1) // dies among the copies, so that they have to move again
			m.StoreAt(table.Get(), counters+thread, r)
		}
		for i := range counters {
			if got := m.Longs(m.LoadAt(table.Get(), i))[thread]; got != rounds {
				t.Errorf("thread %d counted to %d, but array %d holds %d", thread, rounds, i, got)
				return
			}
		}
	}
	trial := vmtest.Try(rt, func(m *mutator.Mutator) {
		table := m.NewGlobal(m.NewRefs(counters + threads))
		for i := range counters {
			r := m.NewLongs(threads)
			m.StoreAt(table.Get(), i, r)
		}
		for thread := range threads {
			m.Go(func(m *mutator.Mutator) { count(m, table, thread) })
		}
	})
	if trial.Status != results.OK || *trial.GC.CopiedBytes == 0 {
		t.Errorf("%s: %s", trial.Status, trial.Error)
	}
}

func TestADegeneratedCollectionFinishesTheCycleFromEachStage(t *testing.T) {
	for _, s := range []stage{idle, marking, evacuating, updating} {
		trial := mustDrive(t, vm.Chaos{}, func(d driver) {
			table := sparseTable(d.m)
			d.advanceTo(s)
			vmtest.Refill(d.m, table, 0, 50, 64)
			d.degenerateNow()
			vmtest.CheckTable(t, d.m, table)
		})
		last := trial.Collections[len(trial.Collections)-1]
		if last.Name != "Degenerated GC ("+s.String()+")" || last.Failure != results.Degenerated ||
			last.After.UsedBytes > last.Before.UsedBytes-1<<20 || *trial.GC.Old != 0 {
			t.Errorf("%s: the last of %q was %+v", s, names(trial), last)
		}
	}
}

func TestWithNoRoomForACopyThreadsUseTheOriginal(t *testing.T) {
	for _, stillNoRoom := range []bool{false, true} {
		var noRoom atomic.Bool
		trial := mustDrive(t, vm.Chaos{FailPromotion: noRoom.Load}, func(d driver) {
			m := d.m
			table := sparseTable(m)
			original := m.LoadAt(table.Get(), 1)
			d.advanceTo(evacuating)
			table.Get()
			noRoom.Store(true)
			r := m.LoadAt(table.Get(), 1)
			noRoom.Store(stillNoRoom)
			if r != original || m.LoadAt(table.Get(), 1) != original {
				t.Errorf("the object moved from %#x, though copying is disabled", original)
			}
			m.Longs(r)[1] = 42
			holder := m.NewLocal(m.NewRefs(1))
			m.StoreAt(holder.Get(), 0, m.LoadAt(table.Get(), 1))
			d.pause(d.initUpdateRefs)
			if r = m.LoadAt(holder.Get(), 0); r != m.LoadAt(table.Get(), 1) || m.Longs(r)[1] != 42 {
				t.Error("the write to the original is lost")
			}
			vmtest.CheckTable(t, m, table)
		})
		if !slices.Contains(names(trial), "Degenerated GC (Evacuation)") || (trial.GC.Full == 1) != stillNoRoom {
			t.Errorf("the pauses were %q", names(trial))
		}
	}
}

func TestFinalMarkLeavesALongListToTheConcurrentThread(t *testing.T) {
	mustDrive(t, vm.Chaos{}, func(d driver) {
		m := d.m
		class, head := m.Define(mutator.Layout{Refs: 1}), m.NewLocal(0)
		for range 10_000 {
			node := m.New(class)
			m.Store(node, 0, head.Get())
			head.Set(node)
		}
		d.advanceTo(marking)
		m.Store(head.Get(), 0, 0) // only this thread's log leads to the rest
		for d.Marking.Step(1) {
		}
		d.pause(func() { d.finalMark(d.endCycle) })
		if marked := d.Marking.Marks.Count(d.rt.Span); d.stage != marking || marked > 1000 {
			t.Errorf("the pause marked %d cells", marked)
		}
	})
}

func TestOnlyAFullCollectionMovesHumongousObjects(t *testing.T) {
	trial := mustDrive(t, vm.Chaos{}, func(d driver) {
		m := d.m
		table := m.NewLocal(m.NewRefs(14))
		vmtest.Refill(m, table, 0, 1, 400<<10)
		for i := 0; i < 14; i += 2 {
			m.StoreAt(table.Get(), i, 0)
		}
		m.NewBytes(3 << 20)
		vmtest.CheckTable(t, m, table)
	})
	want := []string{"Degenerated GC (Outside of Cycle)", "full"}
	if got := names(trial); !slices.Equal(got, want) || trial.GC.Pauses != 1 || *trial.GC.CopiedBytes < 2<<20 {
		t.Errorf("the pauses were %q, and the sums %+v", got, trial.GC)
	}
}

func TestPacingStallsAThreadThatOutrunsTheCycle(t *testing.T) {
	for given, paced := range map[string]bool{"shenandoah-max-delay=100us": true, "shenandoah-pacing=false": false} {
		rt := vmtest.New(t, Info, "heap=8m shenandoah-heuristics=static "+given, vm.Chaos{})
		trial := vmtest.Try(rt, func(m *mutator.Mutator) {
			driver{rt.Collector.(*collector), m}.advanceTo(marking) // and no further
			vmtest.Garbage(m, 2<<20)
		})
		if stalls := *trial.GC.Stalls; (stalls > 0) != paced || *trial.GC.StallNs < stalls*100_000 {
			t.Errorf("%s: %d stalls took %d ns", given, stalls, *trial.GC.StallNs)
		}
	}
}
