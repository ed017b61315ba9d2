package tune

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// Folder is where a tuning keeps its trials and its logs.
type Folder struct {
	Dir   string
	Store *runner.Runner
	Files output.Writer
	// Series is a part of each trial's ID. A tuning that was cut short keeps its own, and so finds its trials
	// again. Any other has a new one, and runs everything afresh.
	Series string
}

// seriesFile holds the series of an unfinished tuning.
const seriesFile = ".tuning"

// OpenFolder starts or resumes a tuning in a folder whose trials store has locked.
func OpenFolder(dir string, store *runner.Runner, files output.Writer) (Folder, error) {
	files.Folder = dir
	f, path := Folder{Dir: dir, Store: store, Files: files}, filepath.Join(dir, seriesFile)
	if series, _ := os.ReadFile(path); len(series) > 0 {
		f.Series = string(series)
		return f, nil
	}
	f.Series = rand.Text()
	return f, os.WriteFile(path, []byte(f.Series), 0o600)
}

// Finish marks the tuning as complete.
func (f Folder) Finish() {
	os.Remove(filepath.Join(f.Dir, seriesFile))
	runner.Finish(f.Dir)
}

// clock runs trials and charges them to the budget, stored ones at the time that they once took.
type clock struct {
	// available is the part of the budget that is for trials.
	available, spent time.Duration
	// stored counts those of the trials that were not made now.
	trials, stored int
	// err is why no more trials can run, unless that is the budget.
	err error

	caller, ctx context.Context
	stop        context.CancelFunc
	folder      Folder
	observer    runner.Observer
}

func newClock(ctx context.Context, folder Folder, budget time.Duration, observer runner.Observer) *clock {
	limit := budget - min(budget/5, time.Second) // the rest is for drawing the report
	c := &clock{available: limit - limit/30, caller: ctx, folder: folder, observer: observer}
	c.ctx, c.stop = context.WithTimeout(ctx, limit) // in case a trial takes far longer than expected
	return c
}

// left allows for the time that went into other things than trials.
func (c *clock) left() time.Duration {
	deadline, _ := c.ctx.Deadline()
	return min(c.available-c.spent, time.Until(deadline))
}

// run returns a job's trial in a stage and round, or false if the budget or an error ended it.
func (c *clock) run(job runner.Job, stage string, round int) (results.Trial, bool) {
	if c.err != nil {
		return results.Trial{}, false
	}
	c.observer.Show(runner.Progress{Doing: stage, Share: c.spent.Seconds() / c.available.Seconds()})
	job.Plan = results.Plan{Suite: "tune", Variant: stage, Round: round}
	job.Plan.ID = runner.Digest(c.folder.Series, job.Config, job.Plan)
	held := c.folder.Store.Holds(job.Plan.ID)
	trial, err := c.folder.Store.Run(c.ctx, job)
	switch {
	case err == nil:
		c.spent += elapsed(trial)
		c.trials++
		if held {
			if c.stored++; c.stored == 1 {
				c.observer.Note(tuning.Resuming)
			}
		}
	case c.caller.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		c.spent = max(c.spent, c.available)
	default:
		c.err = err
	}
	return trial, err == nil
}

// record gives a result the time spent, and says if some trials are not new.
func (c *clock) record(r *Result) {
	r.SpentNs, r.Stored = int64(c.spent), c.stored
	if c.stored > 0 {
		r.Notes = append(r.Notes, tuning.Resumed(c.stored, c.trials))
	}
}

// elapsed is what a trial is charged. That of a program's first run is made before it is stored.
func elapsed(t results.Trial) time.Duration { return time.Duration(max(t.Plan.ElapsedNs, t.WallNs)) }
