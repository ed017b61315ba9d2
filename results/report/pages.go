package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

func (s study) trials() []*results.Trial {
	return slices.Concat(mapped(s.Cells, func(c *analysis.Cell) []*results.Trial { return c.Trials })...)
}

// page gives sections a title, and a subtitle that says what ran.
func (s study) page(sections ...page.Section) page.Page {
	p := page.Page{Title: "Collectors compared", Sections: sections}
	trials, first := s.trials(), s.Cells[0]
	var suites []string
	for _, t := range trials {
		if t.Plan != nil && !slices.Contains(suites, t.Plan.Suite) {
			suites = append(suites, t.Plan.Suite)
		}
	}
	slices.Sort(suites)
	switch {
	case s.Title != "":
		p.Title = s.Title
	case len(suites) > 0 && len(trials) > 1:
		p.Title = "Suite " + strings.Join(suites[:min(len(suites), 4)], ", ")
	case len(s.Cells) == 1 && first.Case.Workload() == "":
		p.Title = cmp.Or(first.Collector, "One run")
	case len(s.Cells) == 1:
		p.Title = first.String()
	}
	if machines := s.Machines(); len(trials) > 1 {
		p.Subtitle = page.Plural(len(trials), "trial") + " of " + page.Plural(len(s.Cells), "configuration")
		if len(machines) == 1 {
			p.Subtitle += " on " + machines[0]
		}
	} else if p.Subtitle = strings.Join(machines, ""); first.First().Threads > 0 {
		p.Subtitle = first.Given()
	}
	return p
}

// loneSummary describes a set of one trial.
func (s study) loneSummary() page.Section {
	t, a := s.Cells[0].First(), s.answer()
	return page.Section{Blocks: []page.Block{facts(t), kindsTable(t), classesTable(t), a.notes,
		append(a.grave, a.lesser...)}}
}

func (s study) terminalPage() page.Page {
	const mostFailures, mostListed, mostWarnings = 8, 24, 2
	a, ranking, each := s.answer(), s.rankingTable(), s.terminalTable()
	if !slices.ContainsFunc(s.Questions(s.chosen), analysis.Question.ComparesCollectors) {
		ranking.Rows = nil
	}
	trials := s.trials()
	failed := len(where(trials, func(t *results.Trial) bool { return t.Status != results.OK }))
	repeats := len(s.Cases) == 1 && len(ranking.Rows) == len(each.Rows)
	if repeats || failed == len(trials) || len(each.Rows) > mostListed && len(a.findings) > 0 {
		each.Rows = nil // it would push the answer off the screen, and the report has it
	}
	if extra := len(a.lesser) - mostWarnings; extra > 1 && len(a.findings) > 0 {
		a.lesser = append(a.lesser[:mostWarnings], fmt.Sprintf("The report has %d more warnings.", extra))
	}
	tally := fmt.Sprintf("%s, %d failed.", page.Plural(len(trials), "trial"), failed)
	if len(s.Corrupt) > 0 {
		tally += " Checksums wrong or in doubt: " + strings.Join(s.Corrupt, ", ") + "."
	}
	return s.page(
		s.Claims(),
		page.Section{Blocks: append(a.blocks(), ranking, each)},
		s.peerSection(),
		s.failures(mostFailures),
		page.Section{Blocks: []page.Block{a.lesser, page.Text(tally)}})
}

func (s study) fullPage(replay []byte) page.Page {
	setup := page.Section{Title: "Setup", Folded: true, Blocks: []page.Block{s.machinesTable()}}
	plots := s.plotSections()
	if len(s.trials()) == 1 {
		// A command that brings its own sections has summed the trial up already.
		opening := append(slices.Clip(s.Sections),
			page.Section{Blocks: []page.Block{page.Warnings(s.Options.Warnings)}})
		if s.Sections == nil {
			opening = []page.Section{s.loneSummary()}
		}
		slices.Reverse(plots) // the timeline says the most about one run
		return s.page(slices.Concat(opening, plots, []page.Section{setup})...)
	}
	a := s.answer()
	setup.Blocks = append(setup.Blocks, s.casesTable())
	warnings := page.Section{Title: fmt.Sprintf("Warnings (%d)", len(a.lesser)), Blocks: []page.Block{a.lesser}}
	details := slices.Concat([]page.Section{warnings}, plots,
		[]page.Section{{Title: "Tables", Blocks: s.detailTables()}, setup})
	for i := range details {
		details[i].Folded = len(s.Cells) > 1 // with nothing to compare, the details are the report
	}
	return s.page(slices.Concat([]page.Section{
		s.Claims(),
		{Blocks: append(a.blocks(), s.overview()), Opening: true},
		{Blocks: []page.Block{page.Embedded{Title: "Watch these collectors work", HTML: replay}}},
		s.failures(mostRows),
		{Title: "Collectors", Blocks: []page.Block{s.rankingTable(), s.purposeTable()}},
		s.peerSection(),
	}, s.Sections, details)...)
}
