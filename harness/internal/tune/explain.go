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
	"github.com/heaplab/heaplab/results/report/jvmtext"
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
		c := Change{Setting: edit.Setting, Why: jvmtext.NeededByOthers}
		if i := slices.IndexFunc(explained, func(c Change) bool { return c.Setting == edit.Setting }); i >= 0 {
			c = explained[i]
		} else if edit.Setting == "collector" {
			c.Why = jvmtext.BetterCollector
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
		c := Change{Setting: info.Name,
			From: cmp.Or(s.space.effective(s.space.start, info), "derived"),
			To:   cmp.Or(s.space.effective(winner.settings, info), "derived")}
		c.Why, c.Cost = jvmtext.SettingEffect(info.Name, raised)
		if info == settings.Young.Info && near > 0 {
			c.From = units.ExactSize(policy.Down(from, units.MiB)) + " (derived)"
		}
		// The rest of the winner may be unsafe without this change, and is then no baseline.
		without := s.known[keyOf(s.space.undo(winner.settings, info))]
		if without != nil && without.usable && without.eligible() && without.excess <= s.start.excess {
			moves := countsMoved(figuresOf(without.trial), figuresOf(winner.trial), info.Group)
			c.Why = strings.TrimSpace(c.Why + " " + jvmtext.Counted(moves))
		}
		c.Reason = c.Why
		changes = append(changes, c)
	}
	return changes
}

// countsMoved returns the counts that a change moved, for better or worse.
func countsMoved(without, with figures, group settings.Group) (moves []jvmtext.Move) {
	counts := []*figure{youngGCs, oldGCs, copied, promoted}
	if group == settings.GroupTLAB {
		counts = []*figure{trips, waste}
	}
	for _, f := range counts {
		if a, b := without[f], with[f]; math.Abs(a-b) > max(a, b)/10 {
			moves = append(moves, f.move(a, b))
		}
	}
	return moves
}

// describe names a candidate by its changes.
func (s *search) describe(c *candidate) string {
	var words []string
	for _, info := range s.space.changes(c.settings) {
		words = append(words, info.Name+"="+cmp.Or(s.space.effective(c.settings, info), "derived"))
	}
	return cmp.Or(strings.Join(words, " "), "the start")
}
