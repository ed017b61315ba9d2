// Package diagnose names what is wrong in a GC log, with the evidence and the remedy.
//
// Each collection is first blamed on one thing (blame.go), so that no pause is explained twice. A
// check then raises its finding only if the evidence bears it out, and if it costs enough to matter.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// Finding is a problem that the log shows. hotspot.Finding documents its fields.
type Finding struct {
	Name        string
	Evidence    string
	Remedy      string
	BeyondFlags bool
	CostNs      int64

	Set   []string
	Drop  []string
	Raise []string
	Lower []string
}

func (f Finding) String() string {
	return strings.ToUpper(f.Name[:1]) + f.Name[1:] + ". " + f.Evidence + " " + f.Remedy
}

// Unchecked is a problem that the log has no data on.
type Unchecked struct {
	Name string
	// Needs is the logging flag, or the kind of log, that would show it.
	Needs string
}

// Diagnosis is the outcome of every check that applies to a log's collector.
type Diagnosis struct {
	// Verdict is a sentence. Healthy is set when it is "No problem found."
	Verdict   string
	Healthy   bool
	Findings  []Finding
	Unchecked []Unchecked
	// Growth is nil unless the live set grows.
	Growth *Growth
}

// outcome is a finding without its name, or what a check needs. The zero outcome means all is well.
type outcome struct {
	Finding
	needs string
}

type check struct {
	name string
	// applies says which collectors can have the problem.
	applies func(*family.Collector) bool
	run     func(*subject) outcome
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

// The findings that others refer to.
const (
	leak           = "growing live set"
	thrashing      = "full-collection thrash"
	belowMaximum   = "heap below its maximum"
	smallYoung     = "small young generation"
	singleThreaded = "single-threaded collector"
	stalls         = "allocation stalls"
	stalledPauses  = "stalled pauses"
)

var (
	cramped    = []string{belowMaximum, smallYoung, thrashing}
	oldTrouble = []string{
		leak, thrashing, belowMaximum, singleThreaded, modeFailure, promotionFailure, fragmentation, humongous,
		stalledPauses, "system time", "reference processing",
	}
)

// checks run in this order, so a cause comes before its symptoms.
var checks = []check{
	{"out of memory", all, outOfMemory, nil},
	{leak, all, growingLiveSet, nil},
	{thrashing, all, thrash, nil},
	{belowMaximum, generational, heapBelowMaximum, []string{thrashing}},
	{stalls, concurrent, allocationStalls, nil},
	{degenerated, concurrent, degeneratedCollections, nil},
	{modeFailure, withSweeps, concurrentModeFailures, nil},
	{promotionFailure, generational, promotionFailures, nil},
	{fragmentation, generational, fragmented, nil},
	{pinned, withRegions, pinnedRegions, nil},
	{humongous, withRegions, humongousPressure, nil},
	{preventive, withRegions, preventiveCollections, nil},
	{metaspace, all, metaspaceCollections, nil},
	{codeCache, all, codeCacheCollections, nil},
	{locker, all, lockerCollections, nil},
	{explicit, all, explicitCollections, nil},
	{inspection, all, heapInspection, nil},
	{dump, all, heapDumps, nil},
	{"stops outside GC", all, stopsOutsideGC, nil},
	{"slow safepoints", all, slowSafepoints, nil},
	{stalledPauses, generational, pausesWithoutCPU, nil},
	{"system time", generational, systemTime, nil},
	{"reference processing", generational, referenceProcessing, nil},
	{singleThreaded, oneThread, largeSerialHeap, []string{stalledPauses}},
	{"long full collections", generational, longFullCollections, oldTrouble},
	{"continuous cycles", withCycles, continuousCycles,
		[]string{leak, humongous, stalls, degenerated, metaspace, explicit}},
	{smallYoung, withRegions, youngAtItsLeast, []string{belowMaximum, humongous, preventive, promotionFailure}},
	{"survivor overflow", generational, overflow, cramped},
	{"early promotion", withAges, earlyPromotion, cramped},
	{"needless copying", withAges, needlessCopying, []string{leak}},
	{"TLAB waste", generational, tlabWaste, nil},
	{"allocation outside TLABs", generational, outsideTLABs, nil},
}

// subject is a log with what every check asks of it.
type subject struct {
	*gclog.Log
	family      *family.Collector
	collections []results.Collection
	// blamed holds the collections by what is to blame for them.
	blamed map[string]group
	// pausedNs is the time in collections, and stoppedNs all the time that the application was held up.
	pausedNs, stoppedNs int64
	growth              *Growth
}

// Log runs the checks. The findings come gravest first.
func Log(log *gclog.Log) Diagnosis {
	s := &subject{Log: log, family: log.JVM.Family(), collections: log.Trial.Collections, blamed: map[string]group{}}
	for i := range s.collections {
		c := &s.collections[i]
		s.pausedNs += c.DurationNs
		name := s.blame(i)
		s.blamed[name] = append(s.blamed[name], c)
	}
	for _, stop := range log.Stops {
		s.stoppedNs += stop.TotalNs
	}
	d := Diagnosis{Findings: []Finding{}}
	if len(s.collections) == 0 && len(log.Cycles) > 0 {
		d.Unchecked = append(d.Unchecked, Unchecked{"pauses", s.lacksDetails().needs})
	}
	for _, c := range checks {
		explains := func(f Finding) bool { return slices.Contains(c.explainedBy, f.Name) }
		if !c.applies(s.family) || slices.ContainsFunc(d.Findings, explains) {
			continue
		}
		switch o := c.run(s); {
		case o.Evidence != "":
			o.Name = c.name
			d.Findings = append(d.Findings, o.Finding)
		case o.needs != "" && len(s.collections) > 0:
			d.Unchecked = append(d.Unchecked, Unchecked{c.name, o.needs})
		}
	}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return cmp.Compare(gravity(b), gravity(a)) })
	d.Growth = s.growth
	d.Verdict, d.Healthy = s.verdict(d.Findings)
	return d
}

// gravity puts first what will end the process, and then what stops it longest.
func gravity(f Finding) int64 {
	if f.Name == "out of memory" || f.Name == leak {
		return 1 << 62
	}
	return f.CostNs
}

// Stops are small while they stay under both of these.
const (
	heavyShare = 0.05
	longStop   = int64(500 * time.Millisecond)
)

func (s *subject) verdict(findings []Finding) (text string, healthy bool) {
	var longest int64
	for _, stop := range s.Stops {
		longest = max(longest, stop.MaxNs)
	}
	const tune = ` "heaplab tune --log" looks for flags that cut it.`
	switch {
	case len(findings) > 0:
		var names []string
		for _, f := range findings {
			names = append(names, f.Name)
		}
		return "Found: " + strings.Join(names, "; ") + ".", false
	case s.ofTheTime(s.stoppedNs) > heavyShare:
		return "No check found a fault, yet stops took " + share(s.stoppedNs,
			s.Trial.WallNs) + " of the time." + tune, false
	case longest >= longStop:
		return "No check found a fault, yet one stop took " + duration(longest) + "." + tune, false
	case len(s.Doubts) > 0:
		return "What was read shows no fault, but the log is incomplete or was not all understood.", false
	case len(s.collections) == 0 && len(s.Cycles) > 0:
		return "No thread waited for memory. The log does not show pauses: they need -Xlog:gc*.", false
	case len(s.collections) == 0:
		return "The log holds no collection, so there is nothing to judge.", false
	case !s.Timed:
		return "No check found a fault, but without time stamps the log cannot show how much time pauses take.", false
	}
	return "No problem found.", true
}

// ofTheTime returns a time as a share of the log's span, or 0 if that is unknown.
func (s *subject) ofTheTime(ns int64) float64 {
	if s.Trial.WallNs == 0 {
		return 0
	}
	return float64(ns) / float64(s.Trial.WallNs)
}

// matters reports whether stops are worth a finding: one is long, or together they are a fair part of all.
func (s *subject) matters(totalNs, longestNs int64) bool {
	const noticeable = int64(200 * time.Millisecond)
	return longestNs >= noticeable || totalNs > 0 && totalNs*5 >= s.stoppedNs
}

// heapBytes returns the heap's maximum, or failing that the largest size seen.
func (s *subject) heapBytes() int64 {
	if s.Trial.Heap == nil {
		return 0
	}
	return s.Trial.Heap.TotalBytes
}

func found(costNs int64, format string, args ...any) outcome {
	return outcome{Finding: Finding{CostNs: costNs, Evidence: fmt.Sprintf(format, args...)}}
}

func (o outcome) also(format string, args ...any) outcome {
	o.Evidence += " " + fmt.Sprintf(format, args...)
	return o
}

// remedy gives the remedy in words. The methods below give it as flags.
func (o outcome) remedy(format string, args ...any) outcome {
	o.Remedy = fmt.Sprintf(format, args...)
	return o
}

func (o outcome) set(flags ...string) outcome   { o.Set = flags; return o }
func (o outcome) drop(names ...string) outcome  { o.Drop = names; return o }
func (o outcome) raise(names ...string) outcome { o.Raise = names; return o }
func (o outcome) lower(names ...string) outcome { o.Lower = names; return o }
func (o outcome) beyondHeapFlags() outcome      { o.BeyondFlags = true; return o }

// maxHeap is the flag behind -Xmx.
const maxHeap = "MaxHeapSize"

// lacks names the logging flag that the log was written without.
func (s *subject) lacks(unified, legacy string) outcome {
	if s.JVM.Unified {
		return outcome{needs: "-Xlog:" + unified}
	}
	return outcome{needs: "-XX:+" + legacy}
}

func (s *subject) lacksDetails() outcome { return s.lacks("gc*", "PrintGCDetails") }

func size(bytes int64) string { return page.Bytes.Format(float64(bytes)) }

func duration(ns int64) string { return page.Nanoseconds.Format(float64(ns)) }

func share[T int | int64](part, whole T) string {
	return page.Share.Format(float64(part) / float64(max(1, whole)))
}

// count writes "1 pause" or "2 pauses".
func count[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// when places a collection so that it can be found in the log.
func (s *subject) when(c *results.Collection) string {
	return s.When(s.LoggedAt(c.StartNs, c.DurationNs))
}
