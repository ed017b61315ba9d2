package harness_test

import (
	"math"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/results"
)

// runUnder runs a workload under JVM flags, by the rules of a JDK or else by its own.
func runUnder(t *testing.T, workload, jvmFlags, jdk string) results.Trial {
	flags, err := hotspot.ReadFlags(jvmFlags, 0)
	if err != nil {
		t.Fatal(err)
	}
	flags.Settings["pre-touch"] = "false"
	if jdk != "" {
		flags.Settings["jdk"] = jdk
	}
	cfg := results.Config{Collector: flags.Collector, Workload: workload, Threads: 1, Seed: 1, Settings: flags.Settings}
	trial, err := harness.Run(t.Context(), cfg, harness.Options{})
	if err != nil || trial.Status != results.OK {
		t.Fatal(err, trial.Error)
	}
	return trial
}

// What the commands in scripts/captures/make.sh did on OpenJDK 17, on two cores.
func TestCapturesCollectAsTheirProgramsDid(t *testing.T) {
	if testing.Short() {
		t.Skip("the captures allocate 2 GB")
	}
	const serial, parallel = "-XX:+UseSerialGC", "-XX:+UseParallelGC -XX:SurvivorRatio=3 -XX:-UseAdaptiveSizePolicy"
	for _, program := range []struct {
		capture, flags        string
		young, full, promoted float64
	}{
		{"lucene", serial + " -Xms64m -Xmx64m", 71, 1, 53599232},
		{"hsqldb", serial + " -Xms52m -Xmx52m", 18, 0, 21621760},
		{"hsqldb", parallel + " -Xms52m -Xmx52m -Xmn12m", 31, 0, 21496832},
		{"javac", parallel + " -Xms36m -Xmx36m -Xmn8m", 18, 0, 12677120},
		{"xalan", serial + " -Xms12m -Xmx12m", 38, 3, 18818048},
	} {
		t.Run(program.capture+" "+program.flags, func(t *testing.T) {
			t.Parallel()
			gc := runUnder(t, program.capture, program.flags, "").GC
			if math.Abs(float64(*gc.Young)-program.young) > 2 || float64(gc.Full) != program.full ||
				math.Abs(float64(*gc.PromotedBytes)/program.promoted-1) > 0.12 {
				t.Errorf("%d young and %d full collections promote %d bytes", *gc.Young, gc.Full, *gc.PromotedBytes)
			}
		})
	}
}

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
			trial := runUnder(t, program.model, "-XX:+UseSerialGC "+program.flags, program.jdk)
			young, promoted := float64(*trial.GC.Young), float64(*trial.GC.PromotedBytes)
			t.Logf("%.0f young collections for %.0f; %.0f bytes promoted for %.0f",
				young, program.young, promoted, program.promoted)
			if math.Abs(young/program.young-1) > 0.1 || math.Abs(promoted/program.promoted-1) > 0.25 {
				t.Error("want the collections within 10%, and the bytes within 25%")
			}
		})
	}
}
