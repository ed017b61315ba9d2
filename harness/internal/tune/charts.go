package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
)

// axisOf returns the values that the cells of a grid have in its rows (0) or its columns (1).
func axisOf(cells map[[2]int64]figures, axis int) (values []int64) {
	for at := range cells {
		values = append(values, at[axis])
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// heatMap fills h from a grid.
func heatMap(h page.HeatMap, cells map[[2]int64]figures, name func(int64) string, of func(figures) float64) page.HeatMap {
	columns := axisOf(cells, 1)
	for _, column := range columns {
		h.Columns = append(h.Columns, fmt.Sprint(column))
	}
	for _, row := range axisOf(cells, 0) {
		values := slices.Repeat([]float64{math.NaN()}, len(columns))
		for i, column := range columns {
			if f, ok := cells[[2]int64{row, column}]; ok {
				values[i] = of(f)
			}
		}
		h.Rows, h.Values = append(h.Rows, name(row)), append(h.Values, values)
	}
	return h
}

func (s *search) survivorChart() page.Chart {
	if len(s.survivors) == 0 {
		return page.Chart{}
	}
	ratio, tenuring := settings.SurvivorRatio.Info, settings.MaxTenuring.Info
	cells := map[[2]int64]figures{}
	for _, c := range s.survivors {
		if c.usable {
			cells[[2]int64{s.space.at(c.settings, ratio), s.space.at(c.settings, tenuring)}] = c.figures
		}
	}
	shown := []*figure{gcTime, promoted}
	if s.goal.is(pause) {
		shown[0] = p99
	}
	chart := page.Chart{Name: "survivors", Title: "Survivor ratio and tenuring threshold",
		HowToRead: fmt.Sprintf("The other settings are as in: %s. Times are counts at fitted prices, with old "+
			"collections charged. A blank cell failed or was not tried.", s.describe(s.survivors[0]))}
	for _, figure := range shown {
		h := page.HeatMap{Title: figure.Label, Unit: figure.unit(), XLabel: tenuring.Name, YLabel: ratio.Name}
		name := func(n int64) string { return fmt.Sprint(n) }
		chart.Panels = append(chart.Panels, heatMap(h, cells, name, func(f figures) float64 { return f[figure] }))
	}
	return chart
}

// landmarks returns the start and the winner as series of their own.
func (s *search) landmarks(winner *candidate, pointOf func(figures) page.Point) (series []page.Series) {
	for i, c := range slices.Compact([]*candidate{s.start, winner}) {
		name := []string{"start", "best tried"}[i]
		series = append(series, page.Series{Name: name, Mark: page.Points, Points: []page.Point{pointOf(c.figures)}})
	}
	return series
}

func (f *figure) axis() page.Axis { return page.Axis{Label: f.Label, Unit: f.unit(), Log: f == trips} }

func (s *search) frontChart(winner *candidate) page.Chart {
	x, y := gcTime, p99
	switch {
	case s.goal.is(promotion):
		y = promoted
	case s.goal.is(contention):
		x, y = trips, waste
	}
	pointOf := func(f figures) page.Point { return page.Point{X: f[x], Y: f[y]} }
	all := page.Series{Name: "candidates", Mark: page.Points}
	for _, c := range s.usable() {
		all.Points = append(all.Points, pointOf(c.figures))
	}
	slices.SortFunc(all.Points, func(a, b page.Point) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	front := page.Series{Name: "Pareto front", Mark: page.Guide}
	for _, p := range all.Points {
		if n := len(front.Points); n == 0 || p.Y < front.Points[n-1].Y {
			front.Points = append(front.Points, p)
		}
	}
	series := append([]page.Series{all, front}, s.landmarks(winner, pointOf)...)
	return page.Chart{Name: "pareto", Title: "What the candidates trade",
		HowToRead: "Down and left is better. No candidate beats one on the dashed line in both figures.",
		Panels:    []page.Panel{page.XY{X: x.axis(), Y: y.axis(), Series: series}}}
}

// heapChart draws the least pause time that some candidates reach at each size of the heap.
func heapChart(all []*candidate) page.Chart {
	slices.SortStableFunc(all, func(a, b *candidate) int {
		x, y := a.figures, b.figures
		return cmp.Or(cmp.Compare(x[heapSize], y[heapSize]), cmp.Compare(x[gcTime], y[gcTime]))
	})
	all = slices.CompactFunc(all, func(a, b *candidate) bool { return a.figures[heapSize] == b.figures[heapSize] })
	if len(all) < 2 {
		return page.Chart{}
	}
	chart := page.Chart{Name: "heap-size", Title: "Pause time against the heap's size",
		HowToRead: "Left of the knee, a little less memory costs much more collecting. Right of it, more buys little."}
	for _, f := range []*figure{gcTime, p99} {
		var line page.Series
		for _, c := range all {
			line.Points = append(line.Points, page.Point{X: c.figures[heapSize], Y: c.figures[f]})
		}
		chart.Panels = append(chart.Panels, page.XY{X: heapSize.axis(), Y: f.axis(), Series: []page.Series{line}})
	}
	return chart
}
