package policy

import (
	"cmp"
	"slices"
)

// HotSpot's defaults for mixed collections.
const (
	g1LivePercent   = 85 // G1MixedGCLiveThresholdPercent
	g1WastePercent  = 5  // G1HeapWastePercent
	g1OldSetPercent = 10 // G1OldCSetRegionThresholdPercent
	g1GroupRegions  = 5  // G1OldCSetGroupSize, from JDK 25
)

// G1Region is an old region as marking found it.
type G1Region struct {
	Number    int
	LiveBytes int64
}

// G1Group is some old regions that are collected together.
type G1Group struct {
	Regions   []G1Region
	LiveBytes int64
	Cards     int64 // in its remembered set, if the caller knows
}

// G1Candidates are the old regions that mixed collections have yet to take.
type G1Candidates struct {
	// Groups has the best first.
	Groups []G1Group
	// Least is how many regions a mixed collection must take.
	Least int

	rules *G1
}

// Candidates chooses the old regions that are worth collecting in a heap of so many regions, and
// groups those with like amounts of garbage. It takes old over.
func (g *G1) Candidates(old []G1Region, regions int) G1Candidates {
	old = slices.DeleteFunc(old, func(r G1Region) bool { return r.LiveBytes >= g.RegionBytes*g1LivePercent/100 })
	slices.SortStableFunc(old, func(a, b G1Region) int { return cmp.Compare(a.LiveBytes, b.LiveBytes) })
	c := G1Candidates{rules: g, Least: ceilDiv(len(old), g.mixedCountTarget)}
	if g.Release <= JDK11 {
		old = g.prune(old, 0, regions) // it stops when only waste is left, which comes to the same
		c.Least = min(c.Least, g1MostOld(regions))
	} else {
		old = g.prune(old, c.Least, regions)
		c.Least = ceilDiv(len(old), g.mixedCountTarget)
	}
	for len(old) > 0 {
		size := min(c.groupSize(), len(old))
		group := G1Group{Regions: old[:size]}
		for _, r := range group.Regions {
			group.LiveBytes += r.LiveBytes
		}
		c.Groups = append(c.Groups, group)
		old = old[size:]
	}
	return c
}

// g1MostOld limits the old regions of a mixed collection. After JDK 11, those that are due may pass it.
func g1MostOld(regions int) int { return ceilDiv(regions*g1OldSetPercent, 100) }

// prune drops the fullest regions, which cost most and give least, while their garbage is tolerable.
func (g *G1) prune(old []G1Region, keep, regions int) []G1Region {
	tolerated := g.Bytes(regions) * g1WastePercent / 100
	for len(old) > keep {
		tolerated -= g.RegionBytes - old[len(old)-1].LiveBytes
		if tolerated < 0 {
			break
		}
		old = old[:len(old)-1]
	}
	return old
}

// groupSize is for the next group. A third of a collection lets the pause goal choose finely enough.
func (c *G1Candidates) groupSize() int {
	third := ceilDiv(c.Least, 3)
	switch {
	case c.rules.Release >= JDK25 && (len(c.Groups) > 0 || c.Least > g1GroupRegions):
		return max(g1GroupRegions, third)
	case c.rules.Release >= JDK25 || c.rules.FixedYoung:
		return c.Least
	}
	return third
}

// Rank puts first the groups that free most for their predicted time. The last stays last: it is the
// fullest, and may be too small to make a collection of its own.
func (c *G1Candidates) Rank(model *G1Model) {
	yield := func(group G1Group) float64 {
		freed := c.rules.Bytes(len(group.Regions)) - group.LiveBytes
		return float64(freed) / (1 + model.workTime(float64(group.Cards), float64(group.LiveBytes)))
	}
	ranked := c.Groups[:max(0, len(c.Groups)-1)]
	slices.SortStableFunc(ranked, func(a, b G1Group) int { return cmp.Compare(yield(b), yield(a)) })
}

// Due returns the groups that the next mixed collection takes, to be done in mixed-count-target.
func (c *G1Candidates) Due() []G1Group { return c.Groups[:c.reaching(c.Least)] }

// reaching returns how many groups it takes to have so many regions.
func (c *G1Candidates) reaching(regions int) (groups int) {
	for groups < len(c.Groups) && regions > 0 {
		regions -= len(c.Groups[groups].Regions)
		groups++
	}
	return groups
}

// Take removes the groups of a mixed collection in a heap of so many regions. With a fixed young
// generation it takes those that are due. Otherwise it takes as many as fit the pause goal, until it has
// a tenth of the heap; and fewer than are due only if it may postpone some.
func (c *G1Candidates) Take(regions int, mayPostpone bool, fits func([]G1Group) bool) []G1Group {
	due := len(c.Due())
	n := due
	if !c.rules.FixedYoung {
		if mayPostpone {
			n = min(n, 1)
		}
		most := max(due, c.reaching(g1MostOld(regions)))
		for n < most && fits(c.Groups[:n+1]) {
			n++
		}
	}
	taken := c.Groups[:n]
	c.Groups = c.Groups[n:]
	return taken
}
