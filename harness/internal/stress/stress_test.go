package stress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/collectors/zgc"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

func find(t *testing.T, name string) vm.Info {
	t.Helper()
	info, err := collectors.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return info
}

// small returns a round with less work, and with settings given as "name=value ...".
func small(t *testing.T, info vm.Info, round, threads int, given string) plan {
	t.Helper()
	p := draw(info, Options{Seed: 1, Threads: threads}, round)
	for _, setting := range strings.Fields("heap=8m young=1m region-size=1m gc-every=0 cycles=true " + given) {
		name, value, _ := strings.Cut(setting, "=")
		if err := p.settings.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	p.steps, p.liveBytes, p.garbageBytes, p.listNodes, p.exhaust = 8000, 128<<10, 8<<20, 500, false
	p.loneArrays = nil
	return p
}

func TestEveryCollector(t *testing.T) {
	for _, info := range collectors.All() {
		t.Run(info.Name, func(t *testing.T) {
			var sum Result
			for i, threads := range []int{2, 16, 1, MaxThreads} {
				p := small(t, info, i+1, threads, fmt.Sprint("verify=", i%2 == 0))
				p.exhaust = i == 1
				if testing.Short() {
					if i > 1 {
						break
					}
					p.steps, p.garbageBytes, p.largeArrays = 2000, 2<<20, 1
					p.settings[settings.GCEvery.Name] = "1m"
				}
				if sum.add(p.run(t.Context())); sum.Bug != nil {
					t.Fatalf("round %d: %+v", i+1, *sum.Bug)
				}
			}
			if collections := sum.Young + sum.Mixed + sum.Cycles + sum.Full + sum.Counting; sum.Exhaustions != 1 || collections == 0 && !info.Traits.NeverCollects {
				t.Errorf("the rounds exercised too little: %+v", sum)
			}
			if counts := info.Name == "refcount"; counts != (sum.Counting > 0) || counts && sum.Cycles > 0 {
				t.Errorf("counting pauses belong to refcount, and are no cycles: %+v", sum)
			}
		})
	}
}

const busyZGC = "z-interval=0.0005 z-minor-interval=0.0001 max-tenuring=15 z-tenuring=1 z-fragmentation=0 z-young-compaction=0"

// The planted faults show something only if the same rounds pass without them.
func TestZGCPassesWithItsCyclesBackToBack(t *testing.T) {
	for round := 1; round <= 6 && (round <= 2 || !testing.Short()); round++ {
		p := small(t, find(t, "zgc"), round, 2, fmt.Sprint(busyZGC, " verify=", round%2 == 0))
		if result := p.run(t.Context()); result.Bug != nil || result.Cycles == 0 {
			t.Fatalf("round %d: %d cycles, and %+v", round, result.Cycles, result.Bug)
		}
	}
}

// Each fault must be caught with the verifier, and by the model alone.
func TestPlantedFaults(t *testing.T) {
	if host.RaceDetector {
		t.Skip("a damaged heap is full of races")
	}
	for _, planted := range []struct {
		collector string
		fault     vm.Fault
		settings  string
	}{
		{"serial", vm.FaultNoCardMark, "max-tenuring=1"},
		{"parnew", vm.FaultNoCardMark, "max-tenuring=1"},
		{"marksweep", vm.FaultMissedRoot, ""},
		{"semispace", vm.FaultMissedRoot, ""},
		{"serial", vm.FaultMissedRoot, ""},
		{"parnew", vm.FaultRacyForwarding, "gc-threads=3"},
		{"refcount", vm.FaultNoCardMark, ""},
		{"cms", vm.FaultNoMarkingBarrier, "max-tenuring=0 cms-occupancy=0"},
		{"g1", vm.FaultNoMarkingBarrier, "max-tenuring=0 ihop=0 adaptive-ihop=false"},
		{"g1", vm.FaultNoCardMark, "max-tenuring=1"},
		{"g1", vm.FaultRacyForwarding, "gc-threads=3"},
		{"shenandoah", vm.FaultNoMarkingBarrier, "shenandoah-heuristics=aggressive"},
		{"shenandoah", vm.FaultNoLoadBarrier, "shenandoah-heuristics=aggressive"},
		{"shenandoah", vm.FaultMissedRoot, ""},
		{"zgc", vm.FaultMissedRoot, ""},
		{"zgc", zgc.FaultYoungTableFirst, busyZGC},
		{"zgc", zgc.FaultNoRemap, busyZGC},
		{"zgc", zgc.FaultOldSlotsUnlogged, busyZGC},
		{"zgc", zgc.FaultYoungSlotsUnlogged, busyZGC},
		{"zgc", zgc.FaultOldTargetsUnmarked, busyZGC},
		{"zgc", zgc.FaultOldTargetsRemembered, busyZGC},
		{"lxr", vm.FaultNoCardMark, ""},
		{"lxr", vm.FaultNoMarkingBarrier, "lxr-wastage=0"},
		{"immix", vm.FaultMissedRoot, ""},
		{"stickyimmix", vm.FaultNoCardMark, ""},
		{"stickyimmix", vm.FaultRacyForwarding, "gc-threads=3"},
	} {
		for _, verify := range []string{"verify=true", "verify=false"} {
			t.Run(fmt.Sprint(planted.collector, "/", planted.fault, "/", verify), func(t *testing.T) {
				const rounds = 300
				for round := 1; round <= rounds; round++ {
					p := small(t, find(t, planted.collector), round, 2, verify+" "+planted.settings)
					p.fault = planted.fault
					if bug := p.run(t.Context()).Bug; bug != nil {
						t.Logf("round %d: %s", round, bug.Cause)
						return
					}
				}
				t.Errorf("not caught in %d rounds", rounds)
			})
		}
	}
}

// broken is a collector whose collections go through collect.
type broken struct {
	vm.Collector
	collect func(real vm.Collector, request vm.Request) heap.Ref
}

func (b broken) Collect(request vm.Request) heap.Ref { return b.collect(b.Collector, request) }

func breakCollect(t *testing.T, collect func(vm.Collector, vm.Request) heap.Ref) vm.Info {
	info := find(t, "semispace")
	build := info.New
	info.New = func(rt *vm.Runtime) (vm.Collector, error) {
		real, err := build(rt)
		return broken{real, collect}, err
	}
	return info
}

func wantBug(t *testing.T, result Result, cause string) *Bug {
	t.Helper()
	if result.Bug == nil || !strings.Contains(result.Bug.Cause, cause) {
		t.Fatalf("got %+v, want a bug with %q", result.Bug, cause)
	}
	return result.Bug
}

func TestEarlyOutOfMemoryIsABugWithAReplay(t *testing.T) {
	info := breakCollect(t, func(vm.Collector, vm.Request) heap.Ref { return 0 })
	run := func(opts Options) *Bug {
		return wantBug(t, Run(t.Context(), info, opts, func(Result) {}), "out of memory")
	}
	bug := run(Options{Seed: 5, Threads: 1, Duration: time.Minute})
	if want := fmt.Sprintf("heaplab stress --collector semispace --seed 5 --round %d --threads 1", bug.Round); bug.Replay != want {
		t.Errorf("the replay is %q, want %q", bug.Replay, want)
	}
	if again := run(Options{Seed: 5, Threads: 1, Duration: time.Minute, Round: bug.Round}); again.Replay != bug.Replay || !slices.Equal(again.Settings, bug.Settings) {
		t.Errorf("the replay found %+v, not %+v", again, bug)
	}
}

// stunted is a collector that has no room for a large object.
type stunted struct{ vm.Collector }

func (s stunted) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if n.Bytes() > 1<<20 {
		return 0
	}
	return s.Collector.Allocate(t, n)
}

func TestRefusingOneLargeArrayIsABug(t *testing.T) {
	info := breakCollect(t, func(vm.Collector, vm.Request) heap.Ref { return 0 })
	build := info.New
	info.New = func(rt *vm.Runtime) (vm.Collector, error) {
		real, err := build(rt)
		return stunted{real}, err
	}
	p := small(t, info, 1, 1, "")
	p.loneArrays = []float64{0.4}
	wantBug(t, p.run(t.Context()), "with nothing live")
}

func TestEveryGrowingHeapHoldsOneLargeArray(t *testing.T) {
	for _, info := range collectors.All() {
		for round := 1; round <= 4; round++ {
			p := draw(info, Options{Seed: 1}, round)
			if bug := p.checkLoneArray(p.loneArrays[1]); bug != nil {
				t.Errorf("%s: %+v", info.Name, *bug)
			}
		}
	}
}

func TestNotRecoveringIsABug(t *testing.T) {
	gaveUp := false
	p := small(t, breakCollect(t, func(real vm.Collector, request vm.Request) (r heap.Ref) {
		if !gaveUp {
			r = real.Collect(request)
			gaveUp = r == 0 && request.Cells > 0
		}
		return r
	}), 1, 1, "verify=false")
	p.exhaust = true
	wantBug(t, p.run(t.Context()), "most of the heap is garbage")
}

func TestDeadlockIsABug(t *testing.T) {
	stuck, release := context.WithCancel(t.Context())
	defer release()
	p := small(t, breakCollect(t, func(vm.Collector, vm.Request) heap.Ref {
		<-stuck.Done()
		return 0
	}), 1, 2, "")
	p.patience = 100 * time.Millisecond
	if bug := wantBug(t, p.run(t.Context()), "deadlock"); !strings.Contains(bug.Stacks, "stress.") {
		t.Errorf("the stacks are missing: %q", bug.Stacks)
	}
}

func TestEverySettingVaries(t *testing.T) {
	for _, info := range collectors.All() {
		seen := map[string]map[string]bool{}
		for round := range 200 {
			p := draw(info, Options{Seed: 1}, round+1)
			for _, s := range settings.All() {
				if seen[s.Name] == nil {
					seen[s.Name] = map[string]bool{}
				}
				seen[s.Name][p.settings[s.Name]] = true
			}
		}
		for _, s := range settings.All() {
			if info.Obeys(s.Group) && len(seen[s.Name]) < 2 && s != settings.HugePages.Info {
				t.Errorf("%s never varies under %s: add its values to choices", s.Name, info.Name)
			}
		}
	}
}
