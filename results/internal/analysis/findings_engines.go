package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

// engineFindings gives the range of the clear differences from HotSpot: of each collector's mean, and of
// single cases if the means hide it. The first says whether both sides did the same work.
func (a angle) engineFindings() (found []page.Finding) {
	twinned := Twinned(cellsIn(a.cases))
	sound := where(twinned, func(theirs []*Cell) bool {
		return !slices.ContainsFunc(theirs, func(c *Cell) bool { return !c.Sound() || !c.Twin().Sound() })
	})
	means, clear := a.twinGaps(sound)
	if len(clear) > 0 {
		claim := fmt.Sprintf("Over %s, heaplab's %s is %s.", page.Plural(len(clear[0].to.Cells), "case"), noun(a.metric),
			engineRange(clear, func(g gap) string { return g.to.Name }))
		if unclear := mapped(without(means, clear...), func(g gap) string { return g.to.Name }); len(unclear) > 0 {
			claim += " There is no clear difference for " + listed(unclear, 3) + "."
		}
		found = append(found, page.Finding{Claim: claim})
	}
	cases := flat(sound, func(theirs []*Cell) []gap { // one collector's are a family
		_, clear := a.twinGaps(slices.Collect(slices.Chunk(theirs, 1)))
		return clear
	})
	hidden := func(single gap) bool {
		return !slices.ContainsFunc(clear, func(mean gap) bool {
			return mean.to.Name == single.to.Name && (mean.ratio() > 1) == (single.ratio() > 1)
		})
	}
	if slices.ContainsFunc(cases, hidden) {
		found = append(found, page.Finding{Claim: fmt.Sprintf("It depends on the case: heaplab's %s is %s.", noun(a.metric),
			engineRange(cases, func(g gap) string { return g.to.Name + " on " + g.to.Cells[0].Case.Label }))})
	}
	if len(found) > 0 {
		found[0].Cause = inStep(slices.Concat(twinned...))
	}
	return found
}

// twinGaps sets each list of HotSpot's cells against heaplab's. They are tested as one family.
func (a angle) twinGaps(lists [][]*Cell) (all, clear []gap) {
	all = mapped(lists, func(theirs []*Cell) gap { return between(a.metric, theirs, mapped(theirs, (*Cell).Twin)) })
	return all, where(confirmed(all), func(g gap) bool { return g.from.Figure.Value > 0 })
}

func engineRange(gaps []gap, name func(gap) string) string {
	sorted := sortedBy(gaps, gap.ratio)
	ends := kinds([]gap{sorted[0], sorted[len(sorted)-1]}, func(g gap) string {
		return times(g.ratio()) + " HotSpot's for " + name(g)
	})
	return strings.Join(ends, ", up to ")
}

func inStep(theirs []*Cell) string {
	near := where(theirs, func(c *Cell) bool {
		return math.Abs(c.Twin().figure(Pauses)-c.figure(Pauses)) <= max(1, c.figure(Pauses)/10)
	})
	return fmt.Sprintf("It pauses as often as HotSpot, to within 10%% or one pause, in %d of %s.",
		len(near), page.Plural(len(theirs), "configuration"))
}
