package tune

import (
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// namedBy reports whether a list of HotSpot's names has a setting.
func namedBy(names []string, info *settings.Info) bool {
	return slices.Contains(names, info.XX) || info == settings.Young.Info && slices.Contains(names, "NewSize")
}

// heed keeps the search from advising the opposite of a finding's remedy. Those aim at throughput.
func (p *replay) heed(findings []hotspot.Finding) {
	if !p.goal.is(throughput) {
		return
	}
	for _, f := range slices.Backward(findings) { // the gravest has the last word
		for _, k := range p.space.knobs {
			if namedBy(f.Raise, k.Info) {
				k.only = 1
			} else if namedBy(f.Lower, k.Info) {
				k.only = -1
			}
		}
	}
}

// remedied returns c with the flags that the findings set and drop, and the evidence of those findings.
// It passes over a remedy that the user has ruled out, or that the replay shows to do harm.
func (p *replay) remedied(c *candidate, findings []hotspot.Finding) (cured *candidate, evidence []string) {
	for _, f := range findings {
		set, err := hotspot.ReadFlags(hotspot.JoinFlags(f.Set), p.model.JDK())
		if err != nil || f.BeyondFlags {
			continue
		}
		v, moved := c.settings.With(nil), p.space.changes(c.settings)
		for _, info := range settings.All() {
			switch {
			case p.space.pinned[info], slices.Contains(moved, info), info == settings.Heap.Info:
			case info == settings.InitialHeap.Info && p.goal.is(footprint): // it could only take more memory
			case info.Given(set.Settings):
				v[info.Name] = set.Settings[info.Name]
			case namedBy(f.Drop, info) && info != settings.InitialHeap.Info:
				delete(v, info.Name)
			}
		}
		next := p.evaluate(p.space.settle(v), 0)
		if next != nil && next != c && (p.obstacle() != "" || p.harmless(next, c)) {
			c, evidence = next, append(evidence, f.Evidence)
		}
	}
	return c, evidence
}

// harmless reports whether a is no worse than b. It may leave too few collections to say how much better.
func (p *replay) harmless(a, b *candidate) bool {
	return a.trial.Status == results.OK && a.aside == "" && a.excess <= b.excess &&
		p.goal.of(a.figures) <= p.goal.of(b.figures)+p.goal.tolerance(b.figures)
}
