package g1

import (
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// planner feeds what pauses measure to G1's rules, which are in package policy. Only pauses change it,
// apart from RememberedCards, which the concurrent thread sets, and humongousRegions, which the pool's
// lock guards.
type planner struct {
	policy.G1Planner
	tenuring policy.Tenuring

	survivorBuffers, oldBuffers policy.G1Buffers

	// What the last collection left.
	ages      policy.AgeTable
	threshold int

	// mutated is how long mutators have run since that collection, up to the pause that ended at lastEnd.
	mutated, lastEnd time.Duration
	humongousRegions int // taken since that collection, less those reclaimed
}

func newPlanner(v settings.Values) *planner {
	p := &planner{G1Planner: policy.NewG1(v).NewPlanner(), tenuring: policy.NewTenuring(v)}
	p.survivorBuffers, p.oldBuffers, p.Cautious = p.NewBuffers(), p.NewBuffers(), true
	return p
}

// plan sizes young for the next collection, and sets its threshold.
func (p *planner) plan(regions, free, survivors int, due []policy.G1Group) {
	p.Plan(regions, free, survivors, due)
	p.threshold = p.tenuring.Threshold(&p.ages, p.Bytes(p.Next.Survivors))
}

// endPause returns how long a pause that began at start has taken, and how long mutators ran before it.
func (p *planner) endPause(start time.Duration) (mutated, paused time.Duration) {
	mutated = start - p.lastEnd
	p.mutated += mutated
	p.lastEnd = host.Now()
	return mutated, p.lastEnd - start
}

// forgetYoung follows a full collection.
func (p *planner) forgetYoung() {
	p.ages, p.SurvivorBytes = policy.AgeTable{}, 0
	p.mutated, p.humongousRegions = 0, 0
}
