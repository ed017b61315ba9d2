package engine

import (
	"context"
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// checkWorkload looks for mistakes in a user's own workload, if the trial is to be verified. One that
// it finds becomes the trial's status. Running out of room is for the collector under trial to report.
func checkWorkload(ctx context.Context, trial *results.Trial, opts Options) (passed bool, _ error) {
	own := slices.ContainsFunc(opts.Workloads, func(w workloads.Workload) bool { return w.Name == trial.Workload })
	if !own || !settings.Verify.In(trial.Settings) {
		return true, nil
	}
	program, err := Prepare(trial.Config, opts)
	if err != nil {
		return false, err
	}
	threads := trial.Threads
	failure := verify.Workload(ctx, trial.Settings, func(rt *vm.Runtime) { RunThreads(rt, program, threads) })
	if failure == nil || failure.Status != results.Crash && failure.Status != results.Timeout {
		return true, nil
	}
	trial.Status, trial.Error, trial.Machine.Checked = failure.Status, failure.Cause, true
	return false, nil
}
