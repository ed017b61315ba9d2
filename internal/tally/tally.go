// Package tally sums up collections and pauses, whichever engine or reader recorded them.
package tally

import (
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Kinds lists the kinds of collection, from the least thorough.
var Kinds = []results.Kind{results.Young, results.Mixed, results.Old, results.Full}

// Thorougher returns the kind of a pause that holds collections of both kinds. Either may be "".
func Thorougher(a, b results.Kind) results.Kind {
	if slices.Index(Kinds, b) > slices.Index(Kinds, a) {
		return b
	}
	return a
}

// Sums gathers the figures of one run. The zero value is ready to use.
type Sums struct {
	// Pauses and Reaches are the lengths of the pauses, and the times that threads took to stop.
	Pauses, Reaches []int64
	// Thresholds are the tenuring thresholds that were computed.
	Thresholds []int64
	// Cycles counts the completed collections of the old generation alone.
	Cycles int64

	kinds          map[results.Kind]int64
	failures       map[results.Failure]int64
	idle, promoted int64
}

// Collected counts a collection.
func (s *Sums) Collected(c *results.Collection) {
	if s.kinds == nil {
		s.kinds = map[results.Kind]int64{}
	}
	s.kinds[c.Kind]++
	if c.Idle {
		s.idle++
	}
	if c.Tenuring != nil {
		s.promoted += c.Tenuring.PromotedBytes
	}
	if c.Failure != "" {
		if s.failures == nil {
			s.failures = map[results.Failure]int64{}
		}
		s.failures[c.Failure]++
	}
}

// Count returns how many collections were of a kind, idle ones included.
func (s *Sums) Count(kind results.Kind) int64 { return s.kinds[kind] }

// Has says which figures apply to a collector.
type Has struct{ Generations, Mixed, Cycles bool }

// GC returns the sums. It sorts the lists.
func (s *Sums) GC(has Has) *results.GC {
	gc := &results.GC{
		Full:       s.kinds[results.Full],
		Failures:   s.failures,
		Pauses:     int64(len(s.Pauses)),
		PauseP50Ns: percentile(s.Pauses, 50),
		PauseP90Ns: percentile(s.Pauses, 90),
		PauseP99Ns: percentile(s.Pauses, 99),
		PauseMaxNs: percentile(s.Pauses, 100),
	}
	for _, ns := range s.Pauses {
		gc.PauseTotalNs += ns
	}
	if has.Generations {
		gc.Young = new(s.kinds[results.Young] - s.idle)
		gc.PromotedBytes = new(s.promoted)
		gc.Threshold = percentile(s.Thresholds, 50)
	}
	if has.Mixed {
		gc.Mixed = new(s.kinds[results.Mixed])
	}
	if has.Cycles {
		gc.Old = new(s.Cycles)
	}
	return gc
}

// Safepoint sums up the times that threads took to stop, or is nil if there are none.
func (s *Sums) Safepoint() *results.Safepoint {
	if len(s.Reaches) == 0 {
		return nil
	}
	return &results.Safepoint{
		Count:      int64(len(s.Reaches)),
		ReachP50Ns: *percentile(s.Reaches, 50),
		ReachP99Ns: *percentile(s.Reaches, 99),
		ReachMaxNs: *percentile(s.Reaches, 100),
	}
}

// percentile sorts in place, since a log may have millions of pauses. Sorting again takes one pass.
func percentile(values []int64, percent float64) *int64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return new(sample.Percentile(values, percent))
}

// AddTLAB adds counts to a sum.
func AddTLAB(sum *results.TLAB, counts results.TLAB) {
	sum.Refills += counts.Refills
	sum.SlowAllocations += counts.SlowAllocations
	sum.RefillWasteBytes += counts.RefillWasteBytes
	sum.GCWasteBytes += counts.GCWasteBytes
	sum.BufferBytes += counts.BufferBytes
	sum.LargestBytes = max(sum.LargestBytes, counts.LargestBytes)
}
