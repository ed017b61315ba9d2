package tune

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Change is one advised setting.
type Change struct {
	Setting string `json:"setting"`
	From    string `json:"from"`
	To      string `json:"to"`
	// Why gives the mechanism, and what the counts showed of it.
	Why string `json:"why"`
}

// mechanisms say what lowering a setting does, and what raising it does.
var mechanisms = map[*settings.Info][2]string{
	settings.Young.Info: {
		"A smaller young generation holds fewer survivors at a time and leaves more room to old",
		"A larger young generation fills less often, so more objects die before they are first copied"},
	settings.SurvivorRatio.Info: {
		"Larger survivor spaces let objects age there instead of overflowing into old",
		"Smaller survivor spaces give Eden room that survivors did not repay"},
	settings.MaxTenuring.Info: {
		"Objects that outlive a few collections mostly live on, so promoting them sooner saves copying them again",
		"More collections before promotion let more objects die young"},
	settings.TargetSurvivorRatio.Info: {
		"The threshold falls sooner, so long-lived objects are copied less",
		"A survivor space may fill further before the threshold falls and forces early promotion"},
	settings.Pretenure.Info: {
		"Large objects go straight to old, and are never copied",
		"Large objects start in Eden, where those that die young cost nothing"},
	settings.TLAB.Info: {"", "Threads allocate from their own buffers, and no longer take each object from the shared pointer"},
	settings.ResizeTLAB.Info: {
		"TLABs keep the size that they are given",
		"Each thread's TLAB follows its share of allocation"},
	settings.TLABSize.Info: {
		"Smaller TLABs leave less unused when a collection retires them",
		"Larger TLABs are refilled less often, and fewer objects miss them"},
	settings.TLABWasteTarget.Info: {
		"Smaller TLABs leave less unused when a collection retires them",
		"Each thread takes its share of Eden in fewer, larger TLABs"},
	settings.TLABRefillWasteFraction.Info: {
		"A nearly full TLAB is given up sooner, so fewer objects are allocated outside it",
		"A TLAB is used closer to its end before it is given up"},
	settings.Adaptive.Info: {"The adaptive policy would override the survivor ratio and the threshold", ""},
}

// explain gives each change its reason. The evidence is the winner without that change, where
// that was tried.
func (s *search) explain(winner *candidate) []Change {
	var changes []Change
	for _, info := range s.space.changes(winner.settings) {
		from, to := s.space.effective(s.start.settings, info), s.space.effective(winner.settings, info)
		direction := 0
		if number(to) > number(from) {
			direction = 1
		}
		if info == settings.Young.Info && from == "" {
			at, _ := s.position(&knob{Info: info}, s.start)
			from, direction = units.ExactSize(at/units.MiB*units.MiB)+" (derived)", int(min(1, number(to)/max(1, at)))
		}
		why := mechanisms[info][direction]
		switch {
		case why == "":
			why = "It is back at its default, since it would override another change"
		case info == settings.TLABSize.Info && from == "0":
			why = "A fixed size suits this work better than one derived from Eden"
		case info == settings.TLABSize.Info && to == "0":
			why = "A size derived from Eden suits this work better than a fixed one"
		case info == settings.Pretenure.Info && (from == "0" || to == "0"): // 0 is off, and so the highest
			why = mechanisms[info][1-direction]
		}
		if without := s.known[keyOf(s.space.undo(winner.settings, info))]; without != nil && without.usable {
			why += evidence(measure(without.trial), measure(winner.trial), info.Group)
		}
		changes = append(changes, Change{info.Name, from, to, why + "."})
	}
	return changes
}

// evidence names the counts that a change moved, for better or worse.
func evidence(without, with figures, group settings.Group) string {
	counts := []measured{youngGCs, oldGCs, copied, promoted}
	if group == settings.GroupTLAB {
		counts = []measured{trips, waste}
	}
	var parts []string
	for _, m := range counts {
		if a, b := m.of(without), m.of(with); math.Abs(a-b) > max(a, b)/10 {
			parts = append(parts, fmt.Sprintf("%s from %s to %s", m.label, m.unit.Format(a), m.unit.Format(b)))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return ". It takes " + strings.Join(parts, ", ")
}

// describe names a candidate by its changes.
func (s *search) describe(c *candidate) string {
	var words []string
	for _, info := range s.space.changes(c.settings) {
		words = append(words, info.Name+"="+s.space.effective(c.settings, info))
	}
	return cmp.Or(strings.Join(words, " "), "the start")
}
