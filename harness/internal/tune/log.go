package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// negligible is a share of the time in pauses that no one should change flags for.
const negligible = 0.01

// Stress is the advice against the start, under a load that the log did not have.
type Stress struct {
	Case     string  `json:"case"`
	Gain     float64 `json:"gain"`
	Survives bool    `json:"survives"`
}

// Log advises from any log. given returns the user's flags as a JDK release reads them. It fails only
// on a bad request or when ctx ends.
func Log(ctx context.Context, r Request, log *hotspot.Log, given func(jdk int) (hotspot.FlagSet, error)) (*Result, error) {
	goal, limits, err := r.aims()
	if err != nil {
		return nil, err
	}
	result := &Result{Verdict: CannotDecide, Goal: goal.name, Findings: log.Findings}
	model, err := hotspot.Fit(log, r.JDK)
	if err != nil {
		result.Reason = sentence(err.Error())
		result.sayFirst(brokenLimits(limits, figuresOf(log.Trial)))
		result.nameGravest()
		result.Page = logPage(log, result)
		return result, nil
	}
	flags, err := given(model.JDK())
	if err != nil {
		return nil, err
	}
	fit, err := newFit(model, flags)
	if err != nil {
		return nil, err
	}
	p, err := newReplay(ctx, r, fit)
	if err != nil {
		return nil, err
	}
	p.heed(log.Findings)
	if err := p.begin(); err != nil {
		return nil, err
	}
	verdict, reason, winner := p.decide(log)
	result.conclude(verdict, reason, p.search, winner)
	if err := p.answer(result, winner); err != nil {
		return nil, err
	}
	p.stress(result, winner)
	p.suggestHeap(result, r)
	result.Warnings = flags.Warnings
	result.sayFirst(p.brokenHeap(r), brokenLimits(limits, figuresOf(log.Trial)))
	result.nameGravest()
	result.Page = logPage(log, result, p.evidence(result, winner)...)
	return result, ctx.Err()
}

// brokenLimits says which of the user's own limits the start breaks.
func brokenLimits(limits []limit, start figures) (broken []string) {
	for _, l := range limits {
		if !l.soft && start[l.figure] > l.most {
			broken = append(broken, fmt.Sprintf("The start's %s of %s breaks the limit of %s.",
				l.Label, l.Format(start[l.figure]), l.Format(l.most)))
		}
	}
	return broken
}

func (p *replay) brokenHeap(r Request) []string {
	heap, memory := policy.HeapBytes(p.space.start), p.grounds.MemoryBytes
	switch {
	case memory > 0 && heap > memory:
		return []string{fmt.Sprintf("The maximum heap of %s is more than the machine's %s: lower -Xmx.",
			units.Size(heap), units.Size(memory))}
	case r.MaxHeap > 0 && heap > r.MaxHeap && !p.goal.is(footprint):
		return []string{fmt.Sprintf("The maximum heap of %s is already over --max-heap; only --goal footprint lowers it.",
			units.Size(heap))}
	}
	return nil
}

func (r *Result) sayFirst(sentences ...[]string) {
	r.Reason = strings.Join(append(slices.Concat(sentences...), r.Reason), " ")
}

// nameGravest adds the log's gravest finding to an answer that does not cure it.
func (r *Result) nameGravest() {
	if len(r.Findings) > 0 && (r.Findings[0].BeyondFlags || !r.Changed) {
		r.Reason += fmt.Sprintf(" The log shows %s: see below.", r.Findings[0].Name)
	}
}

// suggestHeap says what more memory would bring, if the user has allowed none.
func (p *replay) suggestHeap(r *Result, request Request) {
	doubled := 2 * policy.HeapBytes(r.Settings)
	fits := p.grounds.MemoryBytes == 0 || float64(doubled) < usableMemory*float64(p.grounds.MemoryBytes)
	searched := p.goal.is(throughput) && len(p.tried) > 1 && p.obstacle() == ""
	if r.Changed || request.MaxHeap > 0 || !searched || !fits || !p.grounds.MaxKnown {
		return
	}
	larger := &candidate{settings: p.space.move(r.Settings, &knob{Info: settings.Heap.Info}, doubled)}
	if p.measure(larger, 0) == nil && larger.trial.Status == results.OK && p.gains(larger) {
		r.Notes = append(r.Notes, fmt.Sprintf("Twice the heap would change %s by %s. Allow it with --max-heap %s.",
			gcTime.Label, p.spread(larger, gcTime), units.ExactSize(doubled)))
	}
}

// obstacle says why the log supports no search, or is "".
func (p *replay) obstacle() string {
	_, hasTLABs := p.start.figures[waste]
	record := ". Record a log with " + p.grounds.Logging
	switch {
	case p.goal.is(contention) && !hasTLABs:
		return "the log has too few TLAB lines, or its threads differ too much to model" + record
	case p.grounds.Doubt != "" && !p.goal.is(contention):
		return p.grounds.Doubt + record
	case p.goal.is(footprint) && !p.grounds.MaxKnown:
		return "the log does not show the maximum heap: give your flags with --jvm-flags"
	case !p.start.usable:
		return "under the starting flags the log's work runs out of memory, or hardly collects"
	}
	return ""
}

// decide searches, and adds the remedies of the log's findings. Those that drop a flag come first,
// since the search would otherwise make up for that flag with others.
func (p *replay) decide(log *hotspot.Log) (verdict Verdict, reason string, winner *candidate) {
	share, timed := figuresOf(log.Trial)[gcShare]
	drops := slices.DeleteFunc(slices.Clone(log.Findings), func(f hotspot.Finding) bool { return len(f.Drop) == 0 })
	dropped, _ := p.remedied(p.start, drops)
	verdict, winner = ChangeNothing, p.start
	switch obstacle := p.obstacle(); {
	case p.goal.is(throughput) && timed && share < negligible && p.start.excess == 0:
		reason = fmt.Sprintf("pauses take %s of the time, so no heap flag can give back more", gcShare.Format(share))
	case obstacle != "":
		verdict, reason = CannotDecide, obstacle
	case dropped.usable:
		verdict, reason, winner = p.searchAll()
	}
	cured, evidence := p.remedied(winner, log.Findings)
	switch {
	case cured == winner:
		return verdict, reason, winner
	case verdict != CannotDecide && cured.usable && (p.gains(cured) || p.start.excess > 0):
		return DoChange, p.gain(cured), cured
	}
	reason = "this cures what the log shows, though the model cannot say what it gains. "
	return DoChange, reason + strings.Join(evidence, " "), cured
}

func (p *replay) searchAll() (verdict Verdict, reason string, winner *candidate) {
	winner = p.best()
	reason = p.objection(winner)
	if reason == "" {
		return DoChange, p.gain(winner), winner
	}
	// Short pauses are bought with time, and only the user can say how much there is to spend.
	best := slices.MinFunc(p.usable(), p.byGoal)
	halves := best.figures[p99] < p.start.figures[p99]/2
	if p.goal.is(pause) && best.excess > 0 && halves && len(p.limits) == 1 && p.limits[0].soft {
		words, _, _ := p.rewrite(best.settings)
		return CannotDecide, fmt.Sprintf("shorter pauses would cost more time than the default limit allows. With %s, %s. "+
			"To accept that, give --max-gc-time %.0f", hotspot.JoinFlags(words), p.gain(best),
			min(100, math.Ceil(110*best.figures[gcShare]/margin))), p.start
	}
	cramped := func(c *candidate) bool { return p.gains(c) && c.overstep == crampedOld }
	if p.goal.is(footprint) && !p.grounds.LiveKnown && slices.ContainsFunc(p.usable(), cramped) {
		return CannotDecide, "a smaller heap may do, but old was not collected, so the log does not show how much is " +
			"live. Record a run in which it is: jcmd PID GC.run, at the height of the load, is enough", p.start
	}
	if c := p.longShot(); c != nil {
		words, _, _ := p.rewrite(c.settings)
		return CannotDecide, fmt.Sprintf("other flags would change %s by %s, depending on lifetimes that this "+
			"log does not show. To settle it, record one run with %s %s", p.goal.Label, p.spread(c, p.goal.figure),
			hotspot.JoinFlags(words), p.grounds.Logging), p.start
	}
	return ChangeNothing, reason, p.start
}

// longShot returns a candidate that would halve the figure if objects die soon after the age tables
// lose sight of them. It has the largest survivor spaces, under which a new log would see furthest.
func (p *replay) longShot() *candidate {
	const mostTried = 20
	room := func(c *candidate) int64 {
		young, _ := p.position(settings.Young.Info, c)
		return young / (p.space.at(c.settings, settings.SurvivorRatio.Info) + 2)
	}
	if !p.grounds.HasAges || p.start.excess > 0 || p.goal.is(footprint) {
		return nil
	}
	all := slices.DeleteFunc(p.usable(), func(c *candidate) bool { return c.excess > 0 || room(c) <= room(p.start) })
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(room(b), room(a)) })
	for _, c := range all[:min(mostTried, len(all))] {
		if p.gainIn(hotspot.ShortestLives, c, p.goal.figure) > 0.5 {
			return c
		}
	}
	return nil
}

func (p *replay) spread(c *candidate, f *figure) string {
	least, most := p.span(c, f)
	if most < 0 {
		least, most = most, least
	}
	return strings.Join(slices.Compact([]string{tuning.Percent(1 - least), tuning.Percent(1 - most)}), " to ")
}

// gain says what a candidate does to the goal's figure, and to those that pay for it.
func (p *replay) gain(c *candidate) string {
	moved := func(f *figure) string {
		return fmt.Sprintf("%s from %s to about %s", f.Label, f.Format(p.start.figures[f]), f.Format(c.figures[f]))
	}
	goal := p.goal.figure
	for _, l := range p.limits {
		if !l.soft && p.start.figures[l.figure] > l.most {
			goal = l.figure
		}
	}
	text := "the changes take " + goal.Label + " " + goal.moved(p.start.figures[goal], c.figures[goal])
	if goal != heapSize {
		text = fmt.Sprintf("the changes take %s (%s, by the lifetimes that fit the log)", moved(goal), p.spread(c, goal))
	}
	for _, f := range []*figure{gcTime, p99} {
		if f != goal {
			text += "; " + moved(f) + p.atWorst(c, f)
		}
	}
	return text
}

// atWorst warns of a figure that other lifetimes put well above the likeliest.
func (p *replay) atWorst(c *candidate, f *figure) string {
	worst := c.figures[f]
	for scenario := range hotspot.TwiceTheRate {
		worst = max(worst, p.figuresIn(scenario, c)[f])
	}
	if worst < wellAbove*c.figures[f] {
		return ""
	}
	return ", and perhaps " + f.Format(worst)
}

// answer gives a concluded result its flags and predictions.
func (p *replay) answer(r *Result, winner *candidate) error {
	words, edits, err := p.rewrite(r.Settings)
	if err != nil {
		return err
	}
	r.JDK, r.JVMFlags, r.Changes = p.model.JDK(), hotspot.JoinFlags(words), asEdited(r.Changes, edits)
	r.Before = p.prediction(p.space.start)
	if r.Changed {
		r.After = p.prediction(winner.settings)
	}
	note := func(when bool, format string, args ...any) {
		if when {
			r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
		}
	}
	note(len(p.added) > 0, "From the log, and not from your flags: %s.", hotspot.JoinFlags(p.added))
	note(!p.grounds.MaxKnown && r.Changed, "The log does not show the maximum heap, so it stays as it is. "+
		"Add the changes to your own flags, or give those with --jvm-flags.")
	kept, _, _ := p.rewrite(p.space.start)
	refused := slices.DeleteFunc(slices.Clone(p.flags.Words), func(word string) bool { return slices.Contains(kept, word) })
	note(len(refused) > 0, "Left out, since JDK %d refuses them: %s.", r.JDK, hotspot.JoinFlags(refused))
	return nil
}

// prediction is for settings that measure has accepted.
func (p *replay) prediction(v settings.Values) *hotspot.Prediction {
	flags := p.flagsFor(v)
	flags.Words, _, _ = p.rewrite(v)
	prediction, _ := p.model.Predict(flags)
	prediction.JVMFlags = hotspot.JoinFlags(flags.Words)
	return &prediction
}

// stress says how advice that rests on a gain fares if the application grows.
func (p *replay) stress(r *Result, winner *candidate) {
	if !r.Changed || p.obstacle() != "" || !winner.usable || !p.gains(winner) {
		return
	}
	figure := p.goal.figure
	if figure == heapSize {
		figure = gcTime
	}
	var effects []string
	for i, name := range []string{"twice the allocation rate", "a 30% larger live set"} {
		gain := p.gainIn(hotspot.TwiceTheRate+hotspot.Scenario(i), winner, figure)
		r.Stresses = append(r.Stresses, Stress{name, gain, gain >= -toleratedLoss})
		effects = append(effects, tuning.Percent(1-gain)+" with "+name)
	}
	r.Notes = append(r.Notes, fmt.Sprintf("The change in %s is %s.", figure.Label, strings.Join(effects, ", and ")))
}

// evidence returns what the page shows after the answer.
func (p *replay) evidence(r *Result, winner *candidate) []page.Section {
	var columns []column
	if before := r.Before.Counts; before != nil && before.Young != p.grounds.Replayed.Young {
		columns = append(columns, column{"Start", before})
	}
	if r.Changed && p.obstacle() == "" {
		columns = append(columns, column{"Advised", r.After.Counts})
	}
	sections := modelSections(p.grounds, columns...)
	if p.obstacle() != "" || !winner.usable {
		return sections
	}
	marks := p.marks(winner, r.Changed)
	sections = append(sections,
		tuning.HeapSection(shownAll(p.acrossHeaps(winner)), marks),
		tuning.SurvivorSection(p.survivorGrid(winner, marks)),
		page.Section{Title: "Settings", Folded: true, Blocks: []page.Block{r.ownFlags()}})
	return append(sections, p.sections(winner, r.Changed, "Each candidate is a replay, priced by the log's own pauses.")...)
}

// acrossHeaps replays a candidate in smaller and larger heaps, whether or not they could be advised.
func (p *replay) acrossHeaps(c *candidate) (all []*candidate) {
	heap := &knob{Info: settings.Heap.Info}
	for _, factor := range []float64{0.25, 0.35, 0.5, 0.6, 0.7, 0.85, 1, 1.25, 1.5, 2, 3, 4} {
		size := policy.Up(int64(factor*c.figures[heapSize]), 2*units.MiB)
		other := &candidate{settings: p.space.move(c.settings, heap, size)}
		if young := settings.Young; young.Given(c.settings) { // or the rest would all go to old
			other.settings[young.Name] = young.Format(round(factor * float64(young.In(c.settings))))
		}
		trial, figures, err := p.replayed(other.settings, hotspot.Likeliest)
		if err == nil && trial.Status == results.OK && trial.GC.Pauses >= fewestCollections && p.grounds.MaxKnown {
			other.figures = figures
			all = append(all, other)
		}
	}
	return all
}
