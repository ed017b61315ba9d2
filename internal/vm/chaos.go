package vm

import "github.com/heaplab/heaplab/internal/heap"

// Chaos makes rare events common, for the stress tester. The zero value changes nothing.
type Chaos struct {
	// Poison overwrites memory as it is freed.
	Poison bool
	// Delay is called, by any thread, where the order of threads matters. It may yield or spin.
	Delay func()
	// FailPromotion is asked, by any GC thread, whenever it needs more room in old.
	FailPromotion func() bool
	// Fault is a bug to plant, to show that the checks find it.
	Fault Fault
}

// Fault is a deliberate bug.
type Fault string

// The faults.
const (
	// FaultNoCardMark switches off the barrier that remembers references into the young generation,
	// or between regions.
	FaultNoCardMark Fault = "no-card-mark"
	// FaultNoMarkingBarrier switches off what tells concurrent marking about stores.
	FaultNoMarkingBarrier Fault = "no-marking-barrier"
	// FaultNoLoadBarrier lets mutators go on using objects that are being moved.
	FaultNoLoadBarrier Fault = "no-load-barrier"
	// FaultMissedRoot hides the local handles from the collector.
	FaultMissedRoot Fault = "missed-root"
	// FaultRacyForwarding makes GC threads install forwarding addresses without a CAS.
	FaultRacyForwarding Fault = "racy-forwarding"
)

// Jitter gives Chaos.Delay its turn.
func (rt *Runtime) Jitter() {
	if rt.Chaos.Delay != nil {
		rt.Chaos.Delay()
	}
}

// Freed tells the runtime that s holds nothing any more, so that it can be poisoned.
func (rt *Runtime) Freed(s heap.Span) {
	if rt.Chaos.Poison {
		rt.Heap.Poison(s)
	}
}

// PromotionFails reports whether Chaos wants this request for room in old to fail.
func (rt *Runtime) PromotionFails() bool {
	return rt.Chaos.FailPromotion != nil && rt.Chaos.FailPromotion()
}
