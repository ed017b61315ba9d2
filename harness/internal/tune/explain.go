package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Change is one advised setting.
type Change struct {
	Setting string `json:"setting"`
	From    string `json:"from"`
	To      string `json:"to"`
	// Flag is the change in HotSpot's words, for advice to a JVM. It takes the place of Replaces, or is
	// itself to be dropped.
	Flag     string `json:"flag,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	Drop     bool   `json:"drop,omitempty"`
	// Why gives the mechanism, and what the counts showed of it. Reason is the same.
	Why    string `json:"why"`
	Reason string `json:"reason"`
	Cost   string `json:"cost"`
}

func (c Change) title() string {
	if c.Drop {
		return "no " + c.Flag
	}
	return cmp.Or(c.Flag, fmt.Sprintf("%s: %s to %s", c.Setting, c.From, c.To))
}

// asEdited returns a change for each edit to a JVM's flags, with its explanation if there is one.
func asEdited(explained []Change, edits []hotspot.Edit) (changes []Change) {
	for _, edit := range edits {
		c := Change{Setting: edit.Setting, Why: "The other changes need it."}
		if i := slices.IndexFunc(explained, func(c Change) bool { return c.Setting == edit.Setting }); i >= 0 {
			c = explained[i]
		} else if edit.Setting == "collector" {
			c.Why = "The program ran better under this collector."
		}
		c.Flag, c.Replaces, c.Reason = hotspot.JoinFlags(edit.Add), hotspot.JoinFlags(edit.Remove), c.Why
		if c.Flag == "" {
			c.Flag, c.Replaces, c.Drop = c.Replaces, "", true
		}
		changes = append(changes, c)
	}
	strongest := []string{settings.InitialHeap.Name, settings.Heap.Name, "collector"} // the last comes first
	slices.SortStableFunc(changes, func(a, b Change) int {
		return slices.Index(strongest, b.Setting) - slices.Index(strongest, a.Setting)
	})
	return changes
}

// An effect is what moving a setting does, and what that risks.
type effect struct{ why, cost string }

const (
	oftener   = "Young collections come more often."
	lessBurst = "Less room is left for a burst of survivors."
	moreTrips = "TLABs are refilled more often."
	moreIdle  = "Threads that allocate little hold on to the unused part of their buffers."
)

var smallerTLABs = effect{"Smaller TLABs leave less unused when a collection retires them.", moreTrips}

var occupancy = [2]effect{
	{"Old is collected earlier, before it can fill.", "Concurrent cycles come more often."},
	{"Cycles no longer start while old holds little but the live set.", "Less room is left for a cycle to finish in."},
}

// effects hold the effect of lowering a setting, and then of raising it.
var effects = map[*settings.Info][2]effect{
	settings.Heap.Info: {
		{"The live set fits a smaller heap, with a margin.", "Collections come more often, and a leak ends sooner."},
		{"A larger heap fills less often, so more objects die before they are first copied.",
			"It takes that much memory."}},
	settings.InitialHeap.Info: {
		{"The heap cannot start above its maximum.", ""},
		{"The heap starts at this size, where it would grow slowly or not at all, and young with it.",
			"The JVM commits that memory from the start, and never gives it back. The first pauses are slower, since " +
				"they touch new pages, unless -XX:+AlwaysPreTouch does that at start-up."}},
	settings.PauseGoal.Info: {
		{"The collector shrinks young until its pauses meet the goal.", oftener},
		{"The goal kept young small, so that objects had no time to die.", "Single pauses may be longer."}},
	settings.MaxYoungPercent.Info: {
		{"Young is held to a smaller part of the heap.", oftener},
		{"Young may take more of the heap that is free.", "Single pauses may be longer."}},
	settings.MinYoungPercent.Info: {
		{"Young may shrink further to meet the pause goal.", oftener},
		{"Young stays large at the start and in mixed collections.", "The pause goal cannot shrink it below that."}},
	settings.IHOP.Info:         occupancy,
	settings.CMSOccupancy.Info: occupancy,
	settings.RegionSize.Info: {{},
		{"Objects of up to half a region are ordinary ones, and die in Eden.", "Young is sized in coarser steps."}},
	settings.Young.Info: {
		{"A smaller young generation holds fewer survivors at a time and leaves more room to old.", oftener},
		{"A larger young generation fills less often, so more objects die before they are first copied.",
			"Old loses the room that young gains."}},
	settings.SurvivorRatio.Info: {
		{"Larger survivor spaces let objects age there instead of overflowing into old.", "Eden has less room."},
		{"Smaller survivor spaces give Eden room that survivors did not repay.", lessBurst}},
	settings.MaxTenuring.Info: {
		{"Objects that outlive a few collections mostly live on, so promoting them sooner saves copying them again.",
			"Those that would have died a little later now die in old, and keep what they refer to alive."},
		{"More collections before promotion let more objects die young.", "Long-lived objects are copied more often."}},
	settings.TargetSurvivorRatio.Info: {
		{"The threshold falls sooner, so long-lived objects are copied less.", "More is promoted."},
		{"A survivor space may fill further before the threshold falls and forces early promotion.", lessBurst}},
	settings.Pretenure.Info: {
		{"Large objects go straight to old, and are never copied.", "Those that die young fill old."},
		{"Large objects start in Eden, where those that die young cost nothing.", "Those that live are copied."}},
	settings.TLAB.Info: {{},
		{"Threads allocate from their own buffers, and no longer take each object from the shared pointer.", moreIdle}},
	settings.ResizeTLAB.Info: {
		{"TLABs keep the size that they are given.", "They no longer follow a change of load."},
		{"Each thread's TLAB follows its share of allocation.", "A thread that turns busy starts with small TLABs."}},
	settings.TLABSize.Info: {smallerTLABs,
		{"Larger TLABs are refilled less often, and fewer objects miss them.", moreIdle}},
	settings.TLABWasteTarget.Info: {smallerTLABs,
		{"Each thread takes its share of Eden in fewer, larger TLABs.", moreIdle}},
	settings.TLABRefillWasteFraction.Info: {
		{"A nearly full TLAB is given up sooner, so fewer objects are allocated outside it.", "Its end is wasted."},
		{"A TLAB is used closer to its end before it is given up.", "More objects are allocated outside it."}},
	settings.Adaptive.Info: {
		{"The adaptive policy would override the survivor ratio and the threshold.",
			"The spaces no longer follow a change of load."},
		{"The adaptive policy sizes the spaces better than the fixed ratios.", ""}},
}

// explain gives each change its reason. The evidence is the winner without that change, where
// that was tried.
func (s *search) explain(winner *candidate) (changes []Change) {
	for _, info := range s.space.changes(winner.settings) {
		from, near := s.position(info, s.start)
		to, _ := s.position(info, winner)
		raised := to > from
		if info == settings.Pretenure.Info && min(from, to) == 0 { // 0 is off, and so the highest
			raised = !raised
		}
		e := effects[info][0]
		if raised {
			e = effects[info][1]
		}
		c := Change{Setting: info.Name, Cost: e.cost,
			Why:  cmp.Or(e.why, "The default does better here."),
			From: cmp.Or(s.space.effective(s.space.start, info), "derived"),
			To:   cmp.Or(s.space.effective(winner.settings, info), "derived")}
		if info == settings.Young.Info && near > 0 {
			c.From = units.ExactSize(policy.Down(from, units.MiB)) + " (derived)"
		}
		// The rest of the winner may be unsafe without this change, and is then no baseline.
		without := s.known[keyOf(s.space.undo(winner.settings, info))]
		if without != nil && without.usable && without.aside == "" && without.excess <= s.start.excess {
			c.Why += evidence(figuresOf(without.trial), figuresOf(winner.trial), info.Group)
		}
		c.Reason = c.Why
		changes = append(changes, c)
	}
	return changes
}

// evidence names the counts that a change moved, for better or worse.
func evidence(without, with figures, group settings.Group) string {
	counts := []*figure{youngGCs, oldGCs, copied, promoted}
	if group == settings.GroupTLAB {
		counts = []*figure{trips, waste}
	}
	var parts []string
	for _, f := range counts {
		if a, b := without[f], with[f]; math.Abs(a-b) > max(a, b)/10 {
			parts = append(parts, f.Label+" "+f.moved(a, b))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " It takes " + strings.Join(parts, ", ") + "."
}

// describe names a candidate by its changes.
func (s *search) describe(c *candidate) string {
	var words []string
	for _, info := range s.space.changes(c.settings) {
		words = append(words, info.Name+"="+cmp.Or(s.space.effective(c.settings, info), "derived"))
	}
	return cmp.Or(strings.Join(words, " "), "the start")
}
