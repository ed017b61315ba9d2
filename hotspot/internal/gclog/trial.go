package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/results"
)

// close turns the sums into a Log.
func (t *tally) close() (*Log, error) {
	t.release(len(t.waiting))
	log := &t.log
	if t.hasPrevious || log.Restarts == 0 {
		log.JVM = *t.jvm
	}
	windowed := t.opts.From > 0 || t.opts.To > 0
	switch {
	case t.err != nil:
		return nil, t.err
	case log.Lines == 0:
		return nil, errors.New("the log is empty: check the file= of -Xlog, or -Xloggc")
	case t.pausesRead == 0 && log.JVM.Collector == "" && !t.announced:
		return nil, fmt.Errorf("not a HotSpot GC log: none of its %d lines is a pause or a JVM's header. Record one with %s", log.Lines, unifiedLogging)
	case windowed && !log.Timed:
		return nil, errors.New("the log has no time stamps, so it has no time window: leave out --from and --to")
	case windowed && len(t.durations) == 0:
		return nil, fmt.Errorf("no pause starts in that time window: the log ends at %s", time.Duration(t.endNs).Round(time.Millisecond))
	}
	inferSpaces(t.events)
	log.Events = t.events
	log.YoungPauses = t.kinds[results.Young] + t.kinds[results.Mixed]
	log.FullPauses, log.OtherPauses = t.kinds[results.Full], t.kinds[results.Old]
	log.StoppedNs, log.ReachNs = t.stoppedNs, t.reachNs
	if t.rateNs > 0 {
		seconds := time.Duration(t.rateNs).Seconds()
		log.AllocationRate = new(float64(t.rateAllocated) / seconds)
		if t.detailed {
			log.PromotionRate = new(float64(t.ratePromoted) / seconds)
		}
	}
	t.fillTrial(&log.Trial)
	return new(*log), nil
}

func (t *tally) fillTrial(trial *results.Trial) {
	jvm := t.log.JVM
	trial.Schema, trial.Status = results.Schema, results.OK
	trial.Config = results.Config{Engine: results.EngineHotSpot, Collector: cmp.Or(jvm.Collector, "unknown"), Workload: "log"}
	trial.Machine = results.Machine{JDK: jvm.Version, Cores: jvm.Cores}
	trial.AllocatedBytes, trial.TLAB, trial.GC, trial.Heap = t.allocated, t.tlab, t.gc(), t.heap()
	if len(t.reaches) > 0 {
		slices.Sort(t.reaches)
		trial.Safepoint = &results.Safepoint{Count: int64(len(t.reaches)),
			ReachP50Ns: rank(t.reaches, 50), ReachP99Ns: rank(t.reaches, 99), ReachMaxNs: rank(t.reaches, 100)}
	}
	// The trial's clock starts with what was read: at the JVM's start only if that is in the log.
	zero := t.originNs
	if zero == 0 && len(t.events) > 0 && (t.truncated && t.opts.From > 0 || !t.truncated && !t.events[0].Origin) {
		zero = t.firstNs
	}
	t.log.StartNs = zero
	if t.log.Timed {
		trial.WallNs = max(0, t.lastNs-zero)
	}
	trial.Timeline = t.timeline(zero)
	if t.truncated {
		t.warn(fmt.Sprintf("the sums cover the whole log, but plots and findings only its last %d collections", len(t.events)))
	}
}

func (t *tally) timeline(zero int64) results.Timeline {
	line := results.Timeline{Truncated: t.truncated, Collections: make([]results.Collection, len(t.events))}
	thoroughness := []results.Kind{results.Young, results.Mixed, results.Old, results.Full}
	for i := range t.events {
		e := &t.events[i]
		e.StartNs = max(0, e.StartNs-zero)
		for j := range e.Phases {
			e.Phases[j].StartNs -= zero
		}
		line.Collections[i] = e.Collection
		if !e.joined || i == 0 {
			line.Pauses = append(line.Pauses, results.Pause{Kind: e.Kind, StartNs: e.StartNs, ReachNs: e.reach})
		}
		pause := &line.Pauses[len(line.Pauses)-1]
		pause.DurationNs += e.DurationNs
		if slices.Index(thoroughness, e.Kind) > slices.Index(thoroughness, pause.Kind) {
			pause.Kind = e.Kind
		}
	}
	for _, phase := range t.phases {
		if phase.StartNs -= zero; phase.StartNs >= 0 {
			line.Concurrent = append(line.Concurrent, phase)
		}
	}
	return line
}

func (t *tally) gc() *results.GC {
	gc := &results.GC{Full: t.kinds[results.Full], Pauses: int64(len(t.durations))}
	switch t.log.JVM.Collector {
	case "epsilon":
	case "zgc", "shenandoah":
		gc.Old = new(t.cycles)
	case "g1":
		gc.Mixed = new(t.kinds[results.Mixed])
		fallthrough
	case "cms":
		gc.Old = new(t.cycles)
		fallthrough
	default:
		gc.Young = new(t.kinds[results.Young] - t.idle)
	}
	if t.detailed || gc.Young != nil && *gc.Young == 0 {
		gc.PromotedBytes, gc.CopiedBytes = new(t.promoted), new(t.copied)
	}
	if len(t.failures) > 0 {
		gc.Failures = t.failures
	}
	if t.stalls > 0 {
		gc.Stalls, gc.StallNs = new(t.stalls), new(t.stallNs)
	}
	if t.cpuNs > 0 {
		gc.PauseCPUNs = new(t.cpuNs)
	}
	var computed, seen int64
	for _, n := range t.thresholds {
		computed += n
	}
	for threshold, n := range t.thresholds {
		if seen += n; n > 0 && 2*seen >= computed {
			gc.Threshold = new(int64(threshold))
			break
		}
	}
	if len(t.durations) > 0 {
		slices.Sort(t.durations)
		for _, ns := range t.durations {
			gc.PauseTotalNs += ns
		}
		gc.PauseP50Ns, gc.PauseP90Ns = new(rank(t.durations, 50)), new(rank(t.durations, 90))
		gc.PauseP99Ns, gc.PauseMaxNs = new(rank(t.durations, 99)), new(rank(t.durations, 100))
	}
	return gc
}

// rank returns a nearest-rank percentile of sorted values. It needs no copy of them, and a log may have millions.
func rank(sorted []int64, percent int) int64 { return sorted[(len(sorted)*percent+99)/100-1] }

func (t *tally) heap() *results.Heap {
	heap := results.Heap{TotalBytes: t.log.JVM.MaxHeapBytes}
	for i := range t.events {
		e := &t.events[i]
		total := e.After.CapacityBytes
		if e.JVM.Collector != "g1" { // the logged capacity leaves out one survivor space
			total += e.After.Survivor.CapacityBytes
		}
		if t.log.JVM.MaxHeapBytes == 0 {
			heap.TotalBytes = max(heap.TotalBytes, total)
		}
		if u := e.Before; heap.EdenBytes == nil && u.Survivor.CapacityBytes > 0 && e.Evacuates() {
			heap.EdenBytes, heap.SurvivorBytes, heap.OldBytes = new(u.Eden.CapacityBytes), new(u.Survivor.CapacityBytes), new(u.Old.CapacityBytes)
		}
	}
	if heap.TotalBytes == 0 {
		return nil
	}
	return &heap
}
