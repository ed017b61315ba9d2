package predict

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// scenario is one way that the application may behave.
type scenario struct {
	view outlook
	// survival scales what survives, and live the live set.
	survival, live float64
	// pace is the allocation rate. Objects live as long by the clock, so longer in bytes.
	pace float64
}

// variation is how much more or less is taken to survive in another run of the same application.
const variation = 0.1

var (
	central = scenario{likely, 1, 1, 1}
	// scenarios are in the order of hotspot.Scenario.
	scenarios = []scenario{
		central, {shortLived, 1, 1, 1}, {longLived, 1, 1, 1}, {likely, 1 - variation, 1, 1}, {likely, 1 + variation, 1, 1},
		{likely, 1, 1, 2}, {likely, 1, 1.3, 1},
	}
	// plausible spans the lifetime curves that fit a log.
	plausible = []scenario{
		central,
		{shortLived, 1 - variation, 1, 1}, {shortLived, 1 + variation, 1, 1},
		{longLived, 1 - variation, 1, 1}, {longLived, 1 + variation, 1, 1},
		{likely, 1 - variation, 1, 1}, {likely, 1 + variation, 1, 1},
	}
)

// outcome sums up a replay.
type outcome struct {
	young, full, cycles, overflows float64
	promoted, survived             float64
	// survivorRoom sums the survivor space's capacity over the young collections.
	survivorRoom float64
	// worstCopy is the 99th percentile of the bytes that a young collection copies.
	worstCopy float64
	// The rest keeps the end of a log from flattering flags that merely put work off.
	// retraced is the live set times the number of times, in fractions, that promotion fills old.
	retraced float64
	// owed is what the survivor space holds at the end that will be promoted later.
	owed float64
	// covered is the share of the allocation that the collections dealt with.
	covered     float64
	outOfMemory bool
}

// mostReplayed bounds the collections of one replay.
const mostReplayed = 200 * mostCollections

// plan is a set of flags, ready to replay.
type plan struct {
	layout
	values settings.Values
	rule   policy.Tenuring
	// asLogged is set when the flags divide the heap as the log's did, so its own sizes apply.
	asLogged bool
	// follows is set when the sizes move, and the log's are the best guess. They are scaled by stretch.
	follows bool
	stretch float64
	// trigger is the share of old, for G1 of the heap, at which a concurrent cycle starts; else 0.
	trigger float64
}

func (m *Model) planOf(o jvmflags.Options) (plan, error) {
	l, err := m.layoutOf(o)
	if err != nil {
		return plan{}, err
	}
	logged, _ := m.layoutOf(m.present)
	p := plan{layout: l, values: m.effective(o), asLogged: l == logged}
	p.rule = policy.NewTenuring(p.values)
	p.follows = l.adaptive && l.kind == logged.kind
	p.stretch = float64(l.sizes.Young()) / float64(logged.sizes.Young())
	if occupancy := family.Named(o.Collector).Occupancy; occupancy != nil {
		p.trigger = max(0.01, float64(occupancy.In(p.values))/100)
		// Both collectors move the trigger themselves, so the log knows it better than the default does.
		if o.Collector == m.jvm.Collector && occupancy.In(p.values) == occupancy.In(m.present.Settings) && m.old.trigger > 0 {
			p.trigger = m.old.trigger
		}
	}
	if eden := l.sizes.Eden; m.allocated()/float64(eden) > mostReplayed {
		return plan{}, fmt.Errorf("an Eden of %s would fill over %d times in this log: give a larger young generation", units.Size(eden), mostReplayed)
	}
	return p, nil
}

// spaces returns the sizes in force while a cohort is allocated.
func (p *plan) spaces(c *cohort, survivors, old float64) policy.Sizes {
	switch {
	case p.kind == family.Regions:
		held := policy.Up(int64(survivors), p.region)
		young := p.sizes.Eden
		if p.follows {
			young = max(p.leastYoung, min(young, c.loggedEden()+c.event.Before.Survivor.UsedBytes))
		}
		// Eden gets only what is free, and the survivors need room too.
		young = max(min(young, p.sizes.Old-int64(old)-held), held+p.region)
		s := policy.Sizes{Eden: young - held, Old: p.sizes.Old - held}
		s.Survivor = int64(policy.G1SurvivorRegions(p.values, int(young/p.region))) * p.region
		if p.asLogged && p.follows {
			s.Eden, s.Survivor = max(p.region, c.loggedEden()+c.event.Before.Survivor.UsedBytes-held), c.sizes.Survivor
		}
		return s
	case p.asLogged:
		return c.sizes
	case p.follows:
		return policy.Sizes{Eden: max(policy.ParallelAlignment, int64(float64(c.sizes.Eden)*p.stretch)), Survivor: int64(float64(c.sizes.Survivor) * p.stretch), Old: p.sizes.Old}
	}
	return p.sizes
}

// loggedEden returns the Eden that the collector had chosen, which a forced collection cuts short.
func (c *cohort) loggedEden() int64 {
	if c.forced || c.full() {
		return max(c.sizes.Eden, 2*int64(c.size()))
	}
	return int64(c.size())
}

// batch is one replayed Eden's objects in a survivor space.
type batch struct {
	from, to float64
	cohort   int // the first that it overlaps
	// kept is the share that overflow has not promoted.
	kept float64
	age  int
}

type replay struct {
	*Model
	plan
	scenario
	outcome
	batches        []batch
	threshold      int
	guarantee      policy.Guarantee
	survivors, old float64
	copies         []float64
}

func (m *Model) replay(p plan, s scenario) outcome {
	r := replay{Model: m, plan: p, scenario: s, threshold: p.rule.Max, guarantee: policy.NewGuarantee()}
	r.old = float64(m.cohorts[0].event.Before.Old.UsedBytes)
	// The application went on after the last collection, for half an Eden on average.
	last := len(m.cohorts) - 1
	horizon := m.allocated() + float64(m.cohorts[last].sizes.Eden)/2
	at := 0 // the cohort being allocated
	for now := 0.0; !r.outOfMemory && r.young+r.full < mostReplayed; {
		// A cohort that is nearly over does not decide the next Eden.
		sizing := at
		for sizing < last && !m.cohorts[sizing].forced && m.cohorts[sizing].end-now <= m.cohorts[sizing].size()/2 {
			sizing++
		}
		sizes := p.spaces(&m.cohorts[sizing], r.survivors, r.old)
		// What a full collection could not move to old stays in Eden.
		room := float64(sizes.Eden)*m.fill - max(0, r.old-float64(sizes.Old))
		fresh := batch{from: now, to: now + max(room, float64(sizes.Eden)/50)/s.pace, cohort: at, kept: 1}
		var forced *cohort
		for ; at <= last && m.cohorts[at].end <= fresh.to && forced == nil; at++ {
			if r.old += m.cohorts[at].direct; m.cohorts[at].forced {
				forced, fresh.to = &m.cohorts[at], m.cohorts[at].end
			}
		}
		if now = fresh.to; now > horizon {
			break
		}
		fresh.cohort = min(fresh.cohort, last)
		r.collect(fresh, sizes, &m.cohorts[max(0, at-1)], forced != nil && forced.full())
		r.covered = now / m.allocated()
		if at > last && now >= m.allocated() {
			break
		}
		at = min(at, last)
	}
	for _, b := range r.batches {
		r.owed += r.alive(b, b.to+float64(p.rule.Max)*r.covered*m.allocated()/r.young)
	}
	if slices.Sort(r.copies); len(r.copies) > 0 {
		r.worstCopy = sample.Percentile(r.copies, 99)
	}
	return r.outcome
}

// alive returns the bytes of a batch that are alive at a time.
func (r *replay) alive(b batch, now float64) (bytes float64) {
	for i := b.cohort; i < len(r.cohorts) && r.cohorts[i].start < b.to; i++ {
		from, to := max(b.from, r.cohorts[i].start), min(b.to, r.cohorts[i].end)
		if i == len(r.cohorts)-1 {
			to = b.to
		}
		if c := r.curves[r.view][i]; to > from {
			bytes += c.area(now-from) - c.area(now-to)
		}
	}
	return max(0, min(bytes*r.survival, b.to-b.from)) * b.kept * r.pace
}

// collect runs the collection that ends an Eden, at the place in the log of cohort c.
func (r *replay) collect(fresh batch, sizes policy.Sizes, c *cohort, full bool) {
	live := c.live * r.live
	free := float64(sizes.Old) - r.old
	used := (fresh.to-fresh.from)*r.pace + r.survivors
	if !full && r.kind != family.Regions && !r.guarantee.Holds(int64(free), int64(used)) {
		full = true
	}
	if !full {
		promoted := r.evacuate(fresh, sizes.Survivor, c)
		r.guarantee.Record(int64(promoted))
		r.old += promoted
		full = promoted > free
		capacity := float64(sizes.Old)
		if r.kind == family.Regions {
			capacity -= float64(sizes.Eden)
		}
		r.retraced += live * min(1, promoted/max(1, capacity-live-float64(r.guarantee.Expected())/2))
	} else if !r.guarantee.Holds(sizes.Old-int64(live), int64(used)) {
		r.retraced += live // not even an emptied old generation can take a young collection
	}
	switch {
	case full:
		r.full++
		r.batches, r.survivors, r.old = r.batches[:0], 0, live
		r.outOfMemory = r.Model.old.collected && live > float64(r.plan.sizes.Old+r.plan.sizes.Eden)
	case r.trigger > 0 && r.old > r.trigger*float64(sizes.Old) && r.old > live:
		r.cycles++
		r.old = live
	}
}

// evacuate ages the batches, and returns the bytes promoted.
func (r *replay) evacuate(fresh batch, capacity int64, c *cohort) (promoted float64) {
	if r.kind == family.AdaptiveSpaces && r.adaptive {
		r.threshold = policy.ParallelThreshold(r.values)
		if r.follows && gclog.Applied(c.event) >= 0 && r.threshold <= policy.MaxAge {
			r.threshold = min(r.rule.Max, gclog.Applied(c.event))
		}
	}
	var ages [policy.MaxAge + 1]float64
	var staying float64
	all := append(r.batches, fresh)
	r.batches = all[:0]
	for _, b := range all {
		bytes := r.alive(b, fresh.to)
		if b.age >= r.threshold {
			promoted += bytes
		} else if b.age = min(b.age+1, policy.MaxAge); bytes >= 1 {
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
	fits := min(1, r.packing*float64(capacity)/max(1, staying))
	if fits < 1 {
		r.overflows++
	}
	var table policy.AgeTable
	for age, bytes := range ages {
		table[age] = int64(bytes * fits)
	}
	for i := range r.batches {
		r.batches[i].kept *= fits
	}
	if r.kind != family.AdaptiveSpaces {
		r.threshold = r.rule.Threshold(&table, capacity)
	}
	r.survivors = staying * fits
	promoted += staying - r.survivors
	r.young++
	r.promoted += promoted
	r.survived += r.survivors
	r.survivorRoom += float64(capacity)
	r.copies = append(r.copies, promoted+r.survivors)
	return promoted
}
