package vm

import (
	"maps"
	"slices"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Report fills in everything that the runtime measured. No mutator may be alive.
func (rt *Runtime) Report(trial *results.Trial) {
	rt.quietly(func() {
		r := &rt.recorder
		trial.WallNs, trial.CPUNs = r.since(host.Now()), new(int64(host.ProcessCPU()-r.startCPU))
		trial.Timeline = r.timeline
		slices.Sort(r.pauses)
		slices.Sort(r.reaches)
		trial.Heap, trial.GC, trial.Contention = rt.heapFigures(), rt.gcFigures(), rt.contentionFigures()
		if len(r.reaches) > 0 {
			trial.Safepoint = &results.Safepoint{Count: int64(len(r.reaches)),
				ReachP50Ns: *rank(r.reaches, 50), ReachP99Ns: *rank(r.reaches, 99), ReachMaxNs: *rank(r.reaches, 100)}
		}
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

// rank returns a nearest-rank percentile of sorted values, or nil if there are none.
func rank(sorted []int64, percent float64) *int64 {
	if len(sorted) == 0 {
		return nil
	}
	return new(sample.Percentile(sorted, percent))
}

func (rt *Runtime) heapFigures() *results.Heap {
	figures := &results.Heap{
		TotalBytes:     rt.recorder.first.CommittedBytes,
		MaxBytes:       new(rt.Span.Bytes()),
		EndTotalBytes:  new(rt.CommittedBytes()),
		SideTableBytes: new(rt.tableBytes()),
	}
	if first := rt.recorder.first; rt.info.Obeys(settings.GroupGenerations) {
		figures.EdenBytes, figures.SurvivorBytes, figures.OldBytes =
			new(first.Eden.CapacityBytes), new(first.Survivor.CapacityBytes), new(first.Old.CapacityBytes)
	}
	return figures
}

func (rt *Runtime) gcFigures() *results.GC {
	r := &rt.recorder
	gc := &results.GC{Full: r.kinds[results.Full], Failures: r.failures, Pauses: int64(len(r.pauses)),
		PauseP50Ns: rank(r.pauses, 50), PauseP90Ns: rank(r.pauses, 90), PauseP99Ns: rank(r.pauses, 99), PauseMaxNs: rank(r.pauses, 100),
		PauseCPUNs: new(int64(r.pauseCPU))}
	for _, pause := range r.pauses {
		gc.PauseTotalNs += pause
	}
	if rt.info.Obeys(settings.GroupGenerations) {
		gc.Young, gc.PromotedBytes, gc.Threshold = new(r.kinds[results.Young]), new(r.promoted), lowerMedian(r.thresholds[:])
	}
	traits := rt.info.Traits
	if !traits.NeverCollects {
		gc.TracedBytes = new(rt.traced.Load())
	}
	if traits.Moves {
		gc.CopiedBytes = new(r.copied)
	}
	if traits.Mixed {
		gc.Mixed = new(r.kinds[results.Mixed])
	}
	if traits.Concurrent {
		gc.Old, gc.ConcurrentCPUNs = new(r.cycles), new(int64(r.concurrentCPU))
		gc.Stalls, gc.StallNs = new(r.counters.Stalls), new(int64(r.counters.StallTime))
	}
	if rt.barrier.Filter || r.counters.BarrierSlows > 0 {
		gc.BarrierSlowPaths = new(r.counters.BarrierSlows)
	}
	return gc
}

// lowerMedian takes counts by value.
func lowerMedian(counts []int64) *int64 {
	var total int64
	for _, n := range counts {
		total += n
	}
	remaining := (total + 1) / 2
	for value, n := range counts {
		if remaining -= n; remaining <= 0 && n > 0 {
			return new(int64(value))
		}
	}
	return nil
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
