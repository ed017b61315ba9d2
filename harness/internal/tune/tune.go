// Package tune is the one tuner. It searches a space of settings (space.go) for a goal (goal.go),
// by the evidence of a source: trials of a workload (trials.go), the replay of a log (replay.go), or
// runs of an application (application.go).
//
// One timing says little on a real machine, but counts of collections, bytes and refills repeat
// almost exactly. So a source gives each candidate's counts once, and turns them into time at fitted
// prices. The search moves one setting at a time, then several together, and then undoes every
// change that does not pay (search.go). Where settings can really be run, only the winner is timed,
// against the start (confirm.go).
//
// Every decision follows from the stored trials, their durations included, so a tuning that was cut
// short retraces its search and carries on where it stopped.
package tune

import (
	"time"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// Request is what to tune for, whatever the source.
type Request struct {
	Goal   string
	Limits Limits
	Budget time.Duration
	// MaxHeap is what the maximum heap may be raised to; 0 keeps it.
	MaxHeap int64
	// Pins name settings that keep their value. Ranges are NAME=LOW..HIGH.
	Pins, Ranges []string
	// JDK is the release that the advised flags must start; 0 leaves it to the source.
	JDK int
}

// Verdict is the kind of answer.
type Verdict string

// The verdicts.
const (
	DoChange      Verdict = "change"
	ChangeNothing Verdict = "change nothing"
	CannotDecide  Verdict = "cannot decide"
)

// Result is an answer with its grounds.
type Result struct {
	Verdict Verdict `json:"verdict"`
	Changed bool    `json:"changed"`
	Reason  string  `json:"reason"`
	// JVMFlags is the whole set for JDK: the start's if nothing changes, and empty if that is not known.
	JVMFlags  string          `json:"jvm_flags"`
	JDK       int             `json:"jdk,omitempty"`
	Collector string          `json:"collector,omitempty"`
	Workload  string          `json:"workload,omitempty"`
	Goal      string          `json:"goal"`
	Settings  settings.Values `json:"settings,omitempty"`
	Changes   []Change        `json:"changes,omitempty"`

	// Confirmations compare the best candidate with the start, whether or not it is advised.
	Confirmations []tuning.Confirmation `json:"confirmations,omitempty"`
	Trials        int                   `json:"trials,omitempty"`
	// SpentNs is the time in trials, those of an earlier run in the same folder included.
	SpentNs int64 `json:"spent_ns,omitempty"`

	tuning.Experiments

	// These come from a log.
	Before   *hotspot.Prediction `json:"before,omitempty"`
	After    *hotspot.Prediction `json:"after,omitempty"`
	Stresses []Stress            `json:"stresses,omitempty"`
	Findings []hotspot.Finding   `json:"findings,omitzero"`

	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	Page page.Page `json:"-"`
}

// conclude records a verdict, with the settings that it leaves the user with.
func (r *Result) conclude(verdict Verdict, reason string, s *search, winner *candidate) {
	r.Verdict, r.Changed, r.Reason = verdict, verdict == DoChange, sentence(reason)
	r.Collector, r.Goal, r.Settings = s.space.collector.Name, s.goal.name, s.space.start
	if r.Changed {
		r.Settings, r.Changes = winner.settings, s.explain(winner)
	}
}
