package g1

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// pause runs the young or mixed collection that is next, without filling Eden first.
func (l lab) pause() { inPause(l.Mutator, l.g.rt, func() { l.g.collectYoung(vm.CauseForced) }) }

// mark runs a cycle up to Cleanup.
func (l lab) mark() {
	l.g.cycle.requested = true
	l.pause()
	l.await()
}

// expectRegions fails unless the heap has between least and most regions, and their memory is committed.
func (l lab) expectRegions(when string, least, most int) {
	l.t.Helper()
	regions, bytes := l.g.Committed(), l.g.rt.CommittedBytes()
	if regions < least || regions > most || bytes != int64(regions)*mib {
		l.t.Errorf("%s: %d regions and %d bytes are committed, want %d to %d regions",
			when, regions, bytes, least, most)
	}
}

func TestTheHeapGrowsRatherThanFailAndShrinksAfterAFullCollection(t *testing.T) {
	for _, jdk := range []string{"8", "17", "25"} {
		trial := run(t, "initial-heap=2m ihop=100 jdk="+jdk, vm.Chaos{}, func(l lab) {
			l.expectRegions("at the start", 2, 2)
			l.fill(750)
			l.Collect()
			l.checkRecords()
			l.expectRegions("with 3 regions live", 5, 10)
			l.f[0] = 0
			l.Collect()
			l.expectRegions("with nothing live", 2, 2)
			l.fill(300)
			l.checkRecords()
		})
		if gc := trial.GC; gc.Full != 2 || len(gc.Failures) > 0 {
			t.Errorf("JDK %s: failures %v in %q", jdk, gc.Failures, names(trial))
		}
	}
}

func TestResidentMemoryFallsAfterAShrink(t *testing.T) {
	resident := func() (bytes int) {
		statm, _ := os.ReadFile("/proc/self/statm")
		var size, pages int
		fmt.Sscan(string(statm), &size, &pages)
		return pages * os.Getpagesize()
	}
	if resident() == 0 || host.RaceDetector {
		t.Skip("needs /proc, and a heap that is mapped")
	}
	vmtest.Run(t, Info, "heap=128m initial-heap=8m", func(m *mutator.Mutator) {
		f := m.Enter(1)
		f[0] = m.NewBytes(100 * mib)
		grown := resident()
		f[0] = 0
		m.Collect()
		if fall := grown - resident(); fall < 80*mib {
			t.Errorf("resident memory fell by %d MiB", fall/mib)
		}
	})
}

func TestAHumongousObjectCommitsWhatItNeeds(t *testing.T) {
	run(t, "heap=32m initial-heap=4m ihop=100", vm.Chaos{}, func(l lab) {
		l.f[0] = l.NewBytes(10*mib - 16)
		l.expectRegions("after one of 10 regions", 10, 10)
		l.f[1] = l.NewBytes(22*mib - 16)
		l.expectRegions("after another of 22", 32, 32)
		l.f[0], l.f[1] = 0, 0
		l.f[2] = l.NewBytes(mib - 16)
		l.Collect()
		l.expectRegions("with one region live", 4, 4)
	})
}

func TestRemarkShrinksTheHeapAfterJDK8(t *testing.T) {
	for jdk, want := range map[string]int{"8": 32, "17": 4, "25": 4} {
		run(t, "heap=32m initial-heap=32m min-heap-size=4m jdk="+jdk, vm.Chaos{}, func(l lab) {
			l.fill(10)
			l.mark()
			l.expectRegions("JDK "+jdk, want, want)
			l.young()
			l.checkRecords()
		})
	}
}

func TestPausesThatTakeTooLongGrowTheHeap(t *testing.T) {
	run(t, "heap=64m initial-heap=40m gc-time-ratio=100000000", vm.Chaos{}, func(l lab) {
		for range 4 {
			l.young()
		}
		l.expectRegions("after four pauses", 40, 40)
		l.young()
		l.expectRegions("after five", 50, 50)
	})
}

func TestOnlyJDK17PausesEarly(t *testing.T) {
	for jdk, want := range map[string]bool{"8": false, "17": true, "25": false} {
		trial := run(t, "young=16m jdk="+jdk, vm.Chaos{}, func(l lab) {
			l.fill(600)
			l.young()
		})
		early := slices.Contains(names(trial), nameNormal+"/"+causePreventive)
		if failed := trial.GC.Failures[results.EvacuationFailure] > 0; early != want || failed == want {
			t.Errorf("JDK %s: failures %v in %q", jdk, trial.GC.Failures, names(trial))
		}
	}
}

func TestGroupsThatShareARememberedSetAreCollectedApart(t *testing.T) {
	const regions, perRegion = 40, 4
	groups := 0
	trial := run(t, "heap=64m young=50m tlab=false ihop=100 mixed-count-target=100", vm.Chaos{}, func(l lab) {
		// A list that is linked both ways between large arrays, so that each region refers into its neighbours.
		l.f[0] = l.NewRefs(regions * perRegion)
		for i := range regions * perRegion {
			padding := l.NewBytes(mib/perRegion - 1024)
			l.StoreAt(l.f[0], i, padding)
			node := l.NewRefs(2)
			l.StoreAt(node, 0, l.f[1])
			if i > 0 {
				l.StoreAt(l.f[1], 1, node)
			}
			l.f[1] = node
		}
		l.Collect()
		l.f[0] = 0
		l.mark()
		groups = len(l.g.cycle.candidates.Groups)
		for l.g.cycle.stage != idle {
			l.pause()
		}
		length := 0
		for node := l.f[1]; node != 0; node = l.LoadAt(node, 0) {
			length++
		}
		if length != regions*perRegion {
			t.Errorf("the list has %d nodes", length)
		}
	})
	if groups <= groupRoles || *trial.GC.Mixed != int64(groups) {
		t.Errorf("%d groups took %d mixed collections", groups, *trial.GC.Mixed)
	}
}
