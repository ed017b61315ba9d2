package collectors_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

func TestCMSGrowsForOneLargeArray(t *testing.T) {
	file := filepath.Join(t.TempDir(), "one-array.toml")
	if err := os.WriteFile(file, []byte("version = 1\nlive-set = 0\n[sizes]\n38m = 1\n[lifetimes]\n0 = 1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	run := func(workload, heap string, params map[string]string) results.Trial {
		trial, err := harness.Run(t.Context(), results.Config{
			Engine: results.EngineHeaplab, Collector: "cms", Workload: workload, Params: params, Threads: 1, Seed: 2,
			Settings: map[string]string{"heap": heap, "initial-heap": "8m"},
		}, harness.Options{})
		if err != nil || trial.Status != results.OK {
			t.Errorf("%s: %v %s", workload, err, trial.Error)
		}
		return trial
	}
	run("custom", "64m", map[string]string{"file": file, "ops": "1"})
	if testing.Short() {
		return
	}
	trial := run("arrays", "96m", map[string]string{"size": "30m", "entries": "1", "ops": "200"})
	if trial.Checksum != "704707450" {
		t.Errorf("the checksum is %s", trial.Checksum)
	}
}
