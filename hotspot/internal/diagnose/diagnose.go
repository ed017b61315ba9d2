// Package diagnose sums up a GC log for people, and names what is wrong in it with the evidence.
package diagnose

import (
	"fmt"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// Finding is a problem that the log shows.
type Finding struct {
	Name     string `json:"name"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
	// BeyondFlags is set when no heap flag cures it.
	BeyondFlags bool `json:"beyond_heap_flags,omitempty"`
	// CostNs is the stopped time that it explains.
	CostNs int64 `json:"cost_ns,omitempty"`
	// Set holds whole JVM flags to add or replace. Drop, Raise and Lower name flags.
	Set   []string `json:"set,omitempty"`
	Drop  []string `json:"drop,omitempty"`
	Raise []string `json:"raise,omitempty"`
	Lower []string `json:"lower,omitempty"`
}

// Unchecked is a problem that the log has no data on.
type Unchecked struct {
	Name string `json:"name"`
	// Needs is the logging flag, or the kind of log, that would show it.
	Needs string `json:"needs"`
}

// Diagnosis is the outcome of every check that applies to a log's collector.
type Diagnosis struct {
	Findings  []Finding   `json:"findings"`
	Unchecked []Unchecked `json:"unchecked"`
}

// verdict is a check's outcome. The zero verdict means that all is well.
type verdict struct{ evidence, needs string }

func found(format string, args ...any) verdict {
	return verdict{evidence: fmt.Sprintf(format, args...)}
}

// lacks names the logging flag that the log was written without.
func lacks(log *gclog.Log, unified, legacy string) verdict {
	if log.JVM.Unified {
		return verdict{needs: "-Xlog:" + unified}
	}
	return verdict{needs: "-XX:+" + legacy}
}

func lacksDetails(log *gclog.Log) verdict { return lacks(log, "gc*", "PrintGCDetails") }

type check struct {
	name string
	// collectors that can have the problem; nil is all.
	collectors  func(*family.Collector) bool
	run         func(*gclog.Log) verdict
	remedy      string
	beyondFlags bool
}

// A collector that the log does not name may have generations and ages.
func generational(f *family.Collector) bool { return f.Layout != family.Undivided }
func withAges(f *family.Collector) bool     { return f.HasAgeTable() || !f.Known() }
func withSweeps(f *family.Collector) bool   { return f.Sweeps }
func withRegions(f *family.Collector) bool  { return f.Layout == family.Regions }

var checks = []check{
	{"full-collection thrash", nil, thrash, "The live set barely fits: give the old generation or the heap more room, or keep less.", false},
	{"growing live set", generational, growth, "If the application has finished warming up, this is a leak: compare two heap dumps.", true},
	{"concurrent mode failure", withSweeps, modeFailure, "Start cycles earlier with a lower CMSInitiatingOccupancyFraction, promote less, or enlarge old.", false},
	{"promotion failure", generational, promotionFailure, "Old had no room for the survivors: enlarge the heap, promote less, or collect old earlier.", false},
	{"humongous pressure", withRegions, humongous, "Raise G1HeapRegionSize above twice the size of these objects, or allocate them in pieces.", false},
	{"survivor overflow", generational, overflow, "Enlarge the survivor spaces with a lower SurvivorRatio or a larger young generation.", false},
	{"early promotion", withAges, earlyPromotion, "If these objects die soon after, raise TargetSurvivorRatio or enlarge the survivor spaces.", false},
	{"needless copying", withAges, needlessCopying, "Lower MaxTenuringThreshold to that age.", false},
	{"TLAB waste", generational, tlabWaste, "Make TLABs smaller: leave ResizeTLAB on, and do not raise TLABSize or TLABWasteTargetPercent.", false},
	{"allocation outside TLABs", generational, outsideTLABs, "Make TLABs larger, or lower TLABRefillWasteFraction so that a nearly full one is given up sooner.", false},
	{"slow safepoints", nil, slowSafepoints, "Look for long counted loops, swapping or CPU throttling; -XX:+SafepointTimeout names the thread.", true},
	{"system time", generational, systemTime, "Look at swapping, transparent huge pages and first touches of the heap (-XX:+AlwaysPreTouch).", true},
	{"explicit collections", generational, explicit, "Remove the calls, or use -XX:+DisableExplicitGC or -XX:+ExplicitGCInvokesConcurrent.", true},
}

// Log runs the checks, the gravest first.
func Log(log *gclog.Log) Diagnosis {
	d := Diagnosis{Findings: []Finding{}, Unchecked: []Unchecked{}}
	if len(log.Trial.Collections) == 0 {
		if log.JVM.Family().MovesConcurrently {
			d.Unchecked = append(d.Unchecked, Unchecked{"pauses", lacksDetails(log).needs})
		}
		return d
	}
	for _, c := range checks {
		if c.collectors != nil && !c.collectors(log.JVM.Family()) {
			continue
		}
		switch v := c.run(log); {
		case v.evidence != "":
			d.Findings = append(d.Findings, Finding{Name: c.name, Evidence: v.evidence, Remedy: c.remedy, BeyondFlags: c.beyondFlags})
		case v.needs != "":
			d.Unchecked = append(d.Unchecked, Unchecked{c.name, v.needs})
		}
	}
	return d
}

// filter returns the events that satisfy keep.
func filter(log *gclog.Log, keep func(*results.Collection) bool) []*results.Collection {
	var kept []*results.Collection
	for i := range log.Trial.Collections {
		if keep(&log.Trial.Collections[i]) {
			kept = append(kept, &log.Trial.Collections[i])
		}
	}
	return kept
}

func size(bytes int64) string { return page.Bytes.Format(float64(bytes)) }

func duration(ns int64) string { return page.Nanoseconds.Format(float64(ns)) }

func share[T int | int64](part, whole T) string {
	return page.Share.Format(float64(part) / float64(max(1, whole)))
}

// when places an event so that it can be found in the log.
func when(log *gclog.Log, e *results.Collection) string {
	if !log.Timed {
		return "an unknown time"
	}
	return fmt.Sprintf("%.3f s", float64(log.StartNs+e.StartNs)/1e9)
}
