package tune

import (
	"context"
	"errors"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/results"
)

// clock runs trials and charges them to the budget, stored ones at the time that they once took.
type clock struct {
	// available is the part of the budget that is for trials.
	available, spent time.Duration
	trials           int
	// err is why no more trials can run, unless that is the budget.
	err error

	caller, ctx context.Context
	stop        context.CancelFunc
	runner      *runner.Runner
	observer    runner.Observer
}

func newClock(ctx context.Context, r *runner.Runner, budget time.Duration, observer runner.Observer) *clock {
	limit := budget - min(budget/5, time.Second) // the rest is for drawing the report
	c := &clock{available: limit - limit/30, caller: ctx, runner: r, observer: observer}
	c.ctx, c.stop = context.WithTimeout(ctx, limit) // in case a trial takes far longer than expected
	return c
}

func (c *clock) left() time.Duration { return c.available - c.spent }

// run returns a job's trial in a stage and round, or false if the budget or an error ended it.
func (c *clock) run(job runner.Job, stage string, round int) (results.Trial, bool) {
	if c.err != nil {
		return results.Trial{}, false
	}
	c.observer.Show(runner.Progress{Doing: stage, Share: c.spent.Seconds() / c.available.Seconds()})
	job.Plan = results.Plan{Suite: "tune", Variant: stage, Round: round}
	trial, err := c.runner.Run(c.ctx, job)
	switch {
	case err == nil:
		c.spent += elapsed(trial)
		c.trials++
	case c.caller.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		c.spent = max(c.spent, c.available)
	default:
		c.err = err
	}
	return trial, err == nil
}

func elapsed(t results.Trial) time.Duration { return time.Duration(t.Plan.ElapsedNs) }
