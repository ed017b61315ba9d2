package gclog

import (
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// sums is everything that starts again after a System.gc().
type sums struct {
	tally.Sums
	events    []draft
	phases    []results.Phase
	truncated bool
	tlab      *results.TLAB

	stalls, stallNs           int64
	stoppedNs, reachNs, cpuNs int64
	allocated, copied         int64
	detailed                  bool
	// The rates cover only the intervals whose two ends are known.
	rateNs, rateAllocated, ratePromoted int64
	// originNs is the end of the System.gc() that the sums follow.
	originNs, firstNs, lastNs int64
}

func (t *ledger) count(e *draft) {
	if len(t.Pauses) == 0 {
		t.firstNs = e.StartNs
		e.joined = false
	}
	t.lastNs = max(t.lastNs, e.endNs())
	if e.joined {
		t.Pauses[len(t.Pauses)-1] += e.DurationNs
	} else {
		t.Pauses = append(t.Pauses, e.DurationNs)
	}
	t.Collected(&e.Collection)
	t.cpuNs += e.UserNs + e.SystemNs
	t.allocated += e.AllocatedBytes
	if e.Name == "Cleanup" || e.Name == "Final Mark" {
		t.Cycles++
	}
	if e.DesiredBytes > 0 {
		t.Thresholds = append(t.Thresholds, int64(e.threshold))
	}
	var promoted int64
	if e.Tenuring != nil {
		promoted, t.detailed = e.Tenuring.PromotedBytes, true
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
		tally.AddTLAB(t.tlab, *b)
	}
	t.events = keepLast(t.events, *e, &t.truncated)
}
