package gclog

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// CheckWritable refuses a collector that HotSpot's format has no words for.
func CheckWritable(collector string) error {
	if f := family.Named(collector); !f.Known() || f.MovesConcurrently {
		return fmt.Errorf("HotSpot has no collector like %s, so there is no GC log to write: use serial, parnew, parallel, cms, g1 or epsilon", collector)
	}
	return nil
}

// Write writes a trial as a unified log. A pause's figure includes the time to reach its safepoint,
// which HotSpot's leaves out, so that the figures add up to the trial's pauses.
func Write(w io.Writer, trial results.Trial) error {
	if err := CheckWritable(trial.Collector); err != nil {
		return err
	}
	if trial.Truncated {
		return errors.New("the trial's timeline was cut short, so its GC log would be incomplete")
	}
	v, err := settings.Parse(trial.Settings)
	if err != nil {
		return err
	}
	f := family.Named(trial.Collector)
	if f.Sweeps {
		v = policy.CMSDefaults(v, 1)
	}
	out := writer{Writer: bufio.NewWriter(w), Collector: f,
		rule: policy.NewTenuring(v), region: policy.G1RegionBytes(v), threads: max(1, trial.Threads), phases: trial.Concurrent, cycle: -1}
	out.threshold = out.rule.Max
	out.header(trial)
	collections := trial.Collections
	for i, pause := range trial.Pauses {
		n := 0
		for n < len(collections) && (i+1 == len(trial.Pauses) || collections[n].StartNs < trial.Pauses[i+1].StartNs) {
			n++
		}
		out.concurrentUntil(pause.StartNs)
		out.pause(pause, collections[:n])
		collections = collections[n:]
	}
	out.concurrentUntil(maxClockNs)
	return out.Flush()
}

type writer struct {
	*bufio.Writer
	family.Collector
	rule    policy.Tenuring
	region  int64
	threads int
	// phases are the concurrent ones not yet written.
	phases []results.Phase
	// next is the next GC(n), and cycle that of the concurrent cycle.
	next, cycle int
	threshold   int
	nowNs       int64
	releasedNs  int64
}

func (w *writer) line(level, tags, format string, args ...any) {
	fmt.Fprintf(w, "[%.3fs][%-5s][%-12s] ", float64(w.nowNs)/1e9, level, tags)
	fmt.Fprintf(w, format+"\n", args...)
}

func millis(ns int64) string { return fmt.Sprintf("%.3fms", float64(ns)/1e6) }

func (w *writer) header(trial results.Trial) {
	w.line("info", "gc", "Using %s", w.Announcement)
	if cores := trial.Machine.Cores; cores > 0 {
		w.line("info", "gc,init", "CPUs: %d total, %[1]d available", cores)
	}
	if w.Layout == family.Regions {
		w.line("info", "gc,init", "Heap Region Size: %dM", w.region/units.MiB)
	}
	if trial.Heap != nil {
		for _, bound := range []string{"Min", "Initial", "Max"} {
			w.line("info", "gc,init", "Heap %s Capacity: %dM", bound, trial.Heap.TotalBytes/units.MiB)
		}
	}
}

func (w *writer) cycleID() int {
	if w.cycle < 0 {
		w.cycle = w.next
		w.next++
	}
	return w.cycle
}

// concurrentUntil writes the concurrent phases that have ended by a time.
func (w *writer) concurrentUntil(ns int64) {
	for len(w.phases) > 0 && w.phases[0].StartNs+w.phases[0].DurationNs <= ns {
		phase := w.phases[0]
		w.phases, w.nowNs = w.phases[1:], max(w.nowNs, phase.StartNs+phase.DurationNs)
		tags := "gc"
		if w.Layout == family.Regions {
			tags = "gc,marking"
		}
		w.line("info", tags, "GC(%d) Concurrent %s %s", w.cycleID(), strings.TrimPrefix(titleCase(phase.Name), "Concurrent "), millis(phase.DurationNs))
	}
}

func titleCase(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, " ")
}

func (w *writer) pause(pause results.Pause, collections []results.Collection) {
	start, end := pause.StartNs, pause.StartNs+pause.DurationNs
	for i, c := range collections {
		until := end
		if i+1 < len(collections) {
			until = collections[i+1].StartNs
		}
		w.collection(c, start, until)
		start = until
	}
	if pause.ReachNs != nil {
		w.line("info", "safepoint", `Safepoint "%s", Time since last: %d ns, Reaching safepoint: %d ns, At safepoint: %d ns, Total: %d ns`,
			w.Operation, pause.StartNs-w.releasedNs, *pause.ReachNs, pause.DurationNs-*pause.ReachNs, pause.DurationNs)
	}
	w.releasedNs = end
}

func (w *writer) title(c results.Collection) string {
	cause := cmp.Or(c.Cause, "Allocation Failure")
	switch {
	case c.Kind == results.Full:
		return "Full (" + cause + ")"
	case c.Kind == results.Old:
		return strings.TrimPrefix(cmp.Or(c.Name, "Remark"), "Final ")
	case w.Layout != family.Regions:
		return "Young (" + cause + ")"
	case cause == "Allocation Failure":
		cause = "G1 Evacuation Pause"
	}
	if c.Kind == results.Mixed {
		return "Young (Mixed) (" + cause + ")"
	}
	return "Young (" + cmp.Or(c.Name, "Normal") + ") (" + cause + ")"
}

func (w *writer) collection(c results.Collection, startNs, endNs int64) {
	if c.Name == "Initial Mark" || c.Name == "Concurrent Start" {
		w.cycle = -1
	}
	id := w.next
	if c.Kind == results.Old {
		id = w.cycleID()
	} else {
		w.next++
	}
	line := func(level, tags, format string, args ...any) {
		w.line(level, tags, "GC(%d) %s", id, fmt.Sprintf(format, args...))
	}
	w.nowNs = max(w.nowNs, startNs)
	line("info", "gc,start", "Pause %s", w.title(c))
	if t := c.TLAB; t != nil && t.Refills > 0 {
		// A trial keeps no figures by thread here, so each maximum is the total.
		line("debug", "gc,tlab", "TLAB totals: thrds: %d  refills: %d max: %[2]d slow allocs: %d max %[3]d waste: %4.1f%% gc: %dB max: %[5]dB slow: %dB max: %[6]dB",
			min(int64(w.threads), t.Refills), t.Refills, t.SlowAllocations, 100*float64(t.GCWasteBytes+t.RefillWasteBytes)/float64(max(1, t.BufferBytes)), t.GCWasteBytes, t.RefillWasteBytes)
	}
	w.nowNs = max(w.nowNs, endNs)
	for i, phase := range c.Phases {
		line("info", "gc,phases", "Phase %d: %s %s", i+1, phase.Name, millis(phase.DurationNs))
	}
	switch c.Failure {
	case results.PromotionFailure:
		line("info", "gc,promotion", "Promotion failed")
	case results.EvacuationFailure:
		line("info", "gc", "To-space exhausted")
	case results.ConcurrentModeFailure:
		line("debug", "gc", "Concurrent mode failure")
	}
	if c.Tenuring != nil {
		w.ages(line, c)
	}
	if c.Kind != results.Old && c.After.Eden != (results.Space{}) {
		w.spaces(line, c.Before, c.After)
	}
	capacity := c.After.CapacityBytes
	if w.Layout != family.Regions && c.After.Old.CapacityBytes > 0 {
		capacity = c.After.Eden.CapacityBytes + c.After.Survivor.CapacityBytes + c.After.Old.CapacityBytes
	}
	line("info", "gc", "Pause %s %dM->%dM(%dM) %s", w.title(c), c.Before.UsedBytes/units.MiB, c.After.UsedBytes/units.MiB, capacity/units.MiB, millis(endNs-startNs))
}

type lineFunc func(level, tags, format string, args ...any)

func (w *writer) ages(line lineFunc, c results.Collection) {
	desired, threshold := w.rule.Desired(c.After.Survivor.CapacityBytes), c.Tenuring.Threshold
	switch w.Layout {
	case family.AdaptiveSpaces:
		desired = c.After.Survivor.CapacityBytes
	case family.Regions: // prints the threshold that the pause obeys
		threshold, w.threshold = w.threshold, threshold
	}
	line("debug", "gc,age", "Desired survivor size %d bytes, new threshold %d (max threshold %d)", desired, threshold, w.rule.Max)
	if !w.HasAgeTable() {
		return
	}
	line("trace", "gc,age", "Age table with threshold %d (max threshold %d)", threshold, w.rule.Max)
	var total int64
	for i, size := range c.Tenuring.AgeBytes {
		if total += size; size > 0 {
			line("trace", "gc,age", "- age %3d: %10d bytes, %10d total", i+1, size, total)
		}
	}
}

func (w *writer) spaces(line lineFunc, before, after results.Usage) {
	if w.Layout == family.Regions {
		n := func(bytes int64) int64 { return policy.Up(bytes, w.region) / w.region }
		line("info", "gc,heap", "Eden regions: %d->%d(%d)", n(before.Eden.UsedBytes), n(after.Eden.UsedBytes), n(after.Eden.CapacityBytes))
		line("info", "gc,heap", "Survivor regions: %d->%d(%d)", n(before.Survivor.UsedBytes), n(after.Survivor.UsedBytes), n(after.Survivor.CapacityBytes))
		line("info", "gc,heap", "Old regions: %d->%d", n(before.Old.UsedBytes-before.HumongousBytes), n(after.Old.UsedBytes-after.HumongousBytes))
		line("info", "gc,heap", "Humongous regions: %d->%d", n(before.HumongousBytes), n(after.HumongousBytes))
		return
	}
	change := func(before, after results.Space) string {
		if w.Young[0] == "ParNew" { // as the last JDKs that had it wrote
			return fmt.Sprintf("%dK->%dK(%dK)", before.UsedBytes/units.KiB, after.UsedBytes/units.KiB, after.CapacityBytes/units.KiB)
		}
		return fmt.Sprintf("%dK(%dK)->%dK(%dK)", before.UsedBytes/units.KiB, before.CapacityBytes/units.KiB, after.UsedBytes/units.KiB, after.CapacityBytes/units.KiB)
	}
	young := func(u results.Usage) results.Space {
		return results.Space{UsedBytes: u.Eden.UsedBytes + u.Survivor.UsedBytes, CapacityBytes: u.Eden.CapacityBytes + u.Survivor.CapacityBytes}
	}
	text := change(young(before), young(after))
	if w.Young[0] != "ParNew" {
		text += " Eden: " + change(before.Eden, after.Eden) + " From: " + change(before.Survivor, after.Survivor)
	}
	line("info", "gc,heap", "%s: %s", w.Young[0], text)
	line("info", "gc,heap", "%s: %s", w.Old[0], change(before.Old, after.Old))
}
