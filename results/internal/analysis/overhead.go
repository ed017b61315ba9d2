package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// setOverheads computes lower-bound overheads among cells that do the same work on the same
// machine. Engines stay apart, since their mutators are different code.
func setOverheads(cells []*Cell) {
	steering := append(slices.Collect(maps.Keys(settingsByName)), dimVariant)
	work := func(c *Cell) string {
		return string(c.First().Engine) + "\x00" + c.dims.key(steering...)
	}
	trusted := where(cells, func(c *Cell) bool { return c.distrusted == "" })
	for _, peers := range groupBy(trusted, work) {
		// An open loop waits between requests, so pauses do not add to its total.
		if len(peers) < 2 || slices.ContainsFunc(peers, func(c *Cell) bool { return c.Case.openLoop() }) {
			continue
		}
		baselines := map[*Metric]float64{
			WallOverhead: baseline(peers, Wall, Paused), CPUOverhead: baseline(peers, CPU, PausedCPU),
		}
		for _, c := range peers {
			c.baselines = baselines
		}
	}
}

// baseline returns the smallest mean cost outside pauses of any of the cells, or 0.
func baseline(peers []*Cell, total, paused *Metric) (least float64) {
	for _, c := range peers {
		if totals, pauses := c.Values(total), c.Values(paused); len(totals) > 0 && len(pauses) == len(totals) {
			if outside := sample.Mean(totals) - sample.Mean(pauses); outside > 0 {
				least = min(cmp.Or(least, outside), outside)
			}
		}
	}
	return least
}

// costs has the cost that each overhead divides by its baseline.
var costs = map[*Metric]*Metric{WallOverhead: Wall, CPUOverhead: CPU}

// Of returns a metric of one of the cell's trials. Unlike Metric.Of, it knows overheads.
func (c *Cell) Of(m *Metric, t *results.Trial) (float64, bool) {
	if least := c.baselines[m]; least > 0 {
		cost, ok := costs[m].Of(t)
		return cost / least, ok
	}
	return m.Of(t)
}
