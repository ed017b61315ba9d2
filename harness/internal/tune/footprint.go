package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/report/tuning"
)

const (
	// Each heap that is tried is this much larger than the one below. It is also the margin of the advice,
	// since the program must have finished in a smaller heap.
	heapStep = 1.125
	// usualSlowdown is the default of --max-slowdown, in percent.
	usualSlowdown = 10
	// fewestOnCurve is the points that show a curve's shape, even where it cannot win.
	fewestOnCurve = 3
)

// A curve is flags that differ only in the size of a fixed heap.
type curve struct {
	*lane
	compact bool
	// young is its share of the heap, or 0 for the collector's own choice.
	young float64
}

// searchFootprint bisects the heap along each curve. It keeps no state but the points, so after fresh runs
// have changed the estimates it takes up where they now lead.
func (a *Application) searchFootprint() {
	start := a.points[0]
	for {
		next := a.nextOnCurves()
		if next == nil {
			next = cmp.Or(a.unsteady(), a.nearMiss())
		}
		// Every CPU time is judged against the start's, so that is measured all along.
		const runsPerStart = 7
		if next != nil && len(a.tried) >= runsPerStart*len(start.runs) {
			next = start
		}
		if next == nil || !a.run(next) {
			return
		}
	}
}

// nearMiss returns a point that would lead but for a CPU time that one unlucky run could explain, or nil.
func (a *Application) nearMiss() *point {
	const noise, enoughRuns = 0.1, 3
	ranked := a.ranked()
	for _, p := range ranked[1:] {
		if p.usable && p.aside == "" && p.excess < noise && len(p.runs) < enoughRuns && a.score(p) < a.score(ranked[0]) {
			return p
		}
	}
	return nil
}

// curves are in the order of their promise: the fewer threads and side tables a collector has, the less
// memory it takes. Other shares of young are then tried under the first.
func (a *Application) curves() (curves []curve) {
	compact := a.triesCompact()
	lanes := slices.SortedStableFunc(slices.Values(a.lanes), func(x, y *lane) int {
		rank := func(l *lane) int { return slices.Index(append(slices.Clip(everyCollector), l.name), l.name) }
		return rank(x) - rank(y)
	})
	for _, l := range lanes {
		curves = append(curves, curve{lane: l, compact: compact})
	}
	first := lanes[0]
	if compact {
		curves = append(curves, curve{lane: first})
	}
	if first.space.knob(settings.Young.Info) != nil {
		curves = append(curves, curve{first, compact, 1.0 / 2}, curve{first, compact, 1.0 / 6})
	}
	return curves
}

func (a *Application) triesCompact() bool {
	const firstCompact = 25 // before which they are experimental
	return a.jvm.Release >= firstCompact && !settings.CompactHeaders.In(a.flags.Settings) &&
		!a.lanes[0].space.pinned[settings.CompactHeaders.Info]
}

// heapSizes returns the sizes to try, from the least.
func (a *Application) heapSizes() (sizes []int64) {
	s := a.lanes[0].space
	if s.pinned[settings.Heap.Info] {
		return []int64{s.mostHeap}
	}
	for size := int64(4 * units.MiB); size < s.mostHeap; size = policy.Up(int64(heapStep*float64(size)), 2*units.MiB) {
		sizes = append(sizes, size)
	}
	return append(sizes, s.mostHeap)
}

// at returns a curve's point in a heap, or nil.
func (a *Application) at(c curve, heap int64) *point {
	place := curvePlace{c, heap}
	p, built := a.onCurves[place]
	if !built {
		p = a.build(c, heap)
	}
	a.onCurves[place] = a.known(p)
	return a.onCurves[place]
}

type curvePlace struct {
	curve
	heap int64
}

func (a *Application) build(c curve, heap int64) *point {
	s := c.space
	v := s.start.With(settings.Values{settings.Heap.Name: settings.Heap.Format(heap)})
	if !s.pinned[settings.InitialHeap.Info] {
		v[settings.InitialHeap.Name] = v[settings.Heap.Name]
		delete(v, settings.MinHeap.Name)
	}
	first, most := policy.YoungGiven(v)
	if !s.pinned[settings.Young.Info] && (first+most > 0 || c.young > 0) { // the user's own size was for another heap
		const usualShare = 1.0 / 3
		v[settings.Young.Name] = settings.Young.Format(round(cmp.Or(c.young, usualShare) * float64(heap)))
		if !a.inherit {
			delete(v, settings.InitialYoung.Name)
			delete(v, settings.MaxYoung.Name)
		}
	}
	if c.compact {
		v[settings.CompactHeaders.Name] = "true"
	}
	// In a small container a JVM would choose another collector than it did here.
	flags, _, _ := hotspot.FlagSet{Collector: c.name}.Args(a.jvm.Release)
	if c.lane != a.lanes[0] || len(flags) != 1 || slices.Contains(a.flags.Words, flags[0]) {
		flags = nil
	}
	return a.pointAt(c.lane, v, flags...)
}

func (a *Application) nextOnCurves() *point {
	if roomy := a.roomy(a.lanes[0]); roomy != nil && len(roomy.runs) == 0 && a.points[0].cost.Heavy() {
		return roomy
	}
	if roomy := a.simplerRoomy(); roomy != nil && len(roomy.runs) == 0 {
		return roomy
	}
	for _, c := range a.curves() {
		if next := a.nextOn(c); next != nil {
			return next
		}
	}
	return nil
}

// nextOn returns the point that halves what is unknown of a curve, or nil if its least heap is known.
func (a *Application) nextOn(c curve) *point {
	sizes := a.heapSizes()
	points := make([]*point, len(sizes))
	// The heap at index fits is the least that keeps the limits, and fails the largest below that does not.
	fails, fits, ran := -1, len(sizes), 0
	for i := range slices.Backward(sizes) {
		p := a.at(c, sizes[i])
		points[i] = p
		switch {
		case p == nil || len(p.runs) == 0:
			continue
		case a.tooSmall(p):
			fails = max(fails, i)
		default:
			fails, fits = -1, i
		}
		ran++
	}
	stride := 4 * min(ran, 2)
	best := a.ranked()[0]
	cannotWin := fails >= 0 && points[fails].usable && best.excess == 0 && a.score(points[fails]) >= a.score(best)
	next := (fails + fits) / 2
	switch {
	case ran == 0, ran == 1 && fits < len(sizes) && points[fits] == a.roomy(c.lane):
		// A heap of twice the live data is seldom far from the knee, and another curve's knee is nearer still.
		first := min(2*a.live(), int64(best.figures[resident])/2)
		if best != a.points[0] && best != a.roomy(best.lane) {
			first = best.heapBytes
		}
		next, _ = slices.BinarySearch(sizes, first)
		next = min(next, fits-1)
	case cannotWin && (ran >= fewestOnCurve || c.young > 0):
		return nil
	case fits == len(sizes):
		next = fails + stride
	case fails < 0:
		next = fits - stride
	case fits-fails == 1:
		// The least heap that fits has no margin if the one below it failed to finish.
		next = fits
		if !points[fails].usable || points[fits].aside != "" {
			next++
		}
	}
	if p := points[min(max(next, 0), len(sizes)-1)]; p != nil && len(p.runs) == 0 {
		return p
	}
	return nil
}

// tooSmall reports whether a point failed, or broke a limit that more memory would help it keep.
func (a *Application) tooSmall(p *point) bool {
	if limit := a.rule.MemoryBytes; p.usable && limit > 0 && p.figures[resident] > float64(limit) {
		return false
	}
	return !p.usable || p.excess > 0 || p.aside != ""
}

// hasMargin reports whether the program has also finished in a smaller heap than a point's, under the same
// collector and with objects no smaller, or leaves half of this one free.
func (a *Application) hasMargin(p *point) bool {
	if p == a.points[0] || p.heapBytes >= a.points[0].heapBytes || p.keptBytes <= p.heapBytes/2 {
		return true
	}
	return slices.ContainsFunc(a.points, func(other *point) bool {
		same := func(info *settings.Info) bool { return info.Given(other.settings) == info.Given(p.settings) }
		return other.usable && other.lane == p.lane && other.heapBytes < p.heapBytes && other.oldBytes < p.oldBytes &&
			same(settings.CompactHeaders.Info) && same(settings.Young.Info)
	})
}

// roomy returns a collector in a heap that is large for the program, as far as the user allows, or nil.
func (a *Application) roomy(l *lane) *point {
	const timesLive, least = 8, 256 * units.MiB
	sizes := a.heapSizes()
	i, _ := slices.BinarySearch(sizes, max(least, timesLive*a.points[0].keptBytes))
	return a.at(curve{lane: l, compact: a.triesCompact()}, sizes[min(i, len(sizes)-1)])
}

// simplerRoomy returns a collector that works only in pauses, in a roomy heap. It is nil if the start's is one.
func (a *Application) simplerRoomy() *point {
	first := a.curves()[0]
	if !a.goal.is(footprint) || !hotspot.CollectsConcurrently(a.lanes[0].name) || hotspot.CollectsConcurrently(first.name) {
		return nil
	}
	return a.roomy(first.lane)
}

// roomyCPU returns what the slowdown counts from, as a multiple of the start's CPU time. The start is roomy,
// unless a larger heap is clearly faster.
func (a *Application) roomyCPU() float64 {
	const unseen = 0.95 // a saving that one run of each cannot show
	start, roomy := a.points[0], a.roomy(a.lanes[0])
	if !start.cost.Heavy() || roomy == nil || !roomy.usable || roomy.figures[cpuTime] >= unseen*start.figures[cpuTime] {
		return 1
	}
	return roomy.figures[cpuTime] / start.figures[cpuTime]
}

func (a *Application) slowdown() float64 {
	return cmp.Or(a.Limits.SlowdownPercent, usualSlowdown) / 100
}

// allowedCPU is the most CPU time that advice may take, as a multiple of the start's.
func (a *Application) allowedCPU() float64 { return a.roomyCPU() * (1 + a.slowdown()) }

// aimedCPU is further inside the limit each time that fresh runs have not kept it.
func (a *Application) aimedCPU() float64 {
	return a.roomyCPU() * (1 + a.slowdown()*math.Pow(margin, float64(a.tooSlow)))
}

// container returns the limit to set for a point. What a JVM takes beside its heap varies from run to run,
// mostly with what it compiles.
func (p *point) container() *tuning.Container {
	const share, least, unit = 0.1, 16 * units.MiB, 8 * units.MiB
	c := &tuning.Container{PeakBytes: int64(slices.Max(valuesOf(resident, p.measured)))}
	c.UnusedBytes = p.unusedHeap()
	needed := c.PeakBytes + c.UnusedBytes
	c.Bytes = policy.Up(needed+max(least, int64(share*float64(needed))), unit)
	c.MarginBytes = c.Bytes - needed
	return c
}

// unusedHeap returns the part of the heap that a point's run never filled, and a longer one may.
func (p *point) unusedHeap() int64 { return max(0, p.heapBytes-p.usedBytes) }
