package gclog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// Causes of stops, in this package's words.
const (
	HeapDump       = "Heap Dump"
	ClassHistogram = "Class Histogram"
	Pacing         = "Pacing"
	// Timer is the cause of a cycle that the clock started, as ZGC calls it.
	Timer = "Timer"
)

// stops accounts for stopped time by cause.
type stops struct {
	rows []jvmlog.Stop
	// stoppedNs is all time in safepoints, and reachNs the part spent reaching them.
	stoppedNs, reachNs int64
	longestReach       jvmlog.Stop
	// collectorNs is the part of stoppedNs that pauses should fill.
	collectorNs int64

	stalls, stallNs int64
	// stalled holds the latest spans in which some thread waited, in order and apart.
	stalled [][2]int64
}

// charge adds an event of ns to a cause, and returns its row if it is the longest so far.
func (s *stops) charge(kind, cause string, atNs, ns int64) *jvmlog.Stop {
	const maxRows = 100
	i := slices.IndexFunc(s.rows, func(row jvmlog.Stop) bool { return row.Cause == cause && row.Kind == kind })
	switch {
	case i < 0 && len(s.rows) >= maxRows && cause != "others":
		return s.charge(kind, "others", atNs, ns)
	case i < 0:
		i, s.rows = len(s.rows), append(s.rows, jvmlog.Stop{Kind: kind, Cause: cause, MaxNs: -1})
	}
	row := &s.rows[i]
	row.Count++
	row.TotalNs += ns
	if ns <= row.MaxNs {
		return nil
	}
	row.MaxNs, row.UptimeNs, row.Phase, row.PhaseNs = ns, new(atNs), "", 0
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
			t.charge(jvmlog.Operation, dumps(phase.Name), at, min(phase.DurationNs, e.DurationNs))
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
		t.charge(jvmlog.Operation, cause, t.jvm.loggedAt(start, ns), ns)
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
			t.longestReach.MaxNs, t.longestReach.UptimeNs = *reach, new(start+totalNs)
		}
	}
	if collectors {
		t.collectorNs += ns
		return
	}
	t.collectorNs += min(ns, heldNs)
	t.charge(jvmlog.Operation, cmp.Or(operation, "unnamed safepoints"), start+totalNs, max(0, ns-heldNs))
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
	t.charge(jvmlog.Stall, cause, start+ns, ns)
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
	if i := slices.IndexFunc(t.rows, func(row jvmlog.Stop) bool { return row.Cause == cause }); i >= 0 {
		t.rows[i].TotalNs -= min(overlap, ns)
	}
}

// account gives the log its stops, and checks the pauses against the time in safepoints.
func (t *ledger) account(log *Log) {
	rows := t.rows
	var pausedNs int64
	for _, row := range rows {
		if row.Kind != jvmlog.Operation && row.Kind != jvmlog.Stall {
			pausedNs += row.TotalNs
		}
	}
	rest, reachNs := t.collectorNs-pausedNs, t.reachNs
	if rest < 0 && -rest <= reachNs+int64(len(t.Pauses))*int64(time.Microsecond) {
		rest, reachNs = 0, reachNs+rest // these pauses are timed from the request to stop, as a trial's are
	}
	if reachNs > 0 {
		reaching := t.longestReach
		reaching.Kind, reaching.Cause = jvmlog.Overhead, "reaching safepoints"
		reaching.Count, reaching.TotalNs, reaching.MaxNs = int64(len(t.Reaches)), reachNs, min(reachNs, reaching.MaxNs)
		rows = append(rows, reaching)
	}
	if t.stoppedNs > 0 && rest > 0 {
		rows = append(rows, jvmlog.Stop{Kind: jvmlog.Overhead, Cause: "in GC safepoints, outside pauses", TotalNs: rest})
	}
	noticeable := max(int64(100*time.Millisecond), max(t.stoppedNs, pausedNs)/10)
	if log.JVM.Family().MovesConcurrently { // whose safepoints are mostly overhead at the best of times
		noticeable = max(noticeable, log.SpanNs/20)
	}
	t.doubt(t.stoppedNs > 0 && max(rest, -rest) > noticeable, jvmtext.UnmatchedPauses,
		page.Nanoseconds.Format(float64(pausedNs)), page.Nanoseconds.Format(float64(max(0, t.collectorNs))))
	slices.SortStableFunc(rows, func(a, b jvmlog.Stop) int { return cmp.Compare(b.TotalNs, a.TotalNs) })
	log.Stops = []jvmlog.Stop{}
	for _, row := range rows {
		if row.Cause == Pacing { // the log gives only sums of many short waits
			row = jvmlog.Stop{Kind: row.Kind, Cause: row.Cause, TotalNs: row.TotalNs}
		} else if row.UptimeNs != nil {
			row.Moment = log.moment(*row.UptimeNs)
		}
		log.Stops, log.StoppedNs = append(log.Stops, row), log.StoppedNs+row.TotalNs
		if slices.Contains(tally.Kinds, results.Kind(row.Kind)) && (log.LongestPause == nil || row.MaxNs > log.LongestPause.MaxNs) {
			log.LongestPause = &row
		}
	}
}
