package gclog

import (
	"reflect"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results"
)

func TestWrittenLogReadsBack(t *testing.T) {
	for _, name := range []string{"jdk17-serial", "jdk8-parnew", "jdk8-cms", "jdk25-parallel", "jdk17-g1"} {
		want := read(t, fixture(t, name), Options{}).Trial
		var text strings.Builder
		if err := Write(&text, want); err != nil {
			t.Fatal(err)
		}
		log := read(t, text.String(), Options{})
		got := log.Trial
		counts := func(t results.Trial) []any {
			return []any{t.Collector, t.GC.Young, t.GC.Mixed, t.GC.Old, t.GC.Full, t.GC.Pauses, t.GC.PromotedBytes, t.GC.Failures, t.TLAB.Refills, t.Heap.TotalBytes, t.Heap.EdenBytes, t.Heap.SurvivorBytes, t.Heap.OldBytes}
		}
		for i, figure := range counts(got) {
			if !reflect.DeepEqual(figure, counts(want)[i]) {
				t.Errorf("%s: figure %d is %v; want %v", name, i, figure, counts(want)[i])
			}
		}
		for i, pause := range got.Pauses {
			if d := pause.DurationNs - want.Pauses[i].DurationNs; d < -1000 || d > 1000 || log.Skipped > 0 {
				t.Errorf("%s: pause %d is off by %d ns, %d lines skipped", name, i, d, log.Skipped)
			}
		}
	}
}

func TestWriteRefusesACollectorWithoutNamesake(t *testing.T) {
	if err := Write(&strings.Builder{}, results.Trial{Config: results.Config{Collector: "refcount"}}); err == nil {
		t.Error("no error")
	}
}
