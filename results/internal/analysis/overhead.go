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
		steering := where(c.dims.names(), func(d Dim) bool { return d.setting() != nil || d == DimVariant })
		return string(c.First().Engine) + "\x00" + c.dims.key(steering...)
	}
	trusted := where(cells, func(c *Cell) bool { return c.distrusted == "" })
	for _, peers := range groupBy(trusted, work) {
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
