package suite

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/heaplab/heaplab/results"
)

// probesFile holds the trials that were run only to find heaps. Reports leave it out.
const probesFile = "probes.jsonl"

// Observer follows a suite. It is called only between trials, so it cannot disturb one.
type Observer interface {
	// Note tells the user something that should stay on the screen.
	Note(text string)
	// Start gives the number of trials that are still to run.
	Start(trials int)
	// Running names what is about to run.
	Running(what string)
	// Finished follows each trial.
	Finished()
}

// Outcome counts the trials of a plan.
type Outcome struct {
	Ran, Reused int
	// Failed counts those of either kind whose status is not OK.
	Failed int
}

// Run runs the trials that the folder lacks. A trial that fails is a result, and the suite goes on.
func (p *Plan) Run(ctx context.Context, f *Folder, observer Observer) (Outcome, error) {
	var outcome Outcome
	for _, plan := range p.trials() {
		if status, stored := f.stored[plan.ID]; stored {
			outcome.Reused++
			outcome.count(status)
		}
	}
	for _, note := range f.notes(outcome.Reused, p.Trials()) {
		observer.Note(note)
	}
	z := &sizer{options: p.Options, observer: observer}
	z.options.Timeout = p.timeout()
	if slices.ContainsFunc(p.entries, func(e *entry) bool { return e.sized || e.search != nil }) {
		var err error
		if z.probes, _, err = openFile(filepath.Join(f.Dir, probesFile), z.options); err != nil {
			return outcome, err
		}
		defer z.probes.Close()
	}
	clock := readTicks()
	observer.Start(p.Trials() - outcome.Reused)
	for e, plan := range p.trials() {
		if _, stored := f.stored[plan.ID]; stored {
			continue
		}
		if err := z.prepare(ctx, e); err != nil {
			return outcome, err
		}
		observer.Running(describe(e.config))
		t, err := p.runEntry(ctx, e)
		if err != nil {
			return outcome, err
		}
		if t.Plan = &plan; clock.busyUntil(readTicks()) {
			t.Warnings = append(t.Warnings, busyWarning)
		}
		if err := save(f.store, t); err != nil {
			return outcome, err
		}
		outcome.Ran++
		outcome.count(t.Status)
		observer.Finished()
	}
	return outcome, nil
}

func (o *Outcome) count(status results.Status) {
	if status != results.OK {
		o.Failed++
	}
}

func (p *Plan) runEntry(ctx context.Context, e *entry) (results.Trial, error) {
	if e.failure != nil {
		return *e.failure, ctx.Err()
	}
	t, err := Execute(ctx, e.config, p.Options)
	if e.warning != "" {
		t.Warnings = append(t.Warnings, e.warning)
	}
	return t, err
}

func (p *Plan) timeout() time.Duration { return cmp.Or(p.Options.Timeout, DefaultTimeout) }
