package tune

import (
	"context"
	"errors"
	"time"

	"github.com/heaplab/heaplab/harness/internal/suite"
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
	runner      *suite.Runner
	progress    func(time.Duration, string)
}

func newClock(ctx context.Context, runner *suite.Runner, budget time.Duration, progress func(time.Duration, string)) *clock {
	limit := budget - min(budget/5, time.Second) // the rest is for drawing the report
	c := &clock{available: limit - limit/30, caller: ctx, runner: runner, progress: progress}
	c.ctx, c.stop = context.WithTimeout(ctx, limit) // in case a trial takes far longer than expected
	return c
}

func (c *clock) left() time.Duration { return c.available - c.spent }

// run returns a trial, or false if the budget or an error ended it. A timeout of 0 is the user's.
func (c *clock) run(stage string, cfg results.Config, round int, timeout time.Duration) (results.Trial, bool) {
	if c.err != nil {
		return results.Trial{}, false
	}
	c.progress(c.spent, stage)
	usual := c.runner.Options.Timeout
	if timeout != 0 && (usual == 0 || timeout < usual) {
		c.runner.Options.Timeout = timeout
		defer func() { c.runner.Options.Timeout = usual }()
	}
	trial, _, err := c.runner.Run(c.ctx, cfg, results.Plan{Suite: "tune", Variant: stage, Round: round})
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
