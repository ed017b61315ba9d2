package tune

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const (
	// A model is rougher than a trial, so it must promise this share of the time in collection.
	predictedGain = 0.15
	// toleratedLoss still counts as none, under lifetimes other than the likeliest.
	toleratedLoss = 0.02
	// A refill leaves compiled code, and a log does not time it.
	assumedTripNs = 200
)

// replay is the source that runs nothing: it replays the models of one or more logs.
type replay struct {
	*search
	ctx context.Context
	// The first fit is of the start, and the others of runs under other flags.
	fits []fit
	fit
	// scenario is what the search goes by. A bold one takes no notice of the others, since its winner
	// will be tried.
	scenario hotspot.Scenario
	bold     bool
	// accepts, if it is set, has the last word on the edits that lead to some settings.
	accepts func(settings.Values, []hotspot.Edit) bool
}

// A fit is the model of one log, with the flags that the log was written under.
type fit struct {
	model   *hotspot.Model
	grounds hotspot.Grounds
	flags   hotspot.FlagSet
	// added are the words of flags that the log supplied.
	added []string
}

func newFit(model *hotspot.Model, given hotspot.FlagSet) (fit, error) {
	flags, added, err := model.Start(given)
	return fit{model, model.Grounds(), flags, added}, err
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

func newReplay(ctx context.Context, r Request, fits ...fit) (*replay, error) {
	p := &replay{ctx: ctx, fits: fits, fit: fits[0]}
	goal, limits, err := r.aims()
	if err != nil {
		return nil, err
	}
	collector, err := collectors.Find(p.flags.Collector)
	if err != nil {
		return nil, err
	}
	without := []*settings.Info{settings.Pretenure.Info, settings.TLAB.Info, settings.TLABSize.Info}
	if collector.Obeys(settings.GroupG1) && !settings.Young.Given(p.flags.Settings) {
		without = append(without, settings.Young.Info) // a fixed size would switch off the pause goal
	}
	space, err := newSpace(collector, p.flags.Settings, r, without...)
	if err != nil {
		return nil, err
	}
	// A model underrates early promotion: what is dead in old keeps alive what it refers to.
	space.keepWithin(settings.MaxTenuring.Info, 1, policy.MaxAge)
	space.keepWithin(settings.SurvivorRatio.Info, 1, 16)
	if space.hasRegions() { // whose unused survivor regions are Eden's anyway
		space.keepWithin(settings.SurvivorRatio.Info, 1, 8)
	}
	if !p.grounds.MaxKnown { // any -Xmx might be below the one in force
		space.leastHeap, space.mostHeap = policy.HeapBytes(space.start), policy.HeapBytes(space.start)
	}
	space.fitInto(p.grounds.MemoryBytes)
	p.search = newSearch(goal.forModels(), limits, space, p)
	p.thorough = true
	return p, nil
}

// begin replays the start.
func (p *replay) begin() error {
	start := &candidate{settings: p.space.start}
	if err := p.measure(start, 0); err != nil {
		return err
	}
	p.add(start)
	return nil
}

// best returns the winner. Replays are cheap, so the sizes and the survivors are also tried together.
func (p *replay) best() *candidate {
	return p.run(
		[]*settings.Info{settings.Heap.Info, settings.InitialHeap.Info, settings.Young.Info},
		[]*settings.Info{settings.Young.Info, settings.MaxYoungPercent.Info, settings.SurvivorRatio.Info,
			settings.MaxTenuring.Info, settings.TargetSurvivorRatio.Info})
}

func (p *replay) flagsFor(v settings.Values) hotspot.FlagSet {
	return hotspot.FlagSet{Collector: p.flags.Collector, Settings: v}
}

func (p *replay) rewrite(v settings.Values) ([]string, []hotspot.Edit, error) {
	return p.model.Rewrite(p.flags, p.flagsFor(v))
}

func (p *replay) measure(c *candidate, _ int) error {
	if p.ctx.Err() != nil {
		return errNoTime
	}
	_, edits, err := p.rewrite(c.settings)
	if err != nil {
		return err
	}
	if p.accepts != nil && !p.accepts(c.settings, edits) {
		return errors.New("ruled out")
	}
	c.trial, c.figures, err = p.replayed(c.settings, p.scenario)
	return err
}

// replayed blends the replays of all the logs. Each counts for more the nearer its own flags are to v.
// The trial is that of the nearest.
func (p *replay) replayed(v settings.Values, scenario hotspot.Scenario) (nearest results.Trial, blend figures, err error) {
	blend = figures{}
	var total, heaviest float64
	for _, fit := range p.fits {
		trial, err := fit.model.Replay(p.flagsFor(v), scenario)
		if err != nil || trial.Status != results.OK {
			return trial, nil, err
		}
		f := figuresOf(trial)
		f[gcTime] += assumedTripNs * f[trips]
		weight := math.Pow(fit.distance(v, f), -2)
		for figure, value := range f {
			blend[figure] += weight * value
		}
		total += weight
		if weight > heaviest {
			nearest, heaviest = trial, weight
		}
	}
	for figure := range blend {
		blend[figure] /= total
	}
	return nearest, blend, nil
}

// distance grows with the ratio of the collections to the log's, and with each setting that differs.
// It is never 0, since one run is noisy too.
func (f fit) distance(v settings.Values, replayed figures) float64 {
	const noise, perSetting = 0.2, 0.1
	d := noise + math.Abs(math.Log((replayed[youngGCs]+1)/float64(f.grounds.Logged.Young+1)))
	for name := range maps.Keys(v.With(f.flags.Settings)) {
		if v[name] != f.flags.Settings[name] {
			d += perSetting
		}
	}
	return d
}

// price takes the lowest of the logs' bounds on the live set.
func (p *replay) price([]*candidate) basis {
	needed := p.grounds.OldBytes
	for _, fit := range p.fits {
		needed = min(needed, fit.grounds.OldBytes)
	}
	return basis{tripNs: assumedTripNs, oldNeeded: float64(needed)}
}

// gainIn returns the share of a figure that a candidate saves in a scenario.
func (p *replay) gainIn(scenario hotspot.Scenario, c *candidate, f *figure) float64 {
	const worst = -9.99 // for a loss without bound, as when it runs out of memory
	before, after := p.figuresIn(scenario, p.start), p.figuresIn(scenario, c)
	switch {
	case after == nil:
		return worst
	case before == nil:
		return 1
	}
	return max(worst, (before[f]-after[f])/max(1, before[f], p.goal.least(before)))
}

func (p *replay) figuresIn(scenario hotspot.Scenario, c *candidate) figures {
	if c.scenarios == nil {
		c.scenarios = map[hotspot.Scenario]figures{p.scenario: c.figures}
	}
	if _, known := c.scenarios[scenario]; !known {
		_, c.scenarios[scenario], _ = p.replayed(c.settings, scenario) // which measure has accepted
	}
	return c.scenarios[scenario]
}

// span returns the least and the most gain in a figure under the lifetime curves that fit the log.
func (p *replay) span(c *candidate, f *figure) (least, most float64) {
	var gains []float64
	for scenario := range hotspot.TwiceTheRate {
		gains = append(gains, p.gainIn(scenario, c, f))
	}
	return slices.Min(gains), slices.Max(gains)
}

func (p *replay) doubt(c *candidate) string {
	gc, start := c.trial.GC, p.start.trial.GC
	pauseGoal := float64(p.space.at(c.settings, settings.PauseGoal.Info))
	switch {
	case gc.Failures[results.PromotionFailure] > start.Failures[results.PromotionFailure]:
		return "runs out of room in a collection"
	case gc.Full > start.Full && (p.goal.is(pause) || p.space.collector.Traits.Concurrent):
		return "has more full collections"
	case p.space.hasRegions() && c.figures[p99] > max(p.start.figures[p99], pauseGoal):
		return "misses the pause goal"
	case p.goal.is(pause) && p.limits[len(p.limits)-1].soft && c.figures[gcTime] > 3*p.start.figures[gcTime]:
		return "triples the time in pauses"
	case p.bold:
		return ""
	case c.figures[youngGCs] > 15*p.start.figures[youngGCs]:
		return "has Edens far smaller than any in the log"
	}
	for scenario := range hotspot.TwiceTheRate {
		f := p.figuresIn(scenario, c)
		switch {
		case f == nil:
			return "runs out of memory under some lifetimes"
		case c.excess == 0 && len(brokenLimits(p.limits, f)) > 0:
			return "breaks a limit under some lifetimes"
		case p.start.excess == 0 && p.gainIn(scenario, c, p.goal.figure) < -toleratedLoss:
			return "loses under some lifetimes"
		}
	}
	return ""
}
