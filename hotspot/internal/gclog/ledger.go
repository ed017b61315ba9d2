package gclog

import (
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/results"
)

// ledger places events in time, and sums those that the options keep.
type ledger struct {
	opts  Options
	limit int64
	log   Log
	err   error
	sums

	jvm *JVM
	// announced is set when this run's start-up lines were seen, and rotated when a JDK 8 file says
	// that it continues another.
	announced, rotated bool
	parNew             bool
	awaitsTimes        bool
	newFile            bool
	// waiting holds the latest pauses, to which later lines may still add.
	waiting []draft

	// previous is this run's last event, and sized its last that gave the heap's use.
	previous, sized draft
	hasPrevious     bool
	longestGapNs    int64
	// shiftNs turns this run's clock into the log's; endNs is the end of the last pause on it.
	shiftNs, endNs     int64
	clockSet, byUptime bool
	pausesRead         int64
	// outside is set while the log is beyond the time window.
	outside bool
}

func (t *ledger) warn(text string) {
	if !slices.Contains(t.log.Trial.Warnings, text) {
		t.log.Trial.Warnings = append(t.log.Trial.Warnings, text)
	}
}

// suggest names the collector, unless it is known.
func (t *ledger) suggest(collector string) {
	if t.jvm.Collector == "" {
		t.jvm.Collector = collector
	}
}

func (t *ledger) newest() *draft {
	if len(t.waiting) == 0 {
		return nil
	}
	return &t.waiting[len(t.waiting)-1]
}

// newRun forgets the JVM, if it has collected.
func (t *ledger) newRun() {
	t.release(len(t.waiting))
	if t.hasPrevious {
		t.log.Restarts++
		t.log.JVM, t.jvm = *t.jvm, &JVM{}
		t.hasPrevious, t.clockSet, t.announced, t.parNew = false, false, false, false
	}
}

// add takes a pause that has just ended.
func (t *ledger) add(e draft) {
	last := t.newest()
	if last == nil && t.hasPrevious {
		last = &t.previous
	}
	switch {
	case last == nil:
		e.First = true
	case restarted(last, &e):
		// No header announced this run, so it is taken to be of the same program.
		same := *t.jvm
		t.newRun()
		*t.jvm, e.First = same, true
	case t.newFile && t.missing(last, &e):
		t.log.Gaps++
		e.First = true
	case last.at.hasUptime && e.at.hasUptime:
		t.longestGapNs = max(t.longestGapNs, e.at.uptime-last.at.uptime)
	case last.at.hasWall && e.at.hasWall:
		t.longestGapNs = max(t.longestGapNs, e.at.wall-last.at.wall)
	}
	t.newFile = false
	const mostInASafepoint = 4
	if len(t.waiting) >= mostInASafepoint {
		t.release(1)
	}
	t.waiting = append(t.waiting, e)
}

func (t *ledger) addBeforeNewest(e draft) {
	e.First, t.newest().First = t.newest().First, false
	t.waiting = slices.Insert(t.waiting, len(t.waiting)-1, e)
}

// restarted reports whether e comes from a later JVM than last.
func restarted(last, e *draft) bool {
	// A concurrent cycle keeps its number while younger collections overtake it.
	if e.id >= 0 && e.id < last.id && e.Kind != results.Old {
		return true
	}
	if !e.at.hasUptime || !last.at.hasUptime {
		return false
	}
	const rounding, clockStep = int64(2 * time.Millisecond), int64(time.Minute)
	if e.at.uptime+e.DurationNs+rounding < last.at.uptime {
		return true
	}
	// The JVM's start, by the wall clock, has moved past the last pause.
	born := e.at.wall - e.at.uptime
	return e.at.hasWall && last.at.hasWall && born > last.at.wall && born > last.at.wall-last.at.uptime+clockStep
}

// missing reports whether events were lost between two files.
func (t *ledger) missing(last, e *draft) bool {
	const slack = 3 // a concurrent cycle takes a number, and a file may end inside a pause
	if e.id >= 0 {
		return e.id > last.id+slack && last.Kind != results.Old
	}
	gap := e.at.wall - last.at.wall
	if e.at.hasUptime {
		gap = e.at.uptime - last.at.uptime
	}
	return t.longestGapNs > 0 && gap/slack > t.longestGapNs && gap > int64(time.Second)
}

// safepoint takes the end of a safepoint, which holds the waiting pauses that fit into it.
func (t *ledger) safepoint(totalNs int64, reach *int64) {
	// These two print a pause after its safepoint.
	if n := len(t.waiting); n > 0 && !t.jvm.Family().MovesConcurrently {
		const rounding = int64(time.Microsecond)
		first, room := n-1, totalNs-t.waiting[n-1].DurationNs+rounding
		for first > 0 && !t.waiting[first].First && t.waiting[first-1].DurationNs <= room+rounding {
			t.waiting[first].joined = true
			first--
			room -= t.waiting[first].DurationNs - rounding
		}
		t.waiting[first].reach = reach
	}
	explicit := t.opts.AfterLastSystemGC && t.newest() != nil && t.newest().Cause == systemGC
	t.release(len(t.waiting))
	if t.skips() || explicit {
		return
	}
	t.stoppedNs += totalNs
	if reach != nil {
		t.reachNs += *reach
		t.Reaches = append(t.Reaches, *reach)
	}
}

// skips reports whether what happens after the last pause lies outside the time window.
func (t *ledger) skips() bool { return t.outside || t.pausesRead == 0 && t.opts.From > 0 }

func (t *ledger) cycle() {
	if !t.skips() {
		t.Cycles++
	}
}

func (t *ledger) stall(ns int64) {
	if !t.skips() {
		t.stalls++
		t.stallNs += ns
	}
}

func (t *ledger) concurrent(title string, end stamp, ns int64) {
	if !end.known() {
		return
	}
	if start := t.place(end.earlier(ns)); t.within(start) {
		t.phases = keepLast(t.phases, results.Phase{Name: title, StartNs: start, DurationNs: ns}, &t.truncated)
	}
}

// place returns a moment on the log's clock: uptime, with each run after the one before.
func (t *ledger) place(at stamp) int64 {
	if !at.known() || t.clockSet && at.hasUptime != t.byUptime {
		return t.endNs
	}
	t.log.Timed = true
	clock := at.wall
	if at.hasUptime {
		clock = at.uptime
	}
	if !t.clockSet {
		t.clockSet, t.byUptime, t.shiftNs = true, at.hasUptime, t.endNs
		if !at.hasUptime || t.log.Restarts > 0 {
			t.shiftNs -= clock
		}
	}
	return min(max(0, clock+t.shiftNs), maxClockNs)
}

func (t *ledger) within(ns int64) bool {
	return ns >= int64(t.opts.From) && (t.opts.To == 0 || ns <= int64(t.opts.To))
}

// keepLast appends to a list of bounded length. It drops many items at a time, so that copying is rare.
func keepLast[T any](list []T, item T, truncated *bool) []T {
	const most = keptEvents * 3 / 2
	switch len(list) {
	case most:
		list, *truncated = slices.Delete(list, 0, most-keptEvents), true
	case cap(list):
		list = slices.Grow(list, min(3*len(list), most-len(list)))
	}
	return append(list, item)
}

// release settles the n oldest waiting events.
func (t *ledger) release(n int) {
	for i := range n {
		t.settle(&t.waiting[i])
	}
	t.waiting = slices.Delete(t.waiting, 0, n)
}

func (t *ledger) settle(e *draft) {
	if t.pausesRead++; t.pausesRead > t.limit {
		t.err = fmt.Errorf("more than %d pauses: read fewer files at a time", t.limit)
	}
	e.JVM = t.jvm
	e.Origin = !t.hasPrevious && (e.id == 0 || e.id < 0 && t.announced)
	e.StartNs = max(t.place(e.at), t.previous.StartNs)
	if e.joined {
		e.StartNs = t.endNs
	}
	if e.First {
		t.sized = draft{}
	}
	complete(e, &t.sized)
	t.outside = !t.within(e.StartNs)
	switch {
	case t.opts.AfterLastSystemGC && e.Cause == systemGC:
		t.sums = sums{originNs: e.endNs()}
	case !t.outside:
		t.count(e)
	}
	t.previous, t.hasPrevious, t.endNs = *e, true, max(t.endNs, e.endNs())
	if e.Sized {
		survivors := t.sized.After.Survivor
		if t.sized = *e; !e.Detailed {
			t.sized.After.Survivor = survivors
		}
	}
}
