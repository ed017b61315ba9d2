package predict

import (
	"math"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

// oldGeneration is what the collections of old say about objects after their promotion.
type oldGeneration struct {
	// collected is set when old was collected after a fair part of the promotion. Without that,
	// the live set is only known to be at most what the heap held.
	collected bool
	// permanent is the share of promoted bytes that stays.
	permanent float64
	// residence is the mean time in old of the rest, at most: by Little's law, the live set
	// divided by the rate of promotion.
	residence float64
	peakLive  float64
	// trigger is the median share of old, for G1 of the heap, in use when a concurrent cycle started.
	trigger float64
}

func (m *Model) fitOld() {
	floors := map[int]float64{} // by cohort
	next := 0
	for _, floor := range (gclog.Stretch{JVM: m.jvm, Collections: m.events}).Floors() {
		for next < len(m.cohorts) && m.cohorts[next].event != floor.Collection {
			next++
		}
		floors[next] = float64(floor.Bytes)
	}
	type mark struct{ promoted, live float64 }
	var marks []mark
	var promoted, sum float64
	for i, c := range m.cohorts {
		promoted += c.promoted + c.direct
		if live, ok := floors[i]; ok {
			marks, sum = append(marks, mark{promoted, live}), sum+live
		}
	}
	o := &m.old
	o.permanent = 1
	var last mark
	if len(marks) > 0 {
		last = marks[len(marks)-1]
	}
	if o.collected = last.promoted > promoted/10; o.collected {
		// Start-up fills the heap once, so growth is measured from the middle on.
		var first mark
		if middle := marks[(len(marks)-1)/2]; middle.promoted < last.promoted {
			first = middle
		}
		o.permanent = min(1, max(0, last.live-first.live)/(last.promoted-first.promoted))
		o.residence = max(last.live, sum/float64(len(marks))) * m.allocated() / promoted
	}
	o.trigger = m.medianTrigger()
	bound := math.Inf(1)
	for i := len(m.cohorts) - 1; i >= 0; i-- {
		c := &m.cohorts[i]
		if live, ok := floors[i]; ok {
			bound = live
		}
		c.live = min(bound, float64(c.event.After.UsedBytes))
		if o.collected && math.IsInf(bound, 1) {
			c.live = min(c.live, last.live+o.permanent*(promoted-last.promoted))
		}
		promoted -= c.promoted + c.direct
		o.peakLive = max(o.peakLive, c.live)
	}
}

// surviving returns the share of promoted bytes that is alive after a time, if old was collected.
func (o oldGeneration) surviving(view outlook, time float64) float64 {
	passing := 0.0
	switch {
	case time <= 0, view == longLived && time < o.residence:
		passing = 1
	case view == likely:
		passing = math.Exp(-time / o.residence)
	}
	return o.permanent + (1-o.permanent)*passing
}

// medianTrigger returns 0 if the log shows too few cycles that old's occupancy started.
func (m *Model) medianTrigger() float64 {
	var shares []float64
	var last results.Usage
	for _, e := range m.events {
		switch {
		case e.Name == "Concurrent Start" && gclog.Detailed(&e) && gclog.EdenFilled(&e):
			shares = append(shares, float64(e.Before.Old.UsedBytes)/float64(max(1, e.Before.CapacityBytes)))
		case e.Name == "Initial Mark" && last.Old.CapacityBytes > 0:
			shares = append(shares, float64(last.Old.UsedBytes)/float64(last.Old.CapacityBytes))
		case gclog.Detailed(&e):
			last = e.After
		}
	}
	if len(shares) < 3 {
		return 0
	}
	median, _ := stats.Median(shares)
	return median
}
