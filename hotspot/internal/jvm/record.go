package jvm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// printed is the last line of Reference.java.
type printed struct {
	results.Trial
	// LogBytes and SetUpLogBytes are the log's length at the end of the work and of its set-up, which
	// took SetUpNs. The last two are 0 unless the trial is of the steady state.
	LogBytes      int   `json:"log_bytes"`
	SetUpLogBytes int   `json:"set_up_log_bytes"`
	SetUpNs       int64 `json:"set_up_ns"`
}

// record joins what Reference.java printed to what the JVM logged.
func record(cfg results.Config, output, log []byte) (results.Trial, error) {
	var p printed
	start := bytes.LastIndex(output, []byte(`{"checksum"`))
	if start < 0 || json.NewDecoder(bytes.NewReader(output[start:])).Decode(&p) != nil || p.LogBytes > len(log) {
		return results.Trial{}, fmt.Errorf("the JVM ended without a result: %s", cause(output, nil))
	}
	end := lineEnd(log, p.LogBytes)
	timed, err := gclog.Read(bytes.NewReader(log[:end]), timedPart(log[:lineEnd(log, p.SetUpLogBytes)]))
	if err != nil {
		return results.Trial{}, fmt.Errorf("the JVM's GC log: %w", err)
	}
	trial, logged := p.Trial, timed.Trial
	trial.Status, trial.Warnings = results.OK, logged.Warnings
	trial.GC, trial.TLAB, trial.Safepoint, trial.Timeline = logged.GC, logged.TLAB, logged.Safepoint, logged.Timeline
	gclog.Shift(&trial.Timeline, -p.SetUpNs)
	// A log times a pause from when all threads have stopped, and a trial from the request to stop.
	for i := range trial.Pauses {
		if pause := &trial.Pauses[i]; pause.ReachNs != nil {
			pause.StartNs, pause.DurationNs = max(0, pause.StartNs-*pause.ReachNs), pause.DurationNs+*pause.ReachNs
			trial.GC.PauseTotalNs += *pause.ReachNs
		}
	}
	for _, mutator := range trial.Mutators {
		trial.AllocatedBytes += mutator.AllocatedBytes
	}
	completeHeap(&trial, cfg)
	// The closing System.gc() reports the TLABs since the last collection. What it retires is not waste.
	closing, err := gclog.Read(bytes.NewReader(log[end:]), gclog.Options{})
	if err == nil && closing.Trial.TLAB != nil {
		trial.TLAB = cmp.Or(trial.TLAB, new(results.TLAB))
		closing.Trial.TLAB.GCWasteBytes = 0
		tally.AddTLAB(trial.TLAB, *closing.Trial.TLAB)
	}
	return trial, nil
}

// lineEnd returns where the part of a log ends that had been written when it had some length.
func lineEnd(log []byte, length int) int {
	end := bytes.LastIndexByte(log[:length], '\n') + 1
	next, _, _ := bytes.Cut(log[end:], []byte("\n"))
	if bytes.Contains(next, []byte("threads were stopped")) {
		return min(len(log), end+len(next)+1) // JDK 8 writes the last safepoint's line late
	}
	return end
}

// timedPart returns the options that leave out the JVM's start, and a set-up that logged this.
func timedPart(setUp []byte) gclog.Options {
	opts := gclog.Options{AfterLastSystemGC: true}
	early, err := gclog.Read(bytes.NewReader(setUp), gclog.Options{})
	if err == nil && len(early.Trial.Collections) > 0 {
		last := early.Trial.Collections[len(early.Trial.Collections)-1]
		opts.From = time.Duration(last.StartNs + 1).String()
	}
	return opts
}

// completeHeap adds the heap's totals to the sizes of its spaces.
func completeHeap(trial *results.Trial, cfg results.Config) {
	heap, bounds := trial.Heap, policy.HeapRange(cfg.Settings)
	collector := family.Named(cfg.Collector)
	heap.TotalBytes, heap.MaxBytes = bounds.Initial, &bounds.Max
	if collector.Generational() && !bounds.Fixed() {
		heap.TotalBytes = *heap.EdenBytes + *heap.SurvivorBytes + *heap.OldBytes
		if collector.Layout != family.Regions {
			heap.TotalBytes += *heap.SurvivorBytes // the empty one
		}
	}
	heap.EndTotalBytes = new(heap.TotalBytes)
	for _, c := range trial.Collections {
		if size := cmp.Or(c.After.CommittedBytes, c.After.CapacityBytes); size > 0 && !bounds.Fixed() {
			*heap.EndTotalBytes = size
		}
	}
	for _, size := range []**int64{&heap.EdenBytes, &heap.SurvivorBytes, &heap.OldBytes} {
		if **size == 0 || !collector.Generational() { // G1 has no survivor regions yet
			*size = nil
		}
	}
}
