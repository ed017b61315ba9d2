package workloads_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// pairs reads "name=value ...".
func pairs(text string) map[string]string {
	all := map[string]string{}
	for _, pair := range strings.Fields(text) {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return all
}

func config(collector, workload string, threads int, params, settings string) results.Config {
	return results.Config{Collector: collector, Workload: workload, Threads: threads, Seed: 1,
		Params: pairs(params), Settings: pairs("pre-touch=false huge-pages=false " + settings)}
}

func run(t *testing.T, cfg results.Config) results.Trial {
	t.Helper()
	trial, err := harness.Run(t.Context(), cfg, harness.Options{Timeout: time.Minute})
	if err != nil || trial.Status != results.OK {
		t.Fatalf("%+v: %s %s %v", cfg, trial.Status, trial.Error, err)
	}
	return trial
}

var threadCounts = [...]int{1, 2, 16}

// small has each workload's parameters. The checksums, one for each of threadCounts, are those that
// Reference.java printed on JDK 17.
var small = map[string]struct {
	params    string
	checksums [len(threadCounts)]string
}{
	"churn":    {"ops=4000", [...]string{"7006896", "14013792", "112110336"}},
	"trees":    {"ops=6 depth=7 keep=8", [...]string{"2041", "4082", "32656"}},
	"cache":    {"ops=1500 entries=50 every=3", [...]string{"411092", "798379", "6363020"}},
	"window":   {"ops=1500 entries=50 every=3", [...]string{"381853", "766535", "6234422"}},
	"queue":    {"ops=1500 entries=50 every=3", [...]string{"386595", "772448", "6186777"}},
	"gcbench":  {params: "depth=5 doubles=500"},
	"server":   {"ops=60 rate=1000000 objects=8 clients=5 entries=30", [...]string{"142332", "298285", "2314664"}},
	"handoff":  {params: "ops=1210 batch=20 backlog=2 shift=25"},
	"graph":    {params: "ops=1200 nodes=400"},
	"fragment": {params: "ops=1000 phases=3 live-size=4k every=3"},
	"arrays":   {params: "ops=25 size=20k entries=4"},
	"escape":   {params: "ops=2000"},
	"custom":   {params: "ops=1500 file=../internal/shape/testdata/version1.toml"},

	"lucene": {params: "ops=2000"},
	"hsqldb": {params: "ops=2000"},
	"javac":  {params: "ops=2000"},
	"xalan":  {params: "ops=2000"},

	"javac-model":  {params: "ops=2000"},
	"h2-model":     {params: "ops=2000"},
	"lucene-model": {params: "ops=1500"},
	"hsqldb-model": {params: "ops=1500"},
}

func TestChecksumsAreEqualEverywhere(t *testing.T) {
	for w, workload := range workloads.All() {
		t.Run(workload.Name, func(t *testing.T) {
			t.Parallel()
			c, known := small[workload.Name]
			if !known {
				t.Fatal("add small parameters for it")
			}
			// The models are all one program, which "phases" below puts through everything. So are the captures.
			sampled := testing.Short() || workload.Captured || strings.HasSuffix(workload.Name, "-model")
			checkEverywhere(t, workload.Name, c.params, c.checksums,
				func(n int) bool { return !sampled || (w+n)%9 == 0 })
		})
	}
	t.Run("phases", func(t *testing.T) {
		t.Parallel()
		checkEverywhere(t, "custom", "ops=2000 file="+phasedShape, [len(threadCounts)]string{},
			func(n int) bool { return !testing.Short() || n%9 == 0 })
	})
}

// Given as a user's own, a workload is checked for mistakes under verify.
func TestNoWorkloadMisusesTheMutator(t *testing.T) {
	for _, workload := range workloads.All() {
		c, known := small[workload.Name]
		if !known || testing.Short() && strings.HasSuffix(workload.Name, "-model") {
			continue
		}
		cfg := config("semispace", workload.Name, 2, c.params, "heap=32m verify=true")
		trial, err := harness.Run(t.Context(), cfg, harness.Options{Workloads: []workloads.Workload{workload}})
		if err != nil || trial.Status != results.OK {
			t.Errorf("%s: %s %s %v", workload.Name, trial.Status, trial.Error, err)
		}
	}
}

func TestVerifyFindsAStaleRefUnderEveryCollector(t *testing.T) {
	stale := workloads.Workload{Name: "stale", Prepare: func(workloads.Setup) (workloads.Program, error) {
		return workloads.Program{Thread: func(m *mutator.Mutator, _ int) uint64 {
			first := m.NewBytes(1)
			m.NewBytes(1)
			return uint64(m.Len(first))
		}}, nil
	}}
	for _, collector := range collectors.All() {
		cfg := config(collector.Name, "stale", 1, "", "heap=16m verify=true")
		trial, err := harness.Run(t.Context(), cfg, harness.Options{Workloads: []workloads.Workload{stale}})
		if err != nil || trial.Status != results.Crash || !strings.HasPrefix(trial.Error, results.WorkloadError+"a stale Ref") {
			t.Errorf("%s: %s %s %v", collector.Name, trial.Status, trial.Error, err)
		}
	}
}

const phasedShape = "../internal/shape/testdata/version2.toml"

// checkEverywhere numbers each collector's runs so that choosing every ninth still runs it once.
func checkEverywhere(t *testing.T, workload, params string, known [len(threadCounts)]string, chosen func(int) bool) {
	const eager = "heap=12m young=1m max-tenuring=1 cms-occupancy=1 ihop=1 "
	for i, threads := range threadCounts {
		baseline := run(t, config("epsilon", workload, threads, params, "heap=16m"))
		want := cmp.Or(known[i], baseline.Checksum)
		if want == "0" {
			t.Fatal("the checksum reads nothing back")
		}
		// Forced collections are what make such small runs collect with one thread too.
		every := func(n int64) string { return fmt.Sprint("gc-every=", baseline.AllocatedBytes/n) }
		for k, collector := range collectors.All() {
			for mode, settings := range []string{"", "verify=true " + every(3), every(8)} {
				if !chosen(k + 3*i + mode) {
					continue
				}
				cfg := config(collector.Name, workload, threads, params, eager+settings)
				if got := run(t, cfg).Checksum; got != want {
					t.Errorf("%+v: checksum %s, want %s", cfg, got, want)
				}
			}
		}
	}
}

func TestGCBenchAllocatesItsNodes(t *testing.T) {
	if testing.Short() {
		t.Skip("it allocates 500 MB")
	}
	const nodes, nodeBytes, arrayBytes = 15_333_862, 32, 16 + 8*500_000
	trial := run(t, config("serial", "gcbench", 1, "", "heap=64m"))
	if trial.Checksum != fmt.Sprint(nodes) || trial.AllocatedBytes != nodes*nodeBytes+arrayBytes {
		t.Errorf("counted %s nodes and allocated %d bytes", trial.Checksum, trial.AllocatedBytes)
	}
}

func TestEscapeModesAgreeAndOnlyOneFillsTheHeap(t *testing.T) {
	const ops, labelBytes = 2560, 10 * 24
	var checksum string
	for mode, vectorBytes := range map[string]int64{"heap": ops * 2 * 32, "Frame": 0, "scalar": 0} {
		params := fmt.Sprint("mode=", mode, " ops=", ops)
		trial := run(t, config("semispace", "escape", 1, params, "heap=2m verify=true gc-every=1k"))
		checksum = cmp.Or(checksum, trial.Checksum)
		if trial.Checksum != checksum || trial.AllocatedBytes != labelBytes+vectorBytes {
			t.Errorf("%s: checksum %s and %d bytes, want %s", mode, trial.Checksum, trial.AllocatedBytes, checksum)
		}
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"escape", "mode=fraem", `did you mean "frame"`},
		{"custom", "file=absent.toml", "absent.toml"},
	} {
		_, err := harness.Check(config("serial", c[0], 1, c[1], ""), harness.Options{})
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func TestEveryWorkloadMarksTheEndOfItsSetUp(t *testing.T) {
	cases := map[string]string{"custom": "ops=2000 file=" + phasedShape, "javac-model": "ops=2000"}
	for name, c := range small {
		if cases[name] == "" && !strings.HasSuffix(name, "-model") { // their set-up is longer than a small run
			cases[name] = c.params
		}
	}
	for name, params := range cases {
		cfg := config("serial", name, 2, params, "heap=12m")
		whole := run(t, cfg)
		cfg.Steady = true
		steady := run(t, cfg)
		if steady.Checksum != whole.Checksum || len(steady.Warnings) > len(whole.Warnings) {
			t.Errorf("%s: checksum %s for %s, and %q", name, steady.Checksum, whole.Checksum, steady.Warnings)
		}
		// 150 of window's 1500 ops fill its table.
		if name == "window" && (steady.Ops != 2*1350 || steady.AllocatedBytes > whole.AllocatedBytes*92/100) {
			t.Errorf("recorded %d ops, and %d of %d bytes", steady.Ops, steady.AllocatedBytes, whole.AllocatedBytes)
		}
	}
}
