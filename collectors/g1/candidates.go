package g1

import (
	"math/bits"

	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/policy"
)

// groupRoles is how many remembered sets there can be. More groups than that share them.
var groupRoles = bits.OnesCount32(uint32(anyGroup))

// chooseCandidates groups the old regions that are worth collecting, and gives each group its role.
func (g *collector) chooseCandidates(sources []source) policy.G1Candidates {
	var regions []policy.G1Region
	for _, s := range sources {
		if s.Kind == region.Regular {
			regions = append(regions, policy.G1Region{Number: s.Number, LiveBytes: s.live.Bytes()})
		}
	}
	candidates := g.planner.Candidates(regions, g.Committed())
	for i, group := range candidates.Groups {
		for _, r := range group.Regions {
			g.roles.ByRegion[r.Number] = firstGroup << (i * groupRoles / max(groupRoles, len(candidates.Groups)))
		}
	}
	return candidates
}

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

// rankCandidates orders the groups, once their remembered sets are complete.
func (g *collector) rankCandidates(counted *census) {
	candidates := &g.cycle.candidates
	for i := range candidates.Groups {
		group := &candidates.Groups[i]
		group.Cards = counted.byBit[bits.TrailingZeros32(uint32(g.roles.ByRegion[group.Regions[0].Number]))]
	}
	g.planner.RememberedCards = counted.distinct
	candidates.Rank(&g.planner.Model)
}

// takeCandidates returns the groups of a mixed collection. Unlike HotSpot, it postpones some that are
// due if young alone would meet the goal, while more regions are left than the reserve.
func (g *collector) takeCandidates(edenBytes int64) []policy.G1Group {
	p, regions := g.planner, g.Committed()
	mayPostpone := g.Pool.Free() > p.Reserve(regions) && p.Model.Predict(p.Work(edenBytes, nil)) < p.PauseGoal
	return g.cycle.candidates.Take(regions, mayPostpone, func(groups []policy.G1Group) bool {
		return p.Fits(p.Work(edenBytes, groups))
	})
}
