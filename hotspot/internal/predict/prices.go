package predict

import (
	"math"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/results"
)

// prices turn counts and bytes into nanoseconds, as the log's own pauses did.
type prices struct {
	// A young pause takes fixed, and perByte for each byte copied, of which there are meanCopied.
	fixed, perByte, meanCopied float64
	// meanRootEden is the mean square root of the bytes allocated between two collections.
	meanRootEden float64
	// calibrated is set when that line explains the log's pauses. Otherwise it only fits their mean.
	calibrated bool
	// scatterNs is how far the worst hundredth of the pauses are above the line.
	scatterNs float64
	// perLiveByte is the price of a full collection.
	perLiveByte float64
	// A concurrent cycle lasts loggedCycleNs, or 0 if the log has none, and pauses for cyclePausesNs.
	loggedCycleNs, cyclePausesNs float64
}

func (m *Model) fitPrices() (p prices) {
	var copied, pauses, spans []float64
	var fullNs, fullLive float64
	for _, c := range m.cohorts {
		p.meanRootEden += math.Sqrt(c.size()) / float64(len(m.cohorts))
		if e := c.event; c.full() && !c.origin {
			fullNs, fullLive = fullNs+float64(e.DurationNs), fullLive+float64(e.After.UsedBytes)
		} else if c.measured && e.Kind == results.Young {
			copied, pauses = append(copied, c.survived+c.promoted), append(pauses, float64(e.DurationNs))
		}
	}
	logged := m.logged
	if len(pauses) == 0 { // none was a plain success
		copied, pauses = []float64{0}, []float64{logged.youngNs / logged.young}
	}
	p.fitYoung(copied, pauses)
	p.calibrated = p.calibrated && !m.lacksSpaceSizes
	// A full collection marks and then moves each live object, where a copy does both in one pass.
	p.perLiveByte = 2 * p.perByte
	if fullLive > 0 {
		p.perLiveByte = fullNs / fullLive
	}
	p.cyclePausesNs = p.fixed // they scan the roots, as a young pause does, and copy nothing
	if logged.cycles > 0 {
		p.cyclePausesNs = logged.cyclesNs / logged.cycles
	}
	for _, cycle := range m.log.Cycles {
		if cycle.DurationNs > 0 {
			spans = append(spans, float64(cycle.DurationNs))
		}
	}
	if len(spans) > 0 {
		p.loggedCycleNs, _ = stats.Median(spans)
	}
	return p
}

// fitYoung takes the line of least squares, if that explains half of the pauses' variance. Otherwise
// copying may be any share of the mean pause, and is taken to be half of it.
func (p *prices) fitYoung(copied, pauses []float64) {
	// A cache miss of 120 ns for each object of 24 bytes bounds the price where next to nothing is copied.
	const slowestNsPerByte = 120.0 / 24
	p.meanCopied, _ = stats.Mean(copied)
	meanPause, _ := stats.Mean(pauses)
	whole := meanPause / max(1, p.meanCopied) // the price of a byte, were nothing fixed
	p.perByte = min(slowestNsPerByte, whole/2)
	correlation, _ := stats.Correlation(copied, pauses)
	p.calibrated = len(pauses) >= fewestCollections && correlation >= math.Sqrt(0.5)
	if p.calibrated {
		variance, _ := stats.PopulationVariance(copied)
		covariance, _ := stats.CovariancePopulation(copied, pauses)
		p.perByte = min(covariance/variance, (1-variation)*whole) // no pause is free
	}
	p.fixed = meanPause - p.perByte*p.meanCopied
	for i := range pauses {
		pauses[i] -= p.fixed + p.perByte*copied[i]
	}
	p.scatterNs, _ = stats.PercentileNearestRank(pauses, 99)
}

// withCopyingScaled returns prices under which copying is a factor more of a pause, if the log does not prove these.
func (p prices) withCopyingScaled(factor float64) prices {
	if !p.calibrated {
		p.fixed, p.perByte = p.fixed-(factor-1)*p.perByte*p.meanCopied, factor*p.perByte
	}
	return p
}

// young returns the pause after an Eden of some bytes. The fixed price is for roots, which do not grow with Eden,
// and for dirty cards, which grow at most as it does. A log shows neither the split nor the exponent, so each is
// the middle of its range from 0 to 1.
func (p prices) young(eden, copied float64) float64 {
	return p.fixed*(1+math.Sqrt(eden)/p.meanRootEden)/2 + p.perByte*copied
}

func (p prices) full(live float64) float64 { return max(p.fixed, p.perLiveByte*live) }

// cycleNs returns how long a concurrent cycle lasts. ConcGCThreads is a quarter of the threads of a pause.
func (p prices) cycleNs(live float64) float64 {
	if p.loggedCycleNs > 0 {
		return p.loggedCycleNs
	}
	return 4 * p.perByte * max(0, live)
}
