package tune

import (
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/harness/internal/suite"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

func TestMain(m *testing.M) {
	runner.ServeChild()
	flag.Set("rapid.seed", "1") // unless the command line gives another
	os.Exit(m.Run())
}

// job is all that NewTrials takes.
type job struct {
	Request
	Start      results.Config
	Unmodelled []string
}

func (j job) open() (*Trials, error) {
	return NewTrials(j.Request, j.Start, j.Unmodelled, harness.Options{})
}

// request makes only exact counts decide: the budget and the limit on GC time never bind.
func request(g goal, workload string, params map[string]string, v settings.Values) job {
	r := Request{Goal: g.name, Budget: time.Hour}
	if g.is(promotion) {
		r.Limits.GCPercent = 100
	}
	return job{Request: r,
		Start: results.Config{Collector: "serial", Workload: workload, Threads: 1, Seed: 1, Params: params, Settings: v}}
}

type unseen struct{}

func (unseen) Note(string)          {}
func (unseen) Show(runner.Progress) {}

func run(t *testing.T, j job, dir string) *Result {
	t.Helper()
	if testing.Short() {
		t.Skip("runs many trials")
	}
	source, err := j.open()
	if err != nil {
		t.Fatal(err)
	}
	result, err := source.Run(t.Context(), openFolder(t, dir), unseen{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// openFolder leaves the tuning unfinished, as if it were cut short, and closes an earlier one in the folder.
func openFolder(t *testing.T, dir string) Folder {
	t.Helper()
	if earlier, ok := openStores.Load(dir); ok {
		earlier.(*runner.Runner).Close()
	}
	store, err := runner.Open(dir, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	openStores.Store(dir, store)
	t.Cleanup(func() { store.Close() })
	folder, err := OpenFolder(dir, store, output.Writer{Kind: output.Tuning})
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

var openStores sync.Map

func TestPromotionIsCuredOnceAndResumes(t *testing.T) {
	r := request(promotion, "window", map[string]string{"ops": "300000", "entries": "2000"}, settings.Values{"heap": "16m", "young": "2m"})
	r.Pins, r.Unmodelled = []string{"young"}, []string{"-XX:+UseNUMA"}
	dir := t.TempDir()
	first := run(t, r, dir)
	if !first.Changed || first.Settings["young"] != "2m" || first.Settings["heap"] != "16m" || len(first.Changes) > 2 {
		t.Fatalf("got %v with %v: %s", first.Settings, first.Changes, first.Reason)
	}
	if f := first.Confirmations[0].Figures[promoted.key]; f.After.Value > f.Before.Value/10 {
		t.Errorf("promotion goes only from %v to %v", f.Before.Value, f.After.Value)
	}
	if !strings.HasPrefix(first.JVMFlags, "-XX:+UseSerialGC -Xms16m -Xmx16m -Xmn2m -XX:") || !strings.HasSuffix(first.JVMFlags, "-XX:+UseNUMA") {
		t.Errorf("got flags %s", first.JVMFlags)
	}
	checkPage(t, first, r.Start)

	stored, _ := os.ReadFile(filepath.Join(dir, results.TrialsFile))
	again := run(t, r, dir)
	if now, _ := os.ReadFile(filepath.Join(dir, results.TrialsFile)); len(now) != len(stored) || again.JVMFlags != first.JVMFlags || again.Stored != again.Trials {
		t.Errorf("in the same folder the search ran new trials, or advised %s", again.JVMFlags)
	}
	r.Start.Settings = first.Settings
	if next := run(t, r, dir); next.Changed || next.JVMFlags != first.JVMFlags {
		t.Errorf("from its own advice the tuner advised %s", next.JVMFlags)
	}
}

func checkPage(t *testing.T, r *Result, start results.Config) {
	var charts []string
	for _, section := range r.Page.Filled() {
		for _, block := range section.Blocks {
			if chart, ok := block.(page.Chart); ok {
				charts = append(charts, chart.Name)
				checkMarks(t, chart)
			}
		}
	}
	if want := []string{"survivors", "ages", "tlab-sizes", "tlab-waste", "pareto"}; !slices.Equal(charts, want) {
		t.Errorf("got charts %q, want %q", charts, want)
	}
	path := filepath.Join(t.TempDir(), "advice.toml")
	if err := os.WriteFile(path, []byte(tuning.Workload{Config: start, Settings: r.Settings}.Suite()), 0o666); err != nil {
		t.Fatal(err)
	}
	advice, err := suite.Load(path, harness.Options{})
	if err == nil {
		_, err = advice.Plan(suite.Shard{})
	}
	if err != nil {
		t.Errorf("the advised suite file: %v", err)
	}
}

// checkMarks wants the start and the advice in every panel.
func checkMarks(t *testing.T, chart page.Chart) {
	for _, panel := range chart.Panels {
		var names []string
		switch p := panel.(type) {
		case page.XY:
			for _, series := range p.Series {
				if series.Mark == page.Landmark {
					names = append(names, series.Name)
				}
			}
		case page.HeatMap:
			for _, mark := range p.Landmarks {
				names = append(names, mark.Name)
			}
		case page.Bars:
			for _, series := range p.Series {
				names = append(names, series.Name)
			}
		}
		if marked := strings.Join(names, ", "); !strings.Contains(marked, "start") || !strings.Contains(marked, "advised") {
			t.Errorf("%s marks only %q", chart.Name, marked)
		}
	}
}

// Here only a fuller survivor space keeps the threshold up.
func TestTargetSurvivorRatioIsTried(t *testing.T) {
	r := request(promotion, "custom", map[string]string{"file": "testdata/skewed.toml", "ops": "4000000"},
		settings.Values{"heap": "128m", "young": "24m"})
	r.Pins = []string{"young", "survivor-ratio", "max-tenuring", "pretenure"}
	got := run(t, r, t.TempDir())
	if !got.Changed || got.Confirmations[0].Figures[promoted.key].After.Value > 22.6e6 {
		t.Errorf("got %v: %s", got.Settings, got.Reason)
	}
}

func TestContentionKeepsToWasteAndRange(t *testing.T) {
	r := request(contention, "cache", map[string]string{"ops": "10000", "entries": "50", "size": "8000"},
		settings.Values{"heap": "32m", "young": "8m", "tlab-size": "16k", "resize-tlab": "false"})
	r.Pins, r.Ranges = []string{"resize-tlab", "survivor-ratio", "max-tenuring"}, []string{"tlab-size=16k..600k"}
	got := run(t, r, t.TempDir())
	if !got.Changed || settings.TLABSize.In(got.Settings) > 600<<10 || settings.ResizeTLAB.In(got.Settings) || got.Settings["young"] != "8m" {
		t.Fatalf("got %v: %s", got.Settings, got.Reason)
	}
	if f := got.Confirmations[0].Figures; f[trips.key].Ratio.Value > 0.1 || f[waste.key].After.Value > 0.02 {
		t.Errorf("got trips %+v and waste %+v", f[trips.key], f[waste.key])
	}
}

func TestATLABAboveTheCapIsNotAdvised(t *testing.T) {
	source, err := request(contention, "churn", map[string]string{"ops": "200000"},
		settings.Values{"heap": "16m", "young": "2m", "tlab-size": "16k", "resize-tlab": "false"}).open()
	if err != nil {
		t.Fatal(err)
	}
	for size, capped := range map[string]bool{"256k": false, "8m": true} {
		c := &candidate{settings: source.space.start.With(settings.Values{"tlab-size": size})}
		c.trial, err = harness.Run(t.Context(), source.job(results.EngineHeaplab, c.settings).Config, harness.Options{})
		if doubt := source.doubt(c); err != nil || strings.HasPrefix(doubt, "tlab-size was cut to") != capped {
			t.Errorf("%s: got %q, %v", size, doubt, err)
		}
	}
}

// madeUpSource gives every candidate the same figures, which are not the start's.
type madeUpSource struct{ start, other figures }

func (m madeUpSource) measure(c *candidate, _ int) error {
	c.trial = results.Trial{Status: results.OK, Heap: &results.Heap{}, GC: &results.GC{Pauses: 10}}
	c.figures = m.other
	if len(c.settings) == 0 {
		c.figures = m.start
	}
	return nil
}

func (madeUpSource) price([]*candidate) basis { return basis{} }
func (madeUpSource) doubt(*candidate) string  { return "" }

func TestAGainInsideTheLimitIsNotDenied(t *testing.T) {
	serial, _ := collectors.Find("serial")
	for wasted, denied := range map[float64]bool{0.0186: false, 0.021: true} {
		goal, limits, _ := Request{Goal: "contention", Budget: time.Minute}.aims()
		space, _ := newSpace(serial, settings.Values{}, Request{})
		s := newSearch(goal, limits, space, madeUpSource{figures{trips: 1000, waste: 0.01}, figures{trips: 500, waste: wasted}})
		s.evaluate(space.start, 0)
		if objection := s.objection(s.run()); (objection != "") != denied {
			t.Errorf("with waste of %v got %q", wasted, objection)
		}
	}
}

func TestCollectorsWithoutFixedGenerationsAreTunedByTheirHeap(t *testing.T) {
	for _, collector := range []string{"zgc", "lxr"} {
		r := request(footprint, "churn", map[string]string{"ops": "2000000"}, settings.Values{"heap": "16m"})
		r.Start.Collector, r.Limits.GCPercent = collector, 100
		source, err := r.open()
		if err != nil {
			t.Fatal(err)
		}
		if source.space.knob(settings.Heap.Info) == nil || source.space.knob(settings.Young.Info) != nil {
			t.Errorf("%s has the knobs %v", collector, source.space.knobs)
		}
		if collector == "zgc" && source.JDK != 25 {
			t.Errorf("zgc is tuned for JDK %d, whose ZGC is another", source.JDK)
		}
	}
}

func TestTooLittleWorkCannotDecide(t *testing.T) {
	got := run(t, request(throughput, "churn", map[string]string{"ops": "10"}, settings.Values{"heap": "8m"}), t.TempDir())
	if got.Verdict != CannotDecide || !strings.Contains(got.Reason, "only 0 collections") || len(got.Page.Filled()) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestBadRequests(t *testing.T) {
	for want, spoil := range map[string]func(*job){
		`did you mean "pause"`:     func(r *job) { r.Goal = "paus" },
		"epsilon never collects":   func(r *job) { r.Start.Collector = "epsilon" },
		"the budget is 0s":         func(r *job) { r.Budget = 0 },
		"a limit is out of range":  func(r *job) { r.Limits.WastePercent = math.NaN() },
		`did you mean "young"`:     func(r *job) { r.Pins = []string{"yong"} },
		"write NAME=LOW..HIGH":     func(r *job) { r.Ranges = []string{"young=8m"} },
		"give the lower end first": func(r *job) { r.Ranges = []string{"young=8m..4m"} },
		"give 0 to 16":             func(r *job) { r.Ranges = []string{"max-tenuring=0..20"} },
		"heap is not tuned":        func(r *job) { r.Ranges = []string{"heap=8m..16m"} },
		"JDK 17 has no cms":        func(r *job) { r.Start.Collector, r.JDK = "cms", 17 },
	} {
		r := request(throughput, "churn", nil, nil)
		spoil(&r)
		if _, err := r.open(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMovesSpellOutWhatHotSpotWouldChange(t *testing.T) {
	for _, c := range [][2]string{
		{"serial", "--survivor-ratio=4"},
		{"cms", "--survivor-ratio=4 --max-tenuring=6"},
		{"parallel", "--survivor-ratio=4 --adaptive=false"},
	} {
		collector, _ := collectors.Find(c[0])
		s, _ := newSpace(collector, settings.Values{}, Request{})
		moved := s.move(s.start, s.knob(settings.SurvivorRatio.Info), 4)
		if got, undone := keyOf(moved), keyOf(s.undo(moved, settings.SurvivorRatio.Info)); got != c[1] || undone != "" {
			t.Errorf("%s: got %q, and %q when undone; want %q", c[0], got, undone, c[1])
		}
	}
}

func TestSettingsWithoutEffectAreNeverAdvised(t *testing.T) {
	serial, _ := collectors.Find("serial")
	s, _ := newSpace(serial, settings.Values{}, Request{})
	v := s.move(settings.Values{"tlab-waste-target": "2", "target-survivor-ratio": "90"}, s.knob(settings.TLABSize.Info), 1<<20)
	if got := keyOf(s.move(v, s.knob(settings.MaxTenuring.Info), 0)); got != "--tlab-size=1m --resize-tlab=false --max-tenuring=0" {
		t.Errorf("got %s", got)
	}
}

func TestAStartAtTheDefaultLimitMayStillTrade(t *testing.T) {
	for _, g := range []goal{pause, promotion, footprint} {
		_, limits, _ := Request{Goal: g.name, Budget: time.Minute}.aims()
		for share, allowed := range map[float64]bool{0.35: true, 0.5: false} {
			c := &candidate{figures: figures{gcShare: share}}
			c.weigh(limits, figures{gcShare: 0.32}, 1/margin)
			if (c.excess == 0) != allowed {
				t.Errorf("%s: from 32%% to %v oversteps by %v", g.name, share, c.excess)
			}
		}
	}
}

// madeUp returns a trial of 20 young collections whose pauses follow known prices, but for some
// that are ten times too long.
func madeUp(survived, promoted, old int64) results.Trial {
	t := results.Trial{Status: results.OK, AllocatedBytes: 1 << 30, WallNs: 1e9, Heap: &results.Heap{OldBytes: &old},
		GC: &results.GC{Young: new(int64(20)), PromotedBytes: new(20 * promoted), Pauses: 20}, TLAB: &results.TLAB{Refills: 1000}}
	for i := range int64(20) {
		ns := 50_000 + survived + 2*promoted
		if i%5 == 0 {
			ns *= 10
		}
		t.Collections = append(t.Collections, results.Collection{Kind: results.Young, DurationNs: ns,
			After:    results.Usage{Space: results.Space{UsedBytes: 4e6}},
			Tenuring: &results.Tenuring{SurvivedBytes: survived, PromotedBytes: promoted}})
	}
	return t
}

func TestPricesIgnoreStrayPausesAndChargePromotion(t *testing.T) {
	p := fitPrices([]results.Trial{madeUp(4e6, 0, 1e9), madeUp(1e6, 1e6, 1e9), madeUp(1e5, 0, 1e9), madeUp(0, 2e6, 1e9)})
	if math.Abs(p.survivedNs-1) > 0.02 || math.Abs(p.promotedNs-2) > 0.04 || math.Abs(p.fixedNs-50_000) > 5000 || p.live != 4e6 {
		t.Errorf("got %+v", p)
	}
	// 36 MB of garbage reach an old generation with room for 12 MB.
	roomy, tight := p.apply(madeUp(0, 2e6, 1e12)), p.apply(madeUp(0, 2e6, 16e6))
	if charged := (tight[gcTime] - roomy[gcTime]) / p.fullNs(); math.Abs(charged-3) > 0.01 || tight[p99] != p.fullNs() {
		t.Errorf("promotion was charged %v full collections, and a p99 of %v", charged, tight[p99])
	}
}

// testJDKs returns, by release, the JDKs that HEAPLAB_TEST_JAVA lists.
func testJDKs(t *testing.T) map[int]string {
	homes := map[int]string{}
	for _, home := range filepath.SplitList(os.Getenv("HEAPLAB_TEST_JAVA")) {
		jdk, err := hotspot.FindJDK(home, "serial")
		if err != nil {
			t.Fatal(err)
		}
		homes[jdk.Release] = home
	}
	return homes
}

// Any walk through the ranges that the search would accept gives flags that read back the same, and
// that start the real JDKs listed in HEAPLAB_TEST_JAVA.
func TestEveryAdviceStartsItsJDK(t *testing.T) {
	homes := testJDKs(t)
	generational := slices.DeleteFunc(collectors.All(), func(c collectors.Info) bool { return !c.Obeys(settings.GroupGenerations) })
	rapid.Check(t, func(t *rapid.T) {
		pasted, _ := hotspot.ReadFlags(rapid.SampledFrom([]string{
			"-Xmx8m", "-Xmx256m -XX:NewRatio=3 -XX:InitialTenuringThreshold=5 -XX:InitialSurvivorRatio=5", "-Xms16m -Xmx1g -XX:NewSize=8m -XX:+NeverTenure",
			"-Xmx64m -XX:+CMSParallelRemarkEnabled -XX:CMSInitiatingOccupancyFraction=75 -XX:-UseBiasedLocking -XX:+PrintGCDateStamps",
			"-Xmx100m -XX:MinTLABSize=8k -XX:MaxGCPauseMillis=20 -XX:-G1UseAdaptiveIHOP -XX:+UseParallelOldGC -Xlog:disable",
		}).Draw(t, "flags"), 0)
		r := request(throughput, "churn", nil, pasted.Settings)
		r.Start.Collector, r.Unmodelled = generational[rapid.IntRange(0, len(generational)-1).Draw(t, "collector")].Name, pasted.Unmodelled
		if r.JDK = rapid.SampledFrom([]int{8, 17, 25}).Draw(t, "jdk"); (hotspot.FlagSet{Collector: r.Start.Collector}).UsualJDK() == 8 {
			r.JDK = 8
		}
		if rapid.Bool().Draw(t, "wide") {
			r.Ranges = []string{"young=64k..1g", "survivor-ratio=1..3000", "max-tenuring=0..16", "tlab-size=1k..1g", "tlab-waste-target=1..100"}
		}
		s, err := r.open()
		if err != nil {
			t.Fatal(err)
		}
		v := s.space.start
		for range rapid.IntRange(1, 8).Draw(t, "moves") {
			k := s.space.knobs[rapid.IntRange(0, len(s.space.knobs)-1).Draw(t, "knob")]
			next := s.space.drop(v, k.Info)
			if ladder := s.space.ladder(k, v); len(ladder) > 0 {
				next = s.space.move(v, k, rapid.SampledFrom(ladder).Draw(t, k.Name))
			}
			if s.check(next) == nil {
				v = next
			}
		}
		flags, dropped, _ := s.jvmFlags(v)
		back, err := hotspot.ReadFlags(hotspot.JoinFlags(flags), r.JDK)
		if err != nil || len(dropped) == 0 && keyOf(back.Settings) != keyOf(v) {
			t.Fatalf("%v was written as %q, and read as %v, %v", v, flags, back.Settings, err)
		}
		if home := homes[r.JDK]; home != "" {
			if output, err := exec.Command(filepath.Join(home, "bin", "java"), append(flags, "-version")...).CombinedOutput(); err != nil {
				t.Fatalf("JDK %d refuses %q: %s", r.JDK, flags, output)
			}
		}
	})
}
