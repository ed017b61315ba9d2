package lxr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
	"github.com/heaplab/heaplab/workloads"
)

// driver runs a program beside a collector whose concurrent thread does nothing, so that a test decides
// when each piece of work happens.
type driver struct {
	*mutator.Mutator
	c    *collector
	f    mutator.Frame
	node mutator.Class
}

func try(t *testing.T, given string, fault vm.Fault, program func(driver)) results.Trial {
	rt := vmtest.New(t, Info, "heap=8m lxr-wastage=100 verify=true "+given, vm.Chaos{Fault: fault})
	c := rt.Collector.(*collector)
	c.thread = background.Start(rt, func(*background.Thread) {})
	return vmtest.Try(rt, func(m *mutator.Mutator) {
		f := m.Enter(3)
		program(driver{m, c, f, m.Define(mutator.Layout{Refs: 2})})
		m.Leave(f)
	})
}

func drive(t *testing.T, program func(driver)) results.Trial {
	t.Helper()
	trial := try(t, "", "", program)
	if trial.Status != results.OK {
		t.Fatalf("%s: %s", trial.Status, trial.Error)
	}
	return trial
}

func (d driver) pause() {
	d.Block(func() {
		self := d.c.rt.Join()
		defer self.Leave(safepoint.Blocked)
		d.c.rt.Pause(self, func() { d.c.Collect(vm.Request{Cause: vm.CauseForced}) })
	})
}

func (d driver) doLazyWork() {
	for d.c.lazyStep() {
	}
}

// settle brings the counts up to date.
func (d driver) settle() {
	d.pause()
	d.doLazyWork()
}

func (d driver) startTrace() {
	d.c.triggers.fewAreFree = true
	d.settle()
}

func (d driver) endTrace() {
	d.doLazyWork()
	for d.c.backup.markStep() {
	}
	d.settle()
}

// link makes a node that refers to the root from, and puts it in the root to.
func (d driver) link(to, from int) {
	node := d.New(d.node)
	d.Store(node, 0, d.f[from])
	d.f[to] = node
}

func names(trial results.Trial) (list []string) {
	for _, c := range trial.Collections {
		list = append(list, c.Name)
	}
	return list
}

func TestNewGarbageIsNeverVisitedAndSurvivorsAreCopied(t *testing.T) {
	trial := drive(t, func(d driver) {
		d.link(0, 0)
		d.link(1, 1)
		d.Store(d.f[1], 0, d.f[1]) // a new cycle
		d.f[1] = 0
		vmtest.Garbage(d.Mutator, 1<<20)
		before := d.f[0]
		d.pause()
		if d.f[0] == before || d.c.counts.of(heap.Ref(d.f[0])) != 1 {
			t.Error("the survivor was not copied, or not counted")
		}
	})
	if traced := *trial.GC.TracedBytes; traced != 24 {
		t.Errorf("%d bytes were visited", traced)
	}
}

func TestDecrementsAreLazyAndGiveThreadsRoomWithoutAPause(t *testing.T) {
	drive(t, func(d driver) {
		table := d.NewLocal(d.NewRefs(5000))
		vmtest.Refill(d.Mutator, table, 0, 1, 1024)
		d.settle()
		table.Set(0)
		d.pause()
		room := d.c.Room()
		if d.c.Live().Bytes() < 5000<<10 {
			t.Error("the pause did the decrements")
		}
		d.doLazyWork()
		if gained := d.c.Room() - room; d.c.Live() != 0 || gained < 5000<<10 {
			t.Errorf("%d cells are left, and %d bytes were gained", d.c.Live(), gained)
		}
		vmtest.Garbage(d.Mutator, 5<<20)
		if d.c.Log.Len() != 0 || d.c.Taken() < 5<<20/heap.CellBytes {
			t.Error("there was another pause")
		}
	})
}

func TestOnlyATraceFreesCyclesAndStuckCounts(t *testing.T) {
	garbage := map[string]func(driver){
		"a cycle": func(d driver) {
			d.link(0, 0)
			d.Store(d.f[0], 0, d.f[0])
		},
		"a stuck count": func(d driver) {
			d.f[0] = d.NewBytes(20_000)
			d.f[1], d.f[2] = d.f[0], d.f[0]
		},
	}
	for name, build := range garbage {
		trial := drive(t, func(d driver) {
			build(d)
			d.settle()
			clear(d.f)
			d.settle()
			d.startTrace()
			if d.c.Live() == 0 {
				t.Errorf("counting freed %s", name)
			}
			d.endTrace()
			if d.c.Live() != 0 {
				t.Errorf("the trace left %s", name)
			}
		})
		want := []string{nameCount, nameCount, nameInitialMark, nameCount, nameFinalMark}
		if gc := trial.GC; !slices.Equal(names(trial), want) || *gc.Young != 4 || *gc.Old != 1 || gc.Full != 0 {
			t.Errorf("%s: the collections were %q, and the sums %+v", name, names(trial), gc)
		}
	}
}

// All of graph's garbage is cyclic, and a node that an edge leads to has a stuck count.
func TestATraceFreesWhatCountingLeavesOfGraph(t *testing.T) {
	const nodes = 1000
	graph, _ := workloads.Find("graph")
	for _, given := range []string{"", "compact-headers=true"} {
		program, err := graph.Prepare(workloads.Setup{Threads: 1, Params: map[string]string{"nodes": fmt.Sprint(nodes), "ops": "3000"}})
		if err != nil {
			t.Fatal(err)
		}
		trial := try(t, "gc-every=64k "+given, "", func(d driver) {
			program.Thread(d.Mutator, 0)
			d.settle()
			d.settle()
			left := map[bool]int{} // of a graph that no root leads to any more
			d.c.Marked(func(r heap.Ref) { left[d.c.counts.of(r) == stuck]++ })
			if left[true] < nodes || left[false] < nodes {
				t.Errorf("counting left only %d objects with stuck counts, and %d others in cycles", left[true], left[false])
			}
			d.startTrace()
			d.endTrace()
			if d.c.Live() != 0 {
				t.Errorf("the trace left %d cells", d.c.Live())
			}
		})
		if trial.Status != results.OK || *trial.GC.Old != 1 || trial.GC.Full != 0 {
			t.Errorf("%s after %q: %s", trial.Status, names(trial), trial.Error)
		}
	}
}

// needs checks that a program passes, and fails with a symptom once a fault is planted.
func needs(t *testing.T, fault vm.Fault, symptom string, program func(driver)) {
	t.Helper()
	drive(t, program)
	if trial := try(t, "", fault, program); !strings.Contains(trial.Error, symptom) {
		t.Errorf("with %s, got %q", fault, trial.Error)
	}
}

func TestCountingNeedsTheBarrier(t *testing.T) {
	needs(t, vm.FaultNoCardMark, "lost object", func(d driver) {
		d.link(0, 0)
		d.settle()
		d.link(1, 1)
		d.Store(d.f[0], 1, d.f[1])
		d.f[1] = 0
		d.settle()
	})
}

// The only path that the snapshot has to an object is cut before the marker gets there.
func TestTheTraceNeedsTheDecrements(t *testing.T) {
	for _, pausesBetween := range []int{0, 1} {
		needs(t, vm.FaultNoMarkingBarrier, "marking missed", func(d driver) {
			for range 3 {
				d.link(0, 0)
			}
			d.startTrace()
			d.c.backup.setSparse(nil) // or the evacuation would find it from the root
			d.f[1] = d.Load(d.Load(d.f[0], 0), 0)
			if pausesBetween == 0 {
				d.Store(d.Load(d.f[0], 0), 0, 0)
			} else {
				d.Store(d.f[0], 0, 0) // so counting frees the middle node
				d.settle()
			}
			d.endTrace()
		})
	}
}

func TestTheMarkerKeepsOutOfAnArrayThatCountingFrees(t *testing.T) {
	drive(t, func(d driver) {
		d.f[0] = d.NewRefs(100_000)
		d.startTrace()
		d.c.backup.markStep() // its pieces now wait
		d.f[0] = 0
		d.settle()
		if d.c.backup.tracer.Step() {
			t.Error("the marker still had a piece of the array")
		}
	})
}

// sparseTable returns a mature table of which one element in eight is left.
func sparseTable(d driver) mutator.Handle {
	table := d.NewLocal(d.NewRefs(20_000))
	vmtest.Refill(d.Mutator, table, 0, 1, 80)
	d.settle()
	for i := range 20_000 {
		if i%8 != 0 {
			d.StoreAt(table.Get(), i, 0)
		}
	}
	d.settle()
	return table
}

func TestFinalMarkEvacuatesSparseBlocks(t *testing.T) {
	trial := drive(t, func(d driver) {
		table := sparseTable(d)
		d.startTrace()
		for d.c.backup.tracer.Step() {
		}
		// Slots that only a pause can remember, in one array that lives and one that dies.
		for root := range 2 {
			d.f[root] = d.NewRefs(20_000)
			for i := range 20_000 {
				d.StoreAt(d.f[root], i, d.LoadAt(table.Get(), i))
			}
			d.settle()
			d.f[1] = 0
			d.settle()
		}
		table.Set(d.f[0])
		d.endTrace()
		d.settle()
		vmtest.CheckTable(t, d.Mutator, table)
	})
	final := trial.Collections[slices.Index(names(trial), nameFinalMark)]
	if final.After.UsedBytes > final.Before.UsedBytes || len(final.Phases) < 4 {
		t.Errorf("Final Mark was %+v", final)
	}
}

// An array that dies leaves remembered slots behind. Numbers then take their place, and look like references.
func TestFinalMarkLeavesTheSlotsOfFreedObjectsAlone(t *testing.T) {
	drive(t, func(d driver) {
		table := sparseTable(d)
		d.startTrace()
		target := d.LoadAt(table.Get(), 0)
		if !d.c.backup.isSparse[heap.Ref(target)/markregion.BlockCells] {
			t.Error("the target is not to be evacuated")
		}
		d.f[0] = d.NewRefs(20_000)
		d.StoreAt(d.f[0], 0, target)
		freed := d.f[0]
		d.settle()
		d.f[0] = 0
		d.settle()
		d.f[0] = d.NewInts(20_000)
		d.Ints(d.f[0])[0] = int32(target)
		d.endTrace()
		if d.f[0] != freed || d.LoadAt(table.Get(), 0) == target {
			t.Error("the array's memory was not reused, or the target did not move")
		}
		if got := d.Ints(d.f[0])[0]; got != int32(target) {
			t.Errorf("the number %#x became %#x", target, got)
		}
	})
}

func TestLinesThatSurvivorsPinStartATrace(t *testing.T) {
	drive(t, func(d driver) {
		sparseTable(d)
		d.c.triggers.live, d.c.triggers.wastage = float64(d.c.Live()), float64(d.c.Live())/4
		if d.pause(); !d.c.backup.isTracing() {
			t.Errorf("no trace started with %d cells live in lines of %d", d.c.Live(), d.c.Used())
		}
	})
}

// An allocation that fails after a counting pause leaves its thread a hole, which the next sweep lists again.
func TestEveryCollectionTakesTheThreadsHoles(t *testing.T) {
	drive(t, func(d driver) {
		d.NewBytes(8)
		d.Block(func() {
			self := d.c.rt.Join()
			defer self.Leave(safepoint.Blocked)
			d.c.rt.Pause(self, func() {
				d.c.Run(results.Old, vm.CauseAllocation, d.c.finishLazyWork)
				if top := d.c.rt.Threads()[0].Top; top != 0 {
					t.Errorf("the thread still allocates at %#x", top)
				}
			})
		})
	})
}

func TestPausesComeEarlyAtEitherLimit(t *testing.T) {
	for given, want := range map[string]string{
		"lxr-survival-limit=100k":  causeSurvival,
		"lxr-increment-limit=1000": causeIncrements,
		"":                         "",
	} {
		trial := vmtest.Run(t, Info, "heap=8m "+given, func(m *mutator.Mutator) {
			table := m.NewLocal(m.NewRefs(5000))
			m.Collect()
			vmtest.Refill(m, table, 0, 1, 256)
		})
		if last := trial.Collections[len(trial.Collections)-1]; last.Cause != cmp.Or(want, vm.CauseExplicit) {
			t.Errorf("%q: the last pause was for %q", given, last.Cause)
		}
	}
}
