package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
)

// A reader stops after a screen of sentences; the tables hold the rest.
const (
	mostCases  = 12
	mostSweeps = 3
)

const mayBeChance = "With so few trials, this may be chance."

// Findings says in sentences who won on what, by how much, and where no difference was found.
func (s *Set) Findings() []string {
	var findings []string
	if cases := s.Timed(); len(cases) > 1 {
		findings = append(findings, overall(cases))
	}
	for _, c := range s.highlights(mostCases) {
		findings = append(findings, caseFinding(c))
	}
	findings = append(findings, s.countFindings()...)
	for _, d := range s.Swept() {
		findings = append(findings, sweepFindings(s.Over(d))...)
	}
	return slices.DeleteFunc(findings, func(f string) bool { return f == "" })
}

func overall(cases []*Case) string {
	if slices.ContainsFunc(cases, func(c *Case) bool { return c.dims[dimChecked] != "" }) {
		return ""
	}
	ranked := slices.DeleteFunc(Standings(cases), func(s Standing) bool { return s.Guest || s.Wall == 0 })
	if len(ranked) < 2 {
		return ""
	}
	behind := mapped(ranked[1:], func(s Standing) string { return s.Collector + " " + page.Ratio.Format(s.Wall/ranked[0].Wall) })
	finding := fmt.Sprintf("Over %d cases, %s has the lowest wall time by geometric mean. Relative to it: %s.",
		len(cases), ranked[0].Collector, listed(behind, 12))
	if !slices.ContainsFunc(cases, func(c *Case) bool { r, ok := c.Rank(Wall); return ok && !r.Blind }) {
		finding += " " + mayBeChance
	}
	return finding
}

// Rival is a collector measured against the best of its case.
type Rival struct {
	Cell *Cell
	// Ratio is its median over the best one.
	Ratio sample.Estimate
	// Differs is set when the difference is significant, in the family of this case's rivals.
	Differs bool
}

// Ranking orders the collectors of a case by a metric, the lowest first. Guests, and collectors
// that failed or were checked, take no part.
type Ranking struct {
	Best   *Cell
	Rivals []Rival
	// Blind is set when there were too few trials for any difference to be significant.
	Blind bool
}

// Rank returns false when fewer than two collectors have the metric.
func (c *Case) Rank(m *Metric) (Ranking, bool) {
	cells := slices.DeleteFunc(slices.Clone(c.Cells), func(c *Cell) bool { return c.Guest || !c.sound() || c.Median(m).Value <= 0 })
	if len(cells) < 2 {
		return Ranking{}, false
	}
	slices.SortStableFunc(cells, func(a, b *Cell) int { return cmp.Compare(a.Median(m).Value, b.Median(m).Value) })
	r := Ranking{Best: cells[0], Blind: len(cells[0].OK) < sample.RoundsNeeded(len(cells)-1)}
	differences := mapped(cells[1:], func(c *Cell) sample.Difference { return sample.Compare(r.Best.Values(m), c.Values(m)) })
	for i, p := range corrected(differences) {
		r.Rivals = append(r.Rivals, Rival{cells[i+1], differences[i].Ratio, p < sample.Alpha})
		r.Blind = r.Blind && p >= sample.Alpha
	}
	return r, true
}

func corrected(family []sample.Difference) []float64 {
	return sample.Holm(mapped(family, func(d sample.Difference) float64 { return d.P }))
}

func caseFinding(c *Case) string {
	speed, tail := Wall, PauseP99
	if c.OpenLoop() {
		speed = LatencyP99
	}
	var sentences []string
	blind := false
	for _, m := range []*Metric{speed, tail} {
		if r, ok := c.Rank(m); ok {
			sentences, blind = append(sentences, r.sentence(m)), blind || r.Blind
		}
	}
	if blind {
		sentences = append(sentences, mayBeChance)
	}
	var failed []string
	for _, cell := range c.Cells {
		if cell.Failed() != "" {
			failed = append(failed, cell.Collector+" ("+cell.Failed()+")")
		}
	}
	if len(failed) > 0 {
		sentences = append(sentences, listed(failed, 4)+" failed.")
	}
	if len(sentences) == 0 {
		return ""
	}
	return "On " + c.Label + ", " + strings.Join(sentences, " ")
}

func (r Ranking) sentence(m *Metric) string {
	lead := fmt.Sprintf("%s has the lowest %s, %s", r.Best.Collector, m.Label, m.Format(r.Best.Median(m).Value))
	if m == PauseP99 {
		lead = fmt.Sprintf("The shortest %s is %s's, %s", m.Label, r.Best.Collector, m.Format(r.Best.Median(m).Value))
	}
	var tied []string
	var beaten []Rival
	for _, rival := range r.Rivals {
		if rival.Differs || r.Blind {
			beaten = append(beaten, rival)
		} else {
			tied = append(tied, rival.Cell.Collector)
		}
	}
	if len(tied) > 0 {
		lead += ", with no difference found from " + listed(tied, 10)
	}
	named := func(r Rival) string { return page.Ratio.Format(r.Ratio.Value) + " (" + r.Cell.Collector + ")" }
	switch {
	case len(beaten) == 1:
		lead += fmt.Sprintf("; %s takes %s as long", beaten[0].Cell.Collector, page.Ratio.Format(beaten[0].Ratio.Value))
	case len(beaten) > 1:
		lead += fmt.Sprintf("; the rest take %s to %s as long", named(beaten[0]), named(beaten[len(beaten)-1]))
	}
	return lead + "."
}

// effect is what one step of a sweep does to one collector, against its first step.
type effect struct {
	sweep     *Sweep
	collector string
	from, to  Step
	sample.Difference
	trials int
}

func (s *Sweep) metric() *Metric {
	switch {
	case s.OpenLoop():
		return LatencyP99
	case s.Dim == DimThreads || s.Dim.isParam(): // the work itself may differ
		return Throughput
	}
	return Wall
}

func (s *Sweep) effects() []effect {
	var effects []effect
	m := s.metric()
	for _, collector := range s.Collectors {
		steps := slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool {
			cell := step.Case.Cell(collector)
			return cell == nil || !cell.sound() || cell.Median(m).Value <= 0
		})
		if len(steps) > 2 && (s.Dim == DimThreads || s.Dim == DimHeap) {
			steps = []Step{steps[0], steps[len(steps)-1]} // the ends tell the story, and keep the family small
		}
		for _, step := range steps[min(1, len(steps)):] {
			if first, other := steps[0].Case.Cell(collector), step.Case.Cell(collector); first != other {
				effects = append(effects, effect{s, collector, steps[0], step,
					sample.Compare(first.Values(m), other.Values(m)), min(len(first.OK), len(other.OK))})
			}
		}
	}
	return effects
}

// sweepFindings describes the sweeps of one dimension. Each sweep is a family of comparisons, but
// variants are one family over all workloads, so that a suite run against itself finds nothing.
func sweepFindings(sweeps []*Sweep) []string {
	families := mapped(sweeps, (*Sweep).effects)
	if sweeps[0].Dim == DimVariant {
		families = [][]effect{slices.Concat(families...)}
	}
	var all, found []effect
	blind := true
	for _, family := range families {
		for i, p := range corrected(mapped(family, func(e effect) sample.Difference { return e.Difference })) {
			blind = blind && family[i].trials < sample.RoundsNeeded(len(family))
			if all = append(all, family[i]); p < sample.Alpha {
				found = append(found, family[i])
			}
		}
	}
	switch name := sweeps[0].Dim; {
	case len(all) == 0:
		return nil
	case len(found) == 0 && blind:
		return []string{fmt.Sprintf("There are too few trials to tell whether %s makes a difference to %s.", name, all[0].sweep.metric().Label)}
	case len(found) == 0:
		return []string{fmt.Sprintf("No difference found in %s between the values of %s (%s), in %s.",
			all[0].sweep.metric().Label, name, listed(mapped(sweeps[0].Steps, func(s Step) string { return s.Value }), 6), Plural(len(all), "comparison"))}
	}
	slices.SortStableFunc(found, func(a, b effect) int {
		return cmp.Compare(math.Abs(math.Log(b.Ratio.Value)), math.Abs(math.Log(a.Ratio.Value)))
	})
	bySweep := groupBy(found, func(e effect) *Sweep { return e.sweep })
	return mapped(bySweep[:min(len(bySweep), mostSweeps)], func(own []effect) string { return sweepSentence(own, all) })
}

// sweepSentence tells of the step with the largest effect, which comes first in found.
func sweepSentence(found, all []effect) string {
	top := found[0]
	sameStep := func(e effect) bool { return e.sweep == top.sweep && e.from == top.from && e.to == top.to }
	var changed, same []string
	for _, e := range all {
		if sameStep(e) && slices.Contains(found, e) {
			changed = append(changed, page.Ratio.Format(e.Ratio.Value)+" for "+e.collector)
		} else if sameStep(e) {
			same = append(same, e.collector)
		}
	}
	sentence := fmt.Sprintf("On %s, going from %s to %s multiplies %s by %s", top.sweep.Label,
		top.sweep.Name(top.from), top.sweep.Name(top.to), top.sweep.metric().Label, listed(changed, 11))
	if len(same) > 0 {
		sentence += "; no difference found for " + listed(same, 11)
	}
	return sentence + "."
}
