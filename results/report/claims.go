package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

var outcomeWords = [...]string{analysis.Held: "held", analysis.Undecided: "undecided", analysis.Refuted: "did not hold"}

// claimsSection says of each claim that the suite makes whether it held, and shows the evidence.
func claimsSection(s *analysis.Set) page.Section {
	claims := s.Claims()
	if len(claims) == 0 {
		return page.Section{}
	}
	table := page.Table{
		Columns: []string{"claim", "order", "by", "left ÷ right", "95% interval", "outcome"},
		Note: fmt.Sprintf("Ratios are geometric means over the cases. An order holds if its whole interval is below 1, "+
			"or for <= below %.2f; an interval takes %d rounds.", 1+analysis.Margin, sample.MinForInterval),
		Grouped: true,
	}
	var list page.Findings
	var counts [len(outcomeWords)]int
	for i, claim := range claims {
		counts[claim.Outcome]++
		finding := page.Finding{Question: claim.Text, Claim: "This " + outcomeWords[claim.Outcome] + "."}
		if claim.Source != "" {
			finding.Question += " (" + claim.Source + ")"
		}
		if claim.Outcome == analysis.Undecided {
			finding.Claim = "This could not be decided."
		}
		var remarks []string
		for _, e := range claim.Evidence {
			table.Rows = append(table.Rows, evidenceRow(i+1, e))
			remarks = append(remarks, exceptions(e)...)
		}
		finding.Cause = strings.Join(remarks, " ")
		list = append(list, finding)
	}
	summary := fmt.Sprintf("%d of %s held", counts[analysis.Held], analysis.Plural(len(claims), "claim"))
	if n := counts[analysis.Refuted]; n > 0 {
		summary += fmt.Sprintf(", %d did not", n)
	}
	if n := counts[analysis.Undecided]; n > 0 {
		summary += fmt.Sprintf(", %d could not be decided", n)
	}
	return page.Section{Title: "Claims", Blocks: []page.Block{page.Verdict{Text: summary + "."}, list, table}}
}

func basis(e analysis.Evidence) string {
	if e.HeapFactor == 0 {
		return e.Metric.Label
	}
	return fmt.Sprintf("%s at %gx", e.Metric.Label, e.HeapFactor)
}

func evidenceRow(number int, e analysis.Evidence) []page.Cell {
	var ratio, interval page.Cell
	if e.Jobs > 0 {
		ratio, interval = page.Ratio.Median(e.Ratio), page.Ratio.Interval(e.Ratio)
	}
	return []page.Cell{
		{Text: strconv.Itoa(number), Value: float64(number), Numeric: true},
		page.Word(e.String()), page.Word(basis(e)), ratio, interval, page.Word(outcomeWords[e.Outcome]),
	}
}

// exceptions says what a mean hides.
func exceptions(e analysis.Evidence) (sentences []string) {
	about := fmt.Sprintf("By %s, %s", basis(e), e.Comparison)
	if len(e.Reversed) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s is false on %s.", about, strings.Join(e.Reversed, ", ")))
	}
	if len(e.Failed) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s leaves out %s, where a side has no sound result.",
			about, strings.Join(e.Failed, ", ")))
	} else if e.Jobs == 0 {
		sentences = append(sentences, about+" was not tested: no case ran both.")
	}
	return sentences
}
