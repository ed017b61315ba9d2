package gclog

import (
	"cmp"

	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// sums is everything that starts again after a System.gc().
type sums struct {
	tally.Sums
	stops
	events    []draft
	phases    []results.Phase
	cycles    []Cycle
	truncated bool
	tlab      *results.TLAB
	// use, live and space are what concurrent collectors left outside pauses. live is of the last run alone.
	use   []jvmlog.HeapUse
	live  []jvmlog.Floor
	space results.Heap
	run   int

	cpuNs, allocated, copied int64
	detailed                 bool
	// The rates cover only the intervals whose two ends are known.
	rateNs, rateAllocated, ratePromoted int64
	// unseenNs is the time in cycles during which the log does not show allocation.
	unseenNs int64

	// counted is set once there is a collection, and fromStart if that was the JVM's first.
	counted, fromStart bool
	// originNs is the end of the System.gc() that the sums follow.
	originNs int64
	// spanned is set once firstNs and lastNs enclose an event.
	spanned         bool
	firstNs, lastNs int64
}

func (s *sums) span(startNs, endNs int64) {
	if !s.spanned {
		s.spanned, s.firstNs = true, startNs
	}
	s.lastNs = max(s.lastNs, endNs)
}

func (t *ledger) count(e *draft) {
	if !t.counted {
		t.counted, t.fromStart, e.joined = true, e.origin, false
		t.firstNs = min(t.firstNs, e.StartNs)
	}
	if e.run != t.run {
		t.run, t.live = e.run, nil
	}
	t.allocated += e.AllocatedBytes
	if e.TLAB != nil {
		t.tlab = cmp.Or(t.tlab, &results.TLAB{})
		tally.AddTLAB(t.tlab, *e.TLAB)
	}
	if e.beside != nil {
		t.countConcurrent(e)
		return
	}
	t.span(e.StartNs, e.endNs())
	if e.joined && len(t.Pauses) > 0 {
		t.Pauses[len(t.Pauses)-1] += e.DurationNs
	} else {
		t.Pauses = append(t.Pauses, e.DurationNs)
	}
	t.Collected(&e.Collection)
	t.paused(e)
	if e.UserNs != nil {
		t.cpuNs += *e.UserNs + *e.SystemNs
	}
	switch {
	case e.Name == "Cleanup", e.Name == "Final Mark" && (t.previous.Name != e.Name || t.previous.id != e.id):
		t.Cycles++
	case e.cancels:
		t.Cycles = max(0, t.Cycles-1)
	}
	if e.logged.DesiredBytes > 0 {
		t.Thresholds = append(t.Thresholds, int64(e.logged.Threshold))
	}
	var promoted int64
	if e.Tenuring != nil {
		promoted, t.detailed = e.Tenuring.PromotedBytes, true
		t.copied += promoted + e.Tenuring.SurvivedBytes
	}
	t.rate(e, e.endNs(), promoted)
	if t.opts.Each != nil {
		t.opts.Each(e.Collection, t.log.calendar.date(e.jvm.loggedAt(e.StartNs, e.DurationNs)))
	}
	t.events = keepLast(t.events, *e, &t.truncated)
}

// rate adds the interval from the last event with sizes.
func (t *ledger) rate(e *draft, untilNs, promoted int64) {
	if e.sized && t.sized.sized && !t.sized.guessed && t.log.Source.Timed {
		t.rateNs += max(0, untilNs-t.sized.endNs())
		t.rateAllocated += e.AllocatedBytes
		t.ratePromoted += promoted
	}
}

func (t *ledger) countConcurrent(e *draft) {
	work := e.beside
	start := max(0, e.StartNs-work.durationNs)
	t.span(start, e.StartNs)
	switch {
	case !e.sized:
	case work.allocatedBytes < 0:
		t.rate(e, start, 0)
		t.unseenNs += max(1, work.durationNs)
		t.allocated += max(0, e.After.UsedBytes-e.Before.UsedBytes)
	default:
		t.rate(e, e.StartNs, 0)
	}
	if e.After.CapacityBytes > 0 && (e.sized || work.liveBytes > 0) {
		t.use = keepLast(t.use, useOf(&e.Collection), &t.truncated)
		t.space.TotalBytes = max(t.space.TotalBytes, e.After.CapacityBytes)
	}
	if e.Name == concurrentCleanup { // the others give the heap's maximum, and not its size
		t.space.EndTotalBytes = new(e.After.CapacityBytes)
	}
	if work.liveBytes > 0 {
		t.live = keepLast(t.live, jvmlog.Floor{AtNs: e.StartNs, Bytes: work.liveBytes}, &t.truncated)
	}
	if work.endsCycle {
		t.Cycles++
		t.cycles = keepLast(t.cycles, Cycle{e.Cause, start, work.durationNs}, &t.truncated)
	}
}

func useOf(c *results.Collection) jvmlog.HeapUse {
	return jvmlog.HeapUse{AtNs: c.StartNs, BeforeBytes: c.Before.UsedBytes, AfterBytes: c.After.UsedBytes}
}

// keepLast appends to a list of bounded length. It drops many items at a time, so that copying is rare.
func keepLast[T any](list []T, item T, truncated *bool) []T {
	const most, few = keptEvents * 3 / 2, 4096
	switch {
	case len(list) == most:
		list, *truncated = list[:copy(list, list[most-keptEvents:])], true
	case len(list) == cap(list) && len(list) >= few:
		list = append(make([]T, 0, most), list...)
	}
	return append(list, item)
}
