package replay

import (
	"regexp"
	"slices"
	"time"

	"github.com/heaplab/heaplab/results"
)

// A timeline has about this many marks of a kind in a lane, and this many lanes.
const (
	timelineSteps = 1000
	maxLanes      = 32
)

// copies matches the names that HotSpot gives to concurrent phases that move objects.
var copies = regexp.MustCompile(`(?i)(evacuation|relocate)$`)

// span is a time on the page, in microseconds.
type span [2]int64

type timeline struct {
	Length     int64  `json:"length"`
	Lanes      []lane `json:"lanes"`
	Mutators   int    `json:"mutators"`
	Pauses     []span `json:"pauses"`
	FullPauses []span `json:"fullPauses"`
	Concurrent []span `json:"concurrent"`
	// Copying has the concurrent phases that move objects.
	Copying []span `json:"copying"`
}

type lane struct {
	Mutator int    `json:"mutator"`
	Life    span   `json:"life"`
	Stalls  []span `json:"stalls"`
}

// clock turns a trial's times into the page's, which stand still while pictures are taken.
type clock struct {
	looks []interval
	// lost[i] is the length of the looks before looks[i].
	lost []time.Duration
}

func newClock(looks []interval) clock {
	c := clock{looks: looks, lost: make([]time.Duration, len(looks)+1)}
	for i, look := range looks {
		c.lost[i+1] = c.lost[i] + look.to - look.from
	}
	return c
}

func (c clock) micros(t time.Duration) int64 {
	i, _ := slices.BinarySearchFunc(c.looks, t, func(look interval, t time.Duration) int { return int(look.to - t) })
	if i < len(c.looks) {
		t = min(t, c.looks[i].from)
	}
	return (t - c.lost[i]).Microseconds()
}

func (c clock) span(startNs, durationNs int64) span {
	return span{c.micros(time.Duration(startNs)), c.micros(time.Duration(startNs + durationNs))}
}

func (f *Film) timeline(c clock) timeline {
	trial := &f.Trial
	line := timeline{Length: c.micros(time.Duration(trial.WallNs)), Mutators: len(trial.Mutators)}
	// Marks that no screen could tell apart become one, as long as their total.
	add := func(to *[]span, s span) {
		if last := len(*to) - 1; last >= 0 && s[0] >= (*to)[last][0] && s[0]-(*to)[last][0] < line.Length/timelineSteps {
			(*to)[last][1] += s[1] - s[0]
		} else {
			*to = append(*to, s)
		}
	}
	for _, pause := range trial.Pauses {
		if pause.Kind == results.Full {
			add(&line.FullPauses, c.span(pause.StartNs, pause.DurationNs))
		} else {
			add(&line.Pauses, c.span(pause.StartNs, pause.DurationNs))
		}
	}
	for _, phase := range trial.Concurrent {
		if copies.MatchString(phase.Name) {
			add(&line.Copying, c.span(phase.StartNs, phase.DurationNs))
		} else {
			add(&line.Concurrent, c.span(phase.StartNs, phase.DurationNs))
		}
	}
	for _, m := range trial.Mutators[:min(len(trial.Mutators), maxLanes)] {
		own := lane{Mutator: m.ID, Life: c.span(m.StartNs, m.EndNs-m.StartNs)}
		for _, s := range f.stalls {
			if s.mutator == m.ID {
				add(&own.Stalls, span{c.micros(s.from), c.micros(s.to)})
			}
		}
		line.Lanes = append(line.Lanes, own)
	}
	return line
}
