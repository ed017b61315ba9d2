package tune

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

type search struct {
	*Tuner
	*clock
	start  *candidate
	tried  []*candidate
	known  map[string]*candidate // nil for settings that cannot run
	prices prices
	// aim is the limits on priced figures, which tighten if measured ones prove higher.
	aim Limits
	// jvmTrial is how long the start takes on the real JVM, if that is to confirm.
	jvmTrial time.Duration
	// cut is set once a trial was left out for lack of time.
	cut       bool
	survivors survivorMap
	buffers   bufferMap
}

// begin runs the start, on each engine, so that what cannot work fails at once.
func (s *search) begin() error {
	for _, engine := range s.engines() {
		trial, ok := s.clock.run("search", s.config(engine, s.Start.Settings), 1, 0)
		switch {
		case s.err != nil:
			return s.err
		case !ok:
			return fmt.Errorf("the budget of %v ran out in the first trial on %s: raise --budget, or shorten the work with --param", s.Budget, engine)
		case trial.Status != results.OK:
			return fmt.Errorf("the starting point ends in %s on %s: %s", trial.Status, engine, trial.Error)
		case engine == results.EngineHotSpot:
			s.jvmTrial = elapsed(trial)
		default:
			s.start = s.add(s.Start.Settings, trial)
		}
	}
	return nil
}

func (s *search) engines() []results.Engine {
	return slices.Compact([]results.Engine{results.EngineHeaplab, s.Start.Engine})
}

// run returns the simplest of the best candidates. The maps come after a first answer, so that a
// small budget goes where it counts. The survivor map is also a search of two settings at once.
func (s *search) run() *candidate {
	if !s.start.usable {
		return s.start
	}
	s.descend()
	if best := s.simplify(); s.cut {
		return best
	}
	s.mapBuffers()
	before := s.leader()
	if s.mapSurvivors(); s.behind(before, s.leader()) {
		s.descend()
	}
	return s.simplify()
}

// descend moves each knob in turn until a whole pass gains nothing.
func (s *search) descend() {
	for {
		before, trials := s.leader(), s.trials
		for _, k := range s.space.knobs {
			if lead := s.leader(); k.ranged || !s.satisfied(lead) && s.matters(k, lead) {
				s.gallop(k, lead)
			}
		}
		if trials == s.trials || !s.behind(before, s.leader()) {
			return
		}
	}
}

// satisfied reports whether the little that is left of the goal's figure is not worth a trial.
func (s *search) satisfied(c *candidate) bool {
	left := s.Goal.of(c.figures)
	switch s.Goal {
	case Throughput:
		left -= s.prices.mutatorNs
	case Contention:
		left -= fewTrips(c.figures)
	}
	return c.excess == 0 && left <= s.Goal.tolerance(c.figures)
}

func (s *search) tunesGenerations() bool {
	return s.Goal != Contention || s.Limits.Pause != 0 || s.Limits.GCPercent != 0
}

// matters reports whether a knob can help, going by a candidate's counts.
func (s *search) matters(k *knob, c *candidate) bool {
	v, buffers := c.settings, c.trial.TLAB
	if k.Group != settings.GroupTLAB {
		if !s.tunesGenerations() {
			return false
		}
		switch k.Info {
		case settings.TargetSurvivorRatio.Info: // only if it lowered the threshold
			most := int(number(s.space.effective(v, settings.MaxTenuring.Info)))
			return slices.ContainsFunc(c.trial.Collections, func(gc results.Collection) bool { return isYoung(gc) && gc.Tenuring.Threshold < most })
		case settings.Pretenure.Info: // only objects that miss their TLAB are tested
			return settings.Pretenure.In(v) != 0 || buffers == nil || buffers.Refills == 0 || buffers.SlowAllocations > buffers.Refills/50
		}
		return true
	}
	if k.Info != settings.TLAB.Info && !settings.TLAB.In(v) {
		return false
	}
	// Waste shrinks Eden, and so adds collections.
	costNs := s.prices.tripNs*c.trips + c.waste*c.gcNs
	return s.Goal == Contention || s.Limits.WastePercent > 0 || s.Goal == Throughput && costNs > s.Goal.tolerance(c.figures)
}

// gallop climbs a knob's ladder from a candidate, then descends it, in lengthening strides that
// cross plateaus. A direction is dropped at the first clear loss.
func (s *search) gallop(k *knob, from *candidate) {
	at, near := s.position(k, from)
	var above, below []int64
	for _, n := range k.ladder {
		if n > at+near {
			above = append(above, n)
		} else if n < at-near {
			below = slices.Insert(below, 0, n)
		}
	}
	// No other move gains as much as often, so a short budget must not miss it.
	if k.Info == settings.Young.Info && s.Goal != Pause && len(above) > 0 {
		if c := s.try(s.space.move(from.settings, k, above[len(above)-1])); c == s.leader() && s.behind(from, c) {
			return
		}
	}
	for _, rungs := range [][]int64{above, below} {
		for stride := 1; len(rungs) > 0; stride *= 2 {
			i := min(stride, len(rungs)) - 1
			c := s.try(s.space.move(from.settings, k, rungs[i]))
			if rungs = rungs[i+1:]; c != nil && s.behind(c, s.leader()) {
				break
			}
		}
		if s.behind(from, s.leader()) {
			return
		}
	}
}

// position returns a knob's value in a candidate. For a derived value it goes by the trial, and
// also returns how far off that may be.
func (s *search) position(k *knob, c *candidate) (at, near int64) {
	switch t := c.trial; {
	case k.Info == settings.Young.Info && !k.Given(c.settings):
		at = t.Heap.TotalBytes - int64(oldBytes(t))
	case k.Info == settings.TLABSize.Info && (settings.ResizeTLAB.In(c.settings) || settings.TLABSize.In(c.settings) == 0) && t.TLAB != nil:
		at = t.TLAB.BufferBytes / max(1, t.TLAB.Refills)
	default:
		return number(s.space.effective(c.settings, k.Info)), 0
	}
	return at, at / 10
}

// simplify undoes changes one at a time for as long as that costs next to nothing.
func (s *search) simplify() *candidate {
	for {
		best := s.simplest()
		for _, info := range s.space.changes(best.settings) {
			if s.evaluate(s.space.undo(best.settings, info), 0); s.simplest() != best {
				break
			}
		}
		if s.simplest() == best {
			return best
		}
	}
}

// try is evaluate, with time left over for undoing a change or two.
func (s *search) try(v settings.Values) *candidate {
	return s.evaluate(v, time.Duration(min(2, max(0, len(s.space.changes(v))-1))))
}

// evaluate returns the candidate with these settings, or nil if they cannot run, or if there would
// be no time left for some spare trials and the confirmation.
func (s *search) evaluate(v settings.Values, spare time.Duration) *candidate {
	key := keyOf(v)
	if c, seen := s.known[key]; seen {
		return c
	}
	if !s.advisable(v) {
		s.known[key] = nil
		return nil
	}
	if !s.affords((1 + spare) * s.typical()) {
		return nil
	}
	// One that is this much slower cannot win.
	trial, ok := s.clock.run("search", s.config(results.EngineHeaplab, v), 1, 3*max(s.typical(), elapsed(s.start.trial))+time.Second)
	if !ok {
		return nil
	}
	return s.add(v, trial)
}

// advisable reports whether both heaplab and the JDK start with these settings.
func (s *search) advisable(v settings.Values) bool {
	_, _, err := s.jvmFlags(v)
	return err == nil && s.runnable(s.config(results.EngineHeaplab, v))
}

func (s *search) runnable(cfg results.Config) bool {
	_, err := harness.Check(cfg, s.options)
	return err == nil
}

func keyOf(v settings.Values) string { return strings.Join(v.Flags(), " ") }

// typical returns how long the next trial may be expected to take.
func (s *search) typical() time.Duration {
	var times []float64
	for _, c := range s.tried[max(0, len(s.tried)-5):] {
		times = append(times, float64(elapsed(c.trial)))
	}
	return time.Duration(sample.Median(times).Value)
}

func (s *search) affords(d time.Duration) bool {
	enough := s.left()-s.reserve() >= d
	s.cut = s.cut || !enough
	return enough
}

// decide returns the winner, its confirmations, and why it is not advised, or "". One that breaks
// a limit on fresh trials makes way for the next best.
func (s *search) decide() (winner *candidate, confirmations []Confirmation, reason string) {
	const attempts = 3
	winner = s.run()
	if reason = s.objection(winner); reason != "" {
		return winner, nil, reason
	}
	for attempt := 1; ; attempt++ {
		if confirmations, reason = s.confirm(winner, attempt); winner.aside == "" || attempt == attempts {
			return winner, confirmations, reason
		}
		s.judge()
		s.descend()
		next := s.simplify()
		if s.objection(next) != "" {
			return winner, confirmations, reason
		}
		winner = next
	}
}
