package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
	"github.com/heaplab/heaplab/results/report/tuning"
	"github.com/heaplab/heaplab/workloads"
)

// fairSearch is the trials that a search needs.
const fairSearch = 25

// Trials is the source that runs a workload or a capture. It searches on heaplab's own collectors; an
// engine that is a real JVM confirms the winner too.
type Trials struct {
	Request
	*search
	config results.Config
	// unmodelled are the user's other JVM flags, which the advice keeps.
	unmodelled []string
	options    harness.Options
	// capture is nil unless the workload is one.
	capture *workloads.Capture

	clock  *clock
	prices prices
	// jvmTrial is how long the start takes on the real JVM, if that is to confirm.
	jvmTrial time.Duration
	buffers  bufferMap
}

// NewTrials checks a request to improve a configuration. Its errors are the user's to fix.
func NewTrials(r Request, start results.Config, unmodelled []string, options harness.Options) (*Trials, error) {
	if start.Engine == results.EngineGo {
		return nil, errors.New("the go engine has no settings to tune: use heaplab or hotspot")
	}
	start, err := harness.Check(start, options)
	if err != nil {
		return nil, err
	}
	collector, err := collectors.Find(start.Collector)
	switch {
	case err != nil:
		return nil, err
	case collector.Traits.NeverCollects:
		return nil, fmt.Errorf("%s never collects, so there is nothing to tune", collector.Name)
	case settings.Verify.In(start.Settings) || settings.GCEvery.In(start.Settings) != 0:
		return nil, errors.New("verify and gc-every distort what is tuned: leave them out")
	}
	goal, limits, err := r.aims()
	if err != nil {
		return nil, err
	}
	program, err := engine.Prepare(start, engine.Options(options))
	if err != nil {
		return nil, err
	}
	if program.Capture != nil {
		r.JDK = cmp.Or(r.JDK, settings.JDK.Or(start.Settings, engine.CapturedJDK(start, engine.Options(options))))
	}
	if engine.FactsOf(start.Engine).JVM && r.JDK == 0 {
		jdk, err := hotspot.FindJDK(options.Java, collector.Name)
		if err != nil {
			return nil, err
		}
		r.JDK = jdk.Release
	}
	if collector.Obeys(settings.GroupZGC) { // which has no generations by default in the usual release
		r.JDK = cmp.Or(r.JDK, int(policy.JDK25))
	}
	r.JDK = cmp.Or(r.JDK, hotspot.FlagSet{Collector: collector.Name}.UsualJDK())
	heap := settings.Heap.Format(policy.HeapBytes(start.Settings))
	start.Settings = settings.Values{settings.Heap.Name: heap}.With(start.Settings)
	t := &Trials{Request: r, config: start, unmodelled: unmodelled, options: options, capture: program.Capture}
	if _, _, err := t.jvmFlags(start.Settings); err != nil {
		return nil, err
	}
	space, err := newSpace(collector, start.Settings, r, // one trial of these turns on the clock, or repeats young
		settings.IHOP.Info, settings.CMSOccupancy.Info, settings.MinYoungPercent.Info, settings.MaxYoungPercent.Info)
	if err != nil {
		return nil, err
	}
	space.obey(hotspot.Rule{Start: space.rule.Start, Evidence: hotspot.FromCounts, MemoryBytes: r.Limits.MemoryBytes})
	t.search = newSearch(goal, limits, space, t)
	if t.capture != nil {
		return t, t.aimAtCapture()
	}
	return t, nil
}

// Identity is equal for requests that make the same search.
func (t *Trials) Identity() []any { return []any{t.Request, t.config, t.unmodelled} }

// jvmFlags writes settings for the JDK. It leaves out the allocator, in which HotSpot has no
// choice, and a collector that HotSpot never had.
func (t *Trials) jvmFlags(v settings.Values) (flags, dropped []string, err error) {
	set := hotspot.FlagSet{Settings: v.With(nil), Unmodelled: t.unmodelled}
	delete(set.Settings, settings.Allocator.Name)
	if t.hasNamesake() {
		set.Collector = t.config.Collector
	}
	return set.Args(t.JDK)
}

func (t *Trials) hasNamesake() bool { return slices.Contains(hotspot.Collectors(), t.config.Collector) }

// job returns the trial of some settings on an engine.
func (t *Trials) job(on results.Engine, v settings.Values) runner.Job {
	cfg := t.config
	cfg.Engine, cfg.Settings = on, v
	if on != t.config.Engine {
		cfg.JVMFlags = nil
	}
	return runner.Job{Config: cfg}
}

func (t *Trials) engines() []results.Engine {
	return slices.Compact([]results.Engine{results.EngineHeaplab, t.config.Engine})
}

// Run searches and confirms, keeping its trials with store.
func (t *Trials) Run(ctx context.Context, folder Folder, observer runner.Observer) (*Result, error) {
	t.clock = newClock(ctx, folder, t.Budget, observer)
	defer t.clock.stop()
	if err := t.begin(); err != nil {
		return nil, err
	}
	r := &Result{JDK: t.JDK, Workload: t.config.Workload}
	decide := t.decide
	if t.capture != nil {
		decide = t.decideByCounts
	}
	winner := decide(r)
	if t.clock.err != nil {
		return nil, t.clock.err
	}
	flags, dropped, err := t.jvmFlags(r.Settings)
	r.JVMFlags, r.Trials = hotspot.JoinFlags(flags), t.clock.trials
	t.clock.record(r)
	doubts := tuning.Doubts{JDK: t.JDK, Dropped: hotspot.JoinFlags(dropped), CutShort: t.cut, Captured: t.capture != nil}
	if !t.hasNamesake() {
		doubts.Foreign = r.Collector
	}
	if r.Changed {
		doubts.YoungCollections = new(int(winner.figures[youngGCs]))
	}
	r.Warnings = append(doubts.Warnings(), t.start.trial.Warnings...)
	r.sayFirst(brokenLimits(t.limits, t.start.figures))
	r.Page = t.page(r, winner)
	return r, err
}

// begin runs the start, on each engine, so that what cannot work fails at once.
func (t *Trials) begin() error {
	for _, on := range t.engines() {
		trial, ok := t.clock.run(t.job(on, t.space.start), "search", 1)
		switch {
		case t.clock.err != nil:
			return t.clock.err
		case !ok:
			return fmt.Errorf("the budget of %v ran out in the first trial on %s: "+
				"raise --budget, or shorten the work with --param", t.Budget, on)
		case trial.Status != results.OK:
			return fmt.Errorf("the starting point ends in %s on %s: %s", trial.Status, on, trial.Error)
		case t.start != nil:
			t.jvmTrial = elapsed(trial)
		default:
			t.add(&candidate{settings: t.space.start, trial: trial})
		}
	}
	return nil
}

// decide gives the result its verdict, and returns the best candidate. One that breaks a limit on
// fresh trials makes way for the next best.
func (t *Trials) decide(r *Result) (winner *candidate) {
	const attempts = 3
	if !t.start.usable {
		r.conclude(CannotDecide, tuning.TooFewCollections(t.start.trial.GC.Pauses), t.search, nil)
		return t.start
	}
	winner = t.run([]*settings.Info{settings.SurvivorRatio.Info, settings.TargetSurvivorRatio.Info})
	t.mapBuffers(winner)
	verdict, reason := ChangeNothing, t.objection(winner)
	if t.hardlySearched(winner) {
		verdict, reason = CannotDecide, tuning.TooFewTried(len(t.tried)-1, t.needed())
	}
	for attempt, next := 1, winner; t.objection(next) == "" && attempt <= attempts; attempt++ {
		winner = next
		ruling := t.confirmer(winner).run(attempt)
		ruling.Needed = max(t.needed(), t.Budget*3/2)
		verdict, reason, r.Confirmations = verdictOf(ruling), ruling.String(), ruling.Confirmations
		if !t.setAside(winner, ruling) {
			break
		}
		t.judge()
		t.descend()
		next = t.simplify()
	}
	r.conclude(verdict, reason, t.search, winner)
	return winner
}

// hardlySearched reports whether the start won only because the budget ended.
func (t *Trials) hardlySearched(winner *candidate) bool {
	return winner == t.start && t.cut && len(t.tried) <= len(t.space.knobs)
}

// confirmer has an early look so strict that it hardly adds to the chance of a false gain.
func (t *Trials) confirmer(winner *candidate) *confirmer {
	c := &confirmer{clock: t.clock, goal: t.goal, limits: t.limits, name: t.describe(winner),
		decisive: t.decisive(winner), enough: t.goal.enough(t.start.figures),
		usualRounds: 10, mostRounds: 30, earlyAlpha: 0.005}
	for _, on := range t.engines() {
		c.jobs = append(c.jobs, [2]runner.Job{t.job(on, t.space.start), t.job(on, winner.settings)})
	}
	return c
}

// decisive looks for a gain in throughput where the counts put it, since wall time is far noisier.
func (t *Trials) decisive(winner *candidate) *figure {
	gain := func(f *figure) float64 { return t.start.figures[f] - winner.figures[f] }
	if t.goal.is(throughput) && gain(gcTime) >= min(gain(wallTime)/2, t.goal.worthwhile(t.start.figures)) {
		return gcTime
	}
	return t.goal.figure
}

// setAside reports whether a ruling makes way for another winner. If the prices promised too much, the
// search then aims that much lower.
func (t *Trials) setAside(winner *candidate, r tuning.Ruling) bool {
	if r.Outcome != tuning.OverLimit && (r.Outcome != tuning.Failed || r.OfStart) {
		return false
	}
	winner.aside = tuning.NotConfirmed
	for i, l := range t.limits {
		if r.Outcome == tuning.OverLimit && l.key == r.Key && l.figure != waste {
			t.aim[i].most = l.most * min(1, winner.figures[l.figure]/r.Broken.After.Value/margin)
		}
	}
	return true
}

func (t *Trials) measure(c *candidate, spare int) error {
	job := t.job(results.EngineHeaplab, c.settings)
	if err := t.check(c.settings); err != nil {
		return err
	}
	if !t.affords(time.Duration(1+spare) * t.typical()) {
		return errNoTime
	}
	job.Timeout = 3*max(t.typical(), elapsed(t.start.trial)) + time.Second // one that is this much slower cannot win
	trial, ok := t.clock.run(job, "search", 1)
	if !ok {
		return errNoTime
	}
	c.trial = trial
	return nil
}

// check fails unless both heaplab and the JDK start with these settings.
func (t *Trials) check(v settings.Values) error {
	_, _, refusal := t.jvmFlags(v)
	_, err := harness.Check(t.job(results.EngineHeaplab, v).Config, t.options)
	return cmp.Or(refusal, err)
}

func (t *Trials) price(usable []*candidate) basis {
	var trials []results.Trial
	for _, c := range usable {
		trials = append(trials, c.trial)
	}
	t.prices = fitPrices(trials)
	if t.capture != nil { // which knows the live set, where trials could only bound it
		t.prices.live = float64(t.capture.MaxLiveBytes) * float64(t.config.Threads)
		t.prices.fitToCPU(trials)
	}
	for _, c := range usable {
		c.figures = t.prices.apply(c.trial)
	}
	const headroom = 1.5
	return basis{t.prices.mutatorNs, t.prices.tripNs, headroom * t.prices.live}
}

// doubt sets aside a candidate with a change that did not run as it was given, such as a TLAB above the cap.
func (t *Trials) doubt(c *candidate) string {
	unheeded := report.Unheeded(&c.trial)
	for _, info := range t.space.changes(c.settings) {
		if used, ok := unheeded[info.Name]; ok {
			return tuning.Unheeded(info.Name, used)
		}
	}
	return ""
}

// typical returns how long the next trial may be expected to take.
func (t *Trials) typical() time.Duration {
	var times []float64
	for _, c := range t.tried[max(0, len(t.tried)-5):] {
		times = append(times, float64(elapsed(c.trial)))
	}
	return time.Duration(sample.Median(times).Value)
}

// round returns how long one round of confirmation takes on all engines, with a tenth to spare.
func (t *Trials) round() time.Duration { return 2 * (t.typical() + t.jvmTrial) * 11 / 10 }

// affords reports whether the search can spend d, and leave enough for confirmation.
func (t *Trials) affords(d time.Duration) bool {
	rounds := min(max(t.clock.available/2/t.round(), fewestRounds), sample.MinForInterval)
	if t.capture != nil {
		rounds = 0
	}
	enough := t.clock.left()-rounds*t.round() >= d
	t.cut = t.cut || !enough
	return enough
}

// needed returns a budget that allows a fair search.
func (t *Trials) needed() time.Duration {
	return (fairSearch*t.typical() + sample.MinForInterval*t.round() + 2*time.Second).Round(time.Second)
}
