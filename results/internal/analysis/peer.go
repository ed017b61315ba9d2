package analysis

import (
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Pair is one configuration run by heaplab and by HotSpot on the same kind of machine.
type Pair struct {
	Case             *Case
	Heaplab, HotSpot *Cell
}

// Pairs returns the pairs of each of HotSpot's collectors.
func (s *Set) Pairs() [][]Pair {
	var pairs []Pair
	for _, c := range s.Cases {
		for _, theirs := range c.Cells {
			if t := theirs.First(); t.Engine == results.EngineHotSpot && theirs.Case == c {
				if ours := c.Cell(t.Collector); ours != nil {
					pairs = append(pairs, Pair{c, ours, theirs})
				}
			}
		}
	}
	return groupBy(pairs, func(p Pair) string { return p.HotSpot.Collector })
}

// Ratio returns heaplab's median over HotSpot's.
func (p Pair) Ratio(m *Metric) sample.Estimate {
	return sample.Compare(p.HotSpot.Values(m), p.Heaplab.Values(m)).Ratio
}

// Checksums returns the checksums of both sides, and false unless both finished.
func (p Pair) Checksums() (heaplab, hotspot string, ok bool) {
	if len(p.Heaplab.OK) == 0 || len(p.HotSpot.OK) == 0 {
		return "", "", false
	}
	return p.Heaplab.OK[0].Checksum, p.HotSpot.OK[0].Checksum, true
}

// MeanRatio returns the geometric mean of the pairs' ratios and how many went into it. It is 0 when
// a side failed. For GC time it leaves out pairs in which collecting is under a twentieth of both
// sides' wall time, whose ratio of next to nothing would swamp the others.
func MeanRatio(pairs []Pair, m *Metric) (mean float64, n int) {
	const negligible = 0.05
	var ratios []float64
	for _, p := range pairs {
		if !p.Heaplab.sound() || !p.HotSpot.sound() {
			return 0, 0
		}
		slight := max(p.Heaplab.Median(PausedShare).Value, p.HotSpot.Median(PausedShare).Value) < negligible
		if ratio := p.Ratio(m).Value; ratio > 0 && (m != Paused || !slight) {
			ratios = append(ratios, ratio)
		}
	}
	return geoMean(ratios), len(ratios)
}
