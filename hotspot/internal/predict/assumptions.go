package predict

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Assumptions returns what the model rests on.
func (m *Model) Assumptions() jvmlog.Assumptions {
	a := jvmlog.Assumptions{
		Logged: m.counts(m.logged, m.jvm.Family()), Replayed: m.counts(m.replayed, m.jvm.Family()),
		Flaw: m.flaw(), Logging: m.jvm.Logging(), JDK: m.jdk, Rules: int(policy.Nearest(m.jdk)),
		HasAges: m.hasAgeTables, HasTLABs: m.tlabs != nil, MaxKnown: m.maxKnown, LiveKnown: m.old.collected,
		HeapBytes: policy.HeapBytes(m.own.values), LiveBytes: int64(m.old.peakLive), MemoryBytes: m.MemoryBytes,
		FixedPauseNs: m.prices.fixed, NsPerByteCopied: m.prices.perByte, NsPerByteCompacted: m.prices.perLiveByte,
		PricesKnown: m.prices.calibrated, Scale: m.scale,
	}
	// With half the live set to spare, a full collection traces two bytes for each that it frees. Until old
	// is collected the figure includes garbage, and gets half of that margin.
	a.OldBytes = a.LiveBytes * 5 / 4
	if m.old.collected {
		a.OldBytes = a.LiveBytes * 3 / 2
	}
	var ages []float64
	for _, c := range m.cohorts {
		if c.threshold < 0 {
			c.threshold = m.own.rule.Max
		}
		ages = append(ages, float64(c.threshold+1)*c.size())
	}
	if age, _ := stats.Median(ages); m.own.rule.Max <= policy.MaxAge { // or age alone promotes nothing
		a.PromotedAgeBytes = int64(age)
	}
	for edens := 1.5; edens < 2*policy.MaxAge; edens *= math.Sqrt2 {
		age := edens * m.meanEden()
		at := func(view lifetimeCase) float64 { return m.meanSurvival(view, age, age+units.KiB) }
		a.Survival = append(a.Survival, jvmlog.Survival{
			AgeBytes: age, Likeliest: at(likely), Shortest: at(shortLived), Longest: at(longLived),
		})
	}
	return a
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
	logged, replayed := m.logged, m.replayed
	still := !m.own.timed && !m.regional() && policy.HeapRange(m.own.values).Fixed()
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
	logged := m.logged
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
