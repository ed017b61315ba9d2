package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

func TestMain(m *testing.M) {
	ServeChild(testWorkloads...)
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or every child lingers for a second
	os.Exit(m.Run())
}

func workloadOf(name string, thread func(*mutator.Mutator) uint64) workloads.Workload {
	return workloads.Workload{Name: name, Params: []workloads.Param{{Name: engine.FileParam}},
		Prepare: func(workloads.Setup) (workloads.Program, error) {
			return workloads.Program{Thread: func(m *mutator.Mutator, _ int) uint64 { return thread(m) }}, nil
		}}
}

var testWorkloads = []workloads.Workload{
	workloadOf("pid", func(*mutator.Mutator) uint64 { fmt.Print("chatter"); return uint64(os.Getpid()) }),
	workloadOf("panics", func(*mutator.Mutator) uint64 { go panic("lost my way"); select {} }),
	workloadOf("exits", func(*mutator.Mutator) uint64 { os.Exit(0); return 0 }),
	workloadOf("hangs", func(*mutator.Mutator) uint64 { time.Sleep(time.Hour); return 0 }),
	workloadOf("fills", func(m *mutator.Mutator) uint64 { return uint64(m.NewBytes(9 << 20)) }),
}

var testOptions = harness.Options{Workloads: testWorkloads}

func configOf(workload string) results.Config {
	return results.Config{Collector: "serial", Workload: workload, Threads: 1, Settings: map[string]string{"heap": "4m"}}
}

func TestEveryEndIsAStatus(t *testing.T) {
	for _, c := range []struct {
		workload string
		timeout  time.Duration
		status   results.Status
		cause    string
	}{
		{"panics", 0, results.Crash, "panic: lost my way"},
		{"exits", 0, results.Crash, "without a result"},
		{"hangs", 50 * time.Millisecond, results.Timeout, "50ms"},
		{"fills", 0, results.OutOfMemory, ""},
	} {
		t.Run(c.workload, func(t *testing.T) {
			t.Parallel()
			trial, err := Execute(t.Context(), configOf(c.workload), harness.Options{Workloads: testWorkloads, Timeout: c.timeout})
			if err != nil || trial.Status != c.status || !strings.Contains(trial.Error, c.cause) || trial.Workload != c.workload || trial.Machine.Cores == 0 {
				t.Errorf("got %+v, %v", trial, err)
			}
		})
	}
}

func TestCancellingRecordsNothing(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if trial, err := Execute(ctx, configOf("hangs"), testOptions); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %+v, %v", trial, err)
	}
}

func TestRunnerReusesWhatTheFolderHas(t *testing.T) {
	dir := t.TempDir()
	cfg := configOf("pid")
	cfg.Params = map[string]string{engine.FileParam: filepath.Join(dir, "shape")}
	run := func(shape string, round int) (pid string, reused bool) {
		t.Helper()
		os.WriteFile(cfg.Params[engine.FileParam], []byte(shape), 0o666)
		r, err := Open(dir, testOptions)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		before := r.Count()
		trial, err := r.Run(t.Context(), Job{Config: cfg, Plan: results.Plan{Suite: "s", Round: round}})
		if err != nil || trial.Status != results.OK {
			t.Fatalf("got %+v, %v", trial, err)
		}
		return trial.Checksum, r.Count() == before
	}
	first, reused := run("a", 1)
	if reused || first == fmt.Sprint(os.Getpid()) {
		t.Error("the first trial did not run in a process of its own")
	}
	if again, reused := run("a", 1); again != first || !reused {
		t.Error("a stored trial ran again")
	}
	if _, reused := run("a", 2); reused {
		t.Error("round 1 stood in for round 2")
	}
	if _, reused := run("b", 1); reused {
		t.Error("a trial was reused after its workload's file had changed")
	}
}

func TestATrialRecordsWhatItsFileHeld(t *testing.T) {
	cfg := configOf("pid")
	path := filepath.Join(t.TempDir(), "shape")
	cfg.Params = map[string]string{engine.FileParam: path}
	os.WriteFile(path, []byte("a"), 0o666)
	first, _ := Execute(t.Context(), cfg, testOptions)
	os.WriteFile(path, []byte("b"), 0o666)
	second, _ := Execute(t.Context(), cfg, testOptions)
	if maps.Equal(first.Inputs, second.Inputs) {
		t.Errorf("both files are recorded as %v", first.Inputs)
	}
	if _, err := Execute(t.Context(), first.Config, testOptions); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("a trial planned for the first file ran with the second: %v", err)
	}
}
