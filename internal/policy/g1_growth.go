package policy

import "time"

const (
	g1RecentPauses = 10 // that the overall share of time is taken over
	g1PausesToGrow = 4  // over the threshold, within that many
	g1StepPercent  = 20 // of the uncommitted regions: G1ExpandByPercentOfAvailable
)

// G1Growth grows the heap when pauses take more of the time than gc-time-ratio allows.
type G1Growth struct {
	rules *G1
	// recent holds the last pauses, with the latest at count modulo its length.
	recent [g1RecentPauses]struct{ paused, elapsed time.Duration }
	count  int

	// The window, which opens with a pause over the threshold.
	over, age int
	overSum   float64
}

// NewGrowth returns the state of a heap that has not paused yet.
func (g *G1) NewGrowth() G1Growth { return G1Growth{rules: g} }

// Record notes a pause that is not a young or mixed collection, and how long mutators ran before it.
func (g *G1Growth) Record(mutated, paused time.Duration) {
	g.count++
	latest := &g.recent[g.count%g1RecentPauses]
	latest.paused = paused
	latest.elapsed = mutated + paused
}

// AfterFull is Record for a full collection, which closes the window.
func (g *G1Growth) AfterFull(mutated, paused time.Duration) {
	g.Record(mutated, paused)
	g.closeWindow()
}

// AfterYoung is Record for a young or mixed collection. It returns the heap's new size, which HotSpot
// decides before the pause is over, and so by those before it.
func (g *G1Growth) AfterYoung(mutated, paused time.Duration, regions int) int {
	defer g.Record(mutated, paused)
	uncommitted := g.rules.MaxRegions - regions
	if uncommitted == 0 {
		g.closeWindow()
		return regions
	}
	scale := g.scale(regions)
	if scale == 0 {
		return regions
	}
	step := scale * min(float64(regions), float64(uncommitted)*g1StepPercent/100)
	if initial := g.rules.InitialRegions; regions*4 < initial && g.rules.Release > JDK8 {
		step = float64(initial-regions) / 2
	}
	more := g.rules.RegionsFor(int64(step * float64(g.rules.RegionBytes)))
	return regions + min(max(1, more), uncommitted)
}

// scale returns how many steps the heap grows by, which is 0 unless pauses have taken too long.
func (g *G1Growth) scale(regions int) float64 {
	goal := 1 / (1 + float64(g.rules.gcTimeRatio))
	latest, overall := g.shares()
	if g.rules.Release == JDK8 {
		if overall > goal {
			return 1
		}
		return 0
	}
	threshold := goal
	if half := float64(g.rules.MaxRegions) / 2; float64(regions) <= half {
		threshold = max(0.01, goal*float64(regions)/half) // a small heap grows more readily
	}
	if latest > threshold {
		g.over++
		g.overSum += latest
	}
	ripe := g.age == g1RecentPauses
	if g.over < g1PausesToGrow && (!ripe || overall <= threshold) {
		if ripe {
			g.closeWindow()
		} else if g.over > 0 {
			g.age++
		}
		return 0
	}
	share := g.overSum / float64(g.over)
	if ripe {
		share = overall
	}
	g.closeWindow()
	excess := (share - threshold) / goal
	if excess < 1 {
		return max(0.2, excess)
	}
	return min(2, 1+max(0, excess-1.5)/2)
}

// shares returns the shares of the time that the latest pause took, and the recent ones together.
func (g *G1Growth) shares() (latest, overall float64) {
	var paused, elapsed time.Duration
	for _, pause := range g.recent {
		paused += pause.paused
		elapsed += pause.elapsed
	}
	last := g.recent[g.count%g1RecentPauses]
	return float64(last.paused) / float64(max(1, last.elapsed)), float64(paused) / float64(max(1, elapsed))
}

func (g *G1Growth) closeWindow() { g.over, g.age, g.overSum = 0, 0, 0 }
