package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// mostFindings is as many as a reader takes in at a glance.
const mostFindings = 5

// Findings returns the weightiest of what is significant, and the stated questions to which nothing
// was found. Every question gets one finding before any gets a second.
func (s *Set) Findings(chosen *Metric) (findings page.Findings, open []string) {
	var answers [][]page.Finding
	for _, q := range s.Questions(chosen) {
		found := where(flat(q.angles, angle.findings), func(f page.Finding) bool { return f.Claim != "" })
		if len(found) > 0 {
			found[0].Question = q.Text
		} else if q.Text != "" {
			open = append(open, q.Text)
		}
		answers = append(answers, found)
	}
	findings = s.failures()
	return append(findings, InTurn(answers, mostFindings-len(findings))...), open
}

// failures are the findings that come before all others: wrong results, and collectors that never finished.
func (s *Set) failures() page.Findings {
	findings := slices.Clone(s.disputes[:min(len(s.disputes), 2)])
	cells := where(s.Cells, func(c *Cell) bool { return c.distrusted != wrongWorkload })
	finished := collectorsOf(where(cells, (*Cell).finished))
	tell := func(claim string, c *Cell) {
		findings = append(findings, page.Finding{Claim: claim,
			Cause: fmt.Sprintf("The cause for %s: %s", c, c.Cause())})
	}
	if dead := where(cells, func(c *Cell) bool { return !slices.Contains(finished, c.Collector) }); len(dead) > 0 {
		who := listed(collectorsOf(dead), 6) + " failed in every trial"
		if len(dead) == len(s.Cells) {
			who = "Every trial failed"
		}
		tell(fmt.Sprintf("%s: %s.", who, listed(kinds(dead, (*Cell).Failed), 3)), dead[0])
	}
	crashed := where(cells, func(c *Cell) bool {
		return slices.Contains(finished, c.Collector) && strings.Contains(c.Failed(), string(results.Crash))
	})
	if len(crashed) > 0 {
		tell(listed(collectorsOf(crashed), 6)+" crashed.", crashed[0])
	}
	return findings
}

// findings may be empty ones, where nothing is clear.
func (a angle) findings() (found []page.Finding) {
	switch a.dim {
	case dimEngine:
		return a.engineFindings()
	case dimCollector:
		found = contestFindings(a.cases, a.metric)
		if other := a.counterweight(); other != nil {
			found = append(found, contestFindings(a.cases, other)[0])
		}
		return found
	}
	// A sweep tells what it does to the metric, and then to the counts that it steers.
	found = mapped(distinct(append([]*Metric{a.metric}, a.dim.Counts()...)), a.sweepFinding)
	if i := slices.IndexFunc(found, func(f page.Finding) bool { return f.Claim != "" }); i > 0 {
		found[i].Claim += " It has no clear effect on the " + noun(a.metric) + "."
	}
	return found
}

// contestFindings tells who leads over the cases. If the workloads have different winners, or their
// mean hides what each shows, that comes first.
func contestFindings(cases []*Case, m *Metric) []page.Finding {
	overall, parts := Rank(cases, m), decided(cases, m)
	mean := overall.finding()
	leadsAll := slices.ContainsFunc(overall.Leaders(), func(name string) bool {
		return !slices.ContainsFunc(parts, func(r Ranking) bool { return !slices.Contains(r.Leaders(), name) })
	})
	switch {
	case len(parts) == 0 || leadsAll && mean.Claim != "":
		return []page.Finding{mean}
	case len(parts) == 1:
		return []page.Finding{parts[0].finding(), mean}
	}
	winners := func(r Ranking) string { return listed(r.Leaders(), 3) }
	wins := mapped(groupBy(parts, winners), func(same []Ranking) string {
		return winners(same[0]) + " on " + listed(mapped(same, Ranking.Subject), 3)
	})
	return []page.Finding{{
		Claim: fmt.Sprintf("The best %s depends on the case: %s.", noun(m), strings.Join(wins, "; ")),
		Cause: parts[0].finding().Claim + " " + parts[1].finding().Claim,
	}, mean}
}

// finding names all that tie for the lead, and one that is clearly behind. It never calls that one
// the worst, which the next run might not bear out.
func (r Ranking) finding() page.Finding {
	m, ranked, gaps := r.Metric, slices.Concat(r.Ranks...), r.beaten
	if len(gaps) == 0 { // a leader that varies much from trial to trial beats nobody, though the others may differ
		for i, ahead := range ranked {
			gaps = append(gaps, mapped(ranked[i+1:], func(behind *Group) gap { return gapOf(ahead, behind) })...)
		}
		if gaps = confirmed(gaps); len(gaps) == 0 {
			return page.Finding{}
		}
	}
	g := widest(gaps)
	end := map[results.Direction]string{results.Lower: "lowest", results.Higher: "highest"}[m.Better]
	best := fmt.Sprintf("the %s %s on %s", end, noun(m), r.Subject())
	lead := g.from.Name + " has " + best + ":"
	if len(r.beaten) == 0 {
		lead = "No collector clearly has " + best + ", but " + g.from.Name + " has"
	} else if len(r.Ranks[0]) > 1 {
		lead = listed(r.Leaders(), 6) + " tie for " + best + ". " + g.from.Name + " has"
	}
	claim := fmt.Sprintf("%s %s, against %s for %s%s.", lead, g.from, g.to, g.to.Name, g.factor())
	return page.Finding{Claim: claim, Cause: g.cause("")}
}

// effects sets each step of a sweep that can be trusted against the first.
func (w sweep) effects(m *Metric) []gap {
	cells := where(w.cells, func(c *Cell) bool { return c.Sound() && c.heeds(w.dim) && c.has(m) })
	if fit := where(cells, func(c *Cell) bool { return !c.crowded() }); len(fit) > 1 {
		cells = fit
	}
	if len(cells) > 2 && (w.dim == dimThreads || w.dim == dimHeap || w.dim == dimInitialHeap) {
		cells = []*Cell{cells[0], cells[len(cells)-1]} // the ends tell the story, and keep the family small
	}
	return mapped(cells[min(1, len(cells)):], func(c *Cell) gap { return between(m, cells[:1], []*Cell{c}) })
}

// sweepFinding tells of the largest clear effect, and what the same step does elsewhere.
func (a angle) sweepFinding(m *Metric) page.Finding {
	sweeps := preferring(a.sweeps, func(w sweep) bool { return !w.cells[0].crowded() })
	all := flat(sweeps, func(w sweep) []gap { return w.effects(m) })
	// The steps from one case are a family, but variants are all one, so that a suite run against itself finds nothing.
	families := [][]gap{all}
	if a.dim != dimVariant {
		families = groupBy(all, func(g gap) *Case { return g.from.Cells[0].Case })
	}
	clear := flat(families, confirmed)
	if len(clear) == 0 {
		return page.Finding{}
	}
	step := func(g gap) string {
		return g.to.Cells[0].dims.say(a.dim) + " instead of " + g.from.Cells[0].dims.value(a.dim)
	}
	work := func(g gap) string { return common(g.from.Cells[0], g.to.Cells[0]) }
	top := widest(clear)
	claim := fmt.Sprintf("%s takes the %s of %s on %s from %s to %s%s.", step(top), noun(m), top.to.Name, work(top),
		top.from, top.to, top.factor())
	trend := func(g gap) string {
		switch {
		case !slices.Contains(clear, g):
			return "There is no clear change"
		case (g.ratio() > 1) != (top.ratio() > 1):
			return "It goes the other way"
		}
		return "It goes the same way"
	}
	others := where(all, func(g gap) bool { return g != top && step(g) == step(top) })
	for _, same := range groupBy(sortedBy(others, trend), trend) {
		claim += " " + trend(same[0]) + " for " + listed(mapped(same, func(g gap) string {
			name := g.to.Name
			if slices.ContainsFunc(others, func(g gap) bool { return work(g) != work(top) }) {
				name += " on " + work(g)
			}
			if slices.Contains(clear, g) {
				name += g.factor()
			}
			return name
		}), 3) + "."
	}
	own := sweeps[slices.IndexFunc(sweeps, func(w sweep) bool { return slices.Contains(w.cells, top.to.Cells[0]) })]
	last := own.cells[len(own.cells)-1]
	if short := where(last.Case.Cells, func(c *Cell) bool { return c.Failed() == "out of memory" }); len(short) > 0 {
		claim += fmt.Sprintf(" With %s, %s ran out of memory.", last.dims.say(a.dim), listed(collectorsOf(short), 3))
	}
	return page.Finding{Claim: claim, Cause: top.cause(a.dim)}
}
