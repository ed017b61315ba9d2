package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const (
	// mostProbes bounds the runs in search of better flags, under each collector.
	mostProbes = 6
	// A probe must promise the first share of the goal's figure, and a winner must show the second.
	promisedGain, shownGain = 0.05, 0.1
	// A duel may end after its fewest rounds only if the two sides do not overlap.
	mostAppRounds, apartAlpha = 8, 0.03
)

// MostRuns bounds the runs of an application that is also tried under so many other collectors.
func MostRuns(otherCollectors int) int { return (1+otherCollectors)*(1+mostProbes) + 2*mostAppRounds }

// Application is the source that runs the user's own program. A run is dear, so the search replays the
// logs of the runs so far, and only its winners are run.
type Application struct {
	Request
	program Program
	// collectors are the others to try.
	collectors []string

	ctx   context.Context
	clock *clock
	goal  goal
	// probes are all the runs before confirmation. The first is the start.
	probes []*probe
}

// A probe is one run under some flags.
type probe struct {
	*candidate
	log *hotspot.Log
	// edits lead from the user's flags to its own, and words are those.
	edits []hotspot.Edit
	words []string
	// search chose it, and predicted its figures. Both are nil for the first run under a collector.
	search    *replay
	predicted *candidate
}

// Tried is a run of the application, in short.
type Tried struct {
	Changes string         `json:"changes"`
	Status  results.Status `json:"status"`
	Error   string         `json:"error,omitempty"`
	WallNs  int64          `json:"wall_ns,omitempty"`
	PauseNs int64          `json:"pause_total_ns,omitempty"`
}

// NewApplication checks a request to tune a program. Its errors are the user's to fix.
func NewApplication(r Request, program Program, collectors []string) (*Application, error) {
	goal, _, err := r.aims()
	if err != nil {
		return nil, err
	}
	for _, name := range collectors {
		if _, _, err := (hotspot.FlagSet{Collector: name}).Args(r.JDK); err != nil {
			return nil, fmt.Errorf("--collectors: %w", err)
		}
	}
	for _, name := range r.Pins {
		if _, err := settings.Find(name); err != nil {
			return nil, fmt.Errorf("--pin: %w", err)
		}
	}
	a := &Application{Request: r, program: program, collectors: collectors, goal: goal.forModels()}
	if goal.is(throughput) {
		a.goal.share = shownGain
	}
	return a, a.program.check(r.JDK)
}

// Identity is equal for requests that make the same search.
func (a *Application) Identity() []any { return []any{a.Request, a.program, a.collectors} }

// Run searches and confirms, keeping the runs with store and their logs in dir.
func (a *Application) Run(
	ctx context.Context, dir string, store *runner.Runner, observer runner.Observer,
) (*Result, error) {
	a.ctx, a.clock, a.program.dir = ctx, newClock(ctx, store, a.Budget, observer), dir
	defer a.clock.stop()
	start, err := a.begin()
	if err != nil {
		return nil, err
	}
	r := &Result{Goal: a.goal.name, Collector: start.log.Collector, Findings: start.log.Findings}
	first, obstacle, err := a.firstFit(start)
	if err != nil {
		return nil, err
	}
	r.Verdict, r.Reason, r.JVMFlags = CannotDecide, obstacle, hotspot.JoinFlags(start.words)
	if share := start.figures[gcShare]; a.goal.is(throughput) && share < negligible && len(a.collectors) == 0 {
		r.Verdict = ChangeNothing
		r.Reason = fmt.Sprintf("Pauses take %s of the time, so no heap flag can give back more.", gcShare.Format(share))
	} else if obstacle == "" {
		err = a.tune(r, first)
	}
	if err = cmp.Or(a.clock.err, ctx.Err(), err); err != nil {
		return nil, err
	}
	_, limits, _ := a.aims()
	r.sayFirst(brokenLimits(limits, start.figures))
	r.Runs, r.SpentNs = a.clock.trials, int64(a.clock.spent)
	r.Page = a.page(r)
	return r, nil
}

// begin runs the program as the user gave it.
func (a *Application) begin() (*probe, error) {
	start := a.try(&probe{})
	switch {
	case a.clock.err != nil:
		return nil, a.clock.err
	case start == nil:
		return nil, fmt.Errorf("the budget of %v ran out in the first run: raise --budget, or end a server's "+
			"run with --run-for", a.Budget)
	case start.log == nil:
		return nil, fmt.Errorf("the program does not work as it is: %s", start.trial.Error)
	}
	return start, nil
}

// firstFit fits the start's log, or says why it cannot be.
func (a *Application) firstFit(start *probe) (first fit, obstacle string, err error) {
	given, err := a.program.flags(a.JDK)
	if err != nil {
		return first, "", err
	}
	start.words = given.Words
	model, err := hotspot.Fit(start.log, a.JDK)
	if err != nil {
		return first, sentence(strings.Split(err.Error(), ": record ")[0]) + " Give the program more work.", nil
	}
	first, err = newFit(model, given)
	first.flags.Words, first.added = given.Words, nil // the log's own command line has the flags for logging
	start.settings = first.flags.Settings
	return first, "", err
}

// try runs a probe, and returns it with its trial. It returns nil if the budget or an error ended that.
func (a *Application) try(p *probe) *probe {
	var timeout time.Duration
	if len(a.probes) > 0 {
		timeout = 3*elapsed(a.probes[0].trial) + 5*time.Second // one that is this much slower cannot win
	}
	trial, ok := a.clock.run(a.program.job(p.edits, timeout, true), "search", 1)
	if !ok {
		return nil
	}
	p.candidate = &candidate{trial: trial}
	if trial.Status == results.OK {
		p.log, a.clock.err = a.program.logOf(p.edits)
		p.usable, p.figures = p.log != nil, figuresOf(trial)
	}
	a.probes = append(a.probes, p)
	tried := p.tried()
	outcome := "rejected: " + tried.Error
	if p.usable {
		outcome = wallTime.Format(p.figures[wallTime]) + ", " + gcTime.Format(float64(tried.PauseNs)) + " in pauses"
	}
	a.clock.observer.Note(fmt.Sprintf("Run %d, %s: %s", len(a.probes), tried.Changes, outcome))
	return p
}

func (p *probe) tried() Tried {
	var flags []string
	for _, change := range asEdited(nil, p.edits) {
		flags = append(flags, change.title())
	}
	t := Tried{Changes: cmp.Or(strings.Join(flags, " "), "the start"), Status: p.trial.Status, Error: p.trial.Error}
	if p.usable {
		t.WallNs, t.PauseNs = p.trial.WallNs, p.trial.GC.PauseTotalNs
	}
	return t
}

// affords reports whether one more probe leaves time to confirm.
func (a *Application) affords() bool {
	return a.clock.left() >= (1+2*fewestRounds)*elapsed(a.probes[0].trial)*11/10
}

// tune probes under each collector, and confirms the best run.
func (a *Application) tune(r *Result, first fit) error {
	base, err := newReplay(a.ctx, a.Request, first)
	if err == nil {
		err = base.begin()
	}
	if err != nil {
		return err
	}
	a.explore(a.probes[0], first)
	for _, name := range a.collectors {
		if name != first.flags.Collector && a.affords() {
			r.Notes = append(r.Notes, a.tryCollector(name, first)...)
		}
	}
	winner := a.best(base)
	verdict, reason := a.confirm(r, base, winner)
	r.conclude(ChangeNothing, reason, base.search, nil)
	if err := base.answer(r, nil); err != nil {
		return err
	}
	r.Verdict = verdict
	if verdict == DoChange {
		a.adopt(r, winner)
	}
	r.sayFirst(base.brokenHeap(a.Request))
	if !a.program.command.IsJava() && r.Changed {
		r.Notes = append(r.Notes, "The runs had the changes in _JAVA_OPTIONS, which overrides the script's own flags.")
	}
	return nil
}

// explore runs what the logs so far make most promising, until they promise nothing more. When the
// likeliest lifetimes have nothing to offer, it asks the shortest and the longest.
func (a *Application) explore(origin *probe, first fit) {
	fits := []fit{first}
	for probes := 0; probes < mostProbes && a.affords(); probes++ {
		var next *probe
		for _, scenario := range []hotspot.Scenario{hotspot.Likeliest, hotspot.ShortestLives, hotspot.LongestLives} {
			if next == nil {
				next = a.propose(origin, fits, scenario)
			}
		}
		if next == nil || a.try(next) == nil {
			return
		}
		next.settings = next.predicted.settings
		if other, err := next.fit(a.JDK); err == nil && other.grounds.Doubt == "" {
			fits = append(fits, other)
		}
	}
}

func (p *probe) fit(jdk int) (fit, error) {
	if p.log == nil {
		return fit{}, errors.New(p.trial.Error)
	}
	model, err := hotspot.Fit(p.log, jdk)
	if err != nil {
		return fit{}, err
	}
	given, err := hotspot.ReadFlags(hotspot.JoinFlags(p.words), model.JDK())
	if err != nil {
		return fit{}, err
	}
	other, err := newFit(model, given)
	other.flags.Words = given.Words
	return other, err
}

// propose returns the probe that a scenario makes most promising, or nil if none would beat the runs so far.
func (a *Application) propose(origin *probe, fits []fit, scenario hotspot.Scenario) *probe {
	p, err := newReplay(a.ctx, a.Request, fits...)
	if err != nil {
		return nil
	}
	earlier := a.probes[slices.Index(a.probes, origin):]
	p.scenario, p.bold, p.goal.perChange = scenario, true, promisedGain
	p.accepts = func(v settings.Values, edits []hotspot.Edit) bool {
		failed := func(e *probe) bool { return !e.usable && keyOf(e.settings) == keyOf(v) }
		return a.program.command.CanApply(edits) && !slices.ContainsFunc(earlier, failed)
	}
	if p.begin() != nil || !p.start.usable {
		return nil
	}
	winner, wanted := p.best(), promisedGain
	if scenario != hotspot.Likeliest {
		wanted = predictedGain
	}
	for _, e := range earlier {
		c := p.evaluate(e.settings, 0)
		rival := c != nil && c.usable && c.excess <= winner.excess
		if rival && p.goal.of(winner.figures) >= (1-wanted)*p.goal.of(c.figures) {
			return nil
		}
	}
	words, edits, _ := p.rewrite(winner.settings)
	return &probe{edits: slices.Concat(origin.edits, edits), words: words, search: p, predicted: winner}
}

// tryCollector runs the start's heap under another collector, and explores from there.
func (a *Application) tryCollector(name string, first fit) (notes []string) {
	v := settings.Values(first.flags.Settings).With(nil)
	shared := []settings.Group{settings.GroupHeap, settings.GroupGrowth, settings.GroupTLAB}
	for _, info := range settings.All() {
		if !slices.Contains(shared, info.Group) && a.program.command.IsJava() {
			delete(v, info.Name)
		}
	}
	words, edits, err := first.model.Rewrite(first.flags, hotspot.FlagSet{Collector: name, Settings: v})
	if err != nil {
		return []string{sentence(name + " was not tried: " + err.Error())}
	}
	edits[0].Remove = append(edits[0].Remove, a.probes[0].collectorFlag()...)
	if origin := a.try(&probe{edits: edits, words: words}); origin != nil {
		origin.settings = v
		if other, err := origin.fit(a.JDK); err == nil {
			origin.settings = other.flags.Settings
			a.explore(origin, other)
		}
	}
	return nil
}

// collectorFlag returns the flag that picks the probe's collector, if the user's flags leave it to the JVM.
func (p *probe) collectorFlag() []string {
	flags, _, _ := hotspot.FlagSet{Collector: p.log.Collector}.Args(0)
	return slices.DeleteFunc(flags, func(flag string) bool { return slices.Contains(p.words, flag) })
}

// best returns the simplest of the best runs. The program's own time is noisy and hardly follows the
// sizes, so it is taken as the median of all runs under a collector.
func (a *Application) best(base *replay) *probe {
	usable := slices.DeleteFunc(slices.Clone(a.probes), func(p *probe) bool { return !p.usable })
	mutated := map[string][]float64{}
	for _, p := range usable {
		mutated[p.log.Collector] = append(mutated[p.log.Collector], p.figures[wallTime]-p.figures[gcTime])
	}
	start := a.probes[0]
	for _, p := range usable {
		p.figures[wallTime] = sample.Median(mutated[p.log.Collector]).Value + p.figures[gcTime]
		p.weigh(base.limits, start.figures, 1)
	}
	score := func(p *probe) float64 {
		switch {
		case !a.goal.is(throughput) || a.program.timed():
			return a.goal.of(p.figures)
		case p.log.Collector != start.log.Collector: // a large step, which must gain more than the noise
			return p.figures[wallTime] * (1 + throughput.share)
		}
		return p.figures[wallTime]
	}
	best := slices.MinFunc(usable, func(x, y *probe) int {
		return cmp.Or(cmp.Compare(x.excess, y.excess), cmp.Compare(score(x), score(y)))
	})
	if best.excess > 0 || start.excess == 0 && score(start)-score(best) < a.goal.enough(start.figures) {
		return start
	}
	usable = slices.DeleteFunc(usable, func(p *probe) bool {
		return p == start || p.excess > 0 || score(p) > score(best)+a.goal.tolerance(best.figures)
	})
	if len(usable) == 0 {
		return start
	}
	return slices.MinFunc(usable, func(x, y *probe) int { return len(x.edits) - len(y.edits) })
}

// confirm runs a winner and the start by turns.
func (a *Application) confirm(r *Result, base *replay, winner *probe) (Verdict, string) {
	start := a.probes[0]
	needed := (elapsed(start.trial) * (2 + 2*fewestRounds) * 3 / 2).Round(time.Second)
	switch {
	case len(a.probes) == 1 && !a.affords():
		return CannotDecide, fmt.Sprint("the budget leaves no time to try other flags: give at least ", needed)
	case winner == start && start.excess > 0:
		return ChangeNothing, "no flags were found that keep within the limits"
	case len(a.probes) == 1:
		return ChangeNothing, "the model of its log finds no flags that are worth a run"
	case winner == start:
		return ChangeNothing, "none of the flags that were tried gains enough to be worth a change"
	}
	judge := newSearch(a.goal, base.limits, base.space, nil)
	judge.start = start.candidate
	timeout := 3*elapsed(start.trial) + 5*time.Second
	d := &duel{search: judge, clock: a.clock, winner: winner.candidate, name: winner.tried().Changes,
		jobs:        [][2]runner.Job{{a.program.job(nil, timeout, false), a.program.job(winner.edits, timeout, false)}},
		usualRounds: fewestRounds, mostRounds: mostAppRounds, earlyAlpha: apartAlpha, drifts: true,
		changesCollector: winner.log.Collector != start.log.Collector && !a.program.timed()}
	a.clock.observer.Note("Confirming " + d.name + " against the start, by turns.")
	doubt := d.run(1)
	r.Confirmations = d.confirmations
	switch {
	case doubt == "":
		d.name = "this"
		return DoChange, d.gain()
	case d.hurried:
		return CannotDecide, fmt.Sprint(doubt, ": give at least ", max(needed, a.Budget*3/2))
	}
	return ChangeNothing, doubt
}

// adopt makes a confirmed probe the advice.
func (a *Application) adopt(r *Result, winner *probe) {
	r.Changed, r.Collector, r.Settings = true, winner.log.Collector, winner.settings
	r.JVMFlags = hotspot.JoinFlags(winner.words)
	var explained []Change
	if p := winner.search; p != nil {
		explained = p.explain(winner.predicted)
		r.After = p.prediction(winner.settings)
	}
	r.Changes = asEdited(explained, winner.edits)
}

func (a *Application) page(r *Result) page.Page {
	runs := page.Table{Columns: []string{"Changes", wallTime.Label, gcTime.Label, "predicted", p99.Label, "Note"}}
	var all []*candidate
	for _, p := range a.probes {
		tried := p.tried()
		row := []page.Cell{page.Word(tried.Changes), {}, {}, {}, {}, page.Word(tried.Error)}
		if p.usable {
			row[1], row[2] = wallTime.unit().Cell(float64(tried.WallNs)), gcTime.unit().Cell(float64(tried.PauseNs))
			row[4] = p99.unit().Cell(p.figures[p99])
			all = append(all, p.candidate)
		}
		if p.predicted != nil {
			row[3] = gcTime.unit().Cell(p.predicted.figures[gcTime])
		}
		r.Tried, runs.Rows = append(r.Tried, tried), append(runs.Rows, row)
	}
	// Runs outrank the log's rules of thumb, so those remedies show only if nothing else was run.
	diagnosed := *r
	diagnosed.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f hotspot.Finding) bool {
		return !f.BeyondFlags && len(a.probes) > 1
	})
	shown := logPage(a.probes[0].log, &diagnosed, append(r.freshTrials(),
		page.Section{Title: "The search, a run each", Folded: true, Blocks: []page.Block{runs}},
		page.Section{Title: "The heap's size", Blocks: []page.Block{heapChart(all)}})...)
	shown.Title = "Tuning an application for " + r.Goal
	shown.Subtitle = fmt.Sprintf("%d runs in %v", r.Runs, a.clock.spent.Round(time.Second))
	return shown
}
