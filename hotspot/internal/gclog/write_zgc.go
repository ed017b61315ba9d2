package gclog

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// zgcState follows the cycles of generational ZGC. A trial names each pause and phase after its
// generation, as in "Young Mark End".
type zgcState struct {
	// young and major are the numbers of the collections in progress, which are equal in the young part
	// of a major one.
	young, major int
	// promotedAll is set between the two young cycles of one major collection.
	promotedAll bool
}

func (w *writer) zgcPhase(phase results.Phase) {
	generation, name, _ := strings.Cut(phase.Name, " ")
	w.inGeneration(generation, "gc,phases", "Concurrent %s %s", name, millis(phase.DurationNs))
}

func (w *writer) inGeneration(generation, tags, format string, args ...any) {
	id, prefix := w.young, "y"
	if generation == "Old" {
		id, prefix = w.major, "O"
	} else if w.young == w.major {
		prefix = "Y"
	}
	w.line("info", tags, "GC(%d) %s: %s", id, prefix, fmt.Sprintf(format, args...))
}

func (w *writer) zgcPause(pause results.Pause, collections []results.Collection) {
	if len(collections) == 0 {
		return
	}
	c := collections[0]
	w.nowNs = max(w.nowNs, pause.StartNs+pause.DurationNs)
	generation, name, _ := strings.Cut(c.Name, " ")
	title, role, inMajor := strings.Cut(name, " (")
	if title == "Mark Start" && !w.promotedAll {
		kind := "Minor"
		w.young = w.next
		w.next++
		if inMajor {
			kind, w.major = "Major", w.young
		} else if w.major == w.young {
			w.major = -1
		}
		w.line("info", "gc", "GC(%d) %s Collection (%s)", w.young, kind, c.Cause)
	}
	if title == "Mark Start" {
		w.promotedAll = role == "Promote All)"
	}
	w.inGeneration(generation, "gc,phases", "Pause %s %s", strings.TrimSuffix(name, " (Promote All)"), millis(pause.DurationNs))
}

func (w *writer) size(bytes int64, gap string) string {
	return fmt.Sprintf("%dM%s(%d%%)", bytes/units.MiB, gap, 100*bytes/w.maxBytes)
}

func (w *writer) zgcCycle(c results.Cycle) {
	change := fmt.Sprintf("%s->%s %.3fs", w.size(c.BeforeBytes, ""), w.size(c.AfterBytes, ""), float64(c.DurationNs)/1e9)
	switch kind, _, _ := strings.Cut(c.Name, " "); kind {
	case "Minor":
		w.line("info", "gc", "GC(%d) %s (%s) %s", w.young, c.Name, c.Cause, change)
	case "Major":
		w.line("info", "gc", "GC(%d) %s (%s) %s", w.major, c.Name, c.Cause, change)
	default:
		w.inGeneration(kind, "gc,heap", "Live: %s", w.size(c.LiveBytes, " "))
		w.inGeneration(kind, "gc,heap", "Allocated: %s", w.size(c.AllocatedBytes, " "))
		w.inGeneration(kind, "gc,phases", "%s %s", c.Name, change)
	}
}
