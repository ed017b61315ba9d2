package analysis

import (
	"fmt"
	"slices"
	"strings"
)

// Strength says where a collector stands out from the others, as "max pause (server)".
type Strength struct{ Best, Worst []string }

// Strengths tells, for each collector, the figures in which it is among the few best or worst of a
// case. That is what a design buys, and what it pays.
func (s *Set) Strengths() map[string]Strength {
	strengths := map[string]Strength{}
	for _, m := range []*Metric{Wall, PauseMax, LatencyP99, MarkCons} {
		best, worst, ran := map[string][]string{}, map[string][]string{}, map[string]int{}
		for _, c := range where(fitting(s.Cases), func(c *Case) bool { return len(c.Cells) > 1 && c.Has(m) }) {
			r := Rank([]*Case{c}, m)
			for _, st := range r.Ranked {
				ran[st.Collector]++
			}
			beaten := r.beaten()
			if len(beaten) == 0 {
				continue
			}
			lastRank := r.Ranked[len(r.Ranked)-1].Rank
			r.credit(best, r.Leaders())
			r.credit(worst, where(beaten, func(st *Standing) bool { return st.Rank == lastRank }))
		}
		for name, cases := range ran {
			own := strengths[name]
			own.Best = slices.Concat(own.Best, standsOut(m, best[name], cases))
			own.Worst = slices.Concat(own.Worst, standsOut(m, worst[name], cases))
			strengths[name] = own
		}
	}
	return strengths
}

// credit adds the ranking's case to each of the standings, unless they are most of the field.
func (r Ranking) credit(cases map[string][]string, standings []*Standing) {
	if 3*len(standings) > 2*len(r.Ranked) {
		return
	}
	for _, s := range standings {
		cases[s.Collector] = append(cases[s.Collector], r.Cases[0].Label)
	}
}

// standsOut names a metric with its cases, unless they are under a fifth of those that were run.
func standsOut(m *Metric, cases []string, ran int) []string {
	switch {
	case 5*len(cases) < ran:
		return nil
	case len(cases) > 2:
		return []string{fmt.Sprintf("%s (%d of %d cases)", m.Label, len(cases), ran)}
	}
	return []string{m.Label + " (" + strings.Join(cases, ", ") + ")"}
}
