package diagnose

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results/jvmlog"
)

func names(d Diagnosis) (found []string) {
	for _, f := range d.Findings {
		found = append(found, f.Name)
	}
	return found
}

func recorded(t *testing.T, name string) Diagnosis {
	log, err := gclog.ReadFiles([]string{"../gclog/testdata/" + name + ".log.gz"}, nil, gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Log(log)
}

func TestRecordedProblems(t *testing.T) {
	for name, wanted := range map[string][]string{
		"jdk17-serial":       {"survivor overflow", "early promotion"},
		"jdk8-parallel":      {"survivor overflow"},
		"jdk8-cms":           {"concurrent mode failure"},
		"jdk25-g1-humongous": {"humongous pressure", "promotion failure"},
	} {
		found := names(recorded(t, name))
		for _, want := range wanted {
			if !slices.Contains(found, want) {
				t.Errorf("%s: found %q; want %q", name, found, want)
			}
		}
	}
}

func TestMissingDataNamesItsFlag(t *testing.T) {
	for name, want := range map[string]jvmlog.Unchecked{
		"jdk17-g1-plain": {Name: "TLAB waste", Needs: "-Xlog:gc+tlab=debug"},
		"jdk8-cms-plain": {Name: "early promotion", Needs: "-XX:+PrintTenuringDistribution"},
	} {
		if got := recorded(t, name).Unchecked; !slices.Contains(got, want) {
			t.Errorf("%s: %v; want %v", name, got, want)
		}
	}
}

// Each case spoils a healthy log in one way, which must be the only finding.
func TestEachProblemAlone(t *testing.T) {
	const young = `%d.000: [GC (Allocation Failure) TLAB totals: thrds: 1  refills: 50 max: 50 slow allocs: 0 max 0 waste:  0.1%% gc: 0B max: 0B slow: 4000B max: 4000B
[DefNew
Desired survivor size 524288 bytes, new threshold 15 (max 15)
- age   1:      10240 bytes,      10240 total
: 8202K->10K(9216K), 0.1 secs] 9202K->1010K(31744K), 0.1 secs] [Times: user=0.10 sys=0.00, real=0.10 secs]
Total time for which application threads were stopped: 0.1001 seconds, Stopping threads took: 0.0001 seconds
`
	var ages string
	for age := 1; age <= 15; age++ {
		ages += fmt.Sprintf("- age %d: 680000 bytes, 0 total\n", age)
	}
	spoil := func(old, new string) func(int) string {
		return func(i int) string { return strings.Replace(fmt.Sprintf(young, i), old, new, 1) }
	}
	full := func(cause string, seconds float64, growth int) func(int) string {
		return func(i int) string {
			return fmt.Sprintf("%d.000: [Full GC (%s) [Tenured: 20000K->%dK(22528K), 0.1 secs] 29000K->%[3]dK(31744K), %.1f secs]\n", i, cause, 9000+i*growth, seconds)
		}
	}
	for want, event := range map[string]func(int) string{
		"":                         spoil("", ""),
		"needless copying":         spoil("- age   1:      10240 bytes,      10240 total\n", ages),
		"TLAB waste":               spoil("0.1% gc: 0B", "12.0% gc: 1000000B"),
		"allocation outside TLABs": spoil("slow allocs: 0", "slow allocs: 90000"),
		"slow safepoints":          spoil("0.1001 seconds, Stopping threads took: 0.0001", "0.4 seconds, Stopping threads took: 0.3"),
		"system time":              spoil("user=0.10 sys=0.00", "user=0.01 sys=0.09"),
		"promotion failure":        spoil("[DefNew", "[DefNew (promotion failed) "),
		"full-collection thrash":   full("Allocation Failure", 0.9, 0),
		"growing live set":         full("Allocation Failure", 0.1, 300),
		"explicit collections":     full("System.gc()", 0.1, 0),
	} {
		var text strings.Builder
		for i := range 20 {
			text.WriteString(event(i))
		}
		log, err := gclog.Read(strings.NewReader(text.String()), gclog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(names(Log(log)), ", "); got != want {
			t.Errorf("found %q; want %q", got, want)
		}
	}
}

// diagnosed joins a header to n events, each made from its index.
func diagnosed(t *testing.T, header string, n int, event func(i int) string) Diagnosis {
	t.Helper()
	text := header + "\n"
	for i := range n {
		text += event(i) + "\n"
	}
	log, err := gclog.Read(strings.NewReader(text), gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Log(log)
}

// g1Cycles gives one marking a minute, with no mixed or full collection, that leaves live(minute) MiB.
func g1Cycles(live func(minute int) int) func(int) string {
	return func(i int) string {
		return fmt.Sprintf(`[%[1]d0.000s] GC(%[2]d) Pause Young (Concurrent Start) (G1 Evacuation Pause) %[5]dM->%[6]dM(1000M) 9.000ms
[%[1]d1.000s] GC(%[3]d) Pause Remark %[6]dM->%[7]dM(1000M) 2.000ms
[%[1]d2.000s] GC(%[3]d) Pause Cleanup %[7]dM->%[7]dM(1000M) 1.000ms
[%[1]d5.000s] GC(%[4]d) Pause Young (Normal) (G1 Evacuation Pause) %[5]dM->%[7]dM(1000M) 9.000ms`,
			6*(i+1), 3*i, 3*i+1, 3*i+2, live(i)+150, live(i)+50, live(i))
	}
}

func TestLeakUnderG1(t *testing.T) {
	const header = "[0.1s] Using G1\n[0.1s] Heap Max Capacity: 1000M"
	d := diagnosed(t, header, 20, g1Cycles(func(minute int) int { return 410 + 10*minute }))
	if g := d.Leak; g == nil || math.Abs(g.BytesPerSecond*60/(10<<20)-1) > 0.01 || g.LeftNs/60e9 != 39 && g.LeftNs/60e9 != 40 {
		t.Errorf("10 MiB a minute, with 400 left, gave %+v: %v", g, d.Findings)
	}
	for name, live := range map[string]func(int) int{
		"steady":              func(minute int) int { return 500 + minute%3*20 },
		"warm-up":             func(minute int) int { return 100 + 100*min(minute, 4) },
		"a cache that filled": func(minute int) int { return 100 + 35*min(minute, 13) },
	} {
		if d := diagnosed(t, header, 20, g1Cycles(live)); len(d.Findings) > 0 {
			t.Errorf("%s: %v", name, d.Findings)
		}
	}
}

func TestKindsOfTrouble(t *testing.T) {
	pause := func(text string) func(int) string {
		return func(i int) string { return fmt.Sprintf("[%d.000s] GC(%d) Pause %s", 10*(i+1), i, text) }
	}
	const g1, serial = "[0.1s] Using G1", "[0.1s] Using Serial\n[0.1s] Heap Max Capacity: 256M"
	for _, c := range []struct {
		header string
		event  func(int) string
		want   string
	}{
		{g1, pause("Young (Concurrent Start) (CodeCache GC Threshold) 90M->60M(900M) 90.000ms"), "code cache"},
		{g1, pause("Young (Concurrent Start) (Metadata GC Threshold) 90M->60M(900M) 90.000ms"), "metaspace -XX:MetaspaceSize=256m"},
		{g1, pause("Full (Metadata GC Clear Soft References) 90M->60M(900M) 90.000ms"), "metaspace"},
		{g1, pause("Full (Heap Dump Initiated GC) 90M->60M(900M) 90.000ms"), "heap dumps"},
		{g1, pause("Full (Diagnostic Command) 90M->60M(900M) 90.000ms"), "explicit collections"},
		{g1, pause("Full (System.gc()) 90M->60M(900M) 90.000ms"), "explicit collections -XX:+ExplicitGCInvokesConcurrent"},
		{g1, pause("Full (G1 Compaction Pause) 300M->290M(900M) 90.000ms"), "fragmentation"},
		{g1, pause("Full (G1 Compaction Pause) 890M->600M(900M) 90.000ms"), "long full collections"},
		{g1, pause("Young (Normal) (G1 Evacuation Pause) (Evacuation Failure: Allocation / Pinned) 890M->800M(900M) 90.000ms"),
			"promotion failure"},
		{g1, pause("Young (Concurrent Start) (Metadata GC Threshold) 90M->60M(900M) 9.000ms"), ""},
		{serial, pause("Young (Allocation Failure) 7M->5M(8M) 300.000ms"), "heap below its maximum"},
		{serial, pause("Young (Allocation Failure) 7M->5M(8M) 3.000ms"), ""},
		{g1, func(i int) string {
			return fmt.Sprintf("[%d.000s] Entering safepoint region: BulkRevokeBias\n"+
				"[%[1]d.100s] Total time for which application threads were stopped: 0.1 seconds", i+1)
		}, "stops outside GC -XX:-UseBiasedLocking"},
	} {
		var got []string
		for _, f := range diagnosed(t, c.header, 20, c.event).Findings {
			got = append(append(got, f.Name), f.Set...)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %q; want %q", c.event(0), got, c.want)
		}
	}
}

func TestRealApplicationsInARoomyHeapRaiseNothing(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/roomy/*.gz")
	for _, path := range paths {
		log, err := gclog.ReadFiles([]string{path}, nil, gclog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if d := Log(log); len(d.Findings) > 0 || len(log.Warnings) > 0 {
			t.Errorf("%s: %v %q", path, d.Findings, log.Warnings)
		}
	}
	if len(paths) == 0 {
		t.Error("no logs")
	}
}

func TestProvokedOnARealJVM(t *testing.T) {
	for name, want := range map[string]string{
		"metaspace": jvmlog.Metaspace, "thread-dumps": jvmlog.OtherStops, "zgc-stalls": jvmlog.Stalls,
		"degenerated": jvmlog.Degenerated, "g1-leak": jvmlog.GrowingLiveSet, "small-start": jvmlog.BelowMaximum,
	} {
		log, err := gclog.ReadFiles([]string{"../../testdata/provoked/" + name + ".log.gz"}, nil, gclog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := names(Log(log)); len(got) == 0 || got[0] != want {
			t.Errorf("%s: %q; want %q first", name, got, want)
		}
	}
}

func TestWhatARecordingCannotShowIsUnchecked(t *testing.T) {
	log, err := gclog.ReadFiles([]string{"../gclog/testdata/jdk25-g1-humongous.log.gz"}, nil, gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, log.JVM.Recorded = range []bool{false, true} {
		if pinning.absent(&subject{Log: log}) != log.JVM.Recorded {
			t.Errorf("pinning, where recorded is %v", log.JVM.Recorded)
		}
	}
}
