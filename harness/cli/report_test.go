package cli

import (
	"fmt"
	"math"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

// A collector that traces all of a live set L whenever a heap H is full traces L for every H − L allocated.
func TestMarkConsFollowsTheory(t *testing.T) {
	if testing.Short() {
		t.Skip("collects hundreds of times, on one thread")
	}
	markCons, _ := results.FindMetric("mark-cons")
	for _, mib := range []int{2, 4, 6} {
		trial, err := harness.Run(t.Context(), results.Config{Collector: "markcompact", Workload: "cache", Threads: 1,
			Params:   map[string]string{"ops": "1000000", "entries": "8000", "every": "2"},
			Settings: map[string]string{"heap": fmt.Sprint(mib, "m")}}, harness.Options{})
		if err != nil || trial.Status != results.OK {
			t.Fatal(err, trial.Error)
		}
		live := float64(trial.Collections[len(trial.Collections)-1].After.UsedBytes)
		want := live / (float64(mib<<20) - live)
		got, _ := markCons.Of(&trial)
		t.Logf("in %d MiB, mark/cons is %.4f and L ÷ (H − L) is %.4f", mib, got, want)
		if math.Abs(got/want-1) > 0.1 {
			t.Error("they differ by more than 10%")
		}
	}
}
