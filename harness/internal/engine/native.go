package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// abortGrace is how long threads get to notice that a trial is over.
const abortGrace = 5 * time.Second

// native is heaplab's own heap.
type native struct{}

func (native) Facts() Facts {
	facts := Facts{Name: results.EngineHeaplab}
	for _, info := range collectors.All() {
		facts.Collectors = append(facts.Collectors, info.Name)
	}
	return facts
}

func (native) Check(cfg results.Config, _ Options) (results.Config, error) {
	info, err := collectors.Find(cfg.Collector)
	if err != nil {
		return cfg, err
	}
	cfg.Collector = info.Name
	if err := checkSizes(info, cfg.Settings); err != nil {
		return cfg, err
	}
	if info.Validate != nil {
		err = info.Validate(cfg.Settings)
	}
	return cfg, err
}

func checkSizes(info collectors.Info, v settings.Values) error {
	size := policy.HeapBytes(v)
	if size > heap.MaxBytes {
		return fmt.Errorf("heap: %s is too large: 32-bit references reach just under 32 GiB, so give at most %s",
			units.Size(size), units.ExactSize(heap.MaxBytes))
	}
	if memory := host.TotalMemory(); memory > 0 && size > memory {
		return fmt.Errorf("heap: %s is more than this machine's memory of %s", units.Size(size), units.Size(memory))
	}
	// HotSpot shrinks a young generation as large as the heap, and so do we. A larger one is a mistake.
	if young := settings.Young.In(v); info.Obeys(settings.GroupGenerations) && young > size {
		return fmt.Errorf("young: %s is larger than the heap of %s: lower --young, or raise --heap",
			units.Size(young), units.Size(size))
	}
	tlab, least := settings.TLABSize.In(v), settings.MinTLABSize.In(v)
	switch {
	case tlab > size:
		return fmt.Errorf("tlab-size: %s is larger than the heap of %s", units.Size(tlab), units.Size(size))
	case tlab > 0 && tlab < least:
		return fmt.Errorf("tlab-size: %s is below min-tlab-size, which is %s", units.Size(tlab), units.Size(least))
	case tlab > 0 && settings.TLABPercent.In(v) > 0:
		return errors.New("tlab-size and tlab-percent both size the TLABs: give only one")
	}
	return nil
}

// CapturedJDK returns the release whose rules size a capture's heap unless another is named: the one that
// the program ran on. It is 0 for other workloads, and for a collector that later JDKs lack.
func CapturedJDK(cfg results.Config, opts Options) int {
	workload, _ := workloads.Find(cfg.Workload, opts.Workloads...) // Check reports what is wrong
	if !workload.Captured || (hotspot.FlagSet{Collector: cfg.Collector}).UsualJDK() == int(policy.JDK8) {
		return 0
	}
	params, _ := workload.Resolve(nil)
	program, _ := workload.Prepare(workloads.Setup{Threads: 1, Params: params})
	if program.Capture == nil {
		return 0
	}
	return program.Capture.JDK
}

type watcherKey struct{}

// WithWatcher has the trials that run in this process, on heaplab's own heap, followed for a replay.
func WithWatcher(ctx context.Context, watcher func(*vm.Runtime) vm.Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

func (native) Run(ctx context.Context, trial *results.Trial, opts Options) error {
	info, err := collectors.Find(trial.Collector)
	if err != nil {
		return err
	}
	if passed, err := checkWorkload(ctx, trial, opts); !passed {
		return err
	}
	workload, _ := workloads.Find(trial.Workload, opts.Workloads...) // checked
	options := vm.Options{Settings: trial.Settings, FullTimeline: opts.FullTimeline, WholeJVM: workload.Captured}
	if jdk := CapturedJDK(trial.Config, opts); jdk != 0 {
		options.Settings = settings.Values{settings.JDK.Name: strconv.Itoa(jdk)}.With(trial.Settings)
	}
	if settings.Verify.In(trial.Settings) {
		options.Verifier, options.Chaos.Poison, trial.Machine.Checked = verify.New, true, true
	}
	if watcher, ok := ctx.Value(watcherKey{}).(func(*vm.Runtime) vm.Watcher); ok {
		options.Watcher = watcher
		trial.Machine.Checked = true
	}
	var classes *census
	if opts.ByClass {
		if options.Watcher != nil {
			return errors.New("--by-class and --replay each look through the heap: give one of them")
		}
		classes, trial.Machine.Checked = &census{promotes: info.Obeys(settings.GroupGenerations)}, true
		options.Watcher = classes.watch
	}
	rt, err := vm.New(info, options)
	if failure, ok := errors.AsType[*vm.Failure](err); ok {
		trial.Status, trial.Error = failure.Status, failure.Cause
		return nil
	} else if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { rt.Abort(&vm.Failure{Status: results.Timeout}) })()

	measured := *trial
	ended := make(chan error, 1)
	go func() {
		defer func() { ended <- err }()
		defer rt.Close()
		err = measure(rt, &measured, opts, classes)
	}()
	select {
	case err := <-ended:
		*trial = measured
		return err
	case <-rt.Done():
	}
	select {
	case err := <-ended:
		*trial = measured
		return err
	case <-time.After(abortGrace):
		// A workload that never polls cannot be stopped. It keeps its heap until the process ends.
		trial.Status, trial.Error = rt.Failure().Status, rt.Failure().Cause
		return nil
	}
}

// measure counts by class too, unless classes is nil.
func measure(rt *vm.Runtime, trial *results.Trial, opts Options, classes *census) error {
	for run := 0; ; run++ {
		program, err := Prepare(trial.Config, opts)
		if err != nil {
			return err
		}
		if classes != nil {
			classes.follow(program.Capture)
		}
		collections := goCollections()
		rt.StartRun(run > 0)
		if trial.Steady {
			rt.RecordFromSteady(trial.Threads)
		}
		checksum := RunThreads(rt, program, trial.Threads)
		if run < trial.Warmup && rt.Failure() == nil {
			continue
		}
		rt.Report(trial)
		trial.Machine.GoCollections = goCollections() - collections
		if trial.Status == results.OK {
			trial.Checksum, trial.Ops = strconv.FormatUint(checksum, 10), program.Ops
			if program.Latency != nil {
				trial.Latency = program.Latency()
			}
			if program.Capture != nil {
				trial.Replay = program.Capture.Cost()
			}
		}
		if classes != nil {
			trial.Classes = classes.heaviest()
		}
		return nil
	}
}

// RunThreads runs a program to its end, and returns its checksum.
func RunThreads(rt *vm.Runtime, program workloads.Program, threads int) uint64 {
	var checksum atomic.Uint64
	var group errgroup.Group
	for thread := range threads {
		group.Go(func() error {
			mutator.Run(rt, thread, func(m *mutator.Mutator) { checksum.Add(program.Thread(m, thread)) })
			return nil
		})
	}
	_ = group.Wait() // a thread's failure is the runtime's
	return checksum.Load()
}

func goCollections() int64 {
	var stats debug.GCStats
	debug.ReadGCStats(&stats)
	return stats.NumGC
}
