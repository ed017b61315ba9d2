package predict

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/internal/sample"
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
	// perLiveByte is the price of a full collection.
	perLiveByte  float64
	fullMeasured bool
	// A concurrent cycle lasts loggedCycleNs, or 0 if the log has none, and pauses for cyclePausesNs.
	loggedCycleNs, cyclePausesNs float64
}

func (m *Model) fitPrices() (p prices) {
	var copied, pauses []float64
	var fullNs, fullLive float64
	for _, c := range m.cohorts {
		p.meanRootEden += math.Sqrt(c.size()) / float64(len(m.cohorts))
		if e := c.event; c.full() && !c.origin {
			fullNs, fullLive = fullNs+float64(e.DurationNs), fullLive+float64(e.After.UsedBytes)
		} else if c.measured && e.Kind == results.Young {
			copied, pauses = append(copied, c.survived+c.promoted), append(pauses, float64(e.DurationNs))
		}
	}
	if len(pauses) == 0 { // none was a plain success
		logged := m.logged()
		copied, pauses = []float64{0}, []float64{logged.youngNs / logged.young}
	}
	p.fitYoung(copied, pauses)
	p.calibrated = p.calibrated && !m.lacksSpaceSizes
	// A full collection passes over each live object about twice as often as a copy does.
	p.perLiveByte, p.fullMeasured = 2*p.perByte, fullLive > 0
	if p.fullMeasured {
		p.perLiveByte = fullNs / fullLive
	}
	m.fitCycles(&p)
	m.fitDearness(p)
	return p
}

func (m *Model) fitDearness(p prices) {
	paid, priced := make([]float64, len(m.cohorts)+1), make([]float64, len(m.cohorts)+1) // running sums
	for i, c := range m.cohorts {
		paid[i+1], priced[i+1] = paid[i], priced[i]
		if c.measured && c.event.Kind == results.Young {
			paid[i+1] += float64(c.event.DurationNs)
			priced[i+1] += p.young(c.size(), c.survived+c.promoted)
		}
	}
	var misses []float64
	reach := max(fewestCollections, len(m.cohorts)/20)
	for i := range m.cohorts {
		from, to := max(0, i-reach), min(len(m.cohorts), i+reach+1)
		m.cohorts[i].dearness = (paid[to] - paid[from] + 1) / (priced[to] - priced[from] + 1)
		misses = append(misses, paid[i+1]-paid[i]-m.cohorts[i].dearness*(priced[i+1]-priced[i]))
	}
	slices.Sort(misses)
	m.scatterNs = max(0, sample.Percentile(misses, 99))
}

// fitYoung weighs the slope that the pauses show against the usual one, each by how certain it is.
// Where copying hardly varies, the pauses cannot tell its price from the fixed one.
func (p *prices) fitYoung(copied, pauses []float64) {
	// Copying usually takes so much of a pause, give or take. No collector copies slower than the last.
	const usualShare, spread, mostShare, slowestNsPerByte = 0.65, 0.25, 0.95, 5
	p.meanCopied, _ = stats.Mean(copied)
	meanPause, _ := stats.Mean(pauses)
	whole := meanPause / max(1, p.meanCopied) // the price of a byte, were nothing fixed
	p.perByte = min(slowestNsPerByte, usualShare*whole)
	correlation, _ := stats.Correlation(copied, pauses)
	if variance, _ := stats.PopulationVariance(copied); variance > 0 && len(pauses) > 2 {
		covariance, _ := stats.CovariancePopulation(copied, pauses)
		noise, _ := stats.PopulationVariance(pauses)
		// Neighbouring pauses share their noise, so many count for little more than a few.
		independent := 2 * math.Sqrt(float64(len(pauses)-2))
		doubt := noise * (1 - correlation*correlation) / variance / independent
		usualDoubt := math.Pow(spread*p.perByte/usualShare, 2)
		p.perByte += (covariance/variance - p.perByte) * usualDoubt / max(1e-12, usualDoubt+doubt)
	}
	p.perByte = min(max(p.perByte, min(slowestNsPerByte, whole)/10), mostShare*whole)
	p.fixed = meanPause - p.perByte*p.meanCopied
	var misses float64
	for i := range pauses {
		misses += math.Abs(pauses[i] - p.fixed - p.perByte*copied[i])
	}
	p.calibrated = correlation >= 0.7 && misses < 0.35*meanPause*float64(len(pauses))
}

func (m *Model) fitCycles(p *prices) {
	var spans []float64
	for _, cycle := range m.log.Cycles {
		if cycle.DurationNs > 0 {
			spans = append(spans, float64(cycle.DurationNs))
		}
	}
	var pausedNs, cycles float64
	for _, e := range m.stretch.Collections {
		if e.Kind == results.Old {
			pausedNs += float64(e.DurationNs)
		}
		if e.Name == "Remark" {
			cycles++
		}
	}
	p.cyclePausesNs = (p.fixed + p.perByte*p.meanCopied) / 2
	if cycles > 0 {
		p.cyclePausesNs = pausedNs / cycles
	}
	if len(spans) > 0 {
		p.loggedCycleNs, _ = stats.Median(spans)
	}
}

// doubted returns prices under which copying is half or twice as large a part of a pause, if the log
// does not prove these.
func (p prices) doubted(factor float64) prices {
	if !p.calibrated && factor != 0 {
		perByte := min(factor*p.perByte, p.perByte+0.9*p.fixed/max(1, p.meanCopied))
		p.fixed, p.perByte = p.fixed-(perByte-p.perByte)*p.meanCopied, perByte
	}
	return p
}

// young returns the pause after an Eden of some bytes. Half of the fixed price is taken to be for dirty
// cards, which grow with Eden, though more slowly since stores hit the same cards again.
func (p prices) young(eden, copied float64) float64 {
	return p.fixed*(1+math.Sqrt(eden)/p.meanRootEden)/2 + p.perByte*copied
}

func (p prices) full(live float64) float64 { return max(p.fixed, p.perLiveByte*live) }

// cycleNs returns how long a concurrent cycle lasts. It has a quarter of the threads of a pause.
func (p prices) cycleNs(live float64) float64 {
	if p.loggedCycleNs > 0 {
		return p.loggedCycleNs
	}
	return 4 * p.perByte * max(0, live)
}
