// Package harness runs one trial: a workload on a collector, in this process.
package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/suggest"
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
}

const maxWarmup = 1000

// Check refuses a configuration that cannot run, with the cause. It returns the configuration with
// names and values in canonical form, and the workload's defaults filled in.
func Check(cfg results.Config, opts Options) (results.Config, error) {
	cfg.Engine = results.Engine(strings.ToLower(strings.TrimSpace(string(cmp.Or(cfg.Engine, results.EngineHeaplab)))))
	engine, known := engines[cfg.Engine]
	if !known {
		var names []string
		for name := range engines {
			names = append(names, string(name))
		}
		slices.Sort(names)
		return cfg, suggest.Unknown("engine", string(cfg.Engine), names)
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
	if cfg.Params, err = workload.Resolve(cfg.Params); err != nil {
		return cfg, err
	}
	if cfg.Settings, err = settings.Parse(cfg.Settings); err != nil {
		return cfg, err
	}
	if _, err := prepare(cfg, opts); err != nil {
		return cfg, err
	}
	return engine.check(cfg, opts)
}

func prepare(cfg results.Config, opts Options) (workloads.Program, error) {
	workload, err := workloads.Find(cfg.Workload, opts.Workloads...)
	if err != nil {
		return workloads.Program{}, err
	}
	return workload.Prepare(workloads.Setup{Threads: cfg.Threads, Seed: cfg.Seed, Params: cfg.Params})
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
	if err := engines[cfg.Engine].run(limited, &trial, opts); err != nil {
		return results.Trial{}, err
	}
	if trial.Status == results.Timeout {
		trial.Error = fmt.Sprintf("not finished after %v: raise --timeout, or give it less work", opts.Timeout)
	}
	return trial, ctx.Err()
}
