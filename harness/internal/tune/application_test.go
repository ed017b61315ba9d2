//go:build unix

package tune

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/results"
)

// standIn writes a program that takes a JVM's flags and leaves a recorded log: that of a heap which
// grows, or with -Xms256m that of a fixed one. It notes each run, and does more with other flags.
func standIn(t *testing.T, name, otherwise string) (path, runs string) {
	dir := t.TempDir()
	growing, _ := filepath.Abs(services + "hsqldb-17-container.log.gz")
	fixed, _ := filepath.Abs("testdata/hsqldb-17-fixed.log.gz")
	path, runs = filepath.Join(dir, name), filepath.Join(dir, "runs")
	script := fmt.Sprintf(`#!/bin/sh
flags="$* $_JAVA_OPTIONS"
echo "$flags" >> '%s'
log=$(echo "$flags" | sed 's/.*debug:file="\([^"]*\)%%p.*/\11.log/')
case "$flags" in
*-Xms256m*) %s; cp '%s' "$log" ;;
*) cp '%s' "$log" ;;
esac
`, runs, otherwise, fixed, growing)
	if err := os.WriteFile(path, []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	return path, runs
}

func tuneProgram(t *testing.T, dir string, args ...string) (*Result, error) {
	t.Helper()
	r := Request{Goal: "throughput", Budget: time.Hour, Pins: []string{"young"}}
	a, err := NewApplication(r, Program{Args: args}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The stand-in ends at once, so it is said to take two seconds and its pauses.
	a.program.clocked = func(t results.Trial, _ time.Duration) int64 { return 2e9 + t.GC.PauseTotalNs }
	store, err := runner.Open(dir, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	return a.Run(t.Context(), dir, store, unseen{})
}

func lines(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestApplicationIsTunedOnceAndResumes(t *testing.T) {
	for _, name := range []string{"java", "start.sh"} {
		program, runs := standIn(t, name, "true")
		dir := t.TempDir()
		first, err := tuneProgram(t, dir, program, "-Xms8m", "-Xmx256m", "Main", "a;b")
		if err != nil || !first.Changed || !strings.Contains(first.JVMFlags, "-Xms256m") {
			t.Fatalf("%s: got %+v, %v", name, first, err)
		}
		ran := lines(runs)
		if first.Runs != len(ran) || first.Runs > MostRuns(0) || !strings.Contains(ran[0], "Main a;b") {
			t.Errorf("%s: %d runs are reported, of %q", name, first.Runs, ran)
		}
		again, err := tuneProgram(t, dir, program, "-Xms8m", "-Xmx256m", "Main", "a;b")
		if err != nil || again.JVMFlags != first.JVMFlags || len(lines(runs)) != len(ran) {
			t.Errorf("%s: in the same folder it ran again, or got %+v, %v", name, again, err)
		}
	}
}

func TestFailingCandidatesAreRejected(t *testing.T) {
	program, _ := standIn(t, "java", "echo java.lang.OutOfMemoryError; exit 1")
	got, err := tuneProgram(t, t.TempDir(), program, "-Xms8m", "-Xmx256m", "Main")
	if err != nil || strings.Contains(got.JVMFlags, "-Xms256m") {
		t.Fatalf("got %+v, %v", got, err)
	}
	if !slices.ContainsFunc(got.Tried, func(run Tried) bool { return run.Status == results.OutOfMemory }) {
		t.Errorf("no run failed: %+v", got.Tried)
	}
}

func TestBrokenProgramIsAnError(t *testing.T) {
	for want, args := range map[string][]string{"exit status 1": {"false"}, "started no HotSpot JVM": {"true"}} {
		if _, err := tuneProgram(t, t.TempDir(), args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}

func TestNothingIsLeftRunning(t *testing.T) {
	const brief = 300 * time.Millisecond
	for name, p := range map[string]Program{
		"hung":        {Timeout: brief},
		"served":      {RunFor: brief},
		"load ends":   {Load: []string{"true"}, LoadAfter: brief},
		"load failed": {Load: []string{"false"}, LoadAfter: brief},
	} {
		out := filepath.Join(t.TempDir(), "out")
		_, failure, err := p.execute(t.Context(), []string{"sh", "-c", "sleep 60 & echo $!; wait"}, nil, out, p.Timeout)
		if err != nil || errors.Is(failure, errHung) != (name == "hung") || (failure == nil) != (name == "served" || name == "load ends") {
			t.Errorf("%s: got %v, %v", name, failure, err)
		}
		child, err := strconv.Atoi(lines(out)[0])
		running := func() bool {
			state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child))
			return err == nil && syscall.Kill(child, 0) == nil && !strings.Contains(string(state), ") Z ")
		}
		for deadline := time.Now().Add(10 * time.Second); running() && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		if running() {
			t.Errorf("%s: its child still runs", name)
		}
	}
}

func TestEditsReachTheJVM(t *testing.T) {
	edits := []hotspot.Edit{{Add: []string{"-Xms1g"}, Remove: []string{"-Xms8m"}}, {Remove: []string{"-Xmn2m"}}}
	java := hotspot.Command{"java", "-Xms8m", "-cp", "a b", "-Xmn2m", "Main", "-Xms8m"}
	args, env := java.Logged(edits, "/logs", false)
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-Xlog:") })
	if want := []string{"java", "-cp", "a b", "-Xms1g", "Main", "-Xms8m"}; !slices.Equal(args, want) || env != nil {
		t.Errorf("got %q and %q", args, env)
	}
	if script := (hotspot.Command{"./start.sh"}); script.CanApply(edits) || !script.CanApply(edits[:1]) {
		t.Error("a script's flags can be overridden, and not taken away")
	}
}
