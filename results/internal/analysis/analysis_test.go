package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results"
)

func trial(collector, heap string, wall, paused int64) results.Trial {
	return results.Trial{Status: results.OK, WallNs: wall,
		GC: &results.GC{Pauses: min(paused, 1), PauseTotalNs: paused},
		Config: results.Config{Collector: collector, Workload: "w", Threads: 1,
			Settings: map[string]string{"heap": heap}},
		Machine: results.Machine{CPU: "A", Cores: 2}}
}

func TestLowerBoundOverheadVector(t *testing.T) {
	s := New([]results.Trial{trial("a", "1g", 10833, 446), trial("b", "1g", 10812, 275), trial("c", "2g", 21872, 3)})
	for i, want := range []float64{1.043, 1.041, 2.106} {
		c := s.Cells[i]
		got := c.Median(WallOverhead).Value
		if math.Abs(got-want) > 0.0005 || math.Abs(float64(c.First().WallNs)/got-10387) > 1e-6 {
			t.Errorf("%s: overhead %v, want %v over a baseline of 10387", c, got, want)
		}
	}
}

func TestAnOpenLoopHasNoOverhead(t *testing.T) {
	trials := []results.Trial{trial("a", "1g", 1000, 700), trial("b", "1g", 1000, 1)}
	trials[0].Latency, trials[1].Latency = &results.Latency{P99Ns: 9}, &results.Latency{P99Ns: 3}
	s := New(trials)
	if r := s.Overall(nil); s.Cells[1].Median(WallOverhead).N != 0 || r.Metric != LatencyP99 || r.Ranks[0][0].Name != "b" {
		t.Errorf("overhead %v, ranking %+v", s.Cells[1].Median(WallOverhead), r)
	}
}

func TestMMUVector(t *testing.T) {
	stops := stopsOf(&results.Trial{WallNs: 100, Timeline: results.Timeline{Pauses: []results.Pause{{StartNs: 10,
		DurationNs: 10}, {StartNs: 25, DurationNs: 10}}}})
	for window, want := range map[int64]float64{10: 0, 15: 1.0 / 3, 20: 0.25, 25: 0.2, 50: 0.6, 100: 0.8} {
		if got := stops.mmu(window); math.Abs(got-want) > 1e-12 {
			t.Errorf("MMU(%d) = %v, want %v", window, got, want)
		}
	}
}

func TestMMUMatchesEveryWindow(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		run, paused := results.Trial{WallNs: 60}, make([]int, 60)
		for range random.IntN(6) { // out of order, and overlapping
			p := results.Pause{StartNs: random.Int64N(52), DurationNs: random.Int64N(9)}
			run.Pauses = append(run.Pauses, p)
			for i := range p.DurationNs {
				paused[p.StartNs+i] = 1
			}
		}
		window, worst := 1+random.IntN(60), 0
		for start := 0; start+window <= 60; start++ {
			sum := 0
			for _, v := range paused[start : start+window] {
				sum += v
			}
			worst = max(worst, sum)
		}
		if got, want := stopsOf(&run).mmu(int64(window)), 1-float64(worst)/float64(window); got != want {
			t.Fatalf("MMU(%d) of %v = %v, want %v", window, run.Pauses, got, want)
		}
	}
}

func TestGuestJoinsEveryHeapButIsNotRanked(t *testing.T) {
	s := New([]results.Trial{trial("epsilon", "4g", 50, 0),
		trial("serial", "128m", 100, 5), trial("serial", "64m", 120, 9), trial("g1", "128m", 110, 5),
		trial("g1", "64m", 130, 9)})
	labels := mapped(s.Cases, func(c *Case) string { return c.Label })
	if !slices.Equal(labels, []string{"w heap=64m", "w heap=128m"}) {
		t.Fatalf("cases %q", labels)
	}
	for _, c := range s.Cases {
		if r := Rank([]*Case{c}, Wall); len(c.Cells) != 3 || r.Ranks[0][0].Name != "serial" {
			t.Errorf("%s: cells %v, best %v", c.Label, c.Cells, r.Ranks[0])
		}
	}
	if len(s.over(dimHeap)) != 2 {
		t.Error("the heap sweep was not found")
	}
}

func TestMachinesAreNeverPooled(t *testing.T) {
	trials := []results.Trial{trial("serial", "1g", 100, 1), trial("serial", "1g", 900, 1)}
	trials[1].Machine.CPU = "B"
	s := New(trials)
	if len(s.Cases) != 2 || len(s.sweeps) != 0 || s.Cells[1].Median(WallOverhead).N != 0 {
		t.Errorf("cases %d, sweeps %d, overhead %v", len(s.Cases), len(s.sweeps), s.Cells[1].Median(WallOverhead))
	}
	_, err := Matches(New(trials[:1]), New(trials[1:]))
	if err == nil || !strings.Contains(err.Error(), "different machines") {
		t.Errorf("comparing machines: %v", err)
	}
}

func TestACollectorThatFailedHasNoRank(t *testing.T) {
	trials := []results.Trial{trial("serial", "1g", 100, 1), trial("g1", "1g", 50, 1), trial("serial", "2g", 100, 1),
		trial("g1", "2g", 0, 0)}
	trials[3].Status, trials[3].Machine = results.Crash, results.Machine{}
	got := New(trials).Overall(nil)
	if len(got.Leaders()) != 1 || math.Abs(got.Ranks[0][0].Figure.Value-100) > 1e-9 ||
		got.Unranked[0] != "crash on w heap=2g" {
		t.Errorf("standings %+v", got)
	}
}

func TestWarnings(t *testing.T) {
	trials := []results.Trial{trial("serial", "1g", 100, 1), trial("g1", "1g", 100, 1)}
	trials[0].Threads, trials[1].Machine.Checked, trials[1].Warnings = 3, true, []string{"the machine was busy"}
	got := fmt.Sprint(New(trials).Warnings())
	for _, want := range []string{"times mean nothing (g1", "waiting for a core (serial", "too few for an interval",
		"too few to judge", "p99 is just the longest", "busy (g1"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

// Every field of Config is tried, so that a new one cannot be forgotten.
func TestUnlikeTrialsAreNeverPooledOrMatched(t *testing.T) {
	for field := range reflect.TypeFor[results.Config]().Fields() {
		trials := []results.Trial{trial("serial", "1g", 100, 1), trial("g1", "1g", 100, 1),
			trial("serial", "1g", 100, 1)}
		switch v := reflect.ValueOf(&trials[2].Config).Elem().FieldByIndex(field.Index); v.Kind() {
		case reflect.String:
			v.SetString("other")
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Slice:
			v.Set(reflect.ValueOf([]string{"-XX:+Other"}))
		case reflect.Map:
			v.Set(reflect.ValueOf(map[string]string{"file": "other"}))
		default:
			v.SetInt(7)
		}
		if cells := New(trials).Cells; len(cells) != 3 {
			t.Errorf("trials that differ in %s were pooled", field.Name)
		}
		if matches, _ := Matches(New(trials[:2]), New(trials[2:])); matches != nil {
			t.Errorf("trials that differ in %s were matched", field.Name)
		}
	}
}
