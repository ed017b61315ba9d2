package cms

import (
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// Until a cycle has been timed, one starts at this percentage of old.
const bootstrapPercent = 50

// trigger decides when a cycle starts.
type trigger struct {
	percent       int64
	occupancyOnly bool

	cycle         policy.Padded  // nanoseconds
	interval      policy.Average // between young collections, in nanoseconds
	promotion     policy.Average // bytes for each of them
	lastPromotion time.Duration
}

func newTrigger(v settings.Values) trigger {
	average := policy.Average{Weight: 25}
	return trigger{percent: int64(settings.CMSOccupancy.In(v)), occupancyOnly: settings.CMSOccupancyOnly.In(v),
		cycle: policy.Padded{Average: average, Padding: 1}, interval: average, promotion: average}
}

func (t *trigger) promoted(bytes int64, now time.Duration) {
	if t.lastPromotion != 0 {
		t.interval.Add(float64(now - t.lastPromotion))
		t.promotion.Add(float64(bytes))
	}
	t.lastPromotion = now
}

func (t *trigger) cycleTook(d time.Duration) { t.cycle.Add(float64(d)) }

func (t *trigger) due(free, capacity int64) bool {
	used := capacity - free
	switch {
	case used*100 > capacity*t.percent:
		return true
	case t.occupancyOnly:
		return false
	case t.cycle.Samples() == 0 || t.interval.Samples() == 0:
		return used*100 >= capacity*bootstrapPercent
	}
	// Old must last through a cycle, and until the next chance to start one, with room left for
	// the promotion guarantee.
	collections := t.cycle.Bound()/t.interval.Value() + 2
	return float64(free) < collections*t.promotion.Value()
}
