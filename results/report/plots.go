package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
	"github.com/heaplab/heaplab/results/report/internal/figure"
)

// Plot describes a figure, as the flags of "heaplab plot" do.
type Plot = analysis.Plot

// Figure is a plot that has been worked out. It marshals as the numbers that are drawn.
type Figure struct {
	Panels []Panel `json:"panels"`
	// Caption says what the marks are and what is missing. The picture leaves it to the paper.
	Caption  string   `json:"caption,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	chart      page.Chart
	collectors []string
}

// Panel is one pair of axes. Units are those of results.Metric.
type Panel struct {
	Title  string   `json:"title"`
	XLabel string   `json:"x_label,omitempty"`
	YLabel string   `json:"y_label"`
	YUnit  string   `json:"y_unit,omitempty"`
	Series []Series `json:"series"`
}

// Series is a line, or a group of points.
type Series struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"`
	// Failed are its gaps.
	Failed []Gap `json:"failed,omitempty"`
}

// Point has a number or a name for X, and a 95% interval if there were enough trials.
type Point struct {
	X    any      `json:"x"`
	Y    float64  `json:"y"`
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

// Gap is a configuration that failed.
type Gap struct {
	X     any    `json:"x"`
	Cause string `json:"cause"`
}

func (s *Series) add(x any, y, low, high float64, failure string) {
	switch {
	case failure != "":
		s.Failed = append(s.Failed, Gap{x, failure})
	case high > 0:
		s.Points = append(s.Points, Point{x, y, &low, &high})
	default:
		s.Points = append(s.Points, Point{X: x, Y: y})
	}
}

// Draw works out a plot. An error says what is wrong with the request.
func Draw(trials []results.Trial, p Plot) (*Figure, error) {
	if len(trials) == 0 {
		return nil, errNoTrials
	}
	s := arrange(trials)
	chart, err := s.Draw(p)
	if err != nil {
		return nil, err
	}
	f := &Figure{Caption: chart.HowToRead, chart: chart, collectors: s.Collectors}
	f.Warnings, _ = s.Warnings()
	f.Panels = mapped(chart.Panels, numbers)
	if !slices.ContainsFunc(f.Panels, func(p Panel) bool { return len(p.Series) > 0 }) {
		return nil, fmt.Errorf("the trials hold nothing for %s", p.Y[0])
	}
	return f, nil
}

func numbers(drawn page.Panel) (out Panel) {
	switch p := drawn.(type) {
	case page.XY:
		out = Panel{Title: p.Title, XLabel: p.X.Label, YLabel: p.Y.Label, YUnit: string(p.Y.Unit)}
		for _, line := range p.Series {
			s := Series{Name: line.Name, Points: []Point{}}
			for _, at := range line.Points {
				s.add(at.X, at.Y, at.Low, at.High, map[bool]string{true: at.Label}[at.Failed])
			}
			out.Series = append(out.Series, s)
		}
	case page.Bars:
		out = Panel{Title: p.Title, YLabel: p.Axis.Label, YUnit: string(p.Axis.Unit)}
		for _, row := range p.Series {
			for i, bar := range row.Bars {
				if i == 0 || row.Name == "" { // unnamed bars are coloured, and so named, one by one
					out.Series = append(out.Series, Series{Name: cmp.Or(row.Name, p.Categories[i]), Points: []Point{}})
				}
				if !bar.Missing || bar.Note != "" {
					out.Series[len(out.Series)-1].add(p.Categories[i], bar.Value, bar.Low, bar.High, bar.Note)
				}
			}
		}
	}
	out.Series = slices.DeleteFunc(out.Series, func(s Series) bool { return len(s.Points)+len(s.Failed) == 0 })
	return out
}

// File returns the figure as SVG, PDF or PNG, by the extension of a name. Sizes are in points, and a
// height of 0 is as much as it takes.
func (f *Figure) File(name string, width, height float64) ([]byte, error) {
	const mostPanels = 100
	format := figure.Formats[strings.ToLower(filepath.Ext(name))]
	if format == nil {
		return nil, fmt.Errorf("%s: end the name with .svg, .pdf or .png", name)
	}
	if len(f.Panels) > mostPanels {
		return nil, fmt.Errorf("that makes %d panels, and the limit is %d: choose some with --where", len(f.Panels), mostPanels)
	}
	drawn := figure.New(f.chart, collectorOrder(f.collectors...))
	if err := drawn.Fit(width, height); err != nil {
		return nil, err
	}
	return format(drawn)
}

// chart draws a preset, with the command that draws it again. Without data it is empty.
func (s study) chart(p analysis.Preset) page.Chart {
	const mostPanels = 48
	chart, _ := s.Draw(p.Plot) // it fails only for lack of data
	chart.Name, chart.Title, chart.Panels = p.Name, p.Title, chart.Filled()
	chart.HowToRead = strings.TrimSpace(p.Caption + " " + chart.HowToRead)
	if n := len(chart.Panels); n > mostPanels {
		chart.Panels = chart.Panels[:mostPanels]
		chart.HowToRead += fmt.Sprintf(" These are the first %d of %d panels: --where chooses others.", mostPanels, n)
	}
	if len(s.Sources) > 0 {
		words := slices.Concat([]string{"heaplab", "plot"}, s.Sources, p.Flags(), []string{"--out", slug(p.Name) + ".pdf"})
		chart.Commands = []string{strings.Join(mapped(words, quoted), " ")}
	}
	return chart
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quoted(word string) string {
	if !plainWord.MatchString(word) {
		word, _ = syntax.Quote(page.Printable(word), syntax.LangBash) // it fails only on a null byte
	}
	return word
}

func (s study) plotSections() []page.Section {
	return mapped([]string{analysis.Speed, analysis.Varied, analysis.Pausing, analysis.Inside}, func(title string) page.Section {
		return page.Section{Title: title, Blocks: mapped(s.Presets(title), func(p analysis.Preset) page.Block { return s.chart(p) })}
	})
}

// overview is the picture that opens a report. Every question has a plot before any has two.
func (s study) overview() page.Chart {
	const room, mostOfOne = 4, 2
	overview := page.Chart{Name: "overview", Title: "At a glance", Mixed: true}
	questions := s.Questions(s.chosen)
	plots, shown := mapped(questions, s.Illustrations), make([][]page.Chart, len(questions))
	for turn, panels := 0, 0; turn < room; turn++ {
		for i, q := range questions {
			if turn >= len(plots[i]) || turn > 0 && panels >= room {
				continue
			}
			p := analysis.Preset{Name: fmt.Sprint("overview-", i+1, "-", turn+1), Plot: plots[i][turn]}
			chart := s.chart(p)
			if p.Panels = []string{"mean"}; len(chart.Panels) > mostOfOne {
				if mean := s.chart(p); len(mean.Panels) > 0 {
					chart = mean
				}
			}
			chart.Panels = chart.Panels[:min(len(chart.Panels), room)]
			if len(chart.Panels) == 0 || turn > 0 && panels+len(chart.Panels) > room {
				continue
			}
			chart.Panels[0] = asked(chart.Panels[0], map[bool]string{true: q.Text}[len(shown[i]) == 0])
			shown[i], panels = append(shown[i], chart), panels+len(chart.Panels)
		}
	}
	var notes []string
	for _, chart := range slices.Concat(shown...) {
		overview.Panels = append(overview.Panels, chart.Panels...)
		overview.Commands = append(overview.Commands, chart.Commands...)
		for note := range strings.SplitAfterSeq(chart.HowToRead+" ", ". ") {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	overview.HowToRead = strings.TrimSpace(strings.Join(notes, ""))
	return overview
}

func asked(panel page.Panel, question string) page.Panel {
	if question == "" {
		return panel
	}
	switch p := panel.(type) {
	case page.XY:
		p.Title = question + " (" + p.Title + ")"
		return p
	case page.Bars:
		p.Title = question + " (" + p.Title + ")"
		return p
	}
	return panel
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
