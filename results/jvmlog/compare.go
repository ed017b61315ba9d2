package jvmlog

import (
	"slices"

	"github.com/heaplab/heaplab/internal/cost"
)

// Obstacle is why two logs do not show whether collection got cheaper.
type Obstacle string

// The obstacles.
const (
	NoCollection Obstacle = "no_collection"
	LessDetail   Obstacle = "less_detail"
	Excerpt      Obstacle = "excerpt"
)

// Comparison is two logs, and their costs as far as both record them.
type Comparison struct {
	Before *Log `json:"before"`
	After  *Log `json:"after"`
	// Inconclusive is "" if the costs can be compared.
	Inconclusive Obstacle `json:"inconclusive,omitempty"`

	// Shared is what both logs record, and Costs are their accounts cut down to that.
	Shared Coverage        `json:"-"`
	Costs  [2]cost.Account `json:"-"`
}

// Compare cuts the accounts of two logs down to what both record.
func Compare(before, after *Log) Comparison {
	a, b := before.Source.Shows, after.Source.Shows
	c := Comparison{Before: before, After: after}
	c.Shared = Coverage{a.Pauses && b.Pauses, a.Safepoints && b.Safepoints, a.Stalls && b.Stalls}
	c.Costs = [2]cost.Account{before.within(c.Shared), after.within(c.Shared)}
	// Stalls that only one log can show may be all the cost that there is.
	unseen := cost.Account{SpanNs: max(before.SpanNs, after.SpanNs), StalledNs: before.Cost.StalledNs + after.Cost.StalledNs}
	switch {
	case !before.Collects() || !after.Collects():
		c.Inconclusive = NoCollection
	case a.Pauses != b.Pauses, a.Stalls != b.Stalls && unseen.Matters():
		c.Inconclusive = LessDetail
	case before.isExcerpt() || after.isExcerpt():
		c.Inconclusive = Excerpt
	}
	return c
}

func (l *Log) isExcerpt() bool { return l.Source.Timed && l.Cost.SpanNs == 0 }

func (l *Log) within(shown Coverage) cost.Account {
	a := l.Cost
	if !shown.Safepoints {
		a.StoppedNs = l.GC.PauseTotalNs
	}
	if !shown.Pauses {
		a.StoppedNs = 0
	}
	if !shown.Stalls {
		a.StalledNs = 0
	}
	return a
}

// Checked reports whether a log has the data to show a finding.
func (l *Log) Checked(name string) bool {
	return l.Collects() && !slices.ContainsFunc(l.Unchecked, func(u Unchecked) bool { return u.Name == name })
}
