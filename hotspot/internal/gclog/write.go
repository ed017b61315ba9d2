package gclog

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// CheckWritable refuses a collector that HotSpot's format has no words for.
func CheckWritable(collector string) error {
	if family.Named(collector).Known() {
		return nil
	}
	return fmt.Errorf("there is no HotSpot GC log to write for %s: use one of %s", collector, strings.Join(family.Names(), ", "))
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
	out := writer{
		Writer: bufio.NewWriter(w), Collector: f, rule: policy.NewTenuring(v), region: policy.G1RegionBytes(v),
		threads: max(1, trial.Threads), cycle: -1, maxBytes: 1,
	}
	out.threshold = out.rule.Max
	out.header(trial)
	out.events(trial)
	if gc := trial.GC; f.Paces && gc != nil && gc.StallNs != nil && *gc.StallNs > 0 {
		paced, wall := *gc.StallNs/int64(out.threads), max(1, trial.WallNs)
		out.line("info", "gc,stats", "Allocation pacing accrued:")
		for thread := range out.threads {
			out.line("info", "gc,stats", "%7d of %5d ms (%5.1f%%): mutator-%d",
				paced/1e6, wall/1e6, 100*float64(paced)/float64(wall), thread)
		}
	}
	return out.Flush()
}

type writer struct {
	*bufio.Writer
	*family.Collector
	rule     policy.Tenuring
	region   int64
	threads  int
	maxBytes int64
	// next is the next GC(n), and cycle that of the concurrent cycle.
	next, cycle int
	threshold   int
	nowNs       int64
	releasedNs  int64
	// last is the latest collection, whose sizes Shenandoah gives on the line of its next cleanup.
	last results.Collection
	// reset is set when a cycle has begun with that phase.
	reset bool
	zgcState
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
	if heap := trial.Heap; heap != nil {
		bound := func(name string, bytes int64) {
			w.line("info", "gc,init", "Heap %s Capacity: %s", name, strings.ToUpper(units.ExactSize(bytes)))
		}
		bound("Min", heap.TotalBytes)
		bound("Initial", heap.TotalBytes)
		w.maxBytes = *cmp.Or(heap.MaxBytes, &heap.TotalBytes)
		bound("Max", w.maxBytes)
	}
}

func (w *writer) cycleID() int {
	if w.cycle < 0 {
		w.cycle = w.next
		w.next++
	}
	return w.cycle
}

// events writes each pause as it starts, and all else as it ends.
func (w *writer) events(trial results.Trial) {
	var queue queue
	phase, pause := w.phase, w.pause
	if w.Name == family.ZGC.Name {
		phase, pause = w.zgcPhase, w.zgcPause
	}
	for _, p := range trial.Concurrent {
		queue.later(p.StartNs+p.DurationNs, func() { phase(p) })
	}
	for _, c := range trial.Cycles {
		queue.later(c.StartNs+c.DurationNs, func() { w.zgcCycle(c) })
	}
	for _, s := range trial.Stalls {
		queue.later(s.StartNs+s.DurationNs, func() { w.line("info", "gc", "%s (mutator) %s", s.Name, millis(s.DurationNs)) })
	}
	rest := trial.Collections
	for i, p := range trial.Pauses {
		n := len(rest)
		if i+1 < len(trial.Pauses) {
			n = sort.Search(n, func(j int) bool { return rest[j].StartNs >= trial.Pauses[i+1].StartNs })
		}
		within := rest[:n]
		rest = rest[n:]
		queue.later(p.StartNs, func() { pause(p, within) })
	}
	for _, item := range queue.take(len(queue)) {
		w.nowNs = max(w.nowNs, item.ns)
		item.run()
	}
}

func (w *writer) phase(phase results.Phase) {
	tags, title := "gc", "Concurrent "+strings.TrimPrefix(cases.Title(language.Und, cases.NoLower).String(phase.Name), "Concurrent ")
	switch {
	case w.Layout == family.Regions:
		tags = "gc,marking"
	case !w.MovesConcurrently:
	case phase.Name == "Concurrent reset":
		title, w.cycle, w.reset = phase.Name, -1, true
	case phase.Name == concurrentCleanup:
		title = phase.Name + " " + w.sizes(w.last)
	default:
		title = phase.Name
	}
	w.line("info", tags, "GC(%d) %s %s", w.cycleID(), title, millis(phase.DurationNs))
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
	operation := w.Operation
	if w.MovesConcurrently {
		title, _, _ := strings.Cut(w.title(w.last), " (")
		operation = w.Title + strings.ReplaceAll(title, " ", "")
	}
	if reach := pause.ReachNs; reach != nil {
		w.line("info", "safepoint",
			`Safepoint "%s", Time since last: %d ns, Reaching safepoint: %d ns, At safepoint: %d ns, Total: %d ns`,
			operation, pause.StartNs-w.releasedNs, *reach, pause.DurationNs-*reach, pause.DurationNs)
	}
	w.releasedNs = end
}

func (w *writer) title(c results.Collection) string {
	cause := cmp.Or(c.Cause, "Allocation Failure")
	switch {
	case c.Kind == results.Full:
		return "Full (" + cause + ")"
	case w.MovesConcurrently:
		return c.Name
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
	if c.Name == "Initial Mark" || c.Name == "Concurrent Start" || c.Name == "Init Mark" && !w.reset {
		w.cycle = -1
	}
	w.last, w.reset = c, false
	inCycle := c.Kind == results.Old && c.Failure != results.Degenerated
	id := w.next
	if inCycle {
		id = w.cycleID()
	} else {
		w.next++
	}
	line := func(level, tags, format string, args ...any) {
		w.line(level, tags, "GC(%d) %s", id, fmt.Sprintf(format, args...))
	}
	w.nowNs = max(w.nowNs, startNs)
	for _, decision := range c.Decisions {
		if strings.HasPrefix(decision, "Trigger: ") {
			w.line("info", "gc", "%s", decision)
		}
	}
	line("info", "gc,start", "Pause %s", w.title(c))
	if t := c.TLAB; t != nil && t.Refills > 0 {
		// A trial keeps no figures by thread here, so each maximum is the total.
		waste := 100 * float64(t.GCWasteBytes+t.RefillWasteBytes) / float64(max(1, t.BufferBytes))
		line("debug", "gc,tlab", "TLAB totals: thrds: %d  refills: %d max: %[2]d slow allocs: %d max %[3]d "+
			"waste: %4.1f%% gc: %dB max: %[5]dB slow: %dB max: %[6]dB",
			min(int64(w.threads), t.Refills), t.Refills, t.SlowAllocations, waste, t.GCWasteBytes, t.RefillWasteBytes)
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
	if w.MovesConcurrently && inCycle {
		line("info", "gc", "Pause %s %s", w.title(c), millis(endNs-startNs))
	} else {
		line("info", "gc", "Pause %s %s %s", w.title(c), w.sizes(c), millis(endNs-startNs))
	}
}

// sizes gives the heap's committed size as its capacity, less one survivor space where there are two.
func (w *writer) sizes(c results.Collection) string {
	after := c.After
	capacity := cmp.Or(after.CommittedBytes, after.CapacityBytes)
	if w.Layout != family.Regions && after.Old.CapacityBytes > 0 {
		capacity = after.Eden.CapacityBytes + after.Survivor.CapacityBytes + after.Old.CapacityBytes
	}
	return fmt.Sprintf("%dM->%dM(%dM)", c.Before.UsedBytes/units.MiB, after.UsedBytes/units.MiB, capacity/units.MiB)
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
	line("debug", "gc,age", "Desired survivor size %d bytes, new threshold %d (max threshold %d)", desired,
		threshold, w.rule.Max)
	if !w.HasAgeTable() {
		return
	}
	line("trace", "gc,age", "Age table with threshold %d (max threshold %d)", threshold, w.rule.Max)
	var total int64
	for i, size := range c.Tenuring.AgeBytes {
		total += size
		if size > 0 {
			line("trace", "gc,age", "- age %3d: %10d bytes, %10d total", i+1, size, total)
		}
	}
}

func (w *writer) spaces(line lineFunc, before, after results.Usage) {
	if w.Layout == family.Regions {
		n := func(bytes int64) int64 { return policy.Up(bytes, w.region) / w.region }
		regions := func(space string, before, after results.Space) {
			line("info", "gc,heap", "%s regions: %d->%d(%d)",
				space, n(before.UsedBytes), n(after.UsedBytes), n(after.CapacityBytes))
		}
		old := func(u results.Usage) int64 { return n(u.Old.UsedBytes - u.HumongousBytes) }
		regions("Eden", before.Eden, after.Eden)
		regions("Survivor", before.Survivor, after.Survivor)
		line("info", "gc,heap", "Old regions: %d->%d", old(before), old(after))
		line("info", "gc,heap", "Humongous regions: %d->%d", n(before.HumongousBytes), n(after.HumongousBytes))
		return
	}
	// The last JDKs that had ParNew wrote less.
	terse := slices.Equal(w.Young, family.ParNew.Young)
	space := func(s results.Space) string {
		return fmt.Sprintf("%dK(%dK)", s.UsedBytes/units.KiB, s.CapacityBytes/units.KiB)
	}
	change := func(before, after results.Space) string {
		if terse {
			return fmt.Sprintf("%dK->%s", before.UsedBytes/units.KiB, space(after))
		}
		return space(before) + "->" + space(after)
	}
	young := func(u results.Usage) results.Space {
		return results.Space{
			UsedBytes:     u.Eden.UsedBytes + u.Survivor.UsedBytes,
			CapacityBytes: u.Eden.CapacityBytes + u.Survivor.CapacityBytes,
		}
	}
	text := change(young(before), young(after))
	if !terse {
		text += " Eden: " + change(before.Eden, after.Eden) + " From: " + change(before.Survivor, after.Survivor)
	}
	line("info", "gc,heap", "%s: %s", w.Young[0], text)
	line("info", "gc,heap", "%s: %s", w.Old[0], change(before.Old, after.Old))
}
