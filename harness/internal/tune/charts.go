package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// heatMap fills a grid. cell takes a row's and a column's value, and reports whether it has figures.
func heatMap(m measured, rows, columns []int64, cell func([2]int64) (figures, bool)) page.HeatMap {
	h := page.HeatMap{Title: m.label, Unit: m.unit}
	for _, column := range columns {
		h.Columns = append(h.Columns, fmt.Sprint(column))
	}
	for _, row := range rows {
		values := slices.Repeat([]float64{math.NaN()}, len(columns))
		for i, column := range columns {
			if f, ok := cell([2]int64{row, column}); ok {
				values[i] = m.of(f)
			}
		}
		h.Rows, h.Values = append(h.Rows, fmt.Sprint(row)), append(h.Values, values)
	}
	return h
}

func (s *search) survivorChart() page.Chart {
	grid, first := s.survivors, gcTime
	if grid.around == nil {
		return page.Chart{}
	}
	if s.Goal == Pause {
		first = p99
	}
	chart := page.Chart{Name: "survivors", Title: "Survivor ratio and tenuring threshold",
		HowToRead: fmt.Sprintf("The other settings are as in: %s. Times are counts at fitted prices, with old collections charged. "+
			"A blank cell failed or was not tried.", s.describe(grid.around))}
	for _, m := range []measured{first, promoted} {
		h := heatMap(m, grid.ratios, grid.thresholds, func(at [2]int64) (figures, bool) {
			if c := grid.cells[at]; c != nil {
				return c.figures, c.usable
			}
			return figures{}, false
		})
		h.XLabel, h.YLabel = settings.MaxTenuring.Name, settings.SurvivorRatio.Name
		chart.Panels = append(chart.Panels, h)
	}
	return chart
}

var tripRate = measured{label: "trips to the shared pointer for each GiB", unit: page.Count,
	of: func(f figures) float64 { return math.Round(f.trips / max(1, f.allocated) * units.GiB) }}

func bufferName(size int64) string {
	if size == 0 {
		return "resized"
	}
	return units.ExactSize(size)
}

func (s *search) bufferChart() page.Chart {
	grid := s.buffers
	chart := page.Chart{Name: "tlab-sizes", Title: "TLAB size and threads",
		HowToRead: "Short trials with the starting generations. A trip is a refill, or an object allocated outside its TLAB. " +
			"\"resized\" is HotSpot's own sizing. A blank cell failed or was not tried."}
	for _, m := range []measured{tripRate, waste} {
		h := heatMap(m, grid.sizes, grid.threads, func(at [2]int64) (figures, bool) { f, ok := grid.cells[at]; return f, ok })
		h.XLabel, h.YLabel = "threads", settings.TLABSize.Name
		for i, size := range grid.sizes {
			h.Rows[i] = bufferName(size)
		}
		chart.Panels = append(chart.Panels, h)
	}
	return chart
}

func pointOf(f figures, x, y measured) page.Point { return page.Point{X: x.of(f), Y: y.of(f)} }

// landmarks returns the start and the winner as series of their own.
func (s *search) landmarks(winner *candidate, x, y measured) []page.Series {
	series := []page.Series{{Name: "start", Mark: page.Points, Points: []page.Point{pointOf(s.start.figures, x, y)}}}
	if winner != s.start {
		series = append(series, page.Series{Name: "best tried", Mark: page.Points, Points: []page.Point{pointOf(winner.figures, x, y)}})
	}
	return series
}

func (s *search) wasteChart(winner *candidate) page.Chart {
	panel := page.XY{X: page.Axis{Label: tripRate.label, Log: true}, Y: page.Axis{Label: waste.label, Unit: page.Share, Log: true}}
	for _, threads := range s.buffers.threads {
		series := page.Series{Name: fmt.Sprint("threads: ", threads)}
		for _, size := range s.buffers.sizes {
			if f, ok := s.buffers.cells[[2]int64{size, threads}]; ok && size != 0 {
				point := pointOf(f, tripRate, waste)
				if threads == int64(s.Start.Threads) {
					point.Label = bufferName(size)
				}
				series.Points = append(series.Points, point)
			}
		}
		panel.Series = append(panel.Series, series)
	}
	panel.Series = append(panel.Series, s.landmarks(winner, tripRate, waste)...)
	return page.Chart{Name: "tlab-waste", Title: "Waste against refills", Panels: []page.Panel{panel},
		HowToRead: "Each line runs through the fixed TLAB sizes. Small TLABs waste their ends, and large ones what a collection finds unused. Down and left is better."}
}

func (s *search) frontChart(winner *candidate) page.Chart {
	x, y := gcTime, p99
	switch s.Goal {
	case Promotion:
		y = promoted
	case Contention:
		x, y = trips, waste
	}
	all, front := page.Series{Name: "candidates", Mark: page.Points}, page.Series{Name: "Pareto front", Mark: page.Guide}
	for _, c := range s.usable() {
		all.Points = append(all.Points, pointOf(c.figures, x, y))
	}
	slices.SortFunc(all.Points, func(a, b page.Point) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	for _, p := range all.Points {
		if n := len(front.Points); n == 0 || p.Y < front.Points[n-1].Y {
			front.Points = append(front.Points, p)
		}
	}
	return page.Chart{Name: "pareto", Title: "What the candidates trade",
		HowToRead: "Down and left is better. No candidate beats one on the dashed line in both figures.",
		Panels: []page.Panel{page.XY{X: page.Axis{Label: x.label, Unit: x.unit, Log: x.key == trips.key}, Y: page.Axis{Label: y.label, Unit: y.unit},
			Series: append([]page.Series{all, front}, s.landmarks(winner, x, y)...)}}}
}

func (s *search) ageChart(winner *candidate, advised bool) page.Chart {
	bars := page.Bars{Axis: page.Axis{Label: "bytes for each GiB allocated", Unit: page.Bytes}}
	sides := slices.Compact([]*candidate{s.start, winner})
	sums := make([][policy.MaxAge + 1]float64, len(sides)) // what was promoted, then each age
	oldest := 0
	for i, c := range sides {
		collections := slices.DeleteFunc(slices.Clone(c.trial.Collections), func(gc results.Collection) bool { return !isYoung(gc) })
		perGiB := c.young / float64(len(collections)) / c.allocated * units.GiB // a long timeline is cut short
		for _, gc := range collections {
			for age, bytes := range slices.Insert(slices.Clone(gc.Tenuring.AgeBytes), 0, gc.Tenuring.PromotedBytes) {
				sums[i][age] += float64(bytes) * perGiB
				oldest = max(oldest, age)
			}
		}
	}
	for age := range oldest {
		bars.Categories = append(bars.Categories, fmt.Sprint("age ", age+1))
	}
	bars.Categories = append(bars.Categories, "promoted")
	for i, sum := range sums {
		series := page.BarSeries{Name: []string{"Start", bestName(advised)}[i]}
		for _, bytes := range append(sum[1:oldest+1:oldest+1], sum[0]) {
			series.Bars = append(series.Bars, page.Bar{Value: bytes})
		}
		bars.Series = append(bars.Series, series)
	}
	return page.Chart{Name: "ages", Title: "Ages before and after", Panels: []page.Panel{bars},
		HowToRead: "What young collections copy to the survivor space, by age, and what they promote. Bars that stop shrinking are objects that are copied for nothing."}
}
