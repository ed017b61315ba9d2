package zgc

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// census is what a marking found in its generation.
type census struct {
	// pages are those with something live.
	pages                   []*page
	liveBytes, garbageBytes int64
	liveByAge               [oldAge + 1]int64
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
			c.free(p)
			c.thread.Poll()
		}
	}
	c.rt.Traced(found.liveBytes)
	return found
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
	return int(max(1, min(math.Round(decay*room), float64(oldest+1), float64(d.maxThreshold))))
}

func (found *census) tenuring(threshold int) *results.Tenuring {
	t := &results.Tenuring{Threshold: threshold}
	for age, live := range found.liveByAge {
		if nextAge(age, threshold) == oldAge {
			t.PromotedBytes += live
		} else if live > 0 {
			t.SurvivedBytes += live
			t.AgeBytes = append(t.AgeBytes, make([]int64, age+1-len(t.AgeBytes))...)
			t.AgeBytes[age] = live
		}
	}
	return t
}
