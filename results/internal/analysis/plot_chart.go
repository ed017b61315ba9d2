package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
)

const (
	// mostLines is as many as have colours of their own, when they are not collectors.
	mostLines = 12
	// logSpan is the ratio of the largest value to the smallest from which an axis is logarithmic.
	logSpan = 15
)

func (d *drawing) chart() page.Chart {
	chart := page.Chart{Mixed: d.xMetric != nil}
	panels := d.panels()
	byGauge := func(a, b []*datum) int {
		return slices.Index(d.gauges, a[0].gauge) - slices.Index(d.gauges, b[0].gauge)
	}
	if !d.sharesAxis() {
		slices.SortStableFunc(panels, byGauge)
	}
	for _, g := range d.gauges {
		d.axes[g] = d.yAxis(g)
	}
	for _, data := range panels {
		series := groupBy(data, func(e *datum) string { return e.key(e.series...) })
		slices.SortStableFunc(series, byGauge)
		switch first := data[0]; {
		case first.view != nil:
			panel := first.view(first.Typical())
			panel.Title = strings.TrimSpace(d.title(data) + stallNote(first.Cell))
			chart.Panels = append(chart.Panels, panel)
		case d.across == "" || d.numeric:
			chart.Panels = append(chart.Panels, d.lines(data, series))
		default:
			chart.Panels = append(chart.Panels, d.bars(data, series))
		}
	}
	chart.HowToRead = d.caption()
	return chart
}

// title names a panel, and its collector if nothing else does.
func (d *drawing) title(data []*datum) string {
	e := data[0]
	if e.alone {
		return ""
	}
	names := without(e.panel, dimMetric, dimCollector)
	if e.at[DimWorkload] != meanName && !slices.Contains(names, dimCase) {
		// It also gives what tells its cases from those that were left out.
		differing := varying(mapped(data, func(e *datum) *Case { return &Case{dims: e.at} }))
		given := where(without(e.Case.labels, differing...), func(dim Dim) bool { return e.at[dim] != "" })
		names = slices.SortedFunc(slices.Values(distinct(append(names, given...))), compareDims)
	}
	title := e.key(names...)
	if slices.Contains(e.series, dimCollector) || d.across == dimCollector {
		return title
	}
	if title == "" {
		return e.Collector
	}
	return e.Collector + " on " + title
}

func (e *datum) seriesName() string {
	if len(e.series) == 0 {
		return ""
	}
	if e.at.value(e.series[0]) == "0" {
		return cmp.Or(e.at.label(e.series), "default")
	}
	return cmp.Or(e.at.label(e.series), e.key(e.series[0]), "default")
}

func (d *drawing) sharesAxis() bool {
	return slices.Contains(d.data[0].series, dimMetric) && len(d.gauges) > 1
}

// yAxis is the same in every panel of one figure.
func (d *drawing) yAxis(g *gauge) page.Axis {
	axis, shared := g.axis, d.sharesAxis()
	if shared {
		axis.Label = cmp.Or(map[page.Unit]string{page.Nanoseconds: "time", page.Count: "count"}[axis.Unit], string(axis.Unit))
	}
	if d.Relative != "" {
		axis = page.Axis{Label: axis.Label + " ÷ " + d.Relative, Unit: page.Ratio, Reach: 1}
	} else if axis.Unit == page.Count && !shared && g.metric != Trips {
		axis.Label += " (" + cmp.Or(counted[g.metric], "count") + ")"
	}
	if g.of != nil && !d.Stack {
		var values []float64
		alike := where(d.data, func(o *datum) bool { return o.failed == "" && (shared || o.gauge == g) })
		for _, line := range groupBy(alike, func(o *datum) string { return o.key(slices.Concat(o.panel, o.series)...) }) {
			// A line that is 0 throughout, as of a collector that never pauses, does not decide the scale.
			if own := mapped(line, func(o *datum) float64 { return o.y.Value }); slices.Max(own) > 0 {
				values = append(values, own...)
			}
		}
		axis.Log = len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > logSpan*slices.Min(values)
		axis.Tight = axis.Unit == page.Ratio && d.numeric
	}
	axis.Log = d.Scale == "log" || axis.Log && d.Scale == ""
	return axis
}

func (d *drawing) xAxis(data []*datum) page.Axis {
	switch {
	case d.xMetric != nil:
		zero := slices.ContainsFunc(data, func(e *datum) bool { return e.x.Value <= 0 })
		return page.Axis{Label: d.xMetric.Label, Unit: UnitOf(d.xMetric), Log: !zero}
	case d.across == "":
		return data[0].along
	case d.across == dimHeapMultiple:
		return page.Axis{Label: "heap ÷ minimum heap", Unit: page.Ratio, Tight: true, Reach: 1}
	}
	axis := page.Axis{Label: d.across.String(), Unit: d.across.Unit(), Tight: true}
	values := slices.Sorted(slices.Values(distinct(mapped(data, func(e *datum) float64 { return e.x.Value }))))
	axis.Log = values[0] > 0 && values[len(values)-1] >= 4*values[0]
	if len(values) <= mostLines {
		axis.Ticks = mapped(values, func(v float64) page.Tick { return page.Tick{At: v, Label: axis.Unit.Format(v)} })
	}
	if info := d.across.setting(); info != nil && info.Kind == settings.KindPercent {
		axis.Label += " (%)"
	}
	return axis
}

func (d *drawing) lines(data []*datum, series [][]*datum) page.XY {
	panel := page.XY{Title: d.title(data), X: d.xAxis(data), Y: d.axes[data[0].gauge]}
	for _, own := range series {
		line := page.Series{Name: own[0].seriesName()}
		slices.SortStableFunc(own, func(a, b *datum) int { return cmp.Compare(a.x.Value, b.x.Value) })
		for _, e := range own {
			point := page.At(e.x.Value, e.y)
			switch {
			case e.curve != nil:
				line.Points = e.curve(e.Cell)
				continue
			case e.failed != "":
				point = page.Point{X: e.x.Value, Failed: true, Label: e.failed}
			case d.xMetric != nil:
				line.Mark, point.Left, point.Right = page.Points, e.x.Low, e.x.High
				point.Label = line.Name + stallNote(e.Cell)
			}
			line.Points = append(line.Points, point)
		}
		panel.Series = append(panel.Series, line)
	}
	if cores := data[0].First().Machine.Cores; d.across == DimThreads && cores > 0 {
		panel.Rules = []page.Tick{{At: float64(cores), Label: Plural(cores, "core")}}
		if fewest := series[0][0].x.Value; d.Relative == "first" && data[0].metric == Throughput && fewest < float64(cores) {
			ideal := page.Series{Name: "ideal", Mark: page.Guide}
			for n := fewest; n <= min(float64(cores), series[0][len(series[0])-1].x.Value); n++ {
				ideal.Points = append(ideal.Points, page.Point{X: n, Y: n / fewest})
			}
			panel.Series = append(panel.Series, ideal)
		}
	}
	return panel
}

// stallNote goes wherever pauses are compared, since stalls are what short pauses can cost.
func stallNote(c *Cell) string {
	if c.figure(Stalled) == 0 {
		return ""
	}
	return " (+" + c.shown(Stalled) + " stalled)"
}

func (d *drawing) bars(data []*datum, series [][]*datum) page.Bars {
	panel := page.Bars{Title: d.title(data), Axis: d.axes[data[0].gauge], Stacked: d.Stack}
	panel.Categories = distinct(mapped(data, func(e *datum) string { return e.key(d.across) }))
	for _, own := range series {
		bars := slices.Repeat([]page.Bar{{Missing: true}}, len(panel.Categories))
		for _, e := range own {
			bar := page.BarOf(e.y)
			if e.failed != "" {
				bar = page.Bar{Missing: true, Note: e.failed}
			}
			bars[slices.Index(panel.Categories, e.key(d.across))] = bar
		}
		panel.Series = append(panel.Series, page.BarSeries{Name: own[0].seriesName(), Bars: bars})
	}
	if len(series) == 1 && slices.Equal(data[0].series, []Dim{dimMetric}) && len(d.gauges) == 1 {
		panel.Series[0].Name = "" // the axis says it, and the bars take their collectors' colours
	}
	// Markers tell many series apart, in grey too, and take less room.
	panel.Dots = !d.Stack && (len(series) > 3 || len(series) > 1 && slices.Contains(data[0].series, dimCollector) ||
		slices.ContainsFunc(d.gauges, func(g *gauge) bool { return d.axes[g].Log }))
	return panel
}

// caption says what the marks are, and what is missing.
func (d *drawing) caption() string {
	var notes []string
	switch first := d.data[0]; {
	case first.view != nil && len(first.OK) > 1:
		notes = append(notes, "It is the trial of median wall time.")
	case first.metric == nil:
	case slices.ContainsFunc(d.data, func(e *datum) bool { return e.y.Bounded }) && !d.Stack:
		notes = append(notes, "Whiskers are 95% intervals.")
	case !d.Stack:
		notes = append(notes, fmt.Sprintf("With fewer than %d trials there are no intervals, and differences in time "+
			"may be chance.", sample.MinForInterval))
	}
	name := func(what string, test func(*datum) bool) {
		if cells := mapped(where(d.data, test), func(e *datum) *Cell { return e.Cell }); len(cells) > 0 {
			notes = append(notes, fmt.Sprintf(what, listed(collectorsOf(cells), 8)))
		}
	}
	if d.numeric {
		name("A gap with × above it is a failure. Some trials of %s failed.", func(e *datum) bool { return e.failed != "" })
	}
	name(d.across.String()+" has no effect under %s.", func(e *datum) bool { return e.Ignores(d.across) })
	name("%s never collected, and had a heap of its own.", func(e *datum) bool { return e.Guest })
	name("A log scale has no place for the zeros of %s.", func(e *datum) bool {
		return d.axes[e.gauge].Log && e.y.N > 0 && e.y.Value == 0 && e.failed == ""
	})
	return strings.Join(distinct(append(notes, d.notes...)), " ")
}
