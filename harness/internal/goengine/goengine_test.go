package goengine

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/heaplab/heaplab/results"
)

func config(workload, heap, ops, entries string) results.Config {
	params := map[string]string{
		"ops": ops, "entries": entries, "every": "20", "size": "128", "depth": "2", "keep": "10",
	}
	settings := map[string]string{"heap": heap}
	return results.Config{Workload: workload, Threads: 2, Seed: 7, Settings: settings, Params: params}
}

// The checksums are those that Reference.java prints.
func TestChecksums(t *testing.T) {
	for workload, want := range map[string]string{
		"churn":  "39897465792",
		"trees":  "2804094",
		"cache":  "1636682477",
		"window": "1611238003",
		"queue":  "1618996860",
	} {
		cfg := config(workload, "8m", "200000", "1000")
		cfg.Warmup = 1
		trial, err := Run(t.Context(), cfg)
		if err != nil || trial.Checksum != want {
			t.Fatalf("%s: got %q (%s), %v; want %s", workload, trial.Checksum, trial.Error, err, want)
		}
		gc, leastCycles := trial.GC, trial.AllocatedBytes/trial.Heap.TotalBytes/2
		if *gc.Old < leastCycles || gc.Pauses == 0 || gc.PauseTotalNs < trial.Pauses[0].DurationNs {
			t.Errorf("%s: %d cycles and %d pauses for %d bytes", workload, *gc.Old, gc.Pauses, trial.AllocatedBytes)
		}
	}
}

func TestLiveDataBeyondTheHeapIsOutOfMemory(t *testing.T) {
	for _, workload := range []string{"queue", "cache"} {
		trial, err := Run(t.Context(), config(workload, "2m", "1000000000", "2000000000"))
		if err != nil || trial.Status != results.OutOfMemory || trial.Checksum != "" {
			t.Errorf("%s: got %s, %v", workload, trial.Status, err)
		}
	}
}

func TestRunStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := Run(ctx, config("churn", "8m", "1000000000000", "0")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestSteadyLeavesOutTheSetUp(t *testing.T) {
	cfg := config("window", "64m", "100000", "2000") // 40,000 ops fill the table
	whole, err := Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	cfg.Steady = true
	steady, err := Run(t.Context(), cfg)
	share := float64(steady.AllocatedBytes) / float64(whole.AllocatedBytes)
	if err != nil || steady.Checksum != whole.Checksum || share < 0.58 || share > 0.62 {
		t.Errorf("checksum %s for %s, and %.2f of the bytes: %v", steady.Checksum, whole.Checksum, share, err)
	}
}
