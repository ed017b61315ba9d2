// Package report turns trial records into tables, plots, a self-contained HTML page, exports and
// comparisons. It needs nothing but the records.
package report

import (
	"errors"
	"io"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// Options adjusts a report. The zero value is fine.
type Options struct {
	// Title replaces the one made from the records.
	Title string
	// Warnings are shown with those that the records give rise to.
	Warnings []string
	// PDF writes each plot as PDF too.
	PDF bool
	// Sections are for heaplab's own commands. They follow the findings.
	Sections []page.Section
}

var errNoTrials = errors.New("there are no trials to report on")

// Write writes report.html into dir, and each of its plots into dir/plots as SVG and PNG.
func Write(dir string, trials []results.Trial, opts Options) error {
	if len(trials) == 0 {
		return errNoTrials
	}
	return WritePage(dir, fullPage(analysis.New(trials), opts), opts.PDF)
}

// Table prints medians and intervals for a terminal, then failures, warnings and findings.
func Table(w io.Writer, trials []results.Trial) error {
	if len(trials) == 0 {
		return errNoTrials
	}
	const mostFailures = 20
	s := analysis.New(trials)
	return page.Page{Title: title(s, Options{}), Subtitle: subtitle(s), Sections: []page.Section{
		{Blocks: []page.Block{terminalTable(s), standingsTable(s)}},
		peerSection(s),
		{Title: "Failures", Blocks: []page.Block{failuresTable(s, mostFailures)}},
		{Blocks: []page.Block{page.Warnings(s.Warnings())}},
		{Title: "Findings", Blocks: []page.Block{findings(s)}},
	}}.WriteText(w)
}

// Summary prints one trial for a terminal.
func Summary(w io.Writer, trial results.Trial) error {
	s := analysis.New([]results.Trial{trial})
	return page.Page{Title: title(s, Options{}), Subtitle: subtitle(s), Sections: []page.Section{loneSummary(s, Options{})}}.WriteText(w)
}

func findings(s *analysis.Set) page.List { return slices.Concat(peerFindings(s), s.Findings()) }

func fullPage(s *analysis.Set, opts Options) page.Page {
	p := page.Page{Title: title(s, opts), Subtitle: subtitle(s), Collectors: s.Collectors}
	if len(s.Cells) == 1 && len(s.Cells[0].Trials) == 1 {
		summary := loneSummary(s, opts)
		summary.Title = "Summary"
		p.Sections = slices.Concat([]page.Section{summary}, opts.Sections, chartSections(s),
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
