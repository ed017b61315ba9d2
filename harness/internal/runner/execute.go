package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const (
	defaultTimeout = 10 * time.Minute
	// A child reports its own timeout. One that is still there this much later is killed.
	timeoutGrace = 2 * time.Second
	// The checks take this much longer to name a thread that never polls.
	checksGrace = 5 * time.Second
	// A scheduler signals a whole job, and the child may go first. Its death counts as a crash only
	// if this process has not been told to stop this much later.
	signalGrace = 250 * time.Millisecond
)

// Refusal is an error in what was asked for, as opposed to a failure to do it.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Timeout returns the limit of a trial that runs with these options.
func Timeout(opts harness.Options) time.Duration { return cmp.Or(opts.Timeout, defaultTimeout) }

// Execute runs one trial in a fresh process of this program; see ServeChild. A process that hangs
// or dies gives a trial with that status. Bad input gives a Refusal.
func Execute(ctx context.Context, cfg results.Config, opts harness.Options) (results.Trial, error) {
	planned := cfg.Inputs
	cfg, err := harness.Check(cfg, opts)
	if err != nil {
		return results.Trial{}, Refusal{err}
	}
	for name, digest := range planned {
		if cfg.Inputs[name] != digest {
			return results.Trial{}, Refusal{fmt.Errorf("%s changed while its trials ran: start again",
				cmp.Or(cfg.Params[name], cfg.Workload))}
		}
	}
	program, err := ownProgram()
	if err != nil {
		return results.Trial{}, err
	}
	req := request{Config: cfg, Options: opts}
	req.Timeout = Timeout(opts)
	grace := timeoutGrace
	if settings.Verify.In(cfg.Settings) {
		grace += checksGrace
	}
	limited, cancel := context.WithTimeout(ctx, max(req.Timeout, req.Timeout+grace))
	defer cancel()

	var stdout bytes.Buffer
	var stderr lastWords
	child := exec.CommandContext(limited, program)
	child.Args[0] = os.Args[0]
	child.Env = append(os.Environ(), childVariable+"=1")
	child.Stdout, child.Stderr = &stdout, &stderr
	child.SysProcAttr = OwnGroup()
	lifeline, err := child.StdinPipe()
	if err != nil {
		return results.Trial{}, err
	}
	child.Cancel, child.WaitDelay = lifeline.Close, 5*cleanupTime
	if err := child.Start(); err != nil {
		return results.Trial{}, fmt.Errorf("cannot start a process for the trial: %w", err)
	}
	json.NewEncoder(lifeline).Encode(req) // if this fails the child has died, which Wait tells
	exit := child.Wait()

	var answer response
	output := bytes.TrimSpace(stdout.Bytes())
	if json.Unmarshal(output[bytes.LastIndexByte(output, '\n')+1:], &answer) == nil {
		if answer.Trial != nil {
			return *answer.Trial, nil
		}
		if answer.Refusal != "" {
			return results.Trial{}, Refusal{errors.New(answer.Refusal)}
		}
	}
	EndGroup(child.Process.Pid) // a JVM may have outlived it
	timedOut := limited.Err() != nil
	select {
	case <-ctx.Done():
		return results.Trial{}, ctx.Err()
	case <-time.After(signalGrace):
	}
	if timedOut {
		return Failed(cfg, results.Timeout, fmt.Sprintf("killed after the timeout of %v", req.Timeout)), nil
	}
	cause := fmt.Sprintf("the trial's process ended without a result (%v)", cmp.Or(exit, errors.New("exit status 0")))
	return Failed(cfg, results.Crash, cause+stderr.cause()), nil
}

// Failed returns the record of a trial that left none of its own.
func Failed(cfg results.Config, status results.Status, cause string) results.Trial {
	return results.Trial{Schema: results.Schema, Status: status, Error: cause, Config: cfg, Machine: harness.Machine()}
}

// Go follows these lines with stack traces.
var fatalLine = regexp.MustCompile(`^(panic:|fatal error:|SIG)`)

// lastWords keeps the line of a child's standard error that best explains its death.
type lastWords struct {
	line, best []byte
	fatal      bool
}

func (w *lastWords) Write(p []byte) (int, error) {
	const maxLine = 300
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part[:min(len(part), maxLine-len(w.line))]...)
		if part[len(part)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *lastWords) endLine() {
	if line := bytes.TrimSpace(w.line); len(line) > 0 && !w.fatal {
		w.best = append(w.best[:0], line...)
		w.fatal = fatalLine.Match(line)
	}
	w.line = w.line[:0]
}

func (w *lastWords) cause() string {
	w.endLine()
	return strings.TrimSuffix(": "+string(w.best), ": ")
}
