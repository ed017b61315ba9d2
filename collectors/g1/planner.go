package g1

import (
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// planner feeds what pauses measure to G1's rules, which are in package policy, and keeps their plan
// for the next collection. Only pauses change it, apart from rememberedCards, which the concurrent
// thread sets, and humongousRegions, which the pool's lock guards.
type planner struct {
	*policy.G1
	tenuring policy.Tenuring
	model    policy.G1Model
	growth   policy.G1Growth
	marking  policy.G1Marking

	survivorBuffers, oldBuffers policy.G1Buffers

	young     policy.G1Young
	threshold int
	// due is the next collection's work, apart from Eden.
	due policy.G1Work

	// What the last collection left.
	ages          policy.AgeTable
	survivorBytes int64

	// mutated is how long mutators have run since that collection, up to the pause that ended at lastEnd.
	mutated, lastEnd time.Duration
	humongousRegions int   // taken since that collection, less those reclaimed
	rememberedCards  int64 // in the candidates' remembered sets, each counted once
}

func newPlanner(v settings.Values) *planner {
	rules := policy.NewG1(v)
	return &planner{
		G1:              rules,
		tenuring:        policy.NewTenuring(v),
		growth:          rules.NewGrowth(),
		marking:         rules.NewMarking(),
		survivorBuffers: rules.NewBuffers(),
		oldBuffers:      rules.NewBuffers(),
	}
}

// endPause returns how long a pause that began at start has taken, and how long mutators ran before it.
func (p *planner) endPause(start time.Duration) (mutated, paused time.Duration) {
	mutated = start - p.lastEnd
	p.mutated += mutated
	p.lastEnd = host.Now()
	return mutated, p.lastEnd - start
}

// learn takes in a young or mixed collection.
func (p *planner) learn(done policy.G1Pause, promotedBytes int64) {
	p.model.Learn(done)
	if !done.Mixed {
		p.marking.Record(p.mutated, promotedBytes+p.Bytes(max(0, p.humongousRegions)), p.young.Desired)
	}
	p.mutated, p.humongousRegions = 0, 0
}

// forgetYoung follows a full collection.
func (p *planner) forgetYoung() {
	p.ages, p.survivorBytes = policy.AgeTable{}, 0
	p.mutated, p.humongousRegions = 0, 0
}

// work returns what a collection of so much Eden and these groups has to do.
func (p *planner) work(edenBytes int64, groups []policy.G1Group) policy.G1Work {
	work := policy.G1Work{EdenBytes: edenBytes, SurvivorBytes: p.survivorBytes}
	for _, group := range groups {
		work.OldBytes += group.LiveBytes
		work.RememberedCards += group.Cards
	}
	work.RememberedCards = min(work.RememberedCards, p.rememberedCards)
	return work
}

func (p *planner) dueWith(eden int) policy.G1Work {
	work := p.due
	work.EdenBytes = p.Bytes(eden)
	return work
}

// plan sizes young for the next collection, which is a mixed one if any groups are due.
func (p *planner) plan(regions, free, survivors int, due []policy.G1Group) {
	p.due = p.work(0, due)
	outlook := policy.G1Outlook{
		Regions: regions, Free: free, Survivors: survivors,
		Mixing: len(due) > 0, Survival: p.model.EdenSurvival(),
	}
	if p.model.Trained() {
		outlook.Fits = func(eden int) bool { return p.model.Fits(p.dueWith(eden), p.PauseGoal) }
	}
	p.young = p.Young(outlook)
	p.threshold = p.tenuring.Threshold(&p.ages, p.Bytes(p.young.Survivors))
}

// prevents reports whether a pause must come first, rather than leave so much Eden and so few regions free.
func (p *planner) prevents(eden, free int) bool {
	return p.Prevents(p.model.YoungSurvivors(p.dueWith(eden)), float64(p.due.OldBytes), free)
}
