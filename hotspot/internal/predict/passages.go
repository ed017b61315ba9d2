package predict

import (
	"iter"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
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

// due returns the bytes that were old enough for collection i to promote, or 0 if that is unknown.
func (m *Model) due(i int) (bytes float64) {
	if i < 1 || i >= len(m.cohorts) {
		return 0
	}
	c, last := &m.cohorts[i], &m.cohorts[i-1]
	if !c.measured || !gclog.Aged(last.event) || gclog.Applied(c.event) < 0 || c.event.Kind == results.Mixed {
		return 0
	}
	ages := agesOf(last)
	for _, size := range ages[min(len(ages), gclog.Applied(c.event)):] {
		bytes += float64(size)
	}
	return bytes
}

// promotedShare returns collection i's promotion as a share of what was due.
func (m *Model) promotedShare(i int) float64 {
	reach := 0
	if m.regional() { // whose old grows by whole regions, so one figure says little
		reach = 3
	}
	var p passage
	for j := i - reach; j <= i+reach; j++ {
		if due := m.due(j); due > 0 {
			p = passage{p.held + due, p.kept + m.cohorts[j].promoted}
		}
	}
	return min(1, p.survival())
}

// observe follows each cohort through the age tables. A collection that overflowed shows less: a
// small row may mean promotion as well as death, and promotion only bounds what lived of the oldest.
func (m *Model) observe() (seen, least, most []passages) {
	n := len(m.cohorts)
	seen, least, most = make([]passages, n), make([]passages, n), make([]passages, n)
	for i := 1; i < len(m.cohorts); i++ {
		c, last := &m.cohorts[i], &m.cohorts[i-1]
		if !c.measured || !gclog.Aged(c.event) || !gclog.Aged(last.event) || gclog.Applied(c.event) < 0 {
			continue
		}
		before, after, overflow := agesOf(last), agesOf(c), c.event.Tenuring.Overflow
		for age := 1; age <= min(i, policy.MaxAge); age++ {
			held := float64(before[age])
			switch {
			case held == 0:
			case age < min(gclog.Applied(c.event), policy.MaxAge) && !overflow: // a missing row means that all died
				seen[i-age][age] = passage{held, min(held, float64(after[age+1]))}
			case age < min(gclog.Applied(c.event), policy.MaxAge):
				least[i-age][age] = passage{held, min(held, float64(after[age+1]))}
			case age < gclog.Applied(c.event) || m.due(i) == 0:
			case overflow:
				most[i-age][age] = passage{held, held * m.promotedShare(i)}
			default:
				seen[i-age][age] = passage{held, held * m.promotedShare(i)}
			}
		}
	}
	return seen, least, most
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
