package tune

import (
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// shown returns what the charts draw of a candidate.
func (c *candidate) shown() tuning.Candidate {
	f, v := c.figures, c.settings
	shown := tuning.Candidate{HeapBytes: f[heapSize], GCNs: f[gcTime], PauseP99Ns: f[p99], PromotedBytes: f[promoted],
		AllocatedBytes: f[allocated], Trips: f[trips], Waste: f[waste]}
	if !settings.ResizeTLAB.In(v) {
		shown.FixedTLABBytes = settings.TLABSize.In(v)
	}
	return shown
}

func shownAll(candidates []*candidate) (all []tuning.Candidate) {
	for _, c := range candidates {
		all = append(all, c.shown())
	}
	return all
}

func (s *search) marks(winner *candidate, advised bool) tuning.Marks {
	marks := tuning.Marks{Start: s.start.shown(), Advised: advised}
	if winner != s.start {
		marks.Best = new(winner.shown())
	}
	return marks
}

func (s *search) survivorGrid(winner *candidate, marks tuning.Marks) tuning.Survivors {
	if len(s.survivors) == 0 {
		return tuning.Survivors{}
	}
	cell := func(c *candidate) [2]int64 {
		return [2]int64{s.space.at(c.settings, settings.SurvivorRatio.Info), s.space.at(c.settings, settings.MaxTenuring.Info)}
	}
	grid := tuning.Survivors{Marks: marks, Cells: map[[2]int64]tuning.Candidate{}, Start: cell(s.start), Best: cell(winner),
		Others: s.describe(s.survivors[0]), ForPauses: s.goal.is(pause)}
	for _, c := range s.survivors {
		if c.usable {
			grid.Cells[cell(c)] = c.shown()
		}
	}
	return grid
}
