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
			if d := pause.DurationNs - want.Pauses[i].DurationNs; d < -1000 || d > 1000 || log.SkippedLines > 0 {
				t.Errorf("%s: pause %d is off by %d ns, %d lines skipped", name, i, d, log.SkippedLines)
			}
		}
	}
}

func TestWriteRefusesACollectorWithoutNamesake(t *testing.T) {
	if err := Write(&strings.Builder{}, results.Trial{Config: results.Config{Collector: "refcount"}}); err == nil {
		t.Error("no error")
	}
}

func TestShenandoahReadsBack(t *testing.T) {
	const mib = 1 << 20
	heap := &results.Heap{TotalBytes: 32 * mib, MaxBytes: new(int64(64 * mib))}
	trial := results.Trial{Config: results.Config{Collector: "shenandoah"}, Heap: heap}
	usage := func(used int64) results.Usage {
		return results.Usage{Space: results.Space{UsedBytes: used * mib, CapacityBytes: 64 * mib}, CommittedBytes: 48 * mib}
	}
	for i, step := range strings.Split("Concurrent reset,Init Mark,Final Mark,Concurrent evacuation,Init Update Refs,"+
		"Final Update Refs,Concurrent cleanup,Concurrent reset,Init Mark,Final Mark,Degenerated GC (Evacuation)", ",") {
		start := int64(i+1) * 10e6
		if strings.HasPrefix(step, "Concurrent") {
			trial.Concurrent = append(trial.Concurrent, results.Phase{Name: step, StartNs: start, DurationNs: 1e6})
			continue
		}
		c := results.Collection{Kind: results.Old, Name: step, StartNs: start, Before: usage(30), After: usage(10)}
		if strings.HasPrefix(step, "Degenerated") {
			c.Failure = results.Degenerated
		}
		trial.Collections = append(trial.Collections, c)
		trial.Pauses = append(trial.Pauses, results.Pause{StartNs: start, DurationNs: 1e6, ReachNs: new(int64(1000))})
	}
	var text strings.Builder
	if err := Write(&text, trial); err != nil {
		t.Fatal(err)
	}
	log := read(t, text.String(), Options{})
	gc, got := log.Trial.GC, log.Trial.Heap
	if gc.Pauses != 7 || gc.PauseTotalNs != 7e6 || *gc.Old != 1 || gc.Failures[results.Degenerated] != 1 || log.Trial.AllocatedBytes != 50*mib {
		t.Errorf("%+v from\n%s", gc, &text)
	}
	if len(log.Stops) != 5 || len(log.Warnings) > 0 {
		t.Errorf("the time to reach a safepoint is in the pauses already, but %+v and %q", log.Stops, log.Warnings)
	}
	if log.JVM.InitialHeapBytes != 32*mib || *got.MaxBytes != 64*mib || *got.EndTotalBytes != 48*mib || log.SkippedLines > 0 {
		t.Errorf("%+v from\n%s", log.JVM, &text)
	}
}
