// Package tune searches the TLAB and generation settings of a workload within a time budget.
//
// One timing says little on a real machine, but a trial's counts (collections, bytes copied and
// promoted, TLAB refills) repeat almost exactly. So each candidate gets one trial, and is judged by
// its counts at prices fitted to all the trials so far (prices.go). The search moves one setting at
// a time, then undoes every change that does not pay (search.go). Only the winner is timed, against
// the start, on fresh trials (confirm.go).
//
// Every decision follows from the stored trials, their durations included, so running again in the
// same folder retraces the search and carries on where it stopped.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/suite"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Request is what to tune, and for what.
type Request struct {
	// Start is the configuration to improve. The search always runs on heaplab; the hotspot engine
	// asks for confirmation on a real JVM too.
	Start results.Config
	// Unmodelled are the user's other JVM flags, which the advice keeps.
	Unmodelled []string
	Goal       Goal
	Limits     Limits
	Budget     time.Duration
	// Pins name settings that keep their value. Ranges are NAME=LOW..HIGH.
	Pins, Ranges []string
	// JDK is the release that the advised flags must start. By default it is that of the hotspot
	// engine, or a usual one for the collector.
	JDK int
}

// Tuner is a checked Request.
type Tuner struct {
	Request
	options harness.Options
	space   *space
}

// Result is what a search found.
type Result struct {
	// Changed is false for "change nothing", and Reason then says why.
	Changed bool   `json:"changed"`
	Reason  string `json:"reason,omitempty"`
	// JVMFlags is the whole advised set, for JDK.
	JVMFlags  string          `json:"jvm_flags"`
	JDK       int             `json:"jdk"`
	Collector string          `json:"collector"`
	Workload  string          `json:"workload"`
	Goal      Goal            `json:"goal"`
	Settings  settings.Values `json:"settings"`
	Changes   []Change        `json:"changes,omitempty"`
	// Confirmations compare the best candidate with the start, whether or not it is advised.
	Confirmations []Confirmation `json:"confirmations,omitempty"`
	Trials        int            `json:"trials"`
	// SpentNs is the time in trials, those of an earlier run in the same folder included.
	SpentNs  int64    `json:"spent_ns"`
	Warnings []string `json:"warnings,omitempty"`

	search *search
	winner *candidate // the start, if nothing beat it
}

// New checks a request. Its errors are the user's to fix.
func New(r Request, options harness.Options) (*Tuner, error) {
	var err error
	if r.Start.Engine == results.EngineGo {
		return nil, errors.New("the go engine has no settings to tune: use heaplab or hotspot")
	}
	if r.Start, err = harness.Check(r.Start, options); err != nil {
		return nil, err
	}
	collector, err := collectors.Find(r.Start.Collector)
	if err != nil {
		return nil, err
	}
	switch {
	case !collector.Obeys(settings.GroupGenerations):
		return nil, fmt.Errorf("%s has no generations to tune: choose one that has, such as serial", collector.Name)
	case settings.Verify.In(r.Start.Settings) || settings.GCEvery.In(r.Start.Settings) != 0:
		return nil, errors.New("verify and gc-every distort what is tuned: leave them out")
	case r.Budget <= 0:
		return nil, fmt.Errorf("the budget is %v: give a time, such as 60s", r.Budget)
	}
	if r.Limits, err = r.Limits.orDefaults(r.Goal); err != nil {
		return nil, err
	}
	if r.Start.Engine == results.EngineHotSpot && r.JDK == 0 {
		jdk, err := hotspot.FindJDK(options.Java, collector.Name)
		if err != nil {
			return nil, err
		}
		r.JDK = jdk.Release
	}
	r.JDK = cmp.Or(r.JDK, hotspot.ReleaseFor(collector.Name))
	r.Start.Settings = settings.Values{settings.Heap.Name: settings.Heap.Default}.With(r.Start.Settings)
	t := &Tuner{Request: r, options: options}
	if _, _, err := t.jvmFlags(r.Start.Settings); err != nil {
		return nil, err
	}
	t.space, err = newSpace(collector, r.Start.Settings, r.Pins, r.Ranges)
	return t, err
}

// jvmFlags writes settings for the JDK. It leaves out the allocator, in which HotSpot has no
// choice, and a collector that HotSpot never had.
func (t *Tuner) jvmFlags(v settings.Values) (flags, dropped []string, err error) {
	v = v.With(nil)
	delete(v, settings.Allocator.Name)
	options := hotspot.Flags{Settings: v, Unmodelled: t.Unmodelled}
	if t.hasNamesake() {
		options.Collector = t.Start.Collector
	}
	return options.Flags(t.JDK)
}

func (t *Tuner) hasNamesake() bool {
	_, err := hotspot.CollectorFlags(t.Start.Collector, hotspot.ReleaseFor(t.Start.Collector))
	return err == nil
}

// config returns the trial of some settings on an engine.
func (t *Tuner) config(engine results.Engine, v settings.Values) results.Config {
	cfg := t.Start
	cfg.Engine, cfg.Settings = engine, v
	if engine != results.EngineHotSpot {
		cfg.JVMFlags = nil
	}
	return cfg
}

// Run searches and confirms, keeping its trials with runner. It calls progress before each trial.
func (t *Tuner) Run(ctx context.Context, runner *suite.Runner, progress func(spent time.Duration, doing string)) (*Result, error) {
	c := newClock(ctx, runner, t.Budget, progress)
	defer c.stop()
	s := &search{Tuner: t, clock: c, aim: t.Limits, known: map[string]*candidate{}}
	if err := s.begin(); err != nil {
		return nil, err
	}
	r := &Result{JDK: t.JDK, Collector: t.Start.Collector, Workload: t.Start.Workload, Goal: t.Goal, search: s}
	r.winner, r.Confirmations, r.Reason = s.decide()
	if c.err != nil {
		return nil, c.err
	}
	r.Changed, r.Settings = r.Reason == "", s.start.settings
	if r.Changed {
		r.Settings, r.Changes = r.winner.settings, s.explain(r.winner)
	}
	flags, dropped, err := t.jvmFlags(r.Settings)
	if len(dropped) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("left out of the flags for JDK %d: %s", t.JDK, hotspot.JoinFlags(dropped)))
	}
	if !t.hasNamesake() {
		r.Warnings = append(r.Warnings, fmt.Sprintf("HotSpot has no %s collector, so the JVM flags only spell the settings", t.Start.Collector))
	}
	if r.Changed {
		r.Warnings = append(r.Warnings, tooShort(r.winner.trial)...)
	}
	if s.cut {
		r.Warnings = append(r.Warnings, "the budget cut the search or its maps short: a larger --budget with the same --out carries on")
	}
	r.Warnings = slices.Concat(r.Warnings, s.start.trial.Warnings)
	r.JVMFlags, r.Trials, r.SpentNs = hotspot.JoinFlags(flags), c.trials, int64(c.spent)
	return r, err
}

// tooShort warns when a trial may have ended before its survivors were old enough to be promoted.
func tooShort(advised results.Trial) []string {
	const enough = 10
	if gc := advised.GC; gc != nil && gc.Young != nil && *gc.Young < enough {
		return []string{fmt.Sprintf("with the advice a trial has too few young collections (%d of %d) to show what a long run promotes: check with --param ops=N, %d times as large",
			*gc.Young, enough, enough/max(1, *gc.Young)+1)}
	}
	return nil
}
