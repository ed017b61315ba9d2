package suite

import (
	"context"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/results"
)

// These stay until their callers use package runner.
var (
	ServeChild = runner.ServeChild
	DefaultDir = runner.DefaultDir
	NewDir     = runner.NewDir
	Finish     = runner.Finish
)

type Runner struct {
	Options harness.Options
	*runner.Runner
}

func Open(dir string, opts harness.Options) (*Runner, []string, error) {
	r, err := runner.Open(dir, opts)
	if err != nil {
		return nil, nil, err
	}
	return &Runner{opts, r}, r.Warnings, nil
}

func (r *Runner) Run(ctx context.Context, cfg results.Config, plan results.Plan) (results.Trial, bool, error) {
	t, err := r.Runner.Run(ctx, runner.Job{Config: cfg, Plan: plan, Timeout: r.Options.Timeout})
	return t, false, err
}
