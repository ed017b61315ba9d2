package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
)

const (
	// A model is rougher than a trial, so it must promise this share of the time in collection.
	predictedGain = 0.15
	// toleratedLoss still counts as none, under lifetimes other than the likeliest.
	toleratedLoss = 0.02
	// A refill leaves compiled code, and a log does not time it.
	assumedTripNs = 200
)

// replay is the source that runs nothing: it replays a model fitted to a log.
type replay struct {
	*search
	ctx     context.Context
	model   *hotspot.Model
	grounds hotspot.Grounds
	flags   hotspot.FlagSet // the start's
}

// Stress is the advice against the start, under a load that the log did not have.
type Stress struct {
	Case     string  `json:"case"`
	Gain     float64 `json:"gain"`
	Survives bool    `json:"survives"`
}

// Log advises from any log. given returns the user's flags as a JDK release reads them. It fails only
// on a bad request or when ctx ends.
func Log(ctx context.Context, r Request, log *hotspot.Log, given func(jdk int) (hotspot.FlagSet, error)) (*Result, error) {
	goal, _, err := r.aims()
	if err != nil {
		return nil, err
	}
	result := &Result{Verdict: CannotDecide, Goal: goal.name, Findings: log.Findings}
	model, err := hotspot.Fit(log, r.JDK)
	if err != nil {
		result.Reason = sentence(err.Error())
		result.Page = logPage(log, result)
		return result, nil
	}
	flags, err := given(model.JDK())
	if err != nil {
		return nil, err
	}
	p, err := newReplay(ctx, r, model, flags)
	if err != nil {
		return nil, err
	}
	p.heed(log.Findings)
	verdict, reason, winner := p.decide(log)
	if err := p.answer(result, verdict, reason, winner); err != nil {
		return nil, err
	}
	result.Page = logPage(log, result, p.evidence(result, winner)...)
	return result, ctx.Err()
}

func newReplay(ctx context.Context, r Request, model *hotspot.Model, given hotspot.FlagSet) (*replay, error) {
	goal, limits, err := r.aims()
	if err != nil {
		return nil, err
	}
	if goal.is(throughput) {
		goal.figure, goal.share, goal.price = gcTime, predictedGain, gcTime
	} else if goal.is(contention) { // the model of TLABs is rougher still, but shows no floor
		goal.share, goal.perByte = 0.5, 0
	}
	flags, err := model.Start(given)
	if err != nil {
		return nil, err
	}
	collector, err := collectors.Find(flags.Collector)
	if err != nil {
		return nil, err
	}
	space, err := newSpace(collector, flags.Settings, r)
	if err != nil {
		return nil, err
	}
	space.keepToModel()
	p := &replay{ctx: ctx, model: model, grounds: model.Grounds(), flags: flags}
	p.search = newSearch(goal, limits, space, p)
	start := &candidate{settings: space.start}
	if err := p.measure(start, 0); err != nil {
		return nil, err
	}
	p.add(start)
	return p, nil
}

func (p *replay) flagsFor(v settings.Values) hotspot.FlagSet {
	flags := p.flags
	flags.Settings = v
	return flags
}

func (p *replay) measure(c *candidate, _ int) (err error) {
	if p.ctx.Err() != nil {
		return errNoTime
	}
	if _, _, err := p.flagsFor(c.settings).Args(p.model.JDK()); err != nil {
		return err
	}
	c.trial, err = p.model.Replay(p.flagsFor(c.settings), hotspot.Likeliest)
	c.figures = p.figuresIn(hotspot.Likeliest, c)
	return err
}

func (p *replay) figuresIn(scenario hotspot.Scenario, c *candidate) figures {
	trial := c.trial
	if scenario != hotspot.Likeliest {
		trial, _ = p.model.Replay(p.flagsFor(c.settings), scenario) // the likeliest one accepted these flags
	}
	f := figuresOf(trial)
	if len(f) > 0 {
		f[gcTime] += assumedTripNs * f[trips]
	}
	return f
}

func (p *replay) price([]*candidate) basis {
	return basis{tripNs: assumedTripNs, oldNeeded: float64(p.grounds.OldBytes)}
}

// gainIn returns the share of the goal's figure that a candidate saves in a scenario.
func (p *replay) gainIn(scenario hotspot.Scenario, c *candidate) float64 {
	const worst = -9.99 // for a loss without bound, as when it runs out of memory
	before, after := p.figuresIn(scenario, p.start), p.figuresIn(scenario, c)
	switch {
	case len(after) == 0:
		return worst
	case len(before) == 0:
		return 1
	}
	saved := p.goal.of(before) - p.goal.of(after)
	return max(worst, saved/max(1, p.goal.of(before), p.goal.least(before)))
}

// span returns the least and the most gain under the lifetime curves that fit the log.
func (p *replay) span(c *candidate) (least, most float64) {
	var gains []float64
	for scenario := range hotspot.TwiceTheRate {
		gains = append(gains, p.gainIn(scenario, c))
	}
	return slices.Min(gains), slices.Max(gains)
}

func (p *replay) doubt(c *candidate) string {
	if p.goal.is(pause) && c.trial.GC.Full > p.start.trial.GC.Full {
		return "more full collections"
	}
	if least, _ := p.span(c); p.start.excess == 0 && least < -toleratedLoss {
		return "loses under some lifetimes"
	}
	return ""
}

// obstacle says why the log supports no search, or is "".
func (p *replay) obstacle() string {
	_, hasTLABs := p.start.figures[waste]
	switch {
	case p.goal.is(contention) && !hasTLABs:
		return "the log has too few TLAB lines, or its threads differ too much to model"
	case p.grounds.Doubt != "" && !p.goal.is(contention):
		return p.grounds.Doubt
	case !p.start.usable:
		return "under the starting flags the log's work runs out of memory, or hardly collects"
	case !p.grounds.HasPrices && (p.goal.is(pause) || p.limited(p99)):
		return "the log's pauses do not follow the bytes copied, so the model cannot say what would shorten them"
	}
	return ""
}

// decide searches, and then adds the remedies of the log's findings.
func (p *replay) decide(log *hotspot.Log) (verdict Verdict, reason string, winner *candidate) {
	const negligible = 0.01
	share, timed := figuresOf(log.Trial)[gcShare]
	verdict, winner = ChangeNothing, p.start
	switch obstacle := p.obstacle(); {
	case obstacle != "":
		verdict, reason = CannotDecide, sentence(obstacle)+" Record one with "+p.grounds.Logging
	case p.goal.is(throughput) && timed && share < negligible && p.start.excess == 0:
		reason = fmt.Sprintf("pauses take %s of the time, so no heap flag can give back more", gcShare.Format(share))
	default:
		verdict, reason, winner = p.searchAll()
	}
	cured, findings := p.remedied(winner, log.Findings)
	if cured == winner {
		return verdict, reason, winner
	}
	if verdict != DoChange {
		return DoChange, "this cures what the log shows: " + strings.Join(findings, " "), cured
	}
	return DoChange, p.gain(cured), cured
}

func (p *replay) searchAll() (verdict Verdict, reason string, winner *candidate) {
	winner = p.run([]*settings.Info{
		settings.Young.Info, settings.SurvivorRatio.Info, settings.MaxTenuring.Info, settings.TargetSurvivorRatio.Info,
	})
	reason = p.objection(winner)
	if reason == "" {
		return DoChange, p.gain(winner), winner
	}
	if c := p.longShot(); c != nil {
		flags, _, _ := p.flagsFor(c.settings).Args(p.model.JDK())
		return CannotDecide, fmt.Sprintf("other flags would change %s by %s, depending on lifetimes that this log does not "+
			"show. To settle it, record one run with %s %s", p.goal.Label, p.spread(c), hotspot.JoinFlags(flags),
			p.grounds.Logging), p.start
	}
	return ChangeNothing, reason, p.start
}

// longShot returns a candidate that would halve the figure if objects die soon after the age tables
// lose sight of them. It has the largest survivor spaces, under which a new log would see furthest.
func (p *replay) longShot() *candidate {
	room := func(c *candidate) int64 {
		young, _ := p.position(settings.Young.Info, c)
		return young / (p.space.at(c.settings, settings.SurvivorRatio.Info) + 2)
	}
	all := p.usable()
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(room(b), room(a)) })
	for _, c := range all {
		if p.grounds.HasAges && room(c) > room(p.start) && c.excess == 0 && p.gainIn(hotspot.ShortestLives, c) > 0.5 {
			return c
		}
	}
	return nil
}

func (p *replay) spread(c *candidate) string {
	least, most := p.span(c)
	return strings.Join(slices.Compact([]string{percent(1 - least), percent(1 - most)}), " to ")
}

func (p *replay) gain(c *candidate) string {
	figure := p.goal.figure
	return fmt.Sprintf("the changes take %s %s (%s; across the lifetimes that fit the log, %s)", figure.Label,
		figure.moved(p.start.figures[figure], c.figures[figure]), percent(1-p.gainIn(hotspot.Likeliest, c)), p.spread(c))
}

// answer fills in the result.
func (p *replay) answer(r *Result, verdict Verdict, reason string, winner *candidate) error {
	r.conclude(verdict, reason, p.search, winner)
	before, err := p.model.Predict(p.flags)
	r.JDK, r.Before, r.JVMFlags = p.model.JDK(), &before, before.JVMFlags
	if err != nil || !r.Changed {
		return err
	}
	after, err := p.model.Predict(p.flagsFor(winner.settings))
	r.After, r.JVMFlags, r.Notes = &after, after.JVMFlags, after.Notes
	for i, c := range r.Changes {
		flags, _, _ := hotspot.FlagSet{Settings: settings.Values{c.Setting: c.To}}.Args(r.JDK)
		r.Changes[i].Flag = hotspot.JoinFlags(flags)
	}
	for i, name := range []string{"twice the allocation rate", "a 30% larger live set"} {
		gain := p.gainIn(hotspot.TwiceTheRate+hotspot.Scenario(i), winner)
		r.Stresses = append(r.Stresses, Stress{name, gain, gain >= -toleratedLoss})
		r.Notes = append(r.Notes, fmt.Sprintf("With %s, %s changes by %s.", name, p.goal.Label, percent(1-gain)))
	}
	return err
}

// evidence returns what the page shows after the answer.
func (p *replay) evidence(r *Result, winner *candidate) []page.Section {
	var columns []column
	if r.Before.Young != p.grounds.Replayed.Young || r.Before.PromotedBytes != p.grounds.Replayed.PromotedBytes {
		columns = append(columns, column{"Start", r.Before})
	}
	if r.Changed {
		columns = append(columns, column{"Advised", r.After})
	}
	sections := modelSections(p.grounds, columns...)
	if p.obstacle() != "" {
		return sections
	}
	sections = append(sections, page.Section{Title: "Survivors", Blocks: []page.Block{p.survivorChart()}},
		page.Section{Title: "Settings", Folded: true, Blocks: []page.Block{r.ownFlags()}})
	return append(sections, p.sections(winner, "Each candidate is a replay, priced by the log's own pauses.")...)
}
