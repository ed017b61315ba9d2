package tune

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// searchTime serves every goal but footprint. It runs the best guess and a few points that lie far apart,
// and then the neighbours of the best so far, for as long as the budget lasts or anything is left to gain.
func (a *Application) searchTime() {
	for _, p := range a.seeds() {
		if len(p.runs) == 0 && !slices.ContainsFunc(a.points, p.equals) && !a.run(p) {
			return
		}
	}
	for {
		next := a.unsteady()
		if next == nil && !a.leavesNothing(a.ranked()[0]) {
			next = a.nearestUntried()
		}
		if next == nil || !a.run(next) {
			return
		}
	}
}

// unsteady returns a point whose place rests on too few runs, or nil. The best of many noisy runs is mostly
// a lucky one, so a leader must hold its lead; and the longer the search, the more runs that takes.
func (a *Application) unsteady() *point {
	const runsPerRepeat = 10
	ranked := a.ranked()
	if leader := ranked[0]; len(leader.runs) < min(2+len(a.tried)/runsPerRepeat, fewestRounds) {
		return leader
	}
	for _, l := range a.lanes { // whose best are compared in a table
		i := slices.IndexFunc(ranked, func(p *point) bool { return p.lane == l })
		if i >= 0 && ranked[i].usable && len(ranked[i].runs) < 2 {
			return ranked[i]
		}
	}
	if start := a.points[0]; len(start.runs) < 2 {
		return start
	}
	return nil
}

// seeds returns the first points to run. The collectors take turns, so that a small budget reaches each.
func (a *Application) seeds() (seeds []*point) {
	var byLane [][]*point
	for _, l := range a.lanes {
		byLane = append(byLane, a.farApart(l))
	}
	byLane[0] = append(a.guesses(), byLane[0]...)
	// Another collector gets a few seeds. If it leads, the search comes back to it.
	const mostOfAnother = 3
	for turn := range len(byLane[0]) + mostOfAnother {
		for i, points := range byLane {
			if turn < len(points) && (i == 0 || turn < mostOfAnother) {
				seeds = append(seeds, points[turn])
			}
		}
	}
	return seeds
}

func (a *Application) permitted(l *lane, v settings.Values, extra ...string) *point {
	if !l.space.permits(v) {
		return nil
	}
	return a.pointAt(l, v, extra...)
}

// A layout divides the heap. Zero leaves a part as it is.
type layout struct {
	young                    float64 // as a share of the heap
	survivorRatio, threshold int64
}

// Layouts that lie far apart. Most programs do best with the largest Eden, with survivor spaces in which
// their objects can die, or with no copying of those that will not. Short pauses need a small Eden.
var (
	roomyLayouts = []layout{{young: 0.75}, {}, {threshold: 1}, {young: 0.5, survivorRatio: 2}, {young: 0.5, threshold: 1},
		{young: 0.625, survivorRatio: 4}, {young: 0.125}}
	smallLayouts = []layout{{young: 0.125}, {young: 1.0 / 32, threshold: 1}, {}, {threshold: 1}, {young: 0.75}}
)

// farApart returns a lane's seeds. All have the largest heap allowed, at its full size from the start.
func (a *Application) farApart(l *lane) (points []*point) {
	add := func(v settings.Values, extra ...string) {
		if p := a.permitted(l, v, extra...); p != nil && !slices.ContainsFunc(slices.Concat(points, a.points), p.equals) {
			points = append(points, p)
		}
	}
	s := l.space
	base := l.set(s.start, settings.Heap.Info, s.mostHeap)
	if initial := min(s.mostInitial, policy.HeapBytes(base)); initial > policy.HeapRange(base).Initial {
		base = l.set(base, settings.InitialHeap.Info, initial)
	}
	layouts := roomyLayouts
	if a.goal.is(pause) {
		layouts = smallLayouts
	}
	if hotspot.MovesConcurrently(l.name) || l != a.lanes[0] {
		if l.name == "zgc" && a.jvm.Flags["zgenerational"] == "false" {
			add(base, "-XX:+ZGenerational")
		}
		add(base)
	}
	for _, shape := range layouts {
		v := l.set(base, settings.Young.Info, round(shape.young*float64(policy.HeapRange(base).Initial)))
		add(l.set(l.set(v, settings.SurvivorRatio.Info, shape.survivorRatio), settings.MaxTenuring.Info, shape.threshold))
	}
	for _, threads := range a.threadChoices(l) {
		add(base, threads)
	}
	return points
}

// set moves a setting, unless n is 0 or the lane may not move it there. In a heap that still grows it
// gives young only a first size.
func (l *lane) set(v settings.Values, info *settings.Info, n int64) settings.Values {
	k := l.space.knob(info)
	if k == nil || n == 0 || k.ranged && (n < k.ladder[0] || n > k.ladder[len(k.ladder)-1]) {
		return v
	}
	if heap := policy.HeapRange(v); info == settings.Young.Info && heap.Initial < heap.Max && !info.Given(v) {
		k = &knob{Info: settings.InitialYoung.Info}
	}
	return l.space.move(v, k, n)
}

// threadChoices returns the flags that give a concurrent collector fewer or more threads.
func (a *Application) threadChoices(l *lane) (flags []string) {
	if !hotspot.MovesConcurrently(l.name) {
		return nil
	}
	cores := max(1, a.log.Cores)
	for _, n := range slices.Compact([]int{cores, max(1, cores/2), max(1, cores/4)}) {
		flags = append(flags, fmt.Sprint("-XX:ConcGCThreads=", n))
	}
	return flags
}

// nearestUntried returns a neighbour of the best point that still has one to run, or nil.
func (a *Application) nearestUntried() *point {
	for rank, p := range a.ranked() {
		var near []*point
		if rank == 0 {
			near = a.simpler(p)
		}
		if p.usable && !p.explored {
			near = append(near, a.neighbours(p)...)
		}
		if i := slices.IndexFunc(near, func(n *point) bool { return n != nil && len(n.runs) == 0 }); i >= 0 {
			return near[i]
		}
		p.explored = true
	}
	return nil
}

// simpler returns p with each of its changes undone. Those that are not permitted are nil.
func (a *Application) simpler(p *point) (points []*point) {
	for _, info := range p.lane.space.changes(p.settings) {
		points = append(points, a.permitted(p.lane, p.lane.space.undo(p.settings, info), p.extra...))
	}
	for i := range p.extra {
		points = append(points, a.permitted(p.lane, p.settings, slices.Concat(p.extra[:i], p.extra[i+1:])...))
	}
	return points
}

// neighbours returns p with each setting moved by one step of its ladder, and then by three.
func (a *Application) neighbours(p *point) (points []*point) {
	l, s := p.lane, p.lane.space
	add := func(v settings.Values, extra ...string) { points = append(points, a.permitted(l, v, extra...)) }
	for _, stride := range []int{1, 3} {
		for _, k := range s.knobs {
			if !k.ranged && !l.acts(k, p) {
				continue
			}
			for _, n := range l.steps(k, p, stride) {
				add(l.set(p.settings, k.Info, n), p.extra...)
			}
			if k.Given(p.settings) {
				add(s.drop(p.settings, k.Info), p.extra...)
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(p.extra), func(flag string) bool {
		return slices.Contains(a.threadChoices(l), flag)
	})
	for _, threads := range a.threadChoices(l) {
		add(p.settings, append(slices.Clip(others), threads)...)
	}
	return points
}

// acts reports whether moving a knob from a point is worth a run.
func (l *lane) acts(k *knob, p *point) bool {
	switch k.Info {
	case settings.Pretenure.Info: // which few programs have a use for
		return false
	case settings.MinYoungPercent.Info, settings.MaxYoungPercent.Info, settings.PauseGoal.Info:
		if settings.Young.Given(p.settings) { // which overrides them
			return false
		}
		if k.Info == settings.MinYoungPercent.Info { // which binds only where the pause goal does
			k = &knob{Info: settings.PauseGoal.Info}
		}
	}
	return l.matters(k, &p.candidate)
}

// steps returns the values of a knob that lie some rungs above and below a point's.
func (l *lane) steps(k *knob, p *point, stride int) (values []int64) {
	at, near := l.position(k.Info, &p.candidate)
	ladder := l.space.ladder(k, p.settings)
	above := slices.DeleteFunc(slices.Clone(ladder), func(n int64) bool { return n <= at+near })
	below := slices.DeleteFunc(slices.Clone(ladder), func(n int64) bool { return n >= at-near })
	slices.Reverse(below)
	for _, rungs := range [][]int64{above, below} {
		if len(rungs) > 0 {
			values = append(values, rungs[min(stride, len(rungs))-1])
		}
	}
	return values
}
