package report

import (
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

const (
	// mostPanels is as many as a figure can hold and still be read.
	mostPanels = 12
	// mostLines is as many as the eye can follow in one panel.
	mostLines = 5
)

func chartSections(s *analysis.Set) []page.Section {
	groups, whiskers := s.Groups(mostPanels), whiskers(s)
	return []page.Section{
		{Title: "Speed", Blocks: []page.Block{
			throughputChart(groups, whiskers), tradeChart(groups, whiskers), splitChart(groups),
			markConsChart(groups), overheadChart(groups)}},
		{Title: "What was varied", Blocks: sweepCharts(s)},
		{Title: "Pauses and latency", Blocks: []page.Block{
			pauseChart(groups), stallChart(groups), latencyChart(groups, whiskers), mmuChart(groups),
			kindChart(groups), phaseChart(groups), safepointChart(groups, whiskers)}},
		{Title: "Heap and threads", Blocks: append([]page.Block{
			timelineChart(groups), ageChart(groups), survivalChart(groups), fairnessChart(groups)}, runCharts(s)...)},
	}
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func axisOf(m *analysis.Metric) page.Axis { return page.Axis{Label: m.Label, Unit: analysis.UnitOf(m)} }

// timeScale is for times that span powers of ten.
func timeScale(label string) page.Axis {
	return page.Axis{Label: label, Unit: page.Nanoseconds, Log: true}
}

func logAxis(m *analysis.Metric) page.Axis {
	return page.Axis{Label: m.Label, Unit: analysis.UnitOf(m), Log: true}
}

func untangle(panel page.XY) []page.Panel { return []page.Panel{panel} }

// linePanels draws lines for as many groups as there is room for.
func linePanels(groups []analysis.Group, of func(analysis.Group) page.XY) []page.Panel {
	var all []page.Panel
	for _, g := range groups {
		if own := untangle(of(g)); len(all)+len(own) <= mostPanels {
			all = page.Chart{Panels: append(all, own...)}.Filled()
		}
	}
	return all
}

// panels makes a panel of each group.
func panels[P page.Panel](groups []analysis.Group, of func(analysis.Group) P) []page.Panel {
	return mapped(groups, func(g analysis.Group) page.Panel { return of(g) })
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

// someBar is missing where the median is 0, and so stays out of the legend if it always is.
func someBar(name string, m *analysis.Metric) reading {
	return reading{name, func(c *analysis.Cell) page.Bar {
		bar := page.BarOf(c.Median(m))
		bar.Missing = bar.Value == 0
		return bar
	}}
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

// closed leaves out open loops, whose rate sets their time.
func closed(groups []analysis.Group) []analysis.Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g analysis.Group) bool { return g.Members[0].Case.OpenLoop() })
}

var throughputAxis = page.Axis{Label: "operations a second", Unit: page.PerSecond}

func throughputChart(groups []analysis.Group, whiskers string) page.Chart {
	return page.Chart{Name: "throughput", Title: "Throughput",
		HowToRead: "Work done in a second over all threads: longer is better. Bars are medians." + whiskers,
		Panels: panels(compared(closed(groups)), func(g analysis.Group) page.Bars {
			return barPanel(g, throughputAxis, medianBar("", analysis.Throughput))
		})}
}

func tradeChart(groups []analysis.Group, whiskers string) page.Chart {
	return page.Chart{Name: "throughput-against-pause", Title: "Throughput against p99 pause", Mixed: true,
		HowToRead: "Up and to the left is better. Points whose whiskers overlap may be a tie." + whiskers,
		Panels: panels(compared(closed(groups)), func(g analysis.Group) page.XY {
			panel := page.XY{Title: g.Label, X: logAxis(analysis.PauseP99), Y: throughputAxis}
			for _, m := range g.Members {
				panel.Series = append(panel.Series,
					tradeSeries(m.Name, m.Median, analysis.PauseP99, analysis.Throughput))
			}
			return panel
		})}
}

const splitCaption = "CPU time over all threads. The mutator's part includes allocation, barriers and lost locality, " +
	"so where it differs for the same work, that is the collector's doing too."

func splitChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "time", Title: "Where the time goes", HowToRead: splitCaption,
		Panels: panels(compared(closed(groups)), splitPanel)}
}

func splitPanel(g analysis.Group) page.Bars {
	if len(g.Members) == 0 || g.Members[0].Case.OpenLoop() {
		return page.Bars{}
	}
	panel := barPanel(g, axisOf(analysis.CPU), medianBar("mutator", analysis.Named("mutator-cpu")),
		medianBar("pauses", analysis.PausedCPU), someBar("concurrent work", analysis.ConcurrentCPU))
	panel.Stacked = true
	return panel
}

func markConsChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "mark-cons", Title: "Mark/cons",
		HowToRead: "Bytes marked or copied for each byte allocated: the work of tracing, as a count that a busy " +
			"machine does not change. Sweeping and counting references are not in it.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, axisOf(analysis.MarkCons), medianBar("", analysis.MarkCons))
		})}
}

func overheadChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "overhead", Title: "Lower-bound overhead",
		HowToRead: "Mean cost over the least that any configuration spent outside pauses on the same work: 1× would " +
			"be free collection. CPU time also counts what GC threads do beside the mutators.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			return barPanel(g, page.Axis{Label: "cost ÷ baseline", Unit: page.Ratio},
				reading{analysis.Wall.Label, func(c *analysis.Cell) page.Bar { return page.BarOf(c.WallOverhead) }},
				reading{analysis.CPU.Label, func(c *analysis.Cell) page.Bar { return page.BarOf(c.CPUOverhead) }})
		})}
}

func fairnessChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "fairness", Title: "Fairness between threads",
		HowToRead: "Jain's index of the mutators' allocation rates: 100% when all allocate equally fast, and 100% ÷ " +
			"threads when one gets everything.",
		Panels: panels(compared(groups), func(g analysis.Group) page.Bars {
			fairness := analysis.Named("fairness")
			if !slices.ContainsFunc(g.Members, func(m analysis.Member) bool {
				index := m.Median(fairness)
				return index.N > 0 && index.Value < 1-analysis.Margin
			}) {
				return page.Bars{} // full bars would say nothing
			}
			return barPanel(g, page.Axis{Label: "Jain's index", Unit: page.Share, Ticks: shareTicks},
				medianBar("", fairness))
		})}
}

var shareTicks = []page.Tick{{At: 0, Label: "0"}, {At: 0.25, Label: "25%"}, {At: 0.5, Label: "50%"},
	{At: 0.75, Label: "75%"}, {At: 1, Label: "100%"}}
