package tune

import (
	"cmp"
	"errors"
	"time"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
)

// Goal is what to make least.
type Goal string

// The goals.
const (
	Throughput Goal = "throughput" // time for the work
	Pause      Goal = "pause"      // the p99 pause
	Promotion  Goal = "promotion"  // bytes promoted
	Contention Goal = "contention" // trips to the shared pointer
)

// Limits are what no advice may exceed. Zero is no limit, or the goal's default.
type Limits struct {
	// Pause limits the p99 pause.
	Pause time.Duration
	// WastePercent limits the share of TLAB space that is never used.
	WastePercent float64
	// GCPercent limits the share of time spent collecting.
	GCPercent float64

	// A default on GC time gives way to a start that already exceeds it.
	softGC bool
}

// Without these, the least contention is one huge TLAB, and the shortest pause a tiny Eden.
const (
	defaultWastePercent = 2
	defaultGCPercent    = 30
)

func (l Limits) orDefaults(goal Goal) (Limits, error) {
	if l.Pause < 0 || !(l.WastePercent >= 0 && l.WastePercent <= 100 && l.GCPercent >= 0 && l.GCPercent <= 100) {
		return l, errors.New("a limit is out of range: give a positive pause, and percentages from 0 to 100")
	}
	switch goal {
	case Contention:
		l.WastePercent = cmp.Or(l.WastePercent, defaultWastePercent)
	case Pause, Promotion:
		l.softGC = l.GCPercent == 0
		l.GCPercent = cmp.Or(l.GCPercent, defaultGCPercent)
	case Throughput:
	default:
		return l, suggest.Unknown("goal", string(goal), []string{string(Throughput), string(Pause), string(Promotion), string(Contention)})
	}
	return l, nil
}

// figures describe a trial, as measured or as priced from its counts.
type figures struct {
	timeNs, gcNs, pauseNs float64
	young, old            float64 // collections
	copied, promoted      float64 // bytes
	trips                 float64
	waste                 float64 // a share of the TLABs handed out
	allocated             float64
}

func (f figures) gcShare() float64 { return f.gcNs / max(1, f.timeNs) }

// of returns the figure that the goal makes least.
func (g Goal) of(f figures) float64 {
	switch g {
	case Pause:
		return f.pauseNs
	case Promotion:
		return f.promoted
	case Contention:
		return max(f.trips, fewTrips(f))
	}
	return f.timeNs
}

// fewTrips returns a number of trips below which fewer are no better: a trip costs nothing beside
// filling a MiB.
func fewTrips(f figures) float64 { return f.allocated / units.MiB }

// price returns what decides between candidates that meet the goal equally well.
func (g Goal) price(f figures) float64 {
	if g == Contention {
		return f.waste
	}
	return f.timeNs
}

// worthwhile returns the smallest gain over f for which a user should change a flag.
func (g Goal) worthwhile(f figures) float64 {
	switch g {
	case Pause:
		return max(f.pauseNs/5, float64(100*time.Microsecond))
	case Promotion:
		return max(f.promoted/5, f.allocated/1000)
	case Contention:
		return max(f.trips/5, fewTrips(f))
	}
	return f.timeNs * 0.03
}

// tolerance returns the difference from f within which the search prefers the simpler candidate.
// It is well under worthwhile, so that tuning again from the advice changes nothing.
func (g Goal) tolerance(f figures) float64 { return g.worthwhile(f) / 3 }
