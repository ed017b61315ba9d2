package tune

import (
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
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
			case p.space.pinned[info], slices.Contains(moved, info):
			case info.Given(set.Settings):
				v[info.Name] = set.Settings[info.Name]
			case namedBy(f.Drop, info):
				delete(v, info.Name)
			}
		}
		next := p.evaluate(p.space.settle(v), 0)
		if next != nil && next != c && (p.obstacle() != "" || !p.behind(next, c)) {
			c, evidence = next, append(evidence, f.Evidence)
		}
	}
	return c, evidence
}
