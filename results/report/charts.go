package report

import (
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// mostPanels is as many as a figure can hold and still be read.
const mostPanels = 12

func chartSections(s *analysis.Set) []page.Section {
	groups := s.Groups(mostPanels)
	return []page.Section{
		{Title: "Speed", Blocks: []page.Block{throughputChart(groups, whiskers(s)), tradeChart(groups, whiskers(s)), overheadChart(groups)}},
		{Title: "What was varied", Blocks: sweepCharts(s)},
		{Title: "Pauses and latency", Blocks: []page.Block{pauseChart(groups), latencyChart(groups, whiskers(s)), mmuChart(groups),
			kindChart(groups), phaseChart(groups), safepointChart(groups, whiskers(s))}},
		{Title: "Heap and threads", Blocks: slices.Concat([]page.Block{timelineChart(groups), ageChart(groups), survivalChart(groups), fairnessChart(groups)},
			runCharts(s))},
	}
}

// panels makes a panel of each group.
func panels[P page.Panel](groups []analysis.Group, of func(analysis.Group) P) []page.Panel {
	all := make([]page.Panel, len(groups))
	for i, g := range groups {
		all[i] = of(g)
	}
	return all
}

// compared leaves out groups of one, where a bar would stand alone.
func compared(groups []analysis.Group) []analysis.Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g analysis.Group) bool { return len(g.Members) < 2 })
}

// reading is one bar of each row.
type reading struct {
	name string
	bar  func(*analysis.Cell) page.Bar
}

func medianBar(name string, m *analysis.Metric) reading {
	return reading{name, func(c *analysis.Cell) page.Bar { return page.BarOf(c.Median(m)) }}
}

// barPanel has a row for each member that has a bar or failed.
func barPanel(g analysis.Group, axis page.Axis, readings ...reading) page.Bars {
	panel := page.Bars{Title: g.Label, Axis: axis, Series: make([]page.BarSeries, len(readings))}
	for _, m := range g.Members {
		row := make([]page.Bar, len(readings))
		for i, r := range readings {
			row[i] = r.bar(m.Cell)
		}
		if len(m.OK) == 0 {
			row[0].Note = m.Failed()
		} else if !slices.ContainsFunc(row, func(b page.Bar) bool { return !b.Missing }) {
			continue
		}
		panel.Categories = append(panel.Categories, m.Name)
		for i, r := range readings {
			panel.Series[i] = page.BarSeries{Name: r.name, Bars: append(panel.Series[i].Bars, row[i])}
		}
	}
	return panel
}

// linePanel has a series for each member.
func linePanel(g analysis.Group, x, y page.Axis, mark page.Mark, points func(analysis.Member) []page.Point) page.XY {
	panel := page.XY{Title: g.Label, X: x, Y: y}
	for _, m := range g.Members {
		panel.Series = append(panel.Series, page.Series{Name: m.Name, Mark: mark, Points: points(m)})
	}
	return panel
}

var throughputAxis = page.Axis{Label: "operations a second", Unit: page.PerSecond}

func throughputChart(groups []analysis.Group, whiskers string) page.Chart {
	return page.Chart{Name: "throughput", Title: "Throughput",
		HowToRead: "Work done in a second over all threads: longer is better. Bars are medians." + whiskers,
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, throughputAxis, medianBar("", analysis.Throughput))
		})}
}

func tradeChart(groups []analysis.Group, whiskers string) page.Chart {
	return page.Chart{Name: "throughput-against-pause", Title: "Throughput against p99 pause",
		HowToRead: "Up and to the left is better. The dashed line joins those that nothing beats on both counts." + whiskers,
		Panels: panels(compared(groups), func(g analysis.Group) page.XY {
			if g.Members[0].Case.OpenLoop() {
				return page.XY{}
			}
			var all []page.Point
			panel := linePanel(g, page.Axis{Label: "p99 pause", Unit: page.Nanoseconds, Log: true}, throughputAxis, page.Points, func(m analysis.Member) []page.Point {
				pause, speed := m.Median(analysis.PauseP99), m.Median(analysis.Throughput)
				if pause.N == 0 || speed.N == 0 {
					return nil
				}
				at := page.At(pause.Value, speed)
				all, at.Label = append(all, page.Point{X: at.X, Y: at.Y}), m.Name
				return []page.Point{at}
			})
			if len(all) < 2 {
				return page.XY{}
			}
			panel.Series = slices.Insert(panel.Series, 0, page.Series{Mark: page.Guide, Points: front(all)})
			return panel
		})}
}

// front returns the points to which none is both left and above, from the left.
func front(points []page.Point) []page.Point {
	slices.SortFunc(points, func(a, b page.Point) int { return int(a.X - b.X) })
	best := 0.0
	return slices.DeleteFunc(points, func(p page.Point) bool {
		beaten := p.Y <= best
		best = max(best, p.Y)
		return beaten
	})
}

func overheadChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "overhead", Title: "Lower-bound overhead",
		HowToRead: "Mean cost over the least that any configuration spent outside pauses on the same work: 1× would be free collection. CPU time also counts what GC threads do beside the mutators.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, page.Axis{Label: "cost ÷ baseline", Unit: page.Ratio},
				reading{analysis.Wall.Label, func(c *analysis.Cell) page.Bar { return page.BarOf(c.WallOverhead) }},
				reading{analysis.CPU.Label, func(c *analysis.Cell) page.Bar { return page.BarOf(c.CPUOverhead) }})
		})}
}

func fairnessChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "fairness", Title: "Fairness between threads",
		HowToRead: "Jain's index of the mutators' allocation rates: 100% when all allocate equally fast, and 100% ÷ threads when one gets everything.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, page.Axis{Label: "Jain's index", Unit: page.Share, Ticks: shareTicks}, medianBar("", analysis.Named("fairness")))
		})}
}

var shareTicks = []page.Tick{{At: 0, Label: "0"}, {At: 0.25, Label: "25%"}, {At: 0.5, Label: "50%"}, {At: 0.75, Label: "75%"}, {At: 1, Label: "100%"}}
