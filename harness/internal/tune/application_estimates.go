package tune

import (
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// estimate gives every point its figures, and holds them against the limits and the rule.
func (a *Application) estimate() {
	usable := slices.DeleteFunc(slices.Clone(a.points), func(p *point) bool { return !p.usable })
	for _, p := range usable {
		p.figures = figures{}
		for _, f := range allFigures {
			if values := valuesOf(f, p.measured); values != nil {
				p.figures[f] = sample.Median(values).Value
			}
		}
	}
	for _, l := range a.lanes {
		if !hotspot.MovesConcurrently(l.name) { // which does nearly all its work outside pauses
			a.estimateTimes(l)
		}
	}
	start, limits := a.points[0], a.limits
	if a.goal.is(footprint) {
		limits = append(slices.Clip(limits), limit{figure: cpuTime, most: a.aimedCPU() * start.figures[cpuTime]})
	}
	for _, p := range usable {
		p.figures.share()
		p.weigh(limits, start.figures, 1)
		if p != start && p.aside == "" {
			p.aside = a.harm(p)
		}
	}
	for _, p := range usable {
		if p.aside == "" && a.hasIdleChange(p) {
			p.aside = tuning.SameCounts
		}
	}
}

// estimateTimes splits each time into the program's own, which flags hardly change and which varies from run
// to run by more than most of them gain, and that of collecting, which follows the counts.
func (a *Application) estimateTimes(l *lane) {
	runs := a.runsUnder(l)
	l.prices = fitTotals(runs, collectingTime)
	cpuPrices := fitTotals(runs, pauseCPU)
	ownWall, _ := a.ownTime(l, wallTime, collectingTime)
	ownCPU, assumed := a.ownTime(l, cpuTime, pauseCPU)
	if assumed && !hotspot.CollectsConcurrently(l.name) {
		ownCPU -= a.outsidePauses()
	}
	for _, p := range a.points {
		if p.lane != l || !p.usable {
			continue
		}
		f := p.figures
		f[gcTime], f[gcByCounts] = p.collecting(l.prices, collectingTime)
		if ownWall > 0 {
			f[wallTime] = ownWall + f[gcTime]
		}
		if ownCPU > 0 {
			inPauses, _ := p.collecting(cpuPrices, pauseCPU)
			measured := f[cpuTime]
			f[cpuTime] = ownCPU + inPauses
			if p != a.points[0] && hotspot.CollectsConcurrently(p.collector) { // and so takes time that no pause shows
				f[cpuTime] = max(f[cpuTime], measured)
			}
		}
	}
}

func collectingTime(t results.Trial) float64 { return figuresOf(t)[gcTime] }

func (a *Application) runsUnder(l *lane) (runs []results.Trial) {
	for _, p := range a.points {
		if p.lane == l && p.usable {
			runs = append(runs, p.runs...)
		}
	}
	return runs
}

// collecting estimates a point's time in collection: halfway between the price of its counts, which repeat,
// and what its runs took, which shows what counts do not. Other work only ever adds to a run's time, so of
// two middle values the lower counts, and the price is among them.
func (p *point) collecting(prices totalPrices, timeOf func(results.Trial) float64) (estimate, priced float64) {
	var took, byCounts []float64
	for _, run := range p.runs {
		took, byCounts = append(took, timeOf(run)), append(byCounts, prices.of(run))
	}
	priced = sample.Mean(byCounts)
	took = append(took, priced)
	slices.Sort(took)
	return (priced + took[(len(took)-1)/2]) / 2, priced
}

// ownTime returns the part of a whole time that is not collection. It is one for all the collectors that work
// only in pauses, and is assumed to be as under the start's unless the runs are seen to differ. It is not above 0
// if the time was not measured, or is that of a load which was shorter than the JVM's life.
func (a *Application) ownTime(l *lane, whole *figure, collecting func(results.Trial) float64) (ns float64, assumed bool) {
	const driftAlpha = 0.005 // a collector's runs come together, so a drifting machine passes an ordinary test
	under := func(l *lane) (times []float64) {
		for _, other := range a.lanes {
			if other == l || !hotspot.CollectsConcurrently(l.name) && !hotspot.CollectsConcurrently(other.name) {
				for _, run := range a.runsUnder(other) {
					times = append(times, figuresOf(run)[whole]-collecting(run))
				}
			}
		}
		return times
	}
	times, ofStart := under(l), under(a.lanes[0])
	if hotspot.MovesConcurrently(a.lanes[0].name) || sample.Compare(ofStart, times).P <= driftAlpha {
		return sample.Median(times).Value, false
	}
	return sample.Median(ofStart).Value, true
}

// outsidePauses guesses the CPU time that the start's collector spends in barriers and concurrent threads. A few
// noisy runs cannot show it, so it is taken to cost as much in all as a simpler one in a roomy heap, as far as the
// slowdown goes. Fresh runs then hold the whole time against the limit, and one miss ends the guess.
func (a *Application) outsidePauses() float64 {
	start, roomy := a.points[0], a.simplerRoomy()
	if roomy == nil || !roomy.usable || a.tooSlow > 0 {
		return 0
	}
	inPauses := func(p *point) float64 {
		ns, _ := p.collecting(fitTotals(a.runsUnder(p.lane), pauseCPU), pauseCPU)
		return ns
	}
	return min(max(0, inPauses(roomy)-inPauses(start)), a.slowdown()*start.figures[cpuTime])
}

// hasIdleChange reports whether a point collects no less than the same flags with one change undone. Counts
// repeat where times do not, so any time that the change seems to gain is noise.
func (a *Application) hasIdleChange(p *point) bool {
	const repeats = 0.95
	if !a.goal.is(throughput) || hotspot.MovesConcurrently(p.collector) {
		return false
	}
	space := p.lane.space
	return slices.ContainsFunc(space.changes(p.settings), func(info *settings.Info) bool {
		if space.knob(info) == nil || info.Group == settings.GroupTLAB || len(p.extra) > 0 { // which act in other ways
			return false
		}
		simpler := p.lane.known[keyOf(space.undo(p.settings, info))]
		if simpler == nil || simpler == &p.candidate || !simpler.usable || simpler.excess > 0 || simpler.figures[copied] == 0 {
			return false
		}
		fewer := func(f *figure) bool { return p.figures[f] < repeats*simpler.figures[f] }
		return !slices.ContainsFunc([]*figure{youngGCs, oldGCs, copied}, fewer)
	})
}
