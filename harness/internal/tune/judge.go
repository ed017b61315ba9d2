package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

const (
	// A trial with fewer collections says too little about survival.
	fewestCollections = 3
	// If it can, a candidate keeps this far inside a limit, so that it holds on fresh trials and on a JVM.
	margin = 0.8
	// A figure that pays for a gain is worth a warning from this factor on.
	wellAbove = 1.25
)

// A candidate is settings that a source has measured.
type candidate struct {
	settings settings.Values
	trial    results.Trial
	// usable is false for a trial that failed or was too short to judge. The rest is then zero.
	usable  bool
	figures figures
	// excess sums the shares by which it oversteps limits, and overstep names one of them.
	excess   float64
	overstep string
	// harm is why the rule rejects it, and aside why else it cannot win whatever its figures.
	harm    jvmlog.Harm
	aside   string
	changes int // from the start
	// scenarios keeps its figures under each scenario that a replay has been asked for.
	scenarios map[hotspot.Scenario]figures
}

func (c *candidate) eligible() bool { return c.usable && c.harm == "" && c.aside == "" }

// add judges a candidate that has its trial. The first is the start.
func (s *search) add(c *candidate) *candidate {
	c.usable = c.trial.Status == results.OK && (s.goal.is(contention) || c.trial.GC.Pauses >= fewestCollections)
	changes := s.space.changes(c.settings)
	c.changes = len(changes)
	if slices.Contains(changes, settings.Heap.Info) && slices.Contains(changes, settings.InitialHeap.Info) {
		c.changes-- // the two go together
	}
	s.start = cmp.Or(s.start, c)
	s.tried = append(s.tried, c)
	s.known[keyOf(c.settings)] = c
	s.basis = s.source.price(s.usable())
	s.judge()
	if c != s.start && !s.behind(c, s.leader()) {
		c.aside = s.source.doubt(c)
	}
	return c
}

// judge holds every candidate against the limits and the rule.
func (s *search) judge() {
	s.space.rule.NeededOldBytes, s.space.rule.StartOldBytes = int64(s.basis.oldNeeded), int64(oldBytes(s.start.trial))
	for _, c := range s.usable() {
		if c == s.start {
			c.weigh(s.limits, c.figures, 1)
			continue
		}
		c.weigh(s.aim, s.start.figures, s.caution)
		c.harm = s.space.harm(c.settings, int64(oldBytes(c.trial)))
	}
}

// relax gives up the margin, where that alone stands between a gain and the user's limits.
func (s *search) relax() {
	s.caution = 1
	s.judge()
	for _, c := range s.usable() {
		if c != s.start && c.eligible() && c.excess == 0 {
			c.aside = s.source.doubt(c)
		}
	}
}

// weigh holds a candidate's figures, scaled by caution, against the limits.
func (c *candidate) weigh(limits []limit, start figures, caution float64) {
	c.excess, c.overstep = 0, ""
	for _, l := range limits {
		caution := caution
		if l.figure == waste { // a count, which repeats
			caution = 1
		}
		if l.soft {
			l.most = max(l.most, start[l.figure]*(1+l.slack)*caution)
		}
		value := c.figures[l.figure]
		if value*caution > l.most {
			c.excess += value*caution/l.most - 1
			c.overstep = jvmtext.OverLimit(l.move(value, l.most))
		}
	}
}

func (s *search) usable() []*candidate {
	return slices.DeleteFunc(slices.Clone(s.tried), func(c *candidate) bool { return !c.usable })
}

// behind reports whether a is clearly worse than b.
func (s *search) behind(a, b *candidate) bool {
	switch {
	case !a.eligible():
		return true
	case a.excess != b.excess:
		return a.excess > b.excess*1.05
	}
	return s.merit(a) > s.merit(b)+s.goal.tolerance(b.figures)
}

// merit is the goal's figure, with a charge for each change.
func (s *search) merit(c *candidate) float64 {
	return s.goal.of(c.figures) * math.Pow(1+s.goal.perChange, float64(c.changes))
}

func (s *search) byGoal(a, b *candidate) int {
	return cmp.Compare(s.merit(a), s.merit(b))
}

func (s *search) byPrice(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.excess, b.excess), cmp.Compare(a.figures[s.goal.price], b.figures[s.goal.price]))
}

// front returns the candidates that are as good as the best.
func (s *search) front() []*candidate {
	all := slices.DeleteFunc(s.usable(), func(c *candidate) bool { return !c.eligible() })
	if len(all) == 0 {
		return []*candidate{s.start}
	}
	best := slices.MinFunc(all, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.excess, b.excess), s.byGoal(a, b))
	})
	return slices.DeleteFunc(all, func(c *candidate) bool { return s.behind(c, best) })
}

func (s *search) leader() *candidate {
	if s.goal.perChange > 0 {
		return slices.MinFunc(s.front(), s.byGoal)
	}
	return slices.MinFunc(s.front(), s.byPrice)
}

func (s *search) simplest() *candidate {
	return slices.MinFunc(s.front(), func(a, b *candidate) int { return cmp.Or(a.changes-b.changes, s.byPrice(a, b)) })
}

// gains reports whether a candidate beats the start by enough to be worth a change.
func (s *search) gains(c *candidate) bool {
	return s.goal.of(s.start.figures)-s.goal.of(c.figures) >= s.goal.worthwhile(s.start.figures)
}

// objection returns why the winner is not worth advising, or "".
func (s *search) objection(winner *candidate) string {
	switch {
	case winner.excess > 0:
		return jvmtext.NoneWithinLimits(len(s.tried), s.describe(winner), winner.overstep)
	case winner != s.start && (s.start.excess > 0 || s.gains(winner)):
		return ""
	}
	// One that gains is named if a limit or a doubt stands in its way, but not if the rule does.
	gainers := slices.DeleteFunc(s.usable(), func(c *candidate) bool {
		return !s.gains(c) || c.harm != "" || c.aside == forTheMap || c.aside+c.overstep == ""
	})
	if len(gainers) == 0 {
		return jvmtext.NoneGains(len(s.tried)-1, "", "")
	}
	best := slices.MinFunc(gainers, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.excess, b.excess), s.byGoal(a, b))
	})
	return jvmtext.NoneGains(len(s.tried)-1, s.describe(best), sentence(cmp.Or(best.overstep, best.aside)))
}
