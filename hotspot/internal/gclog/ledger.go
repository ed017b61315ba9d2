package gclog

import (
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// ledger places events in time, and sums those that the options keep.
type ledger struct {
	opts   Options
	window window
	limit  int64
	log    Log
	err    error
	sums
	repeats repeats
	jvmMix  jvmMix

	jvm *JVM
	// former is the JVM before a header, until an event shows that the header was not a repeat.
	former *JVM
	// announced is set when this run's start-up lines were seen.
	announced bool
	// newFile and dropped say that events may be missing before the next one.
	newFile, dropped bool
	// waiting holds the latest pauses, to which later lines may still add.
	waiting []draft

	// previous is this run's last event, and sized its last that gave the heap's use.
	previous, sized draft
	hasPrevious     bool
	highestID       int64
	longestGapNs    int64
	// shiftNs turns this run's clock into the log's; endNs is the end of the last pause on it.
	shiftNs, endNs     int64
	clockSet, byUptime bool
	eventsRead         int64
	// outside is set while the log is beyond the time window.
	outside bool
}

func (t *ledger) warn(format string, args ...any) {
	const most = 20
	text, warnings := fmt.Sprintf(format, args...), &t.log.Trial.Warnings
	if len(*warnings) < most && !slices.Contains(*warnings, text) {
		*warnings = append(*warnings, text)
	}
}

// doubt warns, if there is reason to, that the figures leave something out.
func (t *ledger) doubt(reason bool, format string, args ...any) {
	if reason {
		t.log.Warnings, t.log.Source.Doubted = append(t.log.Warnings, fmt.Sprintf(format, args...)), true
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

// last returns this run's last event, or nil.
func (t *ledger) last() *draft {
	if len(t.waiting) == 0 && t.hasPrevious {
		return &t.previous
	}
	return t.newest()
}

// header returns the JVM that a line of start-up information describes, which is a new one if
// the last has already collected.
func (t *ledger) header() *JVM {
	if t.former == nil && t.last() != nil {
		t.release(len(t.waiting))
		t.former, t.jvm = t.jvm, &JVM{}
		t.announced, t.repeats.replaying = false, false
	}
	return t.jvm
}

// admit reports whether an event is new. A new one confirms the header before it.
func (t *ledger) admit(f fingerprint) bool {
	if t.repeats.seen(f) {
		t.log.RepeatedEvents++
		if t.former != nil {
			t.jvm, t.former = t.former, nil
		}
		return false
	}
	t.confirm(f.at)
	for i := len(t.waiting) - 1; i >= 0 && !t.clockSet && f.at.known() && !t.waiting[i].at.known(); i-- {
		// The file began inside this pause's line.
		e := &t.waiting[i]
		e.at, e.guessed = f.at.earlier(f.ns+e.DurationNs), true
	}
	return true
}

// confirm starts the run of the JVM that the last header announced.
func (t *ledger) confirm(at stamp) {
	if t.former == nil {
		return
	}
	t.jvmMix.restarted(t.previous.at, at)
	t.log.Restarts++
	t.log.JVM, t.former = *t.former, nil
	t.hasPrevious, t.clockSet, t.highestID = false, false, 0
}

// add takes a pause, or concurrent work, that has just ended, with the text that may name its writer. It reports
// whether that was new.
func (t *ledger) add(e *draft, writer ...string) bool {
	if !t.admit(e.fingerprint()) {
		return false
	}
	e.jvm = t.jvm
	last := t.last()
	switch {
	case last == nil:
		e.first = true
	case restarted(last, e) && sameBirth(last.at, e.at):
		t.warn(jvmtext.OutOfOrder)
		t.log.Gaps++
		e.first, t.highestID = true, e.id
	case restarted(last, e), t.leapsBack(last, e):
		// No header announced this run, so it is taken to be of the same program.
		same := *t.jvm
		*t.header() = same
		t.confirm(e.at)
		e.first = true
	case t.missing(last, e):
		t.log.Gaps++
		e.first = true
	default:
		t.longestGapNs = max(t.longestGapNs, e.at.since(last.at))
	}
	t.jvmMix.note(last, e, writer)
	t.newFile, t.dropped, t.highestID = false, false, max(t.highestID, e.id)
	const mostInASafepoint = 4
	if len(t.waiting) >= 2*mostInASafepoint {
		t.release(mostInASafepoint)
	}
	t.waiting = append(t.waiting, *e)
	return true
}

// addBeforeNewest takes a pause that began before the newest, and ended after it.
func (t *ledger) addBeforeNewest(e *draft) {
	e.first, t.newest().first = t.newest().first, false
	t.waiting = slices.Insert(t.waiting, len(t.waiting)-1, *e)
}

// restarted reports whether e comes from another JVM than last.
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
	return e.at.hasWall && last.at.hasWall && e.at.born() > last.at.wall && e.at.born() > last.at.born()+clockStep
}

// leapsBack reports whether the date falls while the uptime leaps. A step of the wall clock moves only one.
func (t *ledger) leapsBack(last, e *draft) bool {
	fell := e.at.dated && last.at.dated && last.at.wall-e.at.wall > e.DurationNs+int64(2*time.Second)
	return fell && e.at.hasUptime && last.at.hasUptime && (t.newFile || e.at.since(last.at)/idSlack > t.longestGapNs)
}

// missing reports whether collections were lost between two.
func (t *ledger) missing(last, e *draft) bool {
	switch {
	case e.id >= 0 && t.dropped:
		return e.id > t.highestID+1
	case e.id >= 0:
		return e.id > t.highestID+idSlack
	}
	gap := e.at.since(last.at)
	return t.newFile && t.longestGapNs > 0 && gap/idSlack > t.longestGapNs && gap > int64(time.Second)
}

// place returns a moment on the log's clock: uptime, with each run after the one before.
func (t *ledger) place(at stamp) int64 {
	if !at.known() || t.clockSet && at.hasUptime != t.byUptime {
		return t.endNs
	}
	t.log.Source.Timed = true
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
	ns := min(max(0, clock+t.shiftNs), maxClockNs)
	if at.dated && ns == clock+t.shiftNs {
		t.log.calendar.note(ns, at)
	}
	return ns
}

// keeps places an event that is no pause, given its end, and reports whether the window holds it.
func (t *ledger) keeps(end stamp, ns int64) (startNs int64, kept bool) {
	if !end.known() {
		return t.endNs, !t.outside && (t.eventsRead > 0 || t.window.from.open())
	}
	if !t.clockSet && len(t.waiting) > 0 {
		t.place(t.waiting[0].at) // the clock starts with the earliest event
	}
	startNs = t.place(end.earlier(ns))
	return startNs, t.window.holds(startNs, startNs+ns, t.log.calendar)
}

func (t *ledger) concurrent(title string, end stamp, ns int64) (kept bool) {
	if !t.admit(fingerprint{class: phaseEvent, at: end, id: -1, ns: ns, title: title}) {
		return false
	}
	start, kept := t.keeps(end, ns)
	if kept && end.known() {
		t.phases = keepLast(t.phases, results.Phase{Name: title, StartNs: start, DurationNs: ns}, &t.truncated)
	}
	return kept
}

// release settles the n oldest waiting events.
func (t *ledger) release(n int) {
	for i := range n {
		t.settle(&t.waiting[i])
	}
	t.waiting = t.waiting[:copy(t.waiting, t.waiting[n:])]
}

// follows reports whether a full collection ran in the safepoint of the young one before it, in a log that
// does not show its safepoints. Nothing was then allocated in between, and no more time passed than logging takes.
func (t *ledger) follows(e *draft) bool {
	const logging = int64(5 * time.Millisecond)
	young := t.previous.Kind == results.Young || t.previous.Kind == results.Mixed
	return e.Kind == results.Full && young && !e.first && t.stoppedNs == 0 && e.at.known() && e.sized &&
		e.AllocatedBytes == 0 && e.StartNs-t.endNs <= logging
}

// surrounds reports whether a cycle's sizes span those that the last one gave, as a major cycle's span the minor ones
// inside it, and any cycle's those of its young generation.
func (e *draft) surrounds(last *draft) bool {
	const rounding = int64(2 * time.Millisecond)
	if e.beside == nil || last.beside == nil || e.Name == "Young" {
		return false
	}
	return last.Name == "Young" || e.Name != "Minor" && e.StartNs-e.beside.durationNs+rounding < last.StartNs
}

func (t *ledger) settle(e *draft) {
	t.eventsRead++
	if t.eventsRead > t.limit && t.err == nil {
		t.err = fmt.Errorf("more than %d pauses: read fewer files at a time", t.limit)
	}
	e.jvm, e.run = t.jvm, t.log.Restarts
	e.origin = !t.hasPrevious && (e.id == 0 || e.id < 0 && t.announced)
	e.StartNs = max(t.place(e.at), t.previous.StartNs)
	if e.joined {
		e.StartNs = t.endNs
	}
	if e.first {
		t.sized = draft{origin: e.origin}
	}
	e.sized = e.sized && !e.surrounds(&t.sized)
	complete(e, &t.sized)
	e.joined = e.joined || t.follows(e)
	t.outside = !t.window.holds(e.StartNs, e.endNs(), t.log.calendar)
	switch {
	case t.opts.AfterLastSystemGC && e.Cause == systemGC:
		t.sums = sums{originNs: e.endNs()}
	case !t.outside:
		t.count(e)
	}
	t.previous, t.hasPrevious, t.endNs = *e, true, max(t.endNs, e.endNs())
	if e.sized {
		survivors := t.sized.After.Survivor
		t.sized = *e
		if !e.detailed {
			t.sized.After.Survivor = survivors
		}
	}
}
