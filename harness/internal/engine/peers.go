package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/goengine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// The workloads that exist in Java and in plain Go too.
var portable = []string{"churn", "trees", "cache", "window", "queue"}

func checkPeer(cfg results.Config, groups ...settings.Group) error {
	if !slices.Contains(portable, cfg.Workload) {
		return fmt.Errorf("the %s engine has no %s workload: choose from %s", cfg.Engine, cfg.Workload, strings.Join(portable, ", "))
	}
	return checkSizes(collectors.Info{Groups: groups}, cfg.Settings)
}

// jvm is a real HotSpot JVM.
type jvm struct{}

func (jvm) Facts() Facts {
	return Facts{Name: results.EngineHotSpot, Summary: "A real JVM", Collectors: hotspot.Collectors(), JVM: true}
}

func (jvm) Check(cfg results.Config, opts Options) (results.Config, error) {
	cfg.Collector = strings.ToLower(strings.TrimSpace(cfg.Collector))
	if err := checkPeer(cfg, settings.GroupGenerations); err != nil {
		return cfg, err
	}
	jdk, err := hotspot.FindJDK(opts.Java, cfg.Collector)
	if err != nil {
		return cfg, err
	}
	return jdk.Check(cfg)
}

func (jvm) Run(ctx context.Context, trial *results.Trial, opts Options) error {
	jdk, err := hotspot.FindJDK(opts.Java, trial.Collector)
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
	return Facts{Name: results.EngineGo, Summary: "Go's own collector", OwnCollector: true, SoftHeap: true}
}

// Check keeps only the heap: no other setting means anything to Go.
func (goRuntime) Check(cfg results.Config, _ Options) (results.Config, error) {
	kept := settings.Values{}
	if settings.Heap.Given(cfg.Settings) {
		kept[settings.Heap.Name] = cfg.Settings[settings.Heap.Name]
	}
	cfg.Collector, cfg.Settings, cfg.JVMFlags = goengine.Collector, kept, nil
	return cfg, checkPeer(cfg)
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
