// Package predict fits an application's allocation and lifetimes to its GC log, and replays them
// under other flags.
//
// Time is measured in bytes allocated in Eden. Each Eden's worth is a cohort, which the log follows
// until it is promoted. What happens to it afterwards the log does not show, so there are three
// fits, one for each case of the unseen part. A replay cuts the same allocation into other Edens,
// which package policy sizes as the JVM would, and prices each pause by those of the log.
//
// The model is a first guess. If its replay under the log's own flags misses the log's counts it gives
// no figures, and where the live set may not fit it says only that.
package predict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const (
	// fewestCollections leave three degrees of freedom to the line that prices a pause.
	fewestCollections = 5
	// mostCollections bounds the fit, so that a search over flags takes seconds.
	mostCollections = 2000
)

// Model is an application as its log shows it.
type Model struct {
	Baseline
	log *gclog.Log
	// stretch is the part of the log that was fitted, and scale extends it to the whole.
	stretch gclog.Stretch
	scale   float64
	cohorts []cohort
	// lacksSpaceSizes is set for a log that shows only the whole heap.
	hasAgeTables, lacksSpaceSizes bool
	// fill is the share of Eden in use when it counts as full.
	fill float64
	// humongous is the bytes of humongous regions taken for each byte allocated in Eden.
	humongous float64

	old    oldGeneration
	curves [lifetimeCases][]curve
	prices prices
	// tlabs is nil without TLAB lines.
	tlabs *tlabModel
	// own is the plan of the log's own flags. logged is what the log shows, and replayed the outcome under own.
	own              plan
	logged, replayed outcome
}

// cohort is what was allocated between two collections, with the collection that ended it.
type cohort struct {
	event      *results.Collection
	start, end float64
	// mutatedNs is how long the application had run at start, and at end.
	mutatedNs [2]float64
	// sizes are the spaces at that collection, and threshold the one that it obeyed, or -1.
	sizes     policy.Sizes
	threshold int
	// origin is set for the first collection of the JVM's life.
	origin bool
	// forced is set when something other than allocation started the collection.
	forced bool
	// measured is set when survived and promoted are known.
	measured           bool
	survived, promoted float64
	// direct went to old without passing through Eden.
	direct float64
	// live is what a full collection would have left here, under each case.
	live [lifetimeCases]float64
}

func (c *cohort) size() float64 { return c.end - c.start }

func (c *cohort) full() bool { return c.event.Kind == results.Full }

func (c *cohort) overflowed() bool { return c.event.Tenuring != nil && c.event.Tenuring.Overflow }

// Fit fits a model to the longest unbroken stretch of a log, or says why it cannot and what to
// collect instead. The model writes flags for a JDK release; 0 is the log's own.
func Fit(log *gclog.Log, jdk int) (*Model, error) {
	stretch := longestStretch(log)
	m := &Model{log: log, stretch: stretch, Baseline: BaselineOf(stretch.JVM, jdk)}
	switch collector := m.jvm.Family(); {
	case !collector.Known():
		return nil, fmt.Errorf("the log does not name its collector: record one with %s", m.jvm.Logging())
	case !collector.Generational():
		return nil, fmt.Errorf("%s has no Eden and survivor spaces to model: record the application under a "+
			"collector that has", collector.Title)
	}
	m.lacksSpaceSizes = !slices.ContainsFunc(stretch.Collections, func(c results.Collection) bool {
		return c.Tenuring != nil
	})
	m.hasAgeTables = slices.ContainsFunc(stretch.Collections, func(c results.Collection) bool { return gclog.Aged(&c) })
	if filled := m.readCohorts(); filled < fewestCollections {
		return nil, fmt.Errorf("the longest unbroken part of the log has too few full Edens (%d, and a model needs %d): "+
			"record a longer run under load with %s", filled, fewestCollections, m.jvm.Logging())
	}
	if err := m.readFlags(); err != nil {
		return nil, fmt.Errorf("the log's heap cannot be modelled: %w", err)
	}
	m.logged = m.sumLog()
	m.readThresholds()
	m.fitOld()
	for view := range lifetimeCases {
		m.fitCurves(view)
		m.fitLiveSet(view)
	}
	m.prices = m.fitPrices()
	m.replayed = m.replay(m.own, Likeliest)
	return m, nil
}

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

// readCohorts returns how many cohorts ended with a young collection that allocation caused.
func (m *Model) readCohorts() (filled int) {
	var used, capacity, pausedNs, humongous float64
	var pending, allocated, highWater int64
	last := cohort{}
	for i := range m.stretch.Collections {
		e := &m.stretch.Collections[i]
		pending += e.AllocatedBytes
		allocated += e.AllocatedBytes
		mutatedNs := float64(e.StartNs) - pausedNs
		pausedNs += float64(e.DurationNs)
		if !gclog.Sized(e) || e.Kind != results.Full && !gclog.Evacuates(e) {
			continue
		}
		c := m.cohortAfter(&last, e, pending)
		c.origin = i == 0 && m.stretch.FromStart
		c.mutatedNs = [2]float64{last.mutatedNs[1], max(mutatedNs, last.mutatedNs[1])}
		if last.event != nil {
			humongous += float64(max(0, e.Before.HumongousBytes-last.event.After.HumongousBytes))
		}
		if m.lacksSpaceSizes && e.Kind == results.Young && last.event != nil {
			// Only the heap's net growth shows.
			highWater = min(highWater, e.Before.UsedBytes-e.AllocatedBytes/2)
			c.measured, c.promoted = c.size() > 0, float64(max(0, e.After.UsedBytes-highWater))
		}
		if e.Kind != results.Young {
			highWater = 0
		}
		highWater = max(highWater, e.After.UsedBytes)
		if !c.forced && !c.full() && c.size() > 0 {
			filled++
			used, capacity = used+c.size(), capacity+max(c.size(), float64(c.sizes.Eden))
		}
		m.cohorts, last, pending = append(m.cohorts, c), c, 0
	}
	if filled == 0 {
		return 0
	}
	m.fill, m.scale = used/capacity, 1
	if m.regional() { // whose Eden is counted in whole regions
		m.fill, m.humongous = 1, humongous/m.allocated()
	}
	if len(m.stretch.Collections) < len(m.log.Trial.Collections) && allocated > 0 {
		m.scale = max(1, float64(m.log.Trial.AllocatedBytes)/float64(allocated))
	}
	m.completeSizes(int64(used) / int64(filled))
	m.completeClock()
	return filled
}

// cohortAfter returns the cohort that a collection ends. The heap grew by so many bytes since the last.
func (m *Model) cohortAfter(last *cohort, e *results.Collection, grown int64) cohort {
	c := cohort{event: e, start: last.end, sizes: policy.Sizes{Old: e.Before.Old.CapacityBytes}}
	if e.After.Survivor.CapacityBytes > 0 {
		c.sizes.Eden, c.sizes.Survivor = e.Before.Eden.CapacityBytes, e.After.Survivor.CapacityBytes
	}
	size := grown
	if gclog.Detailed(e) && (last.event != nil || e.AllocatedBytes > 0) {
		size = e.Before.Eden.UsedBytes
	}
	if last.event != nil && gclog.Detailed(last.event) && gclog.Detailed(e) {
		size = max(0, size-last.event.After.Eden.UsedBytes)
		if !m.regional() {
			c.direct = float64(max(0, e.Before.Old.UsedBytes-last.event.After.Old.UsedBytes))
		}
	}
	if t := e.Tenuring; t != nil {
		c.measured, c.survived, c.promoted = e.Failure == "" && size > 0, float64(t.SurvivedBytes), float64(t.PromotedBytes)
	}
	if gclog.Aged(e) {
		var objects int64
		for _, bytes := range e.Tenuring.AgeBytes {
			objects += bytes
		}
		c.survived = min(c.survived, float64(objects))
	}
	c.end, c.forced = c.start+float64(size), m.forced(e, size)
	return c
}

// completeSizes gives the default proportions to spaces that the log does not show.
func (m *Model) completeSizes(meanEden int64) {
	ratio := int64(settings.SurvivorRatio.In(nil))
	for i := range m.cohorts {
		c := &m.cohorts[i]
		if c.sizes.Eden > 0 {
			continue
		}
		c.sizes.Eden = meanEden
		if !c.forced && !c.full() && c.size() > 0 {
			c.sizes.Eden = int64(c.size())
		}
		c.sizes.Survivor = max(c.sizes.Eden/ratio, int64(c.survived), 1)
		c.sizes.Old = cmp.Or(c.sizes.Old, max(1, c.event.After.CapacityBytes-c.sizes.Eden-c.sizes.Survivor))
	}
}

// completeClock gives a time to the first cohort of a log that begins in the middle of a run. To a
// log without a clock it gives a rate of allocation, which only the collectors' own sizing reads.
func (m *Model) completeClock() {
	const assumedNsPerByte = 10
	first, last := &m.cohorts[0], &m.cohorts[len(m.cohorts)-1]
	for i := range m.cohorts {
		if c := &m.cohorts[i]; !m.log.Source.Timed {
			c.mutatedNs = [2]float64{c.start * assumedNsPerByte, c.end * assumedNsPerByte}
		}
	}
	if !first.origin {
		nsPerByte := (last.mutatedNs[1] - first.mutatedNs[1]) / max(1, last.end-first.end)
		first.mutatedNs[0] = first.mutatedNs[1] - first.size()*nsPerByte
	}
}

// forced reports whether a collection would have run whatever the sizes of the spaces.
func (m *Model) forced(e *results.Collection, allocated int64) bool {
	switch {
	case gclog.Explicit(e):
		return true
	case e.Cause == "G1 Compaction Pause", e.Cause == "G1 Preventive Collection", e.Failure != "" && !m.regional():
		return false
	case e.Cause == "G1 Humongous Allocation" && e.Before.HumongousBytes > 0:
		return allocated == 0
	case e.Kind == results.Full && (gclog.EdenFilled(e) || e.Cause == "" && allocated == 0):
		return false
	case gclog.Detailed(e) && !m.regional(): // an object that does not fit is assumed to be under a quarter of Eden
		return e.Before.Eden.UsedBytes < e.Before.Eden.CapacityBytes/4*3
	}
	return !gclog.EdenFilled(e) && e.Cause != "GCLocker Initiated GC" && e.Cause != ""
}

// youngCohorts returns those that a young collection ended, and of them those whose spaces the log shows, if it does.
func (m *Model) youngCohorts() []cohort {
	young := slices.DeleteFunc(slices.Clone(m.cohorts), func(c cohort) bool { return c.full() })
	sized := slices.DeleteFunc(slices.Clone(young), func(c cohort) bool { return c.event.After.Survivor.CapacityBytes == 0 })
	if len(sized) > 1 {
		return sized
	}
	return young
}

func (m *Model) allocated() float64 { return m.cohorts[len(m.cohorts)-1].end }

func (m *Model) meanEden() float64 { return m.allocated() / float64(len(m.cohorts)) }

// sumLog returns what the log itself shows, in the terms of a replay.
func (m *Model) sumLog() (o outcome) {
	var measured float64
	for _, c := range m.cohorts {
		if c.full() {
			o.full++
			o.oldNs += float64(c.event.DurationNs)
			continue
		}
		o.young++
		o.youngPause(float64(c.event.DurationNs))
		o.survived += c.survived
		o.survivorRoom += float64(c.sizes.Survivor)
		if c.overflowed() {
			o.overflows++
		}
		// A mixed collection's promotion is hidden by what it frees, so the others stand for it.
		if c.event.Kind == results.Young {
			o.promoted += c.promoted
			measured++
		}
	}
	o.promoted *= o.young / max(1, measured)
	for _, e := range m.stretch.Collections {
		if e.Kind == results.Old {
			o.cyclesNs += float64(e.DurationNs)
		}
		if e.Name == "Remark" {
			o.cycles++
		}
	}
	o.oldNs += o.cyclesNs
	return o
}
