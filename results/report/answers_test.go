package report

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

func tableOf(t *testing.T, trials []results.Trial) string {
	return printed(t, func(w io.Writer) error { return Table(w, trials) })
}

func TestOneRoundNamesATLABSize(t *testing.T) {
	for want, wastes := range map[string][]int64{
		"within 2% of TLAB waste and makes the fewest shared allocations with tlab-size=64k": {15, 19, 90},
		"always wastes over 2% of its TLABs, and least with tlab-size=1m":                    {70, 50, 30},
	} {
		var trials []results.Trial
		for i, size := range []string{"4k", "64k", "1m"} {
			trial := rounds(1, 1, config("serial", "churn", 64, "tlab-size", size))[0]
			trial.TLAB, trial.Contention.CASAttempts = &results.TLAB{GCWasteBytes: wastes[i], BufferBytes: 1000},
				new(int64(1e6)>>(4*i))
			trials = append(trials, trial)
		}
		wantAll(t, tableOf(t, trials), want, "wall time TLAB waste shared allocations per MiB", "expect more waste")
	}
}

func TestOneRoundNamesSurvivorSettings(t *testing.T) {
	trials := rounds(1, 1, config("serial", "cache", 1, "survivor-ratio", "2"),
		config("serial", "cache", 1, "survivor-ratio", "8"),
		config("serial", "cache", 1, "survivor-ratio", "4"))
	for i := range trials {
		trials[i].GC.PromotedBytes, trials[i].GC.CopiedBytes = new(int64(1+i%2)<<20), new(int64(9-i%2)<<20)
	}
	wantAll(t, tableOf(t, trials), "promoted copied", "On cache, serial promotes least with survivor-ratio=2, or "+
		"equally survivor-ratio=4 (",
		"copies least with survivor-ratio=8 (")
}

func TestLatencyThatMisleadsIsFlagged(t *testing.T) {
	trials := rounds(1, 6, config("serial", "server", 1), config("cms", "server", 1), config("g1", "server", 1))
	for i := range trials {
		trial := &trials[i]
		trial.Latency, trial.GC.PauseMaxNs = &results.Latency{Requests: 1e5, P50Ns: 1e4, P99Ns: 1e8}, new(int64(1e7))
		switch trial.Collector {
		case "cms":
			trial.Latency.P50Ns = 5e7
		case "g1":
			trial.GC.Full = 0
		}
	}
	wantAll(t, tableOf(t, trials), "p99 latency 95% interval", "lower the rate (cms on server).",
		"shrink the heap (g1 on server).")
}

func TestFewTrialsPromiseNoIntervals(t *testing.T) {
	for n, few := range map[int]bool{1: true, 6: false} {
		trials := rounds(1, n, ragged("serial", "g1")...)
		var captions string
		for _, chart := range charts(t, trials, Options{}) {
			captions += chart.HowToRead
		}
		text := tableOf(t, trials)
		if strings.Contains(captions, "95% interval") == few ||
			strings.Contains(text, "Too few trials to tell") != few {
			t.Errorf("%d trials: %s\n%s", n, text, captions)
		}
	}
}

func TestCompareSaysWhatItCouldNotSee(t *testing.T) {
	serial, g1 := config("serial", "cache", 1), config("g1", "cache", 1)
	before, noisy := rounds(1, 6, serial, g1), rounds(2, 6, serial, g1)
	for i := range noisy {
		noisy[i].WallNs = noisy[i].WallNs * int64(1+i/2%2*3) / 2
	}
	for want, after := range map[string][]results.Trial{
		"Could not conclude: there are too few trials":     rounds(2, 2, serial, g1),
		"lacks 1 of 2 configurations, such as g1 on cache": rounds(2, 6, serial),
		"Noise could hide a worse wall time":               noisy,
	} {
		got, err := Compare(before, after, CompareOptions{Threshold: 0.05})
		if err != nil || got.Regressed {
			t.Fatalf("%+v, %v", got, err)
		}
		wantAll(t, textOf(t, got), want)
	}
	if quiet, _ := Compare(before, rounds(2, 6, serial, g1), CompareOptions{Threshold: 0.05}); len(quiet.Warnings) > 0 {
		t.Errorf("quiet trials warn: %q", quiet.Warnings)
	}
	_, err := Compare(before, rounds(2, 6, config("g1", "cache", 1, "young", "2m"),
		config("serial", "cache", 1, "young", "2m")), CompareOptions{})
	if err == nil || !strings.Contains(err.Error(), "(young is not given in old and 2m in new)") {
		t.Errorf("with nothing in common: %v", err)
	}
}

func TestANewReportRemovesOnlyItsOwnStalePlots(t *testing.T) {
	dir := t.TempDir()
	write := func(pdf bool, names ...string) {
		var charts []page.Block
		for _, name := range names {
			charts = append(charts, page.Chart{Name: name,
				Panels: []page.Panel{page.XY{Series: []page.Series{{Points: []page.Point{{X: 1, Y: 1}}}}}}})
		}
		if err := WritePage(dir, page.Page{Sections: []page.Section{{Blocks: charts}}}, Options{PDF: pdf}); err != nil {
			t.Fatal(err)
		}
	}
	write(true, "kept", "stale")
	for _, name := range []string{"mine.png", "stale.svg"} {
		if err := os.WriteFile(filepath.Join(dir, "plots", name), []byte("the user's"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write(false, "kept")
	entries, _ := os.ReadDir(filepath.Join(dir, "plots"))
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if want := []string{"kept.png", "kept.svg", "mine.png", "stale.svg"}; !slices.Equal(left, want) {
		t.Errorf("plots/ holds %q, want %q", left, want)
	}
}
