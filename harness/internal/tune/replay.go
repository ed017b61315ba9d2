package tune

import (
	"context"
	"slices"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

const (
	// A model is rougher than a trial, so it must promise this share of the time in collection.
	predictedGain = 0.15
	// toleratedLoss still counts as none, under lifetimes other than the likeliest.
	toleratedLoss = 0.02
)

// replay is the source that runs nothing: it replays the model of a log. Its search starts from the cure.
type replay struct {
	*search
	advisor *advisor
	ctx     context.Context
	// origin is the user's own start, before the cure. winner is the search's start until it has found better.
	origin, winner *candidate
}

// forModels returns a goal as a model can judge it.
func (g goal) forModels() goal {
	g.perChange = 0.1
	switch {
	case g.is(throughput):
		g.figure, g.share, g.price = gcTime, predictedGain, gcTime
	case g.is(contention): // the model of TLABs is rougher still, but shows no floor
		g.share, g.perByte = 0.5, 0
	}
	return g
}

// newReplay checks the request even if the model is too doubtful to search with.
func newReplay(ctx context.Context, a *advisor) (*replay, error) {
	p := &replay{advisor: a, ctx: ctx}
	collector, err := collectors.Find(a.start.Collector)
	if err != nil {
		return nil, err
	}
	without := []*settings.Info{settings.Pretenure.Info, settings.TLAB.Info, settings.TLABSize.Info}
	if collector.Obeys(settings.GroupG1) && !settings.Young.Given(a.cured.Settings) {
		without = append(without, settings.Young.Info) // a fixed size would switch off the pause goal
	}
	for _, change := range a.result.Changes { // a remedy stays, but the heap's sizes may rise further
		if info, _ := settings.Find(change.Setting); info != settings.Heap.Info && info != settings.InitialHeap.Info {
			without = append(without, info)
		}
	}
	space, err := newSpace(collector, a.cured.Settings, a.Request, without...)
	if err != nil {
		return nil, err
	}
	limits, logged := slices.Clone(a.limits), figuresOf(a.log.Trial)
	for i, l := range limits {
		if l.soft { // the slack is over the log, or advice on advice would creep ever further
			limits[i].most, limits[i].slack = max(l.most, logged[l.figure]*(1+l.slack)/margin), 0
		}
	}
	p.search = newSearch(a.goal.forModels(), limits, space, p)
	p.thorough = true
	if len(a.result.Changes) > 0 && a.goal.is(throughput) { // the flags change anyway, so one more need only earn its place
		p.goal.share = p.goal.perChange
	}
	p.narrow()
	if a.obstacle != "" {
		return p, nil
	}
	p.origin, p.winner = &candidate{settings: a.start.Settings}, &candidate{settings: a.cured.Settings}
	for _, c := range []*candidate{p.origin, p.winner} {
		if err := p.measure(c, 0); err != nil {
			return nil, err
		}
	}
	p.add(p.winner)
	return p, nil
}

// narrow keeps the search to what a model can judge, and from going against a finding.
func (p *replay) narrow() {
	s, rule := p.space, p.advisor.rule
	s.keepWithin(settings.SurvivorRatio.Info, 1, 16)
	if s.hasRegions() { // whose unused survivor regions are Eden's anyway
		s.keepWithin(settings.SurvivorRatio.Info, 1, 8)
	}
	if !p.advisor.assumptions.MaxKnown { // any -Xmx might be below the one in force
		s.leastHeap, s.mostHeap = policy.HeapBytes(s.start), policy.HeapBytes(s.start)
	}
	for _, f := range p.advisor.result.Findings {
		for _, k := range s.knobs {
			if at := s.at(s.start, k.Info); p.goal.is(throughput) && namedBy(f.Raise, k.Info) {
				s.keepWithin(k.Info, at, 1<<62)
			} else if p.goal.is(throughput) && namedBy(f.Lower, k.Info) {
				s.keepWithin(k.Info, 0, at)
			}
		}
	}
	// The lowest threshold that the user vouches for is the one in force, or the end of a range.
	threshold := settings.MaxTenuring
	lowest := s.at(s.start, threshold.Info)
	if k := s.knob(threshold.Info); k != nil && k.ranged {
		lowest = k.ladder[0]
	}
	rule.Start.Settings = s.start.With(settings.Values{threshold.Name: threshold.Format(int(lowest))})
	rule.PromotedAgeBytes = p.advisor.assumptions.PromotedAgeBytes
	s.obey(rule)
}

// decide searches. Replays are cheap, so the sizes and the survivors are also tried together.
func (p *replay) decide() (Verdict, string) {
	if !p.start.usable {
		return CannotDecide, jvmtext.NoReplay
	}
	best := p.run(
		[]*settings.Info{settings.Heap.Info, settings.InitialHeap.Info, settings.Young.Info},
		[]*settings.Info{settings.Young.Info, settings.MaxYoungPercent.Info, settings.SurvivorRatio.Info,
			settings.MaxTenuring.Info, settings.TargetSurvivorRatio.Info})
	objection := p.objection(best)
	if objection == "" {
		p.winner = best
		return DoChange, ""
	}
	if open := p.openQuestion(); open != "" {
		return CannotDecide, open
	}
	return ChangeNothing, objection
}

// openQuestion says what the user or another log would have to settle before a gain could be had, or is "".
func (p *replay) openQuestion() string {
	flags := func(c *candidate) []string {
		words, _, _ := p.advisor.rewrite(c.settings)
		return words
	}
	// Short pauses are bought with time, and only the user can say how much there is to spend.
	best := slices.MinFunc(p.usable(), p.byGoal)
	if p.goal.is(pause) && best.excess > 0 && best.harm == "" && len(p.limits) == 1 && p.limits[0].soft &&
		best.figures[p99] < p.start.figures[p99]/2 {
		return jvmtext.PausesCostTime(flags(best), p.moves(best), best.figures[gcShare]/margin)
	}
	for _, c := range p.usable() {
		switch {
		case p.goal.is(footprint):
			if !p.advisor.assumptions.LiveKnown && c.harm != "" && p.gains(c) {
				return jvmtext.LiveSetUnknown
			}
		case p.advisor.assumptions.HasAges && p.start.excess+c.excess == 0 && c.harm == "" && c.changes <= 2 &&
			p.gainIn(hotspot.ShortestLives, p.start, c, p.goal.figure) > 0.5:
			return jvmtext.LifetimesUnknown(flags(c), p.moves(c)[0], p.advisor.assumptions.Logging)
		}
	}
	return ""
}

func (p *replay) measure(c *candidate, _ int) (err error) {
	if p.ctx.Err() != nil {
		return errNoTime
	}
	if _, _, err := p.advisor.rewrite(c.settings); err != nil {
		return err
	}
	c.trial, c.figures, err = p.replayed(c.settings, hotspot.Likeliest)
	return err
}

// replayed gives no figures if the live set may not fit.
func (p *replay) replayed(v settings.Values, scenario hotspot.Scenario) (results.Trial, figures, error) {
	trial, err := p.advisor.model.Simulate(hotspot.FlagSet{Collector: p.advisor.start.Collector, Settings: v}, scenario)
	if err != nil || trial.Status != results.OK {
		return trial, nil, err
	}
	f := figuresOf(trial)
	f[gcTime] += cost.SlowPathNs * f[trips]
	return trial, f, nil
}

func (p *replay) price([]*candidate) basis {
	return basis{tripNs: cost.SlowPathNs, oldNeeded: float64(p.advisor.assumptions.OldBytes)}
}

func (p *replay) figuresIn(scenario hotspot.Scenario, c *candidate) figures {
	if c.scenarios == nil {
		c.scenarios = map[hotspot.Scenario]figures{hotspot.Likeliest: c.figures}
	}
	if _, known := c.scenarios[scenario]; !known {
		_, c.scenarios[scenario], _ = p.replayed(c.settings, scenario) // which measure has accepted
	}
	return c.scenarios[scenario]
}

// gainIn returns the share of a figure that one candidate saves over another in a scenario.
func (p *replay) gainIn(scenario hotspot.Scenario, from, to *candidate, f *figure) float64 {
	const worst = -9.99 // for a loss without bound, as when it runs out of memory
	before, after := p.figuresIn(scenario, from), p.figuresIn(scenario, to)
	switch {
	case after == nil:
		return worst
	case before == nil:
		return 1
	}
	return max(worst, (before[f]-after[f])/max(1, before[f], p.goal.least(before)))
}

// doubt keeps the model to gains that hold under all the lifetimes that fit the log, and near to what it saw.
func (p *replay) doubt(c *candidate) string {
	gc, start := c.trial.GC, p.start.trial.GC
	loggedNs := float64(p.advisor.log.GC.PauseTotalNs)
	pauseGoal := float64(p.space.at(c.settings, settings.PauseGoal.Info))
	switch {
	case gc.Failures[results.PromotionFailure] > start.Failures[results.PromotionFailure],
		gc.Full > start.Full && (p.goal.is(pause) || p.space.collector.Traits.Concurrent):
		return jvmtext.MoreFailures
	case c.figures[youngGCs] > 15*float64(p.advisor.assumptions.Logged.Young),
		p.goal.is(pause) && p.limits[len(p.limits)-1].soft && c.figures[gcTime] > 3*loggedNs,
		p.space.hasRegions() && c.figures[p99] > max(p.start.figures[p99], pauseGoal):
		return jvmtext.FarFromTheLog
	}
	// The other lifetimes are extremes, so under them a large gain may risk a loss of half its size.
	risk := max(toleratedLoss, p.gainIn(hotspot.Likeliest, p.start, c, p.goal.figure)/2)
	for _, scenario := range hotspot.Plausible {
		f := p.figuresIn(scenario, c)
		if f == nil || c.excess == 0 && len(brokenLimits(p.limits, f)) > 0 ||
			p.start.excess == 0 && p.gainIn(scenario, p.start, c, p.goal.figure) < -risk {
			return jvmtext.LosesUnderSomeLifetimes
		}
	}
	return ""
}
