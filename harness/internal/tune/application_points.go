package tune

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// A lane is one collector, with the settings that can be reached under it.
type lane struct {
	name string
	*search
	// prices are fitted to its runs so far. A collector that moves objects concurrently has none.
	prices totalPrices
}

// newLane starts from the user's settings, without those of another collector where they can be dropped.
func (a *Application) newLane(name string) (*lane, error) {
	v, r := settings.Values(a.flags.Settings).With(nil), a.Request
	if name != a.flags.Collector {
		r.Ranges = nil
		shared := []settings.Group{settings.GroupHeap, settings.GroupGrowth, settings.GroupTLAB}
		for _, info := range settings.All() {
			if !slices.Contains(shared, info.Group) && !a.inherit && !slices.Contains(r.Pins, info.Name) {
				delete(v, info.Name)
			}
		}
	}
	collector := collectors.Info{Groups: []settings.Group{settings.GroupGrowth}} // whose sizes are all there is to move
	if found, err := collectors.Find(name); err == nil && !hotspot.MovesConcurrently(name) {
		collector = found
	}
	space, err := newSpace(collector, v, r)
	if err != nil {
		return nil, err
	}
	start := a.points[0]
	space.obey(a.rule)
	if a.Limits.MemoryBytes > 0 && !space.pinned[settings.Heap.Info] { // which even the start's heap must keep
		space.mostHeap = min(space.mostHeap, a.rule.LargestHeap())
		space.leastHeap, space.mostInitial = min(space.leastHeap, space.mostHeap/2), space.mostHeap
	}
	// A heap that the run cannot fill a few times shows nothing of what its collections cost.
	if allocated := start.trial.AllocatedBytes; allocated > 0 && a.MaxHeap == 0 {
		space.mostInitial = min(space.mostInitial, max(policy.HeapRange(v).Initial, round(float64(allocated))))
	}
	l := &lane{name: name, search: newSearch(a.goal, a.limits, space, nil)}
	l.start = &candidate{settings: v, trial: start.trial, figures: figuresOf(start.trial)}
	return l, nil
}

// A point is a set of flags, with its runs so far. Its figures are estimates from those, and its trial is
// the first, or one that failed.
type point struct {
	candidate
	lane      *lane
	collector string
	// extra are flags that heaplab has no setting for, or the names of such flags to drop.
	extra []string
	// edits lead from the user's flags to its own, and words are those.
	edits []hotspot.Edit
	words []string
	// oldBytes is all of the maximum heap that no flag gives to young.
	heapBytes, oldBytes int64
	// key is the same for the same words in any order.
	key  string
	runs []results.Trial
	// measured has the figures of each run.
	measured []figures
	// explored is set once all its neighbours have been run.
	explored bool

	// These are from the log of its first run. The heap's use peaked at usedBytes, and collections left at
	// most keptBytes. liveBytes is known only if old was collected.
	cost                                            cost.Account
	counts                                          *hotspot.Counts
	usedBytes, keptBytes, liveBytes, committedBytes int64
}

// pointAt returns the point of some settings, which may have been run, or nil if the JVM cannot be given them.
func (a *Application) pointAt(l *lane, v settings.Values, extra ...string) *point {
	words, edits, err := a.flags.Rewrite(hotspot.FlagSet{Collector: l.name, Settings: v})
	if err == nil && len(extra) > 0 {
		isFlag := func(word string) bool { return strings.HasPrefix(word, "-") }
		flags := hotspot.FlagSet{Collector: l.name, Settings: v, Words: words, JDK: a.jvm.Release}
		drop := slices.DeleteFunc(slices.Clone(extra), isFlag)
		set := slices.DeleteFunc(slices.Clone(extra), func(word string) bool { return !isFlag(word) })
		var more []hotspot.Edit
		flags, more, err = flags.Edit(set, drop)
		words, edits = flags.Words, append(edits, more...)
	}
	if _, ok := a.deliver(edits); err != nil || !ok {
		return nil
	}
	p := newPoint(l.name, v, words)
	p.lane, p.extra, p.edits, p.changes = l, extra, edits, len(edits)
	return a.known(p)
}

func newPoint(collector string, v settings.Values, words []string) *point {
	heap := policy.HeapBytes(v)
	young, _ := policy.YoungGiven(v)
	return &point{candidate: candidate{settings: v}, collector: collector, words: words,
		key: runner.Digest(slices.Sorted(slices.Values(words))), heapBytes: heap, oldBytes: heap - young}
}

// known returns the point with the same flags that has been run, or else p.
func (a *Application) known(p *point) *point {
	if i := slices.IndexFunc(a.points, func(other *point) bool { return p != nil && p.equals(other) }); i >= 0 {
		return a.points[i]
	}
	return p
}

func (p *point) add(runs ...results.Trial) {
	p.runs, p.measured = append(p.runs, runs...), append(p.measured, figuresOfEach(runs)...)
}

func (p *point) equals(other *point) bool { return p.key == other.key }

func (p *point) logName() string { return path.Join("runs", p.key+".log") }

func (p *point) name() string {
	var flags []string
	for _, change := range asEdited(nil, p.edits) {
		flags = append(flags, change.title())
	}
	return cmp.Or(strings.Join(flags, " "), "the start")
}

func (p *point) readLog(path string) {
	p.cost = cost.Of(p.trial)
	if p.trial.Status != results.OK {
		return
	}
	log, err := hotspot.ReadLog([]string{path}, nil, hotspot.LogOptions{})
	if err != nil { // the user may have deleted it since
		return
	}
	p.cost, p.liveBytes, p.counts = log.Cost, log.LiveBytes, loggedCounts(log.Trial)
	p.cost.SpanNs = max(p.cost.SpanNs, p.trial.WallNs) // a log ends with its last collection
	for _, use := range log.Use {
		p.usedBytes, p.keptBytes = max(p.usedBytes, use.BeforeBytes), max(p.keptBytes, use.AfterBytes)
	}
	for _, c := range log.Trial.Collections {
		p.committedBytes = max(p.committedBytes, c.After.CapacityBytes, c.After.CommittedBytes)
	}
}

// counted returns what a point's first run did, in the form in which a log's tuning predicts it.
func (p *point) counted() *hotspot.Prediction {
	return &hotspot.Prediction{JVMFlags: hotspot.JoinFlags(p.words), Counts: p.counts}
}

func loggedCounts(t results.Trial) *hotspot.Counts {
	gc := t.GC
	counts := &hotspot.Counts{
		Young:         int64(value(gc.Young) + value(gc.Mixed)),
		Full:          gc.Full,
		OldCycles:     gc.Old,
		PromotedBytes: int64(value(gc.PromotedBytes)),
		CopiedBytes:   int64(value(gc.CopiedBytes)),
		PauseNs:       &gc.PauseTotalNs,
		YoungPauseNs:  new(int64),
	}
	var survived, room int64
	for _, c := range t.Collections {
		if c.Kind != results.Young && c.Kind != results.Mixed {
			continue
		}
		*counts.YoungPauseNs += c.DurationNs
		survived += c.After.Survivor.UsedBytes
		room += c.After.Survivor.CapacityBytes
		if c.Tenuring != nil && c.Tenuring.Overflow {
			counts.Overflows++
		}
	}
	counts.SurvivorUse = float64(survived) / float64(max(1, room))
	return counts
}

// outsideHeap returns what the process needs beside its heap. Part of a committed heap may never have been
// touched, so it is no less than a small JVM's needs, with room for what compiling takes from run to run.
func (p *point) outsideHeap() int64 {
	const smallJVM = 48 * units.MiB
	outside := max(smallJVM, int64(value(p.trial.PeakRSSBytes))-cmp.Or(p.committedBytes, p.heapBytes))
	return outside + outside/3
}

// live returns the most that is alive at once, or an upper bound on it: what the most thorough run kept.
func (a *Application) live() int64 {
	var known int64
	bound := a.points[0].heapBytes
	for _, p := range a.points {
		if p.usable && p.figures[youngGCs]+p.figures[oldGCs] >= fewestCollections && p.keptBytes > 0 {
			known, bound = max(known, p.liveBytes), min(bound, p.keptBytes)
		}
	}
	return min(bound, cmp.Or(known, bound))
}

// harm returns how the rule finds that a point could harm the program, or "". A run may end before old
// fills, so old must have room for the live data. The search for the least heap has a margin of its own.
func (a *Application) harm(p *point) string {
	const headroom = 1.25
	rule, account := a.rule, cost.Account{ResidentBytes: int64(p.figures[resident])}
	if !a.goal.is(footprint) {
		rule.NeededOldBytes, rule.StartOldBytes = int64(headroom*float64(a.live())), a.points[0].oldBytes
	}
	flags := hotspot.FlagSet{Collector: p.collector, Settings: p.settings}
	return jvmtext.Harm(rule.Reject(hotspot.Candidate{Flags: flags, OldBytes: p.oldBytes, Cost: account}))
}

// ranked returns the points, the best first: by the limits, and then by the goal.
func (a *Application) ranked() []*point {
	excluded := func(p *point) int {
		switch {
		case !p.usable:
			return 2
		case p.aside != "" || a.goal.is(footprint) && !a.hasMargin(p):
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(a.points), func(x, y *point) int {
		return cmp.Or(excluded(x)-excluded(y), cmp.Compare(x.excess, y.excess), cmp.Compare(a.score(x), a.score(y)))
	})
}

// score is what the goal makes least. Each flag is charged a share of what it acts on, so that one which
// gains only by chance is left out, and another collector is a larger step still.
func (a *Application) score(p *point) float64 {
	const perFlag = 0.02
	charge := math.Pow(1+perFlag, float64(p.changes))
	if a.goal.is(footprint) { // of two that are as small now, the smaller heap needs the smaller container
		return (p.figures[resident] + float64(p.unusedHeap())/8) * charge
	}
	if !a.goal.is(throughput) {
		return a.goal.of(p.figures) * charge
	}
	whole, collecting := p.figures[a.wholeTime()], p.figures[gcTime]
	if hotspot.MovesConcurrently(p.collector) {
		collecting = whole / 2
	} else if len(a.lanes) == 1 {
		whole = collecting
	}
	if p.lane != a.lanes[0] {
		whole *= 1 + throughput.share
	}
	return whole + collecting*(charge-1)
}

// summary describes a point by its estimates.
func (p *point) summary() tuning.Run {
	run := p.describe(p.trial, p.figures)
	run.Runs, run.Note = len(p.runs), cmp.Or(p.aside, p.overstep)
	return run
}

func (p *point) describe(t results.Trial, f figures) tuning.Run {
	run := tuning.Run{Changes: p.name(), Collector: p.collector, Status: t.Status, Error: t.Error}
	if t.Status == results.OK {
		run.HeapBytes, run.PeakRSSBytes, run.Log = p.heapBytes, int64(f[resident]), p.logName()
		run.WallNs, run.CPUNs, run.Collections = int64(f[wallTime]), int64(f[cpuTime]), t.GC.Pauses
		run.PauseNs, run.PauseP99Ns, run.StalledNs = int64(f[gcTime]-f[stalled]), int64(f[p99]), int64(f[stalled])
	}
	return run
}
