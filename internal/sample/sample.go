// Package sample summarises and compares samples, mostly without assuming a distribution: nearest-rank
// percentiles, medians with rank-based intervals, and the Mann-Whitney test with Holm's correction.
// No function changes its arguments.
package sample

import (
	"cmp"
	"math"
	"slices"

	"github.com/montanaflynn/stats"
	"golang.org/x/perf/benchmath"
)

const (
	// Alpha is the level of every test, and one less the confidence of every interval.
	Alpha = 0.05
	// MinForInterval is the smallest sample whose median has an interval.
	MinForInterval = 6
)

// Percentile returns the nearest-rank percentile p, from 0 to 100, of values that are sorted and
// not empty.
func Percentile[T cmp.Ordered](sorted []T, p float64) T {
	// Whole parts per million: in floating point, p99.9 of 41,000 values lands one rank high.
	const million = 1_000_000
	share := int64(math.Round(p * million / 100))
	rank := (share*int64(len(sorted)) + million - 1) / million
	return sorted[max(rank, 1)-1]
}

// Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	// Low and High are zero unless Bounded is set, which takes enough samples.
	Low     float64 `json:"low,omitempty"`
	High    float64 `json:"high,omitempty"`
	Bounded bool    `json:"bounded"`
	// N counts the samples. When it is 0 there is no estimate.
	N int `json:"n"`
}

// Over returns e divided by a positive constant.
func (e Estimate) Over(divisor float64) Estimate {
	e.Value, e.Low, e.High = e.Value/divisor, e.Low/divisor, e.High/divisor
	return e
}

// Median returns the median of values with its rank-based interval.
func Median(values []float64) Estimate {
	if len(values) == 0 {
		return Estimate{}
	}
	median, _ := stats.Median(values) // fails only when empty
	e := Estimate{Value: median, N: len(values)}
	if rank := medianRank(len(values)); rank > 0 {
		sorted := slices.Sorted(slices.Values(values))
		e.Low, e.High, e.Bounded = sorted[rank-1], sorted[len(sorted)-rank], true
	}
	return e
}

// medianRank returns the largest r for which ranks r and n+1-r hold the median with the wanted
// confidence, or 0. It is symmetric, which benchmath's interval is not.
func medianRank(n int) int {
	logMass, tail := -float64(n)*math.Ln2, 0.0
	for r := 0; ; r++ {
		tail += math.Exp(logMass)
		if tail > Alpha/2 {
			return r
		}
		logMass += math.Log(float64(n-r) / float64(r+1))
	}
}

// Mean returns the arithmetic mean of values that are not empty.
func Mean(values []float64) float64 {
	mean, _ := stats.Mean(values)
	return mean
}

// MeanInterval returns the mean of values with Student's interval, for figures defined by means.
func MeanInterval(values []float64) Estimate {
	if len(values) == 0 {
		return Estimate{}
	}
	sorted := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	s := benchmath.AssumeNormal.Summary(sorted, 1-Alpha)
	if len(values) < MinForInterval {
		return Estimate{Value: s.Center, N: len(values)}
	}
	return Estimate{s.Center, s.Lo, s.Hi, true, len(values)}
}

// GeoMean returns the geometric mean, and false unless there are values and all are positive.
func GeoMean(values []float64) (float64, bool) {
	mean, err := stats.GeometricMean(values)
	return mean, err == nil && slices.Min(values) > 0
}

// Difference says how a second sample differs from a first.
type Difference struct {
	// Ratio is the second median over the first, absent when the first is 0. Its interval holds
	// the ratios that the Mann-Whitney test would not reject.
	Ratio Estimate
	// P is the two-sided Mann-Whitney p-value, uncorrected.
	P float64
	// Apart is set when the samples do not overlap at all.
	Apart bool
}

// Significant reports whether the samples differ, when this is the only comparison made.
func (d Difference) Significant() bool { return d.P < Alpha }

// Compare compares two independent samples.
func Compare(first, second []float64) Difference {
	if len(first) == 0 || len(second) == 0 {
		return Difference{P: 1}
	}
	a, b := slices.Sorted(slices.Values(first)), slices.Sorted(slices.Values(second))
	return Difference{
		Ratio: ratio(a, b),
		P:     mannWhitney(a, b),
		Apart: a[len(a)-1] < b[0] || b[len(b)-1] < a[0],
	}
}

// ratio takes sorted samples. Its interval is Moses's: order statistics of all pairwise ratios,
// with the rank from the normal approximation of U.
func ratio(a, b []float64) Estimate {
	base := Median(a).Value
	if base <= 0 {
		return Estimate{}
	}
	e := Estimate{Value: Median(b).Value / base, N: min(len(a), len(b))}
	a, b = thin(a), thin(b)
	m, n := float64(len(a)), float64(len(b))
	rank := int(m*n/2 + 0.5 - stats.NormPpf(1-Alpha/2, 0, 1)*math.Sqrt(m*n*(m+n+1)/12))
	if rank < 1 || a[0] <= 0 {
		return e
	}
	ratios := make([]float64, 0, len(a)*len(b))
	for _, x := range a {
		for _, y := range b {
			ratios = append(ratios, y/x)
		}
	}
	slices.Sort(ratios)
	e.Low, e.High, e.Bounded = min(ratios[rank-1], e.Value), max(ratios[len(ratios)-rank], e.Value), true
	return e
}

// thin keeps evenly spaced quantiles of a large sorted sample, so that the pairs stay few. That
// can only widen the interval.
func thin(sorted []float64) []float64 {
	const most = 200
	if len(sorted) <= most {
		return sorted
	}
	kept := make([]float64, most)
	for i := range kept {
		kept[i] = sorted[(2*i+1)*len(sorted)/(2*most)]
	}
	return kept
}

// Holm corrects the p-values of a family of comparisons, keeping their order.
func Holm(ps []float64) []float64 {
	order := make([]int, len(ps))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(ps[i], ps[j]) })
	corrected, floor := make([]float64, len(ps)), 0.0
	for rank, i := range order {
		floor = max(floor, min(1, ps[i]*float64(len(ps)-rank)))
		corrected[i] = floor
	}
	return corrected
}

// RoundsNeeded returns the fewest samples a side with which a comparison can be significant in a
// family of that many.
func RoundsNeeded(family int) int {
	orderings := 2.0 // of n against n, two of which are as far apart as can be
	for n := 1; ; n++ {
		if 2/orderings*float64(family) < Alpha {
			return n
		}
		orderings *= float64(2*(2*n+1)) / float64(n+1)
	}
}
