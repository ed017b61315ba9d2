package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Pair is one configuration run by heaplab and by HotSpot on the same kind of machine.
type Pair struct {
	Case             *Case
	Heaplab, HotSpot *Cell
}

// Pairs returns the pairs of each of HotSpot's collectors.
func (s *Set) Pairs() [][]Pair { return pairsOf(s.Cases) }

func pairsOf(cases []*Case) [][]Pair {
	var pairs []Pair
	for _, c := range cases {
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

// MeanRatio returns the geometric mean of the pairs' ratios. It is 0 when
// a side failed. For GC time it leaves out pairs in which collecting is under a twentieth of both
// sides' wall time, whose ratio of next to nothing would swamp the others.
func MeanRatio(pairs []Pair, m *Metric) float64 {
	const negligible = 0.05
	var ratios []float64
	for _, p := range pairs {
		if !p.Heaplab.sound() || !p.HotSpot.sound() {
			return 0
		}
		slight := max(p.Heaplab.Median(PausedShare).Value, p.HotSpot.Median(PausedShare).Value) < negligible
		if ratio := p.Ratio(m).Value; ratio > 0 && (m != Paused || !slight) {
			ratios = append(ratios, ratio)
		}
	}
	return geoMean(ratios)
}

// Sides returns each side's samples of a metric, pooled over the pairs. Both are empty unless every
// trial was sound.
func Sides(pairs []Pair, m *Metric) (heaplab, hotspot []float64) {
	if slices.ContainsFunc(pairs, func(p Pair) bool { return !p.Heaplab.sound() || !p.HotSpot.sound() }) {
		return nil, nil
	}
	return Pooled(mapped(pairs, func(p Pair) *Cell { return p.Heaplab }), m),
		Pooled(mapped(pairs, func(p Pair) *Cell { return p.HotSpot }), m)
}

// peerFinding gives the range of the clear differences from HotSpot, and says whether both sides
// did the same work.
func (a Angle) peerFinding() page.Finding {
	names := map[*gap]string{}
	family := mapped(a.Pairs, func(pairs []Pair) *gap {
		ours, theirs := Sides(pairs, a.Metric)
		g := gapOf(theirs, ours)
		names[&g] = pairs[0].Heaplab.Collector
		return &g
	})
	confirm(family)
	clear := where(family, func(g *gap) bool { return g.clear && g.from > 0 })
	if len(clear) == 0 {
		return page.Finding{}
	}
	slices.SortFunc(clear, func(a, b *gap) int { return cmp.Compare(a.ratio(), b.ratio()) })
	ends := mapped(slices.Compact([]*gap{clear[0], clear[len(clear)-1]}), func(g *gap) string {
		return times(g.ratio()) + " (" + names[g] + ")"
	})
	claim := fmt.Sprintf("Over %s, heaplab's %s is %s HotSpot's%s.", Plural(len(a.Pairs[0]), "case"),
		noun(a.Metric), strings.Join(ends, " to "), clearFor(len(clear), len(family)))

	all := slices.Concat(a.Pairs...)
	inStep := where(all, func(p Pair) bool {
		theirs := p.HotSpot.figure(Pauses)
		return math.Abs(p.Heaplab.figure(Pauses)-theirs) <= max(1, theirs/10)
	})
	const counted = "It pauses as often as HotSpot, to within 10%% or one pause, in %d of %s."
	return page.Finding{Claim: claim, Cause: fmt.Sprintf(counted, len(inStep), Plural(len(all), "configuration"))}
}
