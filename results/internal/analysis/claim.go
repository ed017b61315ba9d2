package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// outcome says whether a claim held. That of several parts is the greatest.
type outcome int

const (
	held outcome = iota
	undecided
	refuted
)

func (o outcome) String() string { return []string{"held", "undecided", "did not hold"}[o] }

// Claims says of each claim that the trials' suites make whether it held, and shows the evidence.
func (s *Set) Claims() page.Section {
	planned := where(s.Cells, func(c *Cell) bool { return c.First().Plan != nil })
	planned = sortedBy(planned, func(c *Cell) int { return c.First().Plan.Place })
	parts := distinct(flat(planned, func(c *Cell) []results.Claim { return c.First().Plan.Claims }))
	if len(parts) == 0 {
		return page.Section{}
	}
	table := page.Table{
		Columns: []string{"claim", "order", "by", "left ÷ right", "95% interval", "outcome"},
		Note: fmt.Sprintf("Ratios are geometric means over the cases. An order holds if its whole interval is "+
			"below 1, or for <= below %.2f; an interval takes %d rounds.", 1+Margin, sample.MinForInterval),
		Grouped: true,
	}
	var list page.Findings
	counts := map[outcome]int{}
	for i, claim := range groupBy(parts, func(part results.Claim) string { return part.Text }) {
		worst, remarks := held, ""
		for _, part := range claim {
			m, unknown := results.FindMetric(part.Metric)
			steps, malformed := part.Comparisons()
			if unknown != nil || malformed != nil { // a later release wrote it
				worst = max(worst, undecided)
				continue
			}
			basis := strings.TrimSuffix(fmt.Sprintf("%s at %gx", m.Label, part.HeapFactor), " at 0x")
			cells := where(planned, func(c *Cell) bool {
				plan := c.First().Plan
				return slices.Contains(plan.Claims, part) &&
					(part.HeapFactor == 0 || part.HeapFactor == plan.HeapFactor)
			})
			for _, step := range steps {
				ratio, result, exceptions := weigh(step, m, cells)
				worst = max(worst, result)
				for _, exception := range exceptions {
					remarks += fmt.Sprintf(" By %s, %s %s.", basis, step, exception)
				}
				table.Rows = append(table.Rows,
					[]page.Cell{page.Count.Cell(float64(i + 1)), page.Word(step.String()), page.Word(basis),
						page.Ratio.Median(ratio), page.Ratio.Interval(ratio), page.Word(result.String())})
			}
		}
		source := cmp.Or(mapped(claim, func(part results.Claim) string { return part.Source })...)
		list = append(list, page.Finding{Question: strings.TrimSuffix(claim[0].Text+" ("+source+")", " ()"),
			Claim: "Outcome: " + worst.String() + ".", Cause: strings.TrimSpace(remarks)})
		counts[worst]++
	}
	summary := fmt.Sprintf("%d of %s held", counts[held], page.Plural(len(list), "claim"))
	for _, other := range where([]outcome{refuted, undecided}, func(o outcome) bool { return counts[o] > 0 }) {
		summary += fmt.Sprintf(", %d %s", counts[other], other)
	}
	return page.Section{Title: "Claims", Blocks: []page.Block{page.Verdict{Text: summary + "."}, list, table}}
}

// weigh judges one comparison over all the jobs that both sides ran, and says what their mean hides.
func weigh(step results.Comparison, m *Metric, cells []*Cell) (_ sample.Estimate, _ outcome, exceptions []string) {
	// A job is the work, the machine and, unless that is what is compared, the heap.
	job := func(c *Cell) string {
		if m.Name == "heap" {
			return workKey(c.First()) + c.dims[dimMachine]
		}
		return workKey(c.First()) + c.dims.only(dimMachine, dimHeap)
	}
	var allLesser, allGreater []*Cell
	var reversed, failed []string
	for _, own := range groupBy(cells, job) {
		lesser, greater := termed(own, step.Lesser), termed(own, step.Greater)
		switch unusable := func(c *Cell) bool { return !c.Sound() || !c.has(m) }; {
		case len(lesser) == 0 || len(greater) == 0:
		case slices.ContainsFunc(slices.Concat(lesser, greater), unusable):
			failed = append(failed, own[0].Case.Workload())
		default:
			allLesser, allGreater = append(allLesser, lesser...), append(allGreater, greater...)
			if _, result := judgeOrder(step, m, lesser, greater); result == refuted {
				reversed = append(reversed, own[0].Case.Workload())
			}
		}
	}
	if reversed != nil {
		exceptions = append(exceptions, "is false on "+listed(distinct(reversed), 8))
	}
	if failed != nil {
		exceptions = append(exceptions, "leaves out "+listed(distinct(failed), 8)+", where a side has no valid result")
	}
	if allLesser == nil {
		return sample.Estimate{}, undecided, append(exceptions, "was not tested: no case has both sides")
	}
	ratio, result := judgeOrder(step, m, allLesser, allGreater)
	return ratio, result, exceptions
}

// termed returns the cells that a term of an order stands for.
func termed(cells []*Cell, term string) []*Cell {
	return where(cells, func(c *Cell) bool {
		if setting, value, ok := strings.Cut(term, "="); ok {
			return c.First().Settings[setting] == value
		}
		return strings.EqualFold(c.Collector, term) || strings.EqualFold(c.dims[dimVariant], term)
	})
}

// judgeOrder decides by the whole interval of the ratio. "Or equal" allows the lesser side a Margin.
func judgeOrder(step results.Comparison, m *Metric, lesser, greater []*Cell) (sample.Estimate, outcome) {
	sides := Pool(m, greater, lesser)
	rounds := min(sides[0].Figure.N, sides[1].Figure.N)
	ratio, limit := sample.ComparePairs(sides[0].values[:rounds], sides[1].values[:rounds]).Ratio, 1.0
	if step.OrEqual {
		limit += Margin
	}
	switch {
	case ratio.Bounded && ratio.High < limit:
		return ratio, held
	case ratio.Bounded && ratio.Low >= limit:
		return ratio, refuted
	}
	return ratio, undecided
}
