package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// close turns the sums into a Log.
func (t *ledger) close() (*Log, error) {
	t.release(len(t.waiting))
	t.confirm(stamp{})
	log := &t.log
	if t.hasPrevious || log.Restarts == 0 {
		log.JVM = *t.jvm
	}
	if err := cmp.Or(t.err, t.jvmMix.check(), t.checkWindow()); err != nil {
		return nil, err
	}
	inferSpaces(t.events())
	log.YoungPauses = t.Count(results.Young) + t.Count(results.Mixed)
	log.FullPauses, log.OtherPauses = t.Count(results.Full), t.Count(results.Old)
	log.StoppedNs, log.ReachNs = t.stoppedNs, t.reachNs
	log.StartNs, log.FromStart = t.zeroNs(), t.fromStart
	t.fillTrial(&log.Trial, log.StartNs)
	t.fillRates(log)
	log.Stretches, log.Stops = t.stretches(), t.account(log.StartNs)
	log.Samples, log.Cycles = t.samples, t.cycles
	for i := range log.Samples {
		log.Samples[i].AtNs -= log.StartNs
	}
	for i := range log.Cycles {
		log.Cycles[i].StartNs -= log.StartNs
	}
	if len(log.Cycles) == 0 {
		log.Cycles = cyclesOf(&log.Trial.Timeline)
	}
	return new(*log), nil
}

// zeroNs returns where the trial's clock starts: at the JVM's start only if the log reaches back to it.
func (t *ledger) zeroNs() int64 {
	if t.originNs > 0 || t.fromStart || !t.counted {
		return t.originNs
	}
	if len(t.notes) < 3 || t.truncated || !t.window.open() {
		return t.firstNs
	}
	first, second, third := kept{&t.collections[0], &t.notes[0]}, &t.collections[1], &t.collections[2]
	interval := third.StartNs - second.StartNs
	switch {
	case first.guessed: // its line had lost its stamp
		first.StartNs = max(0, min(first.StartNs, second.StartNs-interval))
		return first.StartNs
	case first.id < 0 && first.StartNs <= min(interval, second.StartNs-first.StartNs):
		return 0 // there was no time for a collection before it
	}
	return t.firstNs
}

func (t *ledger) checkWindow() error {
	dates := t.log.calendar
	switch {
	case t.window.open():
	case !t.log.Timed:
		return errors.New("the log has no time stamps, so it has no time window: leave out --from and --to")
	case t.window.dated() && len(dates) == 0:
		return errors.New("the log has no dates: give --from and --to as uptimes, such as 90s")
	case t.window.dated() && !t.counted:
		return fmt.Errorf("no pause starts in that time window: the log runs from %s to %s",
			dates.date(dates[0].fromNs).Format(DateFormat), dates.date(t.endNs).Format(DateFormat))
	case !t.counted:
		return fmt.Errorf("no pause starts in that time window: the log ends at %s",
			time.Duration(t.endNs).Round(time.Millisecond))
	}
	return nil
}

func (t *ledger) fillRates(log *Log) {
	log.MissesAllocation = t.unseenNs > 0
	// The moments between cycles that follow each other closely say nothing of the rest.
	if t.rateNs == 0 || t.rateNs < t.unseenNs/4 {
		return
	}
	seconds := time.Duration(t.rateNs).Seconds()
	log.AllocationRate = new(float64(t.rateAllocated) / seconds)
	if t.detailed {
		log.PromotionRate = new(float64(t.ratePromoted) / seconds)
	}
}

func (t *ledger) stretches() (stretches []Stretch) {
	from := 0
	for i := 1; i <= len(t.notes); i++ {
		if i == len(t.notes) || t.notes[i].first || t.notes[i].run != t.notes[from].run {
			first := &t.notes[from]
			stretches = append(stretches, Stretch{*first.jvm, t.log.Trial.Collections[from:i:i], first.origin,
				first.run})
			from = i
		}
	}
	return stretches
}

func (t *ledger) fillTrial(trial *results.Trial, zeroNs int64) {
	jvm := t.log.JVM
	trial.Schema, trial.Status = results.Schema, results.OK
	trial.Config = results.Config{
		Engine: results.EngineHotSpot, Collector: cmp.Or(jvm.Collector, "unknown"), Workload: "log",
	}
	trial.Machine = results.Machine{JDK: jvm.Version, Cores: jvm.Cores}
	trial.AllocatedBytes, trial.TLAB, trial.Safepoint = t.allocated, t.tlab, t.Safepoint()
	trial.GC, trial.Heap, trial.Timeline = t.gc(), t.heap(), t.timeline(zeroNs)
	if t.log.Timed {
		trial.WallNs = max(0, t.lastNs-zeroNs)
	}
	if t.truncated {
		t.warn(fmt.Sprintf("the sums cover the whole log, but plots and findings only its last %d collections",
			len(t.notes)))
	}
}

func (t *ledger) timeline(zeroNs int64) results.Timeline {
	line := results.Timeline{Truncated: t.truncated, Collections: t.collections}
	line.Pauses = slices.Grow(line.Pauses, len(t.collections))
	for i, e := range t.events() {
		e.StartNs, e.AfterGap = max(0, e.StartNs-zeroNs), e.first && i > 0
		for j := range e.Phases {
			e.Phases[j].StartNs -= zeroNs
		}
		if !e.joined || i == 0 {
			line.Pauses = append(line.Pauses, results.Pause{StartNs: e.StartNs, ReachNs: e.reach})
		}
		pause := &line.Pauses[len(line.Pauses)-1]
		pause.DurationNs += e.DurationNs
		pause.Kind = tally.Thorougher(pause.Kind, e.Kind)
	}
	for _, phase := range t.phases {
		phase.StartNs -= zeroNs
		if phase.StartNs >= 0 {
			line.Concurrent = append(line.Concurrent, phase)
		}
	}
	return line
}

// cyclesOf finds the cycles that start with a pause. Each lasts until the last pause or phase that
// belongs to it.
func cyclesOf(line *results.Timeline) (cycles []Cycle) {
	extend := func(cycle *Cycle, endNs int64) { cycle.DurationNs = max(cycle.DurationNs, endNs-cycle.StartNs) }
	for i := range line.Collections {
		c := &line.Collections[i]
		switch {
		case c.Name == "Concurrent Start", c.Name == "Initial Mark", c.Name == "Init Mark":
			cycles = append(cycles, Cycle{Cause: c.Cause, StartNs: c.StartNs})
		case c.Kind == results.Old && len(cycles) > 0 && !c.AfterGap && c.Failure == "":
			extend(&cycles[len(cycles)-1], c.StartNs+c.DurationNs)
		}
	}
	n := -1
	for _, phase := range line.Concurrent {
		for n+1 < len(cycles) && cycles[n+1].StartNs <= phase.StartNs+int64(time.Millisecond) {
			n++
		}
		// Shenandoah's reset comes before the first pause of its cycle.
		if n >= 0 && !strings.EqualFold(phase.Name, "Concurrent reset") && !strings.Contains(phase.Name, "uncommit") {
			extend(&cycles[n], phase.StartNs+phase.DurationNs)
		}
	}
	return cycles
}

func (t *ledger) gc() *results.GC {
	f := t.log.JVM.Family()
	gc := t.GC(tally.Has{Generations: f.Layout != family.Undivided, Mixed: f.Layout == family.Regions,
		Cycles: f.Cycles})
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

// heap gives as its total the maximum, or failing that the largest size seen.
func (t *ledger) heap() *results.Heap {
	var heap results.Heap
	var committed int64
	for _, s := range t.samples {
		heap.TotalBytes = max(heap.TotalBytes, s.After.CapacityBytes)
		if s.Committed {
			committed = s.After.CapacityBytes
		}
	}
	for _, e := range t.events() {
		if e.sized {
			committed = Committed(e.Collection, e.jvm.Family())
		}
		heap.TotalBytes = max(heap.TotalBytes, committed)
		if u := &e.Before; heap.EdenBytes == nil && u.Survivor.CapacityBytes > 0 && Evacuates(e.Collection) {
			heap.EdenBytes, heap.SurvivorBytes = new(u.Eden.CapacityBytes), new(u.Survivor.CapacityBytes)
			heap.OldBytes = new(u.Old.CapacityBytes)
		}
	}
	if committed > 0 {
		heap.EndTotalBytes = new(committed)
	}
	if most := t.log.JVM.MaxHeapBytes; most > 0 {
		heap.TotalBytes, heap.MaxBytes = most, new(most)
	}
	if heap.TotalBytes == 0 {
		return nil
	}
	return &heap
}
