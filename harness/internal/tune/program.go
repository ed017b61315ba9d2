package tune

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// Program is the user's application, and how to run it once.
type Program struct {
	// Args is java with its arguments, or a script that starts it. No shell reads them.
	Args []string
	// A server's run ends after RunFor, or when Load does. Load starts after LoadAfter.
	RunFor, LoadAfter time.Duration
	Load              []string
	// Timeout is how long a run may take before it counts as hung; 0 is no limit.
	Timeout time.Duration

	command hotspot.Command
	// dir holds the logs, and legacy is set if the JVM has the logging flags of JDK 8.
	dir    string
	legacy bool
	// clocked returns the wall time of a run that left a log, and took so long.
	clocked func(logged results.Trial, took time.Duration) int64
}

func (p *Program) check(jdk int) error {
	switch {
	case p.RunFor < 0 || p.LoadAfter < 0 || p.Timeout < 0:
		return errors.New("--run-for, --load-after and --timeout must be positive, such as 30s")
	case p.RunFor > 0 && p.Load != nil && p.LoadAfter >= p.RunFor:
		return errors.New("the run would be over before the load starts: raise --run-for, or lower --load-after")
	}
	for _, args := range [][]string{p.Args, p.Load} {
		if len(args) == 0 {
			continue
		}
		if _, err := exec.LookPath(args[0]); err != nil {
			return fmt.Errorf("cannot run %s: %w", args[0], errors.Unwrap(err))
		}
	}
	p.command, p.legacy = hotspot.Command(p.Args), jdk != 0 && jdk <= 8
	p.clocked = func(_ results.Trial, took time.Duration) int64 { return int64(took) }
	return nil
}

// timed reports whether a run lasts a set time, so that its length says nothing.
func (p *Program) timed() bool { return p.RunFor > 0 }

// job returns a run with some edits to the flags. The log of a kept run stays in the folder. The record
// holds only a digest of the command, whose arguments may be secret.
func (p *Program) job(edits []hotspot.Edit, timeout time.Duration, kept bool) runner.Job {
	cfg := results.Config{Engine: results.EngineHotSpot, Workload: "application", Threads: 1,
		Params: map[string]string{"command": runner.Digest(p.Args, p.RunFor, p.Load, p.LoadAfter)}}
	for _, change := range asEdited(nil, edits) {
		cfg.JVMFlags = append(cfg.JVMFlags, change.title())
	}
	stem := filepath.Join(p.dir, "runs", "latest")
	if kept {
		stem = p.stem(edits)
	}
	if timeout == 0 || p.Timeout != 0 && p.Timeout < timeout {
		timeout = p.Timeout
	}
	return runner.Job{Config: cfg, Measure: func(ctx context.Context) (results.Trial, error) {
		t, err := p.measure(ctx, edits, stem, timeout)
		t.Schema, t.Config = results.Schema, cfg
		return t, err
	}}
}

// stem is the path of a kept run's files, without their endings.
func (p *Program) stem(edits []hotspot.Edit) string {
	return filepath.Join(p.dir, "runs", runner.Digest(p.Args, p.RunFor, p.Load, p.LoadAfter, edits))
}

func (p *Program) logOf(edits []hotspot.Edit) (*hotspot.Log, error) {
	return hotspot.ReadLog([]string{p.stem(edits) + ".log"}, nil, hotspot.LogOptions{})
}

// flags returns the user's own, once the start has run.
func (p *Program) flags(jdk int) (hotspot.FlagSet, error) {
	reported, _ := os.ReadFile(p.stem(nil) + ".args") // if there is one
	return p.command.Flags(string(reported), jdk)
}

// measure runs the program once. A failure of the program is in the trial, and not an error.
func (p *Program) measure(
	ctx context.Context, edits []hotspot.Edit, stem string, timeout time.Duration,
) (results.Trial, error) {
	scratch, err := filepath.Abs(stem + ".tmp")
	if err == nil {
		err = cmp.Or(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o777))
	}
	if err != nil {
		return results.Trial{}, err
	}
	defer os.RemoveAll(scratch)
	args, env := p.command.Logged(edits, scratch, p.legacy)
	took, failure, err := p.execute(ctx, args, env, stem+".out", timeout)
	if err != nil {
		return results.Trial{}, err
	}
	output := tail(stem + ".out")
	if !p.legacy && bytes.Contains(output, []byte("Unrecognized option: -Xlog:")) {
		p.legacy = true
		return p.measure(ctx, edits, stem, timeout)
	}
	t := results.Trial{Status: results.Crash, Machine: harness.Machine()}
	var log *hotspot.Log
	if failure == nil {
		log, failure = keepLog(scratch, stem)
	}
	switch {
	case bytes.Contains(output, []byte("java.lang.OutOfMemoryError")):
		t.Status, t.Error = results.OutOfMemory, "it ran out of memory"
	case errors.Is(failure, errHung):
		t.Status, t.Error = results.Timeout, fmt.Sprint("it was still running after ", timeout.Round(time.Second))
	case failure != nil:
		t.Error = fmt.Sprintf("%v; its output is in %s.out", failure, stem)
	default:
		machine := t.Machine
		t = log.Trial
		t.Timeline, t.WallNs, t.Machine = results.Timeline{}, p.clocked(t, took), machine
		t.Machine.JDK = log.JDK
	}
	// A start that fails is the user's to mend, and must run again afterwards.
	if t.Status != results.OK && len(edits) == 0 && stem == p.stem(nil) {
		return t, fmt.Errorf("the program does not work as it is: %s\n%s", t.Error, lastLines(output))
	}
	return t, nil
}

// keepLog keeps the longest log in scratch, since a script may start other JVMs beside the application's.
func keepLog(scratch, stem string) (*hotspot.Log, error) {
	var longest string
	var size int64
	files, _ := os.ReadDir(scratch)
	for _, file := range files {
		name, isLog := strings.CutSuffix(file.Name(), ".log")
		if info, err := file.Info(); err == nil && isLog && info.Size() > size {
			longest, size = name, info.Size()
		}
	}
	if longest == "" {
		return nil, errors.New("it started no HotSpot JVM, or did not stay in the foreground")
	}
	os.Rename(filepath.Join(scratch, "pid"+strings.TrimPrefix(longest, "pid")+".args"), stem+".args") // if there is one
	if err := os.Rename(filepath.Join(scratch, longest+".log"), stem+".log"); err != nil {
		return nil, err
	}
	return hotspot.ReadLog([]string{stem + ".log"}, nil, hotspot.LogOptions{})
}

var errHung = errors.New("hung")

// execute returns how long the work took, or how it failed. It leaves nothing running.
func (p *Program) execute(
	ctx context.Context, args, env []string, outPath string, timeout time.Duration,
) (took time.Duration, failure, err error) {
	out, err := os.Create(outPath)
	if err != nil {
		return 0, nil, err
	}
	defer out.Close()
	after := func(d time.Duration, when bool) <-chan time.Time {
		if !when {
			return nil
		}
		return time.After(d)
	}
	began := time.Now()
	app := launch(args, env, out)
	defer app.end()
	load := &process{}
	loadDue, over := after(p.LoadAfter, p.Load != nil), after(p.RunFor, p.timed())
	hung := after(timeout, timeout > 0 && !p.timed())
	for {
		select {
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		case <-hung:
			return 0, errHung, nil
		case <-loadDue:
			load, began = launch(p.Load, nil, out), time.Now()
			defer load.end()
		case <-over:
			return time.Since(began), nil, nil
		case <-load.done:
			if load.err != nil {
				return 0, fmt.Errorf("the load failed: %w", load.err), nil
			}
			return time.Since(began), nil, nil
		case <-app.done:
			if app.err == nil && (p.timed() || p.Load != nil) {
				return 0, errors.New("it ended before the run was over"), nil
			}
			return time.Since(began), app.err, nil
		}
	}
}

// A process leads a group of its own. done is closed when it ends, with err set, and silent when all
// that share its output have.
type process struct {
	pid          int
	done, silent chan struct{}
	err          error
}

func launch(args, env []string, out io.Writer) *process {
	p := &process{done: make(chan struct{}), silent: make(chan struct{})}
	cmd := exec.Command(args[0], args[1:]...)
	output, input, err := os.Pipe()
	if err == nil {
		cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), env...), input, input, runner.OwnGroup()
		err = cmd.Start()
		input.Close()
		go func() {
			io.Copy(out, output)
			output.Close()
			close(p.silent)
		}()
	}
	if err != nil {
		p.err = err
		close(p.done)
		return p
	}
	p.pid = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p
}

// end asks the group to stop, so that a server can free its port and its files, and then kills it.
// A script ends before the JVM that it started, so both are waited for.
func (p *process) end() {
	const grace = 10 * time.Second
	if p.pid == 0 {
		return
	}
	runner.StopGroup(p.pid)
	patience, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	for _, ended := range []chan struct{}{p.done, p.silent} {
		select {
		case <-ended:
		case <-patience.Done():
		}
	}
	runner.EndGroup(p.pid)
	<-p.done
}

// tail returns the end of a file.
func tail(path string) []byte {
	const most = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	file.Seek(-most, io.SeekEnd) // which fails in a shorter file, and leaves it at its start
	text, _ := io.ReadAll(io.LimitReader(file, most))
	return text
}

func lastLines(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	lines = lines[max(0, len(lines)-5):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("  %.200s", page.Printable(line))
	}
	return strings.Join(lines, "\n")
}
