package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

func printed(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func textOf(t *testing.T, c *Comparison) string {
	return printed(t, func(w io.Writer) error { return PrintPage(w, c.Page, Text) })
}

func exported(t *testing.T, format string, trials []results.Trial) string {
	return printed(t, func(w io.Writer) error { return Print(w, format, trials, Options{}) })
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// wantAll ignores how the text is wrapped and padded.
func wantAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in:\n%.2000s", want, text)
		}
	}
}

// charts returns the plots of a report that have data.
func charts(t *testing.T, trials []results.Trial, opts Options) (all []page.Chart) {
	t.Helper()
	s, err := newStudy(trials, opts)
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range s.fullPage(nil).Filled() {
		for _, block := range section.Blocks {
			if chart, ok := block.(page.Chart); ok {
				all = append(all, chart)
			}
		}
	}
	return all
}

func TestOnlyPlotsWithDataAreMade(t *testing.T) {
	names := mapped(charts(t, rounds(1, 6, ragged(eleven...)...), Options{}), func(c page.Chart) string {
		return c.Name
	})
	want := strings.Fields(`overview throughput throughput-against-pause time overhead scaling contention effect-of-tlab
		pause-percentiles mmu young-against-full phases time-to-safepoint timeline ages survival`)
	if !slices.Equal(names, want) {
		t.Errorf("plots %q, want %q", names, want)
	}
}

func TestTheTerminalGetsTheAnswerFirstAndTheFailuresLast(t *testing.T) {
	trials := rounds(1, 6, ragged("epsilon", "serial", "g1")...)
	trials = append(trials, results.Trial{Status: results.OutOfMemory, Error: "the heap is full",
		Config: config("serial", "queue", 1)})
	text := tableOf(t, trials)
	wantAll(t, text, "tlab=false instead of true takes the wall time of serial on churn threads=2 from", "serial has the lowest wall time",
		"the heap is full", "more threads than cores", "epsilon (never collects)")
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if !strings.HasPrefix(lines[3], "1. ") || lines[len(lines)-1] != "91 trials, 1 failed." {
		t.Errorf("it reads:\n%s", text)
	}
}

func TestHotSpotSitsBeside(t *testing.T) {
	trials := rounds(1, 6, config("serial", "cache", 1), config("serial", "queue", 1))
	for _, peer := range trials {
		peer.Engine, peer.WallNs = results.EngineHotSpot,
			peer.WallNs*map[string]int64{"cache": 2, "queue": 8}[peer.Workload]
		trials = append(trials, peer)
	}
	wantAll(t, printed(t, func(w io.Writer) error { return Table(w, trials) }),
		"cache serial same 11 / 11 1 / 1 6.00 / 6.00 MiB 900 / 900", "geometric mean serial 0.25×",
		"1. Over 2 cases, heaplab's wall time is 0.25× HotSpot's for serial. It pauses as often as HotSpot")
}

func TestAMeanDoesNotHideOppositeDifferencesFromHotSpot(t *testing.T) {
	var configs []results.Config // as many as the suite hotspot has
	for _, collector := range []string{"serial", "parallel", "cms", "g1", "shenandoah"} {
		for _, workload := range []string{"churn", "trees", "cache", "window", "queue"} {
			configs = append(configs, config(collector, workload, 1))
		}
	}
	trials := rounds(1, 6, configs...)
	for _, peer := range trials {
		peer.Engine = results.EngineHotSpot
		if peer.Collector == "serial" {
			peer.WallNs = peer.WallNs * cmp.Or(map[string]int64{"cache": 4, "queue": 1}[peer.Workload], 2) / 2
		}
		trials = append(trials, peer)
	}
	wantAll(t, printed(t, func(w io.Writer) error { return Table(w, trials) }),
		"1. It depends on the case: heaplab's wall time is 0.50× HotSpot's for serial on cache, up to 2.0× HotSpot's for serial on queue.")
}

func TestCompare(t *testing.T) {
	configs := ragged(eleven...)
	slow := func(t *results.Trial) { t.WallNs = t.WallNs * 115 / 100 }
	for name, c := range map[string]struct {
		plant     func(*results.Trial)
		threshold float64
		regressed bool
		says      string
	}{
		"nothing":         {func(*results.Trial) {}, 0.05, false, "No regression found"},
		"15% slower":      {slow, 0.05, true, "WORSE"},
		"under threshold": {slow, 0.2, false, "within threshold"},
		"faster":          {func(t *results.Trial) { t.WallNs /= 2 }, 0.05, false, "better"},
		"failure":         {func(t *results.Trial) { t.Status = results.Timeout }, 0.05, true, "NOW FAILS"},
		"checksum":        {func(t *results.Trial) { t.Checksum = "7" }, 0.05, true, "CHECKSUM DIFFERS"},
	} {
		for _, n := range []int{6, 10} { // too few for the correction, and enough
			after := rounds(2, n, configs...)
			for i := range after {
				if after[i].Collector == "serial" && after[i].Workload == "cache" {
					c.plant(&after[i])
				}
			}
			got, err := Compare(rounds(1, n, configs...), after, CompareOptions{Threshold: c.threshold})
			if err != nil || got.Regressed != c.regressed {
				t.Fatalf("%s, %d rounds: %+v, %v", name, n, got, err)
			}
			wantAll(t, textOf(t, got), c.says)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `=1+1 <script>alert("x")</script>`
	trials := rounds(1, 1, config(name, name, 1), config("g1", name, 1))
	for i := range trials {
		trials[i].Plan.Suite, trials[i].Warnings = name, []string{name}
	}
	dir := t.TempDir()
	if err := Write(dir, trials, Options{}); err != nil {
		t.Fatal(err)
	}
	svg, html := read(t, dir, "plots", "throughput.svg"), read(t, dir, "report.html")
	for _, file := range []string{svg, html, exported(t, "markdown", trials)} {
		if strings.Contains(file, "<script>alert") || !strings.Contains(file, "&lt;script&gt;") {
			t.Errorf("the name is not text in %.200s", file)
		}
	}
	if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil {
		t.Error(err)
	}
	rows, err := csv.NewReader(strings.NewReader(exported(t, "csv", trials))).ReadAll()
	if err != nil || len(rows) != 3 || rows[2][0] != "'"+name || slices.Contains(rows[2], name) {
		t.Errorf("CSV %q, %v", rows, err)
	}
}

func TestBenchmarkFormatReadsBack(t *testing.T) {
	trials := rounds(1, 2, ragged("serial", "g1")...)
	reader := benchfmt.NewReader(strings.NewReader(exported(t, "bench", trials)), "export")
	seconds := map[string][]float64{}
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok || result.GetConfig("cpu") != "Test CPU" {
			t.Fatalf("read %v", reader.Result())
		}
		wall, _ := result.Value("sec/op")
		seconds[result.Name.String()] = append(seconds[result.Name.String()], wall)
	}
	got := seconds["Heaplab/workload=cache/collector=serial-1"]
	if len(seconds) != len(trials)/2 || len(got) != 2 || math.Round(got[0]*1e9) != float64(trials[0].WallNs) {
		t.Errorf("read %v", seconds)
	}
}

func TestTraceHasATrackForEveryThread(t *testing.T) {
	trial := rounds(1, 1, config("parallel", "cache", 2))[0]
	var trace struct{ TraceEvents []event }
	err := json.Unmarshal([]byte(printed(t, func(w io.Writer) error { return Trace(w, trial) })), &trace)
	if err != nil {
		t.Fatal(err)
	}
	var tracks []string
	running := 0.0
	for _, e := range trace.TraceEvents {
		if e.Name == "thread_name" {
			tracks = append(tracks, e.Args["name"].(string))
		} else if e.Name == "running" {
			running += *e.Duration
		}
	}
	want := []string{"pauses", "mutator 0", "mutator 1", "GC thread 0", "GC thread 1", "GC thread 2"}
	if !slices.Equal(tracks, want) {
		t.Errorf("tracks %q, want %q", tracks, want)
	}
	if want := 2 * float64(trial.WallNs-trial.GC.PauseTotalNs) / 1e3; math.Abs(running-want) > 0.01 {
		t.Errorf("the mutators ran for %v µs, want %v", running, want)
	}
}

func TestTheHeapCounterAddsUpToWhatIsUsed(t *testing.T) {
	whole := results.Usage{Space: results.Space{UsedBytes: 70, CapacityBytes: 100}}
	split := whole
	split.Eden.UsedBytes, split.Survivor.UsedBytes, split.Old.UsedBytes = 40, 10, 20
	for _, usage := range []results.Usage{whole, split} {
		var tr trace
		tr.tracks = map[string]int{}
		tr.collection(&results.Collection{Before: usage})
		var stacked int64
		for _, part := range tr.events[len(tr.events)-1].Args {
			stacked += part.(int64)
		}
		if stacked != 70 {
			t.Errorf("the counter stacks to %d of 70 bytes", stacked)
		}
	}
}

func TestCompareTakesAnyMetric(t *testing.T) {
	before, after := rounds(1, 6, config("serial", "cache", 1)), rounds(2, 6, config("serial", "cache", 1))
	for i := range before {
		before[i].GC.PromotedBytes, after[i].GC.PromotedBytes = new(int64), new(int64)
		after[i].WallNs /= 2
	}
	got, err := Compare(before, after, CompareOptions{Metrics: []string{"throughput", "promoted", "latency"}})
	if err != nil || got.Regressed || got.Changes[0].Verdict != "better" ||
		got.Changes[1].Verdict != "no difference found" {
		t.Fatalf("twice as fast, and nothing promoted: %+v, %v", got, err)
	}
	wantAll(t, textOf(t, got), `no configuration has the figure "latency"`)
	for i := range after {
		after[i].GC.PromotedBytes = new(int64(1 << 20))
	}
	if got, _ := Compare(before, after, CompareOptions{Metrics: []string{"promoted"}}); !got.Regressed {
		t.Errorf("promotion began: %+v", got)
	}
}
