package gclog

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results/jvmlog"
)

func young(prefix string, seconds, id int) string {
	return fmt.Sprintf("%s[%d.000s][info][gc] GC(%d) Pause Young (Normal) (G1 Evacuation Pause) 110M->10M(256M) 5.%03dms\n",
		prefix, seconds, id, seconds)
}

func legacyYoung(stamp string) string {
	return stamp + ": [GC (Allocation Failure) [DefNew: 8192K->900K(9216K), 0.01 secs] 9000K->2000K(29696K), 0.0100000 secs]\n"
}

func safepointOf(operation string, ms int) string {
	return fmt.Sprintf(`[info][safepoint] Safepoint %q, Reaching safepoint: 0 ns, Total: %d ns`+"\n", operation, ms*1e6)
}

func TestWhatIsNotUnderstoodIsReported(t *testing.T) {
	start, end := young("", 1, 0), young("", 9, 2)
	for middle, want := range map[string]string{
		"[2.000s][info][gc] GC(1) Pause Novel (Whim) 110M->10M(256M) 5.000ms\n":           "not understood: 1, the first being line 2",
		"[2.000s][info][gc] GC(1) Pause Young (Normal) 110M->1hello\n":                    "not understood",
		"(G1 Evacuation Pause) 110M->10M(256M) 5.000ms\n":                                 "not understood",
		" 9000K->2000K(29696K), 0.0100000 secs]\n":                                        "not understood",
		"[2.000s][info][gc,start] GC(1) Pause Full\n" + young("", 3, 2) + young("", 4, 3): "begin and never end",
		safepointOf("G1CollectForAllocation", 5) + safepointOf("G1CollectFull", 900):      "the pauses add up to 10.0 ms",
		young("", 2, 1) + young("", 3, 20):                                                "gaps where collections are missing",
	} {
		text := start + middle + end
		if strings.Count(middle, "Pause Young") > 1 {
			text = start + middle
		}
		if doubts := strings.Join(read(t, text, Options{}).Warnings, "\n"); !strings.Contains(doubts, want) {
			t.Errorf("%q gave %q; want %q", middle, doubts, want)
		}
	}
	if _, err := Read(strings.NewReader("[0.1s][gc] Using G1\n[1.0s][gc] GC(0) Pause Novel 2M->1M(8M) 1ms\n"), Options{}); err == nil {
		t.Error("a log of which no event was understood was not refused")
	}
}

func TestOutputRunIntoALineHidesNoPause(t *testing.T) {
	const rest = ": 8192K->900K(9216K), 0.01 secs] 9000K->2000K(29696K), 0.0100000 secs]\n"
	for _, text := range []string{
		"1.000: [GCBefore GC:\nStatistics for BinaryTreeDictionary:\n1.000: [ParNew" + rest,
		"[GCTLAB: gc thread: 0x1 [id: 7] desired_size: 1KB\n[DefNew" + rest,
		"1.000: [GC 1.000: [ParNewCMS: Large block 0x1\n" + rest,
		"1.000: [GC 1.000: [ParNew1.001: [SoftReference, 0 refs\n1.002: [CMS-concurrent-mark: 0.1/0.2 secs]\n, 0.001 secs]" + rest,
		"1.000: [GC 1.000: [ParNew1.001: [weak refs processing\n" + rest,
		"[GCP] started\n1.000: [GC 1.000: [DefNew[Unloading class a.B]\n" + rest,
		"[1.000s][info][gc] GC(0) Pause Young (Allocation Failure) 9M->2M(29M) 10.000msorder 17 shipped\n",
		"calling GC() now[1.000s][info][gc] GC(0) Pause Young (Allocation Failure) 9M->2M(29M) 10.000ms\n",
		"[0.990s][gc,start] GC(0) Pause Young (Allocation Failure)[1.000s][gc] GC(0) Pause Young (Allocation Failure) 9M->2M(29M) 10.000ms\n",
	} {
		log := read(t, text, Options{})
		if log.YoungPauses != 1 || log.Trial.GC.PauseTotalNs != 10e6 || len(log.Warnings) > 0 || !log.Source.Timed && text[0] == '1' {
			t.Errorf("%q: %d young, %d ns, %q", text, log.YoungPauses, log.Trial.GC.PauseTotalNs, log.Warnings)
		}
	}
}

func TestAFirstStampThatLostItsDigits(t *testing.T) {
	text := legacyYoung("00.000") + legacyYoung("5010.000") + legacyYoung("5020.000") + legacyYoung("5030.000")
	for _, text := range []string{text, text[1:]} {
		if log := read(t, text, Options{}); log.YoungPauses != 4 || log.Trial.WallNs/1e9 != 30 {
			t.Errorf("%d young in %d ns", log.YoungPauses, log.Trial.WallNs)
		}
	}
}

func TestTwoJVMsAreNeverSummed(t *testing.T) {
	build := func(line func(jvm, i int) string, interleaved bool) string {
		var text strings.Builder
		for n := range 12 {
			if interleaved {
				text.WriteString(line(n%2, n/2))
			} else {
				text.WriteString(line(n/6, n%6))
			}
		}
		return text.String()
	}
	pods := func(jvm, i int) string { return young(fmt.Sprintf("[pod/shop-%d/app] ", jvm), 2*i+jvm+1, i) }
	dated := func(jvm, i int) string {
		return legacyYoung(fmt.Sprintf("2025-03-04T12:00:%02d.000+0000: %d.000", 10+5*i+jvm, 5+5*i+100*jvm))
	}
	for name, text := range map[string]string{
		"pods in turn":          build(pods, true),
		"one pod after another": build(pods, false),
		"numbers far apart":     build(func(jvm, i int) string { return young("", 50*jvm+i+1, 50*jvm+i) }, true),
		"started together":      build(func(jvm, i int) string { return young("", 2*i+jvm+1, i) }, true),
		"dates in turn":         build(dated, true),
		"dates that overlap":    build(dated, false),
		"the older format": build(func(jvm, i int) string {
			return fmt.Sprintf("app_%d | %s", jvm, legacyYoung(fmt.Sprintf("%d.000", 2*i+jvm+1)))
		}, true),
		"a shipper's field": build(func(jvm, i int) string {
			return fmt.Sprintf(`{"host": {"name": "box%d"}, "message": %q}`+"\n", jvm, legacyYoung(fmt.Sprintf("%d.000", 2*i+jvm+1)))
		}, true),
	} {
		if _, err := Read(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), "two or more JVMs") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if log := read(t, build(pods, true), Options{Only: "shop-1"}); log.YoungPauses != 6 || log.Restarts != 0 {
		t.Errorf("one pod: %d young, %+v", log.YoungPauses, log.Log)
	}
	for name, text := range map[string]string{
		"grep over rotated files": build(func(file, i int) string { return young(fmt.Sprintf("gc.log.%d:", file), 6*file+i+1, 6*file+i) }, false),
		"a restart":               build(func(run, i int) string { return young(fmt.Sprintf("box java[%d]: ", 41+run), 2*i+run+1, i) }, false),
	} {
		if log := read(t, text, Options{}); log.YoungPauses != 12 {
			t.Errorf("%s: %d young", name, log.YoungPauses)
		}
	}
}

func TestStopsAddUpToTheTimeInSafepoints(t *testing.T) {
	for _, name := range formFixtures {
		log := read(t, fixture(t, name), Options{})
		var total int64
		for _, m := range regexp.MustCompile(`Total: (\d+) ns|were stopped: (\d+)\.(\d{7})`).FindAllStringSubmatch(fixture(t, name), -1) {
			ns, _ := strconv.ParseInt(cmp.Or(m[1], m[2]+m[3]+"00"), 10, 64)
			total += ns
		}
		if total != log.StoppedNs || total <= log.Trial.GC.PauseTotalNs {
			t.Errorf("%s: the causes make %d ns, and the safepoints %d", name, log.StoppedNs, total)
		}
	}
}

func TestThreadsThatStallTogetherCountOnce(t *testing.T) {
	log := read(t, `[1.000s][gc] Allocation Stall (a) 100.000ms
[1.050s][gc] Allocation Stall (b) 100.000ms
[1.500s][gc] Allocation Stall (a) 100.000ms
[1.500s][gc] Allocation Stall (b) 100.000ms
[1.600s][gc] Allocation Stall (c) 800.000ms
`, Options{})
	if log.Stops[0].TotalNs != 800e6 || *log.Trial.GC.StallNs != 1200e6 {
		t.Errorf("%+v, and %d ns over all threads", log.Stops, *log.Trial.GC.StallNs)
	}
}

func TestPacingIsThatOfTheThreadHeldBackMost(t *testing.T) {
	log := read(t, `[0.1s][gc] Using Shenandoah
[1.000s][gc,stats] Pacing 500000 us
[1.000s][gc,stats]     300 of  1000 ms ( 30.0%): a
[1.000s][gc,stats]     200 of  1000 ms ( 20.0%): b
[1.000s][gc,stats]     500 of  1000 ms ( 50.0%): <total>
`, Options{})
	if log.Stops[0] != (jvmlog.Stop{Kind: jvmlog.Stall, Cause: Pacing, TotalNs: 300e6}) || *log.Trial.GC.StallNs != 500e6 {
		t.Errorf("%+v, and %d ns over all threads", log.Stops, *log.Trial.GC.StallNs)
	}
}

// Load.java allocated 100 MiB for each of these, and the last of it after the last cycle.
func TestConcurrentCollectorsShowAllocation(t *testing.T) {
	for name, cycles := range map[string]int{"jdk17-zgc": 2, "jdk25-zgc": 5, "jdk25-shenandoah-plain": 5} {
		log := read(t, fixture(t, name), Options{})
		mib := log.Trial.AllocatedBytes >> 20
		if mib < 80 || mib > 120 || log.AllocatedAtLeast || len(log.Cycles) != cycles || *log.Trial.GC.Old != int64(cycles) {
			t.Errorf("%s: %d MiB in %d cycles", name, mib, len(log.Cycles))
		}
	}
}
