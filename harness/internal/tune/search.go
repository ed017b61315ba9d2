package tune

import (
	"errors"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// A source is evidence of what settings do.
type source interface {
	// measure gives a candidate its trial. It fails if the settings cannot run, and with errNoTime if
	// the budget would not also cover so many spare trials.
	measure(c *candidate, spare int) error
	// price gives candidates their figures, by all that has been measured.
	price(usable []*candidate) basis
	// doubt says why a promising candidate may not be advised, or is "".
	doubt(c *candidate) string
}

const forTheMap = "only for the map"

var errNoTime = errors.New("the budget is spent")

// basis is what a source knows of the work, whatever the settings.
type basis struct {
	// mutatorNs is the part of the goal's time that no setting takes away, and tripNs the price of a
	// trip to the shared pointer.
	mutatorNs, tripNs float64
	// oldNeeded is the least that old may hold, so that a program that grows a little still fits.
	oldNeeded float64
}

type search struct {
	goal   goal
	limits []limit
	space  *space
	source source

	start *candidate
	tried []*candidate
	known map[string]*candidate // nil for settings that cannot run
	basis basis
	// aim is the limits on priced figures, which tighten if measured ones prove higher.
	aim []limit
	// caution scales a candidate's figures before they are held against the limits.
	caution float64
	// thorough is set for a source so cheap that no rung need be skipped.
	thorough bool
	// cut is set once a candidate was left out for lack of time.
	cut       bool
	survivors []*candidate // the grid of survivor ratio by threshold
}

func newSearch(g goal, limits []limit, space *space, source source) *search {
	return &search{goal: g, limits: limits, aim: slices.Clone(limits), space: space, source: source,
		caution: 1 / margin, known: map[string]*candidate{}}
}

// run returns the simplest of the best candidates. Each group of settings is also tried together,
// but after a first answer, so that a small budget goes where it counts.
func (s *search) run(groups ...[]*settings.Info) *candidate {
	s.descend()
	s.simplify()
	for _, group := range groups {
		if !s.tunesGenerations() {
			break
		}
		before := s.leader()
		s.cross(s.simplest().settings, group...)
		if s.behind(before, s.leader()) {
			s.descend()
		}
	}
	winner := s.mapSurvivors()
	if slices.ContainsFunc(s.limits, func(l limit) bool { return !l.soft }) && s.objection(winner) != "" {
		s.relax()
		winner = s.simplify()
	}
	return winner
}

// mapSurvivors ends a search with the grid that the report draws, which may still hold a winner.
func (s *search) mapSurvivors() *candidate {
	before, tried := s.leader(), len(s.tried)
	s.survivors = s.cross(s.simplify().settings, settings.SurvivorRatio.Info, settings.MaxTenuring.Info)
	if !s.tunesGenerations() {
		for _, c := range s.tried[tried:] {
			c.aside = forTheMap
		}
	}
	if s.behind(before, s.leader()) {
		s.descend()
	}
	return s.simplify()
}

// descend moves each knob in turn until a whole pass gains nothing.
func (s *search) descend() {
	for {
		before, tried := s.leader(), len(s.tried)
		for _, k := range s.space.knobs {
			lead := s.leader()
			if k.ranged || !s.satisfied(lead) && s.matters(k, lead) {
				s.gallop(k, lead)
			}
		}
		if tried == len(s.tried) || !s.behind(before, s.leader()) {
			return
		}
	}
}

// cross tries every combination of a few values of some settings, and returns those that ran.
func (s *search) cross(v settings.Values, group ...*settings.Info) (grid []*candidate) {
	if len(group) == 0 {
		return slices.DeleteFunc([]*candidate{s.try(v)}, func(c *candidate) bool { return c == nil })
	}
	grid = s.cross(v, group[1:]...) // the budget may end first, so the present value leads
	if k := s.space.knob(group[0]); k != nil {
		for _, n := range s.space.coarse(k, v) {
			grid = append(grid, s.cross(s.space.move(v, k, n), group[1:]...)...)
		}
	}
	return grid
}

// satisfied reports whether the little that is left of the goal's figure is not worth a trial.
func (s *search) satisfied(c *candidate) bool {
	left := s.goal.of(c.figures)
	switch {
	case s.goal.figure == wallTime:
		left -= s.basis.mutatorNs
	case s.goal.saturates:
		left -= s.goal.least(c.figures)
	}
	return c.excess == 0 && left <= s.goal.tolerance(c.figures)
}

func (s *search) limited(f *figure) bool {
	return slices.ContainsFunc(s.limits, func(l limit) bool { return l.figure == f })
}

func (s *search) tunesGenerations() bool {
	return !s.goal.is(contention) || s.limited(p99) || s.limited(gcShare)
}

// matters reports whether a knob can help, going by a candidate's counts.
func (s *search) matters(k *knob, c *candidate) bool {
	v, buffers := c.settings, c.trial.TLAB
	switch {
	case k.Group != settings.GroupTLAB && !s.tunesGenerations():
		return false
	case k.Info == settings.PauseGoal.Info:
		return k.Given(v) || s.goal.is(pause) || s.limited(p99)
	case k.Info == settings.Pretenure.Info: // only objects that miss their TLAB are tested
		return k.Given(v) || buffers == nil || buffers.Refills == 0 || buffers.SlowAllocations > buffers.Refills/50
	case k.Group != settings.GroupTLAB:
		return true
	case k.Info != settings.TLAB.Info && !settings.TLAB.In(v):
		return false
	}
	// Waste shrinks Eden, and so adds collections.
	costNs := s.basis.tripNs*c.figures[trips] + c.figures[waste]*c.figures[gcTime]
	return s.goal.is(contention) || s.limited(waste) || s.goal.is(throughput) && costNs > s.goal.tolerance(c.figures)
}

// gallop climbs a knob's ladder from a candidate, then descends it, in lengthening strides that
// cross plateaus. A direction is dropped at the first clear loss.
func (s *search) gallop(k *knob, from *candidate) {
	if k.Given(from.settings) {
		s.try(s.space.drop(from.settings, k.Info))
	}
	at, near := s.position(k.Info, from)
	var above, below []int64
	for _, n := range s.space.ladder(k, from.settings) {
		if n > at+near {
			above = append(above, n)
		} else if n < at-near {
			below = slices.Insert(below, 0, n)
		}
	}
	if s.thorough {
		for _, n := range append(above, below...) {
			s.try(s.space.move(from.settings, k, n))
		}
		return
	}
	// No other move gains as much as often, so a short budget must not miss it.
	isSize := k.Info == settings.Young.Info || k.Info == settings.Heap.Info || k.Info == settings.InitialHeap.Info
	if isSize && !s.goal.is(pause) && !s.goal.is(footprint) && len(above) > 0 {
		largest := s.try(s.space.move(from.settings, k, above[len(above)-1]))
		if largest == s.leader() && s.behind(from, largest) {
			return
		}
	}
	for _, rungs := range [][]int64{above, below} {
		for stride := 1; len(rungs) > 0; stride *= 2 {
			i := min(stride, len(rungs)) - 1
			c := s.try(s.space.move(from.settings, k, rungs[i]))
			if c != nil && s.behind(c, s.leader()) {
				break
			}
			rungs = rungs[i+1:]
		}
		if s.behind(from, s.leader()) {
			return
		}
	}
}

// position returns a setting's value in a candidate. For a derived value it goes by the trial, and
// also returns how far off that may be.
func (s *search) position(info *settings.Info, c *candidate) (at, near int64) {
	v, t := c.settings, c.trial
	fixedTLAB := !settings.ResizeTLAB.In(v) && settings.TLABSize.In(v) != 0
	switch {
	case info == settings.Young.Info && !info.Given(v):
		usualEden := t.AllocatedBytes / int64(1+c.figures[youngGCs]) // young may grow, or have no boundary to go by
		at = max(usualEden, youngBytes(t))
	case info == settings.InitialHeap.Info:
		return policy.HeapRange(v).Initial, 0
	case info == settings.TLABSize.Info && !fixedTLAB && t.TLAB != nil:
		at = t.TLAB.BufferBytes / max(1, t.TLAB.Refills)
	default:
		return s.space.at(v, info), 0
	}
	return at, at / 10
}

// simplify undoes changes one at a time for as long as that costs next to nothing.
func (s *search) simplify() *candidate {
	for {
		best := s.simplest()
		for _, info := range s.space.changes(best.settings) {
			s.evaluate(s.space.undo(best.settings, info), 0)
			if s.simplest() != best {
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
	return s.evaluate(v, min(2, max(0, len(s.space.changes(v))-1)))
}

// evaluate returns the candidate with these settings, or nil if the source cannot measure it.
func (s *search) evaluate(v settings.Values, spare int) *candidate {
	if c, seen := s.known[keyOf(v)]; seen || !s.space.permits(v) {
		return c
	}
	c := &candidate{settings: v}
	switch err := s.source.measure(c, spare); {
	case err == nil:
		return s.add(c)
	case errors.Is(err, errNoTime):
		s.cut = true
	default:
		s.known[keyOf(v)] = nil
	}
	return nil
}

func keyOf(v settings.Values) string { return strings.Join(v.Flags(), " ") }
