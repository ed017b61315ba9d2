package predict

import (
	"math"
	"slices"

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
	// blendedUntil is the age up to which typical stands in for missing age tables.
	blendedUntil int
	// small is the first collection of the Edens of up to smallEden bytes.
	small     observation
	smallEden float64
}

func (m *Model) fitCurves(view lifetimeCase) {
	f := fit{Model: m, view: view}
	f.seen = m.observe()
	f.fitTypical()
	f.chain()
	if f.blendedUntil == 0 {
		return
	}
	// The formula assumes a steady state. Settle its one figure by what a replay promotes.
	low, high, logged := 0.0, 1.0, m.logged().promoted
	for range 10 {
		if m.promotedAsLogged(view) > logged {
			high = f.typical[1]
		} else {
			low = f.typical[1]
		}
		f.typical[1] = (low + high) / 2
		f.chain()
	}
}

// chain stores the curves in the model.
func (f *fit) chain() {
	f.curves[f.view] = f.curves[f.view][:0]
	shares := f.firstSurvival()
	f.fitSmallest(shares)
	for i, first := range shares {
		f.curves[f.view] = append(f.curves[f.view], f.curve(i, first))
	}
}

// fitSmallest notes what survived the log's smallest Edens, which show the youngest objects best.
func (f *fit) fitSmallest(shares []float64) {
	const fewest = 2
	var sizes []float64
	for _, c := range f.cohorts {
		if c.measured && !c.forced {
			sizes = append(sizes, c.size())
		}
	}
	if len(sizes) < fewest {
		return
	}
	slices.Sort(sizes)
	f.smallEden, f.small = sizes[max(fewest-1, len(sizes)/10)], observation{}
	for i, c := range f.cohorts {
		if c.measured && !c.forced && c.size() <= f.smallEden {
			f.small = f.small.plus(observation{c.size(), c.size() * shares[i]})
		}
	}
}

func (f *fit) fitTypical() {
	survival := 0.5 // if nothing was ever seen twice
	for age := 1; age <= policy.MaxAge; age++ {
		var sum observation
		for i := range f.seen {
			sum = sum.plus(f.seen[i][age])
		}
		if sum.held > 0 {
			survival = sum.survival()
		}
		f.typical[age] = survival
	}
	if !f.hasAgeTables {
		f.fitBlended()
	}
}

// survivors returns the survivor space's use after a collection. A plain log leaves it open, so the cases
// span a space that is nearly empty to one that is full.
func (f *fit) survivors(c *cohort) float64 {
	if !f.lacksSpaceSizes {
		return c.survived
	}
	return float64(min(c.sizes.Survivor, c.event.After.UsedBytes)) * [lifetimeCases]float64{0.05, 0.5, 1}[f.view]
}

// fitBlended does without age tables. If a share q survives its second collection and a share r
// each later one, then under threshold t promotion is q·r^(t-1) for every 1 + q·(1 + r + … + r^(t-2))
// bytes of survivors. That leaves r free, between q and 1.
func (f *fit) fitBlended() {
	var promoted, survived float64
	var thresholds []int
	for i := range f.cohorts {
		if c := &f.cohorts[i]; c.measured && (f.lacksSpaceSizes || !c.event.Tenuring.Overflow) {
			promoted, survived = promoted+c.promoted, survived+f.survivors(c)
			thresholds = append(thresholds, f.thresholdAt(c))
		}
	}
	if survived == 0 || len(thresholds)*4 < len(f.cohorts) {
		return
	}
	slices.Sort(thresholds)
	t, ratio := max(1, thresholds[len(thresholds)/2]), promoted/survived
	second := func(r float64) float64 {
		room := math.Pow(r, float64(t-1))
		for k := range t - 1 {
			room -= ratio * math.Pow(r, float64(k))
		}
		if room <= ratio {
			return 1
		}
		return ratio / room
	}
	least := 0.01 // the lowest r, to a hundredth, that keeps q at or below it
	for least < 1 && second(least) > least {
		least += 0.01
	}
	r := min(1, [lifetimeCases]float64{least, math.Sqrt(least), 1}[f.view])
	for age := range f.typical {
		f.typical[age] = r
	}
	f.typical[1], f.blendedUntil = second(r), t
}

// thresholdAt returns the threshold that a collection obeyed, or the likeliest one.
func (f *fit) thresholdAt(c *cohort) int {
	switch rule := policy.NewTenuring(f.present.Settings); {
	case c.threshold >= 0:
		return min(c.threshold, policy.MaxAge)
	case f.jvm.Family().HasAgeTable() && f.survivors(c) > float64(rule.Desired(c.sizes.Survivor)):
		return min(2, rule.Max)
	default:
		return min(rule.Max, policy.MaxAge)
	}
}

// survival returns the share of cohort i's bytes of an age that live through the next collection.
// The cohort has been out of sight for a time, which this collection lengthens by step. It also
// reports whether the figure was observed.
func (f *fit) survival(i, age int, elapsed, unseen, step float64) (share float64, observed bool) {
	oldest := min(age, policy.MaxAge)
	if age == oldest && f.seen[i][age].held > 0 {
		return f.seen[i][age].survival(), true
	}
	if age <= f.blendedUntil {
		return f.typical[age], true
	}
	switch {
	case f.old.collected:
		share = f.old.surviving(f.view, unseen+step) / max(1e-9, f.old.surviving(f.view, unseen))
	case f.view == likely && f.hasAgeTables:
		share = f.typical[oldest]
	case f.view == likely:
		// One blended figure says little of old age, so it is met half way by a heavy tail, in which
		// survival falls with the square root of age.
		share = math.Sqrt(f.typical[oldest] * math.Sqrt(elapsed/max(1, elapsed+step)))
	case f.view == longLived:
		share = 1
	}
	return share, false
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
	const lastAge = policy.MaxAge + 8 // steps past the oldest age grow wider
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
			narrowest := (alive - later) / max(1e-9, 1-later)
			width := [lifetimeCases]float64{narrowest, math.Sqrt(narrowest), 1}[f.view]
			if f.smallEden > 0 && size > 2*f.smallEden { // the youngest survive as those of a small Eden did, or up to twice as often
				youngest := f.small.survival() * [lifetimeCases]float64{2, 1.25, 1}[f.view]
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
