package parallel

import (
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func newPolicy(t *testing.T, given string) *adaptive {
	v := vmtest.Settings(t, "heap=512m young=128m "+given)
	sizes, err := policy.ParallelSizes(v)
	if err != nil {
		t.Fatal(err)
	}
	return newAdaptive(v, sizes)
}

// feed simulates an application that fills a MiB of Eden in 1 ms, and needs 0.2 ms to collect it.
func feed(a *adaptive, collections int, survived int64) (pause time.Duration, decisions string) {
	for range collections {
		eden := a.edenBytes()
		interval := time.Duration(eden) * time.Millisecond / units.MiB
		pause = interval / 5
		decisions += strings.Join(a.afterYoung(youngSample{timing: timing{pause, interval}, edenBytes: eden, oldFree: 300 * units.MiB,
			survived: min(survived, a.survivor), promoted: max(0, survived-a.survivor), overflow: survived > a.survivor}), "\n") + "\n"
	}
	return pause, decisions
}

func TestATighterPauseGoalGivesASmallerEden(t *testing.T) {
	lastEden := int64(units.GiB)
	for _, goal := range []time.Duration{16 * time.Millisecond, 8 * time.Millisecond, 2 * time.Millisecond} {
		a := newPolicy(t, "pause-goal="+goal.String())
		pause, decisions := feed(a, 300, units.MiB)
		if a.edenBytes() >= lastEden || pause > goal*5/4 || !strings.Contains(decisions, "miss the goal") {
			t.Errorf("goal %v: Eden %d, pause %v", goal, a.edenBytes(), pause)
		}
		lastEden = a.edenBytes()
	}
}

func TestTheThroughputGoalGrowsEdenAndTheFootprintGoalShrinksIt(t *testing.T) {
	for ratio, grows := range map[string]bool{"99": true, "1": false} {
		a := newPolicy(t, "gc-time-ratio="+ratio)
		if feed(a, 20, units.MiB); (a.edenBytes() > 96*units.MiB) != grows || a.edenBytes() == 96*units.MiB {
			t.Errorf("ratio %s: Eden %d", ratio, a.edenBytes())
		}
	}
}

func TestOverflowGrowsTheSurvivorSpaces(t *testing.T) {
	a := newPolicy(t, "")
	if _, decisions := feed(a, 6, 25*units.MiB); a.survivor < 25*units.MiB || a.edenBytes()+2*a.survivor > 128*units.MiB || !strings.Contains(decisions, "overflowed") {
		t.Errorf("Eden %d, survivor spaces %d, after %s", a.edenBytes(), a.survivor, decisions)
	}
	if feed(a, 20, 100*units.MiB); a.survivor != 42*units.MiB+512*units.KiB {
		t.Errorf("survivor spaces of %d are not a third of young", a.survivor)
	}
}

func TestTheThresholdSinksUntilFullCollectionsCostMore(t *testing.T) {
	a := newPolicy(t, "")
	for i, want := range []int{7, 7, 7, 7, 6, 5, 4, 3, 2, 1, 1} {
		if feed(a, 1, units.MiB); a.threshold != want {
			t.Fatalf("threshold %d after collection %d, not %d", a.threshold, i+1, want)
		}
	}
	a.afterFull(timing{time.Second, time.Second}, results.Space{}, results.Space{})
	if feed(a, 2, units.MiB); a.threshold != 3 {
		t.Errorf("threshold %d", a.threshold)
	}
}

func TestCheapFullCollectionsLeaveAlwaysAndNeverAlone(t *testing.T) {
	for given, want := range map[string]int{"max-tenuring=16": 16, "max-tenuring=0": 0, "initial-tenuring=0": 0} {
		a := newPolicy(t, given)
		if _, decisions := feed(a, 12, units.MiB); a.threshold != want || strings.Contains(decisions, "threshold") {
			t.Errorf("%s: threshold %d, after %s", given, a.threshold, decisions)
		}
	}
}

func TestTheOverheadLimitNeedsFiveFutileCollections(t *testing.T) {
	full, roomy := results.Space{UsedBytes: 99, CapacityBytes: 100}, results.Space{UsedBytes: 90, CapacityBytes: 100}
	for _, c := range []struct {
		given    string
		old      results.Space
		interval time.Duration
		want     int
	}{{"", full, time.Millisecond, 5}, {"", roomy, time.Millisecond, 0}, {"", full, time.Second, 0}, {"overhead-limit=false", full, time.Millisecond, 0}} {
		a, got := newPolicy(t, c.given), 0
		for n := 1; n <= 8; n++ {
			if a.afterFull(timing{time.Second, c.interval}, full, c.old); a.overheadExceeded() {
				got = n
			}
		}
		if got != c.want {
			t.Errorf("%+v: gave up at %d", c, got)
		}
	}
}

func TestTheHeapFollowsThePolicy(t *testing.T) {
	trial := vmtest.Run(t, Info, "heap=64m young=12m verify=true gc-threads=2", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(600))
		for range 10 {
			vmtest.Refill(m, table, 0, 1, 4096)
			vmtest.Garbage(m, 6<<20)
		}
		vmtest.CheckTable(t, m, table)
	})
	first, last := trial.Collections[0], trial.Collections[len(trial.Collections)-1]
	if !first.Tenuring.Overflow || last.After.Survivor.CapacityBytes < 2400<<10 || len(trial.Collections[4].Decisions) == 0 || len(trial.GC.Workers) != 2 {
		t.Errorf("from %+v to %+v", first, last)
	}
}
