package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// sampleInterval bounds what is missed of a JVM's last moments.
const sampleInterval = 10 * time.Millisecond

// A run is one execution of a program.
type run struct {
	Program
	Options
	guard  *guard
	dir    string
	output *output
	// observing holds the flags that each variable adds for the reports and the logs.
	observing [][]string

	app, load *process
	jvms      []*tracked
	watchers  sync.WaitGroup
}

func (r *run) execute(ctx context.Context, args, env []string) (Outcome, error) {
	working, finish := context.WithCancel(ctx)
	r.app, r.load = start(args, env, r.Input, r.output), &process{}
	r.guard.protect(r.targets())
	took, failure := r.await(working)
	finish()
	r.watchers.Wait()
	if len(r.jvms) == 0 && failure == nil {
		const jvmStart = 300 * time.Millisecond // a script may have put one in the background just now
		time.Sleep(jvmStart)
	}
	r.sample(working)
	outcome := Outcome{Took: took, Failure: failure, JVMs: r.measured()}
	if failure == nil && r.app.ended() && r.inBackground(outcome) {
		outcome.Failure = errors.New("it ended while its JVM ran on in the background: keep the JVM in the " +
			"foreground, with no daemon")
	}
	r.stop()
	r.account(outcome.JVMs)
	for _, jvm := range outcome.JVMs {
		r.output.scan([]byte(jvm.Output))
	}
	outcome.Failure = r.explain(outcome)
	return outcome, ctx.Err()
}

// await returns how long the work took, or how it failed.
func (r *run) await(ctx context.Context) (took time.Duration, failure error) {
	after := func(d time.Duration, when bool) <-chan time.Time {
		if !when {
			return nil
		}
		return time.After(d)
	}
	began, timed := time.Now(), r.RunFor > 0
	loadDue, over := after(r.LoadAfter, r.Load != nil), after(r.RunFor, timed)
	hung := after(r.Timeout, r.Timeout > 0 && !timed)
	ticks := time.NewTicker(sampleInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			r.sample(ctx)
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-hung:
			return 0, fmt.Errorf("%w after %v", ErrHung, r.Timeout.Round(100*time.Millisecond))
		case <-loadDue:
			r.load, began = start(r.Load, nil, nil, r.output), time.Now()
			r.guard.protect(r.targets())
		case <-over:
			return time.Since(began), nil
		case <-r.load.done:
			if r.load.err != nil {
				return 0, fmt.Errorf("the load failed: %w", r.load.err)
			}
			return time.Since(began), nil
		case <-r.app.done:
			if r.app.err == nil && (timed || r.Load != nil) {
				return 0, errors.New("it ended before the run was over: keep a server in the foreground")
			}
			return time.Since(began), r.app.err
		}
	}
}

func (r *run) inBackground(o Outcome) bool {
	return len(o.JVMs) > 0 && slices.ContainsFunc(r.jvms, func(j *tracked) bool {
		return j.PID == o.Worker().PID && j.running()
	})
}

// explain returns a run's failure with the cause that its output shows.
func (r *run) explain(o Outcome) error {
	switch {
	case r.output.outOfMemory:
		return ErrOutOfMemory
	case errors.Is(o.Failure, ErrHung):
		return o.Failure
	case o.Failure != nil && r.output.cause() != "":
		return fmt.Errorf("%w (%s)", o.Failure, r.output.cause())
	case o.Failure == nil && len(o.JVMs) == 0:
		return fmt.Errorf("it started no HotSpot JVM on this machine, or passed neither %s nor %s on to it",
			firstOptions, lastOptions)
	}
	return o.Failure
}

// targets returns what must not outlive the run: the two process groups, as negative numbers, and the
// JVMs, which may have left them.
func (r *run) targets() (targets []int) {
	for _, p := range []*process{r.app, r.load} {
		if p.pid != 0 {
			targets = append(targets, -p.pid)
		}
	}
	for _, j := range r.jvms {
		if j.running() {
			targets = append(targets, j.PID)
		}
	}
	return targets
}

// stop gives a server time to free its port and its files.
func (r *run) stop() {
	const grace = 10 * time.Second
	end(r.targets(), grace)
	r.guard.protect(nil)
	r.load.wait()
	r.app.wait()
}
