package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/goengine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// The workloads that exist in plain Go too, and those that exist in Java.
var (
	inGo   = []string{"churn", "trees", "cache", "window", "queue"}
	inJava = append(slices.Clip(inGo), "server")
)

func checkPeer(cfg results.Config, has []string, groups ...settings.Group) error {
	if !slices.Contains(has, cfg.Workload) {
		return fmt.Errorf("the %s engine has no %s workload: choose from %s",
			cfg.Engine, cfg.Workload, strings.Join(has, ", "))
	}
	return checkSizes(collectors.Info{Groups: groups}, cfg.Settings)
}

// jvm is a real HotSpot JVM.
type jvm struct{}

func (jvm) Facts() Facts {
	return Facts{Name: results.EngineHotSpot, Collectors: hotspot.Collectors(), JVM: true}
}

func (jvm) Check(cfg results.Config, opts Options) (results.Config, error) {
	if err := checkPeer(cfg, inJava, settings.GroupGenerations); err != nil {
		return cfg, err
	}
	cfg.JVMFlags = hotspot.FlagSet{Unmodelled: cfg.JVMFlags}.Steering()
	_, err := hotspot.JDKFor(opts.Java, cfg)
	return cfg, err
}

func (jvm) Run(ctx context.Context, trial *results.Trial, opts Options) error {
	jdk, err := hotspot.JDKFor(opts.Java, trial.Config)
	if err != nil {
		return err
	}
	trial.Machine.JDK, trial.Machine.GOMAXPROCS = jdk.Version, 0
	trial.Machine.Checked = settings.Verify.In(trial.Settings)
	return runPeer(ctx, trial, opts, jdk.Run)
}

// goRuntime is Go's own collector.
type goRuntime struct{}

func (goRuntime) Facts() Facts {
	return Facts{Name: results.EngineGo, OwnCollector: true, SoftHeap: true}
}

// Check keeps only the size of the heap: no other setting means anything to Go. The default collector
// stands for none, since callers fill it in for any engine.
func (goRuntime) Check(cfg results.Config, _ Options) (results.Config, error) {
	if !slices.Contains([]string{"", DefaultCollector, goengine.Collector}, cfg.Collector) {
		return cfg, fmt.Errorf("the %s engine has no %.80s collector, only its own: name none",
			cfg.Engine, cfg.Collector)
	}
	kept := settings.Values{}
	if settings.Heap.Given(cfg.Settings) {
		kept[settings.Heap.Name] = cfg.Settings[settings.Heap.Name]
	} else if settings.MaxRAM.Given(cfg.Settings) {
		kept[settings.Heap.Name] = settings.Heap.Format(policy.HeapBytes(cfg.Settings))
	}
	cfg.Collector, cfg.Settings, cfg.JVMFlags = goengine.Collector, kept, nil
	return cfg, checkPeer(cfg, inGo)
}

func (goRuntime) Run(ctx context.Context, trial *results.Trial, opts Options) error {
	return runPeer(ctx, trial, opts, goengine.Run)
}

type measurer func(context.Context, results.Config) (results.Trial, error)

// runPeer completes a trial with what another engine measured.
func runPeer(ctx context.Context, trial *results.Trial, opts Options, run measurer) error {
	program, err := Prepare(trial.Config, opts)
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
	*trial = measured
	if trial.Status == results.OK {
		trial.Ops = program.Ops
	}
	rankPauses(trial)
	if !opts.FullTimeline {
		line := &trial.Timeline
		line.Collections = shorten(line.Collections, vm.MaxCollections, &line.Truncated)
		line.Concurrent = shorten(line.Concurrent, vm.MaxCollections, &line.Truncated)
		line.Pauses = shorten(line.Pauses, vm.MaxPauses, &line.Truncated)
	}
	return nil
}

func shorten[T any](list []T, most int, truncated *bool) []T {
	if len(list) <= most {
		return list
	}
	*truncated = true
	return list[:most]
}

func rankPauses(trial *results.Trial) {
	if len(trial.Pauses) == 0 {
		return
	}
	var sums tally.Sums
	for _, pause := range trial.Pauses {
		sums.Pauses = append(sums.Pauses, pause.DurationNs)
	}
	gc, ranked := trial.GC, sums.GC(tally.Has{})
	gc.PauseP50Ns, gc.PauseP90Ns = ranked.PauseP50Ns, ranked.PauseP90Ns
	gc.PauseP99Ns, gc.PauseMaxNs = ranked.PauseP99Ns, ranked.PauseMaxNs
}
