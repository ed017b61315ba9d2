package vm

import (
	"cmp"
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// A timeline keeps this much detail. Sums and percentiles cover everything regardless.
const (
	MaxCollections = 2000
	MaxPauses      = 20000
)

// recorder gathers a trial's figures. It is written in pauses, and by running threads under Runtime.mu.
type recorder struct {
	unlimited bool
	start     time.Duration
	startCPU  time.Duration
	first     results.Usage

	timeline      results.Timeline
	pauseKind     results.Kind // of the pause in progress; "" if it collected nothing
	roots         results.Roots
	pauseCPU      time.Duration
	concurrentCPU time.Duration

	sums   tally.Sums
	copied int64

	families   map[int]*results.Mutator
	counters   Counters
	tlab       results.TLAB
	exitedTLAB results.TLAB // of threads that ended since the last collection
}

func (rt *Runtime) startRecording() {
	rt.traced.Store(0)
	rt.recorder = recorder{
		unlimited: rt.recorder.unlimited,
		first:     rt.usage(),
		families:  map[int]*results.Mutator{},
		startCPU:  host.ProcessCPU(),
		start:     host.Now(),
	}
	if rt.watcher != nil {
		rt.watcher.Restart()
	}
}

func (r *recorder) since(t time.Duration) int64 { return int64(t - r.start) }

func (r *recorder) phase(name string, start, end time.Duration) results.Phase {
	return results.Phase{Name: name, StartNs: r.since(start), DurationNs: int64(end - start)}
}

// keeps reports whether a list of this length may grow.
func (r *recorder) keeps(length, limit int) bool {
	if length >= limit && !r.unlimited {
		r.timeline.Truncated = true
		return false
	}
	return true
}

func (r *recorder) family(id int) *results.Mutator {
	if r.families[id] == nil {
		r.families[id] = &results.Mutator{ID: id, StartNs: r.since(host.Now()), TLAB: new(results.TLAB)}
	}
	return r.families[id]
}

func (r *recorder) exited(t *Thread) {
	t.sizer.Drain(&r.exitedTLAB, t.family.TLAB, &r.tlab)
	t.family.AllocatedBytes += t.allocated - t.unrecorded
	t.family.EndNs = r.since(host.Now())
	r.counters.add(t.Counters)
}

func (r *recorder) collected(c *Collection) {
	r.sums.Collected(&c.Collection)
	r.copied += c.CopiedBytes
	if c.Tenuring != nil {
		r.sums.Thresholds = append(r.sums.Thresholds, int64(c.Tenuring.Threshold))
	}
	r.pauseKind = tally.Thorougher(r.pauseKind, c.Kind)
	if r.keeps(len(r.timeline.Collections), MaxCollections) {
		c.Roots = new(r.roots)
		r.timeline.Collections = append(r.timeline.Collections, c.Collection)
	}
}

func (r *recorder) paused(start time.Duration, stop safepoint.Stop, cpu time.Duration) {
	pause := results.Pause{Kind: cmp.Or(r.pauseKind, results.Old), StartNs: r.since(start), DurationNs: int64(host.Now() - start)}
	r.pauseKind = ""
	r.sums.Pauses = append(r.sums.Pauses, pause.DurationNs)
	r.sums.Reaches = append(r.sums.Reaches, int64(stop.Reach))
	r.pauseCPU += cpu
	if r.keeps(len(r.timeline.Pauses), MaxPauses) {
		pause.ReachNs = new(int64(stop.Reach))
		if stop.Last != collectorThread {
			pause.LastMutator = new(stop.Last)
		}
		r.timeline.Pauses = append(r.timeline.Pauses, pause)
	}
}

// RecordConcurrent notes a phase that began at start, by host.Now, and ends now. The caller is running.
func (rt *Runtime) RecordConcurrent(name string, start, cpu time.Duration) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	r := &rt.recorder
	if start < r.start {
		return // left over from warm-up
	}
	r.concurrentCPU += cpu
	if r.keeps(len(r.timeline.Concurrent), MaxCollections) {
		phase := r.phase(name, start, host.Now())
		phase.CPUNs = int64(cpu)
		r.timeline.Concurrent = append(r.timeline.Concurrent, phase)
	}
}

// RecordCycle counts a completed collection of the old generation alone.
func (rt *Runtime) RecordCycle() {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.recorder.sums.Cycles++
}

// RecordSpan adds to the timeline a cycle, or the part of one in a generation, that began at start, by
// host.Now, and ends now. The caller is running.
func (rt *Runtime) RecordSpan(start time.Duration, cycle results.Cycle) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if r := &rt.recorder; start >= r.start && r.keeps(len(r.timeline.Cycles), MaxCollections) {
		cycle.Phase = r.phase(cycle.Name, start, host.Now())
		r.timeline.Cycles = append(r.timeline.Cycles, cycle)
	}
}

// NamedStall is Stall, and also adds the stall to the timeline.
func (t *Thread) NamedStall(name string, f func()) {
	rt, start := t.Runtime, host.Now()
	t.Stall(f)
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if r := &rt.recorder; start >= r.start && r.keeps(len(r.timeline.Stalls), MaxPauses) {
		r.timeline.Stalls = append(r.timeline.Stalls, r.phase(name, start, host.Now()))
	}
}

// Traced counts bytes that a collection marked, or copied without marking them first. Any thread may
// call it, but not for each object.
func (rt *Runtime) Traced(bytes int64) { rt.traced.Add(bytes) }
