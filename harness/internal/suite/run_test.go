package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

func TestMain(m *testing.M) {
	runner.ServeChild(testWorkloads...)
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or every child lingers for a second
	os.Exit(m.Run())
}

var testWorkloads = []workloads.Workload{{Name: "keeps9m", Prepare: func(workloads.Setup) (workloads.Program, error) {
	return workloads.Program{Thread: func(m *mutator.Mutator, _ int) uint64 {
		frame := m.Enter(9)
		for i := range frame {
			frame[i] = m.NewBytes(1 << 20)
		}
		m.Leave(frame)
		return 0
	}}, nil
}}}

type notes []string

func (n *notes) Note(text string)   { *n = append(*n, text) }
func (*notes) Show(runner.Progress) {}

func runPlan(t *testing.T, p *Plan, dir string) (Outcome, notes, []results.Trial) {
	t.Helper()
	folder, err := p.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	var said notes
	outcome, err := p.Run(t.Context(), folder, &said)
	if err != nil {
		t.Fatal(err)
	}
	trials, _, err := results.Read(folder.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return outcome, said, trials
}

func TestMultiplesOfTheSmallestHeapThatAnyCollectorFinishesIn(t *testing.T) {
	// 9 MiB alive fits 10 MiB when compacted in place, and needs twice that when copied.
	const text = "workload = 'keeps9m'\ncollector = ['semispace', 'markcompact']\nheap = ['1x', '2x']\nrounds = 1"
	dir := t.TempDir()
	outcome, said, trials := runPlan(t, mustPlan(t, text), dir)
	var got []string
	for _, trial := range trials {
		got = append(got, trial.Collector+" "+trial.Settings["heap"]+" "+string(trial.Status))
	}
	slices.Sort(got)
	want := []string{"markcompact 10m ok", "markcompact 20m ok", "semispace 10m out_of_memory", "semispace 20m ok"}
	if !slices.Equal(got, want) || outcome != (Outcome{Ran: 4, Failed: 1}) || !slices.Contains(said, "The minimum heap of keeps9m is 10 MiB.") {
		t.Errorf("got %q, %+v, %q", got, outcome, said)
	}
	probes, _ := os.ReadFile(filepath.Join(dir, probesFile))
	if outcome, _, _ := runPlan(t, mustPlan(t, text, "rounds", "2"), dir); outcome != (Outcome{Ran: 4, Reused: 4, Failed: 2}) {
		t.Errorf("another round: %+v", outcome)
	}
	if after, _ := os.ReadFile(filepath.Join(dir, probesFile)); len(after) != len(probes) {
		t.Error("the minimum was searched for again")
	}
}

func TestEpsilonGetsTheHeapItNeeds(t *testing.T) {
	const text = "workload = 'churn'\ncollector = 'epsilon'\nheap = ['2m', '4m']\nwarmup = 1\nparams.ops = 400_000\nrounds = 1\n"
	_, _, trials := runPlan(t, mustPlan(t, text), t.TempDir())
	if got := trials[0]; len(trials) != 1 || got.Status != results.OK || got.Heap.TotalBytes > 2*got.AllocatedBytes ||
		!strings.Contains(strings.Join(got.Warnings, ""), "never collects") {
		t.Errorf("got %+v", trials)
	}
	_, _, trials = runPlan(t, mustPlan(t, text+"when.collector.epsilon.heap = '4m'"), t.TempDir())
	if got := trials[0]; got.Status != results.OutOfMemory || got.Heap.TotalBytes != 4*units.MiB {
		t.Errorf("with a heap of its own, got %+v", got)
	}
}

func TestAHeapThatCannotBeHadIsRecorded(t *testing.T) {
	p := mustPlan(t, "workload = 'churn'\ncollector = 'serial'\nheap = '1000x'\nmin-heap = '1g'\nrounds = 1")
	if _, _, trials := runPlan(t, p, t.TempDir()); trials[0].Status != results.OutOfMemory || !strings.Contains(trials[0].Error, "1000 GiB") {
		t.Errorf("got %+v", trials[0])
	}
}

func TestTheDefaultFolderIsResumedUntilFinished(t *testing.T) {
	t.Chdir(t.TempDir())
	const text = "name = '../<b> x'\nworkload = 'churn'\n"
	open := func(text string, finish bool) string {
		folder, err := mustPlan(t, text).OpenFolder("")
		if err != nil {
			t.Fatal(err)
		}
		defer folder.Close()
		if finish {
			runner.Finish(folder.Dir)
		}
		return folder.Dir
	}
	first := open(text, false)
	if !strings.HasPrefix(first, filepath.Join("results", "runs", "b-x-2")) {
		t.Errorf("got folder %s", first)
	}
	if open(text+"threads = 2", false) == first {
		t.Error("another plan took over the folder")
	}
	if open(text, true) != first {
		t.Error("the unfinished folder was not resumed")
	}
	if open(text, false) == first {
		t.Error("a finished folder was used again")
	}
}

// testdata/resume was stored by release 03627ba.
func TestAFolderOfTheFirstReleaseResumes(t *testing.T) {
	dir := t.TempDir()
	os.CopyFS(dir, os.DirFS("testdata/resume"))
	s, err := Load("testdata/resume.toml", harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.Rounds = 2
	p, err := s.Plan(Shard{})
	if err != nil {
		t.Fatal(err)
	}
	probes, _ := os.ReadFile(filepath.Join(dir, probesFile))
	if outcome, _, trials := runPlan(t, p, dir); outcome != (Outcome{Ran: 2, Reused: 2}) || len(trials) != 4 {
		t.Errorf("got %+v, and %d trials", outcome, len(trials))
	}
	if after, _ := os.ReadFile(filepath.Join(dir, probesFile)); len(after) != len(probes) {
		t.Error("the minimum was searched for again")
	}
}

func TestEachCollectorCanHaveItsOwnMinimumHeap(t *testing.T) {
	const text = "workload = 'keeps9m'\ncollector = ['semispace', 'markcompact']\nheap = 'min'\nrounds = 1"
	_, _, trials := runPlan(t, mustPlan(t, text), t.TempDir())
	heaps := map[string]string{}
	for _, trial := range trials {
		heaps[trial.Collector] = trial.Settings["heap"]
	}
	if fmt.Sprint(heaps) != "map[markcompact:10m semispace:20m]" {
		t.Errorf("got %v", heaps)
	}
}
