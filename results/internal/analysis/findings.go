package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// MostFindings is as many as a reader takes in at a glance.
const MostFindings = 5

// Findings returns the weightiest of what is significant, and the stated questions to which nothing
// was found. Every question gets one finding before any gets a second.
func (s *Set) Findings(chosen *Metric) (findings page.Findings, open []string) {
	type candidate struct {
		page.Finding
		question, turn int
	}
	var candidates []candidate
	for _, finding := range s.failures() {
		candidates = append(candidates, candidate{finding, -1, -1})
	}
	for i, q := range s.Questions(chosen) {
		found := q.findings()
		if len(found) == 0 && q.Text != "" {
			open = append(open, q.Text)
		}
		for turn, finding := range found {
			turn *= 2
			if turn == 0 {
				finding.Question = q.Text
			} else if q.Angles[0].Sweeps == nil {
				turn-- // the other side of a trade is half of its answer
			}
			candidates = append(candidates, candidate{finding, i, turn})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.turn - b.turn })
	candidates = candidates[:min(len(candidates), MostFindings)]
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.question - b.question })
	return mapped(candidates, func(c candidate) page.Finding { return c.Finding }), open
}

func (q Question) findings() []page.Finding {
	var found []page.Finding
	for _, a := range q.Angles {
		if a.Sweeps != nil {
			found = append(found, a.sweepFindings()...)
			continue
		}
		if a.Pairs != nil {
			found = append(found, a.peerFinding())
			continue
		}
		found = append(found, contestFindings(a.Cases, a.Metric)...)
		if other := Counterweight(a.Metric); other != nil && a.Cases[0].Has(other) {
			finding := contestFindings(a.Cases, other)[0]
			if q.Text != "" {
				finding.Question = "And the " + noun(other) + "?"
			}
			found = append(found, finding)
		}
	}
	return where(found, func(f page.Finding) bool { return f.Claim != "" })
}

// contestFindings tells who leads over the cases. If the workloads have different winners, or their
// mean hides what each shows, that comes first.
func contestFindings(cases []*Case, m *Metric) []page.Finding {
	overall := Rank(cases, m)
	parts := groupBy(cases, (*Case).Workload)
	if len(parts) == 1 {
		parts = groupBy(cases, func(c *Case) *Case { return c })
	}
	rankings := mapped(parts, func(own []*Case) Ranking { return Rank(own, m) })
	decided := where(rankings, func(r Ranking) bool { return len(r.beaten()) > 0 })
	leadsAll := slices.ContainsFunc(overall.Leaders(), func(s *Standing) bool {
		return !slices.ContainsFunc(decided, func(r Ranking) bool { return !slices.Contains(r.leaders(), s.Collector) })
	})
	if len(decided) == 0 || leadsAll && overall.finding().Claim != "" {
		return []page.Finding{overall.finding()}
	}
	if len(decided) == 1 {
		return []page.Finding{decided[0].finding(), overall.finding()}
	}
	wins := mapped(groupBy(decided, func(r Ranking) string { return fmt.Sprint(r.leaders()) }), func(same []Ranking) string {
		return listed(same[0].leaders(), 3) + " on " + listed(mapped(same, Ranking.subject), 3)
	})
	split := page.Finding{
		Claim: fmt.Sprintf("The %s depends on the case. The best is %s.", noun(m), strings.Join(wins, "; ")),
		Cause: strings.Join(mapped(decided[:2], func(r Ranking) string { return r.finding().Claim }), " "),
	}
	return []page.Finding{split, overall.finding()}
}

func (r Ranking) leaders() []string {
	return mapped(r.Leaders(), func(s *Standing) string { return s.Collector })
}

// failures are the findings that come before all others: wrong results, and collectors that never finished.
func (s *Set) failures() page.Findings {
	findings := slices.Clone(s.disputes[:min(len(s.disputes), 2)])
	cells := where(s.Cells, func(c *Cell) bool { return c.distrusted != wrongWorkload })
	finished := collectorsOf(where(cells, func(c *Cell) bool { return len(c.OK) > 0 }))
	crashed := where(cells, func(c *Cell) bool { return strings.Contains(c.Failed(), string(results.Crash)) })
	dead := where(cells, func(c *Cell) bool { return !slices.Contains(finished, c.Collector) })
	tell := func(claim string, c *Cell) {
		findings = append(findings, page.Finding{Claim: claim, Cause: fmt.Sprintf("The cause for %s: %s", c, c.Cause())})
	}
	if len(dead) > 0 {
		who := listed(collectorsOf(dead), 6) + " failed in every trial"
		if len(dead) == len(s.Cells) {
			who = "Every trial failed"
		}
		tell(fmt.Sprintf("%s: %s.", who, listed(distinct(mapped(dead, (*Cell).Failed)), 3)), dead[0])
	}
	if crashed = without(crashed, dead...); len(crashed) > 0 {
		tell(listed(collectorsOf(crashed), 6)+" crashed.", crashed[0])
	}
	return findings
}

// finding names all that tie for the lead, and one that is clearly behind. It never calls that one
// the worst, which the next run might not bear out.
func (r Ranking) finding() page.Finding {
	beaten := r.beaten()
	if len(beaten) == 0 {
		return r.pairFinding()
	}
	m, leaders, best, last := r.Metric, r.Leaders(), r.Ranked[0], beaten[len(beaten)-1]
	end := "lowest"
	if m.Better > 0 {
		end = "highest"
	}
	lead := fmt.Sprintf("%s has the %s %s, %s", best.Collector, end, noun(m), m.Format(best.Figure.Value))
	if len(leaders) > 1 {
		figures := mapped(leaders, func(s *Standing) float64 { return s.Figure.Value })
		lead = fmt.Sprintf("%s tie for the %s %s, %s", listed(r.leaders(), 6), end, noun(m),
			UnitOf(m).Range(slices.Min(figures), slices.Max(figures)))
	}
	behind := m.Format(last.Figure.Value)
	if best.Figure.Value > 0 {
		behind = times(last.Figure.Value/best.Figure.Value) + " that"
	}
	claim := fmt.Sprintf("%s, %s; %s's is %s.", r.place(), lead, last.Collector, behind)
	return page.Finding{Claim: claim, Cause: r.why(best, last)}
}

// pairFinding tells of the widest clear gap between any two. A leader that varies much from trial to
// trial beats nobody, though the others may differ.
func (r Ranking) pairFinding() page.Finding {
	type pair struct {
		ahead, behind *Standing
		gap
	}
	var pairs []*pair
	for i, ahead := range r.Ranked {
		for _, behind := range r.Ranked[i+1:] {
			pairs = append(pairs, &pair{ahead, behind, gapOf(ahead.values, behind.values)})
		}
	}
	confirm(mapped(pairs, func(p *pair) *gap { return &p.gap }))
	pairs = where(pairs, func(p *pair) bool { return p.clear })
	if len(pairs) == 0 {
		return page.Finding{}
	}
	m := r.Metric
	widest := slices.MaxFunc(pairs, func(a, b *pair) int { return cmp.Compare(a.factor(), b.factor()) })
	claim := fmt.Sprintf("%s, no collector clearly leads, but %s's %s of %s beats %s's %s.", r.place(),
		widest.ahead.Collector, noun(m), m.Format(widest.from), widest.behind.Collector, m.Format(widest.to))
	return page.Finding{Claim: claim, Cause: r.why(widest.ahead, widest.behind)}
}

func (r Ranking) place() string {
	if workloads := distinct(mapped(r.Cases, (*Case).Workload)); len(workloads) > 1 {
		return fmt.Sprintf("Over %d cases", len(r.Cases))
	} else if len(r.Cases) > 1 {
		return fmt.Sprintf("Over %d cases of %s", len(r.Cases), workloads[0])
	}
	return "On " + r.Cases[0].Label
}

// subject names the cases of a ranking within one workload.
func (r Ranking) subject() string {
	if len(r.Cases) > 1 {
		return r.Cases[0].Workload()
	}
	return r.Cases[0].Label
}

// why takes the cause from the case in which the two are furthest apart, which shows it best.
func (r Ranking) why(best, last *Standing) string {
	m := r.Metric
	lag := func(c *Case) float64 {
		return (c.Cell(best.Collector).figure(m)/c.Cell(last.Collector).figure(m) - 1) * float64(m.Better)
	}
	widest := slices.MaxFunc(r.Cases, func(a, b *Case) int { return cmp.Compare(lag(a), lag(b)) })
	why := cause(m, side{best.Collector, widest.Cell(best.Collector)}, side{last.Collector, widest.Cell(last.Collector)})
	if why != "" && len(r.Cases) > 1 {
		why = "On " + widest.Label + ", " + why
	}
	return why
}

// effect is what one step of a sweep does to one collector, against the step that it starts from.
type effect struct {
	sweep      *Sweep
	start, end Step
	was, is    *Cell
	gap
}

// Course returns the steps worth comparing, the one to start from first.
func (s *Sweep) Course() []Step {
	steps := slices.Clone(s.Steps)
	fit := where(steps, func(step Step) bool { return !step.Case.Crowded() })
	if s.Dim == DimThreads && len(fit) > 1 {
		steps = fit
	}
	if s.Dim.SizesHeap() && s.Numeric {
		slices.Reverse(steps) // the question is what less room costs
	}
	return steps
}

func (s *Sweep) effects(m *Metric) []*effect {
	var effects []*effect
	for _, collector := range s.Collectors {
		steps := where(s.Course(), func(step Step) bool {
			cell := step.Case.Cell(collector)
			return cell != nil && cell.sound() && !cell.Guest && len(cell.Values(m)) > 0 && cell.counts(s.Dim)
		})
		if len(steps) > 2 && (s.Dim == DimThreads || s.Dim.SizesHeap()) {
			steps = []Step{steps[0], steps[len(steps)-1]} // the ends tell the story, and keep the family small
		}
		for _, step := range steps[min(1, len(steps)):] {
			was, is := steps[0].Case.Cell(collector), step.Case.Cell(collector)
			effects = append(effects, &effect{s, steps[0], step, was, is, gapOf(was.Values(m), is.Values(m))})
		}
	}
	return effects
}

// sweepFindings tells what the dimension does to the metric, and then to the counts that it steers.
func (a Angle) sweepFindings() []page.Finding {
	sweeps := where(a.Sweeps, func(s *Sweep) bool { return !s.Course()[0].Case.Crowded() })
	if len(sweeps) == 0 {
		sweeps = a.Sweeps
	}
	var found []page.Finding
	for _, m := range slices.Concat([]*Metric{a.Metric}, without(a.Dim().Counts(), a.Metric)) {
		// Each sweep is a family, but variants are one, so that a suite run against itself finds nothing.
		families := mapped(sweeps, func(s *Sweep) []*effect { return s.effects(m) })
		if a.Dim() == DimVariant {
			families = [][]*effect{slices.Concat(families...)}
		}
		for _, family := range families {
			confirm(mapped(family, func(e *effect) *gap { return &e.gap }))
		}
		all := slices.Concat(families...)
		if !slices.ContainsFunc(all, func(e *effect) bool { return e.clear }) {
			continue
		}
		finding := sweepFinding(m, all)
		if m != a.Metric && len(found) == 0 {
			finding.Claim += " The effect on " + noun(a.Metric) + " is not clear."
		}
		found = append(found, finding)
	}
	return found
}

// sweepFinding tells of the step with the largest clear effect, and how far its effect ranges.
func sweepFinding(m *Metric, all []*effect) page.Finding {
	isClear := func(e *effect) bool { return e.clear }
	top := slices.MaxFunc(where(all, isClear), func(a, b *effect) int { return cmp.Compare(a.factor(), b.factor()) })
	alike := where(all, func(e *effect) bool {
		return e.start.Value == top.start.Value && e.end.Value == top.end.Value
	})
	shared, name := naming(alike)
	who := top.is.Collector
	if own := strings.TrimSpace(strings.TrimPrefix(name(top), who)); own != "" {
		who += " (" + strings.TrimPrefix(own, "on ") + ")"
	}
	change := fmt.Sprintf("takes the %s of %s from %s to %s", noun(m), who, m.Format(top.from), m.Format(top.to))
	clear := where(alike, isClear)
	slices.SortFunc(clear, func(a, b *effect) int { return cmp.Compare(a.ratio(), b.ratio()) })
	switch low, high := clear[0], clear[len(clear)-1]; {
	case math.IsInf(top.factor(), 0): // no ratio leads to 0 or from it
	case low == high:
		change += " (" + times(top.ratio()) + ")"
	case high.ratio() < 1:
		cut := func(e *effect) string { return fmt.Sprintf("%.0f%%", 100*(1-e.ratio())) }
		change = "cuts the " + noun(m) + " by " + between(m, high, low, cut, name)
	default:
		factor := func(e *effect) string { return times(e.ratio()) }
		change = "multiplies the " + noun(m) + " by " + between(m, low, high, factor, name)
	}
	if named := mapped(where(alike, isClear), name); len(named) > 1 && len(named) < min(len(alike), 5) {
		change += fmt.Sprintf(" for %s, and is not clear for the other %d", listed(named, 4), len(alike)-len(named))
	} else {
		change += clearFor(len(clear), len(alike))
	}
	claim := fmt.Sprintf("On %s, %s instead of %s %s.%s",
		shared, top.sweep.Name(top.end), top.start.Value, change, top.sweep.outOfMemory())

	better, worse := side{top.sweep.Name(top.start), top.was}, side{top.sweep.Name(top.end), top.is}
	if (top.to-top.from)*float64(m.Better) > 0 {
		better, worse = worse, better
	}
	worse.name = "With " + worse.name + ", " + who
	better.name = ""
	return page.Finding{Claim: claim, Cause: cause(m, better, worse)}
}

// between writes a range of effects. It says which is at each end only if their intervals are apart,
// since another run could otherwise swap them.
func between(m *Metric, least, most *effect, size, name func(*effect) string) string {
	if size(least) == size(most) {
		return size(most)
	}
	a := sample.Compare(least.was.Values(m), least.is.Values(m)).Ratio
	b := sample.Compare(most.was.Values(m), most.is.Values(m)).Ratio
	if a.High < b.Low || b.High < a.Low {
		return fmt.Sprintf("%s (%s) to %s (%s)", size(least), name(least), size(most), name(most))
	}
	return size(least) + " to " + size(most)
}

// naming returns what the cases of some effects share, and a function that names one by the rest.
func naming(effects []*effect) (shared string, name func(*effect) string) {
	cases := mapped(effects, func(e *effect) *Case { return e.end.Case })
	differing := varying(cases)
	oneCollector := len(groupBy(effects, func(e *effect) string { return e.is.Collector })) == 1
	own := func(e *effect) []Dim {
		return where(e.sweep.labels, func(d Dim) bool { return slices.Contains(differing, d) })
	}
	shared = cases[0].dims.label(without(effects[0].sweep.labels, differing...))
	if workloads := len(groupBy(cases, (*Case).Workload)); workloads > 1 {
		shared = Plural(workloads, "workload")
	}
	return shared, func(e *effect) string {
		label := e.end.Case.dims.spelledOut(own(e))
		if oneCollector {
			return label
		}
		if slices.Contains(differing, DimWorkload) {
			label = "on " + label
		}
		return strings.TrimSpace(e.is.Collector + " " + label)
	}
}

// outOfMemory names the collectors that never finish a sweep's last step, for want of room.
func (s *Sweep) outOfMemory() string {
	course := s.Course()
	last := course[len(course)-1]
	failed := where(last.Case.Cells, func(c *Cell) bool { return c.Failed() == "out of memory" })
	if len(failed) == 0 {
		return ""
	}
	names := mapped(failed, func(c *Cell) string { return c.Collector })
	return fmt.Sprintf(" With %s, %s ran out of memory.", s.Name(last), listed(names, 3))
}
