// Package diagnose finds what collection cost a JVM, and the causes of that cost.
//
// A check recognises one cause, charges it its part of the account, and proposes flags. It never asks
// whether that part is large, which is for the gate in package cost; nor whether the flags are safe,
// which is for the rule in package hotspot; and it writes no words.
package diagnose

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

const (
	// A pattern must show this often, so that start-up alone raises nothing.
	repeated = 3
	// crowded is the share of a space in use at which only more room helps.
	crowded = 0.75
)

type finding = jvmlog.Finding

// Diagnosis is the account of a log, with the causes that pass the gate, gravest first.
type Diagnosis struct {
	Cost      cost.Account
	Findings  []finding
	Unchecked []jvmlog.Unchecked
	Leak      *jvmlog.Leak
	// KeptBytes is what collections usually leave, of which HumongousBytes is in humongous regions.
	KeptBytes, HumongousBytes int64
	// HeldDown is set if a flag keeps the JVM from using the heap that it has.
	HeldDown bool
}

type check struct {
	name string
	// applies says which collectors can have the problem.
	applies func(*family.Collector) bool
	// find returns the zero finding, which costs nothing, if the cause is absent.
	find func(*subject) finding
	// needs is nil if any log shows the cause.
	needs *data
	// explainedBy lists findings of which this one would be only a symptom.
	explainedBy []string
}

// A collector that the log does not name may have generations and ages.
func all(*family.Collector) bool            { return true }
func generational(f *family.Collector) bool { return f.Layout != family.Undivided }
func withAges(f *family.Collector) bool     { return f.HasAgeTable() || !f.Known() }
func withRegions(f *family.Collector) bool  { return f.Layout == family.Regions }
func withSweeps(f *family.Collector) bool   { return f.Sweeps }
func withCycles(f *family.Collector) bool   { return f.Cycles }
func concurrent(f *family.Collector) bool   { return f.MovesConcurrently }
func oneThread(f *family.Collector) bool    { return f.Generational() && !f.Workers }

var (
	noRoom     = []string{jvmlog.OutOfMemory, jvmlog.FreeRatios, jvmlog.Thrash}
	cramped    = append([]string{jvmlog.BelowMaximum, jvmlog.SmallYoung}, noRoom...)
	oldTrouble = append([]string{
		jvmlog.GrowingLiveSet, jvmlog.BelowMaximum, jvmlog.SingleThreaded, jvmlog.ModeFailure, jvmlog.PromotionFailure,
		jvmlog.Fragmentation, jvmlog.Humongous, jvmlog.StalledPauses, jvmlog.SystemTime, jvmlog.References,
	}, noRoom...)
	startsCycles = []string{
		jvmlog.OutOfMemory, jvmlog.GrowingLiveSet, jvmlog.Humongous, jvmlog.Stalls, jvmlog.Degenerated,
		jvmlog.Metaspace, jvmlog.Explicit,
	}
)

// checks run in this order, so a cause comes before its symptoms.
var checks = []check{
	{jvmlog.OutOfMemory, all, outOfMemory, nil, nil},
	{jvmlog.GrowingLiveSet, all, growingLiveSet, floors, nil},
	{jvmlog.FreeRatios, generational, freeRatios, nil, noRoom},
	{jvmlog.Thrash, all, thrash, clock, []string{jvmlog.FreeRatios}},
	{jvmlog.BelowMaximum, generational, belowMaximum, nil, noRoom},
	{jvmlog.Stalls, concurrent, allocationStalls, stalls, nil},
	{jvmlog.Degenerated, concurrent, degenerated, nil, nil},
	{jvmlog.ModeFailure, withSweeps, modeFailures, failures, nil},
	{jvmlog.PromotionFailure, generational, promotionFailures, details, []string{jvmlog.OutOfMemory}},
	{jvmlog.Fragmentation, generational, fragmentation, nil, nil},
	{jvmlog.Pinned, withRegions, pinnedRegions, pinning, nil},
	{jvmlog.Humongous, withRegions, humongousPressure, details, []string{jvmlog.OutOfMemory}},
	{jvmlog.Preventive, withRegions, preventiveCollections, nil, []string{jvmlog.OutOfMemory}},
	{jvmlog.Metaspace, all, metaspaceCollections, nil, nil},
	{jvmlog.CodeCache, all, codeCacheCollections, nil, nil},
	{jvmlog.Locker, all, lockerCollections, nil, nil},
	{jvmlog.Explicit, all, explicitCollections, nil, nil},
	{jvmlog.Inspection, all, heapInspection, nil, nil},
	{jvmlog.Dumps, all, heapDumps, nil, nil},
	{jvmlog.OtherStops, all, stopsOutsideGC, operations, nil},
	{jvmlog.SlowSafepoints, all, slowSafepoints, safepoints, nil},
	{jvmlog.StalledPauses, generational, pausesWithoutCPU, details, nil},
	{jvmlog.SystemTime, generational, systemTime, details, nil},
	{jvmlog.References, generational, referenceProcessing, nil, nil},
	{jvmlog.SingleThreaded, oneThread, largeSerialHeap, nil, []string{jvmlog.StalledPauses}},
	{jvmlog.LongFulls, generational, longFullCollections, nil, oldTrouble},
	{jvmlog.ContinuousCycles, withCycles, continuousCycles, nil, startsCycles},
	{jvmlog.Periodic, withCycles, periodicCollections, nil, []string{jvmlog.ContinuousCycles}},
	{jvmlog.SoftLimit, concurrent, softLimit, nil, []string{jvmlog.ContinuousCycles, jvmlog.Periodic}},
	{jvmlog.SmallYoung, withRegions, youngAtItsLeast, nil,
		[]string{jvmlog.BelowMaximum, jvmlog.Humongous, jvmlog.Preventive, jvmlog.PromotionFailure}},
	{jvmlog.Overflow, generational, overflow, survivors, cramped},
	{jvmlog.EarlyPromotion, withAges, earlyPromotion, ages, cramped},
	{jvmlog.NeedlessCopying, withAges, needlessCopying, ages, []string{jvmlog.OutOfMemory, jvmlog.GrowingLiveSet}},
	{jvmlog.ShortThreads, generational, shortLivedThreads, tlabs, nil},
	{jvmlog.TLABWaste, all, tlabWaste, tlabs, []string{jvmlog.ShortThreads}},
	{jvmlog.OutsideTLABs, all, outsideTLABs, tlabs, []string{jvmlog.ShortThreads}},
}

// subject is a log with what every check asks of it.
type subject struct {
	*gclog.Log
	Diagnosis
	family      *family.Collector
	collections group
	// blamed holds the collections by what is to blame for them.
	blamed map[string]group
}

// Log diagnoses a log.
func Log(log *gclog.Log) Diagnosis {
	s := &subject{Log: log, family: log.JVM.Family(), blamed: map[string]group{}}
	for i := range log.Trial.Collections {
		s.collections = append(s.collections, &log.Trial.Collections[i])
	}
	for i, c := range s.collections {
		name := s.blame(i)
		s.blamed[name] = append(s.blamed[name], c)
	}
	s.Cost = s.account()
	s.KeptBytes = median(s.collections.filter(gclog.Sized), usedAfter)
	s.HumongousBytes = median(s.collections, func(c *results.Collection) int64 { return c.After.HumongousBytes })
	if !s.Source.Shows.Pauses {
		s.uncheck("pauses", details)
	}
	for _, c := range checks {
		explains := func(f finding) bool { return slices.Contains(c.explainedBy, f.Name) }
		if c.applies(s.family) && !slices.ContainsFunc(s.Findings, explains) {
			s.run(c)
		}
	}
	slices.SortStableFunc(s.Findings, func(a, b finding) int { return cmp.Compare(gravity(b), gravity(a)) })
	return s.Diagnosis
}

func (s *subject) run(c check) {
	f := c.find(s)
	f.Name, f.CostNs, f.Cost.SpanNs = c.name, f.Cost.LostNs(), s.Cost.SpanNs
	if s.Trial.Truncated && f.Cost.SpanNs > 0 && len(s.collections) > 0 { // only the last collections were kept
		f.Cost.SpanNs -= s.collections[0].StartNs
	}
	if f.Cost.Matters() {
		s.Findings = append(s.Findings, f)
		s.HeldDown = s.HeldDown || c.name == jvmlog.FreeRatios || slices.Contains(f.Drop, softMax)
	} else if len(s.collections) > 0 && c.needs != nil && c.needs.absent(s) {
		s.uncheck(c.name, c.needs)
	}
}

// gravity puts first what ends the process, and then what holds it up longest.
func gravity(f finding) int64 {
	if f.Cost.OutOfMemory {
		return 1 << 62
	}
	return f.CostNs
}
