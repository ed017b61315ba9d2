package predict

import (
	"math"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// Assumptions returns what the model rests on.
func (m *Model) Assumptions() jvmlog.Assumptions {
	g := jvmlog.Assumptions{
		Logged: m.counts(m.logged(), m.jvm.Family()), Replayed: m.counts(m.replayed, m.jvm.Family()),
		Flaw: m.flaw(), Logging: m.jvm.Logging(), JDK: m.jdk, Rules: int(policy.Nearest(m.jdk)),
		HasAges: m.hasAgeTables, MaxKnown: m.maxKnown, LiveKnown: m.old.collected,
		LiveBytes: int64(m.old.peakLive), MemoryBytes: m.memoryBytes, Scale: m.scale, Estimates: m.estimates(),
	}
	g.Doubt = jvmtext.Limitation(g.Flaw, g)
	// With half the live set to spare, a full collection traces two bytes for each that it frees. Until old
	// is collected the figure includes garbage, and gets half of that margin.
	g.OldBytes = g.LiveBytes * 5 / 4
	if m.old.collected {
		g.OldBytes = g.LiveBytes * 3 / 2
	}
	for edens := 1.5; edens < 2*policy.MaxAge; edens *= math.Sqrt2 {
		age := edens * m.meanEden()
		at := func(view lifetimeCase) float64 { return m.meanSurvival(view, age, age+units.KiB) }
		g.Survival = append(g.Survival, jvmlog.Survival{
			AgeBytes: age, Likeliest: at(likely), Shortest: at(shortLived), Longest: at(longLived),
		})
	}
	return g
}

// How far a replay may be from its log. Where the clock sizes the spaces, two runs of one program differ
// by up to a quarter in their counts; otherwise only by the variation in what survives.
const (
	tolerableMiss = 0.25
	// The first Edens of a run can be sized either way, and the last collection of old can fall either side of its end.
	slackCollections, slackFull = 3, 2
	tolerableTimeMiss           = 1.0 / 3
)

// miss returns how far a replay's collections are from the log's, as the log of a ratio. A full
// collection stands in for a young one.
func (m *Model) miss(o outcome) float64 {
	return math.Abs(math.Log((o.young + o.full + slackCollections) / (float64(len(m.cohorts)) + slackCollections)))
}

// disagreement says how the replay under the log's own flags departs from the log, or is "".
func (m *Model) disagreement() jvmlog.Limitation {
	logged, replayed := m.logged(), m.replayed
	p, _ := m.planOf(m.jvm.Collector, m.present.Settings, m.loggedJDK)
	still := !p.timed && !m.regional() && policy.HeapRange(p.values).Fixed()
	apart := func(a, b, share, slack float64) bool { return math.Abs(a-b) > max(share*max(a, b), slack) }
	fewFull := max(slackFull, float64(len(m.cohorts))*variation/2)
	switch miss := m.miss(replayed); {
	case miss > tolerableMiss, still && miss > variation, apart(logged.full, replayed.full, tolerableMiss, fewFull):
		return jvmlog.MissesCounts
	case still && apart(logged.promoted, replayed.promoted, tolerableMiss, m.allocated()/100):
		return jvmlog.MissesPromotion
	case apart(logged.youngNs+logged.oldNs, replayed.youngNs+replayed.oldNs, tolerableTimeMiss, 0):
		return jvmlog.MissesPauses
	}
	return ""
}

// flaw says why the model supports no advice, or is "".
func (m *Model) flaw() jvmlog.Limitation {
	showsSurvivors := func(c cohort) bool { return c.event.After.Survivor.CapacityBytes > 0 }
	logged := m.logged()
	switch why := m.disagreement(); {
	case why == jvmlog.MissesCounts || why == jvmlog.MissesPromotion:
		return why
	case m.lacksSpaceSizes:
		return jvmlog.NoSpaceSizes
	// A survivor space then keeps less of what is copied than runs vary by.
	case variation*m.prices.meanCopied > logged.survivorRoom/logged.young && logged.overflows > logged.young/2:
		return jvmlog.AlwaysOverflows
	case !m.regional() && !slices.ContainsFunc(m.cohorts, showsSurvivors):
		return jvmlog.NoSurvivorSize
	default:
		return why
	}
}

func (m *Model) estimates() (all []jvmlog.Estimate) {
	add := func(q jvmlog.Quantity, value float64, known bool, basis jvmlog.Basis) {
		if !known {
			basis = jvmlog.Assumed
		}
		all = append(all, jvmlog.Estimate{Quantity: q, Value: value, Basis: basis})
	}
	young := m.youngCohorts()
	last, v, spaces := young[len(young)-1], m.present.Settings, jvmlog.Inferred
	if m.jvm.Unified {
		spaces = jvmlog.Measured
	}
	shown := last.event.After.Survivor.CapacityBytes > 0
	add(jvmlog.HeapSize, float64(settings.Heap.In(v)), m.maxKnown, jvmlog.Measured)
	add(jvmlog.EdenSize, float64(last.sizes.Eden), shown, spaces)
	add(jvmlog.SurvivorSize, float64(last.sizes.Survivor), shown, spaces)
	add(jvmlog.OldSize, float64(last.sizes.Old), shown, spaces)
	add(jvmlog.HighestThreshold, float64(settings.MaxTenuring.In(v)), gclog.Desired(last.event) > 0 || m.jvm.Flags != "", jvmlog.Measured)
	add(jvmlog.AllocatedSize, m.allocated()*m.scale, true, jvmlog.Measured)
	add(jvmlog.LiveSize, m.old.peakLive, m.old.collected, jvmlog.Inferred)
	add(jvmlog.FixedPause, m.prices.fixed, m.prices.calibrated, jvmlog.Inferred)
	add(jvmlog.PausePerMiBCopied, m.prices.perByte*units.MiB, m.prices.calibrated, jvmlog.Inferred)
	add(jvmlog.PausePerMiBCompacted, m.prices.perLiveByte*units.MiB, m.prices.fullMeasured, jvmlog.Inferred)
	return all
}
