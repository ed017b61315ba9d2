package tune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const (
	// A trial with fewer collections says too little about survival.
	fewestCollections = 3
	// Old must keep this multiple of the live data, so that a workload that grows a little still fits.
	headroom = 1.5
	// A candidate must keep this far inside a limit, so that it holds on fresh trials and on a JVM.
	margin = 0.8
)

// A candidate is settings that have had their trial.
type candidate struct {
	settings settings.Values
	trial    results.Trial
	// usable is false for a trial that failed or was too short to judge. The rest is then zero.
	usable bool
	figures
	// excess sums the shares by which it oversteps limits, and overstep names one of them.
	excess   float64
	overstep string
	// aside says why it cannot win whatever its figures, or is "".
	aside string
}

func (s *search) add(v settings.Values, trial results.Trial) *candidate {
	c := &candidate{settings: v, trial: trial}
	c.usable = trial.Status == results.OK && (s.Goal == Contention || trial.GC.Pauses >= fewestCollections)
	s.tried, s.known[keyOf(v)] = append(s.tried, c), c
	s.judge()
	return c
}

// judge prices every candidate again, by all the trials so far.
func (s *search) judge() {
	var trials []results.Trial
	for _, c := range s.usable() {
		trials = append(trials, c.trial)
	}
	s.prices = fitPrices(trials)
	for _, c := range s.usable() { // the start comes first
		c.figures = s.prices.apply(c.trial)
		start := s.tried[0]
		if c == start {
			c.weigh(s.Limits, c.figures, 1)
			continue
		}
		c.weigh(s.aim, start.figures, 1/margin)
		if old, wanted := oldBytes(c.trial), headroom*s.prices.live; old < min(wanted, oldBytes(start.trial)) {
			c.excess, c.overstep = c.excess+wanted/old-1, "too little room in old"
		}
	}
}

// weigh holds a candidate's figures, scaled by caution, against the limits.
func (c *candidate) weigh(limits Limits, start figures, caution float64) {
	c.excess, c.overstep = 0, ""
	for _, l := range limits.list() {
		if l.soft {
			l.most = max(l.most, l.of(start)*caution)
		}
		if figure := l.of(c.figures); figure*caution > l.most {
			c.excess += figure*caution/l.most - 1
			c.overstep = fmt.Sprintf("%s at %s", l.label, l.unit.Format(figure))
		}
	}
}

func (s *search) usable() []*candidate {
	return slices.DeleteFunc(slices.Clone(s.tried), func(c *candidate) bool { return !c.usable })
}

// behind reports whether a is clearly worse than b.
func (s *search) behind(a, b *candidate) bool {
	switch {
	case !a.usable || a.aside != "":
		return true
	case a.excess != b.excess:
		return a.excess > b.excess*1.05
	}
	return s.Goal.of(a.figures) > s.Goal.of(b.figures)+s.Goal.tolerance(b.figures)
}

// front returns the candidates that are as good as the best.
func (s *search) front() []*candidate {
	all := slices.DeleteFunc(s.usable(), func(c *candidate) bool { return c.aside != "" })
	best := slices.MinFunc(all, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.excess, b.excess), cmp.Compare(s.Goal.of(a.figures), s.Goal.of(b.figures)))
	})
	return slices.DeleteFunc(all, func(c *candidate) bool { return s.behind(c, best) })
}

func (s *search) cheaper(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.excess, b.excess), cmp.Compare(s.Goal.price(a.figures), s.Goal.price(b.figures)))
}

func (s *search) leader() *candidate { return slices.MinFunc(s.front(), s.cheaper) }

func (s *search) simplest() *candidate {
	return slices.MinFunc(s.front(), func(a, b *candidate) int {
		return cmp.Or(len(s.space.changes(a.settings))-len(s.space.changes(b.settings)), s.cheaper(a, b))
	})
}

// objection returns why the winner is not worth confirming, or "".
func (s *search) objection(winner *candidate) string {
	switch gain := s.Goal.of(s.start.figures) - s.Goal.of(winner.figures); {
	case !s.start.usable:
		return fmt.Sprintf("the work causes only %d collections, too few to tune by: lengthen it with --param, or lower --young", s.start.trial.GC.Pauses)
	case winner == s.start && s.cut && len(s.tried) <= len(s.space.knobs):
		return fmt.Sprintf("the budget ran out after %d other settings, too few to judge by: give at least %v", len(s.tried)-1, s.needed())
	case winner.excess > 0:
		return fmt.Sprintf("none of the %d settings tried keeps safely within the limits; the nearest is %s, with %s", len(s.tried), s.describe(winner), winner.overstep)
	case s.start.excess == 0 && gain < s.Goal.worthwhile(s.start.figures):
		return fmt.Sprintf("none of the %d other settings tried gains enough to be worth a change", len(s.tried)-1) + s.nearMiss()
	}
	return ""
}

// nearMiss names the candidate that would have been worth a change but for a limit, if any.
func (s *search) nearMiss() string {
	best := slices.MinFunc(s.usable(), func(a, b *candidate) int { return cmp.Compare(s.Goal.of(a.figures), s.Goal.of(b.figures)) })
	if best.excess == 0 || s.Goal.of(s.start.figures)-s.Goal.of(best.figures) < s.Goal.worthwhile(s.start.figures) {
		return ""
	}
	return fmt.Sprintf(" within the limits; %s would, with %s", s.describe(best), best.overstep)
}
