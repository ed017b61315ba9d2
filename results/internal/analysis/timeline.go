package analysis

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/results"
)

type span struct{ start, end int64 }

// Stops is when a trial's mutators were stopped.
type Stops struct {
	spans []span // in order, and apart
	// Length is the time that they cover: the trial, or as much as its list of pauses does.
	Length int64
	// Longest is the longest pause.
	Longest int64
}

// StopsOf reads a trial's pauses.
func StopsOf(t *results.Trial) Stops {
	spans := mapped(t.Pauses, func(p results.Pause) span { return span{p.StartNs, p.StartNs + p.DurationNs} })
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	s := Stops{spans: spans[:0]}
	for _, next := range spans {
		next.start = max(next.start, s.Length)
		if next.end > next.start {
			s.spans = append(s.spans, next)
			s.Length = next.end
			s.Longest = max(s.Longest, next.end-next.start)
		}
	}
	if !PausesCut(t) {
		s.Length = max(s.Length, t.WallNs)
	}
	return s
}

// PausesCut reports whether the record lists fewer pauses than there were.
func PausesCut(t *results.Trial) bool { return t.GC != nil && int64(len(t.Pauses)) < t.GC.Pauses }

// MMU returns the smallest share of any window of that length that lies outside pauses.
func (s Stops) MMU(window int64) float64 {
	window = min(window, s.Length)
	if window <= 0 {
		return 1
	}
	// Sliding a window until it starts with a pause, or ends with the run, never lessens the pause
	// time in it, so only those windows count.
	left, right := cursor{spans: s.spans}, cursor{spans: s.spans}
	var worst int64
	for _, pause := range s.spans {
		start := min(pause.start, s.Length-window)
		worst = max(worst, right.pausedUntil(start+window)-left.pausedUntil(start))
	}
	return 1 - float64(worst)/float64(window)
}

// cursor sums pause time up to instants that never go back.
type cursor struct {
	spans  []span
	passed int64
}

func (c *cursor) pausedUntil(instant int64) int64 {
	for len(c.spans) > 0 && c.spans[0].end <= instant {
		c.passed += c.spans[0].end - c.spans[0].start
		c.spans = c.spans[1:]
	}
	if len(c.spans) == 0 {
		return c.passed
	}
	return c.passed + max(0, instant-c.spans[0].start)
}

// PauseTimes returns the sorted lengths of the trials' pauses of one kind, or of all for "".
func PauseTimes(trials []*results.Trial, kind results.Kind) []int64 {
	var times []int64
	for _, t := range trials {
		for _, p := range t.Pauses {
			if kind == "" || p.Kind == kind {
				times = append(times, p.DurationNs)
			}
		}
	}
	slices.Sort(times)
	return times
}

// phaseShares returns each named phase's share of the time in all phases of the trials' pauses.
func phaseShares(trials []*results.Trial) map[string]float64 {
	shares, total := map[string]float64{}, 0.0
	for _, t := range trials {
		for i := range t.Collections {
			for _, p := range t.Collections[i].Phases {
				if p.DurationNs > 0 {
					shares[p.Name] += float64(p.DurationNs)
					total += float64(p.DurationNs)
				}
			}
		}
	}
	for name := range shares {
		shares[name] /= total
	}
	return shares
}
