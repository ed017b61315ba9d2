package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/internal/settings"
)

// planOf plans a suite file. Overrides are pairs of a key and its values with commas.
func planOf(t *testing.T, text string, shard Shard, overrides ...string) (*Plan, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.toml")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	s, err := Load(path, harness.Options{Workloads: testWorkloads})
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(overrides, 2) {
		if err := s.Override(pair[0], strings.Split(pair[1], ",")...); err != nil {
			return nil, err
		}
	}
	return s.Plan(shard)
}

func mustPlan(t *testing.T, text string, overrides ...string) *Plan {
	t.Helper()
	p, err := planOf(t, text, Shard{}, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *Plan) lines() (lines []string) {
	for _, e := range p.entries {
		c := e.config
		lines = append(lines, fmt.Sprintf("%s: %s %s ops=%s %vx %s", e.label, c.Collector, c.Workload, c.Params["ops"],
			e.factor, strings.Join(settings.Values(c.Settings).Flags(), " ")))
	}
	return lines
}

func (p *Plan) ids() (ids []string) {
	for _, trial := range p.trials() {
		ids = append(ids, trial.ID)
	}
	return ids
}

func sample(t *testing.T) string {
	text, err := os.ReadFile("testdata/v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestStoredSample(t *testing.T) {
	p := mustPlan(t, sample(t))
	p.entries[6] = p.withFixedHeap(p.entries[6]) // or its heap starts at a share of this machine's memory
	want := []string{
		"plain: serial cache ops=1000 0x --heap=64m",
		"plain: semispace cache ops=1000 0x --heap=128m",
		"plain: serial churn ops=2000 0x --heap=64m",
		"plain: semispace churn ops=2000 0x --heap=128m",
		"tight: serial cache ops=1000 1.5x --tlab=false",
		"tight: serial cache ops=1000 0x --heap=32m --tlab=false",
		"as on the JVM: serial churn ops=2000 0x --heap=48m --young=16m --survivor-ratio=4 --max-tenuring=3",
	}
	if got := p.lines(); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	c := p.entries[0].config
	if p.Name != "sample" || p.Trials() != 21 || p.Options.Timeout != 90*time.Second ||
		c.Threads != 2 || c.Seed != 7 || c.Warmup != 1 || c.Params["entries"] != "50" {
		t.Errorf("got suite %q of %d trials, timeout %v, first %+v", p.Name, p.Trials(), p.Options.Timeout, c)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := sample(t)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	names := regexp.MustCompile(`(?m)^[a-z-]+ =|^\[.*|serial|cache|"64m"|1\.5x|ops`)
	want := mustPlan(t, clean).ids()
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"upper case":  names.ReplaceAllStringFunc(clean, strings.ToUpper),
		"underscores": strings.NewReplacer("max-tenuring", "max_tenuring", "jvm-flags", "jvm_flags").Replace(clean),
		"units":       strings.NewReplacer(`"64m"`, `"64 MiB"`, "false", `"off"`, "threads = 2", `threads = "2"`).Replace(clean),
	} {
		if got := mustPlan(t, text).ids(); !slices.Equal(got, want) {
			t.Errorf("%s gives another plan", name)
		}
	}
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	const start = "# threads = 1\nworkload = 'cache'\n"
	for rest, want := range map[string]string{
		"colector = 'serial'":                  `:3: unknown key "colector": did you mean "collector"?`,
		"collector = [\n'serial',\n'seriall']": `:3: unknown collector "seriall": did you mean "serial"?`,
		"heap = 64m":                           ":3: not valid TOML",
		"heap = 64":                            `:3: heap: 64 needs a unit`,
		"heap = '0.5x'":                        `:3: heap: "0.5x" is not a multiple`,
		"heap = 'NaNx'":                        `:3: heap: "NaNx" is not a multiple`,
		"\nheap = '33g'":                       ":4: heap",
		"heap = []":                            ":3: heap is an empty list",
		"heap = [['8m']]":                      ":3: heap has a list inside a list",
		"heap = '8m'\nHeap = '9m'":             "are the same key",
		"threads = 5000":                       ":3: ",
		"threads = 1.5":                        `:3: threads: "1.5" is not a whole number`,
		"rounds = 0":                           ":3: rounds: 0 is too few",
		"timeout = 5":                          `:3: timeout: "5" is not a duration`,
		"ops = 5":                              ":3: unknown key \"ops\": for a workload's parameter, write params.ops",
		"[params]\nops = 5\nentris = 3":        `:5: unknown parameter "entris": did you mean "entries"?`,
		"[params]\nentries = 3\nops = 'many'":  ":5: ",
		"[case]\nlabel = 'a'":                  ":3: start each case with [[case]]",
		"[[case]]\nrounds = 2":                 ":4: rounds belongs at the top",
		"[[case]]\ntlab = 'maybe'\n[[case]]\ntlab = true":          `:4: tlab: "maybe"`,
		"[[case]]\ntlab = true\n[[case]]\n[[case]]\ntlab = 7":      `:7: tlab: "7"`,
		"description = '''\ntlab = 1\n'''\ncase = [\n{tlab = 7}]":  `:7: tlab: "7"`,
		"[when.collector.serail]\nyoung = '8m'":                    `:3: unknown collector "serail"`,
		"[when.serial]\nyoung = '8m'":                              ":3: write [when.collector.NAME]",
		"[when.collector.serial]\nyoung = '8m'\nworkload = 'tree'": ":5: workload cannot be set",
		"jvm-flags = '-XX:SurvivorRatio=none'":                     ":3: -XX:SurvivorRatio=none",
	} {
		if _, err := planOf(t, start+rest, Shard{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", rest, err, want)
		}
	}
	if _, err := planOf(t, "", Shard{}); err == nil || !strings.Contains(err.Error(), "no workload") {
		t.Errorf("an empty file: got %v", err)
	}
}

func TestEverySettingIsAKey(t *testing.T) {
	for _, info := range settings.All() {
		_, err := planOf(t, fmt.Sprintf("workload = 'churn'\n%s = '?'", info.Name), Shard{})
		if err == nil || !strings.Contains(err.Error(), ":2: "+info.Name+": ") {
			t.Errorf("%s: got %v", info.Name, err)
		}
	}
}

func TestHugeMatrixIsRefusedUnexpanded(t *testing.T) {
	values := "["
	for i := range 100 {
		values += fmt.Sprint(i+1, ",")
	}
	text := "workload = 'churn'\ncollector = 'serial'\n"
	for _, key := range []string{"seed", "threads", "warmup", "new-ratio", "survivor-ratio", "ihop", "cms-occupancy",
		"gc-time-ratio", "gc-threads", "tlab-waste-target", "params.ops"} {
		text += key + " = " + values + "]\n" // 10²² in all, which overflows an int64
	}
	for _, text := range []string{text, "workload = ['churn', 'cache']\ncollector = 'serial'\nrounds = 500001"} {
		if _, err := planOf(t, text, Shard{}); err == nil || !strings.Contains(err.Error(), "more than 1000000 trials") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFlagsReplaceKeys(t *testing.T) {
	p := mustPlan(t, sample(t), "workload", "cache,trees", "collector", "serial", "heap", "16m", "params.ops", "5", "rounds", "1")
	want := []string{
		"plain: serial cache ops=5 0x --heap=16m",
		"tight: serial cache ops=5 0x --heap=16m --tlab=false",
		": serial trees ops=5 0x --heap=16m",
	}
	if got := p.lines(); !slices.Equal(got, want) || p.Trials() != 3 {
		t.Errorf("got %d trials of\n%s", p.Trials(), strings.Join(got, "\n"))
	}
}

func TestShardsAreWholeRoundsOfTheSameTrials(t *testing.T) {
	const text = "workload = ['churn', 'cache']\nthreads = [1, 2, 3]\nrounds = 7"
	whole := mustPlan(t, text)
	var merged []string
	for i := 1; i <= 3; i++ {
		p, err := planOf(t, text, Shard{i, 3})
		if err != nil {
			t.Fatal(err)
		}
		perRound := map[int]int{}
		for _, trial := range p.trials() {
			perRound[trial.Round]++
		}
		for round, n := range perRound {
			if n != whole.Configurations() {
				t.Errorf("shard %d has %d trials of round %d", i, n, round)
			}
		}
		merged = append(merged, p.ids()...)
	}
	if slices.Sort(merged); !slices.Equal(merged, slices.Compact(slices.Sorted(slices.Values(whole.ids())))) {
		t.Error("the shards do not add up to the suite")
	}
}

func TestRoundsAreInterleavedAndShuffled(t *testing.T) {
	p := mustPlan(t, "workload = 'churn'\ncollector = 'serial'\nseed = [1, 2, 3, 4, 5, 6, 7, 8]\nrounds = 2")
	var orders [2][]int64
	for e, trial := range p.trials() {
		if trial.Round == 2 && len(orders[0]) != 8 {
			t.Fatal("round 2 began before round 1 had ended")
		}
		orders[trial.Round-1] = append(orders[trial.Round-1], e.config.Seed)
	}
	if slices.Equal(orders[0], orders[1]) || slices.IsSorted(orders[0]) {
		t.Errorf("got orders %v", orders)
	}
}

func TestBuiltinSuitesPlan(t *testing.T) {
	for _, name := range Names() {
		s, err := Load(name, harness.Options{})
		if err != nil || s.Description == "" {
			t.Fatalf("%s: %v, description %q", name, err, s.Description)
		}
		if err := s.Override(keyEngine, "heaplab"); err != nil { // no JDK is needed
			t.Fatal(err)
		}
		p, err := s.Plan(Shard{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for _, info := range collectors.All() {
			if name == DefaultName && !slices.ContainsFunc(p.entries, func(e *entry) bool { return e.config.Collector == info.Name }) {
				t.Errorf("%s leaves out %s", name, info.Name)
			}
		}
	}
}

func TestTotalOpsIsSharedAmongTheMostThreads(t *testing.T) {
	const text = "collector = 'serial'\nworkload = 'churn'\nthreads = [1, 4]\nparams.ops = 7\n[[case]]\ntotal-ops = 6400\n"
	for want, overrides := range map[string][]string{"1600": nil, "100": {"threads", "2,64"}, "9": {"params.ops", "9"}} {
		for _, e := range mustPlan(t, text, overrides...).entries {
			if got := e.config.Params["ops"]; got != want {
				t.Errorf("with %q, each of %d threads has %s operations; want %s", overrides, e.config.Threads, got, want)
			}
		}
	}
	if _, err := planOf(t, "workload = 'churn'\ntotal-ops = 0\n", Shard{}); err == nil || !strings.Contains(err.Error(), "s.toml:2: total-ops") {
		t.Errorf("a total of 0 gives %v", err)
	}
}

func TestTheLatencySuiteCollectsOld(t *testing.T) {
	if testing.Short() {
		t.Skip("allocates gigabytes, on one thread")
	}
	text, err := Text("latency")
	if err != nil {
		t.Fatal(err)
	}
	// The rate sets only how long the trial takes.
	for _, e := range mustPlan(t, text, "collector", "serial", "params.rate", "1000000000").entries {
		trial, err := harness.Run(t.Context(), e.config, harness.Options{})
		if err != nil || trial.GC.Full == 0 {
			t.Errorf("%v: no full collection, or %v", e.config.Settings, err)
		}
	}
}

func TestACaseAddsToTheJVMFlagsOfItsSuite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.toml")
	os.WriteFile(path, []byte(`engine = "hotspot"
collector = "serial"
workload = "churn"
jvm-flags = "-XX:+UseNUMA -XX:+UseLargePages"
case = [{jvm-flags = "-Xmn4m"}, {jvm-flags = "-XX:-UseLargePages -XX:CICompilerCount=2"}]`), 0o666)
	s, err := Load(path, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	matrices, _, err := s.matrices() // which need no JDK
	var got []string
	for _, m := range matrices {
		for point := range m.points() {
			got = append(got, strings.Join(s.entry(m, point).config.JVMFlags, " "))
		}
	}
	want := []string{"-XX:+UseNUMA -XX:+UseLargePages", "-XX:+UseNUMA -XX:-UseLargePages -XX:CICompilerCount=2"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
