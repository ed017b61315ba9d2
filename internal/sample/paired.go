package sample

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

// ComparePairs compares measurements that were taken in pairs, so that what drifts between pairs
// cancels. It is Student's test on the logarithms of the pairs' ratios, and Ratio is their geometric
// mean. For too few pairs, or values that have no logarithm, it is Compare.
func ComparePairs(first, second []float64) Difference {
	d := Compare(first, second)
	if len(first) != len(second) || len(first) < MinForInterval || slices.Min(slices.Concat(first, second)) <= 0 {
		return d
	}
	logs := make([]float64, len(first))
	for i := range logs {
		logs[i] = math.Log(second[i] / first[i])
	}
	test, err := stats.OneSampleTTest(stats.Sample{Xs: logs}, 0, stats.LocationDiffers)
	if err != nil { // all the ratios are equal
		return d
	}
	mean := MeanInterval(logs)
	d.P, d.Ratio = test.P, Estimate{math.Exp(mean.Value), math.Exp(mean.Low), math.Exp(mean.High), true, mean.N}
	return d
}
