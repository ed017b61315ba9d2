package policy

import (
	"math"
	"time"

	"github.com/heaplab/heaplab/internal/units"
)

// series predicts the next of a series of measurements, as G1 does.
type series struct {
	samples        int
	mean, variance float64
}

func (s *series) add(x float64) {
	const newestWeight = 0.3
	s.samples++
	if s.samples == 1 {
		s.mean = x
		return
	}
	s.mean += newestWeight * (x - s.mean)
	s.variance += newestWeight * ((x-s.mean)*(x-s.mean) - s.variance)
}

// predict errs on the high side, and far more so while it has few samples.
func (s *series) predict() float64 {
	const confidence = 0.5 // G1ConfidencePercent
	return s.mean + confidence*max(math.Sqrt(s.variance), s.mean*float64(5-s.samples)/2)
}

// share is predict for a rate of survival.
func (s *series) share() float64 {
	const untilMeasured = 0.4
	if s.samples == 0 {
		return untilMeasured
	}
	return min(1, s.predict())
}

// G1Work is what a young or mixed collection sets out with.
type G1Work struct {
	EdenBytes, SurvivorBytes int64
	// What is live in its old regions, and the cards in their remembered sets.
	OldBytes, RememberedCards int64
}

// G1Pause is what such a collection measured.
type G1Pause struct {
	G1Work
	// Scanning and Copying are parts of Duration.
	Duration, Scanning, Copying time.Duration
	Cards                       int64
	// The bytes that were live, by where they lay.
	FromEden, FromSurvivors, FromOld int64
	Mixed, Failed                    bool
}

// G1Model predicts pauses from those that it has seen. The zero value has seen none.
type G1Model struct {
	fixedTime, cardTime, byteTime  series // in nanoseconds
	dirtyCards                     series
	edenSurvival, survivorSurvival series
	largestEden                    int64
	// overrun is how long pauses took, as a share of their predictions.
	overrun series
}

// FirstGuess returns the model that HotSpot starts with, on so many GC threads. Its price for copying is
// some ten times too high, so young takes several pauses to reach its size. JDK 25 drops the guess sooner.
func (g *G1) FirstGuess(workers int) (m G1Model) {
	nsPerByte := []float64{60, 30, 30, 15, 15, 10, 10, 9}
	if g.Release < JDK25 {
		m.byteTime.add(nsPerByte[min(workers, len(nsPerByte))-1])
	}
	return m
}

// A pause with less work than this says nothing about the cost of a card or a byte.
const (
	g1LeastCards = 64
	g1LeastBytes = 64 * units.KiB
)

// Learn takes in a pause.
func (m *G1Model) Learn(p G1Pause) {
	predicted := m.Predict(p.G1Work)
	if p.EdenBytes > 0 {
		m.learnSurvival(p.EdenBytes, min(1, float64(p.FromEden)/float64(p.EdenBytes)))
	}
	if p.Failed {
		return // the times of a failed evacuation are not typical
	}
	if p.SurvivorBytes > 0 {
		m.survivorSurvival.add(float64(p.FromSurvivors) / float64(p.SurvivorBytes))
	}
	if !p.Mixed {
		m.dirtyCards.add(float64(p.Cards))
	}
	fixed := p.Duration
	if p.Cards >= g1LeastCards {
		m.cardTime.add(float64(p.Scanning) / float64(p.Cards))
		fixed -= p.Scanning
	}
	if copied := p.FromEden + p.FromSurvivors + p.FromOld; copied >= g1LeastBytes {
		m.byteTime.add(float64(p.Copying) / float64(copied))
		fixed -= p.Copying
	}
	if m.Trained() {
		m.overrun.add(float64(p.Duration) / float64(predicted))
	}
	m.fixedTime.add(float64(fixed))
}

// learnSurvival takes in the share of an Eden that survived. G1 keeps a series for each of Eden's
// regions, so smaller Edens say nothing about the regions that a larger one adds.
func (m *G1Model) learnSurvival(edenBytes int64, share float64) {
	s := &m.edenSurvival
	known := min(1, float64(m.largestEden)/float64(edenBytes))
	s.mean, s.variance = known*s.mean+(1-known)*share, known*s.variance
	s.add(share)
	m.largestEden = max(m.largestEden, edenBytes)
}

// Trained reports whether a pause has been timed.
func (m *G1Model) Trained() bool { return m.fixedTime.samples > 0 }

// EdenSurvival predicts the share of Eden that survives.
func (m *G1Model) EdenSurvival() float64 { return m.edenSurvival.share() }

// YoungSurvivors predicts the bytes that a collection copies out of young.
func (m *G1Model) YoungSurvivors(w G1Work) float64 {
	return float64(w.EdenBytes)*m.edenSurvival.share() + float64(w.SurvivorBytes)*m.survivorSurvival.share()
}

// Predict returns how long a collection will take, which is never 0.
func (m *G1Model) Predict(w G1Work) time.Duration {
	cards := m.dirtyCards.predict() + float64(w.RememberedCards)
	bytes := m.YoungSurvivors(w) + float64(w.OldBytes)
	return max(1, time.Duration(m.fixedTime.predict()+m.workTime(cards, bytes)))
}

// Fits reports whether a collection will very likely meet a goal. Unlike HotSpot, it stretches its
// prediction by how far pauses have overrun theirs, plus three deviations.
func (m *G1Model) Fits(w G1Work, goal time.Duration) bool {
	stretch := max(1, m.overrun.mean+3*math.Sqrt(m.overrun.variance))
	return float64(m.Predict(w))*stretch <= float64(goal)
}

func (m *G1Model) workTime(cards, bytes float64) float64 {
	return cards*m.cardTime.predict() + bytes*m.byteTime.predict()
}
