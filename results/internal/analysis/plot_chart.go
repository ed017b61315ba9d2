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
	shared := slices.Contains(d.data[0].series, dimMetric) && len(d.gauges) > 1
	figures := [][]*datum{d.data}
	if !shared {
		figures = groupBy(d.data, on(dimMetric))
	}
	for _, figure := range sortedBy(figures, d.asked) {
		y := d.yAxis(figure, shared)
		for _, data := range groupBy(figure, (*datum).inPanel) {
			chart.Panels = append(chart.Panels, d.panel(data, y))
		}
	}
	chart.HowToRead = d.caption()
	return chart
}

// asked is the place of a group's figure among those that were asked for.
func (d *drawing) asked(group []*datum) int { return slices.Index(d.gauges, group[0].gauge) }

// title names a panel by what tells its cases from the others, and by its collector if nothing else does.
func (d *drawing) title(data []*datum) string {
	e := data[0]
	names := where(without(e.Case.labels, varying(mapped(data, (*datum).place))...), e.at.gives)
	switch {
	case e.alone:
		return ""
	case slices.Contains(e.panel, dimCase):
		names = []Dim{dimCase}
	case e.at[dimWorkload] == meanName:
		names = e.panel
	default:
		names = inOrder(append(names, e.panel...))
	}
	parts := []string{e.Collector, strings.Join(mapped(without(names, dimMetric, dimCollector), e.at.say), " ")}
	if slices.Contains(e.series, dimCollector) || d.across == dimCollector {
		return parts[1]
	}
	return strings.Join(without(parts, ""), " on ")
}

// yAxis is the same in every panel of one figure.
func (d *drawing) yAxis(data []*datum, shared bool) page.Axis {
	g := data[0].gauge
	axis := g.axis
	if shared {
		axis.Label = cmp.Or(map[page.Unit]string{page.Nanoseconds: "time", page.Count: "count"}[axis.Unit],
			string(axis.Unit))
	}
	if d.Relative != "" {
		axis = page.Axis{Label: axis.Label + " ÷ " + d.Relative, Unit: page.Ratio, Reach: 1}
	} else if axis.Unit == page.Count && !shared && g.metric != Trips {
		axis.Label += " (" + cmp.Or(countsOf[axis.Label], "count") + ")"
	}
	var values []float64
	for _, line := range groupBy(where(data, func(e *datum) bool { return e.failed == "" }), (*datum).inSeries) {
		// A line that is 0 throughout, as of a collector that never pauses, does not decide the scale.
		if own := mapped(line, func(e *datum) float64 { return e.y.Value }); slices.Max(own) > 0 {
			values = append(values, own...)
		}
	}
	if len(values) > 0 && !d.Stack {
		axis.Log = slices.Min(values) > 0 && slices.Max(values) > logSpan*slices.Min(values)
	}
	axis.Log, axis.Tight = d.Scale == "log" || axis.Log && d.Scale == "", axis.Unit == page.Ratio && !d.named
	if zero := where(data, func(e *datum) bool { return e.y.N > 0 && e.y.Value == 0 && e.failed == "" }); axis.Log {
		for _, same := range groupBy(zero, on(dimMetric)) {
			d.note("A log scale cannot show 0, as in "+same[0].at[dimMetric]+" for %s.", same)
		}
	}
	return axis
}

// countsOf has the units of counts that the label does not give.
var countsOf = map[string]string{"mark/cons": "bytes traced ÷ allocated", "young": "collections",
	"mixed": "collections", "old": "collections", "full": "collections", "threshold": "age"}

func (d *drawing) xAxis(data []*datum) page.Axis {
	values := slices.Sorted(slices.Values(kinds(data, func(e *datum) float64 { return e.x.Value })))
	switch {
	case d.xMetric != nil:
		return page.Axis{Label: d.xMetric.Label, Unit: page.Unit(d.xMetric.Unit), Log: values[0] > 0}
	case d.across == "":
		return data[0].along
	case d.named:
		return page.Axis{Names: kinds(data, func(e *datum) string { return e.at.say(d.across) })}
	case d.across == dimHeapMultiple:
		return page.Axis{Label: "heap ÷ minimum heap", Unit: page.Ratio, Tight: true, Reach: 1}
	}
	axis := page.Axis{Label: d.across.String(), Unit: d.across.unit(), Tight: true}
	axis.Log = values[0] > 0 && values[len(values)-1] >= 4*values[0]
	if len(values) <= mostLines {
		axis.Ticks = mapped(values, func(v float64) page.Tick { return page.Tick{At: v, Label: axis.Unit.Format(v)} })
	}
	if d.across.setting().Kind == settings.KindPercent {
		axis.Label += " (%)"
	}
	return axis
}

func (d *drawing) panel(data []*datum, y page.Axis) page.XY {
	if first := data[0]; first.view != nil {
		panel := first.view(first.typical())
		panel.Title = strings.TrimSpace(d.title(data) + stallNote(first.Cell))
		return panel
	}
	panel := page.XY{Title: d.title(data), X: d.xAxis(data), Y: y, Stacked: d.Stack}
	for _, own := range sortedBy(groupBy(data, (*datum).inSeries), d.asked) {
		var line page.Series
		if first := own[0]; len(first.series) > 0 {
			line.Name = cmp.Or(first.at.label(first.series...), first.at.say(first.series[0]))
		}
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
			if d.named {
				point.X = float64(slices.Index(panel.X.Names, e.at.say(d.across)))
			}
			line.Points = append(line.Points, point)
		}
		line.Points = sortedBy(line.Points, func(p page.Point) float64 { return p.X })
		panel.Series = append(panel.Series, line)
	}
	if cores := data[0].First().Machine.Cores; d.across == dimThreads && !d.named && cores > 0 {
		panel.Rules = []page.Tick{{At: float64(cores), Label: page.Plural(cores, "core")}}
		first := panel.Series[0].Points
		ideal := page.Series{Name: "ideal", Mark: page.Guide}
		for n := first[0].X; n <= min(float64(cores), first[len(first)-1].X); n++ {
			ideal.Points = append(ideal.Points, page.Point{X: n, Y: n / first[0].X})
		}
		if d.Relative == "first" && data[0].metric == Throughput && len(ideal.Points) > 1 {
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

// note adds a sentence about the collectors of some data to the caption, if there are any.
func (d *drawing) note(sentence string, data []*datum) {
	if len(data) > 0 {
		d.notes = append(d.notes, fmt.Sprintf(sentence, listed(kinds(data, (*datum).collector), 8)))
	}
}

// caption says what the marks are, and what is missing.
func (d *drawing) caption() string {
	var marks string
	switch first := d.data[0]; {
	case first.view != nil && len(first.OK) > 1:
		marks = "It is the trial of median wall time."
	case first.metric == nil || d.Stack:
	case slices.ContainsFunc(d.data, func(e *datum) bool { return e.y.High > 0 }):
		marks = "Whiskers are 95% intervals."
	case len(first.OK) < sample.MinForInterval:
		marks = fmt.Sprintf("With fewer than %d trials there are no intervals, and differences in time may be chance.",
			sample.MinForInterval)
	}
	d.note("A × marks a gap where %s failed.", where(d.data, func(e *datum) bool { return e.failed != "" }))
	d.note(d.across.String()+" has no effect under %s.",
		where(d.data, func(e *datum) bool { return e.ignores(d.across) }))
	d.note("%s never collected, and had a heap of its own.", where(d.data, func(e *datum) bool { return e.Guest }))
	return strings.TrimSpace(marks + " " + strings.Join(distinct(d.notes), " "))
}
