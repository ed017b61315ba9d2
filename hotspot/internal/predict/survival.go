package predict

import (
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
)

// observation is some bytes of one age that met a collection, and those that lived through it.
type observation struct{ held, kept float64 }

// observations are by age.
type observations [policy.MaxAge + 1]observation

func agesOf(c *cohort) (ages policy.AgeTable) {
	if t := c.event.Tenuring; t != nil {
		copy(ages[1:], t.AgeBytes)
	}
	return ages
}

// observe follows each cohort through the age tables. A collection that overflowed shows nothing, since a
// small row may then mean promotion as well as death.
func (m *Model) observe() []observations {
	seen := make([]observations, len(m.cohorts))
	for i := 1; i < len(m.cohorts); i++ {
		c, last, threshold := &m.cohorts[i], &m.cohorts[i-1], gclog.Applied(m.cohorts[i].event)
		if !c.measured || !gclog.Aged(c.event) || !gclog.Aged(last.event) || threshold < 0 || c.event.Tenuring.Overflow {
			continue
		}
		before, after := agesOf(last), agesOf(c)
		var due float64 // old enough to be promoted
		for _, size := range before[min(len(before), threshold):] {
			due += float64(size)
		}
		for age := 1; age <= min(i, policy.MaxAge); age++ {
			switch held := float64(before[age]); {
			case held == 0:
			case age < min(threshold, policy.MaxAge): // a missing row means that all died
				seen[i-age][age] = observation{held, min(held, float64(after[age+1]))}
			case age >= threshold && c.event.Kind != results.Mixed: // which hides its promotion
				seen[i-age][age] = observation{held, held * min(1, c.promoted/due)}
			}
		}
	}
	return seen
}
