package results

import (
	"strings"
	"testing"
)

func TestMetricsReadATrial(t *testing.T) {
	trial := Trial{Status: OK, WallNs: 2e9, Ops: 10, AllocatedBytes: 400,
		GC:       &GC{PauseTotalNs: 5e8, TracedBytes: new(int64(100)), Fragmentation: new(0.5)},
		Mutators: []Mutator{{EndNs: 10, AllocatedBytes: 30}, {EndNs: 30, AllocatedBytes: 30}}}
	for name, want := range map[string]float64{
		"Wall": 2e9, "ops_per_second": 5, "gc_share": 0.25, "outside-pauses": 0.75, "mark-cons": 0.25,
		"full": 0, "pause-cpu": 0, "fragmentation": 0.5, "fairness": 0.8,
	} {
		m, err := FindMetric(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := m.Of(&trial); got != want || !ok {
			t.Errorf("%s = %v, %v; want %v", name, got, ok, want)
		}
	}
	if _, err := FindMetric("promotd"); err == nil || !strings.Contains(err.Error(), "promoted") {
		t.Errorf("a near miss gives %v", err)
	}
}

func TestWhatWasNotMeasuredIsAbsent(t *testing.T) {
	for _, m := range Metrics() {
		for _, trial := range []Trial{{Status: OK}, {Status: Crash, WallNs: 1, GC: &GC{}}} {
			if v, ok := m.Of(&trial); ok {
				t.Errorf("%s of %+v is %v", m.Name, trial, v)
			}
		}
		byName, _ := FindMetric(m.Name)
		byKey, _ := FindMetric(m.Key)
		if byName != m || byKey != m {
			t.Errorf("%s shares its name or key", m.Name)
		}
	}
}
