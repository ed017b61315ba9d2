package predict

import (
	"math"

	"github.com/heaplab/heaplab/results"
)

// oldGeneration is what the collections of old say about objects after their promotion.
type oldGeneration struct {
	// collected is set when old was collected after a fair part of the promotion. Without that,
	// the live set is only known to be at most what the heap held.
	collected bool
	// permanent is the likeliest share of promoted bytes that stays, and mostPermanent the highest.
	permanent, mostPermanent float64
	// residence is the mean time in old of the rest, at most: by Little's law, the live set
	// divided by the rate of promotion.
	residence float64
	peakLive  float64
}

func (m *Model) fitOld() {
	floors := map[*results.Collection]float64{}
	for _, c := range m.stretch.Floors() {
		if c.Kind != results.Young || !m.regional() { // marking alone frees only the regions that are all garbage
			floors[c] = float64(c.After.UsedBytes)
		}
	}
	type mark struct{ promoted, live float64 }
	var marks []mark
	var promoted, sum float64
	for _, c := range m.cohorts {
		promoted += c.promoted + c.direct
		if live, ok := floors[c.event]; ok {
			marks, sum = append(marks, mark{promoted, live}), sum+live
		}
	}
	o := &m.old
	var last mark
	if len(marks) > 0 {
		last = marks[len(marks)-1]
	}
	o.collected = last.promoted > promoted*variation
	if o.collected {
		// Start-up fills the heap once, so growth is measured from the middle on.
		var first mark
		if middle := marks[(len(marks)-1)/2]; middle.promoted < last.promoted {
			first = middle
		}
		o.permanent = min(1, max(0, last.live-first.live)/(last.promoted-first.promoted))
		o.residence = max(last.live, sum/float64(len(marks))) * m.allocated() / promoted
		o.mostPermanent = o.permanent
		if first.promoted == 0 { // what one collection left may be staying or passing, and is not both
			o.permanent /= 2
			o.residence /= 2 * (1 - o.permanent)
		}
	}
	bound := math.Inf(1)
	for i := len(m.cohorts) - 1; i >= 0; i-- {
		c := &m.cohorts[i]
		if live, ok := floors[c.event]; ok {
			bound = live
		}
		live := min(bound, float64(c.event.After.UsedBytes))
		if o.collected && math.IsInf(bound, 1) {
			live = min(live, last.live+o.mostPermanent*(promoted-last.promoted))
		}
		promoted -= c.promoted + c.direct
		c.live = [lifetimeCases]float64{live, live, live}
		o.peakLive = max(o.peakLive, live)
	}
}

// fitLiveSet lowers the live set to what the curves of a case leave alive, if old was never collected.
func (m *Model) fitLiveSet(view lifetimeCase) {
	const mostPoints = 64
	if m.old.collected || view == longLived {
		return
	}
	r := m.newReplay(plan{}, Likeliest.under(view))
	var live float64
	for i := range m.cohorts {
		c := &m.cohorts[i]
		if i%(len(m.cohorts)/mostPoints+1) == 0 {
			live = r.old + r.alive(batch{to: c.end, kept: 1}, c.end)
		}
		c.live[view] = min(c.live[view], live+float64(c.event.After.HumongousBytes))
	}
}

// surviving returns the share of promoted bytes that is alive after a time, if old was collected.
func (o oldGeneration) surviving(view lifetimeCase, time float64) float64 {
	passing := 0.0
	if view == longLived {
		o.permanent = o.mostPermanent
	}
	switch {
	case time <= 0, view == longLived && time < o.residence:
		passing = 1
	case view == likely:
		passing = math.Exp(-time / o.residence)
	}
	return o.permanent + (1-o.permanent)*passing
}
