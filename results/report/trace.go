package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// event is a record of the Trace Event Format. Times are microseconds.
type event struct {
	Name     string         `json:"name"`
	Type     string         `json:"ph"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Time     float64        `json:"ts"`
	Duration *float64       `json:"dur,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

type trace struct {
	events []event
	tracks map[string]int
}

// Trace writes one trial as JSON that Perfetto opens: a track for the pauses, one for each mutator
// and each GC thread, one for concurrent work, and counters of heap use.
func Trace(w io.Writer, t results.Trial) error {
	tr := &trace{tracks: map[string]int{}}
	name := study{Set: analysis.New([]results.Trial{t})}.page().Title
	tr.events = append(tr.events, event{Name: "process_name", Type: "M", Process: 1,
		Args: map[string]any{"name": name}})
	for _, p := range t.Pauses {
		args := map[string]any{}
		if p.LastMutator != nil {
			args["last mutator"] = *p.LastMutator
		}
		tr.slice("pauses", string(p.Kind)+" pause", p.StartNs, p.DurationNs, args)
		if p.ReachNs != nil {
			tr.slice("pauses", "reach safepoint", p.StartNs, *p.ReachNs, nil)
		}
	}
	for _, m := range t.Mutators {
		tr.mutator(m, t.Pauses)
	}
	for i := range t.Collections {
		tr.collection(&t.Collections[i])
	}
	for _, p := range t.Concurrent {
		for worker := range threads(p) {
			tr.slice(fmt.Sprintf("concurrent GC thread %d", worker), p.Name, p.StartNs, p.DurationNs,
				map[string]any{"cpu_ns": p.CPUNs})
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{"displayTimeUnit": "ns", "traceEvents": tr.events})
}

// threads bounds what a damaged record could make of the trace.
func threads(p results.Phase) int { return min(max(p.Workers, 1), 1024) }

// mutator shows the time between pauses as running. Records do not say when each mutator stopped,
// so the gap is the whole pause.
func (tr *trace) mutator(m results.Mutator, pauses []results.Pause) {
	track, from := fmt.Sprintf("mutator %d", m.ID), m.StartNs
	args := map[string]any{"allocated_bytes_in_all": m.AllocatedBytes}
	for _, p := range pauses {
		if end := p.StartNs + p.DurationNs; end > from && p.StartNs < m.EndNs {
			if p.StartNs > from {
				tr.slice(track, "running", from, p.StartNs-from, args)
			}
			from = end
		}
	}
	if m.EndNs > from {
		tr.slice(track, "running", from, m.EndNs-from, args)
	}
}

func (tr *trace) collection(c *results.Collection) {
	args := map[string]any{"cause": c.Cause, "used_before": c.Before.UsedBytes, "used_after": c.After.UsedBytes}
	if c.Failure != "" {
		args["failure"] = c.Failure
	}
	if c.Tenuring != nil {
		args["tenuring"] = c.Tenuring
	}
	if len(c.Decisions) > 0 {
		args["decisions"] = c.Decisions
	}
	tr.slice("GC thread 0", strings.TrimSpace(string(c.Kind)+" collection "+c.Name), c.StartNs, c.DurationNs, args)
	for _, p := range c.Phases {
		for worker := range threads(p) {
			tr.slice(fmt.Sprintf("GC thread %d", worker), p.Name, p.StartNs, p.DurationNs, nil)
		}
	}
	for i, u := range []results.Usage{c.Before, c.After} {
		if u == (results.Usage{}) {
			continue
		}
		// Perfetto stacks a counter's series, so the total stands alone or not at all.
		used := map[string]any{"used": u.UsedBytes}
		if u.Eden != (results.Space{}) || u.Old != (results.Space{}) {
			used = map[string]any{"eden": u.Eden.UsedBytes, "survivor": u.Survivor.UsedBytes, "old": u.Old.UsedBytes}
		}
		tr.events = append(tr.events, event{Name: "heap bytes", Type: "C", Process: 1,
			Time: float64(c.StartNs+int64(i)*c.DurationNs) / 1e3, Args: used})
	}
}

func (tr *trace) slice(track, name string, startNs, durationNs int64, args map[string]any) {
	id, known := tr.tracks[track]
	if !known {
		id = len(tr.tracks) + 2 // the process's own id would make it the main thread
		tr.tracks[track] = id
		tr.events = append(tr.events, event{Name: "thread_name", Type: "M", Process: 1, Thread: id,
			Args: map[string]any{"name": track}})
	}
	tr.events = append(tr.events, event{name, "X", 1, id, float64(startNs) / 1e3, new(float64(durationNs) / 1e3), args})
}
