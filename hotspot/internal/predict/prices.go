package predict

import (
	"math"

	"github.com/montanaflynn/stats"
)

// costs turn counts and bytes into nanoseconds.
type costs struct {
	// A young pause takes fixed, and perByte for each byte copied.
	fixed, perByte float64
	// calibrated is set when that line explains the log's pauses. Otherwise it only ranks flags.
	calibrated bool
	// perLiveByte is the cost of collecting old.
	perLiveByte  float64
	fullMeasured bool
}

func (m *Model) fitCosts() (c costs) {
	var copied, pauses []float64
	var fullNs, fullLive float64
	for _, cohort := range m.cohorts {
		if e := cohort.event; cohort.full() && !cohort.origin {
			fullNs, fullLive = fullNs+float64(e.DurationNs), fullLive+float64(e.After.UsedBytes)
		} else if cohort.measured {
			copied, pauses = append(copied, cohort.survived+cohort.promoted), append(pauses, float64(e.DurationNs))
		}
	}
	meanCopied, _ := stats.Mean(copied)
	meanPause, _ := stats.Mean(pauses)
	// Where copying hardly varies, the pauses cannot tell its cost from the fixed one. No collector
	// copies slower than this, so the rest is taken as fixed.
	const slowestNsPerByte = 5
	c.perByte = slowestNsPerByte
	if meanCopied > 0 {
		c.perByte = min(c.perByte, 0.95*meanPause/meanCopied)
		if correlation, _ := stats.Correlation(copied, pauses); correlation >= 0.7 {
			covariance, _ := stats.CovariancePopulation(copied, pauses)
			variance, _ := stats.PopulationVariance(copied)
			c.perByte, c.calibrated = min(covariance/variance, meanPause/meanCopied), !m.blind
		}
		c.fixed = meanPause - c.perByte*meanCopied
	}
	var misses float64
	for i := range pauses {
		misses += math.Abs(pauses[i] - c.pause(copied[i]))
	}
	c.calibrated = c.calibrated && misses < 0.35*meanPause*float64(len(pauses))
	// A full collection passes over each live object about twice as often as a copy does.
	c.perLiveByte = 2 * c.perByte
	if c.fullMeasured = fullLive > 0; c.fullMeasured {
		c.perLiveByte = fullNs / fullLive
	}
	return c
}

func (c costs) pause(copied float64) float64 { return c.fixed + c.perByte*copied }

func (c costs) youngTime(o outcome) float64 {
	return c.fixed*o.young + c.perByte*(o.survived+o.promoted)
}

// work is all collection, with promotion charged for the old collections that it causes.
func (c costs) work(o outcome) float64 {
	return (c.youngTime(o) + c.perLiveByte*o.retraced) / max(0.01, o.covered)
}
