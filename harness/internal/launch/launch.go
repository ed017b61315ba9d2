// Package launch runs a user's command, gets flags to the JVMs that it starts, and measures them.
//
// Every JVM is made to write a report of itself, through JAVA_TOOL_OPTIONS and _JAVA_OPTIONS, so one that
// a script or another JVM starts is found too. The reports, the logs and the program's output may hold
// secrets: they stay in memory or in a private folder. A guard process ends the program and deletes that
// folder if this process is killed (guard.go).
package launch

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
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot"
)

// The variables whose flags a JVM reads before its command line, and after it.
const (
	firstOptions = "JAVA_TOOL_OPTIONS"
	lastOptions  = "_JAVA_OPTIONS"
)

// Program is the user's application, and how to run it once.
type Program struct {
	// Args is java with its arguments, or a script that starts it. No shell reads them.
	Args []string
	// A server's run ends after RunFor, or when Load does. Load starts after LoadAfter.
	RunFor, LoadAfter time.Duration
	Load              []string
	// Input is what every run reads on standard input, or nil.
	Input *Input `json:"-"`
}

// Check refuses a program that cannot run. Its errors are the user's to fix.
func (p Program) Check() error {
	switch {
	case p.RunFor < 0 || p.LoadAfter < 0:
		return errors.New("--run-for and --load-after must be positive, such as 30s")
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
	return nil
}

// Editable reports whether the flags of the command's own JVM can be changed on its command line.
func (p Program) Editable() bool {
	return hotspot.Command(p.Args).Editable() && os.Getenv(lastOptions) == ""
}

// Options are what differs between the runs of a program.
type Options struct {
	// Add are JVM flags that override the program's own. They go on the command line if the program is
	// Editable and Inherit is not set. Otherwise every JVM gets them, in _JAVA_OPTIONS.
	Add     []string
	Inherit bool
	// Drop are options to take off the command line of an Editable program.
	Drop []string
	// Log makes each JVM write a GC log.
	Log bool
	// Timeout is how long the run may take before it counts as hung, unless it has a RunFor; 0 is no limit.
	Timeout time.Duration
	// Output, if it is set, gets what the program and the load print.
	Output io.Writer
	// Watch, if it is set, is called in a goroutine of its own for each JVM, once that has sized its heap.
	// Its context ends when the work does. The program is not stopped until it returns.
	Watch func(context.Context, JVM)
}

// Outcome is how a run went.
type Outcome struct {
	// Took is the time of the work: that of the load, if there is one.
	Took time.Duration
	// Failure is nil, or how the program failed. It quotes nothing that could be a secret.
	Failure error
	// JVMs are in the order in which they started.
	JVMs []JVM
}

// Failures that callers tell apart.
var (
	ErrHung        = errors.New("it was still running")
	ErrOutOfMemory = errors.New("it ran out of memory")
)

// Worker returns the JVM that did the work: the one that took most CPU time, or wrote the longest log
// where that is not known. A run that did not fail has one.
func (o Outcome) Worker() JVM {
	logged := func(j JVM) int64 {
		if info, err := os.Stat(j.Log); err == nil {
			return info.Size()
		}
		return 0
	}
	return slices.MaxFunc(o.JVMs, func(a, b JVM) int {
		return cmp.Or(cmp.Compare(a.CPU, b.CPU), cmp.Compare(logged(a), logged(b)))
	})
}

// Launcher makes runs, one at a time.
type Launcher struct {
	// Dir is a private folder, which is deleted however this process ends.
	Dir string

	guard *guard
	// legacy is set once a JVM has refused unified logging.
	legacy bool
}

// Open starts a launcher, which must be closed.
func Open() (*Launcher, error) {
	dir, err := os.MkdirTemp("", "heaplab-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	guard, err := startGuard(dir)
	if err != nil {
		os.Remove(dir)
		return nil, fmt.Errorf("cannot start the process that cleans up after the program: %w", err)
	}
	return &Launcher{Dir: dir, guard: guard}, nil
}

// Close deletes the folder.
func (l *Launcher) Close() {
	l.guard.close()
	os.RemoveAll(l.Dir)
}

// Run runs a program once, and leaves nothing running. A failure of the program is in the outcome, and
// not an error. The JVMs' logs last until the next run.
func (l *Launcher) Run(ctx context.Context, p Program, o Options) (Outcome, error) {
	dir := filepath.Join(l.Dir, "jvms")
	if err := cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return Outcome{}, err
	}
	r := &run{Program: p, Options: o, guard: l.guard, dir: dir, output: &output{copyTo: o.Output}}
	args, env := r.command(l.legacy)
	outcome, err := r.execute(ctx, args, env)
	if err != nil {
		return Outcome{}, err
	}
	if o.Log && !l.legacy && bytes.Contains(r.output.tail, []byte("Unrecognized option: -Xlog:")) {
		l.legacy = true
		return l.Run(ctx, p, o)
	}
	return outcome, p.Input.failure()
}

// command returns the arguments of a run, and the variables to add to its environment.
func (r *run) command(legacy bool) (args, env []string) {
	args = r.Args
	first, last := hotspot.ReportFlags(r.dir), hotspot.ReportFlags(r.dir)
	if r.Log {
		last = append(last, hotspot.LogFlags(r.dir, legacy)...)
	}
	r.observing = [][]string{last, first}
	if r.Editable() && !r.Inherit {
		args = hotspot.Command(args).Edit(r.Drop, r.Add)
	} else {
		last = append(last, r.Add...)
	}
	extend := func(name string, flags []string) string {
		return name + "=" + strings.TrimSpace(os.Getenv(name)+" "+hotspot.JoinFlags(flags))
	}
	// A script may replace either variable. The JVM's report then shows which.
	return args, []string{extend(firstOptions, first), extend(lastOptions, last)}
}
