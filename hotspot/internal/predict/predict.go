package predict

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

func (m *Model) whole(x float64) int64 { return int64(math.Round(x * m.scale)) }

func (m *Model) counts(o outcome, collector *family.Collector) jvmlog.Counts {
	c := jvmlog.Counts{Young: m.whole(o.young), Full: m.whole(o.full), Overflows: m.whole(o.overflows),
		PromotedBytes: m.whole(o.promoted), CopiedBytes: m.whole(o.promoted + o.survived),
		SurvivorUse: o.survived / max(1, o.survivorRoom)}
	if collector.Cycles {
		c.OldCycles = new(m.whole(o.cycles))
	}
	if m.prices.calibrated && collector.Name == m.jvm.Collector && m.disagreement() == "" {
		c.YoungPauseNs, c.PauseNs = new(m.whole(o.youngNs)), new(m.whole(o.youngNs+o.oldNs))
	}
	return c
}

// Simulate returns the log's work under a whole set of flags as the sums of a trial. It is a sample of a long
// run: work that the flags only put off is charged too. Its times are scaled so that the log's own flags give
// the log's own. Its status is OutOfMemory if the live set may not fit.
func (m *Model) Simulate(o jvmflags.Options, s Scenario) (results.Trial, error) {
	p, err := m.planOf(o.Collector, o.Settings, m.jdk)
	if err != nil {
		return results.Trial{}, err
	}
	r, logged := m.replay(p, s), m.log.Trial
	gc := &results.GC{
		Young: new(m.whole(r.young)), Old: new(m.whole(r.cycles)), Full: m.whole(r.full), Pauses: int64(r.young + r.full),
		PromotedBytes: new(m.whole((r.promoted + r.owed) / max(0.01, r.covered))),
		CopiedBytes:   new(m.whole(r.promoted + r.survived)),
		PauseTotalNs:  int64(float64(logged.GC.PauseTotalNs) * r.work() / max(1, m.replayed.work())),
		PauseP99Ns:    new(int64(m.p99(r))),
		Failures:      map[results.Failure]int64{results.PromotionFailure: int64(r.failures)},
	}
	most := policy.HeapBytes(p.values)
	t := results.Trial{Status: results.OK, AllocatedBytes: m.whole(m.allocated()), GC: gc,
		Heap: &results.Heap{TotalBytes: most, MaxBytes: &most, OldBytes: &p.largest.Old}}
	if m.tlabs != nil {
		t.TLAB = m.tlabs.use(p, m.allocated()*m.scale/m.usefulShare(p))
	}
	if logged.WallNs > 0 {
		t.WallNs = logged.WallNs - logged.GC.PauseTotalNs + gc.PauseTotalNs
	}
	if r.outOfMemory {
		t.Status = results.OutOfMemory
	}
	return t, nil
}

// p99 returns that pause of a replay as it would be measured. A replay has no noise, so the log's own p99 is
// above that of its replay. Half of the scatter is assumed to come from the machine, and not to shrink with the pauses.
func (m *Model) p99(o outcome) float64 {
	logged := m.logged.youngP99()
	floor := min(logged, o.youngP99()+m.prices.scatterNs/2)
	return max(floor, o.p99(logged/max(1, m.replayed.youngP99())))
}

// Predict replays the application under flags that change the log's own, or replace them if they
// name both a collector and a heap size.
func (m *Model) Predict(given jvmflags.Options) (jvmlog.Prediction, error) {
	var prediction jvmlog.Prediction
	if m.misses() && !given.Empty() && cmp.Or(given.Collector, m.jvm.Collector) == m.jvm.Collector { // they may be the flags that the log was written under
		explained := *m
		if explained.Start(given); !explained.misses() {
			m, prediction.Caveats = &explained, []jvmlog.Limitation{jvmlog.FlagsAssumed}
		}
	}
	o := m.merge(given)
	p, err := m.planOf(o.Collector, o.Settings, m.jdk)
	if err != nil {
		return prediction, err
	}
	if _, _, err := (jvmflags.Options{Collector: o.Collector, Settings: o.Settings}).Args(m.jdk); err != nil {
		return prediction, err
	}
	prediction.JVMFlags, prediction.Ignored = jvmflags.Join(o.Words), m.ignored(o, p)
	likeliest := m.replay(p, Likeliest)
	counts := m.ranges(p, likeliest)
	switch unmoved := likeliest.young == m.replayed.young && likeliest.promoted == m.replayed.promoted; {
	case m.misses():
		prediction.NoFigures = m.disagreement()
	case unmoved && len(prediction.Ignored) > 0:
		prediction.NoFigures = jvmlog.OnlyIgnored
	// Most of the collections might be for a live set that the log does not prove.
	case !unmoved && (likeliest.outOfMemory || counts.FullHigh-counts.FullLow > counts.Young):
		prediction.NoFigures = jvmlog.MayNotFit
	default:
		prediction.Counts, prediction.Caveats = &counts, append(prediction.Caveats, m.caveats(p, counts)...)
	}
	if prediction.Counts == nil {
		prediction.Caveats = append(prediction.Caveats, prediction.NoFigures)
	}
	if policy.CheckRelease(m.jdk) != nil {
		prediction.Caveats = append(prediction.Caveats, jvmlog.UnknownRules)
	}
	assumptions := m.Assumptions()
	prediction.Notes = slices.Clone(o.Warnings)
	for _, caveat := range prediction.Caveats {
		prediction.Notes = append(prediction.Notes, jvmtext.Limitation(caveat, assumptions))
	}
	return prediction, nil
}

// misses reports whether the replay under the log's own flags is too far from the log to give figures.
func (m *Model) misses() bool {
	why := m.disagreement()
	return why == jvmlog.MissesCounts || why == jvmlog.MissesPromotion
}

// ranges returns the likeliest counts, with the ranges of all the lifetimes that fit the log.
func (m *Model) ranges(p plan, likeliest outcome) jvmlog.Counts {
	promoted, full := []float64{likeliest.promoted}, []float64{likeliest.full}
	for view := range lifetimeCases {
		for _, s := range []Scenario{fewerSurvivors, moreSurvivors} {
			o := m.replay(p, s.under(view))
			promoted, full = append(promoted, o.promoted), append(full, o.full)
		}
	}
	// What the replay gets wrong about the log itself, it may get wrong here.
	span := func(all []float64, miss float64) (low, high int64) {
		return m.whole(max(0, slices.Min(all)+min(0, miss))), m.whole(slices.Max(all) + max(0, miss))
	}
	c := m.counts(likeliest, p.Collector)
	c.PromotedLow, c.PromotedHigh = span(promoted, m.logged.promoted-m.replayed.promoted)
	c.FullLow, c.FullHigh = span(full, m.logged.full-m.replayed.full)
	return c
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
		sizes := []*settings.Info{
			settings.TLABSize.Info, settings.ResizeTLAB.Info, settings.MinTLABSize.Info, settings.TLABWasteTarget.Info,
		}
		return m.tlabs != nil && slices.Contains(sizes, info)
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

func (m *Model) caveats(p plan, c jvmlog.Counts) (all []jvmlog.Limitation) {
	add := func(when bool, l jvmlog.Limitation) {
		if when {
			all = append(all, l)
		}
	}
	// A heap no smaller than the log's has held the live set.
	add(m.old.peakLive > float64(p.largest.Old) && p.largest.Old < m.own.largest.Old, jvmlog.MayNotFit)
	wide := c.PromotedHigh-c.PromotedLow > max(c.PromotedBytes/2, m.whole(m.allocated())/1000)
	switch {
	case m.lacksSpaceSizes:
		all = append(all, jvmlog.NoSpaceSizes, jvmlog.NoAges)
	case !m.jvm.Family().HasAgeTable():
		add(wide, jvmlog.CollectorHasNone)
	case !m.hasAgeTables:
		add(wide, jvmlog.NoAges)
	default:
		add(wide, jvmlog.PromotedEarly)
	}
	resized := policy.G1RegionBytes(p.values) != policy.G1RegionBytes(m.own.values)
	add(p.regional() && m.humongous > 0 && resized, jvmlog.NoObjectSizes)
	add(m.scale > 1, jvmlog.PartOfLog)
	return all
}
