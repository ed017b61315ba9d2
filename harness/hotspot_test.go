package harness

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/results"
)

// asMeasured are the defaults of the JVMs that the tables were measured on.
const asMeasured = "-XX:ParallelGCThreads=2 -XX:-AlwaysPreTouch"

type row map[string]string

func (r row) number(column string) int64 {
	n, _ := strconv.ParseInt(r[column], 10, 64)
	return n
}

func readRows(t *testing.T, name string) (rows []row) {
	file, err := os.Open("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	records, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		r := row{}
		for i, column := range records[0] {
			r[column] = record[i]
		}
		rows = append(rows, r)
	}
	return rows
}

// config builds the trial of a row. Among its key=value parameters may be threads.
func (r row) config(t *testing.T, moreFlags string) results.Config {
	flags, err := hotspot.ReadFlags(r["flags"]+" "+moreFlags, int(r.number("jdk")))
	if err != nil {
		t.Fatal(err)
	}
	cfg := results.Config{Collector: r["collector"], Workload: r["workload"], Threads: 1, Seed: 1}
	cfg.Settings, cfg.Params = flags.Settings, map[string]string{}
	if r["jdk"] != "" {
		cfg.Settings["jdk"] = r["jdk"]
	}
	for param := range strings.FieldsSeq(r["params"]) {
		if key, value, _ := strings.Cut(param, "="); key == "threads" {
			cfg.Threads, _ = strconv.Atoi(value)
		} else {
			cfg.Params[key] = value
		}
	}
	return cfg
}

func config(t *testing.T, collector, flags, workload, params string) results.Config {
	return row{"collector": collector, "workload": workload, "params": params}.config(t, flags)
}

func mustRun(t *testing.T, cfg results.Config) results.Trial {
	t.Helper()
	trial, err := Run(t.Context(), cfg, Options{})
	if err != nil || trial.Status != results.OK {
		t.Fatalf("status %q: %s %v", trial.Status, trial.Error, err)
	}
	return trial
}

func skipLarge(t *testing.T) {
	if testing.Short() || host.RaceDetector {
		t.Skip("needs large heaps")
	}
}

func TestSizesMatchHotSpot(t *testing.T) {
	skipLarge(t)
	for _, r := range readRows(t, "hotspot-sizes.tsv") {
		r["workload"], r["params"] = "churn", "ops=0"
		heap := mustRun(t, r.config(t, "-XX:-AlwaysPreTouch")).Heap
		got := [...]int64{*heap.EdenBytes, *heap.SurvivorBytes, *heap.OldBytes}
		if got != [...]int64{r.number("eden_bytes"), r.number("survivor_bytes"), r.number("old_bytes")} {
			t.Errorf("%v: got %d", r, got)
		}
	}
}

func TestBehaviourMatchesHotSpot(t *testing.T) {
	skipLarge(t)
	for _, r := range readRows(t, "hotspot-behaviour.tsv") {
		t.Run(r["collector"]+" "+r["flags"]+" "+r["workload"]+" "+r["params"], func(t *testing.T) {
			cfg := r.config(t, asMeasured)
			if cfg.Threads > 1 {
				checkBehaviour(t, r, runInStep(t, cfg))
			} else {
				checkBehaviour(t, r, mustRun(t, cfg))
			}
		})
	}
}

func checkBehaviour(t *testing.T, r row, trial results.Trial) {
	near := func(column string, got int64, tolerance float64) {
		t.Logf("%s: %d, HotSpot %s", column, got, r[column])
		if math.Abs(float64(got-r.number(column))) > tolerance {
			t.Errorf("%s is %d: more than %.0f from HotSpot's %s", column, got, tolerance, r[column])
		}
	}
	share := func(column string, percent float64) float64 { return float64(r.number(column)) * percent / 100 }

	if trial.Checksum != r["checksum"] {
		t.Errorf("checksum is %s, not %s", trial.Checksum, r["checksum"])
	}
	near("allocated_bytes", trial.AllocatedBytes, 16<<10)
	near("full", trial.GC.Full, 1)
	switch trial.Collector {
	case "serial":
		near("young", *trial.GC.Young, 1)
		percent := 3.0
		if trial.Workload == "queue" || trial.Threads > 1 || r.number("full") > 0 {
			percent = 10
		}
		near("promoted_bytes", *trial.GC.PromotedBytes, max(share("promoted_bytes", percent), 0.5e6))
		var refills, slow int64
		for _, c := range trial.Collections {
			if c.TLAB != nil {
				refills, slow = refills+c.TLAB.Refills, slow+c.TLAB.SlowAllocations
			}
		}
		near("refills", refills, share("refills", 10)+60)
		near("slow", slow, share("slow", 25)+20)
	case "parnew", "parallel":
		near("young", *trial.GC.Young, 1)
		near("promoted_bytes", *trial.GC.PromotedBytes, max(share("promoted_bytes", 10), 1e6))
	case "cms":
		near("young", *trial.GC.Young, share("young", 10))
		near("promoted_bytes", *trial.GC.PromotedBytes, max(share("promoted_bytes", 10), 1e6))
	case "g1":
		near("young", *trial.GC.Young, share("young", 10))
	}
}
