package results

import (
	"fmt"
	"slices"
	"unique"
)

// Timelines are nearly all of a record. Read holds this much of them over all its trials, about
// 250 MB, but never cuts a list below leastKept.
const (
	collectionBudget = 300_000
	pauseBudget      = 1_000_000
	leastKept        = 16
)

// compact gives back the spare room that decoding leaves, and shares the names that repeat.
func (t *Timeline) compact() {
	t.Pauses, t.Collections = slices.Clone(t.Pauses), slices.Clone(t.Collections)
	for i := range t.Pauses {
		share(&t.Pauses[i].Kind)
	}
	for i := range t.Collections {
		c := &t.Collections[i]
		share(&c.Kind)
		share(&c.Cause)
		c.Phases = slices.Clone(c.Phases)
		for j := range c.Phases {
			share(&c.Phases[j].Name)
		}
	}
}

func share[S ~string](s *S) { *s = unique.Make(*s).Value() }

// allowance keeps one list of every timeline within a budget, by cutting the longest lists first.
type allowance[T any] struct {
	what   string
	list   func(*Trial) *[]T
	budget int

	held    int
	longest int // what a list may hold; 0 until one has been cut
}

// admit counts the last of the trials, and cuts lists if they are then over the budget.
func (a *allowance[T]) admit(trials []Trial) {
	a.cut(trials[len(trials)-1:])
	for a.held > a.budget && a.longest != leastKept {
		longest := 0
		for i := range trials {
			longest = max(longest, len(*a.list(&trials[i])))
		}
		a.longest, a.held = max(leastKept, longest*3/4), 0
		a.cut(trials)
	}
}

func (a *allowance[T]) cut(trials []Trial) {
	for i := range trials {
		list := a.list(&trials[i])
		if a.longest > 0 && len(*list) > a.longest {
			*list, trials[i].Truncated = slices.Clone((*list)[:a.longest]), true
		}
		a.held += len(*list)
	}
}

func (a *allowance[T]) warnings() []string {
	if a.longest == 0 {
		return nil
	}
	return []string{fmt.Sprintf("to save memory, at most the first %d %s of each trial were read: sums and "+
		"percentiles still cover them all", a.longest, a.what)}
}
