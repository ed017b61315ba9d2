// Package report turns trial records into tables, plots, a self-contained HTML page, exports and
// comparisons. It needs nothing but the records.
package report

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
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
	// Sections are for heaplab's own commands. They follow the findings.
	Sections []page.Section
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
	_, err := io.WriteString(w, render(p))
	return err
}

func init() { page.PrintText = func(w io.Writer, p page.Page) error { return PrintPage(w, p, Text) } }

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

// Write writes report.html into dir, and each of its plots into dir/plots as SVG and PNG.
func Write(dir string, trials []results.Trial, opts Options) error {
	if len(trials) == 0 {
		return errNoTrials
	}
	return WritePage(dir, fullPage(arrange(trials), opts), opts.PDF)
}

// Table prints medians and intervals for a terminal, then failures, warnings and findings.
func Table(w io.Writer, trials []results.Trial) error {
	if len(trials) == 0 {
		return errNoTrials
	}
	const mostFailures = 20
	s := arrange(trials)
	return PrintPage(w, page.Page{Title: title(s, Options{}), Subtitle: subtitle(s), Sections: []page.Section{
		{Blocks: []page.Block{terminalTable(s), standingsTable(s)}},
		peerSection(s),
		{Title: "Failures", Blocks: []page.Block{failuresTable(s, mostFailures)}},
		{Blocks: []page.Block{page.Warnings(s.Warnings())}},
		{Title: "Findings", Blocks: []page.Block{findings(s)}},
	}}, Text)
}

// Summary prints one trial for a terminal.
func Summary(w io.Writer, trial results.Trial) error {
	s := arrange([]results.Trial{trial})
	sections := []page.Section{loneSummary(s, Options{})}
	return PrintPage(w, page.Page{Title: title(s, Options{}), Subtitle: subtitle(s), Sections: sections}, Text)
}

func findings(s *analysis.Set) page.List { return slices.Concat(peerFindings(s), s.Findings()) }

func fullPage(s *analysis.Set, opts Options) page.Page {
	p := page.Page{Title: title(s, opts), Subtitle: subtitle(s), Collectors: s.Collectors}
	if len(s.Cells) == 1 && len(s.Cells[0].Trials) == 1 {
		summary := loneSummary(s, opts)
		summary.Title = "Summary"
		p.Sections = slices.Concat(opts.Sections, []page.Section{summary}, chartSections(s),
			[]page.Section{{Title: "Setup", Blocks: []page.Block{provenance(s)}}})
		return p
	}
	p.Sections = slices.Concat(
		[]page.Section{
			{Title: "Findings", Blocks: []page.Block{findings(s), standingsTable(s), page.Warnings(slices.Concat(opts.Warnings, s.Warnings()))}},
			{Title: "Failures", Blocks: []page.Block{failuresTable(s, mostRows)}},
		},
		opts.Sections,
		[]page.Section{peerSection(s)},
		chartSections(s),
		[]page.Section{
			{Title: "Tables", Blocks: append([]page.Block{winnersTable(s)}, detailTables(s)...)},
			{Title: "Setup", Blocks: []page.Block{casesTable(s), provenance(s)}},
		})
	return p
}
