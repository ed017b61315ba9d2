package policy

import "time"

// G1Planner is what G1 has learnt from its pauses, and its plan for the next collection. The collector
// feeds it what it measures, and the model of a log what it replays.
type G1Planner struct {
	*G1
	Model   G1Model
	Growth  G1Growth
	Marking G1Marking
	// Cautious has young sized by G1Model.Fits, and not by the bare prediction as HotSpot does it.
	Cautious bool

	// SurvivorBytes is what the last collection left, and RememberedCards are those in the candidates'
	// remembered sets, each counted once. The caller keeps both up to date.
	SurvivorBytes, RememberedCards int64
	// Next is the plan that Plan made.
	Next G1Young

	// due is the next collection's work, apart from Eden.
	due G1Work
}

// NewPlanner returns the planner of a heap that has not paused yet.
func (g *G1) NewPlanner() G1Planner {
	return G1Planner{G1: g, Growth: g.NewGrowth(), Marking: g.NewMarking()}
}

// Learn takes in a young or mixed collection, how long mutators ran since the last, and what old and the
// humongous regions grew by in that time.
func (p *G1Planner) Learn(done G1Pause, mutated time.Duration, oldGrowthBytes int64) {
	p.Model.Learn(done)
	if !done.Mixed {
		p.Marking.Record(mutated, oldGrowthBytes, p.Next.Desired)
	}
}

// Work returns what a collection of so much Eden and these groups has to do.
func (p *G1Planner) Work(edenBytes int64, groups []G1Group) G1Work {
	work := G1Work{EdenBytes: edenBytes, SurvivorBytes: p.SurvivorBytes}
	for _, group := range groups {
		work.OldBytes += group.LiveBytes
		work.RememberedCards += group.Cards
	}
	work.RememberedCards = min(work.RememberedCards, p.RememberedCards)
	return work
}

// Fits reports whether a collection is predicted to meet the pause goal.
func (p *G1Planner) Fits(work G1Work) bool {
	if p.Cautious {
		return p.Model.Fits(work, p.PauseGoal)
	}
	return p.Model.Predict(work) <= p.PauseGoal
}

// Plan sizes young for the next collection, which is a mixed one if any groups are due.
func (p *G1Planner) Plan(regions, free, survivors int, due []G1Group) {
	p.due = p.Work(0, due)
	outlook := G1Outlook{
		Regions: regions, Free: free, Survivors: survivors,
		Mixing: len(due) > 0, Survival: p.Model.EdenSurvival(),
	}
	if p.Model.Trained() {
		outlook.Fits = func(eden int) bool { return p.Fits(p.dueWith(eden)) }
	}
	p.Next = p.Young(outlook)
}

// MustPause reports whether a preventive pause must come first, rather than leave so much Eden and so few
// regions free.
func (p *G1Planner) MustPause(eden, free int) bool {
	return p.Prevents(p.Model.YoungSurvivors(p.dueWith(eden)), float64(p.due.OldBytes), free)
}

func (p *G1Planner) dueWith(eden int) G1Work {
	work := p.due
	work.EdenBytes = p.Bytes(eden)
	return work
}
