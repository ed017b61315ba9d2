package g1

import (
	"cmp"
	"math/bits"
	"slices"
)

// HotSpot's defaults for mixed collections.
const (
	liveThresholdPercent = 85 // G1MixedGCLiveThresholdPercent
	heapWastePercent     = 5  // G1HeapWastePercent
	mixedCountTarget     = 8  // G1MixedGCCountTarget
	oldSetPercent        = 10 // G1OldCSetRegionThresholdPercent
)

// maxGroups fits in a role, and divides evenly among mixedCountTarget collections.
const maxGroups = 3 * mixedCountTarget

// group is some old regions that are collected together, and so share a remembered set.
type group struct {
	role      role
	regions   int
	liveBytes int64
	cards     int64 // in its remembered set
}

// formGroups chooses the regions that are worth collecting, and groups those with like amounts of garbage.
func (g *collector) formGroups(sources []source) (groups []group) {
	size := g.regionCells()
	candidates := slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		return s.kind != old || s.live >= size/100*liveThresholdPercent
	})
	slices.SortStableFunc(candidates, func(a, b source) int { return cmp.Compare(a.live, b.live) })

	// The fullest cost most and give least. Their garbage is tolerated, up to a limit.
	tolerated, least := g.rt.Span.Cells()/100*heapWastePercent, ceilDiv(len(candidates), mixedCountTarget)
	for len(candidates) > least {
		worst := candidates[len(candidates)-1]
		garbage := worst.used.Cells() - worst.live
		if garbage > tolerated {
			break
		}
		candidates, tolerated = candidates[:len(candidates)-1], tolerated-garbage
	}

	groups = make([]group, min(len(candidates), maxGroups))
	for i, s := range candidates {
		n := i * len(groups) / len(candidates)
		groups[n].role = firstGroup << n
		groups[n].regions++
		groups[n].liveBytes += s.live.Bytes()
		g.ByRegion[s.number] = groups[n].role
	}
	return groups
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// census counts the cards in the remembered sets.
type census struct {
	byBit    [32]int64
	distinct int64
}

func (c *census) add(remembered []role) {
	for _, groups := range remembered {
		if groups != 0 {
			c.distinct++
		}
		for ; groups != 0; groups &= groups - 1 {
			c.byBit[bits.TrailingZeros32(uint32(groups))%32]++
		}
	}
}

// rank puts first the groups that free most for their predicted time.
func (p *planner) rank(groups []group, counted *census) {
	for i := range groups {
		groups[i].cards = counted.byBit[bits.TrailingZeros32(uint32(groups[i].role))]
	}
	p.rememberedCards, p.leastGroups = counted.distinct, ceilDiv(len(groups), mixedCountTarget)
	yield := func(g group) float64 {
		return float64(p.bytes(g.regions)-g.liveBytes) / (1 + p.workTime(float64(g.cards), float64(g.liveBytes)))
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(yield(b), yield(a)) })
}

// groupsThatFit returns how many of the candidates a mixed collection takes: enough to be done in
// mixedCountTarget collections, and more while the pause goal allows. It takes fewer if young alone
// would meet the goal, while more regions are free than the reserve.
func (p *planner) groupsThatFit(candidates []group, edenBytes int64, free int) int {
	least := p.leastGroups
	if free*100 > p.regions*reservePercent && p.predict(edenBytes, nil) < p.goal {
		least = 1
	}
	regions, most := 0, ceilDiv(p.regions*oldSetPercent, 100)
	for n, next := range candidates {
		regions += next.regions
		if n >= p.leastGroups && regions > most || n >= least && !p.fits(edenBytes, candidates[:n+1]) {
			return n
		}
	}
	return len(candidates)
}
