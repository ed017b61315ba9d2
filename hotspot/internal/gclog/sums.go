package gclog

import (
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
)

// sums is everything that starts again after a System.gc().
type sums struct {
	events     []Event
	phases     []results.Phase
	truncated  bool
	durations  []int64
	reaches    []int64
	kinds      map[results.Kind]int64
	failures   map[results.Failure]int64
	thresholds [policy.MaxAge + 2]int64
	tlab       *results.TLAB

	idle, cycles, stalls, stallNs int64
	stoppedNs, reachNs, cpuNs     int64
	allocated, copied, promoted   int64
	detailed                      bool
	// The rates cover only the intervals whose two ends are known.
	rateNs, rateAllocated, ratePromoted int64
	// originNs is the end of the System.gc() that the sums follow.
	originNs, firstNs, lastNs int64
}

func (t *tally) count(e *Event) {
	if len(t.durations) == 0 {
		t.kinds, t.failures, t.firstNs = map[results.Kind]int64{}, map[results.Failure]int64{}, e.StartNs
		e.joined = false
	}
	t.lastNs = max(t.lastNs, e.endNs())
	if e.joined {
		t.durations[len(t.durations)-1] += e.DurationNs
	} else {
		t.durations = append(t.durations, e.DurationNs)
	}
	t.kinds[e.Kind]++
	t.cpuNs += e.UserNs + e.SystemNs
	t.allocated += e.AllocatedBytes
	if e.Idle {
		t.idle++
	}
	if e.Name == "Cleanup" || e.Name == "Final Mark" {
		t.cycles++
	}
	if e.Failure != "" {
		t.failures[e.Failure]++
	}
	if e.DesiredBytes > 0 {
		t.thresholds[e.threshold]++
	}
	var promoted int64
	if e.Tenuring != nil {
		promoted, t.detailed = e.Tenuring.PromotedBytes, true
		t.promoted += promoted
		t.copied += promoted + e.Tenuring.SurvivedBytes
	}
	if e.Sized && t.sized.Sized && t.log.Timed {
		t.rateNs += e.endNs() - t.sized.endNs()
		t.rateAllocated += e.AllocatedBytes
		t.ratePromoted += promoted
	}
	if b := e.TLAB; b != nil {
		if t.tlab == nil {
			t.tlab = &results.TLAB{}
		}
		t.tlab.Refills += b.Refills
		t.tlab.SlowAllocations += b.SlowAllocations
		t.tlab.RefillWasteBytes += b.RefillWasteBytes
		t.tlab.GCWasteBytes += b.GCWasteBytes
		t.tlab.BufferBytes += b.BufferBytes
	}
	t.events = keepLast(t.events, *e, &t.truncated)
}
