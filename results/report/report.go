// Package report turns trial records into tables, plots, a self-contained HTML page, exports and
// comparisons. It needs nothing but the records.
package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
	"github.com/heaplab/heaplab/results/report/internal/prose"
)

// Options adjusts a report. The zero value is fine.
type Options struct {
	// Title replaces the one made from the records.
	Title string
	// Warnings are shown with those that the records give rise to.
	Warnings []string
	// Metric names the figure that leads, as results.FindMetric does. By default the suite chooses.
	Metric string
	// PDF writes each plot as PDF too.
	PDF bool
	// Sources are the paths that the trials were read from. Each plot then shows the command that draws it.
	Sources []string
	// Sections are for heaplab's own commands. They come before the plots.
	Sections []page.Section
	// Epoch, if set, is when the one trial began. Its plots then give dates.
	Epoch time.Time
	// Files is for them too. By default only an unchanged report of trials is replaced.
	Files output.Writer
}

// Format is a way to print a page.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
)

// PrintPage prints a page of one of heaplab's own commands, without its charts.
func PrintPage(w io.Writer, p page.Page, format Format) error {
	render := prose.Text
	if format == Markdown {
		render = prose.Markdown
	}
	p.Sections = p.Filled() // a copy
	for _, section := range p.Sections {
		for i, block := range section.Blocks {
			if code, ok := block.(page.Code); ok && code.Terminal != "" {
				section.Blocks[i] = page.Code{Title: code.Title, Text: code.Terminal}
			}
		}
	}
	_, err := io.WriteString(w, render(p))
	return err
}

// collectorOrder lists heaplab's collectors, and then the others among names. It gives the order of
// tables, and each collector its colour.
func collectorOrder(names ...string) []string {
	var order []string
	for _, info := range collectors.All() {
		order = append(order, info.Name)
	}
	for _, name := range names {
		base, _, _ := strings.Cut(name, " (")
		if !slices.Contains(order, base) {
			order = append(order, base)
		}
	}
	return order
}

func arrange(trials []results.Trial) *analysis.Set { return analysis.New(trials, collectorOrder()...) }

var errNoTrials = errors.New("there are no trials to report on")

// CheckMetric says why a name will not do as Options.Metric, or returns nil.
func CheckMetric(name string) error {
	if name == "" {
		return nil
	}
	_, err := judged(name)
	return err
}

// study is trials, arranged, with the options of their report.
type study struct {
	*analysis.Set
	Options
	// chosen is the metric that Options names, or nil.
	chosen *analysis.Metric
	replay page.Embedded
}

func newStudy(trials []results.Trial, opts Options) (study, error) {
	if len(trials) == 0 {
		return study{}, errNoTrials
	}
	s := study{Set: arrange(trials), Options: opts}
	if opts.Metric == "" {
		return s, nil
	}
	m, err := judged(opts.Metric)
	if err != nil {
		return s, err
	}
	if slices.ContainsFunc(s.Cases, func(c *analysis.Case) bool { return c.Has(m) }) {
		s.chosen = m
	} else {
		s.Options.Warnings = append(slices.Clip(opts.Warnings),
			fmt.Sprintf("No case can be judged by %s, so the usual figures lead.", m.Label))
	}
	return s, nil
}

// Write writes report.html into dir, and each of its plots into dir/plots as SVG and PNG. It
// carries dir/replay.html inside it, if heaplab wrote one.
func Write(dir string, trials []results.Trial, opts Options) error {
	s, err := newStudy(trials, opts)
	if err != nil {
		return err
	}
	if path := filepath.Join(dir, ReplayFile); (output.Writer{Kind: output.Replay}).Check(path) == nil {
		s.replay.Title = "Watch these collectors work"
		s.replay.HTML, _ = os.ReadFile(path) // there may be none
	}
	return WritePage(dir, s.fullPage(), opts)
}

// Table prints the short answer for a terminal: findings, the ranking, failures and warnings. Its
// last line counts the trials that failed.
func Table(w io.Writer, trials []results.Trial) error { return Print(w, "text", trials, Options{}) }

// Summary prints one trial for a terminal.
func Summary(w io.Writer, trial results.Trial) error {
	s := study{Set: arrange([]results.Trial{trial})}
	return PrintPage(w, s.page(s.loneSummary()), Text)
}

// Corrupt returns the collectors whose checksum is wrong, or in doubt because others differ from it.
func Corrupt(trials []results.Trial) []string { return arrange(trials).Corrupt }

// Unheeded returns the settings of a trial that did not run as they were given. Each has the value
// that was used instead, or "" if it had no effect at all.
func Unheeded(t *results.Trial) map[string]string { return analysis.Unheeded(t) }

func (s study) page(sections ...page.Section) page.Page {
	return page.Page{Title: title(s.Set, s.Options), Subtitle: subtitle(s.Set), Collectors: s.Collectors,
		Sections: sections}
}

func (s study) terminalPage() page.Page {
	const mostFailures, mostListed, mostWarnings = 8, 24, 2
	a := s.answer()
	ranking, each := rankingTable(s.Set, s.chosen), terminalTable(s.Set, s.chosen)
	if !slices.ContainsFunc(s.Questions(s.chosen), analysis.Question.ComparesCollectors) {
		ranking.Rows = nil
	}
	repeats := len(s.Cases) == 1 && len(ranking.Rows) == len(each.Rows)
	finished := slices.ContainsFunc(s.Cells, func(c *analysis.Cell) bool { return len(c.OK) > 0 })
	if repeats || !finished || len(each.Rows) > mostListed && len(a.findings) > 0 {
		each.Rows = nil // it would push the answer off the screen, and the report has it
	}
	warnings := a.lesser
	if extra := len(warnings) - mostWarnings; extra > 1 && len(a.findings) > 0 {
		warnings = append(warnings[:mostWarnings], fmt.Sprintf("The report has %d lesser warnings.", extra))
	}
	return s.page(
		claimsSection(s.Set),
		page.Section{Blocks: append(a.blocks(), ranking, each)},
		s.peerSection(),
		page.Section{Title: "Failures", Blocks: []page.Block{failuresTable(s.Set, mostFailures)}},
		page.Section{Blocks: []page.Block{warnings, tallyLine(s.Set)}})
}

// adapt drops the plots that a command's own sections replace, and gives the rest their dates.
func (s study) adapt(plots []page.Section) {
	own := map[string]bool{}
	for _, section := range s.Sections {
		for _, block := range section.Blocks {
			if chart, ok := block.(page.Chart); ok {
				own[chart.Name] = true
			}
		}
	}
	for _, section := range plots {
		for i, block := range section.Blocks {
			chart, _ := block.(page.Chart)
			if own[chart.Name] {
				section.Blocks[i] = nil
			}
			for j, panel := range chart.Panels {
				if xy, ok := panel.(page.XY); ok && xy.X.Label == analysis.TimeAxis.Label {
					xy.X.Epoch = s.Epoch
					chart.Panels[j] = xy
				}
			}
		}
	}
}

func (s study) fullPage() page.Page {
	setup := page.Section{Title: "Setup", Folded: true, Blocks: []page.Block{provenance(s.Set)}}
	if len(s.Cells) == 1 && len(s.Cells[0].Trials) == 1 {
		// A command that brings its own sections has summed the trial up already.
		opening := append(slices.Clip(s.Sections),
			page.Section{Blocks: []page.Block{page.Warnings(s.Options.Warnings)}})
		if s.Sections == nil {
			opening = []page.Section{s.loneSummary()}
		}
		plots := s.plotSections()
		slices.Reverse(plots) // the timeline says the most about one run
		s.adapt(plots)
		return s.page(slices.Concat(opening, plots, []page.Section{setup})...)
	}
	a := s.answer()
	failures, warnings := failuresTable(s.Set, mostRows), a.lesser
	setup.Blocks = append(setup.Blocks, casesTable(s.Set))
	details := slices.Concat(
		[]page.Section{{Title: fmt.Sprintf("Warnings (%d)", len(warnings)), Blocks: []page.Block{warnings}}},
		s.plotSections(),
		[]page.Section{
			{Title: "Tables", Blocks: slices.Insert(detailTables(s.Set, s.chosen), 1,
				page.Block(leadersTable(s.Set, s.chosen)))},
			setup,
		})
	for i := range details {
		details[i].Folded = len(s.Cells) > 1 // with nothing to compare, the details are the report
	}
	return s.page(slices.Concat(
		[]page.Section{
			claimsSection(s.Set),
			{Blocks: append(a.blocks(), s.overview()), Opening: true},
			{Blocks: []page.Block{s.replay}},
			{Title: "Failures", Blocks: []page.Block{failures}},
			{Title: "Collectors", Blocks: []page.Block{rankingTable(s.Set, s.chosen), purposeTable(s.Set)}},
			s.peerSection(),
		},
		s.Sections, details)...)
}
