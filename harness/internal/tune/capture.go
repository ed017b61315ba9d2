package tune

import (
	"errors"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// leastPause is what throughput comes to when only the collector's share of the time is known.
var leastPause = goal{name: throughput.name, figure: gcTime, share: 0.1, perChange: 0.02, price: gcTime}

// aimAtCapture narrows the search to what a replay can show. Its counts are the program's, but its times
// are not: it does none of the program's computing. So counts alone decide, and the whole budget goes to
// the search.
func (t *Trials) aimAtCapture() error {
	if t.goal.is(contention) {
		return errors.New("a capture does not say which thread made an object, so it cannot show contention: " +
			"tune the program itself, with its command after --")
	}
	if t.goal.is(throughput) {
		t.goal = leastPause
	}
	// For the same reason it says nothing of TLABs, nor of pretenuring, which only objects outside them meet.
	// A fixed heap stays so, since how fast one grows can depend on the program's own time.
	heap := policy.HeapRange(t.space.start)
	t.space.knobs = slices.DeleteFunc(t.space.knobs, func(k *knob) bool {
		unfixes := k.Info == settings.InitialHeap.Info && heap.Initial == heap.Max
		return !k.ranged && (k.Group == settings.GroupTLAB || k.Group == settings.GroupPretenure || unfixes)
	})
	return nil
}

func (t *Trials) decideByCounts(r *Result) (winner *candidate) {
	r.Notes = []string{tuning.CaptureNote}
	if !t.start.usable {
		r.conclude(CannotDecide, tuning.ShortCapture(t.start.trial.GC.Pauses), t.search, nil)
		return t.start
	}
	winner = t.run([]*settings.Info{settings.Young.Info, settings.SurvivorRatio.Info},
		[]*settings.Info{settings.SurvivorRatio.Info, settings.TargetSurvivorRatio.Info})
	switch objection := t.objection(winner); {
	case objection == "":
		gain := tuning.CaptureGain{Change: t.describe(winner)}
		gain.Add(t.goal.Label, t.goal.unit(), t.start.figures[t.goal.figure], winner.figures[t.goal.figure])
		before, after := figuresOf(t.start.trial), figuresOf(winner.trial) // as counted, not as priced
		for _, f := range []*figure{youngGCs, oldGCs, promoted} {
			if f != t.goal.figure {
				gain.Add(f.Label, f.unit(), before[f], after[f])
			}
		}
		r.conclude(DoChange, gain.String(), t.search, winner)
	case t.hardlySearched(winner):
		needed := (fairSearch * t.typical()).Round(time.Second)
		r.conclude(CannotDecide, tuning.TooFewTried(len(t.tried)-1, needed), t.search, winner)
	default:
		r.conclude(ChangeNothing, objection, t.search, winner)
	}
	return winner
}
