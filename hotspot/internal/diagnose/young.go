package diagnose

import (
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// A pattern must show in this many collections, so that start-up alone raises nothing.
const repeated = 3

func overflow(log *gclog.Log) verdict {
	young := filter(log, func(e *results.Collection) bool { return e.Tenuring != nil })
	if len(young) == 0 {
		return lacksDetails(log)
	}
	var count, measured int
	var spilled, promoted, capacity int64
	for _, e := range young {
		promoted += e.Tenuring.PromotedBytes
		if e.After.Survivor.CapacityBytes > 0 {
			measured++
		}
		if e.Tenuring.Overflow {
			count++
			spilled += e.Tenuring.PromotedBytes
			capacity = e.After.Survivor.CapacityBytes
		}
	}
	if measured == 0 {
		return lacksAges(log)
	}
	if count < repeated || count*10 < len(young) {
		return verdict{}
	}
	return found("The survivor space (%s) filled in %d of %d young collections. They promoted %s, %s of all promotion.",
		size(capacity), count, len(young), size(spilled), share(spilled, promoted))
}

func lacksAges(log *gclog.Log) verdict {
	return lacks(log, "gc*,gc+age=trace", "PrintTenuringDistribution")
}

func earlyPromotion(log *gclog.Log) verdict {
	young := filter(log, func(e *results.Collection) bool { return e.Tenuring != nil && gclog.Applied(e) >= 0 })
	if len(young) == 0 {
		return lacksAges(log)
	}
	var count int
	var promoted int64
	lowest := young[0]
	for _, e := range young {
		if gclog.Applied(e) < e.Tenuring.MaxThreshold && e.Tenuring.PromotedBytes > 0 {
			if count++; count == 1 || gclog.Applied(e) < gclog.Applied(lowest) {
				lowest = e
			}
			promoted += e.Tenuring.PromotedBytes
		}
	}
	if count < repeated || count*5 < len(young) {
		return verdict{}
	}
	return found("Survivors exceeded the desired %s, which lowered the threshold from %d to as little as %d in %d of %d young collections. They promoted %s.",
		size(lowest.Tenuring.DesiredBytes), lowest.Tenuring.MaxThreshold, gclog.Applied(lowest), count, len(young), size(promoted))
}

func needlessCopying(log *gclog.Log) verdict {
	ages := tally.Ages(log.Trial.Collections)
	if len(ages) == 0 {
		return lacksAges(log)
	}
	var total, beyond float64
	for _, age := range ages {
		total += age.Bytes
	}
	// Walk down from the oldest age for as long as nearly everything lives on to it.
	var v verdict
	const nearlyAll = 0.8
	survival, oldest := 1.0, 0
	for age := len(ages) - 1; age >= 1; age-- {
		beyond += ages[age].Bytes
		if !ages[age-1].Known {
			continue
		}
		oldest = max(oldest, age+1)
		if survival *= ages[age-1].Survival; survival < nearlyAll {
			break
		}
		if oldest-age >= repeated && beyond*3 >= total {
			v = found("Of what reaches age %d, %.0f%% is still alive at age %d. Copying it again is %s of all copying between survivor spaces.",
				age, 100*survival, oldest, share(int64(beyond), int64(total)))
		}
	}
	return v
}

// steadyTLABs sums the TLAB lines of the collections that a full Eden started. The others, and the
// first, retire buffers that were never meant to be used up.
func steadyTLABs(log *gclog.Log) (sum results.TLAB) {
	for _, e := range filter(log, func(e *results.Collection) bool {
		return e.TLAB != nil && gclog.EdenFilled(e) && e != &log.Trial.Collections[0] && !e.AfterGap
	}) {
		tally.AddTLAB(&sum, *e.TLAB)
	}
	return sum
}

func lacksTLABs(log *gclog.Log) verdict { return lacks(log, "gc+tlab=debug", "PrintTLAB") }

func tlabWaste(log *gclog.Log) verdict {
	if log.Trial.TLAB == nil {
		return lacksTLABs(log)
	}
	t := steadyTLABs(log)
	if waste := t.GCWasteBytes + t.RefillWasteBytes; waste*20 > t.BufferBytes {
		return found("%s of the buffers handed out was never used: %s left at collections and %s at refills. HotSpot aims at 1%%.",
			share(waste, t.BufferBytes), size(t.GCWasteBytes), size(t.RefillWasteBytes))
	}
	return verdict{}
}

func outsideTLABs(log *gclog.Log) verdict {
	if log.Trial.TLAB == nil {
		return lacksTLABs(log)
	}
	const many = 100
	if t := steadyTLABs(log); t.SlowAllocations >= many && t.SlowAllocations*2 > t.Refills {
		return found("%d objects missed their TLAB and went to the shared pointer, against %d refills.", t.SlowAllocations, t.Refills)
	}
	return verdict{}
}
