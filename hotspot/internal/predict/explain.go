package predict

import (
	"fmt"
	"maps"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
)

// explain gives each change its reason and cost, by comparing the advice with and without it.
func (s *search) explain(start jvmflags.Options, changes settings.Values) (steps []Step) {
	advised := s.change(start, changes)
	with, _ := s.planOf(advised)
	after := s.outcome(advised, with, 0)
	for _, info := range settings.All() {
		if !info.Given(changes) {
			continue
		}
		others := maps.Clone(changes)
		delete(others, info.Name)
		lacking := s.change(start, others)
		without, err := s.planOf(lacking)
		if err != nil {
			continue
		}
		better, worse := s.contrast(s.outcome(lacking, without, 0), after)
		how, price := mechanism(info, s.request.Goal, without, with)
		step := Step{Flag: jvmflags.Flag(info, changes), Reason: how, Cost: price}
		if better != "" {
			step.Reason += " Added to the rest, it takes " + better + "."
		}
		if worse != "" {
			step.Cost += " It takes " + worse + "."
		}
		steps = append(steps, step)
	}
	return steps
}

// mechanism says how a setting works, and what it risks.
func mechanism(info *settings.Info, goal Goal, from, to plan) (how, price string) {
	moved := func(a, b int64) string {
		return "from " + page.Bytes.Format(float64(a)) + " to " + page.Bytes.Format(float64(b))
	}
	switch grows := to.sizes.Young() > from.sizes.Young(); {
	case info == settings.Young.Info && grows:
		return "A larger Eden gives objects longer to die before a collection meets them.", "Old loses the " + page.Bytes.Format(float64(to.sizes.Young()-from.sizes.Young())) + " that young gains."
	case info == settings.Young.Info:
		return "A smaller young generation holds fewer live objects, and leaves old more room.", "Young collections come more often."
	case info == settings.SurvivorRatio.Info && goal == Pause && to.sizes.Eden < from.sizes.Eden:
		return "A smaller Eden holds fewer live objects at each collection.", "Young collections come more often."
	case info == settings.SurvivorRatio.Info && (to.sizes.Survivor > from.sizes.Survivor || to.survivorRatio < from.survivorRatio):
		return "Larger survivor spaces keep objects young until they die.", "Eden has less room."
	case info == settings.SurvivorRatio.Info && to.collector == "g1":
		return "Fewer survivor regions leave more to Eden.", "A burst of survivors overflows sooner."
	case info == settings.SurvivorRatio.Info:
		return "Smaller survivor spaces take Eden " + moved(from.sizes.Eden, to.sizes.Eden) + ".", "A burst of survivors overflows sooner."
	case info == settings.MaxTenuring.Info && to.rule.Max < from.rule.Max:
		return "Most objects that reach this age live on, so copying them again is wasted.", "Those that would have died a little later now die in old, and keep what they refer to alive."
	case info == settings.MaxTenuring.Info:
		return "Objects get more collections in which to die young.", "Long-lived objects are copied more often."
	case info == settings.TargetSurvivorRatio.Info:
		return "The threshold stays up until the survivor space is nearly full.", "Less room is left for a burst of survivors."
	}
	return "The adaptive policy would override the ratio and the threshold.", "The spaces no longer follow a change of load."
}

// contrast lists the figures that fall and those that rise.
func (m *Model) contrast(before, after outcome) (better, worse string) {
	var lists [2][]string
	for _, f := range []struct {
		name          string
		unit          page.Unit
		before, after float64
	}{
		{"young collections", page.Count, before.young * m.scale, after.young * m.scale},
		{"promotion", page.Bytes, before.promoted * m.scale, after.promoted * m.scale},
		{"copying", page.Bytes, (before.survived + before.promoted) * m.scale, (after.survived + after.promoted) * m.scale},
		{"the p99 copy of one pause", page.Bytes, before.worstCopy, after.worstCopy},
		{"collections of old", page.Count, (before.full + before.cycles) * m.scale, (after.full + after.cycles) * m.scale},
	} {
		text := fmt.Sprintf("%s from %s to %s", f.name, f.unit.Format(float64(int64(f.before))), f.unit.Format(float64(int64(f.after))))
		if f.after < 0.95*f.before {
			lists[0] = append(lists[0], text)
		} else if f.after > 1.05*f.before {
			lists[1] = append(lists[1], text)
		}
	}
	return strings.Join(lists[0], ", "), strings.Join(lists[1], ", ")
}
