// Package predict fits an application's allocation and lifetimes to its GC log, and replays them
// under other flags.
//
// Time is measured in bytes allocated in Eden. Each Eden's worth is a cohort, which the age tables
// follow until it is promoted. What happens to it afterwards the log does not show, so there are
// three fits, one for each outlook on the unseen part. A prediction's range spans them, and advice
// must hold under all of them.
package predict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
)

const (
	fewestCollections = 5
	// mostCollections bounds the fit, so that a search over flags takes seconds.
	mostCollections = 2000
)

// Model is an application as its log shows it.
type Model struct {
	log *gclog.Log
	jvm gclog.JVM
	jdk int
	// events are the stretch of the log that was fitted.
	events    []results.Collection
	fromStart bool
	cohorts   []cohort
	// scale extends the fitted stretch to the whole log.
	scale float64
	// aged is set when the log has age tables, and blind when it has not even the generations' sizes.
	aged, blind bool
	// fill is the share of Eden in use when it counts as full.
	fill float64
	// packing is the share of a full survivor space that objects take. Copy buffers waste the rest.
	packing float64

	present jvmflags.Options
	old     oldGeneration
	curves  [outlooks][]curve
	costs   costs
	// tlabs is nil without TLAB lines.
	tlabs *tlabModel
}

// cohort is what was allocated between two collections, with the collection that ended it.
type cohort struct {
	event      *results.Collection
	start, end float64
	// sizes are the spaces at that collection.
	sizes policy.Sizes
	// origin is set for the first collection of the JVM's life.
	origin bool
	// forced is set when something other than a full Eden started the collection.
	forced bool
	// measured is set when survived and promoted are known.
	measured           bool
	survived, promoted float64
	// direct went to old without passing through Eden.
	direct float64
	// live is what a full collection would have left here.
	live float64
}

func (c *cohort) size() float64 { return c.end - c.start }

func (c *cohort) full() bool { return c.event.Kind == results.Full }

// Fit fits a model to the longest unbroken stretch of a log, or says why it cannot and what to
// collect instead. The model writes flags for a JDK release; 0 is the log's own.
func Fit(log *gclog.Log, jdk int) (*Model, error) {
	stretch := longestStretch(log)
	m := &Model{log: log, events: stretch.Collections, jvm: stretch.JVM, fromStart: stretch.FromStart}
	switch collector := m.jvm.Family(); {
	case collector.Layout == family.Undivided:
		return nil, fmt.Errorf("the %s collector has no Eden and survivor spaces to model: record the application under Serial, Parallel, CMS or G1", m.jvm.Collector)
	case !collector.Known():
		return nil, fmt.Errorf("the log does not name its collector: record one with %s", m.jvm.Logging())
	}
	m.jdk = cmp.Or(jdk, m.jvm.Major())
	if m.jdk == 0 && m.jvm.Unified && m.jvm.Family().Sweeps {
		m.jdk = 11
	} else if m.jdk == 0 && !m.jvm.Unified {
		m.jdk = 8
	}
	m.jdk = cmp.Or(m.jdk, m.jvm.Family().UsualJDK())
	m.blind = !slices.ContainsFunc(m.events, func(e results.Collection) bool { return e.Tenuring != nil })
	m.aged = slices.ContainsFunc(m.events, func(e results.Collection) bool { return gclog.Aged(&e) })
	if filled := m.readCohorts(); filled < fewestCollections {
		return nil, fmt.Errorf("the longest unbroken part of the log has too few full Edens (%d, and a model needs %d): record a longer run under load with %s", filled, fewestCollections, m.jvm.Logging())
	}
	if err := m.readFlags(); err != nil {
		return nil, err
	}
	m.fitOld()
	for o := range outlooks {
		m.fitCurves(o)
	}
	m.costs = m.fitCosts()
	return m, nil
}

// JDK returns the release that the model's flags are meant for.
func (m *Model) JDK() int { return m.jdk }

func (m *Model) regional() bool { return m.jvm.Family().Layout == family.Regions }

func longestStretch(log *gclog.Log) gclog.Stretch {
	longest := gclog.Stretch{JVM: log.JVM}
	for _, stretch := range log.Stretches {
		if len(stretch.Collections) >= len(longest.Collections) {
			longest = stretch
		}
	}
	if excess := len(longest.Collections) - mostCollections; excess > 0 {
		longest.Collections, longest.FromStart = longest.Collections[excess:], false
	}
	return longest
}

// readCohorts returns how many cohorts ended with a full Eden and a young collection.
func (m *Model) readCohorts() (filled int) {
	var clock, used, capacity, packed, room float64
	var pending, allocated, highWater int64
	var last *results.Collection
	for i := range m.events {
		e := &m.events[i]
		pending += e.AllocatedBytes
		allocated += e.AllocatedBytes
		if !gclog.Sized(e) || e.Kind != results.Full && !gclog.Evacuates(e) {
			continue
		}
		c := cohort{event: e, start: clock, sizes: spacesOf(e), origin: i == 0 && m.fromStart}
		size := pending
		if gclog.Detailed(e) && (last != nil || e.AllocatedBytes > 0) {
			size = e.Before.Eden.UsedBytes
		}
		if last != nil && gclog.Detailed(last) && gclog.Detailed(e) {
			size = max(0, size-last.After.Eden.UsedBytes)
			if !m.regional() {
				c.direct = float64(max(0, e.Before.Old.UsedBytes-last.After.Old.UsedBytes))
			}
		}
		if t := e.Tenuring; t != nil {
			c.measured, c.survived, c.promoted = e.Failure == "" && size > 0, float64(t.SurvivedBytes), float64(t.PromotedBytes)
			if gclog.Aged(e) {
				var objects int64
				for _, bytes := range t.AgeBytes {
					objects += bytes
				}
				c.survived = min(c.survived, float64(objects))
			}
			if t.Overflow {
				packed, room = packed+c.survived, room+float64(c.sizes.Survivor)
			}
		} else if m.blind && e.Kind == results.Young && last != nil {
			// Only the heap's net growth shows.
			highWater = min(highWater, e.Before.UsedBytes-e.AllocatedBytes/2)
			c.measured, c.promoted = size > 0, float64(max(0, e.After.UsedBytes-highWater))
		}
		if highWater = max(highWater, e.After.UsedBytes); e.Kind != results.Young {
			highWater = e.After.UsedBytes
		}
		clock += float64(size)
		c.end, c.forced = clock, forced(e, size, m.regional())
		if !c.forced && !c.full() && size > 0 {
			filled++
			used, capacity = used+float64(size), capacity+float64(max(size, c.sizes.Eden))
		}
		m.cohorts, last, pending = append(m.cohorts, c), e, 0
	}
	m.fill, m.packing, m.scale = used/max(1, capacity), max(0.5, (packed+1)/(room+1)), 1
	if len(m.events) < len(m.log.Trial.Collections) && allocated > 0 {
		m.scale = max(1, float64(m.log.Trial.AllocatedBytes)/float64(allocated))
	}
	if filled > 0 {
		m.completeSizes(int64(used) / int64(filled))
	}
	return filled
}

// spacesOf returns the spaces that a collection worked with, with zero for what is not known.
func spacesOf(e *results.Collection) policy.Sizes {
	if e.After.Survivor.CapacityBytes == 0 {
		return policy.Sizes{Old: e.Before.Old.CapacityBytes}
	}
	return policy.Sizes{Eden: e.Before.Eden.CapacityBytes, Survivor: e.After.Survivor.CapacityBytes, Old: e.Before.Old.CapacityBytes}
}

// completeSizes gives the default proportions to spaces that the log does not show.
func (m *Model) completeSizes(meanEden int64) {
	const defaultSurvivorRatio = 8
	for i := range m.cohorts {
		c := &m.cohorts[i]
		if c.sizes.Eden > 0 {
			continue
		}
		c.sizes.Eden = meanEden
		if !c.forced && !c.full() && c.size() > 0 {
			c.sizes.Eden = int64(c.size())
		}
		c.sizes.Survivor = max(c.sizes.Eden/defaultSurvivorRatio, int64(c.survived), 1)
		c.sizes.Old = cmp.Or(c.sizes.Old, max(1, c.event.After.CapacityBytes-c.sizes.Eden-c.sizes.Survivor))
	}
}

// forced reports whether a collection would have run whatever the sizes of the spaces.
func forced(e *results.Collection, allocated int64, g1 bool) bool {
	switch {
	case gclog.Explicit(e):
		return true
	case e.Cause == "G1 Compaction Pause", e.Cause == "G1 Preventive Collection", e.Failure != "" && !g1:
		return false
	case e.Kind == results.Full && (gclog.EdenFilled(e) || e.Cause == "" && allocated == 0):
		return false
	case gclog.Detailed(e) && !g1:
		return e.Before.Eden.UsedBytes < e.Before.Eden.CapacityBytes/4*3
	}
	return !gclog.EdenFilled(e) && e.Cause != "GCLocker Initiated GC" && e.Cause != ""
}

func (m *Model) allocated() float64 { return m.cohorts[len(m.cohorts)-1].end }

func (m *Model) meanEden() float64 { return m.allocated() / float64(len(m.cohorts)) }

// logged returns what the log itself shows, in the terms of a replay.
func (m *Model) logged() (o outcome) {
	var measured float64
	for _, c := range m.cohorts {
		if c.full() {
			o.full++
			continue
		}
		o.young++
		o.survived += c.survived
		o.survivorRoom += float64(c.sizes.Survivor)
		if t := c.event.Tenuring; t != nil && t.Overflow {
			o.overflows++
		}
		// A mixed collection's promotion is hidden by what it frees, so the others stand for it.
		if c.event.Kind == results.Young {
			o.promoted += c.promoted
			measured++
		}
	}
	o.promoted *= o.young / max(1, measured)
	for _, e := range m.events {
		if e.Name == "Cleanup" || e.Name == "Remark" && m.jvm.Family().Sweeps {
			o.cycles++
		}
	}
	return o
}
