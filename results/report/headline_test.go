package report

import (
	"html"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results"
)

// opening returns what a report says before its first table, on a terminal and unfolded on its page.
func opening(t *testing.T, trials []results.Trial) string {
	t.Helper()
	text, _, _ := strings.Cut(tableOf(t, trials), "──")
	dir := t.TempDir()
	s, _ := newStudy(trials, Options{})
	if err := WritePage(dir, s.page(s.fullPage(nil).Filled()[0]), Options{}); err != nil {
		t.Fatal(err)
	}
	for _, sentence := range append(s.answer().grave, string(s.answer().doubt)) {
		wantAll(t, html.UnescapeString(read(t, dir, PageFile)), sentence)
	}
	return text
}

func TestTheHeadlineIsTrue(t *testing.T) {
	fail := func(t *results.Trial) {
		*t = results.Trial{Status: results.OutOfMemory, Error: "the heap is full", Config: t.Config, Plan: t.Plan}
	}
	for _, c := range []struct {
		want  string
		plant func(*results.Trial)
	}{
		{"The best wall time depends on the case: serial on cache; g1 on queue.", func(t *results.Trial) {
			t.WallNs = 1e8 + int64(t.Plan.Round)
			if (t.Collector == "g1") == (t.Workload == "cache") {
				t.WallNs *= 2
			}
		}},
		{"1. g1 failed in every trial: out of memory. The cause for g1 on cache: the heap is full", func(t *results.Trial) {
			if t.Collector == "g1" {
				fail(t)
			}
		}},
		{"1. Every trial failed: out of memory. The cause for serial on cache: the heap is full", fail},
		{"Times were not compared", func(t *results.Trial) { t.Machine.Checked = true }},
		{"warning: Other programs kept the machine busy", func(t *results.Trial) {
			t.Warnings = []string{results.BusyWarning}
		}},
	} {
		trials := rounds(1, 6, config("serial", "cache", 1), config("g1", "cache", 1),
			config("serial", "queue", 1), config("g1", "queue", 1))
		for i := range trials {
			c.plant(&trials[i])
		}
		text := opening(t, trials)
		wantAll(t, text, c.want)
		if strings.Contains(text, "No difference found") || strings.Contains(text, "Too few") {
			t.Errorf("it misleads:\n%s", text)
		}
	}
}

func TestACaseThatHandicapsSomeCollectorsIsNotRanked(t *testing.T) {
	trials := rounds(1, 6, config("serial", "cache", 1), config("immix", "cache", 1),
		config("serial", "cache", 1, "tlab", "false"), config("immix", "cache", 1, "tlab", "false"))
	for i := range trials {
		trials[i].WallNs = 1e8 + int64(i)
		if i%4 >= 2 {
			trials[i].WallNs *= int64(5 - i%4) // immix too, as drift might have it
		}
	}
	text := tableOf(t, trials)
	wantAll(t, text, "tlab has no effect under immix", "Ranking by wall time on cache rank", "wall time of serial on cache from")
	if strings.Contains(text, "has the lowest wall time") {
		t.Errorf("it ranks them:\n%s", text)
	}
	var bare []results.Trial
	for i := 2; i < len(trials); i += 4 {
		bare = append(bare, trials[i:i+2]...)
	}
	wantAll(t, tableOf(t, bare), "The collectors could not be compared. Not ranked: immix (ignores tlab).")
}

func TestASizeAboveTheCapIsNotAdvised(t *testing.T) {
	for _, recorded := range []int64{0, 1} { // early records lack the largest buffer
		var trials []results.Trial
		for size, used := range map[string]int64{"64k": 64 << 10, "512k": 512 << 10, "8m": 4352 << 10} {
			trial := rounds(1, 1, config("serial", "cache", 1, "tlab-size", size, "resize-tlab", "false"))[0]
			trial.TLAB = &results.TLAB{Refills: 1 << 30 / used, BufferBytes: 1 << 30 / used * used, LargestBytes: recorded * used}
			trial.Heap.EdenBytes, trial.Contention.CASAttempts = new(int64(4352<<10)), &trial.TLAB.Refills
			trials = append(trials, trial)
		}
		wantAll(t, tableOf(t, trials), "with tlab-size=512k",
			"tlab-size=8m did not take effect under serial: the heap allowed TLABs of 4.25 MiB.")
	}
}

func TestAComparisonOpensWithWhatMoved(t *testing.T) {
	configs := []results.Config{config("serial", "cache", 1), config("g1", "cache", 1)}
	after := rounds(1, 6, configs...)
	for i := range after {
		after[i].WallNs = after[i].WallNs * int64(1+i%2*3) / 2
	}
	got, _ := Compare(rounds(1, 6, configs...), after, CompareOptions{Threshold: 0.05})
	text, _, _ := strings.Cut(textOf(t, got), "──")
	wantAll(t, text, "Regression at", "- g1 on cache: worse. The wall time went from 399 ms to 798 ms.", "- serial on cache: better.")
}
