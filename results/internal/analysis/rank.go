package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Ranking orders collectors by a metric over cases.
type Ranking struct {
	Metric *Metric
	Cases  []*Case
	// Ranks begins with the best. Those in one rank tie.
	Ranks [][]*Group
	// Others have no rank, for the reasons in Unranked.
	Others   []*Group
	Unranked []string
	// Blind is set when there were too few trials to tell any two apart.
	Blind bool

	// beaten has the gaps by which the best is clearly ahead of those in other ranks.
	beaten []gap
}

// Rank ranks the collectors that finished all of the cases with the right result.
func Rank(cases []*Case, m *Metric) Ranking {
	r := Ranking{Metric: m, Cases: cases}
	lists := groupBy(cellsIn(cases), (*Cell).collector) // each in the order of the cases
	groups := sortedBy(Pool(m, lists...), (*Group).order)
	for _, g := range groups {
		if reason := objection(g, cases); reason != "" {
			r.Others, r.Unranked = append(r.Others, g), append(r.Unranked, reason)
		}
	}
	groups = sortedBy(without(groups, r.Others...), (*Group).cost)
	for _, g := range groups {
		r.Blind = r.Blind || g.Figure.N < sample.RoundsNeeded(1)
		if i := slices.IndexFunc(r.Ranks, g.tiesWith); i >= 0 {
			r.Ranks[i] = append(r.Ranks[i], g)
		} else {
			r.Ranks = append(r.Ranks, []*Group{g})
		}
	}
	if len(r.Ranks) > 1 {
		clear := confirmed(mapped(groups[1:], func(g *Group) gap { return gapOf(groups[0], g) }))
		r.beaten = where(clear, func(g gap) bool { return !slices.Contains(r.Ranks[0], g.to) })
	}
	return r
}

// tiesWith reports whether g cannot be told from the first of a rank. A first that varies much ties with
// everyone, so no other of the rank may surely differ from g either.
func (g *Group) tiesWith(rank []*Group) bool {
	differs := func(other *Group) bool { return gapOf(other, g).p < surest }
	return gapOf(rank[0], g).p >= sample.Alpha && !slices.ContainsFunc(rank[1:], differs)
}

func objection(g *Group, cases []*Case) string {
	for _, c := range g.Cells {
		switch {
		case c.distrusted != "":
			return c.distrusted
		case c.Failed() != "":
			return c.Failed() + " on " + c.Case.Label
		case c.Guest:
			return "never collects"
		case c.dims[dimChecked] != "":
			return "checks were on"
		case c.ignores(c.Case.uneven):
			return "ignores " + c.Case.uneven.String()
		case len(g.Cells) < len(cases):
			return "did not run every case"
		case !c.has(g.metric):
			return "no " + g.metric.Label
		}
	}
	return ""
}

// Leaders names those of the first rank, in the order of collectors, which noise does not change.
func (r Ranking) Leaders() []string {
	first := slices.Concat(r.Ranks[:min(1, len(r.Ranks))]...)
	return mapped(sortedBy(first, (*Group).order), func(g *Group) string { return g.Name })
}

// Subject says what the ranking is of, after "on".
func (r Ranking) Subject() string {
	switch workloads := kinds(r.Cases, (*Case).Workload); {
	case len(r.Cases) == 1:
		return r.Cases[0].Label
	case len(workloads) == 1:
		return fmt.Sprintf("%s (mean of %d cases)", workloads[0], len(r.Cases))
	}
	return fmt.Sprintf("the mean of %d cases", len(r.Cases))
}

// decided ranks each workload by itself, or if there is only one, each case. It returns the rankings
// in which someone is beaten.
func decided(cases []*Case, m *Metric) []Ranking {
	parts := groupBy(cases, (*Case).Workload)
	if len(parts) == 1 {
		parts = slices.Collect(slices.Chunk(cases, 1))
	}
	rankings := mapped(parts, func(own []*Case) Ranking { return Rank(own, m) })
	return where(rankings, func(r Ranking) bool { return len(r.beaten) > 0 })
}

// Strengths tells, by collector, in which figures it leads and in which it is last, as "max pause
// on server". That is what a design buys, and what it pays.
func (s *Set) Strengths() (best, worst map[string][]string) {
	best, worst = map[string][]string{}, map[string][]string{}
	for _, m := range []*Metric{Wall, PauseMax, LatencyP99, MarkCons} {
		rankings := decided(where(fitting(s.Cases), func(c *Case) bool { return len(c.Cells) > 1 && c.Has(m) }), m)
		credit := func(to map[string][]string, name string, rank func(Ranking) []*Group) {
			among := func(r Ranking) bool {
				return slices.ContainsFunc(rank(r), func(g *Group) bool { return g.Name == name })
			}
			if subjects := mapped(where(rankings, among), Ranking.Subject); len(subjects) > 0 {
				to[name] = append(to[name], m.Label+" on "+listed(subjects, 2))
			}
		}
		for _, name := range s.Collectors {
			credit(best, name, func(r Ranking) []*Group { return r.Ranks[0] })
			credit(worst, name, func(r Ranking) []*Group { return r.Ranks[len(r.Ranks)-1] })
		}
	}
	return best, worst
}

// contested returns the cases that the most collectors ran, if that is more than one.
func contested(cases []*Case) []*Case {
	field := func(c *Case) int { return len(where(c.Cells, func(cell *Cell) bool { return !cell.Guest })) }
	most := slices.Max(append(mapped(cases, field), 2))
	return where(cases, func(c *Case) bool { return field(c) == most })
}

// fitting leaves out the cases in which nothing can be trusted, then the uneven ones, and then those
// with more threads than cores, unless that is all.
func fitting(cases []*Case) []*Case {
	cases = preferring(cases, func(c *Case) bool { return slices.ContainsFunc(c.Cells, (*Cell).Sound) })
	cases = preferring(cases, func(c *Case) bool { return c.uneven == "" })
	return preferring(cases, func(c *Case) bool { return !c.Crowded() })
}

// Overall ranks the collectors over the cases that have a core for each thread, and that the metric
// can judge. Without a metric it takes the one that all questions share, or else wall time.
func (s *Set) Overall(m *Metric) Ranking {
	cases := fitting(where(s.Cases, func(c *Case) bool { return !c.Crowded() }))
	if asked := kinds(contested(cases), func(c *Case) *Metric { return c.JudgedBy(nil) }); m == nil && len(asked) == 1 {
		m = asked[0]
	}
	m = cmp.Or(m, Wall)
	return Rank(contested(where(cases, func(c *Case) bool { return c.Has(m) })), m)
}

// Has reports whether a metric can judge the case. The rate of an open loop sets its times.
func (c *Case) Has(m *Metric) bool {
	if c.openLoop() && (m == Wall || m == Throughput) {
		return false
	}
	return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return cell.has(m) })
}

// JudgedBy returns the first that can judge the case: the reader's choice, the suite's, or the usual.
func (c *Case) JudgedBy(chosen *Metric) *Metric {
	stated, _ := results.FindMetric(cmp.Or(c.plan.Metric, Wall.Name)) // one of a later release is passed over
	for _, m := range []*Metric{chosen, stated, LatencyP99} {
		if m != nil && m.Better != results.Neither && c.Has(m) {
			return m
		}
	}
	return Wall
}
