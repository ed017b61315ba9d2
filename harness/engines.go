package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/goengine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// engine is something that can run a workload.
type engine struct {
	// check is given a configuration whose workload, parameters and settings are canonical. It does
	// the same for the collector.
	check func(results.Config, Options) (results.Config, error)
	// run completes a trial that has its Config and Machine. The end of ctx is a results.Timeout.
	run func(context.Context, *results.Trial, Options) error
}

var engines = map[results.Engine]engine{
	results.EngineHeaplab: {checkNative, runNative},
	results.EngineHotSpot: {checkHotSpot, runHotSpot},
	results.EngineGo:      {checkGo, runGo},
}

// The workloads that exist in Java and in plain Go too.
var portable = []string{"churn", "trees", "cache", "window", "queue"}

func checkPeer(cfg results.Config, groups ...settings.Group) error {
	if !slices.Contains(portable, cfg.Workload) {
		return fmt.Errorf("the %s engine has no %s workload: choose from %s", cfg.Engine, cfg.Workload, strings.Join(portable, ", "))
	}
	return checkSizes(collectors.Info{Groups: groups}, cfg.Settings)
}

func checkHotSpot(cfg results.Config, opts Options) (results.Config, error) {
	cfg.Collector, cfg.JVMFlags = strings.ToLower(strings.TrimSpace(cfg.Collector)), hotspot.Passable(cfg.JVMFlags)
	if err := checkPeer(cfg, settings.GroupGenerations); err != nil {
		return cfg, err
	}
	jdk, err := hotspot.FindJDK(opts.Java, cfg.Collector)
	if err == nil {
		_, _, err = jdk.Flags(cfg)
	}
	return cfg, err
}

func runHotSpot(ctx context.Context, trial *results.Trial, opts Options) error {
	jdk, err := hotspot.FindJDK(opts.Java, trial.Collector)
	if err != nil {
		return err
	}
	trial.Machine.JDK, trial.Machine.GOMAXPROCS = jdk.Version, 0
	trial.Machine.Checked = settings.Verify.In(trial.Settings)
	return runPeer(ctx, trial, opts, jdk.Run)
}

// checkGo keeps only the heap: Go has one collector, and no other setting means anything to it.
func checkGo(cfg results.Config, _ Options) (results.Config, error) {
	kept := settings.Values{}
	if settings.Heap.Given(cfg.Settings) {
		kept[settings.Heap.Name] = cfg.Settings[settings.Heap.Name]
	}
	cfg.Collector, cfg.Settings, cfg.JVMFlags = goengine.Collector, kept, nil
	return cfg, checkPeer(cfg)
}

func runGo(ctx context.Context, trial *results.Trial, opts Options) error {
	return runPeer(ctx, trial, opts, goengine.Run)
}

// runPeer completes a trial with what another engine measured.
func runPeer(ctx context.Context, trial *results.Trial, opts Options, run func(context.Context, results.Config) (results.Trial, error)) error {
	program, err := prepare(trial.Config, opts)
	if err != nil {
		return err
	}
	measured, err := run(ctx, trial.Config)
	if err != nil && ctx.Err() != nil {
		trial.Status = results.Timeout
		return nil
	} else if err != nil {
		return err
	}
	measured.Schema, measured.Config, measured.Machine = trial.Schema, trial.Config, trial.Machine
	if *trial = measured; trial.Status == results.OK {
		trial.Ops = program.Ops
	}
	rankPauses(trial)
	if line := &trial.Timeline; !opts.FullTimeline {
		line.Truncated = line.Truncated || max(len(line.Collections), len(line.Concurrent)) > vm.MaxCollections || len(line.Pauses) > vm.MaxPauses
		line.Collections = line.Collections[:min(len(line.Collections), vm.MaxCollections)]
		line.Concurrent = line.Concurrent[:min(len(line.Concurrent), vm.MaxCollections)]
		line.Pauses = line.Pauses[:min(len(line.Pauses), vm.MaxPauses)]
	}
	return nil
}

func rankPauses(trial *results.Trial) {
	if len(trial.Pauses) == 0 {
		return
	}
	lengths := make([]int64, len(trial.Pauses))
	for i, pause := range trial.Pauses {
		lengths[i] = pause.DurationNs
	}
	slices.Sort(lengths)
	gc := trial.GC
	gc.PauseP50Ns, gc.PauseP90Ns = new(sample.Percentile(lengths, 50)), new(sample.Percentile(lengths, 90))
	gc.PauseP99Ns, gc.PauseMaxNs = new(sample.Percentile(lengths, 99)), new(sample.Percentile(lengths, 100))
}
