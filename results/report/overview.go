package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// overviewChart is the picture that opens a report. Every question has a panel before any has two.
func overviewChart(s *analysis.Set, chosen *analysis.Metric) page.Chart {
	const usual, most = 4, 6
	questions := s.Questions(chosen)
	candidates := mapped(questions, questionPanels)
	room := min(max(usual, len(questions)), most)
	shown := make([]int, len(questions))
	for turn := range room {
		for i, own := range candidates {
			if turn < len(own) && room > 0 {
				shown[i]++
				room--
			}
		}
	}
	chart := page.Chart{Name: "overview", Title: "At a glance", Mixed: true, HowToRead: "Medians." + whiskers(s)}
	for i, own := range candidates {
		chart.Panels = append(chart.Panels, own[:shown[i]]...)
	}
	return chart
}

// questionPanels returns a panel for each angle, and then the further ones of each.
func questionPanels(q analysis.Question) []page.Panel {
	var first, further []page.Panel
	for _, a := range q.Angles {
		if own := (page.Chart{Panels: anglePanels(a)}).Filled(); len(own) > 0 {
			first = append(first, own[0])
			further = append(further, own[1:]...)
		}
	}
	if len(first) == 0 {
		return nil
	}
	switch p := first[0].(type) {
	case page.XY:
		p.Title = asked(q, p.Title)
		first[0] = p
	case page.Bars:
		p.Title = asked(q, p.Title)
		first[0] = p
	}
	if q.Angles[0].Sweeps != nil { // the sweep is the point, and its counts explain it
		return slices.Concat(first[:1], further, first[1:])
	}
	return slices.Concat(first, further)
}

func asked(q analysis.Question, label string) string {
	if q.Text == "" {
		return label
	}
	return q.Text + " (" + label + ")"
}

func anglePanels(a analysis.Angle) []page.Panel {
	if a.Pairs != nil {
		return []page.Panel{peerPanel(a.Pairs, a.Metric), peerPanel(a.Pairs, analysis.Pauses)}
	}
	if a.Sweeps == nil {
		return contestPanels(a)
	}
	var panels []page.Panel
	gauges := mapped(slices.Concat([]*analysis.Metric{a.Metric}, a.Dim().Counts()), gaugeOf)
	bundles := analysis.Bundles(a.Sweeps)
	if a.Dim() == analysis.DimTLAB {
		if contention := analysis.Contention(a.Sweeps); len(contention) > 0 {
			bundles = contention
			if a.Metric == analysis.Wall {
				gauges[0] = gaugeOf(analysis.Throughput) // more threads do more work
			}
		}
	}
	pairs := !slices.ContainsFunc(bundles, func(b analysis.Bundle) bool { return len(b.Strands[0].Sweep.Steps) != 2 })
	if pairs && len(bundles) > 1 && a.Dim() != analysis.DimThreads {
		for _, g := range gauges {
			panels = append(panels, ratioPanel(bundles, g.metric))
		}
		return panels
	}
	for _, b := range bundles {
		for _, g := range gauges {
			if len(b.Strands) > mostLines {
				panels = append(panels, sweepBars(b, g, 3))
			} else {
				panels = append(panels, sweepPanels(b, g)...)
			}
		}
		if a.Dim() == analysis.DimInitialHeap {
			panels = append(panels, growthPanel(b))
		}
	}
	return panels
}

// contestPanels sets collectors side by side, over all the cases and then in each.
func contestPanels(a analysis.Angle) []page.Panel {
	panels := []page.Panel{contestPanel(a.Cases, a.Metric)}
	if len(a.Cases) == 1 {
		return append(panels, splitPanel(a.Cases[0].Group()))
	}
	for i := range min(len(a.Cases), mostPanels) {
		panels = append(panels, contestPanel(a.Cases[i:i+1], a.Metric))
	}
	return panels
}

func contestPanel(cases []*analysis.Case, m *analysis.Metric) page.Panel {
	r, title := analysis.Rank(cases, m), cases[0].Label
	if len(cases) > 1 {
		title = fmt.Sprintf("geometric mean of %d cases", len(cases))
	}
	if other := analysis.Counterweight(m); other != nil && cases[0].Has(other) {
		x, y := other, m
		if other == analysis.Wall {
			x, y = m, other
		}
		panel := page.XY{Title: title, X: logAxis(x), Y: logAxis(y)}
		for _, s := range r.Ranked {
			panel.Series = append(panel.Series, tradeSeries(s.Collector, s.Median, x, y))
		}
		if !slices.ContainsFunc(panel.Series, func(s page.Series) bool { return !panel.Holds(s.Points[0]) }) {
			return panel
		}
	}
	panel, metrics := page.Bars{Title: title, Axis: axisOf(m), Series: make([]page.BarSeries, 1)}, []*analysis.Metric{m}
	if m.Topic == analysis.LatencyP99.Topic || m.Topic == analysis.PauseMax.Topic && m.Unit == analysis.PauseMax.Unit {
		// Short pauses do not imply low latency, least of all where mutators are stalled instead.
		metrics = slices.Compact([]*analysis.Metric{m, analysis.PauseMax, analysis.Stalled})
		panel.Axis = page.Axis{Unit: page.Nanoseconds, Log: true}
		panel.Series = mapped(metrics, func(m *analysis.Metric) page.BarSeries { return page.BarSeries{Name: m.Label} })
	}
	for _, s := range r.Ranked {
		panel.Categories = append(panel.Categories, s.Collector)
		for i, m := range metrics {
			bar := page.BarOf(s.Median(m))
			bar.Missing = bar.Missing || !panel.Axis.Holds(bar.Value)
			panel.Series[i].Bars = append(panel.Series[i].Bars, bar)
		}
	}
	return panel
}

// tradeSeries is one labelled point, with an interval each way.
func tradeSeries(name string, median func(*analysis.Metric) sample.Estimate, x, y *analysis.Metric) page.Series {
	across := median(x)
	at := page.At(across.Value, median(y))
	at.Left, at.Right = across.Low, across.High
	at.Label = name + stallNote(median(analysis.Stalled))
	return page.Series{Name: name, Mark: page.Points, Points: []page.Point{at}}
}

// stallNote goes wherever pauses are compared, since stalls are what short pauses can cost.
func stallNote(stalled sample.Estimate) string {
	if stalled.Value == 0 {
		return ""
	}
	return " (+" + page.Nanoseconds.Format(stalled.Value) + " stalled)"
}

// ratioPanel shows what the second of two steps does, in every strand of the bundles.
func ratioPanel(bundles []analysis.Bundle, m *analysis.Metric) page.Bars {
	const mostRows = 18
	first := bundles[0].Strands[0].Sweep
	ends := first.Course()
	panel := page.Bars{
		Title:  fmt.Sprintf("%s with %s ÷ with %s", m.Label, first.Name(ends[1]), ends[0].Value),
		Axis:   page.Axis{Label: m.Label + ", as a ratio", Unit: page.Ratio},
		Series: make([]page.BarSeries, 1),
	}
	for _, b := range bundles {
		for _, strand := range b.Strands[:min(len(b.Strands), max(1, mostRows/len(bundles)))] {
			steps := strand.Sweep.Course()
			was, is := steps[0].Case.Cell(strand.Collector), steps[1].Case.Cell(strand.Collector)
			if was == nil || is == nil || was.Guest || len(panel.Categories) == mostRows {
				continue
			}
			bar := page.BarOf(sample.Compare(was.Values(m), is.Values(m)).Ratio)
			bar.Note = cmp.Or(is.Failed(), was.Failed())
			panel.Categories = append(panel.Categories, strand.Collector+" on "+strand.Sweep.Label)
			panel.Series[0].Bars = append(panel.Series[0].Bars, bar)
		}
	}
	return panel
}
