package harness

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// span returns the ends of a column such as 13..15.
func (r row) span(column string) (low, high float64) {
	first, last, _ := strings.Cut(r[column], "..")
	low, _ = strconv.ParseFloat(first, 64)
	high, _ = strconv.ParseFloat(last, 64)
	return low, high
}

func TestBoundsMatchHotSpot(t *testing.T) {
	for _, r := range readRows(t, "hotspot-bounds.tsv") {
		v := settings.Values(r.config(t, "").Settings)
		bound := policy.SerialGenerations
		switch r["collector"] {
		case "parallel":
			bound = policy.ParallelGenerations
		case "cms":
			v = policy.CMSDefaults(v, 2)
		}
		g, err := bound(v)
		if err != nil {
			t.Errorf("%v: %v", r, err)
		}
		for column, got := range map[string]int64{
			"initial_heap":  policy.HeapRange(v).Initial,
			"max_heap":      g.Young.Max + g.Old.Max,
			"min_young":     g.Young.Min,
			"initial_young": g.Young.Initial,
			"max_young":     g.Young.Max,
		} {
			if r[column] != "-" && got != r.number(column) {
				t.Errorf("%s on %s with %s: %s is %dk, not %dk",
					r["collector"], r["jdk"], r["flags"], column, got/units.KiB, r.number(column)/units.KiB)
			}
		}
	}
}

func TestTodaysHeapsMatchHotSpot(t *testing.T) {
	skipLarge(t)
	for _, r := range slices.Concat(readRows(t, "hotspot-today.tsv"), readRows(t, "hotspot-growth.tsv")) {
		name := strings.Join([]string{r["collector"], r["jdk"], r["flags"], r["workload"], r["params"]}, " ")
		t.Run(name, func(t *testing.T) { checkToday(t, r) })
	}
}

// mostOwnBytes bounds what a JVM allocates for itself on the workload's thread.
const mostOwnBytes = 64 * units.KiB

func checkToday(t *testing.T, r row) {
	cfg := r.config(t, asMeasured)
	trial := mustRun(t, cfg)
	if trial.Checksum != r["checksum"] {
		t.Errorf("checksum is %s, not %s", trial.Checksum, r["checksum"])
	}
	if excess := r.number("allocated_bytes") - trial.AllocatedBytes; excess < 0 || excess > mostOwnBytes {
		t.Errorf("%d bytes were allocated, not %s", trial.AllocatedBytes, r["allocated_bytes"])
	}
	within := func(column string, got int64, percent, slack float64) {
		t.Logf("%s: %d, HotSpot %s", column, got, r[column])
		low, high := r.span(column)
		if n := float64(got); n < low-max(slack, low*percent/100) || n > high+max(slack, high*percent/100) {
			t.Errorf("%s is %d: more than %.0f%% from HotSpot's %s", column, got, percent, r[column])
		}
	}
	counts, size := 20.0, 20.0
	switch {
	case r["collector"] == "serial":
		counts = 5
	case clockDriven(r["collector"], cfg.Settings):
		counts, size = 50, 50
	}
	var mixed int64
	if trial.GC.Mixed != nil {
		mixed = *trial.GC.Mixed
	}
	within("young", *trial.GC.Young+mixed, counts, 1)
	within("mixed", mixed, max(counts, 30), 2)
	within("full", trial.GC.Full, counts, 1)
	last := trial.Collections[len(trial.Collections)-1]
	within("end_heap_mb", last.After.CapacityBytes/units.MiB, size, 0)
}

// clockDriven reports whether measured times decide how a heap grows. The tests of package policy
// feed those rules HotSpot's own times.
func clockDriven(collector string, v settings.Values) bool {
	timed := collector == "g1" || collector == "cms" || collector == "parallel" && settings.Adaptive.In(v)
	return timed && !policy.HeapRange(v).Fixed()
}

// The sizes are those of -XX:+PrintFlagsFinal on JDK 11.0.30 and 21.0.10.
func TestRegionsMatchHotSpot(t *testing.T) {
	for flags, mebibytes := range map[string][2]int64{
		"-Xms256m -Xmx3g": {1, 2},
		"-Xms3g -Xmx3g":   {1, 2},
		"-Xms1g -Xmx12g":  {2, 8},
		"-Xms64m -Xmx64m -XX:G1HeapRegionSize=3m": {2, 4},
	} {
		for i, jdk := range []string{"11", "21"} {
			v := row{"flags": flags, "jdk": jdk}.config(t, "").Settings
			if got := policy.G1RegionBytes(v) / units.MiB; got != mebibytes[i] {
				t.Errorf("%s on JDK %s: regions of %dm, not %dm", flags, jdk, got, mebibytes[i])
			}
		}
	}
}
