package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// A standIn takes the place of a JVM, so that whole searches take no time. Its program works for 3 s, and
// each collection costs in proportion to the live data and to how full old is.
type standIn struct {
	t                     *testing.T
	allocatedMiB, liveMiB int64
	// noise is the spread of a run's speed, as a share.
	noise          float64
	random         *rand.Rand
	classPath      string
	runs, captures int
	// slowAfter is the run from which all take twice as long, unless it is 0.
	slowAfter int
	// stopAfter interrupts the tuning, unless it is 0.
	stopAfter int
}

func newStandIn(t *testing.T) *standIn {
	return &standIn{t: t, allocatedMiB: 1200, liveMiB: 24, noise: 0.03, random: rand.New(rand.NewPCG(1, 2))}
}

var errStopped = errors.New("stopped")

func (s *standIn) launch(_ context.Context, p launch.Program, o launch.Options) (launch.Outcome, error) {
	if s.runs++; s.runs == s.stopAfter {
		return launch.Outcome{}, errStopped
	}
	words := hotspot.Command(p.Args).Edit(o.Drop, o.Add).Options()
	flags, err := hotspot.FlagsOf(words, 17)
	if err != nil {
		s.t.Fatal(err)
	}
	v := settings.Values(flags.Settings)
	heap := policy.HeapBytes(v) / units.MiB
	young := settings.Young.Or(v, heap*units.MiB/3) / units.MiB
	eden := young * int64(settings.SurvivorRatio.In(v)) / int64(settings.SurvivorRatio.In(v)+2)
	jvm := launch.JVM{Options: words, Direct: true, Log: filepath.Join(s.t.TempDir(), "gc.log")}
	jvm.Report = hotspot.Report{PID: 2, Release: 17, Args: words, ClassPath: s.classPath, Flags: map[string]string{
		"maxheapsize": fmt.Sprint(heap * units.MiB), "initialheapsize": fmt.Sprint(heap * units.MiB)}}
	for _, name := range []string{"serial", "parallel", "g1"} {
		jvm.Flags["use"+name+"gc"] = fmt.Sprint(name == flags.Collector)
	}
	if heap-young < s.liveMiB || eden == 0 {
		return launch.Outcome{Took: time.Second, Failure: launch.ErrOutOfMemory, JVMs: []launch.JVM{jvm}}, nil
	}
	speed := math.Exp(s.noise * s.random.NormFloat64())
	if s.slowAfter > 0 && s.runs >= s.slowAfter {
		speed *= 2
	}
	pause := speed * float64(s.liveMiB) / 4000 * (1 + float64(s.liveMiB)/float64(heap-young))
	title := map[string]string{"serial": "Serial", "parallel": "Parallel", "g1": "G1"}[flags.Collector]
	log := fmt.Sprintf("[0.001s][info][gc] Using %s\n", title)
	count := s.allocatedMiB / eden
	for i := range count {
		log += fmt.Sprintf("[%.3fs][info][gc] GC(%d) Pause Young (Allocation Failure) %dM->%dM(%dM) %.3fms\n",
			float64(i+1)*(3/float64(count)+pause), i, s.liveMiB+eden, s.liveMiB, heap, 1000*pause)
	}
	os.WriteFile(jvm.Log, []byte(log), 0o666)
	took := time.Duration((3*speed + pause*float64(count)) * float64(time.Second))
	jvm.CPU, jvm.PeakRSS = took, (map[string]int64{"serial": 45, "parallel": 55, "g1": 80}[flags.Collector]+young+s.liveMiB)*units.MiB
	return launch.Outcome{Took: took, JVMs: []launch.JVM{jvm}}, nil
}

func (s *standIn) tune(dir string, r Request, flags string, collectors ...string) (*Result, error) {
	args := slices.Concat([]string{"java"}, strings.Fields(flags), []string{"Main"})
	a, err := NewApplication(r, Experiment{Program: launch.Program{Args: args}, Collectors: collectors})
	if err != nil {
		s.t.Fatal(err)
	}
	a.launcher, a.launch = &launch.Launcher{Dir: s.t.TempDir()}, s.launch
	a.Record = func(context.Context, *launch.Launcher, launch.Program, string) error {
		s.captures++
		return errors.New("a stand-in has no objects")
	}
	return a.tune(s.t.Context(), openFolder(s.t, dir), unseen{})
}

func (s *standIn) answer(r Request, flags string, collectors ...string) *Result {
	s.t.Helper()
	got, err := s.tune(s.t.TempDir(), r, flags, collectors...)
	if err != nil {
		s.t.Fatal(err)
	}
	return got
}

const smallYoung = "-XX:+UseSerialGC -Xms256m -Xmx256m -Xmn16m"

var threeMinutes = Request{Goal: "throughput", Budget: 3 * time.Minute}

func TestRunsFindTheGainAndSpendTheBudget(t *testing.T) {
	got := newStandIn(t).answer(threeMinutes, smallYoung)
	if !got.Changed || settings.Young.In(got.Settings) < 128*units.MiB || time.Duration(got.SpentNs) < 2*time.Minute {
		t.Fatalf("after %v got %s: %s", time.Duration(got.SpentNs), got.JVMFlags, got.Reason)
	}
	if f := got.Confirmations[0].Figures; f[resident.key].Factor() < 1.5 || f[cpuTime.key].Factor() > 1 ||
		!strings.Contains(got.Reason, "raises peak resident size") || got.Tried[0].CPUNs == 0 || got.Tried[0].PeakRSSBytes == 0 {
		t.Errorf("memory and CPU time are not shown: %s", got.Reason)
	}
}

func TestALargerYoungThanTheDerivedOneIsCalledLarger(t *testing.T) {
	for _, collector := range []string{"Serial", "G1"} {
		got := newStandIn(t).answer(threeMinutes, "-XX:+Use"+collector+"GC -Xms256m -Xmx256m")
		i := slices.IndexFunc(got.Changes, func(c Change) bool { return c.Setting == settings.Young.Name })
		if i < 0 || settings.Young.In(got.Settings) < 128*units.MiB || !strings.HasPrefix(got.Changes[i].Why, "A larger young") {
			t.Errorf("%s: got %+v", collector, got.Changes)
		}
	}
}

func TestYoungIsNotWhatAGrowingHeapHasYetToCommit(t *testing.T) {
	heap := &results.Heap{TotalBytes: 256, EdenBytes: new(int64(8)), SurvivorBytes: new(int64(1)), OldBytes: new(int64(20))}
	if got := youngBytes(results.Trial{Heap: heap}); got != 10 {
		t.Errorf("young has %d bytes", got)
	}
}

func TestRunsAreCountedHoweverFewTheirCollections(t *testing.T) {
	s := newStandIn(t)
	s.allocatedMiB = 360
	got := s.answer(threeMinutes, smallYoung)
	if got.After == nil || got.After.Counts == nil || got.After.Young < 1 || got.After.Young > 4 || got.Before.Young != 360/12 ||
		*got.After.YoungPauseNs != *got.After.PauseNs {
		t.Errorf("got %+v and %+v: %s", got.Before.Counts, got.After, got.Reason)
	}
}

func TestASmallBudgetStillTriesTheBestGuess(t *testing.T) {
	for budget, want := range map[time.Duration]Verdict{12 * time.Second: CannotDecide, 34 * time.Second: DoChange} {
		got := newStandIn(t).answer(Request{Goal: "throughput", Budget: budget}, smallYoung)
		if got.Verdict != want || len(got.Tried) < 2 || got.Tried[1].PauseNs > got.Tried[0].PauseNs/2 {
			t.Errorf("in %v got %s after %+v: %s", budget, got.Verdict, got.Tried, got.Reason)
		}
	}
}

func TestASlowingMachineLeavesTimeToConfirm(t *testing.T) {
	s := newStandIn(t)
	s.slowAfter = 13
	got := s.answer(Request{Goal: "throughput", Budget: 2 * time.Minute}, smallYoung)
	if !got.Changed || got.Confirmations[0].Rounds < roundsToRule {
		t.Errorf("after %d runs, %d of them in the search: %s", got.Runs, len(got.Tried), got.Reason)
	}
}

func TestNothingToGainTakesOneRun(t *testing.T) {
	s := newStandIn(t)
	s.allocatedMiB, s.liveMiB = 100, 2
	if got := s.answer(threeMinutes, "-XX:+UseSerialGC -Xmx256m"); got.Verdict != ChangeNothing || got.Runs != 1 {
		t.Errorf("got %d runs: %s", got.Runs, got.Reason)
	}
}

func TestACaptureIsTriedOnlyWhereItIsCheaper(t *testing.T) {
	for allocatedMiB, want := range map[int64]int{80: 1, 1200: 0} {
		s := newStandIn(t)
		s.allocatedMiB = allocatedMiB
		if got := s.answer(Request{Goal: "throughput", Budget: 90 * time.Second}, smallYoung); s.captures != want || !got.Changed {
			t.Errorf("%d MiB: %d captures, and then: %s", allocatedMiB, s.captures, got.Reason)
		}
	}
}

func TestNoiseIsNotAdvised(t *testing.T) {
	r := Request{Goal: "throughput", Budget: 3 * time.Minute, Pins: []string{"young", "survivor-ratio"}}
	s := newStandIn(t)
	s.noise = 0.15
	for range 3 {
		if got := s.answer(r, smallYoung); got.Changed {
			t.Errorf("got %s: %s", got.JVMFlags, got.Reason)
		}
	}
}

func TestTheLeastMemoryIsFound(t *testing.T) {
	// Under Serial, 106m takes 10% more CPU time than 256m does, with 104 MiB resident.
	got := newStandIn(t).answer(Request{Goal: "footprint", Budget: 5 * time.Minute}, "-XX:+UseG1GC -Xms1g -Xmx1g")
	if !got.Changed || got.Collector != "serial" {
		t.Fatalf("got %s: %s", got.JVMFlags, got.Reason)
	}
	f := got.Confirmations[0].Figures
	if peak := f[resident.key].After.Value; peak > 1.2*104*units.MiB || f[cpuTime.key].Factor() > 1.1*1.04 ||
		got.Container.Bytes < 45*units.MiB+policy.HeapBytes(got.Settings) {
		t.Errorf("got %s: %s", got.JVMFlags, got.Reason)
	}
	for _, section := range got.Page.Filled() {
		if chart, ok := section.Blocks[0].(page.Chart); ok {
			checkMarks(t, chart)
			return
		}
	}
	t.Error("the page has no chart")
}

func TestTheLeastHeapHasAMargin(t *testing.T) {
	s := newStandIn(t)
	s.allocatedMiB = 60 // so that collecting costs nothing until the heap is too small
	got := s.answer(Request{Goal: "footprint", Budget: 5 * time.Minute}, "-XX:+UseSerialGC -Xms1g -Xmx1g", "serial")
	heap := policy.HeapBytes(got.Settings)
	old := heap - settings.Young.Or(got.Settings, heap/3)
	if !got.Changed || old < 26*units.MiB || heap > 50*units.MiB {
		t.Errorf("got %s: %s", got.JVMFlags, got.Reason)
	}
}

func TestEveryGoalKeepsUnderTheMemoryLimit(t *testing.T) {
	for _, flags := range []string{smallYoung, "-XX:+UseSerialGC -Xms1g -Xmx1g"} {
		r := threeMinutes
		r.Limits.MemoryBytes = 160 * units.MiB
		got := newStandIn(t).answer(r, flags)
		if !got.Changed || got.Confirmations[0].Figures[resident.key].After.Value > 160*units.MiB {
			t.Errorf("from %s got %s: %s", flags, got.JVMFlags, got.Reason)
		}
	}
}

func TestAllCollectorsAreThoseOfTheJDK(t *testing.T) {
	got := newStandIn(t).answer(threeMinutes, smallYoung, AllCollectors)
	var names []string
	for _, row := range got.Collectors {
		if row.Status == results.OK && row.CPUNs > 0 && row.PeakRSSBytes > 0 && row.PauseP99Ns > 0 {
			names = append(names, row.Collector)
		}
	}
	if !slices.Equal(names, []string{"serial", "parallel", "g1"}) || got.Collector != "serial" || !got.Changed {
		t.Errorf("got %v, and advice for %s: %s", names, got.Collector, got.Reason)
	}
}

func TestOnlyATuningThatWasCutShortResumes(t *testing.T) {
	s, dir := newStandIn(t), t.TempDir()
	s.classPath = filepath.Join(t.TempDir(), "app.jar")
	os.WriteFile(s.classPath, nil, 0o666)
	r := Request{Goal: "throughput", Budget: time.Minute}
	again := func() *Result {
		s.runs, s.stopAfter = 0, 0
		got, err := s.tune(dir, r, smallYoung)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	s.stopAfter = 5
	if _, err := s.tune(dir, r, smallYoung); !errors.Is(err, errStopped) {
		t.Fatal(err)
	}
	if got := again(); got.Stored != 4 || s.runs != got.Runs-3 || !strings.Contains(fmt.Sprint(got.Notes), "cut short") {
		t.Errorf("resumed with %d stored runs of %d, %d new ones, and notes %q", got.Stored, got.Runs, s.runs, got.Notes)
	}
	os.Chtimes(s.classPath, time.Time{}, time.Now().Add(time.Hour))
	if got := again(); got.Stored != 0 {
		t.Errorf("%d runs of another program were used", got.Stored)
	}
	openFolder(t, dir).Finish()
	if got := again(); got.Stored != 0 || s.runs != got.Runs {
		t.Errorf("after a finished tuning, %d runs were made and %d reported", s.runs, got.Runs)
	}
}
