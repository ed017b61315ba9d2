package parallel

import (
	"fmt"
	"math"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

const (
	unit = policy.ParallelAlignment

	timeWeight = 25
	// Only the pause goal acts before this many young collections have been seen.
	settlingCollections = 5
	growPercent         = 20
	shrinkPercent       = 5
	// Early growth gets a supplement, which halves every few collections.
	firstSupplement, supplementHalfLife = 80, 8
	// One kind of collection must cost this much more than the other to move the threshold.
	costTolerance = 1.1

	overheadCost, overheadFreeShare, overheadStreak = 0.98, 0.02, 5
)

// timing is one collection's pause, and the time since the last of its kind ended.
type timing struct{ pause, interval time.Duration }

// costs averages the timings of one kind of collection.
type costs struct {
	pause policy.Padded
	share policy.Average
}

func newCosts() costs {
	return costs{policy.Padded{Average: policy.Average{Weight: timeWeight}, Padding: 1}, policy.Average{Weight: timeWeight}}
}

func (c *costs) add(t timing) {
	c.pause.Add(float64(t.pause))
	c.share.Add(float64(t.pause) / float64(max(1, t.pause+t.interval)))
}

type youngSample struct {
	timing
	edenBytes, oldFree int64
	survived, promoted int64
	overflow           bool
}

// adaptive is the sizing policy. It is fed times and sizes, and measures nothing itself.
type adaptive struct {
	pauseGoal     float64 // in nanoseconds
	costGoal      float64
	youngBytes    int64
	maxSurvivor   int64
	maxThreshold  int
	limitOverhead bool

	young, full costs
	survived    policy.Padded
	pauseByEden trend
	streak      int // of full collections that were over the overhead limit

	eden, survivor int64 // wanted; eden is not rounded, so that small steps add up
	threshold      int
}

func newAdaptive(v settings.Values, sizes policy.Sizes) *adaptive {
	return &adaptive{
		pauseGoal: float64(settings.PauseGoal.Or(v, math.MaxInt64)), costGoal: 1 / (1 + float64(settings.GCTimeRatio.In(v))),
		youngBytes: sizes.Young(), maxSurvivor: policy.ParallelMaxSurvivor(v, sizes.Young()),
		maxThreshold: settings.MaxTenuring.In(v), limitOverhead: settings.OverheadLimit.In(v),
		young: newCosts(), full: newCosts(), survived: policy.Padded{Average: policy.Average{Weight: 10}, Padding: 3},
		eden: sizes.Eden, survivor: sizes.Survivor, threshold: policy.ParallelThreshold(v),
	}
}

func (a *adaptive) edenBytes() int64 { return policy.Up(a.eden, unit) }

func (a *adaptive) cost() float64 { return min(1, a.young.share.Value()+a.full.share.Value()) }

// afterYoung takes a young collection's figures, and returns what it changed and why.
func (a *adaptive) afterYoung(s youngSample) (decisions []string) {
	a.streak = 0
	a.young.add(s.timing)
	a.pauseByEden.add(float64(s.edenBytes)/unit, s.pause.Seconds())
	needed := s.survived
	if s.overflow {
		needed += s.promoted
	}
	a.survived.Add(float64(needed))

	settled := a.young.share.Samples() >= settlingCollections
	if settled {
		decisions = a.adaptSurvivors(s.overflow)
	}
	before := a.edenBytes()
	reason := a.adaptEden(settled, s.oldFree)
	if room := a.youngBytes - 2*a.survivor; a.eden > room {
		if a.eden = room; room < before {
			reason = "the survivor spaces need the room"
		}
	}
	if a.edenBytes() != before {
		decisions = append(decisions, resized("Eden", before, a.edenBytes(), reason))
	}
	return decisions
}

func resized(space string, from, to int64, reason string) string {
	return fmt.Sprintf("%s %s to %s: %s", space, units.Size(from), units.Size(to), reason)
}

func (a *adaptive) adaptSurvivors(overflow bool) (decisions []string) {
	wanted := max(unit, policy.Up(int64(a.survived.Bound()), unit))
	if size := min(wanted, a.maxSurvivor); size != a.survivor {
		reason := "to fit recent survivors"
		if overflow {
			reason = "survivors overflowed"
		}
		decisions, a.survivor = append(decisions, resized("survivor spaces", a.survivor, size, reason)), size
	}

	young, full := a.young.share.Value(), a.full.share.Value()
	step, reason := -1, ""
	switch {
	case overflow:
		reason = "survivors overflowed"
	case wanted > a.maxSurvivor:
		reason = "the survivor spaces cannot grow further"
	case young > costTolerance*full:
		reason = "young collections cost more than full ones"
	case full > costTolerance*young:
		step, reason = +1, "full collections cost more than young ones"
	default:
		step = 0
	}
	// A maximum of 0 or 16 means always or never promote, which the policy does not override.
	if next := a.threshold + step; step != 0 && next >= 1 && next <= a.maxThreshold && a.maxThreshold <= policy.MaxAge {
		decisions, a.threshold = append(decisions, fmt.Sprintf("threshold %d to %d: %s", a.threshold, next, reason)), next
	}
	return decisions
}

// adaptEden serves the first goal that is unmet: pause, throughput, then footprint.
func (a *adaptive) adaptEden(settled bool, oldFree int64) (reason string) {
	youngPause, fullPause := a.young.pause.Bound(), a.full.pause.Bound()
	switch {
	case max(youngPause, fullPause) > a.pauseGoal:
		if youngPause > fullPause && !a.pauseByEden.falling() {
			a.eden = max(unit, a.eden-a.eden*shrinkPercent/100)
		}
		return fmt.Sprintf("pauses of %v miss the goal of %v", time.Duration(youngPause).Round(time.Microsecond), time.Duration(a.pauseGoal))
	case !settled:
		return ""
	case a.cost() > a.costGoal:
		supplement := firstSupplement >> (a.young.share.Samples() / supplementHalfLife)
		a.eden += int64(float64(a.eden) * float64(growPercent+supplement) / 100 * a.young.share.Value() / a.cost())
		return fmt.Sprintf("collecting takes %.1f%% of the time, over the goal of %.1f%%", 100*a.cost(), 100*a.costGoal)
	default:
		share := float64(a.eden) / float64(a.eden+oldFree)
		a.eden -= policy.Down(int64(float64(a.eden)*shrinkPercent/100*share), unit)
		return "both goals are met, so use less memory"
	}
}

// afterFull takes a full collection's figures.
func (a *adaptive) afterFull(t timing, eden, old results.Space) {
	a.full.add(t)
	nearlyFull := func(s results.Space) bool {
		return float64(s.CapacityBytes-s.UsedBytes) < overheadFreeShare*float64(s.CapacityBytes)
	}
	if a.cost() > overheadCost && nearlyFull(eden) && nearlyFull(old) {
		a.streak++
	} else {
		a.streak = 0
	}
}

// overheadExceeded reports, once for each streak, that collecting has all but stopped the work.
func (a *adaptive) overheadExceeded() bool {
	if !a.limitOverhead || a.streak < overheadStreak {
		return false
	}
	a.streak = 0
	return true
}

// trend follows the sign of a least-squares slope.
type trend struct{ n, meanX, meanY, covariance float64 }

func (t *trend) add(x, y float64) {
	t.n++
	dx := x - t.meanX
	t.meanX += dx / t.n
	t.meanY += (y - t.meanY) / t.n
	t.covariance += dx * (y - t.meanY)
}

func (t *trend) falling() bool { return t.covariance < 0 }
