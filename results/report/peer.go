package report

import (
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// peerSection puts heaplab beside HotSpot wherever both ran the same configuration.
func (s study) peerSection() page.Section {
	reach := analysis.Named("p50-reach")
	behaviour := page.Table{
		Title:   "Behaviour: heaplab / HotSpot",
		Columns: []string{"case", "collector", "checksum", "young", "full", "promoted", "threshold", "TLAB refills"},
		Note:    "Medians. The JVM's own threads add some refills, and its own objects a little promotion.",
	}
	speed := page.Table{
		Title:   "Speed: heaplab / HotSpot, and heaplab ÷ HotSpot",
		Columns: []string{"case", "collector", "wall time", "ratio", "95% interval", "GC time", "ratio"},
		Note: "Below 1× heaplab is faster. The mean of GC time leaves out cases in which both sides pause for " +
			"under 5% of the time.",
	}
	stops := page.Table{
		Title: "One pause: heaplab / HotSpot, and heaplab ÷ HotSpot",
		Columns: []string{"case", "collector", analysis.PauseP50.Label, "ratio", reach.Label, "ratio",
			analysis.Stalled.Label},
	}
	groups := s.Pairs()
	for _, pairs := range groups {
		collector := pairs[0].Heaplab.Collector
		if slices.ContainsFunc(groups, func(other []analysis.Pair) bool {
			return other[0].Heaplab.Collector == collector && other[0].HotSpot.Collector != pairs[0].HotSpot.Collector
		}) {
			collector = pairs[0].HotSpot.Collector // it ran on several JDKs
		}
		for _, p := range pairs[:min(len(pairs), mostRows/len(s.Collectors))] {
			add := func(table *page.Table, cells ...page.Cell) {
				table.Rows = append(table.Rows,
					append([]page.Cell{page.Word(p.Case.Label), page.Word(collector)}, cells...))
			}
			ratio := func(m *analysis.Metric) page.Cell { return page.Ratio.Median(p.Ratio(m)) }
			wall := p.Ratio(analysis.Wall)
			add(&behaviour, checksumCell(p), both(p, analysis.Young), both(p, analysis.Full),
				both(p, analysis.Promoted),
				both(p, analysis.Named("threshold")), both(p, analysis.Named("refills")))
			add(&speed, both(p, analysis.Wall), ratio(analysis.Wall), page.Ratio.Interval(wall),
				both(p, analysis.Paused), ratio(analysis.Paused))
			add(&stops, both(p, analysis.PauseP50), ratio(analysis.PauseP50), both(p, reach), ratio(reach),
				stalledCell(p))
		}
		wall := analysis.MeanRatio(pairs, analysis.Wall)
		paused := analysis.MeanRatio(pairs, analysis.Paused)
		speed.Rows = append(speed.Rows, []page.Cell{page.Word("geometric mean"), page.Word(collector), {},
			nonzero(page.Ratio, wall), {}, {}, nonzero(page.Ratio, paused)})
	}
	var chart page.Chart
	if len(groups) > 0 {
		chart = s.chart(analysis.Preset{Name: "hotspot", Title: "heaplab ÷ HotSpot",
			Caption: "Left of the dashed line heaplab is faster.",
			Plot:    Plot{Y: []string{"wall", "gc"}, X: "collector", Relative: "hotspot"}})
	}
	return page.Section{Title: "Beside HotSpot", Blocks: []page.Block{behaviour, speed, stops, chart}}
}

func stalledCell(p analysis.Pair) page.Cell {
	if p.Heaplab.Median(analysis.Stalled).Value+p.HotSpot.Median(analysis.Stalled).Value == 0 {
		return page.Cell{}
	}
	return both(p, analysis.Stalled)
}

func checksumCell(p analysis.Pair) page.Cell {
	switch ours, theirs, ok := p.Checksums(); {
	case !ok:
		return page.Word("failed")
	case ours != theirs:
		return page.Word("DIFFERS")
	}
	return page.Word("same")
}

// both writes two medians in one unit, and sorts by their ratio.
func both(p analysis.Pair, m *analysis.Metric) page.Cell {
	ours, theirs := p.Heaplab.Median(m), p.HotSpot.Median(m)
	if ours.N+theirs.N == 0 {
		return page.Cell{}
	}
	return page.Cell{Text: analysis.UnitOf(m).Pair(ours, theirs), Value: p.Ratio(m).Value, Numeric: true}
}
