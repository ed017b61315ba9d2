package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const wrongResult, wrongWorkload = "wrong result", "wrong workload"

// workKey is equal for trials that must compute the same, whatever their collector and settings.
func workKey(t *results.Trial) string {
	return dimsOf(&results.Trial{Config: results.Config{
		Workload: t.Workload, Params: t.Params, Inputs: t.Inputs, Threads: t.Threads, Seed: t.Seed,
	}}).key()
}

// distrust marks the cells whose results are wrong or in doubt, and says why. A majority decides
// nothing, since a workload's mistake can mislead most collectors alike. Only a checked trial does.
func (s *Set) distrust(references []*results.Trial) {
	var wrong []string
	for _, cells := range groupBy(s.Cells, func(c *Cell) string { return workKey(c.First()) }) {
		key := workKey(cells[0].First())
		finding, guilty := dispute(cells, where(references, func(t *results.Trial) bool { return workKey(t) == key }))
		if finding.Claim != "" && !slices.Contains(s.disputes, finding) {
			s.disputes = append(s.disputes, finding)
		}
		wrong = append(wrong, collectorsOf(guilty)...)
	}
	for _, c := range s.Cells {
		if slices.Contains(wrong, c.Collector) {
			c.distrusted = wrongResult
		}
	}
	doubted := collectorsOf(where(s.Cells, func(c *Cell) bool { return c.distrusted == wrongResult }))
	s.Corrupt = where(s.Collectors, func(name string) bool { return slices.Contains(doubted, name) })
}

// dispute judges the cells of one piece of work. It marks those in doubt, and returns those whose
// collector is proven wrong.
func dispute(cells []*Cell, references []*results.Trial) (finding page.Finding, guilty []*Cell) {
	doubt := func(reason string) {
		for _, c := range cells {
			c.distrusted = reason
		}
	}
	trials := slices.Concat(append(mapped(cells, func(c *Cell) []*results.Trial { return c.Trials }), references)...)
	name := cells[0].Case.Workload()
	if i := slices.IndexFunc(trials, (*results.Trial).WorkloadAtFault); i >= 0 {
		doubt(wrongWorkload)
		mistake, _, _ := strings.Cut(strings.TrimPrefix(trials[i].Error, results.WorkloadError), "\n")
		return page.Finding{
			Claim: fmt.Sprintf("WRONG WORKLOAD: %s has a mistake, so no collector is ranked on it, or blamed.", name),
			Cause: "A checked trial found: " + mistake,
		}, nil
	}
	summed := where(trials, func(t *results.Trial) bool { return t.Status == results.OK && t.Checksum != "" })
	camps := groupBy(summed, checksumOf)
	if len(camps) < 2 {
		return page.Finding{}, nil
	}
	finding.Cause = "Checksums on " + name + ": " +
		strings.Join(mapped(camps[:min(len(camps), 4)], testimony), "; ") + "."
	truths := groupBy(where(summed, verified), checksumOf)
	if len(truths) != 1 {
		doubt(wrongResult)
		finding.Claim = fmt.Sprintf("WRONG RESULT: trials of the same work disagree, so none is ranked on %s.", name)
		finding.Cause += " Run it with --verify to tell whether the workload or a collector is at fault."
		return finding, nil
	}
	finished := where(cells, (*Cell).finished)
	guilty = where(finished, func(c *Cell) bool {
		return slices.ContainsFunc(c.OK, func(t *results.Trial) bool { return t.Checksum != truths[0][0].Checksum })
	})
	if len(guilty) == len(finished) {
		doubt(wrongWorkload)
		finding.Claim = fmt.Sprintf("WRONG RESULT, probably from the workload: no collector always gives the checksum "+
			"of a checked trial, so none is ranked on %s.", name)
		return finding, nil
	}
	finding.Claim = fmt.Sprintf("WRONG RESULT from %s, whose checksum differs from a checked trial's: not ranked, "+
		"and not to be trusted.", listed(collectorsOf(guilty), 6))
	return finding, guilty
}

func checksumOf(t *results.Trial) string { return t.Checksum }

func verified(t *results.Trial) bool { return settings.Verify.In(t.Settings) }

// testimony says who gave a checksum.
func testimony(camp []*results.Trial) string {
	return listed(kinds(camp, func(t *results.Trial) string {
		if verified(t) {
			return "a checked trial"
		}
		return collectorName(t, "")
	}), 3) + " gave " + camp[0].Checksum
}
