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
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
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
	inferSpaces(t.events)
	log.StartNs, log.FromStart, log.ReachNs = t.zeroNs(), t.fromStart, t.reachNs
	if log.Source.Timed {
		log.SpanNs = max(0, t.lastNs-log.StartNs)
	}
	t.fillTrial(log)
	t.fillHistory(log)
	t.fillFigures(log)
	t.account(log)
	log.Warnings = append(log.Warnings, log.Trial.Warnings...)
	return new(*log), nil
}

// zeroNs returns where the trial's clock starts: at the JVM's start only if the log reaches back to it.
func (t *ledger) zeroNs() int64 {
	if t.originNs > 0 || t.fromStart || !t.counted {
		return t.originNs
	}
	if len(t.events) < 3 || t.truncated || !t.window.open() {
		return t.firstNs
	}
	first, second, third := &t.events[0], &t.events[1], &t.events[2]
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
	case !t.log.Source.Timed:
		return errors.New("the log has no time stamps, so it has no time window: leave out --from and --to")
	case t.window.dated() && len(dates) == 0:
		return errors.New("the log has no dates: give --from and --to as uptimes, such as 90s")
	case t.window.dated() && !t.counted:
		return fmt.Errorf("no pause starts in that time window: the log runs from %s to %s",
			dates.date(dates[0].fromNs).Format(jvmtext.DateLayout), dates.date(t.endNs).Format(jvmtext.DateLayout))
	case !t.counted:
		return fmt.Errorf("no pause starts in that time window: the log ends at %s",
			time.Duration(t.endNs).Round(time.Millisecond))
	}
	return nil
}

func (t *ledger) fillTrial(log *Log) {
	log.Collector, log.JDK, log.Cores = cmp.Or(log.JVM.Collector, "unknown"), log.JVM.Version, log.JVM.Cores
	log.AllocatedBytes, log.GC, log.Heap, log.TLAB, log.Safepoint = t.allocated, t.gc(), t.heap(), t.tlab, t.Safepoint()
	if t.truncated {
		t.warn(jvmtext.LastCollections, len(t.events))
	}
	log.Trial = results.Trial{
		Schema: results.Schema, Status: results.OK, Warnings: log.Trial.Warnings,
		Config:  results.Config{Engine: results.EngineHotSpot, Collector: log.Collector, Workload: "log"},
		Machine: results.Machine{JDK: log.JDK, Cores: log.Cores},
		WallNs:  log.SpanNs, AllocatedBytes: t.allocated, Timeline: t.timeline(log.StartNs),
		GC: log.GC, Heap: log.Heap, TLAB: log.TLAB, Safepoint: log.Safepoint,
	}
}

func (t *ledger) fillFigures(log *Log) {
	jvm, source := log.JVM, &log.Source
	log.YoungPauses = t.Count(results.Young) + t.Count(results.Mixed)
	log.FullPauses, log.OtherPauses = t.Count(results.Full), t.Count(results.Old)
	log.TotalPauseMs, log.AllocatedAtLeast = float64(log.GC.PauseTotalNs)/1e6, t.unseenNs > 0
	log.Start, log.End = log.calendar.date(log.StartNs), log.calendar.date(log.StartNs+log.SpanNs)
	log.MemoryBytes, log.InitialHeapBytes = jvm.MemoryBytes, jvm.InitialHeapBytes
	source.Title, source.Unified, source.Recording = jvm.Family().Title, jvm.Unified, jvm.Recorded
	source.Shows = jvmlog.Coverage{
		Pauses:     len(t.events) > 0 || len(log.Cycles) == 0,
		Safepoints: t.stoppedNs > 0,
		Stalls:     !jvm.Family().Paces || log.Detailed && !jvm.Recorded,
	}
	// The moments between cycles that follow each other closely say nothing of the rest.
	if seconds := time.Duration(t.rateNs).Seconds(); t.rateNs > 0 && t.rateNs >= t.unseenNs/4 {
		log.AllocationRate = new(float64(t.rateAllocated) / seconds)
		if t.detailed {
			log.PromotionRate = new(float64(t.ratePromoted) / seconds)
		}
	}
}

// fillHistory cuts the collections into stretches, and joins what they show of the heap to what cycles do.
func (t *ledger) fillHistory(log *Log) {
	log.Use, log.Live, log.Cycles = t.use, t.live, t.cycles
	for i := range log.Use {
		log.Use[i].AtNs -= log.StartNs
	}
	for i := range log.Live {
		log.Live[i].AtNs -= log.StartNs
	}
	for i := range log.Cycles {
		log.Cycles[i].StartNs -= log.StartNs
	}
	if len(log.Cycles) == 0 {
		log.Cycles = cyclesOf(&log.Trial.Timeline)
	}
	from, collections := 0, log.Trial.Collections
	for i := range collections {
		if Sized(&collections[i]) {
			log.Use = append(log.Use, useOf(&collections[i]))
		}
		first := &t.events[from]
		if i+1 < len(collections) && !t.events[i+1].first && t.events[i+1].run == first.run {
			continue
		}
		stretch := Stretch{*first.jvm, collections[from : i+1 : i+1], first.origin}
		if first.run == t.run {
			if from > 0 && t.events[from-1].run != t.run {
				log.RunStartNs = collections[from].StartNs
			}
			for _, c := range stretch.Floors() {
				log.Live = append(log.Live, jvmlog.Floor{AtNs: c.StartNs, Bytes: c.After.UsedBytes})
			}
		}
		log.Stretches, from = append(log.Stretches, stretch), i+1
	}
	slices.SortStableFunc(log.Use, func(a, b jvmlog.HeapUse) int { return cmp.Compare(a.AtNs, b.AtNs) })
	slices.SortStableFunc(log.Live, func(a, b jvmlog.Floor) int { return cmp.Compare(a.AtNs, b.AtNs) })
	if n := len(log.Live); n > 0 && log.Live[n-1].AtNs >= log.SpanNs/2 { // one from start-up says nothing of the rest
		log.LiveBytes = log.Live[n-1].Bytes
	}
}

func (t *ledger) timeline(zeroNs int64) results.Timeline {
	line := results.Timeline{Truncated: t.truncated}
	line.Collections, line.Pauses = slices.Grow(line.Collections, len(t.events)), slices.Grow(line.Pauses, len(t.events))
	for i := range t.events {
		e := &t.events[i]
		e.AfterGap = e.first && i > 0
		line.Collections = append(line.Collections, e.Collection)
		if !e.joined || i == 0 {
			line.Pauses = append(line.Pauses, results.Pause{StartNs: e.StartNs, ReachNs: e.reach})
		}
		pause := &line.Pauses[len(line.Pauses)-1]
		pause.DurationNs += e.DurationNs
		pause.Kind = tally.Thorougher(pause.Kind, e.Kind)
	}
	line.Concurrent = slices.DeleteFunc(t.phases, func(phase results.Phase) bool { return phase.StartNs < zeroNs })
	Shift(&line, -zeroNs)
	return line
}

// Shift moves a timeline along its clock.
func Shift(line *results.Timeline, ns int64) {
	move := func(startNs *int64) { *startNs = max(0, *startNs+ns) }
	for i := range line.Pauses {
		move(&line.Pauses[i].StartNs)
	}
	for i := range line.Concurrent {
		move(&line.Concurrent[i].StartNs)
	}
	for i := range line.Collections {
		c := &line.Collections[i]
		move(&c.StartNs)
		for j := range c.Phases {
			move(&c.Phases[j].StartNs)
		}
	}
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
	heap := t.space
	for i := range t.events {
		e := &t.events[i]
		if e.sized {
			heap.EndTotalBytes = new(Committed(&e.Collection, e.jvm.Family()))
			heap.TotalBytes = max(heap.TotalBytes, *heap.EndTotalBytes)
		}
		if u := &e.Before; heap.EdenBytes == nil && u.Survivor.CapacityBytes > 0 && Evacuates(&e.Collection) {
			heap.EdenBytes, heap.SurvivorBytes = new(u.Eden.CapacityBytes), new(u.Survivor.CapacityBytes)
			heap.OldBytes = new(u.Old.CapacityBytes)
		}
	}
	if most := t.log.JVM.MaxHeapBytes; most > 0 {
		heap.TotalBytes, heap.MaxBytes = most, new(most)
	}
	if heap.TotalBytes == 0 {
		return nil
	}
	return &heap
}
