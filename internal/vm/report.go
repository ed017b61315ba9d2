package vm

import (
	"maps"
	"slices"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// Report fills in everything that the runtime measured. No mutator may be alive.
func (rt *Runtime) Report(trial *results.Trial) {
	rt.quietly(func() {
		r := &rt.recorder
		trial.WallNs = r.since(host.Now())
		trial.CPUNs = new(int64(host.ProcessCPU() - r.startCPU))
		trial.Timeline = r.timeline
		trial.Heap = rt.heapFigures()
		trial.GC = rt.gcFigures()
		trial.Contention = rt.contentionFigures()
		trial.Safepoint = r.sums.Safepoint()
		hasTLABs := rt.info.Obeys(settings.GroupTLAB)
		if hasTLABs {
			trial.TLAB = new(r.tlab)
		}
		for _, id := range slices.Sorted(maps.Keys(r.families)) {
			family := *r.families[id]
			if !hasTLABs {
				family.TLAB = nil
			}
			trial.AllocatedBytes += family.AllocatedBytes
			trial.Mutators = append(trial.Mutators, family)
		}
		if failure := rt.Failure(); failure != nil && failure.Status == results.Crash {
			return // the collector's state cannot be trusted
		}
		if rt.watcher != nil {
			rt.watcher.End()
			rt.watcher = nil // a concurrent cycle may go on until Close
		}
		trial.Heap.EndUsedBytes = new(rt.Collector.Usage().UsedBytes)
		if reporter, ok := rt.Collector.(Reporter); ok {
			reporter.Report(trial)
		}
	})
	if rt.steady != nil && !rt.steady.reached && rt.Failure() == nil {
		trial.Warnings = append(trial.Warnings, "the workload does not mark the end of its set-up, so all of it was timed")
	}
	trial.Status = results.OK
	if failure := rt.Failure(); failure != nil {
		trial.Status, trial.Error = failure.Status, failure.Cause
	}
}

func (rt *Runtime) heapFigures() *results.Heap {
	figures := &results.Heap{
		TotalBytes:     rt.recorder.first.CommittedBytes,
		MaxBytes:       new(rt.MaxBytes),
		EndTotalBytes:  new(rt.CommittedBytes()),
		SideTableBytes: new(rt.tableBytes()),
	}
	if first := rt.recorder.first; rt.info.Obeys(settings.GroupGenerations) {
		figures.EdenBytes = new(first.Eden.CapacityBytes)
		figures.SurvivorBytes = new(first.Survivor.CapacityBytes)
		figures.OldBytes = new(first.Old.CapacityBytes)
	}
	return figures
}

func (rt *Runtime) gcFigures() *results.GC {
	r := &rt.recorder
	traits := rt.info.Traits
	gc := r.sums.GC(tally.Has{
		Generations: rt.info.Obeys(settings.GroupGenerations) || r.sums.Count(results.Young) > 0,
		Mixed:       traits.Mixed || r.sums.Count(results.Mixed) > 0,
		Cycles:      traits.Concurrent || r.sums.Cycles > 0,
	})
	gc.PauseCPUNs = new(int64(r.pauseCPU))
	if !traits.NeverCollects {
		gc.TracedBytes = new(rt.traced.Load())
	}
	if traits.Moving != Never || r.copied > 0 {
		gc.CopiedBytes = new(r.copied)
	}
	if traits.Concurrent || r.concurrentCPU > 0 || r.counters.Stalls > 0 {
		gc.ConcurrentCPUNs = new(int64(r.concurrentCPU))
		gc.Stalls, gc.StallNs = new(r.counters.Stalls), new(int64(r.counters.StallTime))
	}
	if rt.barrier.Store >= CardFilter || r.counters.BarrierSlows > 0 {
		gc.BarrierSlowPaths = new(r.counters.BarrierSlows)
	}
	return gc
}

func (rt *Runtime) contentionFigures() *results.Contention {
	shared := rt.recorder.counters.Shared
	figures := new(results.Contention)
	byCAS := rt.info.Obeys(settings.GroupBump) && settings.Allocator.In(rt.Settings) == "cas"
	if byCAS || shared.CASAttempts > 0 {
		figures.CASAttempts, figures.CASFailures = new(shared.CASAttempts), new(shared.CASFailures)
	}
	if !byCAS || shared.Locks > 0 {
		figures.LockAcquisitions, figures.LockWaitNs = new(shared.Locks), new(int64(shared.LockWait))
	}
	return figures
}
