package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// wasteLimit is the tuner's default limit too.
	wasteLimit  = 0.02
	mostCounted = 6
)

// Counted tells which settings do best by counts. Those repeat almost exactly, so unlike times they
// give an answer from one trial on a busy machine.
func (s *Set) Counted() []string {
	sizes := func(d Dim) bool { return d == "tlab-size" || d == "tlab-percent" }
	survivors := func(d Dim) bool { return slices.Contains(d.Counts(), Promoted) }
	return append(s.counted(sizes, bestTLAB), s.counted(survivors, bestSurvivors)...)
}

// counted advises on each family of a collector's cells that differ only in some settings, if those
// change the counts that they steer.
func (s *Set) counted(steers func(Dim) bool, advise func([]*Cell, func(*Cell) string) string) (notes []string) {
	swept := where(s.Swept, steers)
	if len(swept) == 0 {
		return nil
	}
	counts := swept[0].Counts()
	free := func(c *Cell) []Dim { return where(swept, c.heeds) }
	name := func(c *Cell) string { return cmp.Or(c.dims.label(free(c)...), "the defaults") }
	cells := where(s.Cells, func(c *Cell) bool { return c.distrusted == "" && !c.Guest && c.has(counts[0]) })
	for _, family := range groupBy(cells, func(c *Cell) string { return c.key(free(c)...) }) {
		if c := family[0]; len(notes) < mostCounted && len(least(family, counts[0], counts[1])) < len(family) {
			notes = append(notes, fmt.Sprintf("On %s, %s %s", common(family...), c.Collector, advise(family, name)))
		}
	}
	return notes
}

// least returns the cells that are lowest by one metric, and among those by another.
func least(cells []*Cell, first, then *Metric) []*Cell {
	order := func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(a.figure(first), b.figure(first)), cmp.Compare(a.figure(then), b.figure(then)))
	}
	best := slices.MinFunc(cells, order)
	return where(cells, func(c *Cell) bool { return order(c, best) == 0 })
}

func bestTLAB(cells []*Cell, name func(*Cell) string) string {
	best, advice := least(cells, Waste, Trips)[0], "always wastes over %g%% of its TLABs, and least"
	if within := where(cells, func(c *Cell) bool { return c.figure(Waste) <= wasteLimit }); len(within) > 0 {
		best, advice = least(within, Trips, Waste)[0],
			"stays within %g%% of TLAB waste and makes the fewest shared allocations"
	}
	advice = fmt.Sprintf(advice+" with %s (%s waste, %s shared allocations per MiB).", 100*wasteLimit, name(best),
		best.shown(Waste), best.shown(Trips))
	if best.crowded() {
		advice += " With a core for each thread, expect more waste."
	}
	return advice
}

func bestSurvivors(cells []*Cell, name func(*Cell) string) string {
	describe := func(best []*Cell) string {
		names := mapped(best[:min(len(best), 2)], name)
		return fmt.Sprintf("%s (%s promoted, %s copied)", strings.Join(names, ", or equally "), best[0].shown(Promoted),
			best[0].shown(Copied))
	}
	keeps, copies := describe(least(cells, Promoted, Copied)), describe(least(cells, Copied, Promoted))
	if keeps == copies {
		return "promotes and copies least with " + keeps + "."
	}
	return "promotes least with " + keeps + ", and copies least with " + copies + "."
}
