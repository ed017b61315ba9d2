package shenandoah

import (
	"iter"
	"math"
	"math/bits"
)

const (
	// evacuationWaste allows for the ends of copy buffers and regions.
	evacuationWaste = 1.2
	// immediatePercent of all garbage in dead regions makes an evacuation not worth its cost.
	immediatePercent = 90
	// garbageRanks is how finely regions are sorted, which a pause does by counting.
	garbageRanks = 256
)

// candidate is a region that could be evacuated.
type candidate struct {
	number        int32
	live, garbage int32 // bytes
}

// survey is what a marking found.
type survey struct {
	freeBytes, markedBytes int64
	// deadBytes lie in regions with nothing live, and garbageBytes in the candidates.
	deadBytes, garbageBytes int64
	candidates, sorted      []candidate
}

func (s *survey) reset(freeBytes int64) {
	*s = survey{freeBytes: freeBytes, candidates: s.candidates[:0], sorted: s.sorted}
}

func (s *survey) add(number int, live, garbage int64) {
	if garbage > 0 {
		s.garbageBytes += garbage
		s.candidates = append(s.candidates, candidate{int32(number), int32(live), int32(garbage)})
	}
}

// mostGarbageFirst sorts the candidates, which lie in regions of a size.
func (s *survey) mostGarbageFirst(regionBytes int64) []candidate {
	shift := bits.TrailingZeros64(uint64(regionBytes / garbageRanks))
	rank := func(c candidate) int { return garbageRanks - 1 - int(c.garbage>>shift) }
	var next [garbageRanks + 1]int
	for _, c := range s.candidates {
		next[rank(c)+1]++
	}
	for i := range garbageRanks {
		next[i+1] += next[i]
	}
	s.sorted = append(s.sorted[:0], s.candidates...)
	for _, c := range s.candidates {
		s.sorted[next[rank(c)]] = c
		next[rank(c)]++
	}
	return s.sorted
}

// chooseSet yields the numbers of the regions to evacuate, by the survey.
func (h *heuristics) chooseSet() iter.Seq[int] {
	s := &h.survey
	h.live.Add(float64(s.markedBytes))
	liveLimit, garbageLimit, needed := int64(math.MaxInt64), h.garbageLimit, int64(0)
	mayEndEarly := true
	switch h.mode {
	case modeAdaptive:
		liveLimit = int64(float64(h.copyReserve) / evacuationWaste)
		needed = h.minFree + liveLimit - s.freeBytes - s.deadBytes
	case modeCompact:
		liveLimit, mayEndEarly = (s.freeBytes+s.deadBytes)*3/4, false
	case modeAggressive:
		garbageLimit, mayEndEarly = 0, false
	case modeStatic:
	}
	return func(yield func(int) bool) {
		if mayEndEarly && 100*s.deadBytes > immediatePercent*(s.deadBytes+s.garbageBytes) {
			return
		}
		var live, garbage int64
		for _, c := range s.mostGarbageFirst(h.regionBytes) {
			if live+int64(c.live) > liveLimit {
				return
			}
			if int64(c.garbage) <= garbageLimit && garbage+int64(c.garbage) >= needed {
				continue
			}
			live += int64(c.live)
			garbage += int64(c.garbage)
			if !yield(int(c.number)) {
				return
			}
		}
	}
}
