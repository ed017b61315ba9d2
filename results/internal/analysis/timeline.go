package analysis

import (
	"slices"

	"github.com/heaplab/heaplab/results"
)

type span struct{ start, end int64 }

// stops is when a trial's mutators were stopped.
type stops struct {
	spans []span // in order, and apart
	// length is the time that they cover: the trial, or as much as its list of pauses does.
	length, longest int64
}

func stopsOf(t *results.Trial) stops {
	spans := mapped(t.Pauses, func(p results.Pause) span { return span{p.StartNs, p.StartNs + p.DurationNs} })
	var s stops
	for _, next := range sortedBy(spans, func(s span) int64 { return s.start }) {
		if next.start = max(next.start, s.length); next.end > next.start {
			s = stops{append(s.spans, next), next.end, max(s.longest, next.end-next.start)}
		}
	}
	if !pausesCut(t) {
		s.length = max(s.length, t.WallNs)
	}
	return s
}

// pausesCut reports whether the record lists fewer pauses than there were.
func pausesCut(t *results.Trial) bool { return t.GC != nil && int64(len(t.Pauses)) < t.GC.Pauses }

// mmu returns the smallest share of any window of that length that lies outside pauses. Sliding a
// window until it starts with a pause never lessens the pause time in it, so only those count.
func (s stops) mmu(window int64) float64 {
	window = max(1, min(window, s.length))
	var worst, whole int64
	ahead := append(slices.Clip(s.spans), span{s.length + window, s.length + 2*window})
	for _, first := range s.spans {
		for ; ahead[0].end <= first.start+window; ahead = ahead[1:] {
			whole += ahead[0].end - ahead[0].start
		}
		worst = max(worst, whole+max(0, first.start+window-ahead[0].start))
		whole -= first.end - first.start
	}
	return 1 - float64(worst)/float64(window)
}

// PauseTimes returns the sorted lengths of the trials' pauses of one kind, or of all for "".
func PauseTimes(kind results.Kind, trials ...*results.Trial) (times []int64) {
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
