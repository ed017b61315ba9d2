package harness_test

import (
	"math"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/results"
)

// What the real programs did under Serial, on two cores: the medians of three runs.
func TestModelsCollectAsTheirProgramsDid(t *testing.T) {
	if testing.Short() {
		t.Skip("the models allocate 13 GB")
	}
	const (
		tuned     = "-Xms1g -Xmx1g -Xmn64m -XX:SurvivorRatio=2"
		container = "-XX:MaxRAM=512m -XX:MaxRAMPercentage=50"
		fixed     = "-Xms96m -Xmx96m"
	)
	for _, program := range []struct {
		model, jdk, flags string
		young, promoted   float64
	}{
		{"h2-model", "17", tuned, 142, 161103872},
		{"javac-model", "17", tuned, 57, 155604992},
		{"lucene-model", "25", container, 487, 112277504},
		{"lucene-model", "25", fixed, 61, 66237440},
		{"hsqldb-model", "17", container, 105, 55237632},
		{"hsqldb-model", "25", container, 553, 68541440},
		{"hsqldb-model", "25", fixed, 45, 62118912},
	} {
		t.Run(program.model+" "+program.jdk+" "+program.flags, func(t *testing.T) {
			t.Parallel()
			flags, err := hotspot.ReadFlags(program.flags, 0)
			if err != nil {
				t.Fatal(err)
			}
			flags.Settings["jdk"], flags.Settings["pre-touch"] = program.jdk, "false"
			cfg := results.Config{Collector: "serial", Workload: program.model, Threads: 1, Seed: 1,
				Settings: flags.Settings}
			trial, err := harness.Run(t.Context(), cfg, harness.Options{})
			if err != nil || trial.Status != results.OK {
				t.Fatal(err, trial.Error)
			}
			young, promoted := float64(*trial.GC.Young), float64(*trial.GC.PromotedBytes)
			t.Logf("%.0f young collections for %.0f; %.0f bytes promoted for %.0f",
				young, program.young, promoted, program.promoted)
			if math.Abs(young/program.young-1) > 0.1 || math.Abs(promoted/program.promoted-1) > 0.25 {
				t.Error("want the collections within 10%, and the bytes within 25%")
			}
		})
	}
}
