package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results/report/jvmtext"
	"github.com/heaplab/heaplab/results/report/tuning"
)

const (
	// usualRuns is the budget of a user who names none, in runs of the start.
	usualRuns = 60
	// Measured times resolve a gain of this share of the time in collection.
	measuredGain = 0.1
	// Confirmation may end after its fewest rounds only if the two sides do not overlap.
	mostAppRounds, apartAlpha = 12, 0.03
	// A run is expected to take this much longer than the last ones.
	durationMargin = 1.1
	// AllCollectors stands for every collector of everyCollector that the JDK has.
	AllCollectors = "all"
)

var everyCollector = []string{"serial", "parallel", "g1", "shenandoah", "zgc"}

// Experiment is what to run, beside the request.
type Experiment struct {
	launch.Program
	// Collectors are the others to try.
	Collectors []string
	// Timeout is how long a run may take before it counts as hung; 0 is no limit.
	Timeout time.Duration
	// UsualBudget shortens the budget to usualRuns.
	UsualBudget bool
	// Record, if it is set, runs the program once and writes its capture.
	Record func(ctx context.Context, l *launch.Launcher, p launch.Program, path string) error `json:"-"`
}

// Application is the source that runs the user's own program. Runs decide: a log only suggests which
// flags to run first. A run is dear and its time is noisy, so the search has steps of its own
// (application_search.go, footprint.go) over estimates from all the runs so far (application_estimates.go).
type Application struct {
	Request
	Experiment
	goal   goal
	limits []limit

	clock    *clock
	launcher *launch.Launcher
	// launch makes a run. A test puts a model of a JVM in its place.
	launch func(context.Context, launch.Program, launch.Options) (launch.Outcome, error)
	subject
	rule hotspot.Rule
	// lanes has one for each collector, and points all the flags that were run. The start's come first.
	lanes  []*lane
	points []*point
	tried  []tuning.Run
	// onCurves remembers the points that the search for footprint has considered.
	onCurves map[curvePlace]*point
	// blocked is set once the command has kept flags from its JVM, which ends the search.
	blocked error
	// tooSlow counts the winners whose CPU time was over the limit in fresh runs.
	tooSlow int
	notes   []string
}

// NewApplication checks a request to tune a program. Its errors are the user's to fix.
func NewApplication(r Request, e Experiment) (*Application, error) {
	goal, limits, err := r.aims()
	if err != nil {
		return nil, err
	}
	for _, name := range e.Collectors {
		if _, _, err := (hotspot.FlagSet{Collector: name}).Args(r.JDK); err != nil && name != AllCollectors {
			return nil, fmt.Errorf("--collectors: %w", err)
		}
	}
	if _, err := r.pinned(); err != nil {
		return nil, err
	}
	if e.Timeout < 0 {
		return nil, errors.New("--timeout must be positive, such as 5m")
	}
	a := &Application{Request: r, Experiment: e, goal: goal.forRuns(), limits: limits,
		onCurves: map[curvePlace]*point{}}
	switch {
	case goal.is(throughput):
		a.goal.figure, a.goal.share = gcTime, measuredGain
	case goal.is(footprint): // the limit on CPU time takes the place of the default one on GC time
		a.limits = slices.DeleteFunc(limits, func(l limit) bool { return l.soft })
	}
	return a, nil
}

// Identity is equal for requests that make the same search.
func (a *Application) Identity() []any { return []any{a.Request, a.Experiment} }

// Run searches and confirms.
func (a *Application) Run(ctx context.Context, folder Folder, observer runner.Observer) (*Result, error) {
	launcher, err := launch.Open()
	if err != nil {
		return nil, err
	}
	defer launcher.Close()
	a.launcher, a.launch = launcher, launcher.Run
	return a.tune(ctx, folder, observer)
}

func (a *Application) tune(ctx context.Context, folder Folder, observer runner.Observer) (*Result, error) {
	a.clock = newClock(ctx, folder, a.Budget, observer)
	defer a.clock.stop()
	if err := a.begin(); err != nil {
		return nil, err
	}
	start := a.points[0]
	r := &Result{Goal: a.goal.name, JDK: a.jvm.Release, Findings: a.log.Findings}
	winner := a.decide(r)
	if err := cmp.Or(a.clock.err, ctx.Err()); err != nil {
		return nil, err
	}
	r.Changed = r.Verdict == DoChange
	advised := start
	if r.Changed {
		advised, r.Changes, r.After = winner, a.changes(winner), winner.counted()
		if pauses := winner.trial.GC.Pauses; pauses < fewestCollections {
			r.Warnings = append(r.Warnings, tuning.FewCollections(pauses))
		}
		if a.inherit {
			a.notes = append(a.notes, tuning.ThroughEnvironment)
		}
	} else {
		r.sayFirst(brokenLimits(a.limits, start.figures))
	}
	r.Collector, r.Settings, r.JVMFlags = advised.lane.name, advised.settings, hotspot.JoinFlags(advised.words)
	if a.goal.is(footprint) {
		r.Container = advised.container()
		r.Reason += " " + r.Container.String()
		if roomy := a.roomyCPU(); roomy < 1 {
			a.notes = append(a.notes, tuning.RoomyHeap(start.collector, roomy))
		}
	}
	r.Runs, r.Tried, r.Notes, r.Before = a.clock.trials, a.tried, a.notes, start.counted()
	a.clock.record(r)
	r.Page = a.page(r, winner)
	return r, nil
}

// begin runs the program as the user gave it, and lays out what may be tried.
func (a *Application) begin() error {
	start, err := a.identify()
	if err != nil {
		return err
	}
	if a.UsualBudget {
		a.clock.available = min(a.clock.available, max(time.Minute, usualRuns*a.duration(start)))
	}
	if a.goal.is(footprint) && start.runs[0].PeakRSSBytes == nil {
		return errors.New("--goal footprint needs the JVM's resident size, which cannot be measured here")
	}
	a.rule = hotspot.Rule{Start: a.flags, Evidence: hotspot.FromRuns, OutsideBytes: start.outsideHeap(),
		MemoryBytes: cmp.Or(a.Limits.MemoryBytes, hotspot.MemoryOf(a.log, a.flags))}
	isMemory := func(l limit) bool { return l.figure == resident }
	if a.Limits.MemoryBytes > 0 && !slices.ContainsFunc(a.limits, isMemory) {
		a.limits = append(a.limits, limit{figure: resident, most: float64(a.Limits.MemoryBytes)})
	}
	for _, name := range a.collectorsToTry() {
		l, err := a.newLane(name)
		if err != nil {
			return runner.Refusal{Err: err}
		}
		a.lanes = append(a.lanes, l)
	}
	start.lane = a.lanes[0]
	a.lanes[0].known[keyOf(start.settings)] = &start.candidate
	a.estimate()
	return nil
}

// collectorsToTry returns the start's collector, and then the others.
func (a *Application) collectorsToTry() []string {
	names, available := []string{a.flags.Collector}, a.jvm.Collectors()
	asked := a.Collectors
	if len(asked) == 0 && a.goal.is(footprint) {
		asked = everyCollector[:3] // the concurrent ones need spare memory by design
	}
	for _, name := range asked {
		if name != AllCollectors {
			names = append(names, name)
			continue
		}
		for _, name := range everyCollector {
			if slices.Contains(available, name) {
				names = append(names, name)
			}
		}
	}
	var distinct []string
	for _, name := range names {
		if !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

// decide gives the result its verdict, and returns the best candidate, or nil. One that fresh runs reject
// makes way for the next best, while there is time.
func (a *Application) decide(r *Result) (winner *point) {
	start := a.points[0]
	if len(a.lanes) == 1 && a.leavesNothing(start) {
		r.Verdict, r.Reason = ChangeNothing, tuning.NothingToGain(start.figures[gcShare])
		return nil
	}
	for attempt := 1; ; attempt++ {
		if a.goal.is(footprint) {
			a.searchFootprint()
		} else if attempt == 1 {
			a.searchTime()
		}
		next := a.winner()
		if a.blocked != nil {
			r.Verdict, r.Reason = CannotDecide, tuning.NotDelivered(a.blocked)
			return nil
		}
		if next == nil {
			break
		}
		winner = next
		ruling := a.confirm(winner, attempt)
		r.Verdict, r.Reason, r.Confirmations = verdictOf(ruling), ruling.String(), ruling.Confirmations
		if r.Verdict != ChangeNothing {
			break
		}
		if a.clock.left() < roundsToRule*a.round() {
			if ruling.Outcome == tuning.OverLimit && a.winner() != nil {
				r.Verdict, r.Reason = CannotDecide, r.Reason+" "+tuning.NoTimeForAnother(a.winner().name(), a.needed())
			}
			break
		}
	}
	if winner == nil {
		r.Verdict, r.Reason = a.noWinner()
	}
	return winner
}

// leavesNothing reports whether a point is within the limits, and costs so little that no flags can gain.
func (a *Application) leavesNothing(p *point) bool {
	switch {
	case p.excess > 0 || a.goal.is(footprint):
		return false
	case a.goal.is(throughput):
		return !p.cost.Matters()
	}
	return p.figures[a.goal.figure] <= a.goal.least(p.figures)
}

func (a *Application) noWinner() (Verdict, string) {
	const fewestTried = 4
	switch tried := len(a.points) - 1; {
	case tried < fewestTried && !a.affords():
		return CannotDecide, tuning.TooFewTried(tried, a.needed())
	case a.points[0].excess > 0:
		return ChangeNothing, tuning.NoneWithinLimits(tried)
	default:
		return ChangeNothing, tuning.NoneGains(tried)
	}
}

// winner returns the best point, if it is worth confirming.
func (a *Application) winner() *point {
	ranked := a.ranked()
	start, best := a.points[0], ranked[0]
	if len(best.runs) == 1 && len(ranked) > 1 { // the budget ended before it could show that it was not just lucky
		if next := ranked[1]; next != start && len(next.runs) > 1 && next.excess == 0 && next.aside == "" && next.usable {
			best = next
		}
	}
	gain := a.goal.of(start.figures) - a.goal.of(best.figures)
	switch {
	case best == start || best.excess > 0 || best.aside != "":
		return nil
	case start.excess > 0, a.decisive(best) != a.goal.figure, gain >= a.goal.enough(start.figures):
		return best
	}
	return nil
}

// decisive returns the figure on which a point stands or falls. Pauses show a gain in throughput far more
// clearly than the whole time does, but not where work may have moved out of them.
func (a *Application) decisive(p *point) *figure {
	if a.goal.is(throughput) && (p.lane != a.lanes[0] || hotspot.MovesConcurrently(p.lane.name)) {
		return a.wholeTime()
	}
	return a.goal.figure
}

// wholeTime is the time that throughput makes least. A run that lasts a set time can only take less CPU.
func (a *Application) wholeTime() *figure {
	if a.RunFor > 0 {
		return cpuTime
	}
	return wallTime
}

// confirm runs a winner and the start by turns. The runs then add to what is known of both.
func (a *Application) confirm(winner *point, attempt int) tuning.Ruling {
	start := a.points[0]
	c := &confirmer{clock: a.clock, goal: a.goal, limits: a.limits, name: winner.name(), paired: true,
		decisive: a.decisive(winner), enough: a.goal.enough(start.figures),
		jobs:        [][2]runner.Job{{a.job(start), a.job(winner)}},
		usualRounds: fewestRounds, mostRounds: mostAppRounds, earlyAlpha: apartAlpha}
	if c.decisive == gcTime {
		c.prices = winner.lane.prices
	}
	if c.decisive != a.goal.figure {
		c.enough = throughput.share * start.figures[c.decisive] / 2
	}
	if a.goal.is(footprint) {
		c.cpuFactor, c.mostRounds = a.allowedCPU(), mostAppRounds/2 // so that a larger heap can be tried next
	}
	a.clock.observer.Note(tuning.Confirming(c.name))
	ruling := c.run(attempt)
	ruling.Needed = a.needed()
	start.add(c.trials[0][0]...)
	winner.add(c.trials[0][1]...)
	if verdictOf(ruling) == ChangeNothing {
		winner.aside = tuning.NotConfirmed
	}
	if f := ruling.Broken; f.Relative {
		a.tooSlow++
	}
	a.estimate()
	return ruling
}

// duration returns how long another run of a point may be expected to take.
func (a *Application) duration(p *point) time.Duration {
	var times []float64
	for _, run := range p.runs {
		times = append(times, float64(elapsed(run)))
	}
	return time.Duration(sample.Median(times).Value * durationMargin)
}

// round returns how long a round of confirmation would take, also if the machine has lately slowed.
func (a *Application) round() time.Duration {
	const recent = 3
	usual := a.duration(a.points[0]) + a.duration(a.ranked()[0])
	if len(a.tried) <= recent {
		return usual
	}
	fastest := slices.MinFunc(a.tried[len(a.tried)-recent:], func(x, y tuning.Run) int { return cmp.Compare(x.WallNs, y.WallNs) })
	return max(usual, 2*time.Duration(float64(fastest.WallNs)*durationMargin))
}

// affords reports whether one more run leaves a third of the budget to confirm with. The first candidate
// is run whatever that leaves.
func (a *Application) affords() bool {
	round := a.round()
	if len(a.points) == 1 {
		return a.clock.left() >= round/2
	}
	rounds := min(max(a.clock.available/3/round, fewestRounds), mostAppRounds)
	return a.clock.left() >= rounds*round+round/2
}

// needed returns a budget that allows a fair search.
func (a *Application) needed() time.Duration {
	const runs = 24
	return max(runs*a.duration(a.points[0]), a.Budget*3/2).Round(time.Second)
}

// changes explains a winner's flags.
func (a *Application) changes(winner *point) []Change {
	changes := asEdited(winner.lane.explain(&winner.candidate), winner.edits)
	for i, c := range changes {
		if !jvmtext.Explains(c.Setting) && !c.Drop {
			changes[i].Why, changes[i].Reason = tuning.WhyByRuns, tuning.WhyByRuns
		}
	}
	return changes
}

func (a *Application) page(r *Result, winner *point) page.Page {
	start := a.points[0]
	described := func(p *point) tuning.Run {
		run := p.summary()
		if p == start {
			run.Note = "start"
		} else if p == winner && r.Changed {
			run.Note = tuning.BestName(true)
		}
		return run
	}
	search := tuning.Search{Start: described(start), Advised: r.Changed, Footprint: a.goal.is(footprint)}
	if winner != nil {
		search.Best = new(described(winner))
	}
	ranked := a.ranked()
	if r.Changed { // whatever the fresh runs did to the estimates
		ranked = append([]*point{winner}, slices.DeleteFunc(ranked, func(p *point) bool { return p == winner })...)
	}
	for _, p := range ranked {
		search.Points = append(search.Points, described(p))
	}
	for _, l := range a.lanes {
		if i := slices.IndexFunc(ranked, func(p *point) bool { return p.lane == l }); i >= 0 && len(a.lanes) > 1 {
			r.Collectors = append(r.Collectors, search.Points[i])
		}
	}
	// Runs outrank the log's rules of thumb, so those remedies show only if nothing else was run.
	diagnosed := *r
	diagnosed.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f hotspot.Finding) bool {
		return !f.BeyondFlags && len(a.points) > 1
	})
	shown := logPage(a.log, &diagnosed, append(r.freshTrials(), search.Sections(r.Collectors)...)...)
	shown.Title, shown.Subtitle = tuning.ProgramTitle(r.Goal, r.Runs, a.clock.spent)
	return shown
}
