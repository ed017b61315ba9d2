package predict

import (
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results/jvmlog"
)

func predicted(t *testing.T, log, flags string) jvmlog.Prediction {
	t.Helper()
	p, err := fitted(t, "testdata/limits/"+log).Predict(parsed(t, flags))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestNoFiguresBeyondTheEvidence(t *testing.T) {
	for _, c := range []struct {
		log, flags string
		want       jvmlog.Limitation
	}{
		// The real JVM has 42 young and 4 full collections; were all that it promoted alive, it would have thousands.
		{"old-never-collected.log.gz", "-XX:+UseParallelGC -Xms96m -Xmx96m", jvmlog.MayNotFit},
		{"old-never-collected.log.gz", "-Xmn64m", ""},
		{"old-never-collected.log.gz", "-XX:ObjectAlignmentInBytes=32", jvmlog.OnlyIgnored},
		{"humongous.log.gz", "-XX:+UseG1GC -Xms16m -Xmx16m", jvmlog.MissesCounts},
		{"parallel-free-ratios.log.gz", "", jvmlog.MissesCounts},
		// Its collections add up, but 13 are full where the log has 31.
		{"serial-free-ratios.log.gz", "", jvmlog.MissesCounts},
		// A log of -Xlog:gc* does not show the pause goal that it was written under.
		{"../../../../testdata/cases/g1-goal-too-low.log.gz", "", jvmlog.MissesCounts},
		{"../../../../testdata/cases/g1-goal-too-low.log.gz", "-XX:MaxGCPauseMillis=2", ""},
	} {
		p := predicted(t, c.log, c.flags)
		if p.NoFigures != c.want || (p.Counts == nil) != (c.want != "") {
			t.Errorf("%s under %q: %q and %+v; want %q", c.log, c.flags, p.NoFigures, p.Counts, c.want)
		}
	}
}

func TestRulesByRelease(t *testing.T) {
	for log, want := range map[string]int64{"jdk21-parallel": 25, "jdk21-g1": 146, "jdk11-g1": 23, "jdk11-parallel": 47} {
		p := predicted(t, log+".log.gz", "")
		if p.Counts == nil || max(p.Young+p.Full-want, want-p.Young-p.Full) > 1+want/20 {
			t.Errorf("%s: %+v, where the log has %d collections", log, p.Counts, want)
		}
	}
	if p := predicted(t, "jdk21-parallel.log.gz", ""); p.Full != 0 {
		t.Errorf("JDK 21.0.10 had no full collection, and the replay has %d", p.Full)
	}
	// The log does not name its release. JDK 11 has this flag, and keeps its regions of 1 MiB in this heap.
	if p := predicted(t, "jdk11-parallel.log.gz", "-XX:+UseParallelOldGC -Xmx128m"); !strings.Contains(p.JVMFlags, "OldGC") {
		t.Errorf("JDK 11 gets %s", p.JVMFlags)
	}
	if p := predicted(t, "jdk11-g1-humongous.log.gz", "-XX:+UseG1GC -Xms256m -Xmx3g"); slices.Contains(p.Caveats, jvmlog.NoObjectSizes) {
		t.Errorf("JDK 11 gets new regions: %q", p.Notes)
	}
	const unknown = "The rules of JDK 26 are not known, so those of JDK 25 are used."
	if p := predicted(t, "jdk26-g1.log.gz", "-Xmx256m"); !slices.Contains(p.Notes, unknown) {
		t.Errorf("JDK 26 gets %q", p.Notes)
	}
}

func TestFlagsFromARecordingKeepItsHeap(t *testing.T) {
	for log, want := range map[string]string{"ram-percentage.jfr.gz": "-Xmx232m", "rounded-heap.jfr.gz": "-Xmx302m"} {
		b := BaselineOf(readLog(t, "testdata/limits/"+log).JVM, 0)
		if start, _ := b.Start(parsed(t, "")); !slices.Contains(start.Words, want) {
			t.Errorf("%s: got %s, want %s", log, start.Words, want)
		}
	}
}
