package zgc

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// census is what a marking found in its generation, and what the cycle makes of it.
type census struct {
	// pages are those with something live.
	pages                   []*page
	liveBytes, garbageBytes int64
	liveByAge               [oldAge + 1]int64

	// threshold is the age from which pages go to old, and promoted are those that do so where they are.
	threshold int
	promoted  []*page
	// reclaimedBytes is the garbage of the pages that are freed or relocated.
	reclaimedBytes int64
}

// freeDeadPages frees the pages of a generation in which nothing was marked, and counts the rest.
func (c *collector) freeDeadPages(g *generation) (found census) {
	for p := range c.each {
		if c.generationOf(p) != g || c.allocating(p) {
			continue
		}
		live := p.liveCells.Bytes()
		found.liveBytes += live
		found.garbageBytes += p.Bytes() - live
		found.liveByAge[p.age()] += live
		if live > 0 {
			found.pages = append(found.pages, p)
		} else {
			found.reclaimedBytes += p.Bytes()
			c.free(p)
			c.thread.Poll()
		}
	}
	c.rt.Traced(found.liveBytes)
	return found
}

// selectSet gives the pages to relocate their tables, in which nothing looks before the parity flips. It
// ages the other young pages where they are.
func (c *collector) selectSet(g *generation, found *census) {
	c.dropTables(g)
	c.remembersLater = true
	for _, p := range c.choose(found.pages, g.garbageLimit) {
		f := c.newForwarding(p, nextAge(p.age(), found.threshold), g.memory)
		g.set = append(g.set, f)
		c.install(g, p, f)
		found.reclaimedBytes += p.Bytes() - p.liveCells.Bytes()
	}
	for _, p := range found.pages {
		if !p.isOld() && c.pending(p) == nil {
			if c.agePage(p, nextAge(p.age(), found.threshold)); p.isOld() {
				found.promoted = append(found.promoted, p)
			}
		}
	}
}

// choose returns the pages to relocate. Medium ones go first, and the emptiest first, so that each page
// that is freed makes room for the next copies.
func (c *collector) choose(live []*page, garbageLimit float64) []*page {
	return append(c.chooseOf(mediumPage, live, garbageLimit), c.chooseOf(smallPage, live, garbageLimit)...)
}

// chooseOf extends the choice whenever the pages added free more than the limit of what they take.
func (c *collector) chooseOf(class sizeClass, live []*page, garbageLimit float64) []*page {
	var candidates []*page
	for _, p := range live {
		if p.class == class && 100*float64(p.Cells()-p.liveCells) > garbageLimit*float64(p.Cells()) {
			candidates = append(candidates, p)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *page) int { return cmp.Compare(a.liveCells, b.liveCells) })
	size, room := float64(c.cellsOf(class)), float64(c.cellsOf(class)-c.largest(class))
	var liveCells, from, chosenFrom, chosenTo float64
	chosen := 0
	for i, p := range candidates {
		liveCells += float64(p.liveCells)
		from += float64(p.Cells()) / size
		if to := math.Ceil(liveCells / room); 100*(1-(to-chosenTo)/(from-chosenFrom)) > garbageLimit {
			chosen, chosenFrom, chosenTo = i+1, from, to
		}
	}
	return candidates[:chosen]
}

func nextAge(age, threshold int) int {
	if age >= threshold {
		return oldAge
	}
	return age + 1
}

// threshold returns the age from which a young cycle promotes. allocatedBytes is what mutators took
// during its marking.
func (d *director) threshold(found *census, allocatedBytes int64) int {
	if fixed := settings.ZTenuring.In(d.settings); fixed >= 0 {
		return fixed
	}
	if found.liveBytes == 0 {
		return 0
	}
	oldest, ratios, sum := 0, 0, 0.0
	for age, live := range found.liveByAge {
		if live == 0 {
			continue
		}
		oldest = age
		if age > 0 && found.liveByAge[age-1] > 0 {
			ratios++
			sum += float64(live) / float64(found.liveByAge[age-1])
		}
	}
	// Objects stay young for longer if each age thins them out much, and young has room to spare.
	decay := 1.0
	if ratios > 0 {
		decay = float64(ratios) / sum
	}
	pressure := min(1, float64(allocatedBytes)/float64(max(1, found.garbageBytes)))
	room := math.Log(max(1, d.softMax/float64(found.liveBytes))) / math.Log(max(2, 16*pressure))
	return int(min(max(1, math.Round(decay*room)), float64(oldest+1), float64(d.maxThreshold)))
}

func (found *census) tenuring() *results.Tenuring {
	t := &results.Tenuring{Threshold: found.threshold}
	for age, live := range found.liveByAge {
		if nextAge(age, found.threshold) == oldAge {
			t.PromotedBytes += live
		} else if live > 0 {
			t.SurvivedBytes += live
			t.AgeBytes = append(t.AgeBytes, make([]int64, age+1-len(t.AgeBytes))...)
			t.AgeBytes[age] = live
		}
	}
	return t
}
