package gclog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// Stop is all the time that the application was held up for one cause.
type Stop struct {
	// Kind is a results.Kind, or one of those below.
	Kind  string
	Cause string
	// Count is 0 for time that is not made of events of its own.
	Count, TotalNs, MaxNs int64
	// MaxAtNs is the stamp of the longest.
	MaxAtNs int64
	// Phase took PhaseNs, over half of the longest.
	Phase   string
	PhaseNs int64
}

// The kinds of stop that are no collection.
const (
	// Operation is a safepoint for something else, or a dump that a collection set off.
	Operation = "operation"
	// Stall is a time in which at least one thread waited for memory.
	Stall = "stall"
	// Overhead is the part of safepoints that no pause's figure includes.
	Overhead = "overhead"
)

// Causes of stops, in this package's words.
const (
	Unnamed        = "unnamed safepoints"
	HeapDump       = "Heap Dump"
	ClassHistogram = "Class Histogram"
	Pacing         = "Pacing"
	// Timer is the cause of a cycle that the clock started, as ZGC calls it.
	Timer = "Timer"
)

// stops accounts for stopped time by cause.
type stops struct {
	rows []Stop
	// stoppedNs is all time in safepoints, and reachNs the part spent reaching them.
	stoppedNs, reachNs int64
	longestReach       Stop
	// collectorNs is the part of stoppedNs that pauses should fill.
	collectorNs int64

	stalls, stallNs int64
	// stalled holds the latest spans in which some thread waited, in order and apart.
	stalled [][2]int64
}

// charge adds an event of ns to a cause, and returns its row if it is the longest so far.
func (s *stops) charge(kind, cause string, atNs, ns int64) *Stop {
	const maxRows = 100
	i := slices.IndexFunc(s.rows, func(row Stop) bool { return row.Cause == cause && row.Kind == kind })
	switch {
	case i < 0 && len(s.rows) >= maxRows && cause != "others":
		return s.charge(kind, "others", atNs, ns)
	case i < 0:
		i, s.rows = len(s.rows), append(s.rows, Stop{Kind: kind, Cause: cause, MaxNs: -1})
	}
	row := &s.rows[i]
	row.Count++
	row.TotalNs += ns
	if ns <= row.MaxNs {
		return nil
	}
	row.MaxNs, row.MaxAtNs, row.Phase, row.PhaseNs = ns, atNs, "", 0
	return row
}

// dumps returns which dump a phase is, or "".
func dumps(phase string) string {
	for _, dump := range []string{HeapDump, ClassHistogram} {
		if strings.HasPrefix(phase, dump) {
			return dump
		}
	}
	return ""
}

// CollectingNs returns a pause's length without the dumps inside it.
func CollectingNs(c *results.Collection) int64 {
	ns := c.DurationNs
	if c.Kind != results.Full {
		return ns
	}
	for _, phase := range c.Phases {
		if dumps(phase.Name) != "" {
			ns -= min(ns, phase.DurationNs)
		}
	}
	return ns
}

func (t *ledger) paused(e *draft) {
	at, ns := e.jvm.loggedAt(e.StartNs, e.DurationNs), CollectingNs(&e.Collection)
	cause := cmp.Or(e.Cause, "cause not logged")
	if e.Kind == results.Old {
		cause = cmp.Or(e.Name, cause)
	} else if e.Failure != "" {
		cause += ", " + strings.ReplaceAll(string(e.Failure), "_", " ")
	}
	row := t.charge(string(e.Kind), cause, at, ns)
	for _, phase := range e.Phases {
		if row != nil && 2*phase.DurationNs > ns && phase.DurationNs <= ns && dumps(phase.Name) == "" {
			row.Phase, row.PhaseNs = phase.Name, phase.DurationNs
		}
	}
	for _, phase := range e.Phases {
		if ns < e.DurationNs && dumps(phase.Name) != "" {
			t.charge(Operation, dumps(phase.Name), at, min(phase.DurationNs, e.DurationNs))
			t.collectorNs -= phase.DurationNs
		}
	}
}

// operation takes a stop that is no pause, and that no safepoint line accounts for on its own.
func (t *ledger) operation(cause string, end stamp, ns int64) {
	if !t.admit(fingerprint{class: safepointEvent, at: end, id: -1, ns: ns, title: cause}) {
		return
	}
	if start, kept := t.keeps(end, ns); kept {
		t.charge(Operation, cause, t.jvm.loggedAt(start, ns), ns)
		t.collectorNs -= ns
		t.span(start, start+ns)
	}
}

// collects reports whether a safepoint's operation is one of a collector's.
func collects(operation string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(operation, prefix) }
	return strings.Contains(operation, "Collect") ||
		slices.ContainsFunc([]string{"G1", "Z", "X", "Shenandoah", "CMS_", "CGC_", "ParallelGC"}, starts) &&
			operation != "ZombieAll"
}

// safepoint takes the end of a safepoint. Its operation is "" if the log does not name it.
func (t *ledger) safepoint(operation string, end stamp, totalNs int64, reach *int64) {
	if !t.admit(fingerprint{class: safepointEvent, at: end, id: -1, ns: totalNs}) {
		return
	}
	newest := t.newest()
	explicit := t.opts.AfterLastSystemGC && newest != nil && newest.Cause == systemGC
	// Some releases of the concurrent collectors print a pause after its safepoint.
	concurrent := t.jvm.Family().MovesConcurrently
	collectors := collects(operation) || operation == "" && (newest != nil || concurrent)
	var heldNs int64
	if newest != nil && (!concurrent || newest.Kind == results.Full) && (collectors || Explicit(&newest.Collection)) {
		heldNs = t.join(totalNs, reach)
	}
	t.release(len(t.waiting))
	start, kept := t.keeps(end, totalNs)
	if heldNs > 0 {
		kept = !t.outside
	}
	if !kept || explicit {
		return
	}
	t.stoppedNs += totalNs
	ns := totalNs
	if reach != nil {
		ns -= min(ns, *reach)
		t.reachNs += totalNs - ns
		t.Reaches = append(t.Reaches, *reach)
		if *reach > t.longestReach.MaxNs {
			t.longestReach = Stop{MaxNs: *reach, MaxAtNs: start + totalNs}
		}
	}
	if collectors {
		t.collectorNs += ns
		return
	}
	t.collectorNs += min(ns, heldNs)
	t.charge(Operation, cmp.Or(operation, Unnamed), start+totalNs, max(0, ns-heldNs))
	t.span(start, start+totalNs)
}

// join makes one pause of the waiting collections that fit into a safepoint, and returns its length.
func (t *ledger) join(totalNs int64, reach *int64) int64 {
	const rounding = int64(time.Microsecond)
	first := len(t.waiting) - 1
	held := t.waiting[first].DurationNs
	for first > 0 && !t.waiting[first].first {
		if held+t.waiting[first-1].DurationNs > totalNs+int64(len(t.waiting)-first+1)*rounding {
			break
		}
		t.waiting[first].joined = true
		first--
		held += t.waiting[first].DurationNs
	}
	t.waiting[first].reach = reach
	return held
}

// stall takes one thread's wait for memory. Where threads wait at once, the time counts once.
func (t *ledger) stall(cause, thread string, end stamp, ns int64) {
	if !t.admit(fingerprint{class: stallEvent, at: end, id: -1, ns: ns, title: thread}) {
		return
	}
	start, kept := t.keeps(end, ns)
	if !kept {
		return
	}
	t.stalls++
	t.stallNs += ns
	t.charge(Stall, cause, start+ns, ns)
	if !end.known() {
		return
	}
	t.span(start, start+ns)
	span, overlap := [2]int64{start, start + ns}, int64(0)
	for len(t.stalled) > 0 && t.stalled[len(t.stalled)-1][1] > start {
		last := t.stalled[len(t.stalled)-1]
		overlap += max(0, min(last[1], start+ns)-max(last[0], start))
		span = [2]int64{min(span[0], last[0]), max(span[1], last[1])}
		t.stalled = t.stalled[:len(t.stalled)-1]
	}
	var forgotten bool
	t.stalled = keepLast(t.stalled, span, &forgotten)
	if i := slices.IndexFunc(t.rows, func(row Stop) bool { return row.Cause == cause }); i >= 0 {
		t.rows[i].TotalNs -= min(overlap, ns)
	}
}

// account returns the rows, and checks the pauses against the time in safepoints.
func (t *ledger) account(zeroNs int64) []Stop {
	rows := t.rows
	var pausedNs int64
	for _, row := range rows {
		if row.Kind != Operation && row.Kind != Stall {
			pausedNs += row.TotalNs
		}
	}
	rest, reachNs := t.collectorNs-pausedNs, t.reachNs
	if rest < 0 && -rest <= reachNs+int64(len(t.Pauses))*int64(time.Microsecond) {
		rest, reachNs = 0, reachNs+rest // these pauses are timed from the request to stop, as a trial's are
	}
	if reachNs > 0 {
		reaching := t.longestReach
		reaching.Kind, reaching.Cause = Overhead, "reaching safepoints"
		reaching.Count, reaching.TotalNs, reaching.MaxNs = int64(len(t.Reaches)), reachNs, min(reachNs, reaching.MaxNs)
		rows = append(rows, reaching)
	}
	if t.stoppedNs > 0 {
		if rest > 0 {
			rows = append(rows, Stop{Kind: Overhead, Cause: "in GC safepoints, outside pauses", TotalNs: rest})
		}
		noticeable := int64(100 * time.Millisecond)
		if t.log.JVM.Family().MovesConcurrently { // whose safepoints are mostly overhead at the best of times
			noticeable = max(noticeable, t.log.Trial.WallNs/20)
		}
		if max(rest, -rest) > max(noticeable, max(t.stoppedNs, pausedNs)/10) {
			t.doubt("the pauses add up to %s, but the safepoints for them to %s: lines are missing or were "+
				"not understood, "+
				"or the JVM waited to write its log", duration(pausedNs), duration(max(0, t.collectorNs)))
		}
	}
	for i := range rows {
		rows[i].MaxAtNs -= zeroNs
		if rows[i].Cause == Pacing { // the log gives only sums of many short waits
			rows[i] = Stop{Kind: Stall, Cause: Pacing, TotalNs: rows[i].TotalNs}
		}
	}
	slices.SortStableFunc(rows, func(a, b Stop) int { return cmp.Compare(b.TotalNs, a.TotalNs) })
	return rows
}

func (t *ledger) doubt(format string, args ...any) {
	t.log.Doubts = append(t.log.Doubts, fmt.Sprintf(format, args...))
}

func duration(ns int64) string { return page.Nanoseconds.Format(float64(ns)) }
