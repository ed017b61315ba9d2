package predict

import (
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// spaces is a heap of Eden, two survivor spaces and old.
type spaces struct {
	policy.Generations
	// At most one of these resizes it.
	sizer    *policy.SerialSizer
	adaptive *policy.Adaptive

	layout      policy.Layout
	oldCapacity int64
	guarantee   policy.Guarantee
	cycle       cycle
}

// cycle is a concurrent collection of old.
type cycle struct {
	running bool
	left    time.Duration
	// garbage is what it will find: the rest was alive when it began.
	garbage float64
}

func (r *replay) startCycle(live float64) cycle {
	return cycle{true, time.Duration(r.prices.cycleNs(live)), min(r.old, max(0, r.old+r.survivors-live))}
}

// ends lets the application run for a while, and reports whether the cycle ends in that time.
func (c *cycle) ends(r *replay, mutated time.Duration) bool {
	c.left -= mutated
	if !c.running || c.left > 0 {
		return false
	}
	c.running = false
	r.cycles++
	r.oldPause(r.prices.cyclePausesNs)
	return true
}

func newSpaces(p plan) (*spaces, error) {
	s := &spaces{guarantee: policy.NewGuarantee()}
	if p.Layout == family.FixedSpaces {
		sizer, err := policy.NewSerialSizer(p.values)
		s.sizer, s.Generations = &sizer, sizer.Generations
		return s, err
	}
	adaptive, err := policy.NewAdaptive(p.values)
	if err != nil {
		return nil, err
	}
	s.Generations = adaptive.Generations
	if settings.Adaptive.In(p.values) {
		s.adaptive = adaptive
	}
	return s, nil
}

// resumeSpaces returns the heap as it is when the log begins, by when it may have grown.
func resumeSpaces(r *replay) *spaces {
	s, _ := newSpaces(r.plan) // checked by planOf
	young, old := s.Young.Initial, s.Old.Initial
	if first := r.model.cohorts[0]; !r.model.stretch.FromStart {
		young = s.Young.Clamp(max(young, first.sizes.Young()))
		old = s.Old.Clamp(max(old, first.sizes.Old))
	}
	s.layout, s.oldCapacity = s.Divide(young, old).Layout(), old
	return s
}

func (s *spaces) eden(r *replay) float64 {
	// What a full collection could not move to old stays in Eden. GCHeapFreeLimit, 2%, is where a JVM gives up.
	eden := float64(s.layout.Eden)
	return max(eden-max(0, r.old-float64(s.Old.Max)), eden/50)
}

func (s *spaces) collect(r *replay, st step) {
	if s.cycle.ends(r, st.mutated) {
		r.old -= s.cycle.garbage
		s.oldCapacity = s.sizer.OldAfterSweep(int64(r.old), s.oldCapacity)
	}
	s.oldCapacity = s.OldToHold(int64(r.old), s.oldCapacity)
	before := s.oldCapacity
	used := int64(st.size()*r.scenario.pace + r.survivors)
	switch {
	case st.forced && st.at.full():
	case !s.guarantee.Holds(s.PromotionRoom(int64(r.old), before), used):
		if s.sizer != nil && s.Release < policy.JDK25 {
			s.guarantee.Record(0)
		}
	case s.collectYoung(r, st):
		return
	default:
		st.mutated = 0
	}
	s.collectFull(r, st, before)
}

// collectYoung reports whether that was enough.
func (s *spaces) collectYoung(r *replay, st step) bool {
	if s.adaptive != nil {
		r.threshold = s.adaptive.Threshold
	}
	e := r.evacuate(st.fresh, s.layout.To.Bytes())
	paused := r.youngPause(r.prices.young(st.size(), e.copied))
	s.guarantee.Record(int64(e.promoted))
	old, before := int64(r.old), s.oldCapacity
	s.layout, s.oldCapacity = s.layout.Swapped(), s.OldToHold(old, before)
	if s.sizer != nil && (st.emptied || r.threshold == 0) {
		s.resizeYoung()
	}
	switch {
	case old > s.Old.Max:
		r.failures++
		return false
	case s.adaptive != nil:
		s.layout = s.adaptive.AfterYoung(policy.YoungSample{
			Timing:   policy.Timing{Pause: paused, Mutator: st.mutated},
			Survived: int64(r.survivors), Promoted: int64(e.promoted), Overflow: e.overflow, OldCapacity: s.oldCapacity,
		}, s.layout)
		return !s.LooksAhead() || s.guarantee.Expected() <= s.oldCapacity-old
	case r.plan.Sweeps:
		if !s.cycle.running && (r.old > s.trigger(r) || s.oldCapacity > before) {
			s.cycle = r.startCycle(st.live)
		}
		return true
	}
	return s.sizer == nil || !s.sizer.FullFollowsYoung(old, s.oldCapacity, before)
}

// trigger returns the bytes in old above which a cycle starts.
func (s *spaces) trigger(r *replay) float64 {
	return float64(s.oldCapacity) * float64(r.plan.Occupancy.In(r.plan.values)) / 100
}

func (s *spaces) collectFull(r *replay, st step, oldBefore int64) {
	if s.cycle.running && !st.forced {
		r.failures++
	}
	s.cycle = cycle{}
	paused := r.compact(st, s.Old.Max+s.layout.Eden)
	old := min(int64(r.old), s.Old.Max)
	s.oldCapacity = s.OldToHold(old, s.oldCapacity)
	switch {
	case s.adaptive != nil:
		s.layout, s.oldCapacity = s.adaptive.AfterFull(policy.FullSample{
			Timing: policy.Timing{Pause: paused, Mutator: st.mutated}, Explicit: st.forced && gclog.Explicit(st.at.event),
			OldUsed: old, OldCapacity: s.oldCapacity, ExpectedPromotion: s.guarantee.Expected(),
		}, s.layout)
	case s.sizer != nil:
		s.oldCapacity = s.sizer.OldAfterFull(old, s.oldCapacity, oldBefore)
		s.resizeYoung()
	}
}

// resizeYoung may be called only while both survivor spaces are empty.
func (s *spaces) resizeYoung() {
	s.layout = s.Divide(s.sizer.YoungFor(s.oldCapacity, 1), s.oldCapacity).Layout()
}

func (s *spaces) owedNs(r *replay, live float64) float64 {
	if r.plan.Sweeps {
		return r.earned(live, s.trigger(r)) * r.prices.cyclePausesNs
	}
	return r.earned(live, float64(s.Old.Max)) * r.prices.full(live)
}

// readThresholds gives each cohort the threshold that its collection obeyed. An adaptive policy logs
// it only on request, so it is worked out again from what that policy saw.
func (m *Model) readThresholds() {
	s, _ := newSpaces(m.own)
	for i := range m.cohorts {
		c := &m.cohorts[i]
		c.threshold = gclog.Applied(c.event)
		if m.own.Layout != family.AdaptiveSpaces || s.adaptive == nil {
			continue
		}
		if c.threshold < 0 {
			c.threshold = s.adaptive.Threshold
		}
		mutated := time.Duration(c.mutatedNs[1] - c.mutatedNs[0])
		timing := policy.Timing{Pause: time.Duration(c.event.DurationNs), Mutator: mutated}
		if c.full() {
			s.adaptive.AfterFull(policy.FullSample{Timing: timing, Explicit: c.forced}, s.Initial().Layout())
		} else {
			s.adaptive.AfterYoung(policy.YoungSample{
				Timing: timing, Survived: int64(c.survived), Promoted: int64(c.promoted), Overflow: c.overflowed(),
			}, s.Initial().Layout())
		}
	}
}
