// Package harness runs one trial: a workload on a collector, in this process.
package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// Options is what a trial needs besides its configuration.
type Options struct {
	// Timeout ends a trial that runs longer, warm-up included. 0 is no limit.
	Timeout time.Duration
	// Workloads are added to the built-in ones.
	Workloads []workloads.Workload
	// Java names the JDK for the hotspot engine.
	Java string
	// FullTimeline keeps every pause and collection, however many there are.
	FullTimeline bool
	// ByClass counts the bytes of a capture's classes, which makes its times meaningless.
	ByClass bool
}

const maxWarmup = 1000

// Check refuses a configuration that cannot run, with the cause. It returns the configuration with
// names and values in canonical form, and the workload's defaults filled in.
func Check(cfg results.Config, opts Options) (results.Config, error) {
	name := cmp.Or(cfg.Engine, results.EngineHeaplab)
	cfg.Engine = results.Engine(strings.ToLower(strings.TrimSpace(string(name))))
	if _, err := engine.Find(cfg.Engine); err != nil {
		return cfg, err
	}
	if cfg.Threads < 1 || cfg.Threads > vm.MaxThreads {
		return cfg, fmt.Errorf("threads: %d is out of range: give 1 to %d", cfg.Threads, vm.MaxThreads)
	}
	if cfg.Warmup < 0 || cfg.Warmup > maxWarmup {
		return cfg, fmt.Errorf("warmup: %d is out of range: give 0 to %d", cfg.Warmup, maxWarmup)
	}
	workload, err := workloads.Find(cfg.Workload, opts.Workloads...)
	if err != nil {
		return cfg, err
	}
	cfg.Workload = workload.Name
	cfg.Params, err = workload.Resolve(cfg.Params)
	if err != nil {
		return cfg, err
	}
	cfg.Settings, err = settings.Parse(cfg.Settings)
	if err != nil {
		return cfg, err
	}
	program, err := engine.Prepare(cfg, engine.Options(opts))
	if err != nil {
		return cfg, err
	}
	cfg.Inputs = inputs(cfg.Params)
	if program.Capture != nil {
		cfg.Inputs = map[string]string{engine.WorkloadInput: program.Capture.Digest}
	}
	return engine.Check(cfg, engine.Options(opts))
}

// inputs identifies the file that describes a workload, so that trials from before and after an edit
// do not pass for samples of one thing.
func inputs(params map[string]string) map[string]string {
	contents, err := os.ReadFile(params[engine.FileParam])
	if err != nil {
		return nil // a workload that needs the file has refused already
	}
	return map[string]string{engine.FileParam: fmt.Sprintf("%.10x", sha256.Sum256(contents))}
}

// Run runs a trial. A full heap, a stack overflow, a timeout or a crash is the trial's status; an
// error means that Check refused the configuration, or that ctx ended.
func Run(ctx context.Context, cfg results.Config, opts Options) (results.Trial, error) {
	cfg, err := Check(cfg, opts)
	if err != nil {
		return results.Trial{}, err
	}
	limited := ctx
	if opts.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, opts.Timeout)
		defer cancel()
	}
	trial := results.Trial{Schema: results.Schema, Config: cfg, Machine: describeMachine()}
	chosen, _ := engine.Find(cfg.Engine) // checked
	if err := chosen.Run(limited, &trial, engine.Options(opts)); err != nil {
		return results.Trial{}, err
	}
	if trial.Status == results.Timeout {
		trial.Error = fmt.Sprintf("not finished after %v: raise --timeout, or give it less work", opts.Timeout)
	}
	return trial, ctx.Err()
}
