package diagnose

import (
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

// What a collection can be blamed on. Each but the first is the name of a finding.
const (
	allocation       = ""
	metaspace        = "metaspace"
	codeCache        = "code cache"
	locker           = "GC locker"
	explicit         = "explicit collections"
	inspection       = "heap inspection"
	dump             = "heap dumps"
	preventive       = "preventive collections"
	humongous        = "humongous pressure"
	pinned           = "pinned regions"
	degenerated      = "degenerated collections"
	fragmentation    = "fragmentation"
	modeFailure      = "concurrent mode failure"
	promotionFailure = "promotion failure"
)

// blameCause returns what a cause names, if that has nothing to do with how full the heap is.
func blameCause(cause string) string {
	switch {
	case strings.HasPrefix(cause, "Metadata GC"), cause == "Last ditch collection",
		cause == "Permanent Generation Full":
		return metaspace
	case strings.HasPrefix(cause, "CodeCache GC"):
		return codeCache
	case cause == "Heap Inspection Initiated GC":
		return inspection
	case cause == "Heap Dump Initiated GC":
		return dump
	case gclog.Requested(cause):
		return explicit
	}
	return allocation
}

// blame returns the one thing to blame for collection i.
func (s *subject) blame(i int) string {
	c := &s.collections[i]
	if name := blameCause(c.Cause); name != allocation {
		return name
	}
	switch {
	case c.Failure == results.Degenerated, c.Kind == results.Full && s.family.MovesConcurrently:
		return degenerated
	case c.Failure == results.Pinned:
		return pinned
	case s.hadRoom(c):
		return fragmentation
	case c.Failure == results.ConcurrentModeFailure:
		return modeFailure
	case c.Failure != "":
		return promotionFailure
	case c.Kind == results.Full && i > 0 && !c.AfterGap && forcedFull(&s.collections[i-1], c):
		return s.blame(i - 1)
	case c.Cause == "G1 Humongous Allocation":
		return humongous
	case c.Cause == "G1 Preventive Collection":
		return preventive
	case c.Cause == "GCLocker Initiated GC" && c.Kind != results.Full:
		return locker
	}
	return allocation
}

// forcedFull reports whether a full collection came of the failure of a young one just before it.
func forcedFull(young, full *results.Collection) bool {
	failed := young.Failure == results.PromotionFailure || young.Failure == results.EvacuationFailure
	return failed && young.Kind != results.Full && full.Before.UsedBytes >= young.After.UsedBytes/10*9
}

// hadRoom reports whether a collection failed, or ran in full, although the bytes that it needed were free.
func (s *subject) hadRoom(c *results.Collection) bool {
	switch {
	case s.family.Sweeps && c.Failure != "" && gclog.Detailed(c):
		// Even if all of young had survived, it would have fitted twice over.
		free := c.Before.Old.CapacityBytes - c.Before.Old.UsedBytes
		young := c.Before.Eden.UsedBytes + c.Before.Survivor.UsedBytes
		return free > 2*young && free > c.Before.Old.CapacityBytes/10
	case s.family.Layout == family.Regions && c.Kind == results.Full && gclog.Sized(c):
		return c.Before.UsedBytes < c.Before.CapacityBytes/10*6
	}
	return false
}

// group is some collections, in order.
type group []*results.Collection

func (s *subject) filter(keep func(*results.Collection) bool) (kept group) {
	for i := range s.collections {
		if keep(&s.collections[i]) {
			kept = append(kept, &s.collections[i])
		}
	}
	return kept
}

func (g group) filter(keep func(*results.Collection) bool) (kept group) {
	for _, c := range g {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (g group) only(kind results.Kind) group {
	return g.filter(func(c *results.Collection) bool { return c.Kind == kind })
}

// totalNs leaves out the dumps inside the pauses, which have a finding of their own.
func (g group) totalNs() (ns int64) {
	for _, c := range g {
		ns += gclog.CollectingNs(c)
	}
	return ns
}

func (g group) longestNs() (ns int64) {
	for _, c := range g {
		ns = max(ns, gclog.CollectingNs(c))
	}
	return ns
}

// median is 0 for no collections.
func (g group) median(figure func(*results.Collection) int64) int64 {
	if len(g) == 0 {
		return 0
	}
	values := make([]int64, len(g))
	for i, c := range g {
		values[i] = figure(c)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// percentBefore and percentAfter say how full the heap was.
func percentBefore(c *results.Collection) int64 { return percent(c.Before.Space) }
func percentAfter(c *results.Collection) int64  { return percent(c.After.Space) }

func percent(space results.Space) int64 {
	return (100*space.UsedBytes + space.CapacityBytes/2) / max(1, space.CapacityBytes)
}

// summary counts and times a group that is not empty.
func (s *subject) summary(g group, what string) outcome {
	o := found(g.totalNs(), "%s %d of %s", what, len(g), count(len(s.collections), "collection"))
	if fulls := len(g.only(results.Full)); fulls > 0 {
		o = o.also("(%d full)", fulls)
	}
	o.Evidence += ", first at " + s.when(g[0]) + "."
	return o.also("They took %s, %s of all pause time.", duration(g.totalNs()), share(g.totalNs(), s.pausedNs))
}

// fullness adds how full old, or else the heap, usually was when a group's collections began.
func (o outcome) fullness(g group) outcome {
	switch {
	case len(g) == 0 || !gclog.Sized(g[0]):
		return o
	case g[0].Kind == results.Full && g[0].Before.Old.CapacityBytes > 0:
		return o.also("Old was %d%% full.", g.median(func(c *results.Collection) int64 {
			return percent(c.Before.Old)
		}))
	}
	return o.also("The heap was %d%% full.", g.median(percentBefore))
}
