package report

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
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

	chart page.Chart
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

// Draw works out a plot. An error says what is wrong with the request.
func Draw(trials []results.Trial, p Plot) (*Figure, error) {
	s, err := newStudy(trials, Options{})
	if err != nil {
		return nil, err
	}
	chart, err := s.Draw(p)
	if err != nil {
		return nil, err
	}
	f := &Figure{Panels: mapped(chart.Panels, numbers), Caption: chart.HowToRead, chart: chart}
	f.Warnings, _ = s.Set.Warnings()
	if !slices.ContainsFunc(f.Panels, func(p Panel) bool { return len(p.Series) > 0 }) {
		return nil, fmt.Errorf("the trials hold nothing for %s", p.Y[0])
	}
	return f, nil
}

func numbers(drawn page.Panel) Panel {
	p := drawn.(page.XY)
	out := Panel{Title: p.Title, XLabel: p.X.Label, YLabel: p.Y.Label, YUnit: string(p.Y.Unit), Series: []Series{}}
	for _, line := range where(p.Series, func(s page.Series) bool { return len(s.Points) > 0 }) {
		s := Series{Name: line.Name, Points: []Point{}}
		for _, at := range line.Points {
			point := Point{X: at.X, Y: at.Y}
			if p.X.Names != nil {
				point.X = p.X.Names[int(at.X)]
			}
			if at.High > 0 {
				point.Low, point.High = &at.Low, &at.High
			}
			if at.Failed {
				s.Failed = append(s.Failed, Gap{point.X, at.Label})
			} else {
				s.Points = append(s.Points, point)
			}
		}
		out.Series = append(out.Series, s)
	}
	return out
}

// File returns the figure as SVG, PDF or PNG, by the extension of a name. Sizes are in points, and a
// height of 0 is as much as it takes.
func (f *Figure) File(name string, width, height float64) ([]byte, error) {
	const mostPanels = 100
	if len(f.Panels) > mostPanels {
		return nil, fmt.Errorf("that makes %d panels, and the limit is %d: choose some with --where", len(f.Panels),
			mostPanels)
	}
	sheet, err := figure.New(f.chart, analysis.Known()).Print(vg.Length(width), vg.Length(height))
	if err != nil {
		return nil, err
	}
	return sheet.File(filepath.Ext(name))
}

// chart draws a preset, with the command that draws it again. Without data it is empty.
func (s study) chart(p analysis.Preset) page.Chart {
	const mostPanels = 48
	chart, _ := s.Draw(p.Plot) // it fails only for lack of data
	chart.Name, chart.Title, chart.Panels = slug(p.Name), p.Title, chart.Filled()
	chart.HowToRead = strings.TrimSpace(p.Caption + " " + chart.HowToRead)
	if n := len(chart.Panels); n > mostPanels {
		chart.Panels = chart.Panels[:mostPanels]
		chart.HowToRead += fmt.Sprintf(" These are the first %d of %d panels: --where chooses others.", mostPanels, n)
	}
	for i, panel := range chart.Panels {
		if xy := panel.(page.XY); xy.X.Label == analysis.TimeLabel {
			xy.X.Epoch = s.Epoch
			chart.Panels[i] = xy
		}
	}
	if len(s.Sources) > 0 {
		words := slices.Concat([]string{"heaplab", "plot"}, s.Sources, p.Flags(),
			[]string{"--out", chart.Name + ".pdf"})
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

// plotSections leaves out the plots that a command's own sections replace.
func (s study) plotSections() []page.Section {
	own := map[string]bool{}
	for _, section := range s.Sections {
		for _, block := range section.Blocks {
			chart, _ := block.(page.Chart)
			own[chart.Name] = true
		}
	}
	return mapped(analysis.Sections, func(title string) page.Section {
		presets := where(s.Presets(title), func(p analysis.Preset) bool { return !own[p.Name] })
		return page.Section{Title: title,
			Blocks: mapped(presets, func(p analysis.Preset) page.Block { return s.chart(p) })}
	})
}

// overview is the picture that opens a report. Every question has a panel before any has two.
func (s study) overview() page.Chart {
	const room, mostOfOne = 4, 2
	var answers [][]page.Chart // of one panel each
	for i, q := range s.Questions(s.chosen) {
		var own []page.Chart
		for j, plot := range s.Illustrations(q) {
			p := analysis.Preset{Name: fmt.Sprint("overview-", i+1, "-", j+1), Plot: plot}
			chart := s.chart(p)
			if p.Panels = []string{"mean"}; len(chart.Panels) > mostOfOne {
				if mean := s.chart(p); len(mean.Panels) > 0 {
					chart = mean
				}
			}
			for _, panel := range chart.Panels {
				xy := panel.(page.XY)
				if len(own) == 0 && q.Text != "" {
					xy.Title = q.Text + " (" + xy.Title + ")"
				}
				chart.Panels = []page.Panel{xy}
				own = append(own, chart)
			}
			if len(own) >= room {
				break
			}
		}
		answers = append(answers, own)
	}
	overview := page.Chart{Name: "overview", Title: "At a glance", Mixed: true}
	for _, chart := range analysis.InTurn(answers, max(room, len(answers))) {
		overview.Panels = append(overview.Panels, chart.Panels...)
		overview.Commands = slices.Compact(append(overview.Commands, chart.Commands...))
		for note := range strings.SplitAfterSeq(chart.HowToRead+" ", ". ") {
			if !strings.Contains(overview.HowToRead, note) {
				overview.HowToRead += note
			}
		}
	}
	return overview
}
