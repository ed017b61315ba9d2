package policy

import (
	"fmt"
	"math"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
)

const (
	// The survivor spaces, the threshold and the footprint goal wait for this many young collections.
	settlingCollections        = 5
	growPercent, shrinkPercent = 20, 5
	// Early growth gets a supplement, which halves every few collections.
	firstSupplement             = 80
	youngHalfLife, fullHalfLife = 8, 2
	// One kind of collection must cost this much more than the other to move the threshold.
	costTolerance = 1.1

	overheadCost, overheadFreeShare, overheadStreak = 0.98, 0.02, 5
)

// goal is what Parallel's policy serves: the first of these that is unmet.
type goal int

const (
	pauseGoal goal = iota
	throughputGoal
	footprintGoal
)

// YoungSample describes a young collection that succeeded.
type YoungSample struct {
	Timing
	// Explicit says that System.gc() asked for it, so that its time does not count.
	Explicit           bool
	Survived, Promoted int64
	Overflow           bool
	OldCapacity        int64
}

// FullSample describes a full collection, by what it left.
type FullSample struct {
	Timing
	Explicit                    bool
	EdenUsed, FromUsed, OldUsed int64
	OldCapacity                 int64
	// ExpectedPromotion is Guarantee.Expected.
	ExpectedPromotion int64
}

// Adaptive is Parallel's sizing policy. It is fed times and sizes, and measures nothing itself.
type Adaptive struct {
	Generations
	// Threshold is the age from which the next young collection promotes.
	Threshold int
	// ThresholdReason says which way the last young collection pushed it.
	ThresholdReason string

	pauseGoal     float64 // in nanoseconds
	costGoal      float64
	free          freeRatios
	newRatio      int64
	minDivisor    int64 // young divided by the largest survivor space
	maxThreshold  int
	limitOverhead bool

	young, full costs
	survived    Padded
	oldLive     Average
	streak      int // of full collections that were over the overhead limit

	eden, survivor, oldFree int64 // wanted
}

// NewAdaptive reads the policy from the settings.
func NewAdaptive(v settings.Values) (*Adaptive, error) {
	g, err := ParallelGenerations(v)
	if err != nil {
		return nil, err
	}
	first := g.Initial()
	a := &Adaptive{
		Generations:   g,
		Threshold:     ParallelThreshold(v),
		pauseGoal:     float64(settings.PauseGoal.Or(v, math.MaxInt64)),
		costGoal:      1 / (1 + float64(settings.GCTimeRatio.In(v))),
		free:          freeRatios{settings.MinHeapFree.Or(v, 0), settings.MaxHeapFree.Or(v, 100)},
		newRatio:      int64(settings.NewRatio.In(v)),
		minDivisor:    int64(survivorDivisor(v, settings.MinSurvivorRatio)),
		maxThreshold:  settings.MaxTenuring.In(v),
		limitOverhead: settings.OverheadLimit.In(v),
		young:         newCosts(),
		full:          newCosts(),
		survived:      Padded{Average: Average{Weight: 10}, Padding: 3},
		oldLive:       Average{Weight: 10},
		eden:          first.Eden,
		survivor:      first.Survivor,
		oldFree:       min(first.Eden, first.Old),
	}
	return a, a.free.check()
}

// AfterYoung takes a young collection and the layout that it left, survivor spaces swapped, and
// returns the next layout.
func (a *Adaptive) AfterYoung(s YoungSample, l Layout) Layout {
	a.account(&a.young, s.Timing, s.Explicit, a.eden)
	needed := s.Survived
	if s.Overflow {
		needed += s.Promoted
	}
	a.survived.Add(float64(needed))
	most := a.Young.Max
	if a.free != (freeRatios{0, 100}) {
		most = min(most, s.OldCapacity/a.newRatio)
	}
	if a.settled() {
		a.adaptSurvivors(s.Overflow, most)
	}
	if !s.Explicit {
		a.streak = 0
		a.adaptEden(l, most, a.young.share.Samples()-1)
	}
	return a.arrange(l, 0, s.Survived)
}

// AfterFull takes a full collection, and returns the next layout and old's size.
func (a *Adaptive) AfterFull(s FullSample, l Layout) (next Layout, old int64) {
	a.account(&a.full, s.Timing, s.Explicit, a.oldFree)
	if s.Explicit {
		return l, s.OldCapacity
	}
	if s.FromUsed == 0 {
		l = l.Swapped() // so that the space that could not be resized last time now can
	}
	a.oldLive.Add(float64(s.OldUsed))
	a.adaptEden(l, a.Young.Max, a.young.share.Samples())
	a.adaptOldFree(l.Eden)

	a.streak++
	if a.cost() <= overheadCost || !nearlyFull(s.EdenUsed, l.Eden) || !nearlyFull(s.OldUsed, a.Old.Max) {
		a.streak = 0
	}

	old = s.OldUsed + a.oldFree + s.ExpectedPromotion
	old = min(max(old, withFree(s.OldUsed, a.free.least)), withFree(s.OldUsed, a.free.most))
	return a.arrange(l, s.EdenUsed, s.FromUsed), a.Old.Clamp(Up(old, ParallelAlignment))
}

// OverheadExceeded reports, once for each streak, that collecting has all but stopped the work.
func (a *Adaptive) OverheadExceeded() bool {
	if !a.limitOverhead || a.streak < overheadStreak {
		return false
	}
	a.streak = 0
	return true
}

func (a *Adaptive) goal() goal {
	switch {
	case a.longestPause() > a.pauseGoal:
		return pauseGoal
	case a.young.share.Value()+a.full.fadedShare() > a.costGoal && a.costGoal < 1:
		return throughputGoal
	default:
		return footprintGoal
	}
}

// Explain says why Eden has just changed from one layout to the next.
func (a *Adaptive) Explain(before, after Layout) string {
	grew := after.Eden > before.Eden
	switch goal := a.goal(); {
	case !grew && (goal == throughputGoal || after.Eden < a.eden):
		return "the survivor spaces need the room"
	case grew && goal != throughputGoal:
		return "it takes the room that the survivor spaces leave"
	case goal == pauseGoal:
		pause := time.Duration(a.longestPause()).Round(time.Microsecond)
		return fmt.Sprintf("pauses of %v miss the goal of %v", pause, time.Duration(a.pauseGoal))
	case goal == throughputGoal:
		return fmt.Sprintf("collecting takes %.1f%% of the time, over the goal of %.1f%%", 100*a.cost(), 100*a.costGoal)
	default:
		return "both goals are met, so use less memory"
	}
}

func (a *Adaptive) account(kind *costs, t Timing, explicit bool, room int64) {
	a.young.since += t.Mutator + t.Pause
	a.full.since += t.Mutator + t.Pause
	if !explicit {
		kind.add(t.Pause, room)
	}
	kind.since = 0
}

func (a *Adaptive) settled() bool { return a.young.share.Samples() >= settlingCollections }

func (a *Adaptive) cost() float64 { return min(1, a.young.share.Value()+a.full.share.Value()) }

func (a *Adaptive) longestPause() float64 { return max(a.young.pause.Bound(), a.full.pause.Bound()) }

func nearlyFull(used, capacity int64) bool {
	return float64(capacity-used) < overheadFreeShare*float64(capacity)
}

func (a *Adaptive) adaptSurvivors(overflow bool, maxYoung int64) {
	limit := max(ParallelAlignment, Down(maxYoung/a.minDivisor, ParallelAlignment))
	wanted := wholeUnits(int64(a.survived.Bound()))
	a.survivor = min(wanted, limit)

	young, full := a.young.share.Value(), a.full.share.Value()
	next := a.Threshold - 1
	switch {
	case overflow:
		a.ThresholdReason = "survivors overflowed"
	case wanted > limit:
		a.ThresholdReason = "the survivor spaces cannot grow further"
	case young > costTolerance*full:
		a.ThresholdReason = "young collections cost more than full ones"
	case full > costTolerance*young:
		a.ThresholdReason = "full collections cost more than young ones"
		next = a.Threshold + 1
	default:
		return
	}
	// A maximum of 0 or 16 means always or never promote, which the policy does not override.
	if next >= 1 && next <= a.maxThreshold && a.maxThreshold <= MaxAge {
		a.Threshold = next
	}
}

// adaptEden starts from the Eden that there is, not from the one that was wanted.
func (a *Adaptive) adaptEden(l Layout, maxYoung int64, earlierCollections int) {
	supplement := firstSupplement >> (earlierCollections / youngHalfLife)
	a.eden = a.toward(&a.young, l.Eden, a.oldFree, supplement)
	limit := Down(maxYoung-l.From.Bytes()-l.To.Bytes(), ParallelAlignment)
	if limit >= 0 && a.eden > limit {
		a.eden = max(limit, l.Eden)
	}
}

func (a *Adaptive) adaptOldFree(eden int64) {
	supplement := firstSupplement >> ((a.full.share.Samples() - 1) / fullHalfLife)
	limit := max(a.Old.Max-int64(a.oldLive.Value()), a.oldFree)
	a.oldFree = min(a.toward(&a.full, a.oldFree, eden, supplement), Down(limit, ParallelAlignment))
}

// toward moves the room that one kind of collection works with a step toward the goal.
func (a *Adaptive) toward(kind *costs, room, otherRoom int64, supplement int) int64 {
	decrement := room / 100 * shrinkPercent
	switch a.goal() {
	case pauseGoal:
		if kind.pause.Bound() == a.longestPause() && !kind.pauseBySize.falling() {
			room -= Down(decrement, ParallelAlignment)
		}
	case throughputGoal:
		increment := Up(room/100*int64(growPercent+supplement), ParallelAlignment)
		room += int64(float64(increment) * kind.share.Value() / a.cost())
	case footprintGoal:
		if a.settled() {
			room -= int64(float64(decrement) * float64(room) / float64(room+otherRoom))
		}
	}
	return wholeUnits(room)
}

// arrange brings young as near to the wanted sizes as its objects allow. Young does not go below its
// minimum, and there Eden takes all the room that the survivor spaces leave, whatever the goals say.
func (a *Adaptive) arrange(l Layout, edenUsed, fromUsed int64) Layout {
	eden, wanted := a.eden, a.eden+2*a.survivor
	l = l.resized(a.Young.Clamp(wanted), fromUsed)
	asWanted := l.Eden == eden && l.From.Bytes() == a.survivor && l.To.Bytes() == a.survivor
	if edenUsed > 0 || asWanted {
		return l
	}
	if wanted <= a.Young.Min {
		eden = l.Young
	}
	return l.divided(eden, a.survivor, fromUsed)
}
