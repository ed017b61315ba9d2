package suite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/results"
)

// probesFile holds the trials that were run only to find heaps. Reports leave it out.
const probesFile = "probes.jsonl"

// Folder is where a plan's trials go. It is locked until Close.
type Folder struct {
	Dir string
	*runner.Runner
}

// Outcome counts the trials of a plan.
type Outcome struct {
	Ran, Reused int
	// Failed counts those of either kind whose status is not OK.
	Failed int
	// Crash is the cause of the first crash, if there was one.
	Crash string
	// ChecksumsDiffer is set if two trials of the same work computed different things.
	ChecksumsDiffer bool
}

// OpenFolder locks the folder for a plan. Without a dir it takes the one under results/runs in
// which the same plan was interrupted, or else a new one.
func (p *Plan) OpenFolder(dir string) (f Folder, err error) {
	if dir == "" {
		ids := make([]string, len(p.entries))
		for i, e := range p.entries {
			ids[i] = p.trial(p.withFixedHeap(e), 0).ID
		}
		dir, err = runner.DefaultDir(p.Name, p.rounds, ids)
		if err != nil {
			return f, err
		}
	}
	f.Dir = dir
	f.Runner, err = runner.OpenFile(filepath.Join(dir, results.TrialsFile), p.Options, outline)
	if err == nil {
		p.resumeFixedHeaps(f)
	}
	return f, err
}

// outline is what a suite needs of a stored trial. A million whole ones would not fit in memory.
func outline(t results.Trial) results.Trial {
	return results.Trial{Status: t.Status, Error: t.Error, Plan: t.Plan, Checksum: t.Checksum,
		WallNs: t.WallNs, AllocatedBytes: t.AllocatedBytes}
}

// Run runs the trials that the folder lacks. A trial that fails is a result, and the suite goes on.
func (p *Plan) Run(ctx context.Context, f Folder, observer runner.Observer) (outcome Outcome, err error) {
	pace, held, due := newPace(), 0, map[*entry]bool{}
	for e, plan := range p.trials() {
		t, stored := f.Stored(plan.ID)
		pace.plan(e)
		due[e] = due[e] || !stored
		if f.Holds(plan.ID) {
			held++
		}
		if stored {
			outcome.Reused++
			outcome.count(t)
			pace.finish(e, time.Duration(t.Plan.ElapsedNs))
		}
	}
	for _, note := range f.notes(held, outcome.Reused, p.Trials()) {
		observer.Note(note)
	}
	show := func(doing string) { observer.Show(pace.progress(doing)) }
	toRun := slices.DeleteFunc(slices.Clone(p.entries), func(e *entry) bool { return !due[e] })
	if err := p.checkWorkloads(ctx, toRun, show); err != nil {
		return outcome, err
	}
	z := &sizer{options: p.Options, note: observer.Note, show: show}
	if slices.ContainsFunc(p.entries, func(e *entry) bool { return e.sized || e.search != nil }) {
		z.probes, err = runner.OpenFile(filepath.Join(f.Dir, probesFile), p.Options, outline)
		if err != nil {
			return outcome, err
		}
		defer z.probes.Close()
	}
	for e, plan := range p.trials() {
		if _, stored := f.Stored(plan.ID); stored {
			continue
		}
		if err := z.prepare(ctx, e); err != nil {
			return outcome, err
		}
		show(describe(e.config))
		plan.MinHeapBytes, plan.Skipped = e.minHeap, e.skipped
		measure := func(ctx context.Context) (results.Trial, error) { return p.measure(ctx, e) }
		t, err := f.Runner.Run(ctx, runner.Job{Plan: plan, Measure: measure})
		if err != nil {
			return outcome, err
		}
		outcome.Ran++
		outcome.count(t)
		pace.finish(e, time.Duration(t.Plan.ElapsedNs))
	}
	outcome.ChecksumsDiffer, err = p.settleDoubts(ctx, f, observer)
	return outcome, err
}

func (o *Outcome) count(t results.Trial) {
	if t.Status != results.OK {
		o.Failed++
	}
	if t.Status == results.Crash && o.Crash == "" {
		o.Crash, _, _ = strings.Cut(cmp.Or(t.Error, "no cause is recorded"), "\n")
	}
}

func (p *Plan) measure(ctx context.Context, e *entry) (results.Trial, error) {
	if e.failure != nil {
		return *e.failure, ctx.Err()
	}
	t, err := runner.Execute(ctx, e.config, p.Options)
	if e.warning != "" {
		t.Warnings = append(t.Warnings, e.warning)
	}
	return t, err
}

// notes say what the folder already holds.
func (f Folder) notes(held, reused, planned int) (notes []string) {
	for _, warning := range f.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	if reused == planned {
		notes = append(notes, "Every trial is already there. To measure again, choose another folder with --out.")
	} else if reused > 0 {
		notes = append(notes, fmt.Sprintf("Resuming: %d of %d trials are already there.", reused, planned))
	}
	if held > reused {
		notes = append(notes, fmt.Sprintf("Trials to run again, since they were skipped or had less time: %d.", held-reused))
	}
	if others := f.Count() - held; others > 0 {
		const note = "Trials in the folder that this command did not plan: %d. The report covers them too."
		notes = append(notes, fmt.Sprintf(note, others))
	}
	return notes
}
