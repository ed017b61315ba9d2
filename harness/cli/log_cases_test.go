package cli

import (
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/harness/internal/tune"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// judged holds logs of real JVMs, whose made.tsv says what each ran.
const judged = "../../hotspot/testdata/cases/judged/"

// printed runs a command on files in judged, and returns its output on one line. The parts of a command
// are divided by spaces, and those of its JVM flags by commas.
func printed(t *testing.T, command string) (string, error) {
	t.Helper()
	args := strings.Fields(command)
	for i, arg := range args {
		if found, _ := filepath.Glob(judged + arg + ".*"); len(found) == 1 {
			args[i] = found[0]
		}
		args[i] = strings.ReplaceAll(args[i], ",", " ")
	}
	var out strings.Builder
	err := dispatch(&env{ctx: t.Context(), stdout: &out, stderr: io.Discard}, args)
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestLogsAreJudgedAsTheRealJVMFared(t *testing.T) {
	const (
		ranOut  = `^\{"verdict":"The heap ran out\..*"healthy":false.*"out_of_memory":true`
		healthy = `"No problem found\.","healthy":true.*"findings":\[\]`
		raises  = `"raise":\["MaxHeapSize"|Raise the maximum`
		nothing = `"verdict":"change nothing"`
	)
	for _, c := range []struct{ command, has, lacks string }{
		// Stalls and running out of memory are cost.
		{"tune --log a-1", `"reason":"The heap ran out.*--max-heap 96m`, nothing},
		{"tune --log a-1 --max-heap 128m", `"verdict":"change".*"jvm_flags":"[^"]*-Xms128m -Xmx128m`, ""},
		{"tune --log a-2 --max-heap 512m", `"verdict":"change".*"jvm_flags":"[^"]*-Xmx512m`, ""},
		{"tune --log a-2 --max-heap 512m --pin heap", `"verdict":"cannot decide".*is pinned`, `"jvm_flags":"[^"]*512m`},
		{"tune --log m-1 --max-heap 4g --max-memory 400m", `"verdict":"change".*"jvm_flags":"[^"]*-Xmx272m`, ""},
		{"tune --log b-2", `"reason":"The heap ran out`, nothing},
		{"log b-1", ranOut, ""},
		{"log b-2", ranOut, ""},
		{"log b-5", ranOut, ""},
		{"log oom-g1-21", ranOut, ""},
		{"log oom-parallel-25", ranOut, ""},
		{"log oom-z-25", ranOut, ""},
		{"log oom-sh-25big", ranOut, ""},
		{"log near-g1", "promotion failure", "out.of.memory"},
		{"log near-serial", "thrash", "out.of.memory"},

		// A harmful flag is left out.
		{"log c-1", "explicit collections.*java.nio", "DisableExplicitGC"},
		{"tune --log c-3", `"jvm_flags":"[^"]*-Xmn96m`, "MaxTenuringThreshold|SurvivorRatio=16"},
		{"log c-4", `"findings"`, "MaxTenuringThreshold"},
		{"tune --log c-5", "humongous pressure", "G1HeapRegionSize"},
		{"log c-7", "humongous pressure", "G1HeapRegionSize"},
		{"tune --log c-8 --jvm-flags=-XX:+UseSerialGC,-XX:MaxRAM=200m,-Xmx160m", `"verdict"`, `-Xms1\d\dm|-Xmn`},

		// Causes come before a larger heap.
		{"log d-1", `periodic collections.*"drop":\["G1PeriodicGCInterval"\]`, raises + "|ragmentation"},
		{"log periodic-conc", `periodic collections.*"drop":\["G1PeriodicGCInterval"\]`, raises},
		{"log periodic-sh", `"drop":\["ShenandoahGuaranteedGCInterval"\]`, raises},
		{"log d-3", `"drop":\["SoftMaxHeapSize"\]`, raises},
		{"log d-5", `102 concurrent cycles.*48 MiB.*"drop":\["SoftMaxHeapSize"\]`, raises},
		{"log soft-sh", `"drop":\["SoftMaxHeapSize"\]`, raises},
		{"tune --log d-5 --max-heap 4g", `"verdict":"change".*"jvm_flags":"[^"]*-Xmx1g`, `"jvm_flags":"[^"]*SoftMax`},
		{"log d-6", `"drop":\["MinHeapFreeRatio","MaxHeapFreeRatio"\]`, raises},
		{"log d-7", `"set":\["-XX:\+ZGenerational"\]`, ""},
		{"log e-1", "191 concurrent cycles ran back to back, for 98%", raises},
		{"log e-3", "85 concurrent cycles ran back to back.*ZCollectionIntervalMajor", raises},
		{"log f-1", `short-lived threads.*"set":\["-XX:TLABSize=16k"\]`, ""},
		{"log f-3", `short-lived threads.*"set":\["-XX:TLABSize=16k"\]`, ""},
		{"log threads-g1", `short-lived threads.*"set":\["-XX:TLABSize=16k"\]`, ""},
		{"log threads-25", `short-lived threads.*"set":\["-XX:TLABSize=16k"\]`, ""},
		{"log f-4", `"tlab":\{"refills".*20.0% of the space in TLABs`, "short-lived threads"},
		{"tune --log m-13", `-XX:\+UseCompactObjectHeaders`, `"jvm_flags":"[^"]*Compact`},
		{"log m-13", `"worth_trying":\["-XX:\+UseCompactObjectHeaders"\]`, ""},

		// What costs next to nothing is no finding.
		{"log g-1", healthy, ""},
		{"log g-2", healthy, ""},
		{"log g-4", healthy, "worth_trying"},
		{"tune --log g-2", nothing + ".*0.0013% of the time", "-Xms512m"},

		// An excerpt gives no share of the time, and no trend.
		{"log i-1", "too short to judge", "%"},
		{"log i-2", "too short to judge", "%"},
		{"log i-3", `too short to judge.*"findings":\[\]`, `"leak"`},

		// A model that misses its log gives no figures, and a release keeps its flags.
		{"tune --log h-5", `"verdict":"change"`, `"(before|after)":\{[^}]*"full":([^3]|3[^1])`},
		{"tune --log i-1", `"verdict":"cannot decide".*heaplab capture --out`, ""},
		{"tune --log k-1 --jvm-flags=-XX:+UseParallelOldGC,-Xms128m,-Xmx128m", `"jvm_flags":"-XX:\+UseParallelOldGC`, ""},

		// A recording keeps its heap, and says what it cannot show.
		{"tune --log l-1", `"jvm_flags":"[^"]*-Xmx232m`, ""},
		{"tune --log l-3", `"jvm_flags":"[^"]*-Xmx302m`, ""},
		{"log l-4", "the likely cause is pinning", raises},
		{"log l-5", `"name":"allocation stalls","needs":"a GC log`, `"healthy":true`},
		{"log l-6", "concurrent mode failure", ""},
	} {
		if testing.Short() && strings.HasPrefix(c.command, "tune") {
			continue
		}
		got, err := printed(t, c.command+" --json")
		if err != nil || !regexp.MustCompile(c.has).MatchString(got) || c.lacks != "" && regexp.MustCompile(c.lacks).MatchString(got) {
			t.Errorf("%s must have %s and lack %s: %v\n%s", c.command, c.has, c.lacks, err, got)
		}
	}
}

func TestTwoLogsAreComparedInWhatBothRecord(t *testing.T) {
	for _, c := range []struct {
		logs, has, lacks string
		concludes        bool
	}{
		{"m-1 m-2", "Could not conclude. The two logs differ in detail.*Stopped time 6.33 ms 6.33 ms", "Findings gone|Stalled time", false},
		{"m-5 m-6", "Could not conclude. The after log has no collection", "-100%", false},
		{"i-1 g-4", "Could not conclude. One log is too short", "%[^ ]", false},
		{"m-11 m-12", "^Two GC logs Stopped time went from 191 ms to 162 ms in all.*from 2.92 GiB to 1.95 GiB", "conclude", true},
		{"b-1 m-11", "^Two GC logs The heap ran out before the change, and not after it", "conclude", true},
	} {
		got, err := printed(t, "compare "+c.logs)
		if (err == nil) != c.concludes || !regexp.MustCompile(c.has).MatchString(got) || regexp.MustCompile(c.lacks).MatchString(got) {
			t.Errorf("%s must have %s and lack %s: %v\n%s", c.logs, c.has, c.lacks, err, got)
		}
	}
}

func TestLogAndTuneAgree(t *testing.T) {
	if testing.Short() {
		t.Skip("replays many logs")
	}
	remedies := 0
	for _, name := range strings.Fields("a-2 b-5 c-7 c-8 d-1 d-3 d-6 d-7 e-3 f-1 f-4 h-5 l-1 l-5 m-9 soft-sh") {
		var log jvmlog.Log
		var advice tune.Result
		for command, into := range map[string]any{"log ": &log, "tune --log ": &advice} {
			if text, err := printed(t, command+name+" --json"); err != nil || json.Unmarshal([]byte(text), into) != nil {
				t.Fatalf("%s%s: %v\n%s", command, name, err, text)
			}
		}
		for _, f := range log.Findings {
			missing := slices.ContainsFunc(f.Set, func(flag string) bool { return !strings.Contains(advice.JVMFlags, flag) })
			kept := slices.ContainsFunc(f.Drop, func(flag string) bool { return strings.Contains(advice.JVMFlags, flag+"=") })
			if missing || kept || f.HasFlags() && !advice.Changed || f.WantsRoom() && advice.Verdict == tune.ChangeNothing {
				t.Errorf("%s: log says %q, and tune %q with %s", name, f.Remedy, advice.Verdict, advice.JVMFlags)
			}
			remedies += len(f.Set) + len(f.Drop)
		}
	}
	if remedies < 10 {
		t.Errorf("only %d remedies were compared", remedies)
	}
}
