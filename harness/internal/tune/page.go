package tune

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// advice is the answer: the verdict, the flags, and then the reasons.
func (r *Result) advice() page.Section {
	answer := jvmtext.Answer{Verdict: string(r.Verdict), Reason: r.Reason, JDK: r.JDK, Notes: r.Notes, Warnings: r.Warnings}
	if r.Changed || r.Workload != "" {
		answer.Flags = r.JVMFlags
	}
	for _, c := range r.Changes {
		answer.Changes = append(answer.Changes, jvmtext.ChangeOf(c.title(), c.Flag, c.Replaces, c.Drop, c.Why, c.Cost))
	}
	return answer.Section()
}

func (r *Result) ownFlags() page.Code {
	flags := append([]string{"--collector=" + r.Collector}, r.Settings.Flags()...)
	return page.Code{Title: "As heaplab flags", Text: hotspot.JoinFlags(flags)}
}

// sections show the search itself.
func (s *search) sections(winner *candidate, advised bool, method string) []page.Section {
	return []page.Section{
		{Title: "The search", Blocks: []page.Block{tuning.FrontChart(s.goal.name, shownAll(s.usable()), s.marks(winner, advised))}},
		{Title: "The candidates", Folded: true, Blocks: []page.Block{page.Text(method), s.table()}},
	}
}

// table lists the candidates, the best first.
func (s *search) table() page.Table {
	const mostRows = 200
	columns := []*figure{gcTime, p99, youngGCs, oldGCs, promoted, trips, waste}
	t := page.Table{Columns: []string{"Changes"}}
	for _, f := range columns {
		t.Columns = append(t.Columns, f.Label)
	}
	t.Columns = append(t.Columns, "Note")
	unusable := slices.DeleteFunc(slices.Clone(s.tried), func(c *candidate) bool { return c.usable })
	ranked := append(slices.SortedStableFunc(slices.Values(s.usable()), s.byGoal), unusable...)
	for _, c := range ranked[:min(mostRows, len(ranked))] {
		row := append(make([]page.Cell, len(columns)+1), page.Word(c.note()))
		row[0] = page.Word(s.describe(c))
		for i, f := range columns {
			if value, applies := c.figures[f]; applies {
				row[i+1] = f.unit().Cell(value)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (c *candidate) note() string {
	switch {
	case c.trial.Status != results.OK:
		return string(c.trial.Status)
	case !c.usable:
		return "too few collections"
	}
	return cmp.Or(jvmtext.Harm(c.harm), c.aside, c.overstep)
}

func sentence(text string) string {
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}
