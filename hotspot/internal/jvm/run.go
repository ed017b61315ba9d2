package jvm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// Agreed with Reference.java.
const (
	logFile           = "gc.log"
	exitOutOfMemory   = 71
	exitStackOverflow = 72
)

// Flags returns the JVM flags of a trial, apart from logging, and those left out because this JDK
// would refuse them.
func (j JDK) Flags(cfg results.Config) (flags, dropped []string, err error) {
	// Where heaplab's defaults are not HotSpot's, they are passed on, so that both do the same.
	v := settings.Values{}
	for _, info := range []*settings.Info{settings.Stack.Info, settings.PreTouch.Info, settings.HugePages.Info} {
		v[info.Name] = info.Default
	}
	if !policy.SizedByRAM(cfg.Settings) {
		v[settings.Heap.Name] = settings.Heap.Format(policy.HeapBytes(cfg.Settings))
	}
	v = v.With(cfg.Settings)
	if runtime.GOOS != "linux" || !settings.HugePages.Given(cfg.Settings) && hugePagesResize(cfg.Collector, v) {
		delete(v, settings.HugePages.Name)
	}
	options := jvmflags.Options{Collector: cfg.Collector, Settings: v, Unmodelled: cfg.JVMFlags}
	options.Unmodelled = options.Steering()
	if settings.Verify.In(v) {
		options.Unmodelled = append(options.Unmodelled, "-XX:+VerifyBeforeGC", "-XX:+VerifyAfterGC")
	}
	return options.Args(j.Release)
}

// hugePagesResize reports whether huge pages would change what a trial counts. Parallel rounds its spaces to
// whole pages, which moves a survivor space of a few pages by a large share.
func hugePagesResize(collector string, v settings.Values) bool {
	const page, few = 2 * units.MiB, 4
	sizes, _ := policy.ParallelSizes(v)
	return family.Named(collector).Layout == family.AdaptiveSpaces && sizes.Survivor < few*page && sizes.Survivor%page != 0
}

func (j JDK) logging() []string {
	if j.Release == 8 {
		return []string{"-Xloggc:" + logFile, "-XX:+PrintGCDetails", "-XX:+PrintTenuringDistribution",
			"-XX:+PrintTLAB", "-XX:+PrintGCApplicationStoppedTime"}
	}
	const topics = "gc*,gc+age=trace,gc+tlab=debug,safepoint"
	return []string{"-Xlog:" + topics + ":file=" + logFile + ":uptimenanos,level,tags:filecount=0"}
}

// Run runs a trial whose parameters are all given as whole numbers. Whatever goes wrong in the
// JVM is the trial's status; the error is for flags that it cannot take, and for a done ctx. The
// percentiles of the pauses are the log's, which leave out the time to reach them.
func (j JDK) Run(ctx context.Context, cfg results.Config) (results.Trial, error) {
	args, dropped, err := j.Flags(cfg)
	if err != nil {
		return results.Trial{}, err
	}
	trial, err := j.run(ctx, cfg, args)
	if ctx.Err() != nil {
		return results.Trial{}, ctx.Err()
	}
	if err != nil {
		trial = results.Trial{Status: results.Crash, Error: err.Error()}
	}
	if len(dropped) > 0 {
		trial.Warnings = append(trial.Warnings,
			fmt.Sprintf("left out on JDK %d: %s", j.Release, jvmflags.Join(dropped)))
	}
	trial.Machine.JDK = j.Version
	return trial, nil
}

func (j JDK) run(ctx context.Context, cfg results.Config, args []string) (results.Trial, error) {
	dir, err := os.MkdirTemp("", "heaplab-jvm")
	if err != nil {
		return results.Trial{}, err
	}
	defer os.RemoveAll(dir)
	classes, err := j.classes(ctx, dir)
	if err != nil {
		return results.Trial{}, err
	}
	args = slices.Concat(args, j.logging(), []string{"-cp", classes, "Reference", cfg.Workload,
		fmt.Sprint("threads=", cfg.Threads), fmt.Sprint("seed=", cfg.Seed), fmt.Sprint("warmup=", cfg.Warmup)})
	if cfg.Steady {
		args = append(args, "steady=1")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Params)) {
		args = append(args, name+"="+cfg.Params[name])
	}
	java := command(ctx, j.Java, args...)
	java.Dir = dir
	output, exit := java.CombinedOutput()
	log, _ := os.ReadFile(filepath.Join(dir, logFile)) // a missing one reads as empty, which is refused
	code := 0
	if exited, ok := errors.AsType[*exec.ExitError](exit); ok {
		code = exited.ExitCode()
	}
	var trial results.Trial
	switch {
	case exit == nil:
		return record(cfg, output, log)
	case code == exitStackOverflow:
		trial.Status, trial.Error = results.StackOverflow, "java.lang.StackOverflowError: raise --stack"
	case code == exitOutOfMemory || bytes.Contains(output, []byte("OutOfMemoryError")): // Epsilon exits by itself
		trial.Status, trial.Error = results.OutOfMemory, "java.lang.OutOfMemoryError: raise --heap"
	default:
		return trial, fmt.Errorf("JDK %s failed: %s", j.Version, cause(output, exit))
	}
	if read, err := gclog.Read(bytes.NewReader(log), gclog.Options{AfterLastSystemGC: true}); err == nil {
		trial.GC, trial.Timeline = read.Trial.GC, read.Trial.Timeline
	}
	return trial, nil
}
