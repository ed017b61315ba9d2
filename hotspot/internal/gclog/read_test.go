package gclog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/unpack"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	zipped, err := os.ReadFile(filepath.Join("testdata", name+".log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func read(t testing.TB, text string, opts Options) *Log {
	t.Helper()
	log, err := Read(strings.NewReader(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// The figures were counted with regular expressions, apart from the reader.
func TestRecordedLogs(t *testing.T) {
	for _, want := range []struct {
		name, collector string
		young, full     int64
		ms              float64
	}{
		{"jdk8-serial", "serial", 23, 3, 130.112},
		{"jdk8-parnew", "parnew", 22, 4, 128.941},
		{"jdk8-parallel", "parallel", 42, 4, 190.357},
		{"jdk8-cms", "cms", 24, 2, 134.017},
		{"jdk8-cms-plain", "cms", 33, 5, 217.225},
		{"jdk8-g1", "g1", 27, 4, 256.823},
		{"jdk8-g1-plain", "g1", 42, 7, 370.685},
		{"jdk17-serial", "serial", 25, 3, 122.006},
		{"jdk17-parallel", "parallel", 40, 3, 82.937},
		{"jdk17-g1", "g1", 37, 3, 99.600},
		{"jdk17-g1-plain", "g1", 77, 5, 136.596},
		{"jdk17-zgc", "zgc", 0, 0, 0.054},
		{"jdk25-serial", "serial", 22, 4, 146.943},
		{"jdk25-parallel", "parallel", 37, 4, 130.419},
		{"jdk25-g1-humongous", "g1", 46, 5, 256.307},
		{"jdk25-zgc", "zgc", 0, 0, 0.532},
		{"jdk25-shenandoah-plain", "shenandoah", 0, 0, 0.800},
	} {
		log := read(t, fixture(t, want.name), Options{})
		ms := float64(log.Trial.GC.PauseTotalNs) / 1e6
		if log.JVM.Collector != want.collector || log.YoungPauses != want.young || log.FullPauses != want.full || math.Abs(ms-want.ms) > 0.002 {
			t.Errorf("got %s, %d young, %d full, %.3f ms; want %v", log.JVM.Collector, log.YoungPauses, log.FullPauses, ms, want)
		}
		if log.SkippedLines > 0 || log.Restarts > 0 || log.IncompleteEvents > 0 {
			t.Errorf("%s: receipt %+v", want.name, log.Log)
		}
	}
}

// One program under one set of flags must read alike in each release's format.
func TestSerialAcrossReleases(t *testing.T) {
	for _, name := range []string{"jdk8-serial", "jdk8-parnew", "jdk17-serial", "jdk25-serial"} {
		log := read(t, fixture(t, name), Options{AfterLastSystemGC: true})
		trial := log.Trial
		if h := trial.Heap; *h.EdenBytes != 8*units.MiB || *h.SurvivorBytes != units.MiB || *h.OldBytes != 22*units.MiB {
			t.Errorf("%s: spaces %d, %d, %d", name, *h.EdenBytes, *h.SurvivorBytes, *h.OldBytes)
		}
		if n := *trial.GC.Young + trial.GC.Full; n != 25 || trial.GC.Pauses != 25 || trial.Safepoint.Count < 25 {
			t.Errorf("%s: %d collections in %d pauses; want one for each of 25 Edens", name, n, trial.GC.Pauses)
		}
		if mb := trial.AllocatedBytes / units.MiB; mb < 199 || mb > 202 || *trial.GC.Threshold != 1 || trial.TLAB.Refills < 25*48 {
			t.Errorf("%s: %d MiB, threshold %d, %d refills", name, mb, *trial.GC.Threshold, trial.TLAB.Refills)
		}
		if e := &log.Trial.Collections[5]; !e.Tenuring.Overflow || Applied(e) != 1 || len(e.Tenuring.AgeBytes) != 1 || e.Tenuring.PromotedBytes < units.MiB {
			t.Errorf("%s: threshold %d, %+v", name, Applied(e), e.Tenuring)
		}
	}
}

func TestFailures(t *testing.T) {
	for name, want := range map[string]map[results.Failure]int64{
		"jdk8-cms":           {results.ConcurrentModeFailure: 1},
		"jdk8-g1":            {results.EvacuationFailure: 6},
		"jdk8-g1-plain":      {results.EvacuationFailure: 14},
		"jdk17-g1":           {results.EvacuationFailure: 6},
		"jdk25-g1-humongous": {results.EvacuationFailure: 25},
		"jdk17-serial":       nil,
	} {
		if got := read(t, fixture(t, name), Options{}).Trial.GC.Failures; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v; want %v", name, got, want)
		}
	}
}

// JDK 9 to 12 print one pause inside another. Its time must count once.
func TestNestedPauses(t *testing.T) {
	log := read(t, `[0.010s][info][gc] Using Concurrent Mark Sweep
[1.000s][info][gc,start] GC(0) Pause Young (Allocation Failure)
[1.001s][info][gc,start] GC(1) Pause Full (Allocation Failure)
[1.020s][info][gc      ] GC(1) Pause Full (Allocation Failure) 28M->12M(31M) 19.000ms
[1.020s][info][gc,heap ] GC(0) ParNew: 9216K->0K(9216K)
[1.020s][info][gc,heap ] GC(0) CMS: 20420K->12624K(22528K)
[1.020s][info][gc      ] GC(0) Pause Young (Allocation Failure) 28M->12M(31M) 20.000ms
[2.000s][info][gc      ] GC(2) Pause Initial Mark 14M->14M(31M) 1.000ms
[3.000s][info][gc,start] GC(2) Pause Remark
[3.000s][info][gc,start] GC(3) Pause Young (CMS Final Remark)
[3.004s][info][gc      ] GC(3) Pause Young (CMS Final Remark) 16M->13M(31M) 4.000ms
[3.007s][info][gc      ] GC(2) Pause Remark 16M->13M(31M) 7.000ms
`, Options{})
	gc := log.Trial.GC
	if gc.PauseTotalNs != 28e6 || gc.Pauses != 3 || *gc.Young != 1 || log.YoungPauses != 2 || gc.Full != 1 || log.Restarts != 0 {
		t.Errorf("%d ns in %d pauses, %d young, %+v", gc.PauseTotalNs, gc.Pauses, *gc.Young, log.Log)
	}
	if full := log.Trial.Collections[1]; full.After.Old.UsedBytes != 12624*units.KiB {
		t.Errorf("the full collection left %+v", full.After)
	}
}

func TestTimeWindow(t *testing.T) {
	text := "1.000: [GC 9K->1K(20K), 0.001 secs]\n2.000: [GC 9K->1K(20K), 0.002 secs]\n3.000: [GC 9K->1K(20K), 0.004 secs]\n"
	if got := read(t, text, Options{From: "1500ms", To: "2s"}).Trial.GC.PauseTotalNs; got != 2e6 {
		t.Errorf("%d ns in the window", got)
	}
	if _, err := Read(strings.NewReader(text), Options{From: "1h"}); err == nil || !strings.Contains(err.Error(), "ends at 3.004s") {
		t.Errorf("an empty window gave %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "empty",
		"\r\n\r\n":              "empty",
		"[main] INFO started\n": "not a HotSpot GC log",
		"\x00\x01\xff[GC":       "not a HotSpot GC log",
		"\x1f\x8bnot gzip data": "gzip",
	} {
		if _, err := Read(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}

// numbered returns a log of n young pauses, one a second.
func numbered(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "[%d.000s] GC(%d) Pause Young (Allocation Failure) 9M->1M(20M) 1.000ms\n", i+1, i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	pause := numbered(1)
	fits := strings.Repeat(" ", unpack.MaxLineBytes-len(pause)+1) + pause
	log := read(t, fits+" "+fits+strings.Repeat("x", 3*unpack.MaxLineBytes)+"\n"+numbered(2), Options{})
	if log.OverlongLines != 2 || log.SkippedLines != 2 || log.YoungPauses != 2 {
		t.Errorf("%d pauses, %+v", log.YoungPauses, log.Log)
	}
	p, _ := newParser(Options{})
	p.limit = 10
	p.readText(strings.NewReader(numbered(30)))
	if p.err == nil || !strings.Contains(p.err.Error(), "more than 10 pauses") {
		t.Errorf("too many pauses gave %v", p.err)
	}
	if testing.Short() {
		return
	}
	const n = keptEvents * 8 / 5
	given := 0
	log = read(t, numbered(n), Options{Each: func(results.Collection, time.Time) { given++ }})
	if !log.Trial.Truncated || len(log.Trial.Collections) >= n || log.Stops[0].TotalNs != n*1e6 || given != n {
		t.Errorf("kept %d events, gave %d, summed %+v", len(log.Trial.Collections), given, log.Stops)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, name := range []string{"jdk17-g1", "jdk17-g1-plain", "jdk8-g1", "jdk8-cms"} {
		text := fixture(b, name)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				read(b, text, Options{})
			}
		})
	}
}

func TestFilesOfTwoCollectorsAreFlagged(t *testing.T) {
	for other, want := range map[string]bool{"jdk25-g1-humongous": true, "jdk17-serial": false} {
		log, err := ReadFiles([]string{"testdata/jdk17-serial.log.gz", "-"}, strings.NewReader(fixture(t, other)), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(log.Trial.Warnings, "\n"); strings.Contains(got, "read each alone") != want {
			t.Errorf("followed by %s: %q", other, got)
		}
	}
}
