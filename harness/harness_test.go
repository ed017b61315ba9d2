package harness

import (
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

func TestImpossibleSizesAreRefused(t *testing.T) {
	for flags, cause := range map[string]string{
		"-Xmx32g":                  "32 GiB",
		"-Xmx8m -Xmn9m":            "larger than the heap",
		"-Xmx8m -XX:TLABSize=16m":  "larger than the heap",
		"-Xmx8m -XX:TLABSize=1024": "below min-tlab-size",
	} {
		if _, err := Check(config(t, "serial", flags, "churn", ""), Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", flags, err, cause)
		}
	}
}

var broken = workloads.Workload{Name: "broken", Prepare: func(workloads.Setup) (workloads.Program, error) {
	return workloads.Program{Thread: func(m *mutator.Mutator, thread int) uint64 {
		for thread > 0 { // these end only if the first one's crash stops them
			m.NewBytes(100)
		}
		return uint64(m.LoadAt(m.NewRefs(1), 1))
	}}, nil
}}

func TestEveryFailureIsAStatus(t *testing.T) {
	filler, fillerParams := "trees", "threads=3 keep=20"
	if testing.Short() { // large objects fill a heap sooner
		filler, fillerParams = "arrays", "threads=3 entries=1000 size=262144"
	}
	for _, info := range collectors.All()[1:] { // epsilon would run out of memory first
		for _, c := range []struct {
			workload, params string
			timeout          time.Duration
			want             results.Status
		}{
			{filler, fillerParams, 0, results.OutOfMemory},
			{"trees", "threads=3 keep=1000000", 0, results.StackOverflow},
			{"churn", "threads=3 ops=1000000000000", 20 * time.Millisecond, results.Timeout},
			{"broken", "threads=3", 0, results.Crash},
		} {
			cfg := config(t, info.Name, "-Xmx8m -Xss64k", c.workload, c.params)
			trial, err := Run(t.Context(), cfg, Options{Timeout: c.timeout, Workloads: []workloads.Workload{broken}})
			if err != nil || trial.Status != c.want || trial.Error == "" || trial.Checksum != "" {
				t.Errorf("%s: got %q (%s, %v), want %q with a cause and no checksum", info.Name, trial.Status, trial.Error, err, c.want)
			}
		}
	}
}

func TestAnInstallByModulePathKnowsItsCommit(t *testing.T) {
	for version, want := range map[string]string{"v0.0.0-20260102030405-0123456789ab": "0123456789ab", "v1.2.0": "", "(devel)": ""} {
		if got := commitOf(&debug.BuildInfo{Main: debug.Module{Version: version}}); got != want {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}
