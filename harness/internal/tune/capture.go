package tune

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// Capture is the source that replays a captured program. Its counts are the program's, but its times are
// not: a replay does none of the program's computing. So counts alone decide, and the whole budget goes to
// the search.
type Capture struct {
	*Trials
	liveBytes float64
}

// leastPause is what throughput comes to when only the collector's share of the time is known.
var leastPause = goal{name: throughput.name, figure: gcTime, share: 0.1, perChange: 0.02, price: gcTime}

// NewCapture is NewTrials for a workload that is a capture.
func NewCapture(r Request, start results.Config, unmodelled []string, options harness.Options) (*Capture, error) {
	start, err := harness.Check(start, options)
	if err != nil {
		return nil, err
	}
	program, err := engine.Prepare(start, engine.Options(options))
	if err != nil {
		return nil, err
	}
	r.JDK = cmp.Or(r.JDK, settings.JDK.Or(start.Settings, engine.CapturedJDK(start, engine.Options(options))))
	t, err := NewTrials(r, start, unmodelled, options)
	if err != nil {
		return nil, err
	}
	if t.goal.is(contention) {
		return nil, errors.New("a capture does not say which thread made an object, so it cannot show contention: " +
			"tune the program itself, with its command after --")
	}
	if t.goal.is(throughput) {
		t.goal = leastPause
	}
	// For the same reason it says nothing of TLABs, nor of pretenuring, which only objects outside them meet.
	t.space.knobs = slices.DeleteFunc(t.space.knobs, func(k *knob) bool {
		return !k.ranged && (k.Group == settings.GroupTLAB || k.Group == settings.GroupPretenure)
	})
	c := &Capture{Trials: t, liveBytes: float64(program.Capture.MaxLiveBytes) * float64(start.Threads)}
	t.source = c
	return c, nil
}

// Run searches, keeping its trials in the folder.
func (c *Capture) Run(ctx context.Context, folder Folder, observer runner.Observer) (*Result, error) {
	c.clock = newClock(ctx, folder, c.Budget, observer)
	defer c.clock.stop()
	if err := c.begin(); err != nil {
		return nil, err
	}
	r := &Result{JDK: c.JDK, Workload: c.config.Workload}
	winner := c.decide(r)
	if c.clock.err != nil {
		return nil, c.clock.err
	}
	flags, dropped, err := c.jvmFlags(r.Settings)
	r.JVMFlags, r.Trials = hotspot.JoinFlags(flags), c.clock.trials
	c.clock.record(r)
	doubts := tuning.Doubts{JDK: c.JDK, Dropped: hotspot.JoinFlags(dropped), CutShort: c.cut}
	if !c.hasNamesake() {
		doubts.Foreign = r.Collector
	}
	r.Notes, r.Warnings = []string{tuning.CaptureNote}, doubts.Warnings()
	r.sayFirst(brokenLimits(c.limits, c.start.figures))
	r.Page = c.page(r, winner)
	return r, err
}

func (c *Capture) decide(r *Result) (winner *candidate) {
	if !c.start.usable {
		r.conclude(CannotDecide, tuning.ShortCapture(c.start.trial.GC.Pauses), c.search, nil)
		return c.start
	}
	winner = c.run([]*settings.Info{settings.Young.Info, settings.SurvivorRatio.Info},
		[]*settings.Info{settings.SurvivorRatio.Info, settings.TargetSurvivorRatio.Info})
	switch objection := c.objection(winner); {
	case objection == "":
		gain := tuning.CaptureGain{Change: c.describe(winner)}
		gain.Add(c.goal.Label, c.goal.unit(), c.start.figures[c.goal.figure], winner.figures[c.goal.figure])
		before, after := figuresOf(c.start.trial), figuresOf(winner.trial) // as counted, not as priced
		for _, f := range []*figure{youngGCs, oldGCs, promoted} {
			if f != c.goal.figure {
				gain.Add(f.Label, f.unit(), before[f], after[f])
			}
		}
		r.conclude(DoChange, gain.String(), c.search, winner)
	case winner == c.start && c.cut && len(c.tried) <= len(c.space.knobs):
		const fairSearch = 25 // trials
		r.conclude(CannotDecide, tuning.TooFewTried(len(c.tried)-1, (fairSearch*c.typical()).Round(time.Second)),
			c.search, winner)
	default:
		r.conclude(ChangeNothing, objection, c.search, winner)
	}
	return winner
}

func (c *Capture) measure(candidate *candidate, spare int) error {
	if err := c.check(candidate.settings); err != nil {
		return err
	}
	if c.clock.left() < time.Duration(1+spare)*c.typical() {
		return errNoTime
	}
	job := c.job(results.EngineHeaplab, candidate.settings)
	job.Timeout = 5*max(c.typical(), elapsed(c.start.trial)) + time.Second // it spends most of that collecting
	trial, ok := c.clock.run(job, "search", 1)
	if !ok {
		return errNoTime
	}
	candidate.trial = trial
	return nil
}

// price knows the live set, which trials could only bound.
func (c *Capture) price(usable []*candidate) basis {
	const headroom = 1.5
	b := c.Trials.price(usable)
	c.prices.live, b.oldNeeded = c.liveBytes, headroom*c.liveBytes
	if c.goal.is(throughput) {
		c.prices.fitToCPU(usable)
	}
	for _, candidate := range usable {
		candidate.figures = c.prices.apply(candidate.trial)
	}
	return b
}

// fitToCPU prices pauses by the CPU time that they took. No fresh trial checks the winner, so the prices
// must not depend on how busy the machine was: by the clock, waiting for a core passes for copying, and
// many small collections then look cheap.
func (p *prices) fitToCPU(usable []*candidate) {
	var totals observations
	var cpu, clock float64
	for _, c := range usable {
		gc := c.trial.GC
		totals.add(value(gc.PauseCPUNs), float64(gc.Pauses), value(gc.CopiedBytes), float64(gc.Full))
		cpu, clock = cpu+value(gc.PauseCPUNs), clock+float64(gc.PauseTotalNs)
	}
	if cpu == 0 {
		return
	}
	fitted := totals.fit(3)
	p.fixedNs, p.survivedNs, p.promotedNs = fitted[0], fitted[1], fitted[1]
	for kind := range p.pauseNs {
		p.pauseNs[kind] *= cpu / clock
	}
	if _, seen := p.pauseNs[results.Full]; seen {
		p.pauseNs[results.Full] = fitted[0] + fitted[1]*p.live + fitted[2]
	}
}
