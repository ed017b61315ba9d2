package predict

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvm"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/settings"
)

const recorded = "../gclog/testdata/"

func advise(t testing.TB, log *gclog.Log, r Request, start string) *Advice {
	t.Helper()
	r.Start = func(jdk int) (jvmflags.Options, error) { return jvmflags.Parse(start, jdk) }
	a, err := Advise(t.Context(), log, r)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestOwnAdviceChangesNothing(t *testing.T) {
	log := readLog(t, "testdata/h2.log.gz")
	for _, goal := range []Goal{Throughput, Pause, Promotion, Contention} {
		first := advise(t, log, Request{Goal: goal}, "")
		if !first.Changed {
			t.Errorf("%s: %s", goal, first.Reason)
		}
		if second := advise(t, log, Request{Goal: goal}, first.JVMFlags); second.Changed || second.JVMFlags != first.JVMFlags {
			t.Errorf("%s: %s, and from there %s", goal, first.JVMFlags, second.JVMFlags)
		}
	}
}

func TestAdviceKeepsHeapPinsAndOtherFlags(t *testing.T) {
	r := Request{Goal: Throughput, Pinned: []*settings.Info{settings.Young.Info}}
	a := advise(t, readLog(t, "testdata/javac.log.gz"), r, "-Dshop=1 -XX:+ExitOnOutOfMemoryError")
	for _, flag := range []string{"-Xmx1g", "-Xmn64m", "-Dshop=1", "-XX:+ExitOnOutOfMemoryError"} {
		if !a.Changed || !slices.Contains(strings.Fields(a.JVMFlags), flag) {
			t.Errorf("%s is missing from %s (%s)", flag, a.JVMFlags, a.Verdict)
		}
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	for name, want := range map[string]string{
		"jdk17-zgc":          "no Eden",
		"jdk17-g1-plain":     "Record one with -Xlog",
		"jdk25-g1-humongous": "does not reproduce the log",
	} {
		if a := advise(t, readLog(t, recorded+name+".log.gz"), Request{Goal: Throughput}, ""); a.Verdict != CannotDecide || !strings.Contains(a.Reason, want) {
			t.Errorf("%s: %s: %s", name, a.Verdict, a.Reason)
		}
	}
}

// In this log everything that survives once is still alive when it is promoted. It may die a moment
// later or never.
func TestHiddenLifetimesCannotDecide(t *testing.T) {
	a := advise(t, readLog(t, "testdata/window.log.gz"), Request{Goal: Promotion}, "")
	if a.Verdict != CannotDecide || !strings.Contains(a.Reason, "record one run with") {
		t.Errorf("%s: %s", a.Verdict, a.Reason)
	}
}

// synthetic is a Serial log with a 64 MiB Eden in which, at each collection, the given ages hold
// 1 MiB each and the oldest dies.
func synthetic(t testing.TB, ages int, tlabs string) *gclog.Log {
	text := "[0.001s] Using Serial\n[0.001s] Heap Max Capacity: 240M\n"
	for i := range 40 {
		lines := []string{tlabs, "Desired survivor size 4194304 bytes, new threshold 15 (max threshold 15)"}
		for age := 1; age <= min(ages, i+1); age++ {
			lines = append(lines, fmt.Sprintf("- age %d: 1048576 bytes", age))
		}
		before, after := 1024*min(ages, i), 1024*min(ages, i+1)
		lines = append(lines, fmt.Sprintf("DefNew: 0K(73728K)->0K(73728K) Eden: 65536K(65536K)->0K(65536K) From: %dK(8192K)->%dK(8192K)", before, after),
			"Tenured: 0K(163840K)->0K(163840K)", "Pause Young (Allocation Failure) 64M->1M(232M) 2.000ms")
		for _, line := range lines {
			text += fmt.Sprintf("[%d.000s] GC(%d) %s\n", i+1, i, line)
		}
	}
	log, err := gclog.Read(strings.NewReader(text), gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// A row that is missing below the threshold is a death, not an unknown.
func TestKnownLifetimes(t *testing.T) {
	m, err := Fit(synthetic(t, 3, ""), 0)
	if err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]int64{
		"":                           0,
		"-XX:MaxTenuringThreshold=3": 0,
		"-XX:MaxTenuringThreshold=2": 38 << 20,
		"-XX:MaxTenuringThreshold=0": 40 << 20,
	} {
		p, err := m.Predict(parsed(t, flags))
		if err != nil || p.Young != 40 || p.PromotedBytes != want || p.PromotedHigh > want*9/8 {
			t.Errorf("%q: %+v, %v; want %d bytes promoted", flags, p, err, want)
		}
	}
	p, err := m.Predict(parsed(t, "-XX:+UseParallelGC -XX:InitialTenuringThreshold=0 -XX:+NeverTenure"))
	if err != nil || p.PromotedBytes != 0 {
		t.Errorf("NeverTenure under Parallel: %+v, %v; want nothing promoted", p, err)
	}
}

func TestTLABAdvice(t *testing.T) {
	const totals = "TLAB totals: thrds: 2  refills: %d max: 1 slow allocs: 0 max 0 waste: %s gc: %dB max: 1B slow: %dB max: 1B"
	for tlabs, want := range map[string]string{
		"": "",
		fmt.Sprintf(totals, 100, "0.6%", 300_000, 60_000):  "",
		fmt.Sprintf(totals, 4096, "3.6%", 8000, 2_400_000): "-XX:+ResizeTLAB", // fixed at 16 KiB
		fmt.Sprintf(totals, 4, "12.5%", 8_400_000, 2000):   "-XX:+ResizeTLAB", // fixed at 16 MiB
	} {
		a := advise(t, synthetic(t, 1, tlabs), Request{Goal: Throughput}, "")
		if a.Changed != (want != "") || !strings.Contains(a.JVMFlags, want) || strings.Contains(a.JVMFlags, "TLABSize") {
			t.Errorf("%q: %s %s %q", tlabs, a.Verdict, a.JVMFlags, a.Notes)
		}
	}
	if a := advise(t, synthetic(t, 1, ""), Request{Goal: Contention}, ""); a.Verdict != CannotDecide {
		t.Errorf("without TLAB lines: %s", a.Verdict)
	}
}

func TestPredictionsAreOrderly(t *testing.T) {
	var models []*Model
	for _, name := range []string{"jdk8-cms", "jdk8-g1", "jdk8-parallel", "jdk8-cms-plain", "jdk17-g1", "jdk25-serial"} {
		models = append(models, fitted(t, recorded+name+".log.gz"))
	}
	rapid.Check(t, func(r *rapid.T) {
		m := models[rapid.IntRange(0, len(models)-1).Draw(r, "log")]
		p, err := m.Predict(parsed(t, fmt.Sprintf("%s -Xmx%dm -Xmn%dm -XX:SurvivorRatio=%d -XX:MaxTenuringThreshold=%d",
			rapid.SampledFrom([]string{"", "-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC"}).Draw(r, "collector"), rapid.IntRange(16, 512).Draw(r, "heap"),
			rapid.IntRange(1, 600).Draw(r, "young"), rapid.IntRange(1, 16).Draw(r, "ratio"), rapid.IntRange(0, 16).Draw(r, "threshold"))))
		if err != nil {
			r.Fatal(err)
		}
		if p.PromotedLow < 0 || p.PromotedLow > p.PromotedBytes || p.PromotedBytes > p.PromotedHigh || float64(p.PromotedBytes) > 1.1*m.allocated() || p.SurvivorUse > 1.001 {
			r.Fatalf("%+v", p)
		}
	})
}

// Every log gets an answer, and every advised set starts its JDK, where that is installed.
func TestEveryLogGetsAnAnswer(t *testing.T) {
	if testing.Short() {
		t.Skip("starts JVMs")
	}
	own, _ := filepath.Glob(recorded + "*.gz")
	public, _ := filepath.Glob("../../../../shared/gclogs/public/*.log")
	java, _ := exec.LookPath("java")
	jdk, _ := jvm.Find(java, "serial")
	for _, path := range slices.Concat(own, public) {
		a := advise(t, readLog(t, path), Request{Goal: Promotion}, "")
		var text strings.Builder
		if err := a.Page().WriteText(&text); err != nil || a.Reason == "" || a.Changed != (a.Verdict == Change) || strings.Contains(text.String(), "NaN") {
			t.Errorf("%s: %v\n%s", path, err, &text)
		}
		if a.Changed && java != "" && a.JDK == jdk.Release {
			if out, err := exec.Command(java, append(strings.Fields(a.JVMFlags), "-version")...).CombinedOutput(); err != nil {
				t.Errorf("%s: %s: %s", path, a.JVMFlags, out)
			}
		}
	}
}
