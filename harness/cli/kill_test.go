//go:build unix

package cli

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heaplab/heaplab/results"
)

func start(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("heaplab", args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cmd.Process.Kill() })
	return cmd
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func storedLines() int {
	paths, _ := filepath.Glob("results/runs/*/" + results.TrialsFile)
	lines := 0
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		lines += bytes.Count(text, []byte("\n"))
	}
	return lines
}

func TestASuiteKilledTwentyTimesEndsWithThePlannedTrials(t *testing.T) {
	t.Chdir(t.TempDir())
	const rounds = 20
	args := []string{"suite", "--workload=churn", "--param=ops=100000", "--collector=serial,epsilon", "--heap=4m",
		"--threads=1", "--tlab", fmt.Sprint("--rounds=", rounds)}
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range 20 {
		cmd := start(t, args...)
		await(t, "a trial", func() bool { return storedLines() >= kill })
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		cmd.Process.Signal([]os.Signal{os.Kill, os.Kill, os.Interrupt, syscall.SIGTERM}[kill%4])
		if cmd.Wait() == nil {
			t.Skip("the suite ended before the signal reached it")
		}
	}
	stdoutOf(t, args...)
	trials, warnings, err := results.Read("results")
	seen := map[string]bool{}
	for _, trial := range trials {
		seen[fmt.Sprint(trial.Collector, trial.Plan.Round)] = true
		if trial.Status != results.OK {
			t.Errorf("a kill was recorded as %s: %s", trial.Status, trial.Error)
		}
	}
	if err != nil || warnings != nil || len(seen) != 2*rounds || storedLines() != 2*rounds {
		t.Errorf("got %d distinct trials in %d lines, warnings %q, error %v", len(seen), storedLines(), warnings, err)
	}
}

func TestNoChildOutlivesItsParent(t *testing.T) {
	// Under nohup a child would inherit an ignored SIGHUP, but it does not inherit a handler.
	_, stop := signal.NotifyContext(t.Context(), syscall.SIGHUP)
	defer stop()
	for _, sent := range []os.Signal{os.Kill, os.Interrupt, syscall.SIGHUP} {
		t.Chdir(t.TempDir())
		args := []string{"suite", "--workload=stuck", "--collector=serial", "--out=."}
		parent := start(t, args...)
		var child int
		await(t, "the child to start", func() bool {
			text, _ := os.ReadFile("pid")
			child, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return bytes.HasSuffix(text, []byte("\n"))
		})
		if said, err := exec.Command("heaplab", args...).CombinedOutput(); err == nil || !bytes.Contains(said, []byte("another heaplab is writing")) {
			t.Errorf("a second writer got %v: %s", err, said)
		}
		parent.Process.Signal(sent)
		parent.Wait()
		await(t, fmt.Sprint("the child to end after ", sent), func() bool {
			state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child)) // a container may never reap it
			return syscall.Kill(child, 0) != nil || bytes.Contains(state, []byte(") Z "))
		})
		if status := parent.ProcessState.ExitCode(); sent == os.Interrupt && status != exitInterrupted {
			t.Errorf("Ctrl-C gave exit status %d", status)
		}
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	const suite = "heaplab suite --workload=answer --collector=serial --rounds=8 --out=."
	// A limit on the size of files fails a write halfway, as a full disk does.
	said, err := exec.Command("sh", "-c", "ulimit -f 4; exec "+suite).CombinedOutput()
	trials, warnings, _ := results.Read(".")
	if err == nil || !bytes.Contains(said, []byte("same command resumes")) || len(trials) == 0 || len(trials) >= 8 || warnings != nil {
		t.Fatalf("got %v, %d trials and warnings %q: %s", err, len(trials), warnings, said)
	}
	stdoutOf(t, strings.Fields(suite)[1:]...)
	if trials, warnings, _ := results.Read("."); len(trials) != 8 || warnings != nil {
		t.Errorf("resumed to %d trials, with warnings %q", len(trials), warnings)
	}
}
