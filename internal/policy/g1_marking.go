package policy

import "time"

// g1TimedCycles is how many markings are timed before the threshold adapts.
const g1TimedCycles = 3

// G1Marking says how full old may be before marking starts (IHOP).
type G1Marking struct {
	rules       *G1
	markingTime series // of the mutators, in nanoseconds
	oldGrowth   series // in bytes a nanosecond
	young       int
	sinceStart  time.Duration
}

// NewMarking returns the state of a heap that has not been marked yet.
func (g *G1) NewMarking() G1Marking { return G1Marking{rules: g} }

// Record notes a young collection that is not mixed: how long mutators ran before it, what old and the
// humongous regions grew by, and the G1Young.Desired that it was planned with.
func (m *G1Marking) Record(mutated time.Duration, oldBytes int64, desiredYoung int) {
	if mutated > 0 {
		m.oldGrowth.add(float64(oldBytes) / float64(mutated))
	}
	m.sinceStart += mutated
	m.young = desiredYoung
}

// Started follows the Record of a Concurrent Start.
func (m *G1Marking) Started() { m.sinceStart = 0 }

// Ended follows the Record of the last collection before the mixed ones.
func (m *G1Marking) Ended() { m.markingTime.add(float64(m.sinceStart)) }

// Threshold returns the bytes of old and humongous regions above which marking starts.
func (m *G1Marking) Threshold(regions int) int64 {
	g := m.rules
	if !g.adaptiveIHOP || m.markingTime.samples < g1TimedCycles {
		return g.Bytes(regions) * int64(g.ihopPercent) / 100
	}
	usable := min(
		g.Bytes(g.MaxRegions)*int64(100-g.reservePercent-g1WastePercent)/100,
		g.Bytes(regions)*(100-g1WastePercent)/100,
	)
	growth := int64(m.markingTime.predict() * m.oldGrowth.predict())
	return max(0, usable-growth-g.Bytes(m.young))
}
