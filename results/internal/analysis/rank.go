package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

const (
	// Margin is the smallest difference that is worth telling. Two runs of one suite drift by less.
	Margin = 0.05
	// surest is the largest uncorrected p-value of a finding, so that a lone comparison is not wrong
	// one time in twenty.
	surest = 0.01
	// FewestToFind is the fewest trials a side that can reach it.
	FewestToFind = 5
)

// gap is how one sample of a metric differs from another.
type gap struct {
	// from and to are the medians.
	from, to float64
	// p tests whether they differ by more than the margin. clear is set by confirm.
	p     float64
	clear bool
}

func gapOf(from, to []float64) gap {
	g := gap{from: sample.Median(from).Value, to: sample.Median(to).Value, p: 1}
	low, high := from, to
	if g.from > g.to {
		low, high = to, from
	}
	if max(g.from, g.to) > (1+Margin)*min(g.from, g.to) {
		g.p = sample.Compare(mapped(low, func(v float64) float64 { return (1 + Margin) * v }), high).P
	}
	return g
}

func (g gap) tied() bool { return g.p >= sample.Alpha }

func (g gap) ratio() float64 { return g.to / g.from }

// factor is the larger median over the smaller, which is infinite if that is 0.
func (g gap) factor() float64 { return max(g.from, g.to) / min(g.from, g.to) }

// confirm marks the gaps that hold when the whole family is tested.
func confirm(family []*gap) {
	for i, p := range sample.Holm(mapped(family, func(g *gap) float64 { return g.p })) {
		family[i].clear = p < sample.Alpha && family[i].p < surest
	}
}

// Standing is how a collector did over the cases of a ranking.
type Standing struct {
	Collector string
	// Cells has one for each case that it ran.
	Cells []*Cell
	// Figure is the median over rounds of the mean over cases.
	Figure sample.Estimate
	// Rank counts from 1, and is shared by those that tie.
	Rank int
	Tied bool
	// Unranked says why it has no rank.
	Unranked string

	values []float64
	behind gap // the best
}

// Ranking orders collectors by a metric over cases.
type Ranking struct {
	Metric *Metric
	Cases  []*Case
	// Ranked begins with the best. Others holds those that have no rank.
	Ranked, Others []*Standing
	// Blind is set when there were too few trials to tell any two apart.
	Blind bool
}

// Rank ranks the collectors that finished all of the cases with the right result.
func Rank(cases []*Case, m *Metric) Ranking {
	r := Ranking{Metric: m, Cases: cases}
	cells := slices.Concat(mapped(cases, func(c *Case) []*Cell { return c.Cells })...)
	slices.SortStableFunc(cells, byCollector)
	for _, own := range groupBy(cells, func(c *Cell) string { return c.Collector }) {
		s := &Standing{Collector: own[0].Collector, Cells: own, values: Pooled(own, m)}
		s.Figure = sample.Median(s.values)
		s.Unranked = s.objection(cases, m)
		if s.Unranked == "" {
			r.Ranked = append(r.Ranked, s)
		} else {
			r.Others = append(r.Others, s)
		}
	}
	slices.SortStableFunc(r.Ranked, func(a, b *Standing) int {
		return cmp.Compare(b.Figure.Value, a.Figure.Value) * int(m.Better)
	})
	var family []*gap
	var ties [][]*Standing
	for i, s := range r.Ranked {
		r.Blind = r.Blind || s.Figure.N < sample.RoundsNeeded(1)
		if i > 0 {
			s.behind = gapOf(r.Ranked[0].values, s.values)
			family = append(family, &s.behind)
		}
		joins := slices.IndexFunc(ties, s.tiesWith)
		if joins < 0 {
			ties = append(ties, []*Standing{s})
		} else {
			ties[joins] = append(ties[joins], s)
		}
	}
	confirm(family)
	r.Ranked = nil
	for _, tie := range ties {
		for _, s := range tie {
			s.Rank, s.Tied = len(r.Ranked)+1, len(tie) > 1
		}
		r.Ranked = append(r.Ranked, tie...)
	}
	return r
}

// tiesWith reports whether s cannot be told from the first of a rank. A first that varies much ties with
// everyone, so no other of the rank may surely differ from s either.
func (s *Standing) tiesWith(rank []*Standing) bool {
	differs := func(other *Standing) bool { return gapOf(other.values, s.values).p < surest }
	return gapOf(rank[0].values, s.values).tied() && !slices.ContainsFunc(rank[1:], differs)
}

func (s *Standing) objection(cases []*Case, m *Metric) string {
	for _, c := range s.Cells {
		switch {
		case c.distrusted != "":
			return c.distrusted
		case c.Failed() != "":
			return c.Failed() + " on " + c.Case.Label
		case c.Guest:
			return "never collects"
		case c.dims[dimChecked] != "":
			return "checks were on"
		}
	}
	for _, c := range cases {
		if s.Cells[0].Ignores(c.uneven) {
			return "ignores " + c.uneven.String()
		}
	}
	switch {
	case len(s.Cells) < len(cases):
		return "did not run every case"
	case s.Figure.N == 0:
		return "no " + m.Label
	}
	return ""
}

// Leaders returns those of the first rank, in the order of collectors, which noise does not change.
func (r Ranking) Leaders() []*Standing {
	return inOrder(where(r.Ranked, func(s *Standing) bool { return s.Rank == 1 }))
}

func inOrder(standings []*Standing) []*Standing {
	slices.SortFunc(standings, func(a, b *Standing) int { return byCollector(a.Cells[0], b.Cells[0]) })
	return standings
}

// beaten returns those that are clearly behind the best, the furthest last.
func (r Ranking) beaten() []*Standing {
	return where(r.Ranked, func(s *Standing) bool { return s.Rank > 1 && s.behind.clear })
}

// Pooled returns a sample for each round: the geometric mean of a metric over the cells, or their
// arithmetic mean if it is ever 0. Workloads weigh the same, however many cases each has. It is
// empty unless every cell has the metric.
func Pooled(cells []*Cell, m *Metric) []float64 {
	samples := map[*Cell][]float64{}
	rounds, mean := math.MaxInt, geoMean
	for _, c := range cells {
		samples[c] = c.Values(m)
		rounds = min(rounds, len(samples[c]))
		if len(cells) == 1 || slices.Contains(samples[c], 0) {
			mean = sample.Mean
		}
	}
	workloads := groupBy(cells, func(c *Cell) string { return c.dims[DimWorkload] })
	pooled := make([]float64, rounds)
	for round := range pooled {
		pooled[round] = mean(mapped(workloads, func(own []*Cell) float64 {
			return mean(mapped(own, func(c *Cell) float64 { return samples[c][round] }))
		}))
	}
	return pooled
}

// Median returns the standing's figure for any metric.
func (s *Standing) Median(m *Metric) sample.Estimate { return sample.Median(Pooled(s.Cells, m)) }

// geoMean is 0 where there is none.
func geoMean(values []float64) float64 {
	if mean, ok := sample.GeoMean(values); ok {
		return mean
	}
	return 0
}

// contested returns the cases that the most collectors ran, if that is more than one.
func contested(cases []*Case) []*Case {
	field := func(c *Case) int { return len(where(c.Cells, func(cell *Cell) bool { return !cell.Guest })) }
	most := 2
	for _, c := range cases {
		most = max(most, field(c))
	}
	return where(cases, func(c *Case) bool { return field(c) == most })
}

// fitting leaves out the uneven cases, and then those with more threads than cores, unless that is all.
func fitting(cases []*Case) []*Case {
	return preferring(even(cases), func(c *Case) bool { return !c.Crowded() })
}

func even(cases []*Case) []*Case {
	return preferring(cases, func(c *Case) bool { return c.uneven == "" })
}

// preferring returns the items that pass a test, or all if none does.
func preferring[T any](items []T, test func(T) bool) []T {
	if passed := where(items, test); len(passed) > 0 {
		return passed
	}
	return items
}

// Overall ranks the collectors over the cases that have a core for each thread, and that the metric
// can judge. Without a metric it takes the one that all questions share, or else wall time.
func (s *Set) Overall(m *Metric) Ranking {
	cases := even(where(s.Cases, func(c *Case) bool { return !c.Crowded() }))
	cases = preferring(cases, (*Case).rankable)
	asked := groupBy(contested(cases), func(c *Case) *Metric { return c.JudgedBy(nil) })
	if m == nil && len(asked) == 1 {
		m = asked[0][0].JudgedBy(nil)
	}
	m = cmp.Or(m, Wall)
	return Rank(contested(where(cases, func(c *Case) bool { return c.Has(m) })), m)
}

// rankable is false for a case in which nothing finished with a result that can be trusted.
func (c *Case) rankable() bool { return slices.ContainsFunc(c.Cells, (*Cell).sound) }

// Has reports whether a metric can judge the case. The rate of an open loop sets its times.
func (c *Case) Has(m *Metric) bool {
	if c.OpenLoop() && (m == Wall || m == Throughput) {
		return false
	}
	return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return len(cell.Values(m)) > 0 })
}

// JudgedBy returns the first that can judge the case: the reader's choice, the suite's, or the usual.
func (c *Case) JudgedBy(chosen *Metric) *Metric {
	stated, _ := results.FindMetric(c.plan.Metric) // none, or one of a later release, is passed over
	for _, m := range []*Metric{chosen, stated} {
		if m != nil && m.Better != results.Neither && c.Has(m) {
			return m
		}
	}
	if c.OpenLoop() {
		return LatencyP99
	}
	return Wall
}
