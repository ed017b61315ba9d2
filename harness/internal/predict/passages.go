package predict

import (
	"iter"
	"slices"

	"github.com/heaplab/heaplab/internal/policy"
)

// passage is some bytes of one age that met a collection, and those that lived through it.
type passage struct{ held, kept float64 }

func (p passage) survival() float64 { return p.kept / p.held }

// passages are by age.
type passages [policy.MaxAge + 1]passage

func agesOf(c *cohort) (ages policy.AgeTable) {
	if t := c.event.Tenuring; t != nil {
		copy(ages[1:], t.AgeBytes)
	}
	return ages
}

// observe follows each cohort through the age tables.
func (m *Model) observe() []passages {
	seen := make([]passages, len(m.cohorts))
	for i := 1; i < len(m.cohorts); i++ {
		c, last := &m.cohorts[i], &m.cohorts[i-1]
		// After an overflow a small row may mean promotion as well as death.
		if !c.measured || !c.event.Aged || !last.event.Aged || c.event.Tenuring.Overflow || c.event.Applied < 0 {
			continue
		}
		before, after := agesOf(last), agesOf(c)
		var due float64
		for age := max(1, c.event.Applied); age <= policy.MaxAge; age++ {
			due += float64(before[age])
		}
		for age := 1; age <= min(i, policy.MaxAge); age++ {
			held := float64(before[age])
			switch {
			case held == 0:
			case age < min(c.event.Applied, policy.MaxAge): // a missing row means that all died
				seen[i-age][age] = passage{held, min(held, float64(after[age+1]))}
			case age >= c.event.Applied && m.jvm.Collector != "g1": // whose old grows by whole regions
				seen[i-age][age] = passage{held, held * min(1, c.promoted/due)}
			}
		}
	}
	return seen
}

// nearby sums, for each cohort, the passages of all, weighted by their distance from it.
func nearby(seen []passages) []passages {
	const decay = 0.75 // a phase of an application lasts a few collections at least
	near := make([]passages, len(seen))
	for _, order := range []iter.Seq2[int, passages]{slices.All(seen), slices.Backward(seen)} {
		var running passages
		for i, own := range order {
			for age, r := range running {
				near[i][age] = passage{near[i][age].held + r.held, near[i][age].kept + r.kept}
				running[age] = passage{decay * (r.held + own[age].held), decay * (r.kept + own[age].kept)}
			}
		}
	}
	return near
}
