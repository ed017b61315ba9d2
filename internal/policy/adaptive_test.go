package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

func given(t *testing.T, text string) settings.Values {
	v := settings.Values{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		if err := v.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

// application fills a MiB of Eden in 1 ms, and needs 0.2 ms to collect it.
type application struct {
	*Adaptive
	Layout
	pause   time.Duration
	reasons string
}

const growing = "initial-heap=384m heap=1g "

func newApplication(t *testing.T, text string) *application {
	a, err := NewAdaptive(given(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return &application{Adaptive: a, Layout: a.Initial().Layout()}
}

func (a *application) run(collections int, live int64) {
	for range collections {
		mutator := time.Duration(a.Eden) * time.Millisecond / units.MiB
		a.pause = mutator / 5
		survived, before := min(live, a.To.Bytes()), a.Swapped()
		a.Layout = a.AfterYoung(YoungSample{
			Timing:   Timing{a.pause, mutator},
			Survived: survived, Promoted: live - survived, Overflow: live > survived,
		}, before)
		if a.Eden != before.Eden {
			a.reasons += a.Explain(before, a.Layout) + "\n"
		}
	}
}

func TestATighterPauseGoalGivesASmallerEden(t *testing.T) {
	lastEden := int64(units.GiB)
	for _, goal := range []time.Duration{16 * time.Millisecond, 8 * time.Millisecond, 3 * time.Millisecond} {
		a := newApplication(t, growing+"pause-goal="+goal.String())
		a.run(300, units.MiB)
		if a.Eden >= lastEden || a.pause > goal*5/4 || !strings.Contains(a.reasons, "miss the goal") {
			t.Errorf("goal %v: Eden %d, pause %v", goal, a.Eden, a.pause)
		}
		lastEden = a.Eden
	}
}

func TestNoGoalTakesEdenBelowItsFloor(t *testing.T) {
	for text, want := range map[string]int64{
		"heap=512m young=128m": 126 * units.MiB,
		growing + "young=128m": 126 * units.MiB,
		growing + "jdk=25":     126 * units.MiB,
		growing + "jdk=8":      126 * units.MiB,
		growing + "jdk=17":     10 * units.MiB, // 5% of it is less than a step
	} {
		a := newApplication(t, text+" pause-goal=10us")
		a.run(300, units.MiB)
		if a.Eden != want {
			t.Errorf("%s: Eden is %s, not %s", text, units.Size(a.Eden), units.Size(want))
		}
	}
}

func TestTheThroughputGoalGrowsEdenAndTheFootprintGoalShrinksIt(t *testing.T) {
	for ratio, grows := range map[string]bool{"99": true, "1": false} {
		a := newApplication(t, growing+"gc-time-ratio="+ratio)
		a.run(20, units.MiB)
		if (a.Eden > 96*units.MiB) != grows || a.Eden == 96*units.MiB {
			t.Errorf("ratio %s: Eden %d", ratio, a.Eden)
		}
	}
}

func TestOverflowGrowsTheSurvivorSpaces(t *testing.T) {
	a := newApplication(t, "heap=512m young=128m")
	a.run(settlingCollections, 25*units.MiB)
	reason := a.ThresholdReason
	a.run(1, 25*units.MiB)
	if a.To.Bytes() < 25*units.MiB || reason != "survivors overflowed" {
		t.Errorf("%+v, because %s", a.Layout, reason)
	}
	a.run(20, 100*units.MiB)
	if a.To.Bytes() != 42*units.MiB+512*units.KiB {
		t.Errorf("a survivor space of %d is not a third of young", a.To.Bytes())
	}
}

func TestTheThresholdSinksUntilFullCollectionsCostMore(t *testing.T) {
	a := newApplication(t, "heap=512m young=128m")
	for i, want := range []int{7, 7, 7, 7, 6, 5, 4, 3, 2, 1, 1} {
		a.run(1, units.MiB)
		if a.Threshold != want {
			t.Fatalf("threshold %d after collection %d, not %d", a.Threshold, i+1, want)
		}
	}
	a.AfterFull(FullSample{Timing: Timing{Pause: 10 * time.Second}}, a.Layout)
	a.run(2, units.MiB)
	if a.Threshold != 3 {
		t.Errorf("threshold %d", a.Threshold)
	}
}

func TestCheapFullCollectionsLeaveAlwaysAndNeverAlone(t *testing.T) {
	for text, want := range map[string]int{"max-tenuring=16": 16, "max-tenuring=0": 0, "initial-tenuring=0": 0} {
		a := newApplication(t, text)
		a.run(12, units.MiB)
		if a.Threshold != want {
			t.Errorf("%s: threshold %d", text, a.Threshold)
		}
	}
}

func TestTheOverheadLimitNeedsFiveFutileCollections(t *testing.T) {
	for _, c := range []struct {
		text       string
		oldPercent int64
		mutator    time.Duration
		want       int
	}{
		{"", 99, time.Millisecond, 5},
		{"", 90, time.Millisecond, 0},
		{"", 99, time.Second, 0},
		{"overhead-limit=false", 99, time.Millisecond, 0},
	} {
		a, got := newApplication(t, c.text), 0
		sample := FullSample{Timing: Timing{time.Second, c.mutator}, EdenUsed: a.Eden}
		sample.OldUsed = a.Old.Max / 100 * c.oldPercent
		for n := 1; n <= 8; n++ {
			a.AfterFull(sample, a.Layout)
			if a.OverheadExceeded() {
				got = n
			}
		}
		if got != c.want {
			t.Errorf("%+v: gave up at %d", c, got)
		}
	}
}
