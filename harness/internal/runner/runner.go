// Package runner runs trials one at a time, each in a fresh process, and stores each as it ends. It
// reuses the trials that a folder already has, so whatever is built on it resumes.
package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/results"
)

// Observer follows a series of trials. It is called only between them, so it cannot disturb one.
type Observer interface {
	// Note tells the user something that should stay on the screen.
	Note(text string)
	// Show replaces the progress that was shown before.
	Show(Progress)
}

// Progress is how far a series of trials has come.
type Progress struct {
	Doing string        // what is about to run
	Share float64       // of the whole, from 0 to 1
	Left  time.Duration // 0 while it is not known
}

// Runner keeps trials in one file, which it locks until Close.
type Runner struct {
	// Warnings say what was found in the file.
	Warnings []string

	options harness.Options
	store   *results.Store
	known   map[string]results.Trial
	keep    func(results.Trial) results.Trial
	load    load
}

// Job is a trial to run.
type Job struct {
	Config results.Config
	// Plan tells apart the trials of one configuration. An empty ID is derived from the two.
	Plan results.Plan
	// Timeout, unless it is 0 or longer, replaces that of the options.
	Timeout time.Duration
	// Measure, if it is set, makes the trial in place of Execute. Config is then not checked.
	Measure func(context.Context) (results.Trial, error)
}

// Open locks the trials of a folder, which it creates if need be.
func Open(dir string, opts harness.Options) (*Runner, error) {
	return OpenFile(filepath.Join(dir, results.TrialsFile), opts, func(t results.Trial) results.Trial { return t })
}

// OpenFile is Open for any file. Of each stored trial it remembers only what keep returns.
func OpenFile(path string, opts harness.Options, keep func(results.Trial) results.Trial) (*Runner, error) {
	r := &Runner{options: opts, known: map[string]results.Trial{}, keep: keep, load: readLoad(procfs.DefaultMountPoint)}
	here, foreign := harness.Machine(), false
	var err error
	r.store, r.Warnings, err = results.OpenStore(path, func(t results.Trial) {
		r.remember(t)
		foreign = foreign || t.Machine.CPU != here.CPU || t.Machine.Commit != here.Commit
	})
	if err != nil {
		return nil, Refusal{err}
	}
	if foreign {
		r.Warnings = append(r.Warnings, "the folder has trials from another processor or another commit of heaplab")
	}
	return r, nil
}

func (r *Runner) remember(t results.Trial) {
	if t.Plan != nil {
		r.known[t.Plan.ID] = r.keep(t)
	}
}

// Stored returns the trial that has an ID, unless Run would run it again: one that was skipped, or
// that timed out under a shorter limit than the options give.
func (r *Runner) Stored(id string) (results.Trial, bool) {
	return r.storedUnder(id, Timeout(r.options))
}

func (r *Runner) storedUnder(id string, limit time.Duration) (results.Trial, bool) {
	t, stored := r.known[id]
	if stored && t.Provisional() {
		stored = !t.Plan.Skipped && cmp.Or(t.Plan.TimeoutNs, t.Plan.ElapsedNs) >= int64(limit)
	}
	return t, stored
}

// Holds reports whether the file has any record of a trial.
func (r *Runner) Holds(id string) bool {
	_, held := r.known[id]
	return held
}

// Count returns the number of planned trials that are stored.
func (r *Runner) Count() (n int) {
	for _, t := range r.known {
		if !t.Plan.Reference {
			n++
		}
	}
	return n
}

// Run returns a job's trial: the stored one, or else a new one, which it stores. Plan.ElapsedNs is
// how long the trial took when it ran. Errors are as for Execute.
func (r *Runner) Run(ctx context.Context, job Job) (results.Trial, error) {
	opts := r.options
	if job.Timeout != 0 && job.Timeout < Timeout(opts) {
		opts.Timeout = job.Timeout
	}
	if job.Measure == nil {
		var err error
		job.Config, err = harness.Check(job.Config, opts)
		if err != nil {
			return results.Trial{}, Refusal{err}
		}
		job.Measure = func(ctx context.Context) (results.Trial, error) { return Execute(ctx, job.Config, opts) }
	}
	if job.Plan.ID == "" {
		job.Plan.ID = TrialID(ConfigKey(job.Config, r.options), job.Plan)
	}
	if t, stored := r.storedUnder(job.Plan.ID, Timeout(opts)); stored {
		return t, nil
	}
	began := time.Now()
	t, err := job.Measure(ctx)
	if err != nil {
		return t, err
	}
	job.Plan.ElapsedNs = int64(time.Since(began))
	if t.Status == results.Timeout {
		job.Plan.TimeoutNs = int64(Timeout(opts))
	}
	t.Plan = &job.Plan
	if r.load.busyUntil(readLoad(procfs.DefaultMountPoint)) {
		t.Warnings = append(t.Warnings, results.BusyWarning)
	}
	if err := r.store.Append(t); err != nil {
		return t, fmt.Errorf("cannot store a trial: %w\nThe finished trials are intact, and the same command resumes",
			err)
	}
	r.remember(t)
	return t, nil
}

// Close releases the file.
func (r *Runner) Close() error { return r.store.Close() }

// workloadInput is the key of Config.Inputs for a workload that is itself a file.
const workloadInput = "workload"

// ConfigKey identifies what a checked configuration measures. A workload's file counts by its
// contents, so that editing it gives new trials and moving it does not. Stored folders resume by
// these keys, so the key of a configuration must never change.
func ConfigKey(cfg results.Config, opts harness.Options) string {
	params := maps.Clone(cfg.Params)
	for name, digest := range cfg.Inputs {
		if name == workloadInput {
			cfg.Workload = digest
			continue
		}
		contents, _ := os.ReadFile(params[name]) // checking has just read it
		params[name] = Digest(contents)
	}
	cfg.Params, cfg.Inputs = params, nil
	if engine.FactsOf(cfg.Engine).JVM {
		return Digest(cfg, opts.Java)
	}
	return Digest(cfg)
}

// TrialID identifies one trial of a configuration.
func TrialID(configKey string, plan results.Plan) string {
	return Digest(configKey, plan.Suite, plan.Round, plan.Variant, plan.HeapFactor)
}

// Digest is the same for equal values on every machine.
func Digest(values ...any) string {
	text, _ := json.Marshal(values) // plain data with finite numbers
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:10])
}
