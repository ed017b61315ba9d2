package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Outcome says whether a claim held. That of several parts is the greatest.
type Outcome int

// The outcomes.
const (
	Held Outcome = iota
	Undecided
	Refuted
)

// TestedClaim is a claim with the evidence for each of its comparisons.
type TestedClaim struct {
	Text, Source string
	Outcome      Outcome
	Evidence     []Evidence
}

// Evidence is one comparison, over all the jobs that both sides ran.
type Evidence struct {
	results.Comparison
	Metric     *Metric
	HeapFactor float64
	Outcome    Outcome
	// Ratio is the lesser side over the greater: a geometric mean, with its interval over the rounds.
	Ratio sample.Estimate
	// Jobs counts those in the mean. Reversed names the workloads among them whose own interval
	// refutes the comparison, and Failed those left out because a side did not finish soundly.
	Jobs             int
	Reversed, Failed []string
}

// Claims tests those that the trials' suites make, in the order in which they first appear.
func (s *Set) Claims() []TestedClaim {
	var parts []results.Claim
	cells := map[results.Claim][]*Cell{}
	planned := where(s.Cells, func(c *Cell) bool { return c.First().Plan != nil })
	slices.SortStableFunc(planned, func(a, b *Cell) int { return a.First().Plan.Place - b.First().Plan.Place })
	for _, c := range planned {
		plan := c.First().Plan
		for _, part := range plan.Claims {
			if !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
			if part.HeapFactor == 0 || part.HeapFactor == plan.HeapFactor {
				cells[part] = append(cells[part], c)
			}
		}
	}
	return mapped(groupBy(parts, func(part results.Claim) string { return part.Text }), func(same []results.Claim) TestedClaim {
		claim := TestedClaim{Text: same[0].Text}
		for _, part := range same {
			claim.Source = cmp.Or(claim.Source, part.Source)
			m, unknown := results.FindMetric(part.Metric)
			steps, malformed := part.Comparisons()
			if unknown != nil || malformed != nil { // a later release wrote it
				claim.Outcome = max(claim.Outcome, Undecided)
				continue
			}
			for _, step := range steps {
				e := Evidence{Comparison: step, Metric: m, HeapFactor: part.HeapFactor}
				e.weigh(cells[part])
				claim.Evidence, claim.Outcome = append(claim.Evidence, e), max(claim.Outcome, e.Outcome)
			}
		}
		return claim
	})
}

// named returns the cells that a term of an order stands for.
func named(cells []*Cell, term string) []*Cell {
	return where(cells, func(c *Cell) bool {
		if setting, value, ok := strings.Cut(term, "="); ok {
			return c.First().Settings[setting] == value
		}
		return strings.EqualFold(c.Collector, term) || strings.EqualFold(c.First().Plan.Variant, term)
	})
}

// job is what both sides of a comparison have in common: the work, the machine and, unless that is what
// is compared, the heap.
func (e *Evidence) job(c *Cell) string {
	t, heap := c.First(), c.dims[DimHeap]
	if e.Metric == HeapSize {
		heap = ""
	}
	return fmt.Sprint(t.Workload, t.Params, t.Threads, t.Seed, c.dims[dimMachine], heap)
}

func (e *Evidence) weigh(cells []*Cell) {
	var allLesser, allGreater [][]float64
	for _, job := range groupBy(cells, e.job) {
		lesser, greater := named(job, e.Lesser), named(job, e.Greater)
		if len(lesser) == 0 || len(greater) == 0 {
			continue
		}
		a, b := e.byRound(lesser), e.byRound(greater)
		if len(a) == 0 || len(b) == 0 {
			e.Failed = append(e.Failed, job[0].First().Workload)
			continue
		}
		if _, outcome := e.judge(a, b); outcome == Refuted {
			e.Reversed = append(e.Reversed, job[0].First().Workload)
		}
		allLesser, allGreater = append(allLesser, a), append(allGreater, b)
	}
	e.Jobs, e.Reversed, e.Failed = len(allLesser), slices.Compact(e.Reversed), slices.Compact(e.Failed)
	e.Ratio, e.Outcome = e.judge(geoMeans(allLesser), geoMeans(allGreater))
}

// byRound returns a side's figure in each round, or nothing if any of its trials cannot be used.
func (e *Evidence) byRound(side []*Cell) []float64 {
	if slices.ContainsFunc(side, func(c *Cell) bool { return !c.sound() }) {
		return nil
	}
	return geoMeans(mapped(side, func(c *Cell) []float64 { return c.Values(e.Metric) }))
}

// geoMeans returns the mean of each column that every row has. A 0 makes it 0.
func geoMeans(rows [][]float64) (means []float64) {
	for i := 0; len(rows) > 0 && !slices.ContainsFunc(rows, func(row []float64) bool { return i >= len(row) }); i++ {
		means = append(means, math.Exp(sample.Mean(mapped(rows, func(row []float64) float64 { return math.Log(row[i]) }))))
	}
	return means
}

// judge decides by the whole interval of the ratio. "Or equal" allows the lesser side a Margin.
func (e *Evidence) judge(lesser, greater []float64) (sample.Estimate, Outcome) {
	rounds := min(len(lesser), len(greater))
	ratio := sample.ComparePairs(greater[:rounds], lesser[:rounds]).Ratio
	limit := 1.0
	if e.OrEqual {
		limit += Margin
	}
	switch {
	case ratio.Bounded && ratio.High < limit:
		return ratio, Held
	case ratio.Bounded && ratio.Low >= limit:
		return ratio, Refuted
	}
	return ratio, Undecided
}
