package report

import (
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// peerSection puts heaplab beside HotSpot wherever both ran the same configuration.
func (s study) peerSection() page.Section {
	groups := analysis.Twinned(s.Cells)
	if len(groups) == 0 {
		return page.Section{}
	}
	table := func(title string, columns ...column) page.Table {
		t := cellTable(title, slices.Concat(groups...), mostRows, columns...)
		for _, row := range t.Rows {
			row[1].Text = strings.TrimSuffix(row[1].Text, " (hotspot)")
		}
		return t
	}
	behaviour := table("Behaviour: heaplab / HotSpot", words("checksum", sameChecksum),
		both("young"), both("full"), both("promoted"), both("threshold"), both("refills"))
	behaviour.Note += "Medians. The JVM's own threads add some refills, and its own objects a little promotion."
	speed := table("Speed: heaplab / HotSpot, and heaplab ÷ HotSpot", both("wall"),
		ratio("ratio", "wall", page.Ratio.Median),
		ratio("95% interval", "wall", page.Ratio.Interval), both("gc"), ratio("ratio", "gc", page.Ratio.Median))
	speed.Note += "Below 1× heaplab is faster. The mean of GC time leaves out cases in which both sides pause for " +
		"under 5% of the time."
	for _, cells := range groups {
		// A ratio of next to nothing would swamp the others.
		pausing := where(cells, func(c *analysis.Cell) bool {
			return max(c.Median(analysis.PausedShare).Value, c.Twin().Median(analysis.PausedShare).Value) >= 0.05
		})
		speed.Rows = append(speed.Rows, []page.Cell{page.Word("geometric mean"),
			page.Word(strings.TrimSuffix(cells[0].Collector, " (hotspot)")),
			{}, meanRatio(cells, analysis.Wall), {}, {}, meanRatio(pausing, analysis.Paused)})
	}
	stops := table("One pause: heaplab / HotSpot, and heaplab ÷ HotSpot",
		both("p50-pause"), ratio("ratio", "p50-pause", page.Ratio.Median), both("p50-reach"),
		ratio("ratio", "p50-reach", page.Ratio.Median), both("stalled"))
	chart := s.chart(analysis.Preset{Name: "hotspot", Title: "heaplab ÷ HotSpot",
		Caption: "Left of the dashed line heaplab is faster.",
		Plot:    Plot{Y: []string{"wall", "gc"}, X: "collector", Relative: "hotspot"}})
	return page.Section{Title: "Beside HotSpot", Blocks: []page.Block{behaviour, speed, stops, chart}}
}

func sameChecksum(c *analysis.Cell) string {
	switch {
	case len(c.OK) == 0 || len(c.Twin().OK) == 0:
		return "failed"
	case c.OK[0].Checksum != c.Twin().OK[0].Checksum:
		return "DIFFERS"
	}
	return "same"
}

// twinRatio returns heaplab's median over that of HotSpot's cell.
func twinRatio(c *analysis.Cell, m *analysis.Metric) sample.Estimate {
	return sample.Compare(c.Values(m), c.Twin().Values(m)).Ratio
}

// meanRatio is blank unless every case has a ratio.
func meanRatio(cells []*analysis.Cell, m *analysis.Metric) page.Cell {
	mean, ok := sample.GeoMean(mapped(cells, func(c *analysis.Cell) float64 { return twinRatio(c, m).Value }))
	if !ok || slices.ContainsFunc(cells, func(c *analysis.Cell) bool { return !c.Sound() || !c.Twin().Sound() }) {
		return page.Cell{}
	}
	return page.Ratio.Cell(mean)
}

func ratio(name, metric string, write func(sample.Estimate) page.Cell) column {
	return column{name, func(c *analysis.Cell) page.Cell { return write(twinRatio(c, analysis.Named(metric))) }}
}

// both writes two medians in one unit, and sorts by their ratio.
func both(metric string) column {
	m := analysis.Named(metric)
	return column{m.Label, func(c *analysis.Cell) page.Cell {
		ours, theirs := c.Twin().Median(m), c.Median(m)
		if ours.N+theirs.N == 0 || m == analysis.Stalled && ours.Value+theirs.Value == 0 {
			return page.Cell{}
		}
		return page.Cell{Text: page.Unit(m.Unit).Pair(ours, theirs), Value: twinRatio(c, m).Value, Numeric: true}
	}}
}
