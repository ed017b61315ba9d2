package analysis

import (
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
)

// setOverheads computes lower-bound overheads among cells that do the same work on the same
// machine. Engines stay apart, since their mutators are different code.
func setOverheads(cells []*Cell) {
	work := func(c *Cell) string {
		steering := slices.DeleteFunc(c.dims.names(), func(d Dim) bool { return d.setting() == nil && d != DimVariant })
		return string(c.First().Engine) + "\x00" + c.dims.key(steering...)
	}
	for _, peers := range groupBy(cells, work) {
		// An open loop waits between requests, so pauses do not add to its total.
		if len(peers) < 2 || slices.ContainsFunc(peers, func(c *Cell) bool { return c.Case.OpenLoop() }) {
			continue
		}
		wall, cpu := overheads(peers, Wall, Paused), overheads(peers, CPU, PausedCPU)
		for i, c := range peers {
			c.WallOverhead, c.CPUOverhead = wall[i], cpu[i]
		}
	}
}

// overheads divides each cell's mean total by the smallest mean cost outside pauses of any.
func overheads(peers []*Cell, total, paused *Metric) []sample.Estimate {
	baseline := math.Inf(1)
	for _, c := range peers {
		if totals, pauses := c.Values(total), c.Values(paused); len(totals) > 0 && len(pauses) == len(totals) {
			if outside := sample.Mean(totals) - sample.Mean(pauses); outside > 0 {
				baseline = min(baseline, outside)
			}
		}
	}
	return mapped(peers, func(c *Cell) sample.Estimate {
		if math.IsInf(baseline, 1) {
			return sample.Estimate{}
		}
		return sample.MeanInterval(c.Values(total)).Over(baseline)
	})
}

// Timed returns the cases over which wall times are averaged: the widest that are not open loops.
func (s *Set) Timed() []*Case {
	return widest(slices.DeleteFunc(slices.Clone(s.Cases), (*Case).OpenLoop))
}

// widest returns the cases that the most collectors ran, if that is more than one.
func widest(cases []*Case) []*Case {
	most := 2
	for _, c := range cases {
		most = max(most, len(c.Cells))
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool { return len(c.Cells) < most })
}

// Standing is how a collector did over several cases.
type Standing struct {
	Collector string
	Guest     bool
	// Wall is the geometric mean of its wall time over that of each case's fastest collector, guests
	// aside. It is 0 for a collector that failed or missed a case, like the other means.
	Wall                      float64
	WallOverhead, CPUOverhead float64
	// PauseP99 is the geometric mean over the cases in which it paused.
	PauseP99 float64
	Failed   int
}

// Standings ranks the collectors over cases. It averages only ratios taken within one case, apart
// from pauses, which are left out when the cases span machines.
func Standings(cases []*Case) []Standing {
	var cells []*Cell
	fastest := map[*Cell][]float64{} // a guest has one for each case
	for _, c := range cases {
		best := math.Inf(1)
		for _, cell := range c.Cells {
			if wall := cell.Median(Wall); wall.N > 0 && !cell.Guest {
				best = min(best, wall.Value)
			}
		}
		for _, cell := range c.Cells {
			cells, fastest[cell] = append(cells, cell), append(fastest[cell], best)
		}
	}
	oneMachine := !slices.Contains(varying(cases), dimMachine)
	var standings []Standing
	for _, own := range groupBy(cells, func(c *Cell) string { return c.Collector }) {
		s := Standing{Collector: own[0].Collector}
		var wall, wallOverhead, cpuOverhead, pause []float64
		for _, c := range own {
			if s.Guest = s.Guest || c.Guest; c.Failed() != "" {
				s.Failed++
			}
			wall, fastest[c] = append(wall, c.Median(Wall).Value/fastest[c][0]), fastest[c][1:]
			wallOverhead, cpuOverhead = append(wallOverhead, c.WallOverhead.Value), append(cpuOverhead, c.CPUOverhead.Value)
			if p99 := c.Median(PauseP99); p99.N > 0 && oneMachine {
				pause = append(pause, p99.Value)
			}
		}
		if s.Failed == 0 && len(own) == len(cases) {
			s.Wall, s.WallOverhead, s.CPUOverhead, s.PauseP99 = geoMean(wall), geoMean(wallOverhead), geoMean(cpuOverhead), geoMean(pause)
		}
		standings = append(standings, s)
	}
	slices.SortStableFunc(standings, func(a, b Standing) int { return compareMeans(a.Wall, b.Wall) })
	return standings
}

// compareMeans puts blank means last.
func compareMeans(a, b float64) int {
	switch {
	case a == b:
		return 0
	case a == 0 || b != 0 && a > b:
		return 1
	}
	return -1
}

// geoMean is 0 where there is none.
func geoMean(values []float64) float64 {
	if mean, ok := sample.GeoMean(values); ok {
		return mean
	}
	return 0
}
