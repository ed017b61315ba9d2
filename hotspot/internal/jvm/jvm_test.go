package jvm

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/results"
)

// find skips the test where there is no JDK. HEAPLAB_TEST_JAVA lists JDKs as --java does.
func find(t *testing.T, collector string) JDK {
	jdk, err := Find(os.Getenv("HEAPLAB_TEST_JAVA"), collector)
	if errors.Is(err, ErrUnavailable) || testing.Short() {
		t.Skip("needs a JDK with", collector)
	} else if err != nil {
		t.Fatal(err)
	}
	return jdk
}

func cache(collector string) results.Config {
	return results.Config{Collector: collector, Workload: "cache", Threads: 2, Seed: 7, Warmup: 1,
		Params: map[string]string{"ops": "200000", "entries": "1000"}, Settings: map[string]string{"heap": "32m", "young": "8m"}}
}

func TestRecordCoversTheTimedRunAlone(t *testing.T) {
	for _, collector := range []string{"serial", "parallel", "parnew", "cms", "g1"} {
		t.Run(collector, func(t *testing.T) {
			trial, err := find(t, collector).Run(t.Context(), cache(collector))
			if err != nil || trial.Checksum != "1636682477" {
				t.Fatalf("got checksum %q, %q, %v", trial.Checksum, trial.Error, err)
			}
			// 46 MB pass through an Eden of 4 to 7 MiB.
			gc, tlab := trial.GC, trial.TLAB
			if *gc.Young < 6 || *gc.Young > 11 || gc.Full != 0 || gc.PauseTotalNs <= 0 || gc.PauseTotalNs > trial.WallNs {
				t.Errorf("%d young and %d full collections took %d of %d ns", *gc.Young, gc.Full, gc.PauseTotalNs, trial.WallNs)
			}
			if trial.Safepoint.Count < gc.Pauses {
				t.Errorf("%d pauses in %d safepoints", gc.Pauses, trial.Safepoint.Count)
			}
			if tlab.Refills < 50**gc.Young || trial.AllocatedBytes/1e6 != 46 || len(trial.Mutators) != 2 || *trial.Heap.OldBytes < 16<<20 {
				t.Errorf("got %+v for %d bytes", tlab, trial.AllocatedBytes)
			}
		})
	}
}

func TestConcurrentCollectorsRunAsThemselves(t *testing.T) {
	for _, collector := range []string{"shenandoah", "zgc"} {
		cfg := cache(collector)
		cfg.Settings = map[string]string{"heap": "32m"}
		trial, err := find(t, collector).Run(t.Context(), cfg)
		if strings.Contains(trial.Error, "not supported") {
			continue // by this vendor's build
		}
		if err != nil || trial.Checksum != "1636682477" {
			t.Fatalf("%s: got checksum %q, %q, %v", collector, trial.Checksum, trial.Error, err)
		}
		if gc := trial.GC; gc.Young != nil || gc.Old == nil || gc.Pauses == 0 || trial.Heap.EdenBytes != nil {
			t.Errorf("%s: got %+v", collector, gc)
		}
	}
}

func TestASteadyRecordLeavesOutTheSetUp(t *testing.T) {
	cfg := cache("serial")
	cfg.Steady, cfg.Warmup, cfg.Params["entries"] = true, 0, "100000" // half of the work is then set-up
	trial, err := find(t, "serial").Run(t.Context(), cfg)
	if err != nil || trial.Status != results.OK {
		t.Fatalf("got %q, %v", trial.Error, err)
	}
	edens := trial.AllocatedBytes / *trial.Heap.EdenBytes
	if young := *trial.GC.Young; trial.AllocatedBytes/1e6 != 23 || young < edens || young > edens+1 {
		t.Errorf("%d young collections for %d bytes", young, trial.AllocatedBytes)
	}
}

func TestFailuresAreStatuses(t *testing.T) {
	jdk := find(t, "serial")
	full, bad := cache("serial"), cache("serial")
	full.Params = map[string]string{"ops": "10000000", "entries": "1000000", "every": "1"}
	bad.JVMFlags = []string{"-XX:ObjectAlignmentInBytes=24"}
	if trial, err := jdk.Run(t.Context(), full); err != nil || trial.Status != results.OutOfMemory {
		t.Errorf("full heap: got %s %q, %v", trial.Status, trial.Error, err)
	}
	if trial, err := jdk.Run(t.Context(), bad); err != nil || trial.Status != results.Crash || !strings.Contains(trial.Error, "ObjectAlignmentInBytes") {
		t.Errorf("bad flag: got %s %q, %v", trial.Status, trial.Error, err)
	}
}

func TestMissingJava(t *testing.T) {
	t.Setenv("JAVA_HOME", "")
	t.Setenv("PATH", t.TempDir())
	for _, c := range [][3]string{
		{"", "serial", "found no java in JAVA_HOME or PATH: name a JDK with --java"},
		{t.TempDir(), "serial", "no java at "},
		{"", "semispace", "HotSpot has no semispace collector"},
	} {
		if _, err := Find(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}

func TestFlagsCarryHeaplabsDefaultsAndNothingOfTheApplication(t *testing.T) {
	cfg := results.Config{Collector: "g1", Settings: map[string]string{"huge-pages": "false"}, JVMFlags: []string{
		"-XX:G1HeapWastePercent=25", "-XX:+ParallelRefProcEnabled", "-Xms8m", "-javaagent:a.jar", "-Xlog:gc:file=/var/log/gc.log", "-Da=b",
		"-XX:OnOutOfMemoryError=kill %p", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:ErrorFile=1", "-XX:+DisableExplicitGC", "-XX:+PrintGC"}}
	flags, _, err := JDK{Release: 17}.Flags(cfg)
	flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-XX:-UseTransparentHugePages" }) // only on Linux
	want := "-XX:+UseG1GC -Xms256m -Xmx256m -Xss1m -XX:+AlwaysPreTouch -XX:G1HeapWastePercent=25 -XX:+ParallelRefProcEnabled"
	if got := jvmflags.Join(flags); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

// With huge pages, JDK 21 has 74 young collections in the smaller heap where it has 52 without.
func TestHugePagesDoNotResizeParallel(t *testing.T) {
	for initial, want := range map[string]bool{"32m": false, "256m": runtime.GOOS == "linux"} {
		cfg := results.Config{Collector: "parallel", Settings: map[string]string{"heap": "256m", "initial-heap": initial}}
		flags, _, err := JDK{Release: 21}.Flags(cfg)
		if err != nil || slices.Contains(flags, "-XX:+UseTransparentHugePages") != want {
			t.Errorf("from %s: %s, %v", initial, flags, err)
		}
	}
}
