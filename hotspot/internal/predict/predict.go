package predict

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Counts are what collections do over the span of the log, as package hotspot describes them.
type Counts struct {
	Young, Full                int64
	OldCycles                  *int64
	PromotedBytes, CopiedBytes int64
	SurvivorUse                float64
	Overflows                  int64
	YoungPauseNs, PauseNs      *int64
	PromotedLow, PromotedHigh  int64
}

// Prediction is what the application would do under a set of flags.
type Prediction struct {
	JVMFlags string
	// Counts is nil if the flags differ from the log's only by Ignored ones.
	*Counts
	OutOfMemory bool
	Ignored     []string
	Notes       []string
}

func (m *Model) whole(x float64) int64 { return int64(math.Round(x * m.scale)) }

func (m *Model) counts(o outcome, collector *family.Collector) Counts {
	c := Counts{Young: m.whole(o.young), Full: m.whole(o.full), Overflows: m.whole(o.overflows),
		PromotedBytes: m.whole(o.promoted), CopiedBytes: m.whole(o.promoted + o.survived),
		SurvivorUse: o.survived / max(1, o.survivorRoom)}
	if collector.Cycles {
		c.OldCycles = new(m.whole(o.cycles))
	}
	if m.prices.calibrated && collector.Name == m.jvm.Collector {
		c.YoungPauseNs, c.PauseNs = new(m.whole(o.youngNs)), new(m.whole(o.youngNs+o.oldNs))
	}
	return c
}

// Trial replays a whole set of flags in the nth of the scenarios, and charges for work put off. Its
// times are scaled so that the log's own flags give the log's own.
func (m *Model) Trial(o jvmflags.Options, n int) (results.Trial, error) {
	p, err := m.planOf(o.Collector, o.Settings, m.jdk)
	if err != nil {
		return results.Trial{}, err
	}
	r, logged := m.replay(p, scenarios[n]), m.log.Trial
	gc := &results.GC{
		Young: new(m.whole(r.young)), Old: new(m.whole(r.cycles)), Full: m.whole(r.full), Pauses: int64(r.young + r.full),
		PromotedBytes: new(m.whole((r.promoted + r.owed) / max(0.01, r.covered))),
		CopiedBytes:   new(m.whole(r.promoted + r.survived)),
		PauseTotalNs:  int64(float64(logged.GC.PauseTotalNs) * r.work() / max(1, m.replayed.work())),
		PauseP99Ns:    new(int64(m.p99(r))),
		Failures:      map[results.Failure]int64{results.PromotionFailure: int64(r.failures)},
	}
	most := policy.HeapBytes(p.values)
	t := results.Trial{Status: results.OK, AllocatedBytes: m.whole(m.allocated()), GC: gc, TLAB: m.tlabCounts(p),
		Heap: &results.Heap{TotalBytes: most, MaxBytes: &most, OldBytes: &p.largest.Old}}
	if logged.WallNs > 0 {
		t.WallNs = logged.WallNs - logged.GC.PauseTotalNs + gc.PauseTotalNs
	}
	if r.outOfMemory {
		t.Status = results.OutOfMemory
	}
	return t, nil
}

// p99 returns that pause of a replay as it would be measured. Half of the scatter of pauses is taken
// to come from the machine, and so not to shrink with them.
func (m *Model) p99(o outcome) float64 {
	floor := min(o.youngP99()+m.scatterNs/2, m.tail*m.replayed.youngP99())
	return max(o.p99(m.tail), floor)
}

// Predict replays the application under flags that change the log's own, or replace them if they
// name both a collector and a heap size.
func (m *Model) Predict(given jvmflags.Options) (Prediction, error) {
	o := m.merge(given)
	p, err := m.planOf(o.Collector, o.Settings, m.jdk)
	if err != nil {
		return Prediction{}, err
	}
	if _, _, err := (jvmflags.Options{Collector: o.Collector, Settings: o.Settings}).Args(m.jdk); err != nil {
		return Prediction{}, err
	}
	likeliest := m.replay(p, central)
	counts := m.counts(likeliest, &p.Collector)
	counts.PromotedLow, counts.PromotedHigh = m.promotionRange(p, likeliest)
	prediction := Prediction{JVMFlags: jvmflags.Join(o.Words), Counts: &counts, OutOfMemory: likeliest.outOfMemory,
		Ignored: m.ignored(o, p), Notes: slices.Concat(o.Warnings, m.notes(p, likeliest, counts))}
	unmoved := likeliest.young == m.replayed.young && likeliest.promoted == m.replayed.promoted
	if len(prediction.Ignored) > 0 && unmoved {
		prediction.Counts, prediction.Notes = nil, given.Warnings
	}
	return prediction, nil
}

func (m *Model) promotionRange(p plan, likeliest outcome) (low, high int64) {
	least, most := likeliest.promoted, likeliest.promoted
	for view := range outlooks {
		for _, survival := range []float64{1 - variation, 1 + variation} {
			promoted := m.replay(p, scenario{view, survival, 1, 1, 0}).promoted
			least, most = min(least, promoted), max(most, promoted)
		}
	}
	// What the replay gets wrong about the log itself, it may get wrong here.
	miss := m.logged().promoted - m.replayed.promoted
	return m.whole(max(0, least+min(0, miss))), m.whole(most + max(0, miss))
}

// disagreement says how the replay under the log's own flags departs from the log, or is "".
func (m *Model) disagreement() string {
	logged, replayed := m.logged(), m.replayed
	p, _ := m.planOf(m.jvm.Collector, m.present.Settings, m.loggedJDK)
	still := !p.timed && !m.regional() && policy.HeapRange(p.values).Fixed()
	tolerable := tolerableMiss
	if still {
		tolerable = 0.1
	}
	loggedNs, replayedNs := logged.youngNs+logged.oldNs, replayed.youngNs+replayed.oldNs
	switch {
	case m.miss(replayed) > tolerable: // a full collection stands in for a young one
		return fmt.Sprintf("the replay has %.0f collections where the log has %d",
			replayed.young+replayed.full, len(m.cohorts))
	case math.Abs(loggedNs-replayedNs) > max(loggedNs, replayedNs)/3:
		return fmt.Sprintf("the replay pauses for %s, with %.0f full collections, where the log has %s and %.0f",
			page.Nanoseconds.Format(replayedNs), replayed.full, page.Nanoseconds.Format(loggedNs), logged.full)
	case still && math.Abs(logged.promoted-replayed.promoted) > max(logged.promoted/4, m.allocated()/100):
		return fmt.Sprintf("the replay promotes %s where the log shows %s",
			page.Bytes.Format(replayed.promoted), page.Bytes.Format(logged.promoted))
	}
	return ""
}

// steering matches the flags that change what collections do, and inert those among them that do not.
var (
	steering = regexp.MustCompile(`^-XX:[+-]?\w*(G1|CMS|GC|Tenur|Surviv|Young|OldSize|Scavenge|TLAB|PLAB|Adaptive|` +
		`Compressed|Compact|Dedup|SoftRef|ObjectAlign|EscapeAn)`)
	inert = regexp.MustCompile(`^-XX:[+-]?(Print|HeapDump|\w*GCLog|Use\w+GC$|CompressedClassSpace)`)
)

// obeys reports whether a replay follows a setting, or need not.
func (m *Model) obeys(info *settings.Info) bool {
	switch info.Group {
	case settings.GroupTLAB:
		return m.tlabs != nil && info != settings.TLAB.Info
	case settings.GroupHeap:
		return !steering.MatchString("-XX:" + info.XX)
	}
	return info != settings.Pretenure.Info && info != settings.GCThreads.Info && info != settings.ParallelOld.Info
}

// ignored returns the flags that the log did not have, that bear on collections, and that no replay follows.
func (m *Model) ignored(o jvmflags.Options, p plan) (flags []string) {
	for _, flag := range o.Unmodelled {
		if steering.MatchString(flag) && !inert.MatchString(flag) && !slices.Contains(m.present.Unmodelled, flag) {
			flags = append(flags, flag)
		}
	}
	for _, info := range settings.All() {
		differs := info.Given(o.Settings) && o.Settings[info.Name] != cmp.Or(m.present.Settings[info.Name], info.Default)
		sameWorkers := info == settings.GCThreads.Info && (!p.Workers || settings.GCThreads.In(o.Settings) == m.jvm.Workers)
		if differs && info.XX != "" && !m.obeys(info) && !sameWorkers {
			flags = append(flags, jvmflags.Flag(info, o.Settings))
		}
	}
	return flags
}

func (m *Model) notes(p plan, likeliest outcome, c Counts) (notes []string) {
	note := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	why, live := m.disagreement(), page.Bytes.Format(m.old.peakLive)
	note(why != "", "Do not rely on this: under the log's own flags %s.", why)
	note(likeliest.outOfMemory, "The live set of %s does not fit: expect an OutOfMemoryError.", live)
	note(!m.old.collected && m.old.peakLive > float64(p.largest.Old),
		"The live set may be as large as %s, which old cannot hold.", live)
	wide := c.PromotedHigh-c.PromotedLow > max(c.PromotedBytes/2, m.whole(m.allocated())/1000)
	switch logging := m.jvm.Logging(); {
	case m.lacksSpaceSizes:
		note(true, "The log shows only the whole heap, so survivors and their ages are assumed. Record with %s.", logging)
	case !m.jvm.Family().HasAgeTable():
		note(wide, "Promotion has a wide range because %s logs no ages.", m.jvm.Family().Title)
	case !m.hasAgeTables:
		note(wide, "Promotion has a wide range because the log has no ages. Record with %s.", logging)
	default:
		note(wide, "Promotion has a wide range because it turns on objects that the log saw promoted, and then lost "+
			"sight of. Larger survivor spaces would keep them in view.")
	}
	resized := policy.G1RegionBytes(p.values) != policy.G1RegionBytes(m.present.Settings)
	note(p.Layout == family.Regions && m.humongous > 0.01 && resized,
		"The log does not give the sizes of its humongous objects, so how many the new regions hold is a guess.")
	note(m.scale > 1, "The model is fitted to %d collections of one run, and scaled by %.2f to the whole log.",
		len(m.cohorts), m.scale)
	return notes
}
