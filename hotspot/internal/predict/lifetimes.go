package predict

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/policy"
)

// lifetimeCase is an assumption about the lifetimes that the log does not show.
type lifetimeCase int

const (
	shortLived lifetimeCase = iota // objects die as soon as they are out of sight
	likely                         // they go on as others of their age did, or as old's turnover suggests
	longLived                      // they live as long as the collections of old allow
	lifetimeCases
)

// between returns one of two bounds, or for the likely case their geometric mean, which is off by the same
// factor whichever is true.
func (view lifetimeCase) between(short, long float64) float64 {
	return [lifetimeCases]float64{short, math.Sqrt(short * long), long}[view]
}

// curve is a cohort's survival by age in bytes allocated, as steps. It is stored as its integral,
// which makes the live part of any slice of the cohort one subtraction.
type curve []knot

type knot struct{ age, area float64 }

func (c curve) area(age float64) float64 {
	i := 1
	for i < len(c)-1 && c[i].age < age {
		i++
	}
	from, to := c[i-1], c[i]
	return from.area + (to.area-from.area)*(age-from.age)/(to.age-from.age)
}

// extend adds a step on which a share of the cohort is alive.
func (c curve) extend(width, alive float64) curve {
	last := c[len(c)-1]
	if width < 1 {
		return c
	}
	return append(c, knot{last.age + width, last.area + width*alive})
}

// fit estimates survival under one case.
type fit struct {
	*Model
	view lifetimeCase
	seen []observations
	// typical is the survival at each age over the whole log; past the oldest age seen, that age's.
	typical [policy.MaxAge + 1]float64
	// smallEden bounds the smallest tenth of the Edens, which show the youngest objects best, and smallShare survived those.
	smallEden, smallShare float64
}

// fitCurves reads survival from the age tables. Without them the log's promotion settles one figure, the
// share that survives its second collection. Each later one is survived as often, or always, or in between.
func (m *Model) fitCurves(view lifetimeCase) {
	f := fit{Model: m, view: view, seen: m.observe()}
	if m.hasAgeTables {
		f.fitTypical()
		f.chain()
		return
	}
	const steps = 1000
	sort.Search(steps, func(n int) bool {
		second := float64(n) / steps
		for age := range f.typical {
			f.typical[age] = view.between(second, 1)
		}
		f.typical[1] = second
		f.chain()
		return m.promotedAsLogged(view) > m.logged.promoted
	})
}

// chain stores the curves in the model.
func (f *fit) chain() {
	shares := f.firstSurvival()
	var filled []int
	for i, c := range f.cohorts {
		if c.measured && !c.forced {
			filled = append(filled, i)
		}
	}
	slices.SortFunc(filled, func(a, b int) int { return cmp.Compare(f.cohorts[a].size(), f.cohorts[b].size()) })
	var held, kept float64
	for _, i := range filled[:min(len(filled), max(2, 1+len(filled)/10))] {
		f.smallEden = f.cohorts[i].size()
		held, kept = held+f.smallEden, kept+f.smallEden*shares[i]
	}
	f.smallShare, f.curves[f.view] = kept/max(1, held), f.curves[f.view][:0]
	for i, first := range shares {
		f.curves[f.view] = append(f.curves[f.view], f.curve(i, first))
	}
}

func (f *fit) fitTypical() {
	survival := 0.5 // the middle of its range, if nothing was ever seen twice
	for age := 1; age <= policy.MaxAge; age++ {
		var held, kept float64
		for i := range f.seen {
			held, kept = held+f.seen[i][age].held, kept+f.seen[i][age].kept
		}
		if held > 0 {
			survival = kept / held
		}
		f.typical[age] = survival
	}
}

// survivors returns the survivor space's use after a collection. A plain log leaves it open, so the cases
// are a space that is empty, half full and full.
func (f *fit) survivors(c *cohort) float64 {
	if !f.lacksSpaceSizes {
		return c.survived
	}
	return float64(min(c.sizes.Survivor, c.event.After.UsedBytes)) * float64(f.view) / float64(longLived)
}

// thresholdAt returns the threshold that a collection obeyed, or the likeliest one. Survivors that exceed
// their desired size lower it, and 2 is then the least under which they are of more than one age.
func (f *fit) thresholdAt(c *cohort) int {
	switch rule := f.own.rule; {
	case c.threshold >= 0:
		return min(c.threshold, policy.MaxAge)
	case f.own.HasAgeTable() && f.survivors(c) > float64(rule.Desired(c.sizes.Survivor)):
		return min(2, rule.Max)
	default:
		return min(rule.Max, policy.MaxAge)
	}
}

// survival returns the share of cohort i's bytes of an age that live through the next collection.
// The cohort has lived for a time, and been out of sight for a time, and this collection lengthens both by step.
// It also reports whether the figure was observed.
func (f *fit) survival(i, age int, elapsed, unseen, step float64) (share float64, observed bool) {
	oldest := min(age, policy.MaxAge)
	switch seen := f.seen[i][oldest]; {
	case age == oldest && seen.held > 0:
		return seen.kept / seen.held, true
	case !f.hasAgeTables && age <= f.thresholdAt(&f.cohorts[min(i+age, len(f.cohorts)-1)]):
		return f.typical[age], true
	case f.old.collected:
		return f.old.surviving(f.view, unseen+step) / max(1e-9, f.old.surviving(f.view, unseen)), false
	case f.view == likely && !f.hasAgeTables:
		// One figure says little of old age, so it is met half way by a tail with no scale of its own. That lies
		// between survival that falls as 1/age and survival that does not fall.
		return likely.between(f.typical[oldest], likely.between(elapsed/max(1, elapsed+step), 1)), false
	}
	return [lifetimeCases]float64{0, f.typical[oldest], 1}[f.view], false
}

// firstSurvival returns the share of each cohort that lived through its first collection. Where
// the age table does not give it, it is all that the collection copied, less the older survivors.
func (f *fit) firstSurvival() []float64 {
	shares := make([]float64, len(f.cohorts))
	var held [policy.MaxAge + 2]float64
	known := -1
	for i := range f.cohorts {
		c := &f.cohorts[i]
		if !c.measured {
			shares[i] = shares[max(0, known)]
			clear(held[:])
			continue
		}
		var next [len(held)]float64
		var older float64
		for age := 1; age <= min(i, policy.MaxAge); age++ {
			share, _ := f.survival(i-age, age, float64(age)*c.size(), 0, c.size())
			older += held[age] * share
			if age < f.thresholdAt(c) {
				next[age+1] = held[age] * share
			}
		}
		ages, survived := agesOf(c), f.survivors(c)
		fresh := max(float64(ages[1]), survived+c.promoted-older)
		if gclog.Aged(c.event) && !c.event.Tenuring.Overflow && gclog.Applied(c.event) != 0 {
			fresh = float64(ages[1])
		}
		shares[i] = min(1, fresh/c.size())
		for j := 0; known < 0 && j < i; j++ {
			shares[j] = shares[i]
		}
		known, next[1] = i, fresh
		var total float64
		for _, bytes := range next {
			total += bytes
		}
		for age := 1; age <= policy.MaxAge; age++ {
			held[age] = next[age] * min(1, survived/max(1, total))
			if gclog.Aged(c.event) {
				held[age] = float64(ages[age])
			}
		}
	}
	return shares
}

// curve chains cohort i's survival from its first collection on.
func (f *fit) curve(i int, alive float64) curve {
	size := max(1, f.cohorts[i].size())
	c := curve{{}}
	var unseen float64
	step := float64(f.cohorts[i].sizes.Eden)
	const lastAge = policy.MaxAge + 8 // each further step adds half the age, and 1.5⁸ is 25 times the oldest
	for age := 1; age <= lastAge; age++ {
		if age > policy.MaxAge {
			step = max(step, c[len(c)-1].age/2)
		} else if i+age < len(f.cohorts) {
			step = f.cohorts[i+age].size()
		}
		share, observed := f.survival(i, age, max(size, c[len(c)-1].age), unseen, step)
		unseen += step
		if observed {
			unseen = 0
		}
		if age == 1 {
			// Only the mean over the first Eden was seen. Those that die by the second collection
			// are the youngest, or spread evenly, or in between.
			later := alive * share
			width := f.view.between((alive-later)/max(1e-9, 1-later), 1)
			if f.smallEden > 0 && size > 2*f.smallEden { // the youngest survive as in a small Eden, or as in half of one
				youngest := f.smallShare * f.view.between(2, 1)
				width = min(1, max(width, (alive-later)/max(1e-9, youngest-later)))
			}
			if width*size >= 1 {
				c = c.extend(width*size, later+(alive-later)/width).extend((1-width)*size, later)
			} else {
				c = c.extend(size, alive)
			}
		}
		alive *= share
		if alive*size < 1 {
			return c.extend(size, 0)
		}
		c = c.extend(step, alive)
	}
	return c
}

// meanSurvival returns the share of all bytes that is alive, on average, between two ages.
func (m *Model) meanSurvival(view lifetimeCase, from, to float64) float64 {
	var alive float64
	for i, c := range m.curves[view] {
		alive += m.cohorts[i].size() * (c.area(to) - c.area(from)) / (to - from)
	}
	return max(0, alive/m.allocated())
}
