package tune

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/hotspot"
)

const (
	recorded = "../../../hotspot/internal/gclog/testdata/"
	fitted   = "../../../hotspot/internal/predict/testdata/"
)

func readLog(t testing.TB, path string) *hotspot.Log {
	t.Helper()
	log, err := hotspot.ReadLog([]string{path}, nil, hotspot.LogOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func advise(t testing.TB, log *hotspot.Log, r Request, flags string) *Result {
	t.Helper()
	r.Budget = time.Hour
	given, err := hotspot.ReadFlagsFor(log, flags, r.JDK)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Log(t.Context(), r, log, given)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOwnAdviceChangesNothing(t *testing.T) {
	log := readLog(t, fitted+"h2.log.gz")
	for _, g := range []goal{throughput, pause, promotion, contention} {
		r := Request{Goal: g.name}
		first := advise(t, log, r, "")
		if !first.Changed {
			t.Errorf("%s: %s", g.name, first.Reason)
		}
		second := advise(t, log, r, first.JVMFlags)
		if second.Changed || second.JVMFlags != first.JVMFlags {
			t.Errorf("%s: %s, and from there %s", g.name, first.JVMFlags, second.JVMFlags)
		}
	}
}

func TestAdviceKeepsHeapPinsAndOtherFlags(t *testing.T) {
	log := readLog(t, fitted+"javac.log.gz")
	a := advise(t, log, Request{Goal: "throughput", Pins: []string{"survivor-ratio"}}, "-Dshop=1 -XX:+ExitOnOutOfMemoryError")
	for _, flag := range []string{"-Xmx1g", "-XX:SurvivorRatio=2", "-XX:+ExitOnOutOfMemoryError"} {
		if !a.Changed || !slices.Contains(strings.Fields(a.JVMFlags), flag) {
			t.Errorf("%s is missing from %s (%s)", flag, a.JVMFlags, a.Verdict)
		}
	}
	if a := advise(t, log, Request{Goal: "throughput", Pins: []string{"young"}}, ""); !strings.Contains(a.JVMFlags, "-Xmn64m") {
		t.Errorf("a pinned young generation gave %s", a.JVMFlags)
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	for name, want := range map[string]string{"jdk17-zgc": "allow it with --max-heap", "jdk17-g1-plain": "Record a log with -Xlog"} {
		a := advise(t, readLog(t, recorded+name+".log.gz"), Request{Goal: "throughput"}, "")
		if a.Verdict != CannotDecide || !strings.Contains(fmt.Sprint(a.Reason, a.Notes), want) {
			t.Errorf("%s: %s: %s", name, a.Verdict, a.Reason)
		}
	}
}

// In this log everything that survives once is still alive when it is promoted. It may die a moment
// later or never.
func TestHiddenLifetimesCannotDecide(t *testing.T) {
	a := advise(t, readLog(t, fitted+"window.log.gz"), Request{Goal: "promotion"}, "")
	if a.Verdict != CannotDecide || !strings.Contains(a.Reason, "record one run with") {
		t.Errorf("%s: %s", a.Verdict, a.Reason)
	}
}

// withTLABs is a Serial log with a 64 MiB Eden in which 1 MiB survives once, and a line on TLABs.
func withTLABs(t testing.TB, tlabs string) *hotspot.Log {
	text := "[0.001s] Using Serial\n[0.001s] Heap Max Capacity: 240M\n"
	for i := range 40 {
		for _, line := range []string{
			tlabs, "Desired survivor size 4194304 bytes, new threshold 15 (max threshold 15)", "- age 1: 1048576 bytes",
			"DefNew: 0K(73728K)->0K(73728K) Eden: 65536K(65536K)->0K(65536K) From: 1024K(8192K)->1024K(8192K)",
			"Tenured: 0K(163840K)->0K(163840K)", "Pause Young (Allocation Failure) 64M->1M(232M) 2.000ms",
		} {
			text += fmt.Sprintf("[%.3fs] GC(%d) %s\n", 0.025*float64(i+1), i, line)
		}
	}
	log, err := hotspot.ReadLog([]string{"-"}, strings.NewReader(text), hotspot.LogOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func TestTLABAdvice(t *testing.T) {
	const totals = "TLAB totals: thrds: 2  refills: %d max: 1 slow allocs: 0 max 0 waste: %s gc: %dB max: 1B slow: %dB max: 1B"
	r := Request{Goal: "throughput", Pins: []string{"young", "survivor-ratio"}}
	for tlabs, resized := range map[string]bool{
		"": false,
		fmt.Sprintf(totals, 100, "0.6%", 300_000, 60_000):  false,
		fmt.Sprintf(totals, 4, "12.5%", 8_400_000, 2000):   true, // fixed at 16 MiB
		fmt.Sprintf(totals, 4096, "3.6%", 8000, 2_400_000): true, // fixed at 16 KiB
	} {
		a := advise(t, withTLABs(t, tlabs), r, "")
		if a.Changed != resized || strings.Contains(a.JVMFlags, "-XX:+ResizeTLAB") != resized {
			t.Errorf("%q: %s %s: %s", tlabs, a.Verdict, a.JVMFlags, a.Reason)
		}
	}
	if a := advise(t, withTLABs(t, ""), Request{Goal: "contention"}, ""); a.Verdict != CannotDecide {
		t.Errorf("without TLAB lines: %s", a.Verdict)
	}
}
