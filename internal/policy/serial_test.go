package policy

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/units"
)

func newSizer(t *testing.T, text string) SerialSizer {
	s, err := NewSerialSizer(given(t, "initial-heap=16m heap=512m "+text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The sizes are JDK 17's, in a program that keeps 100 MB, drops 80 MB, and calls System.gc() often.
func TestOldShrinksInStepsAsOnAJVM(t *testing.T) {
	s, capacity := newSizer(t, ""), int64(103476*units.KiB)
	for i, c := range [][2]int64{{98124, 163544}, {20377, 163544}, {20377, 153984}, {20377, 119564}, {19986, 66624}} {
		const truncated = 900 // the log drops the part of a KiB
		capacity = s.OldAfterFull(c[0]*units.KiB+truncated, capacity, capacity)
		if capacity != c[1]*units.KiB {
			t.Fatalf("full collection %d leaves %dk, not %dk", i+1, capacity/units.KiB, c[1])
		}
	}
}

func TestOldAfterOneFullCollection(t *testing.T) {
	const m = units.MiB
	for _, c := range []struct {
		text                         string
		used, capacity, before, want int64
	}{
		{"shrink-in-steps=false max-heap-free=50", 20 * m, 100 * m, 100 * m, 40 * m},
		{"shrink-in-steps=false", 0, 100 * m, 100 * m, 10944 * units.KiB},
		{"shrink-in-steps=false max-heap-free=100", m, 100 * m, 100 * m, 100 * m},
		{"min-heap-free=100 max-heap-free=100", m, 100 * m, 100 * m, 349568 * units.KiB},
		{"min-heap-free=50", 20 * m, 40*m - pageBytes, 40*m - pageBytes, 40*m - pageBytes},
		{"", 12 * m, 30 * m, 25 * m, 25 * m}, // what promotion added goes at once
	} {
		s := newSizer(t, c.text)
		if got := s.OldAfterFull(c.used, c.capacity, c.before); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestYoungFollowsOld(t *testing.T) {
	s := newSizer(t, "")
	for old, want := range map[int64]int64{16928: 8512, 10944: 5504, 5000: 5440, 349568: 174720} {
		if got := s.YoungFor(old*units.KiB, 2) / units.KiB; got != want {
			t.Errorf("old of %dk gives %dk, not %dk", old, got, want)
		}
	}
}

func TestContradictoryBoundsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"initial-heap=65m heap=64m":          "lower --initial-heap, or raise --heap",
		"min-heap-size=65m heap=64m":         "lower --min-heap-size",
		"min-heap-size=32m initial-heap=16m": "larger than initial-heap",
		"min-heap-free=80":                   "above max-heap-free 70",
	} {
		if _, err := NewSerialSizer(given(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheHeapIsFixedUnlessItIsAskedToGrow(t *testing.T) {
	for text, want := range map[string]Range{
		"":                      {256, 256, 256},
		"heap=64m max-young=8m": {64, 64, 64},
		"initial-heap=15m":      {16, 16, 256},
		"initial-heap=1g":       {1024, 1024, 1024},
		"heap=64m max-ram=1g":   {8, 16, 64},
		"max-ram=1g young=100m": {106, 106, 256},
		"max-ram=400m":          {8, 8, 126},
		"max-ram=200m":          {8, 8, 100},
		"max-ram=1g heap=2m":    {2, 2, 2},
		"max-ram=1m":            {2, 2, 2},
		"max-ram=8g heap=1g initial-heap=64m min-heap-size=16m": {16, 64, 1024},
	} {
		got := HeapRange(given(t, text))
		if got != (Range{want.Min * units.MiB, want.Initial * units.MiB, want.Max * units.MiB}) {
			t.Errorf("%q gives %v, not %v MiB", text, got, want)
		}
	}
}

// Whatever Parallel's policy is fed, the spaces must be apart, inside young, and leave objects in place.
func TestEveryLayoutIsSound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pick := func(from ...string) string { return from[r.IntN(len(from))] + " " }
	for range 300 {
		text := pick("heap=2m", "heap=8m", "heap=64m") + pick("", "initial-heap=2m") +
			pick("", "young=2m", "new-ratio=9") + pick("", "pause-goal=1ms", "gc-time-ratio=1") +
			pick("", "max-heap-free=10") + pick("jdk=8", "jdk=17", "jdk=25")
		a := newApplication(t, text)
		for range 60 {
			timing := Timing{time.Duration(r.IntN(1 << r.IntN(24))), time.Duration(r.IntN(1 << 24))}
			before := a.Swapped()
			used := r.Int64N(before.From.Bytes()+1) >> r.IntN(30)
			if r.IntN(5) == 0 {
				a.Layout, _ = a.AfterFull(FullSample{Timing: timing, FromUsed: used, EdenUsed: used % 2}, before)
			} else {
				sample := YoungSample{Timing: timing, Survived: used, Promoted: r.Int64N(a.Eden)}
				sample.Overflow = r.IntN(3) == 0
				sample.OldCapacity = a.Old.Initial
				a.Layout = a.AfterYoung(sample, before)
			}
			l := a.Layout
			apart := l.Eden <= min(l.From.Start, l.To.Start) && (l.From.End <= l.To.Start || l.To.End <= l.From.Start)
			inside := max(l.From.End, l.To.End) <= l.Young && l.Young == a.Generations.Young.Clamp(l.Young)
			inPlace := used == 0 || l.From.Start == before.From.Start && l.From.Bytes() >= used
			if !apart || !inside || !inPlace || min(l.Eden, l.From.Bytes(), l.To.Bytes()) < ParallelAlignment {
				t.Fatalf("%s: %+v became %+v with %d in from-space", text, before, l, used)
			}
		}
	}
}
