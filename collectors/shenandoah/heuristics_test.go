package shenandoah

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vmtest"
)

const (
	kib = units.KiB
	mib = units.MiB
)

func heuristicsFor(t *testing.T, given string) *heuristics {
	h := newHeuristics(vmtest.Settings(t, given), 64*mib, 256*kib)
	h.sampledAt = 0
	h.allocated(256 * kib)
	return h
}

func TestRegionSizes(t *testing.T) {
	sizes := map[int64]int64{8 * mib: 256 * kib, 1023 * mib: 256 * kib, 1024 * mib: 512 * kib, 31 << 30: 8 * mib}
	for bytes, want := range sizes {
		if got := regionBytes(bytes); got != want {
			t.Errorf("a heap of %d has regions of %d, want %d", bytes, got, want)
		}
	}
}

func TestTriggers(t *testing.T) {
	for _, c := range []struct {
		given string
		free  int64
		want  string
	}{
		{"", 45 * mib, ""},
		{"", 45824 * kib, "Learning 1 of 5. Free (45824K) is below initial threshold (45875K)"},
		{"", 4709 * kib, "Free (4709K) is below minimum threshold (6553K)"},
		{"shenandoah-heuristics=static", 7 * mib, ""},
		{"shenandoah-heuristics=static shenandoah-min-free=50", 7 * mib, "Free (7168K) is below minimum threshold (32768K)"},
		{"shenandoah-heuristics=aggressive", 60 * mib, "Start next cycle immediately"},
	} {
		if got := heuristicsFor(t, c.given).trigger(c.free, 0); got != c.want {
			t.Errorf("%q with %d free: got %q, want %q", c.given, c.free, got, c.want)
		}
	}
}

func TestTheAdaptiveTriggerLeavesRoomForACycleAndMoreAfterAFailure(t *testing.T) {
	h := heuristicsFor(t, "")
	for range learningCycles {
		h.completed(100 * time.Millisecond)
	}
	h.rate.Add(200 * mib) // so a cycle needs 20 MiB, and 3.2 are kept for spikes
	if got := h.trigger(24*mib, 0); got != "" {
		t.Errorf("with room to spare: %q", got)
	}
	want := "Average GC time (100.00 ms) is above the time for average allocation rate (200 MB/s) " +
		"to deplete free headroom (20275K) (margin of error = 1.80)"
	if got := h.trigger(23*mib, 0); got != want {
		t.Errorf("got %q", got)
	}
	h.degenerated()
	if h.trigger(29*mib, 0) == "" || h.trigger(30*mib, 0) != "" {
		t.Error("a degenerated collection did not add a tenth of the heap")
	}
	h.allocated(40 * mib)
	if got := h.trigger(40*mib, rateInterval); !strings.HasPrefix(got, "Average GC time") {
		t.Errorf("at twice the rate: %q", got)
	}
}

func TestThePacerNeverAllowsMoreThanIsFree(t *testing.T) {
	p := newPacer(nil)
	p.start(20*mib, 10*mib, 0)
	allowed := func() (bytes int64) {
		for ; !p.overdrawn(); bytes += kib {
			p.charge(heap.CellsOf(kib))
		}
		return bytes
	}
	atOnce := allowed()
	p.earn(heap.CellsOf(10 * mib))
	forHalf := allowed()
	p.earn(heap.CellsOf(100 * mib))
	if total := atOnce + forHalf + allowed(); atOnce/mib != 1 || forHalf/mib != 4 || total/mib != 9 {
		t.Errorf("allowed %d at once, %d for half of the work, and %d in all", atOnce, forHalf, total)
	}
}

func TestTheCollectionSet(t *testing.T) {
	for _, c := range []struct {
		why        string
		given      string
		free, dead int64
		want       []int
	}{
		{"those over a quarter garbage, most first", "", 30 * mib, 0, []int{3, 1, 4}},
		{"more while little is free", "", 8 * mib, 0, []int{3, 1, 4, 2, 0}},
		{"none if dead regions hold nearly all garbage", "", 30 * mib, 6 * mib, nil},
		{"no more than the reserve holds", "shenandoah-evac-reserve=1", 4 * mib, 0, []int{3, 1, 4, 2}},
		{"any with garbage", "shenandoah-heuristics=aggressive", 30 * mib, 6 * mib, []int{3, 1, 4, 2, 0}},
	} {
		h := heuristicsFor(t, c.given)
		h.survey.reset(c.free)
		h.survey.deadBytes = c.dead
		for number, garbage := range []int64{10, 200, 60, 250, 70, 0} {
			h.survey.add(number, (256-garbage)*kib, garbage*kib)
		}
		if got := slices.Collect(h.chooseSet()); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.why, got, c.want)
		}
	}
}
