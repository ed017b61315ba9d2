package analysis

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// checkSums marks the cells of a case that computed something else than the rest. Where there is no
// majority, it marks all that disagree.
func (c *Case) checkSums() {
	finished := where(c.Cells, func(cell *Cell) bool { return len(cell.OK) > 0 && cell.OK[0].Checksum != "" })
	// A collector has one vote, if its trials agree. When none does, each trial has one.
	votes := mapped(where(finished, (*Cell).repeatable), func(cell *Cell) *results.Trial { return cell.OK[0] })
	byTrial := len(votes) == 0
	if byTrial {
		votes = slices.Concat(mapped(finished, func(cell *Cell) []*results.Trial { return cell.OK })...)
	}
	camps := groupBy(votes, func(t *results.Trial) string { return t.Checksum })
	slices.SortStableFunc(camps, func(a, b []*results.Trial) int { return len(b) - len(a) })
	switch {
	case len(camps) == 0:
		return
	case byTrial && 2*len(camps[0]) <= len(votes):
		c.unrepeatable = true
		return
	case len(camps) == 1 || len(camps[0]) > len(camps[1]):
		c.checksum = camps[0][0].Checksum
	}
	for _, cell := range finished {
		if len(c.wrong(cell)) > 0 {
			c.corrupt = append(c.corrupt, cell)
		}
	}
}

func (c *Case) wrong(cell *Cell) []*results.Trial {
	return where(cell.OK, func(t *results.Trial) bool { return t.Checksum != c.checksum })
}

func (c *Cell) repeatable() bool {
	return !slices.ContainsFunc(c.OK, func(t *results.Trial) bool { return t.Checksum != c.OK[0].Checksum })
}

// distrust finds the collectors that gave a wrong result anywhere, and marks all their cells.
func (s *Set) distrust() {
	suspect := map[string]bool{}
	for _, c := range s.Cases {
		c.checkSums()
		for _, cell := range c.corrupt {
			suspect[cell.Collector] = true
		}
	}
	s.Corrupt = where(s.Collectors, func(name string) bool { return suspect[name] })
	for _, c := range s.Cells {
		c.distrusted = suspect[c.Collector]
	}
}

// corruption is the finding that comes before all others.
func (s *Set) corruption() (page.Finding, bool) {
	cases := where(s.Cases, func(c *Case) bool { return len(c.corrupt) > 0 })
	if len(cases) == 0 {
		return page.Finding{}, false
	}
	c, names := cases[0], listed(s.Corrupt, 6)
	cell := c.corrupt[0]
	wrong := c.wrong(cell)
	finding := page.Finding{
		Claim: fmt.Sprintf("WRONG RESULT from %s: not ranked, and not to be trusted.", names),
		Cause: fmt.Sprintf("On %s, %d of %s's %s gave a checksum such as %s, where the others gave %s.",
			c.Label, len(wrong), cell.Collector, Plural(len(cell.OK), "trial"), wrong[0].Checksum, c.checksum),
	}
	if c.checksum == "" {
		finding.Claim = fmt.Sprintf("WRONG RESULT from at least one of %s: none of them is ranked.", names)
		finding.Cause = fmt.Sprintf("On %s their checksums differ, and none has a majority.", c.Label)
	}
	finding.Cause += " Run it with --verify to find where the heap breaks."
	return finding, true
}
