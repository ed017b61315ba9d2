package analysis

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

const (
	// fewCollections is how many it takes for one more or less to change GC time by under a fifth.
	fewCollections = 5
	// fewForP99 is the count below which a nearest-rank p99 is the maximum.
	fewForP99    = 100
	mostRecorded = 8
)

// Warnings says what limits the trust that the figures deserve. The grave ones may undo the findings.
func (s *Set) Warnings() (grave, warnings []string) {
	warn := func(text string, applies func(*Cell) bool) {
		if cells := where(where(s.Cells, (*Cell).finished), applies); len(cells) > 0 {
			warnings = append(warnings, text+s.which(cells)+".")
		}
	}
	below := func(m *Metric, limit float64) func(*Cell) bool {
		return func(c *Cell) bool { n := c.Median(m).Value; return 0 < n && n < limit }
	}
	warn("Verification, a replay or the race detector was on, so times mean nothing",
		func(c *Cell) bool { return c.First().Machine.Checked })
	warn("Trials of different commits were pooled", func(c *Cell) bool {
		return len(groupBy(c.OK, func(t *results.Trial) string { return t.Machine.Commit })) > 1
	})
	// The load is sampled every few seconds, so the trials that carry the warning stand for those around them.
	busy := func(t *results.Trial) bool { return slices.Contains(t.Warnings, results.BusyWarning) }
	if slices.ContainsFunc(s.Cells, func(c *Cell) bool { return slices.ContainsFunc(c.Trials, busy) }) {
		warnings = append(warnings, "Other programs kept the machine busy, which can change who leads in time, and "+
			"in pauses most. Counts still hold. Run it again on a quiet machine before you cite a time.")
	}
	warn("Requests queued faster than they were served, so latency grows with the length of the run: lower the rate",
		(*Cell).overloaded)
	warn("The old generation was never collected, so latency lacks the longest pauses: raise ops or shrink the heap",
		func(c *Cell) bool { return c.OK[0].Latency != nil && c.onlyYoung() })
	grave, warnings = warnings, nil
	if len(s.Cells) > 1 || len(s.Cells) == 1 && len(s.Cells[0].Trials) > 1 {
		warn(fmt.Sprintf("Fewer than %d trials finished, too few for an interval", sample.MinForInterval),
			func(c *Cell) bool { return len(c.OK) < sample.MinForInterval })
	}
	warnings = append(warnings, s.recorded()...)
	warn("There were more threads than cores, so times include waiting for a core", (*Cell).crowded)
	warn(fmt.Sprintf("There were fewer than %d pauses in a trial, too few to judge a collector by", fewCollections),
		below(Pauses, fewCollections))
	warn(fmt.Sprintf("With fewer than %d pauses in a trial, p99 is just the longest", fewForP99),
		below(Pauses, fewForP99))
	warn("With fewer than 10000 requests in a trial, p99.99 is just the slowest", below(Requests, 10000))
	warn("The record lists only the first pauses, so plots of single pauses cover the start of the run",
		func(c *Cell) bool { return slices.ContainsFunc(c.OK, pausesCut) })
	if n := len(s.Machines()); n > 1 {
		warnings = append(warnings,
			fmt.Sprintf("The trials ran on %d kinds of machine, whose times are never pooled.", n))
	}
	return grave, warnings
}

// overloaded reports whether the median request waited longer than any one pause explains.
func (c *Cell) overloaded() bool {
	return c.Median(LatencyP50).Value > max(c.Median(PauseMax).Value, c.Median(Wall).Value/100)
}

func (c *Cell) onlyYoung() bool {
	return c.figure(Young) > 0 && c.figure(Full)+c.figure(Old)+c.figure(Mixed) == 0
}

// which names cells after a warning, unless the set has no others.
func (s *Set) which(cells []*Cell) string {
	switch {
	case len(s.Cells) == 1:
		return ""
	case len(cells) == len(s.Cells):
		return " (every configuration)"
	case len(cells) <= 2:
		return " (" + listed(mapped(cells, (*Cell).String), 2) + ")"
	}
	return fmt.Sprintf(" (%d of %d configurations, such as %s)", len(cells), len(s.Cells), cells[0])
}

// recorded gathers the warnings that trials carry.
func (s *Set) recorded() []string {
	var texts []string
	carriers := map[string][]*Cell{}
	for _, c := range where(s.Cells, func(c *Cell) bool { return !c.Guest }) { // no conclusion rests on a guest
		for _, text := range distinct(flat(c.Trials, func(t *results.Trial) []string { return t.Warnings })) {
			texts, carriers[text] = append(texts, text), append(carriers[text], c)
		}
	}
	texts = without(distinct(texts), results.BusyWarning)
	warnings := mapped(texts, func(text string) string { return text + s.which(carriers[text]) })
	if extra := len(warnings) - mostRecorded; extra > 1 && len(s.Cells) > 1 {
		warnings = append(warnings[:mostRecorded], fmt.Sprintf("The records hold %d more warnings.", extra))
	}
	return warnings
}

// Machines returns the names of the kinds of machine, where the records give them.
func (s *Set) Machines() []string {
	return without(kinds(s.Cells, func(c *Cell) string { return c.dims[dimMachine] }), "")
}
