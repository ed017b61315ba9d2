package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// close turns the sums into a Log.
func (t *ledger) close() (*Log, error) {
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
	case windowed && len(t.Pauses) == 0:
		return nil, fmt.Errorf("no pause starts in that time window: the log ends at %s", time.Duration(t.endNs).Round(time.Millisecond))
	}
	inferSpaces(t.events)
	log.YoungPauses = t.Count(results.Young) + t.Count(results.Mixed)
	log.FullPauses, log.OtherPauses = t.Count(results.Full), t.Count(results.Old)
	log.StoppedNs, log.ReachNs = t.stoppedNs, t.reachNs
	if t.rateNs > 0 {
		seconds := time.Duration(t.rateNs).Seconds()
		log.AllocationRate = new(float64(t.rateAllocated) / seconds)
		if t.detailed {
			log.PromotionRate = new(float64(t.ratePromoted) / seconds)
		}
	}
	t.fillTrial(&log.Trial)
	log.Stretches = t.stretches()
	return new(*log), nil
}

func (t *ledger) stretches() (stretches []Stretch) {
	from := 0
	for i := 1; i <= len(t.events); i++ {
		if i == len(t.events) || t.events[i].First {
			first := &t.events[from]
			stretches = append(stretches, Stretch{*first.JVM, t.log.Trial.Collections[from:i:i], first.Origin})
			from = i
		}
	}
	return stretches
}

func (t *ledger) fillTrial(trial *results.Trial) {
	jvm := t.log.JVM
	trial.Schema, trial.Status = results.Schema, results.OK
	trial.Config = results.Config{Engine: results.EngineHotSpot, Collector: cmp.Or(jvm.Collector, "unknown"), Workload: "log"}
	trial.Machine = results.Machine{JDK: jvm.Version, Cores: jvm.Cores}
	trial.AllocatedBytes, trial.TLAB, trial.GC, trial.Heap = t.allocated, t.tlab, t.gc(), t.heap()
	trial.Safepoint = t.Safepoint()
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

func (t *ledger) timeline(zero int64) results.Timeline {
	line := results.Timeline{Truncated: t.truncated, Collections: make([]results.Collection, len(t.events))}
	for i := range t.events {
		e := &t.events[i]
		e.StartNs = max(0, e.StartNs-zero)
		for j := range e.Phases {
			e.Phases[j].StartNs -= zero
		}
		e.AfterGap = e.First && i > 0
		line.Collections[i] = e.Collection
		if !e.joined || i == 0 {
			line.Pauses = append(line.Pauses, results.Pause{Kind: e.Kind, StartNs: e.StartNs, ReachNs: e.reach})
		}
		pause := &line.Pauses[len(line.Pauses)-1]
		pause.DurationNs += e.DurationNs
		pause.Kind = tally.Thorougher(pause.Kind, e.Kind)
	}
	for _, phase := range t.phases {
		if phase.StartNs -= zero; phase.StartNs >= 0 {
			line.Concurrent = append(line.Concurrent, phase)
		}
	}
	return line
}

func (t *ledger) gc() *results.GC {
	f := t.log.JVM.Family()
	has := tally.Has{Generations: f.Layout != family.Undivided, Mixed: f.Layout == family.Regions, Cycles: f.Cycles}
	gc := t.GC(has)
	if t.detailed || gc.Young != nil && *gc.Young == 0 {
		gc.CopiedBytes = new(t.copied)
	} else {
		gc.PromotedBytes = nil
	}
	if t.stalls > 0 {
		gc.Stalls, gc.StallNs = new(t.stalls), new(t.stallNs)
	}
	if t.cpuNs > 0 {
		gc.PauseCPUNs = new(t.cpuNs)
	}
	return gc
}

func (t *ledger) heap() *results.Heap {
	heap := results.Heap{TotalBytes: t.log.JVM.MaxHeapBytes}
	for i := range t.events {
		e := &t.events[i]
		total := e.After.CapacityBytes
		if e.JVM.Family().Layout != family.Regions { // the logged capacity leaves out one survivor space
			total += e.After.Survivor.CapacityBytes
		}
		if t.log.JVM.MaxHeapBytes == 0 {
			heap.TotalBytes = max(heap.TotalBytes, total)
		}
		if u := e.Before; heap.EdenBytes == nil && u.Survivor.CapacityBytes > 0 && Evacuates(&e.Collection) {
			heap.EdenBytes, heap.SurvivorBytes, heap.OldBytes = new(u.Eden.CapacityBytes), new(u.Survivor.CapacityBytes), new(u.Old.CapacityBytes)
		}
	}
	if heap.TotalBytes == 0 {
		return nil
	}
	return &heap
}
