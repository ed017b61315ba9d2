package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Scenario is one way in which the application may behave.
type Scenario struct {
	view lifetimeCase
	// survival scales what survives, live the live set, and copying the price of a byte against the fixed one.
	survival, live, copying float64
	// pace is the allocation rate. Objects live as long by the clock, so longer in bytes.
	pace float64
}

func (s Scenario) under(view lifetimeCase) Scenario {
	s.view = view
	return s
}

// variation is how much more or less is taken to survive in another run of the same application.
const variation = 0.1

var (
	Likeliest     = Scenario{view: likely, survival: 1, live: 1, copying: 1, pace: 1}
	ShortestLives = Likeliest.under(shortLived)
	// Where the log does not show the share of copying in a pause, these span a quarter to nine tenths.
	fewerSurvivors = Scenario{likely, 1 - variation, 1, 0.5, 1}
	moreSurvivors  = Scenario{likely, 1 + variation, 1, 1.8, 1}
	// Plausible spans what fits the log.
	Plausible = []Scenario{Likeliest, ShortestLives, {longLived, 1, 1, 1.8, 1}, fewerSurvivors, moreSurvivors}
	// Stresses are loads that the log did not have: twice the allocation rate, and a live set 30% larger.
	Stresses = [2]Scenario{{likely, 1, 1, 1, 2}, {likely, 1, 1.3, 1, 1}}
)

// outcome sums up a replay.
type outcome struct {
	young, full, cycles, overflows float64
	// failures counts the collections that found no room for what they copied.
	failures           float64
	promoted, survived float64
	// survivorRoom sums the survivor space's capacity over the young collections.
	survivorRoom float64
	// youngNs is the time in young and mixed pauses, and oldNs in the others. Of that a log's cycles took cyclesNs.
	youngNs, oldNs, cyclesNs float64
	// pauses holds the young and mixed ones, and then the others.
	pauses [2][]float64
	// The rest keeps the end of a log from flattering flags that merely put work off.
	// owedNs is the share of the next collection of old that its garbage has earned.
	owedNs float64
	// owed is what the survivor space holds at the end that will be promoted later.
	owed float64
	// covered is the share of the allocation that the collections dealt with.
	covered     float64
	outOfMemory bool
}

// work is the time in pauses that a long run would take for the log's allocation.
func (o outcome) work() float64 { return (o.youngNs + o.oldNs + o.owedNs) / max(0.01, o.covered) }

// p99 returns that percentile of all pauses, with the young ones stretched by a factor.
func (o outcome) p99(stretch float64) float64 {
	all := slices.Concat(o.pauses[0], o.pauses[1])
	for i := range o.pauses[0] {
		all[i] *= stretch
	}
	if len(all) == 0 {
		return 0
	}
	slices.Sort(all)
	return sample.Percentile(all, 99)
}

func (o outcome) youngP99() float64 { return outcome{pauses: [2][]float64{o.pauses[0]}}.p99(1) }

func (o *outcome) youngPause(ns float64) time.Duration {
	o.youngNs, o.pauses[0] = o.youngNs+ns, append(o.pauses[0], ns)
	return time.Duration(ns)
}

func (o *outcome) oldPause(ns float64) time.Duration {
	o.oldNs, o.pauses[1] = o.oldNs+ns, append(o.pauses[1], ns)
	return time.Duration(ns)
}

// mostReplayed bounds the collections of one replay.
const mostReplayed = 200 * mostCollections

// plan is a collector with its settings, ready to replay.
type plan struct {
	*family.Collector
	// values has the defaults that the collector and the JDK change.
	values settings.Values
	rule   policy.Tenuring
	// largest are the spaces of a heap that has grown in full. Under Regions, Old is what young
	// always leaves.
	largest policy.Sizes
	// timed is set when the collector moves the sizes by measured times.
	timed bool
}

func (p plan) regional() bool { return p.Layout == family.Regions }

// early21 are the updates of JDK 21 in which Parallel still decides on a full collection as in 17.
var early21 = []string{"21", "21.0.1", "21.0.2", "21.0.3"}

func (m *Model) planOf(collector string, v settings.Values, jdk int) (p plan, err error) {
	p.Collector = family.Named(collector)
	if jdk == 21 && p.Layout == family.AdaptiveSpaces && slices.Contains(early21, m.jvm.Version) {
		jdk = int(policy.JDK17)
	}
	p.values = v.With(settings.Values{settings.JDK.Name: strconv.Itoa(jdk)})
	if p.Sweeps {
		p.values = policy.CMSDefaults(p.values, m.workers(p.values))
	}
	p.rule = policy.NewTenuring(p.values)
	switch p.Layout {
	case family.FixedSpaces, family.AdaptiveSpaces:
		var s *spaces
		s, err = newSpaces(p)
		if err == nil {
			p.largest, p.timed = s.Divide(s.Young.Max, s.Old.Max), s.adaptive != nil
		}
	case family.Regions:
		g := policy.NewG1(p.values)
		least, most := g.YoungBounds(g.MaxRegions)
		old := g.MaxRegions - g.Reserve(g.MaxRegions) - least
		p.largest, p.timed = policy.Sizes{Eden: g.Bytes(min(most, g.MaxRegions)), Old: g.Bytes(max(0, old))}, !g.FixedYoung
		err = policy.CheckG1(p.values)
	default:
		err = fmt.Errorf("%s has no Eden and survivor spaces to predict: choose a collector that has", collector)
	}
	if err == nil && m.allocated()/float64(p.largest.Eden) > mostReplayed {
		err = fmt.Errorf("an Eden of %s would fill over %d times in this log: give a larger young generation",
			units.Size(p.largest.Eden), mostReplayed)
	}
	return p, err
}

// workers returns the GC threads that the log's machine would have under some settings.
func (m *Model) workers(v settings.Values) int {
	const assumedCores = 8 // up to which a JVM takes a thread for each
	return policy.GCThreads(v, cmp.Or(m.jvm.Cores, assumedCores))
}

// A geometry follows the sizes and the old generation of one layout through a replay.
type geometry interface {
	// eden returns the bytes that are allocated in Eden before the next collection.
	eden(r *replay) float64
	// collect runs the pauses that end an Eden.
	collect(r *replay, s step)
	// owedNs returns outcome.owedNs at the end.
	owedNs(r *replay, live float64) float64
}

// step is the allocation between two collections of a replay.
type step struct {
	fresh   batch
	mutated time.Duration
	// at is the same place in the log, and live the live set there.
	at   *cohort
	live float64
	// forced is set when the collection of at runs whatever the sizes.
	forced bool
	// emptied is set if the log left its survivor spaces empty here, after an Eden of much this size.
	emptied bool
}

func (s step) size() float64 { return s.fresh.to - s.fresh.from }

// batch is one replayed Eden's objects in a survivor space.
type batch struct {
	from, to float64
	cohort   int // the first that it overlaps
	// kept is the share that overflow has not promoted.
	kept float64
	age  int
}

type replay struct {
	model    *Model
	plan     plan
	scenario Scenario
	prices   prices
	outcome

	batches   []batch
	threshold int
	// survivors and old are the bytes in those spaces.
	survivors, old float64
}

func (m *Model) newReplay(p plan, s Scenario) *replay {
	first := m.cohorts[0].event.Before
	r := &replay{model: m, plan: p, scenario: s, prices: m.prices.withCopyingScaled(s.copying), threshold: p.rule.Max}
	r.old = float64(first.Old.UsedBytes - first.HumongousBytes)
	return r
}

func (m *Model) replay(p plan, s Scenario) outcome {
	r := m.newReplay(p, s)
	var h geometry
	if p.regional() {
		h = newRegions(r)
	} else {
		h = resumeSpaces(r)
	}
	useful := m.fill * m.usefulShare(p) / s.pace
	// The application went on after the last collection, for half an Eden on average.
	last := len(m.cohorts) - 1
	horizon := m.allocated() + float64(m.cohorts[last].sizes.Eden)/2
	at := 0 // the cohort being allocated
	now, clockNs := 0.0, m.cohorts[0].mutatedNs[0]
	for !r.outOfMemory && r.young+r.full < mostReplayed && at <= last {
		next := step{fresh: batch{from: now, to: now + max(h.eden(r)*useful, units.KiB), cohort: at, kept: 1}}
		for ; at <= last && m.cohorts[at].end <= next.fresh.to && !next.forced; at++ {
			c := &m.cohorts[at]
			r.old += c.direct
			next.emptied = next.emptied || c.measured && c.survived == 0 && next.size() < 2*c.size()
			if c.forced {
				next.forced, next.fresh.to = true, c.end
			}
		}
		now = next.fresh.to
		if now > horizon {
			break
		}
		endNs := max(clockNs, m.cohorts[min(at, last)].clockAt(now))
		next.mutated, clockNs = time.Duration(endNs-clockNs), endNs
		next.at = &m.cohorts[max(0, at-1)]
		next.live = next.at.live[s.view] * s.live
		h.collect(r, next)
		r.covered = now / m.allocated()
	}
	for _, b := range r.batches {
		r.owed += r.alive(b, b.to+float64(p.rule.Max)*r.covered*m.allocated()/r.young)
	}
	r.owedNs = h.owedNs(r, m.cohorts[last].live[s.view]*s.live)
	return r.outcome
}

// clockAt returns how long the application had run when it had allocated so much.
func (c *cohort) clockAt(bytes float64) float64 {
	return c.mutatedNs[0] + (c.mutatedNs[1]-c.mutatedNs[0])*(bytes-c.start)/max(1, c.size())
}

// alive returns the bytes of a batch that are alive at a time.
func (r *replay) alive(b batch, now float64) (bytes float64) {
	cohorts := r.model.cohorts
	for i := b.cohort; i < len(cohorts) && cohorts[i].start < b.to; i++ {
		from, to := max(b.from, cohorts[i].start), min(b.to, cohorts[i].end)
		if i == len(cohorts)-1 {
			to = b.to
		}
		if c := r.model.curves[r.scenario.view][i]; to > from {
			bytes += c.area(now-from) - c.area(now-to)
		}
	}
	return max(0, min(bytes*r.scenario.survival, b.to-b.from)) * b.kept * r.scenario.pace
}

// evacuation is what one young collection copied.
type evacuation struct {
	fromEden, promoted, copied float64
	overflow                   bool
}

// evacuate ages the batches into a survivor space of some capacity.
func (r *replay) evacuate(fresh batch, capacity int64) (e evacuation) {
	var ages [policy.MaxAge + 1]float64
	var staying float64
	all := append(r.batches, fresh)
	r.batches = all[:0]
	for _, b := range all {
		bytes := r.alive(b, fresh.to)
		e.fromEden, e.copied = bytes, e.copied+bytes // the fresh batch is the last
		if b.age < r.threshold && bytes >= 1 {
			b.age = min(b.age+1, policy.MaxAge)
			ages[b.age] += bytes
			staying += bytes
			r.batches = append(r.batches, b)
		}
	}
	// A threshold of 16 promotes nothing, so only overflow would bound the list.
	const mostBatches = 4 * policy.MaxAge
	if len(r.batches) > mostBatches {
		r.batches = r.batches[1:]
	}
	// Overflow takes objects in the order of the traversal, whatever their age.
	fits := min(1, float64(capacity)/max(1, staying))
	e.overflow = fits < 1
	if e.overflow {
		r.overflows++
	}
	var table policy.AgeTable
	for age, bytes := range ages {
		table[age] = int64(bytes * fits)
	}
	for i := range r.batches {
		r.batches[i].kept *= fits
	}
	if r.plan.HasAgeTable() {
		r.threshold = r.plan.rule.Threshold(&table, capacity)
	}
	r.survivors = staying * fits
	e.promoted = max(0, e.copied-r.survivors)
	r.young++
	r.old += e.promoted
	r.promoted += e.promoted
	r.survived += r.survivors
	r.survivorRoom += float64(capacity)
	return e
}

// compact runs a full collection in a heap that holds so many bytes at most.
func (r *replay) compact(s step, capacity int64) time.Duration {
	r.full++
	r.batches, r.survivors, r.old = r.batches[:0], 0, s.live
	r.outOfMemory = r.model.old.collected && s.live > float64(capacity)
	if s.forced && s.at.full() {
		return r.oldPause(float64(s.at.event.DurationNs))
	}
	return r.oldPause(r.prices.full(s.live))
}

// earned returns how far old's garbage has come toward the level at which it is collected.
func (r *replay) earned(live, level float64) float64 {
	return min(1, max(0, r.old-live)/max(1, level-live))
}

// promotedAsLogged returns what a case promotes in the log's own collections.
func (m *Model) promotedAsLogged(view lifetimeCase) float64 {
	r := m.newReplay(m.own, Likeliest.under(view))
	for i, c := range m.cohorts {
		if c.threshold >= 0 {
			r.threshold = c.threshold
		}
		if c.full() {
			r.batches = nil
		} else {
			r.evacuate(batch{from: c.start, to: c.end, cohort: i, kept: 1}, c.sizes.Survivor)
		}
	}
	return r.promoted
}
