package tune

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/hotspot"
)

const (
	diagnosed = "../../../hotspot/testdata/cases/"
	services  = fitted + "services/logs/"
)

// Each of these logs once got a crash, harmful advice, poor advice or none.
func TestKnownCases(t *testing.T) {
	if testing.Short() {
		t.Skip("replays many logs")
	}
	const container = "-XX:+UseSerialGC -Xms8m -XX:MaxRAM=512m -XX:MaxRAMPercentage=50"
	for _, c := range []struct {
		log, flags string
		request    Request
		verdict    Verdict
		// The flags must match has and not lacks, and the reason must match says.
		has, lacks, says string
	}{
		{log: "testdata/panic-ages-without-details.log", verdict: CannotDecide, says: `-Xlog:gc\*`},
		{log: "testdata/rotated-file-caps-heap.log", flags: "-XX:MaxRAMPercentage=75", verdict: DoChange,
			has: "MaxRAMPercentage=75", lacks: "-Xmx|-Xmn|MaxHeapSize"},
		{log: "testdata/rotated-file-caps-heap.log", request: Request{MaxHeap: 1 << 30}, verdict: DoChange, lacks: "-Xmx"},
		{log: "testdata/rotated-file-caps-heap.log", request: Request{Goal: "footprint"}, verdict: CannotDecide},
		{log: services + "hsqldb-25-container.log.gz", flags: container, verdict: DoChange,
			has: "-Xms256m -XX:MaxRAM=512m -XX:MaxRAMPercentage=50", lacks: "-Xmx"},
		{log: services + "hsqldb-25-container.log.gz", flags: container, request: Request{MaxHeap: 4 << 30},
			verdict: DoChange, lacks: `-Xm[sx](\d+g|[5-9]\d\dm|4[2-9]\dm)`},
		{log: "testdata/small-xms-large-xmx.log.gz", verdict: DoChange, has: "-Xms256m -Xmx40g",
			says: "^The maximum heap of 40 GiB is more than the machine's"},
		{log: "testdata/old-grows-without-full-gc.log", verdict: DoChange, has: "-Xmx512m", lacks: "-Xms16m|-Xmn"},
		{log: "testdata/on-oom-command.log", verdict: DoChange, lacks: "kill"},
		{log: diagnosed + "humongous-no-advice.log", verdict: DoChange, has: "G1HeapRegionSize=[248]m"},
		{log: diagnosed + "tiny-survivors.log", verdict: DoChange, has: "SurvivorRatio=8"},
		{log: diagnosed + "tlab-waste-kept-in-advice.log", flags: "-XX:TLABSize=1m -XX:-ResizeTLAB", verdict: DoChange,
			lacks: "TLAB"},
		{log: diagnosed + "tlab-waste-kept-in-advice.log", verdict: DoChange, has: `-XX:\+ResizeTLAB`, lacks: "TLABSize"},
		{log: "testdata/gain-ignores-explicit-gc.log", verdict: ChangeNothing, says: "explicit collections"},
		{log: diagnosed + "long-stops-outside-gc.log", says: "stops outside GC"},
		{log: diagnosed + "g1-defaults.log", request: Request{Limits: Limits{Pause: 3 * time.Millisecond}},
			verdict: ChangeNothing, says: "^The start's p99 pause of 17.3 ms breaks the limit of 3 ms. None of"},
		{log: diagnosed + "g1-defaults.log", request: Request{Goal: "pause"}, verdict: CannotDecide,
			says: `MaxGCPauseMillis=[125]\b.*--max-gc-time`},
		{log: diagnosed + "g1-defaults.log", request: Request{Goal: "pause", Limits: Limits{GCPercent: 80}},
			verdict: DoChange, has: `MaxGCPauseMillis=[125]\b`},
		{log: diagnosed + "g1-goal-too-low.log.gz", flags: "-XX:MaxGCPauseMillis=2", verdict: DoChange,
			lacks: `MaxGCPauseMillis=2\b|SurvivorRatio`},
		{log: diagnosed + "g1-goal-too-low.log.gz", verdict: DoChange, has: `MaxGCPauseMillis=\d\d`},
		{log: diagnosed + "cms-cycles-back-to-back.log", verdict: DoChange, has: `CMSInitiatingOccupancyFraction=(7\d|80)`},
		{log: services + "lucene-25-parallel.log.gz", request: Request{Goal: "footprint"}, verdict: DoChange,
			has: `-Xms[678]\dm -Xmx[678]\dm`},
		{log: services + "lucene-25-container.log.gz", request: Request{Goal: "footprint"}, verdict: CannotDecide,
			lacks: "-Xms256m", says: "old was not collected"},
		{log: services + "hsqldb-17-container.log.gz", verdict: DoChange, says: `p99 pause from 54.8 ms to about .* \(.*–.* ms\)`},
		{log: services + "hsqldb-25-g1.log.gz", request: Request{MaxHeap: 384 << 20}, verdict: DoChange,
			has: "-Xms384m -Xmx384m"},
		{log: services + "hsqldb-25-g1.log.gz", request: Request{Goal: "pause"}, verdict: DoChange, has: "MaxGCPauseMillis"},
	} {
		if c.request.Goal == "" {
			c.request.Goal = "throughput"
		}
		got := advise(t, readLog(t, c.log), c.request, c.flags)
		matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
		wrongFlags := !matches(c.has, got.JVMFlags) || c.lacks != "" && matches(c.lacks, got.JVMFlags)
		if c.verdict != "" && got.Verdict != c.verdict || wrongFlags || !matches(c.says, got.Reason) {
			t.Errorf("%+v\ngot %s: %s\n%s", c, got.Verdict, got.JVMFlags, got.Reason)
		}
	}
}

func predict(t *testing.T, path string, jdk int, text string) hotspot.Prediction {
	t.Helper()
	model, err := hotspot.Fit(readLog(t, path), jdk)
	if err != nil {
		t.Fatal(err)
	}
	flags, err := hotspot.ReadFlags(text, model.Assumptions().JDK)
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Predict(flags)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestKnownPredictions(t *testing.T) {
	const g1 = diagnosed + "g1-defaults.log"
	for flags, real := range map[string]int64{ // on JDK 17
		"-XX:MaxGCPauseMillis=2": 110,
		"-XX:+UnlockExperimentalVMOptions -XX:G1NewSizePercent=10 -XX:G1MaxNewSizePercent=15": 39,
	} {
		if p := predict(t, g1, 0, flags); p.Young < real*8/10 || p.Young > real*12/10 {
			t.Errorf("%s: %d young collections, where the JVM has %d", flags, p.Young, real)
		}
	}
	if p := predict(t, g1, 0, "-XX:+UseStringDeduplication"); p.Counts != nil || len(p.Ignored) != 1 {
		t.Errorf("a flag that the model ignores got %+v", p)
	}
	if p := predict(t, g1, 0, "-Xmx512m -XX:G1HeapWastePercent=20"); p.Counts == nil || len(p.Ignored) != 1 {
		t.Errorf("a flag that the model ignores, beside one that it follows, got %+v", p)
	}
	p := predict(t, "testdata/rotated-file-caps-heap.log", 8, "-XX:MaxTenuringThreshold=16")
	if !strings.HasPrefix(strings.Join(p.Notes, ""), "JDK 8 refuses") {
		t.Errorf("got notes %q", p.Notes)
	}
	p = predict(t, "testdata/panic-ages-without-details.log", 0, "")
	if !strings.Contains(strings.Join(p.Notes, ""), "-Xlog:gc*") {
		t.Errorf("got notes %q", p.Notes)
	}
}
