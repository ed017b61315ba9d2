package diagnose

import (
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
)

// A pattern must show in this many collections, so that start-up alone raises nothing.
const repeated = 3

func overflow(log *gclog.Log) verdict {
	young := filter(log, func(e *gclog.Event) bool { return e.Tenuring != nil })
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
	young := filter(log, func(e *gclog.Event) bool { return e.Tenuring != nil && e.Applied >= 0 })
	if len(young) == 0 {
		return lacksAges(log)
	}
	var count int
	var promoted int64
	lowest := young[0]
	for _, e := range young {
		if e.Applied < e.MaxThreshold && e.Tenuring.PromotedBytes > 0 {
			if count++; count == 1 || e.Applied < lowest.Applied {
				lowest = e
			}
			promoted += e.Tenuring.PromotedBytes
		}
	}
	if count < repeated || count*5 < len(young) {
		return verdict{}
	}
	return found("Survivors exceeded the desired %s, which lowered the threshold from %d to as little as %d in %d of %d young collections. They promoted %s.",
		size(lowest.DesiredBytes), lowest.MaxThreshold, lowest.Applied, count, len(young), size(promoted))
}

// ageing sums, for each age, the bytes that were old enough to be copied again and those that were.
type ageing struct{ held, kept, copied policy.AgeTable }

func ages(log *gclog.Log) (a ageing, tables int) {
	var last *gclog.Event
	for i := range log.Events {
		e := &log.Events[i]
		if e.First || e.Kind == results.Full {
			last = nil
		}
		if e.Tenuring == nil || !e.Aged {
			continue
		}
		tables++
		var now policy.AgeTable
		copy(now[1:], e.Tenuring.AgeBytes)
		for age, bytes := range now {
			a.copied[age] += bytes
		}
		if last != nil && !e.Tenuring.Overflow {
			for i, bytes := range last.Tenuring.AgeBytes {
				if age := i + 1; age < min(e.Applied, policy.MaxAge) {
					a.held[age] += bytes
					a.kept[age] += min(bytes, now[age+1])
				}
			}
		}
		last = e
	}
	return a, tables
}

func needlessCopying(log *gclog.Log) verdict {
	a, tables := ages(log)
	if tables == 0 {
		return lacksAges(log)
	}
	var total, beyond int64
	for _, bytes := range a.copied {
		total += bytes
	}
	// Walk down from the oldest age for as long as nearly everything lives on to it.
	var v verdict
	const nearlyAll = 0.8
	survival, oldest := 1.0, 0
	for age := policy.MaxAge - 1; age >= 1; age-- {
		beyond += a.copied[age+1]
		if a.held[age] == 0 {
			continue
		}
		oldest = max(oldest, age+1)
		if survival *= float64(a.kept[age]) / float64(a.held[age]); survival < nearlyAll {
			break
		}
		if oldest-age >= repeated && beyond*3 >= total {
			v = found("Of what reaches age %d, %.0f%% is still alive at age %d. Copying it again took %s, %s of all copying between survivor spaces.",
				age, 100*survival, oldest, size(beyond), share(beyond, total))
		}
	}
	return v
}

// steadyTLABs sums the TLAB lines of the collections that a full Eden started. The others, and the
// first, retire buffers that were never meant to be used up.
func steadyTLABs(log *gclog.Log) (sum results.TLAB) {
	for _, e := range filter(log, func(e *gclog.Event) bool { return e.TLAB != nil && e.EdenFilled() && !e.Origin }) {
		sum.Refills += e.TLAB.Refills
		sum.SlowAllocations += e.TLAB.SlowAllocations
		sum.RefillWasteBytes += e.TLAB.RefillWasteBytes
		sum.GCWasteBytes += e.TLAB.GCWasteBytes
		sum.BufferBytes += e.TLAB.BufferBytes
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
