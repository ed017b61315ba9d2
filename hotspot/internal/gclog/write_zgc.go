package gclog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// zgcWriter writes the cycles of generational ZGC. A trial names each pause and phase after its
// generation, as in "Young Mark End".
type zgcWriter struct {
	*writer
	maxBytes int64
	// young and major are the numbers of the collections in progress, which are equal in the young part
	// of a major one.
	young, major int
	// promotedAll is set between the two young cycles of one major collection.
	promotedAll bool
}

func (w *writer) zgc(trial results.Trial) {
	z := zgcWriter{writer: w, maxBytes: 1}
	if heap := trial.Heap; heap != nil {
		z.maxBytes = *cmp.Or(heap.MaxBytes, &heap.TotalBytes)
	}
	type entry struct {
		ns    int64
		write func()
	}
	var entries []entry
	collections := trial.Collections
	for _, pause := range trial.Pauses {
		end := pause.StartNs + pause.DurationNs
		if len(collections) > 0 && collections[0].StartNs <= end {
			c := collections[0]
			collections = collections[1:]
			entries = append(entries, entry{end, func() { z.pause(pause, c) }})
		}
	}
	for _, phase := range trial.Concurrent {
		entries = append(entries, entry{phase.StartNs + phase.DurationNs, func() {
			generation, name, _ := strings.Cut(phase.Name, " ")
			z.inGeneration(generation, "gc,phases", "Concurrent %s %s", name, millis(phase.DurationNs))
		}})
	}
	for _, cycle := range trial.Cycles {
		entries = append(entries, entry{cycle.StartNs + cycle.DurationNs, func() { z.cycleEnd(cycle) }})
	}
	for _, stall := range trial.Stalls {
		entries = append(entries, entry{stall.StartNs + stall.DurationNs, func() {
			z.line("info", "gc", "%s (mutator) %s", stall.Name, millis(stall.DurationNs))
		}})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.ns, b.ns) })
	for _, e := range entries {
		z.nowNs = e.ns
		e.write()
	}
}

func (z *zgcWriter) inGeneration(generation, tags, format string, args ...any) {
	id, prefix := z.young, "y"
	if generation == "Old" {
		id, prefix = z.major, "O"
	} else if z.young == z.major {
		prefix = "Y"
	}
	z.line("info", tags, "GC(%d) %s: %s", id, prefix, fmt.Sprintf(format, args...))
}

func (z *zgcWriter) pause(pause results.Pause, c results.Collection) {
	generation, name, _ := strings.Cut(c.Name, " ")
	title, role, inMajor := strings.Cut(name, " (")
	if title == "Mark Start" && !z.promotedAll {
		kind := "Minor"
		z.young = z.next
		z.next++
		if inMajor {
			kind, z.major = "Major", z.young
		} else if z.major == z.young {
			z.major = -1
		}
		z.line("info", "gc", "GC(%d) %s Collection (%s)", z.young, kind, c.Cause)
	}
	if title == "Mark Start" {
		z.promotedAll = role == "Promote All)"
	}
	z.inGeneration(generation, "gc,phases", "Pause %s %s", strings.TrimSuffix(name, " (Promote All)"), millis(pause.DurationNs))
}

func (z *zgcWriter) size(bytes int64, gap string) string {
	return fmt.Sprintf("%dM%s(%d%%)", bytes/units.MiB, gap, 100*bytes/z.maxBytes)
}

func (z *zgcWriter) cycleEnd(c results.Cycle) {
	change := fmt.Sprintf("%s->%s %.3fs", z.size(c.BeforeBytes, ""), z.size(c.AfterBytes, ""), float64(c.DurationNs)/1e9)
	switch kind, _, _ := strings.Cut(c.Name, " "); kind {
	case "Minor":
		z.line("info", "gc", "GC(%d) %s (%s) %s", z.young, c.Name, c.Cause, change)
	case "Major":
		z.line("info", "gc", "GC(%d) %s (%s) %s", z.major, c.Name, c.Cause, change)
	default:
		z.inGeneration(kind, "gc,heap", "Live: %s", z.size(c.LiveBytes, " "))
		z.inGeneration(kind, "gc,heap", "Allocated: %s", z.size(c.AllocatedBytes, " "))
		z.inGeneration(kind, "gc,phases", "%s %s", c.Name, change)
	}
}
