package gclog

import (
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results"
)

// The samples of other runtimes were written from memory, but for Go's.
func TestOtherRuntimesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"[Full GC (CollectOnAllocation) 275736K->9216K, 0.0361934 secs]":                        "GraalVM Native Image",
		"[0.412s] GC(0) Pause Incremental GC (Collect on allocation) 256.00M->10.50M 7.310ms":   "GraalVM Native Image",
		"[0.412s] GC(3) Collect on allocation\n[0.419s] GC(3) Pause Full 25M->1M(99M) 7.3ms":    "GraalVM Native Image",
		`<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="0">`:                       "OpenJ9",
		"gc 2 @0.021s 7%: 0.041+10+0.021 ms clock, 0.082+0.13/0.002/0+0.042 ms cpu, 3->3->0 MB": "Go",
		"# Benchmark mode: Average time, time/op":                                               "JMH",
		"[7:0x5f0]  41 ms: Scavenge 5.2 (6.5) -> 4.1 (7.5) MB, 0.8 / 0.0 ms":                    "V8",
		"Background concurrent copying GC freed 1(2MB) AllocSpace objects, paused 1ms":          "Android",
	} {
		if _, err := Read(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
	if log := read(t, "# Benchmark mode: Throughput\n"+young("", 1, 0), Options{}); log.YoungPauses != 1 {
		t.Errorf("a log among JMH's output has %d young pauses", log.YoungPauses)
	}
}

func TestAFullCollectionThatFollowsAtOnceSharesTheStop(t *testing.T) {
	const first = "1.000: [GC (Allocation Failure) [PSYoungGen: 8192K->900K(9216K)] 28000K->21000K(29696K), 0.5000000 secs]\n"
	full := func(at, before string) string {
		return at + ": [Full GC (Ergonomics) [PSYoungGen: 900K->0K(9216K)] [ParOldGen: 20100K->9000K(20480K)] " +
			before + "->9000K(29696K), 0.7000000 secs]\n"
	}
	for text, want := range map[string]int64{
		first + full("1.500", "21000K"): 1.2e9,
		first + full("1.600", "21000K"): 0.7e9,
		first + full("1.501", "22000K"): 0.7e9,
	} {
		if got := *read(t, text, Options{}).Trial.GC.PauseMaxNs; got != want {
			t.Errorf("the longest pause is %d, not %d, in\n%s", got, want, text)
		}
	}
}

func TestACommandLineKeepsOnlyPublicFlags(t *testing.T) {
	text := "CommandLine flags: -XX:MaxHeapSize=33554432 -XX:OnError=notify --token SECRET -XX:+UseSerialGC \n" + legacyYoung("1.000")
	var copied strings.Builder
	if err := Copy(&copied, strings.NewReader(text)); err != nil || strings.Contains(copied.String(), "SECRET") {
		t.Errorf("copied %q: %v", copied.String(), err)
	}
	for _, text := range []string{text, copied.String()} {
		if log := read(t, text, Options{}); log.JVM.Flags != "-XX:MaxHeapSize=33554432 -XX:+UseSerialGC" || log.YoungPauses != 1 {
			t.Errorf("%+v", log.JVM)
		}
	}
}

func TestFactsOfConcurrentCollectors(t *testing.T) {
	cms, err := ReadFiles([]string{"testdata/facts/jdk8-cms.jfr.gz"}, nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if n := cms.Trial.GC.Failures[results.ConcurrentModeFailure]; n != 4 {
		t.Errorf("a recording shows %d concurrent mode failures, where the log of its run has 4", n)
	}
	zgc := read(t, fixture(t, "facts/zgc-tlabs"), Options{}).Trial.TLAB
	if zgc == nil || zgc.Refills < 33_334 || (100*zgc.RefillWasteBytes+zgc.BufferBytes/2)/zgc.BufferBytes != 20 {
		t.Errorf("ZGC's TLABs: %+v, where the log has 20%% of waste", zgc)
	}
}
