package gclog

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
)

// complete derives what an event implies, given the last one with sizes, which may be zero.
func complete(e, last *draft) {
	g1 := e.jvm.Family().Layout == family.Regions
	if e.sized && !g1 && !e.jvm.Unified && e.hasYoung != e.hasOld {
		deriveGeneration(e)
	}
	e.detailed = e.hasYoung && e.hasOld
	if !e.detailed {
		e.Before, e.After = results.Usage{Space: e.Before.Space}, results.Usage{Space: e.After.Space}
		e.blended = false
	}
	// A failed promotion is worked on, but leaves Eden full too.
	unchanged := e.sized && e.Before == e.After && (!e.detailed || e.Before.Eden.UsedBytes > 0)
	e.Idle = e.Kind == results.Young && !g1 && unchanged && e.Failure == "" && e.logged.DesiredBytes == 0 &&
		EdenFilled(&e.Collection)
	if e.detailed {
		completeSpaces(e, last, g1)
	}
	if e.sized && (last.sized || last.origin) {
		e.AllocatedBytes = max(0, e.Before.UsedBytes-last.After.UsedBytes)
	}
	if e.sized && !e.detailed && last.detailed && e.jvm.Unified {
		// This figure is in whole megabytes, and the one before was exact.
		e.AllocatedBytes = max(0, e.Before.UsedBytes-policy.Down(last.After.UsedBytes, 1<<20))
	}
	if e.detailed && !last.sized && !e.origin && !e.blended {
		e.AllocatedBytes = e.Before.Eden.UsedBytes
	}
	if e.sized && e.beside != nil {
		e.AllocatedBytes += max(0, e.beside.allocatedBytes)
	}
	if b := e.TLAB; b != nil && b.BufferBytes == 0 {
		waste := b.GCWasteBytes + b.RefillWasteBytes
		b.BufferBytes = max(cmp.Or(e.Before.Eden.UsedBytes, e.AllocatedBytes), waste)
		if least := e.wastePercent - 0.05; least > 0 { // Eden also holds the buffers of threads that have ended
			b.BufferBytes = int64(min(float64(b.BufferBytes), float64(waste)*100/least))
		}
	}
	e.jvm.logsAges = e.jvm.logsAges || e.logged.AgeBytes != nil
	start := e.StartNs
	for i := range e.Phases {
		e.Phases[i].StartNs = start
		start += e.Phases[i].DurationNs
	}
	if e.detailed && Evacuates(&e.Collection) {
		growth := e.After.Old.UsedBytes - e.After.HumongousBytes - (e.Before.Old.UsedBytes - e.Before.HumongousBytes)
		e.Tenuring = new(e.logged)
		e.Tenuring.SurvivedBytes, e.Tenuring.PromotedBytes = e.After.Survivor.UsedBytes, max(0, growth)
	}
}

// deriveGeneration fills in the generation that an older log leaves to subtraction.
func deriveGeneration(e *draft) {
	for _, u := range []*results.Usage{&e.Before, &e.After} {
		known, rest := &u.Eden, &u.Old
		if e.hasOld {
			known, rest = rest, known
		}
		rest.UsedBytes = max(0, u.UsedBytes-known.UsedBytes)
		rest.CapacityBytes = max(0, u.CapacityBytes-known.CapacityBytes)
	}
	e.hasYoung, e.hasOld, e.blended = true, true, true
}

func completeSpaces(e, last *draft, g1 bool) {
	if e.blended {
		if e.Kind == results.Full && !e.jvm.Unified {
			// After a failed young attempt the generations' own figures describe the moment in between.
			// That is kept for a swept old generation, where it shows how much was free at the failure.
			if e.Failure != results.PromotionFailure || !e.jvm.Family().Sweeps {
				e.Before.Old.UsedBytes = max(0, e.Before.UsedBytes-e.Before.Eden.UsedBytes)
			}
			e.After.Eden.UsedBytes = max(0, e.After.UsedBytes-e.After.Old.UsedBytes)
		}
		e.Before.Survivor.UsedBytes = min(last.After.Survivor.UsedBytes, e.Before.Eden.UsedBytes)
		e.Before.Eden.UsedBytes -= e.Before.Survivor.UsedBytes
		if Evacuates(&e.Collection) && e.Failure == "" {
			e.After.Survivor.UsedBytes, e.After.Eden.UsedBytes = e.After.Eden.UsedBytes, 0
		}
	}
	for _, u := range []*results.Usage{&e.Before, &e.After} {
		if g1 {
			u.Old.CapacityBytes = max(u.Old.UsedBytes, u.CapacityBytes-u.Eden.CapacityBytes-u.Survivor.UsedBytes)
		} else if e.jvm.Unified {
			// The pause's own line rounds to megabytes.
			u.UsedBytes = u.Eden.UsedBytes + u.Survivor.UsedBytes + u.Old.UsedBytes
			u.CapacityBytes = u.Eden.CapacityBytes + u.Survivor.CapacityBytes + u.Old.CapacityBytes
		}
	}
}

// inferSpaces fills in what takes a view of many events: survivor capacities that the log leaves
// out, the threshold that each collection obeyed, and overflow.
func inferSpaces(events []draft) {
	spare := spareYoung(events)
	var ages []int64 // those of the last evacuation, if nothing since has emptied the survivor space
	threshold := -1
	for i := range events {
		e := &events[i]
		layout, desired := e.jvm.Family().Layout, e.logged.DesiredBytes
		if e.first {
			ages, threshold = nil, -1
		}
		if e.origin {
			threshold = policy.MaxAge + 1
		}
		if e.blended {
			splitCapacity(e, spare[e.After.Eden.CapacityBytes])
		} else if e.detailed && e.After.Survivor.CapacityBytes == 0 && desired > 0 {
			capacity := max(desired*100/e.jvm.targetSurvivorPercent(), e.After.Survivor.UsedBytes)
			e.Before.Survivor.CapacityBytes, e.After.Survivor.CapacityBytes = capacity, capacity
		}
		applied := min(threshold, e.logged.MaxThreshold)
		if desired > 0 {
			threshold = e.logged.Threshold
		}
		if layout == family.Regions { // which computes its threshold as the pause starts
			applied = threshold
		}
		if t := e.Tenuring; t != nil {
			if desired > 0 && applied >= 0 {
				t.Applied = &applied
			}
			// The older format prints no heading over an age table, so an empty one shows as no rows.
			empty := t.SurvivedBytes == 0 && layout != family.AdaptiveSpaces
			if desired > 0 && t.AgeBytes == nil && (e.jvm.logsAges || empty) {
				t.AgeBytes = []int64{}
			}
			t.Overflow, ages = overflowed(e, ages), t.AgeBytes
		} else if e.Kind == results.Full {
			ages = nil
		}
	}
}

// spareYoung returns, for each logged young capacity, what was left when Eden had filled. That is
// one survivor space, or more if a large object did not fit, or less if allocation spilled into it.
func spareYoung(events []draft) map[int64]int64 {
	lefts := map[int64][]int64{}
	for i := range events {
		e := &events[i]
		if !e.blended || !EdenFilled(&e.Collection) || e.first && !e.origin {
			continue
		}
		capacity := e.Before.Eden.CapacityBytes
		if i > 0 && !e.first && events[i-1].blended {
			capacity = events[i-1].After.Eden.CapacityBytes
		}
		if left := capacity - e.Before.Eden.UsedBytes; left > 0 {
			lefts[capacity] = append(lefts[capacity], left)
		}
	}
	spare := map[int64]int64{}
	for capacity, left := range lefts {
		slices.Sort(left)
		spare[capacity] = left[len(left)/3]
	}
	return spare
}

func splitCapacity(e *draft, spare int64) {
	const rounding = 2 << 10
	survivor := policy.Down(spare+rounding, policy.SerialAlignment)
	// The desired size gives the capacity exactly, if the target ratio is the one assumed.
	exact := policy.Down(e.logged.DesiredBytes*100/e.jvm.targetSurvivorPercent()+rounding, policy.SerialAlignment)
	plausible := exact > 0 && exact >= e.After.Survivor.UsedBytes && (spare == 0 || exact <= survivor)
	if plausible && e.jvm.Family().Layout != family.AdaptiveSpaces {
		survivor = exact
	}
	if survivor > e.After.Eden.CapacityBytes/2 || survivor < e.After.Survivor.UsedBytes {
		return // unknown: Eden stands for the whole young generation
	}
	for _, u := range []*results.Usage{&e.Before, &e.After} {
		u.Survivor.CapacityBytes = survivor
		u.Eden.CapacityBytes = max(0, u.Eden.CapacityBytes-survivor)
	}
}

// overflowed reports whether a collection promoted objects for lack of survivor space.
func overflowed(e *draft, agesBefore []int64) bool {
	s, promoted := e.After.Survivor, e.Tenuring.PromotedBytes
	if s.CapacityBytes == 0 || promoted == 0 {
		return false
	}
	// Copy buffers leave a little of a full space unused.
	if s.UsedBytes >= s.CapacityBytes/100*97 {
		return true
	}
	// Large objects leave more, but then promotion exceeds what was old enough.
	applied := Applied(&e.Collection)
	if agesBefore == nil || applied < 1 || e.jvm.Family().Layout == family.Regions || s.UsedBytes < s.CapacityBytes/2 {
		return false
	}
	var due int64
	for _, size := range agesBefore[min(applied-1, len(agesBefore)):] {
		due += size
	}
	return promoted > due+due/4+s.CapacityBytes/20
}

// targetSurvivorPercent returns the TargetSurvivorRatio on the logged command line, or its default.
func (j JVM) targetSurvivorPercent() int64 {
	return cmp.Or(j.Flag("TargetSurvivorRatio"), 50)
}
