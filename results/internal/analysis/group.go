package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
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

// Group is cells taken as one sample of a metric: a collector over some cases, a step of a sweep, an
// engine, or a side of a claim. Everything that a report compares is a pair of groups.
type Group struct {
	// Name is the collector of its first cell.
	Name  string
	Cells []*Cell
	// Figure is the median of the values, of which each round gives one.
	Figure sample.Estimate
	values []float64
	metric *Metric
}

// Pool makes a group of each list of cells. A round's value is the geometric mean over the cells, with
// workloads weighing the same, or for all groups the arithmetic mean if the metric is ever 0. A group
// has no values unless every cell has the metric.
func Pool(m *Metric, lists ...[]*Cell) []*Group {
	samples, mean := map[*Cell][]float64{}, geoMean
	for _, c := range slices.Concat(lists...) {
		if samples[c] = c.Values(m); slices.Contains(samples[c], 0) && !c.Guest {
			mean = sample.Mean
		}
	}
	return mapped(lists, func(cells []*Cell) *Group {
		workloads := groupBy(cells, func(c *Cell) string { return c.dims[dimWorkload] })
		values := make([]float64, slices.Min(mapped(cells, func(c *Cell) int { return len(samples[c]) })))
		for round := range values {
			values[round] = mean(mapped(workloads, func(own []*Cell) float64 {
				return mean(mapped(own, func(c *Cell) float64 { return samples[c][round] }))
			}))
		}
		return &Group{cells[0].Collector, cells, sample.Median(values), values, m}
	})
}

// String writes its figure.
func (g *Group) String() string { return g.metric.Format(g.Figure.Value) }

// cost is its figure, signed so that less is better.
func (g *Group) cost() float64 { return -g.Figure.Value * float64(g.metric.Better) }

func (g *Group) order() int { return g.Cells[0].order }

// geoMean is exact for equal values, and 0 where there is none.
func geoMean(values []float64) float64 {
	if slices.Min(values) == slices.Max(values) {
		return values[0]
	}
	if mean, ok := sample.GeoMean(values); ok {
		return mean
	}
	return 0
}

// gap is how one group differs from another.
type gap struct {
	from, to *Group
	// p tests whether they differ by more than the margin.
	p float64
}

func gapOf(from, to *Group) gap {
	low, high := from, to
	if low.Figure.Value > high.Figure.Value {
		low, high = to, from
	}
	if high.Figure.Value <= (1+Margin)*low.Figure.Value {
		return gap{from, to, 1}
	}
	raised := mapped(low.values, func(v float64) float64 { return (1 + Margin) * v })
	return gap{from, to, sample.Compare(raised, high.values).P}
}

func between(m *Metric, from, to []*Cell) gap {
	groups := Pool(m, from, to)
	return gapOf(groups[0], groups[1])
}

func (g gap) ratio() float64 { return g.to.Figure.Value / g.from.Figure.Value }

// factor writes the ratio in brackets, unless it leads to 0 or from it.
func (g gap) factor() string {
	if math.IsInf(math.Log(g.ratio()), 0) {
		return ""
	}
	return " (" + times(g.ratio()) + ")"
}

// confirmed returns the gaps that hold when the whole family is tested.
func confirmed(family []gap) (clear []gap) {
	for i, p := range sample.Holm(mapped(family, func(g gap) float64 { return g.p })) {
		if p < sample.Alpha && family[i].p < surest {
			clear = append(clear, family[i])
		}
	}
	return clear
}

// widest returns the gap whose ratio is furthest from 1, or of equals the largest in itself.
func widest(gaps []gap) gap {
	return slices.MaxFunc(gaps, func(a, b gap) int {
		return cmp.Or(cmp.Compare(math.Abs(math.Log(a.ratio())), math.Abs(math.Log(b.ratio()))),
			cmp.Compare(a.from.Figure.Value+a.to.Figure.Value, b.from.Figure.Value+b.to.Figure.Value))
	})
}
