package suite

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

// fileParam is the parameter by which a workload names a file that describes it.
const fileParam = "file"

// Runner runs trials one at a time, each in a fresh process, and keeps them in a folder. It reuses
// those that the folder already has, so whatever is built on it resumes.
type Runner struct {
	// Options apply to the trials run from now on. They are no part of a trial's identity.
	Options harness.Options

	store *results.Store
	known map[string]results.Trial
}

// Open locks a folder of results, which it creates if need be. The warnings are for the user.
func Open(dir string, opts harness.Options) (r *Runner, warnings []string, err error) {
	return openFile(filepath.Join(dir, results.TrialsFile), opts)
}

func openFile(path string, opts harness.Options) (r *Runner, warnings []string, err error) {
	r = &Runner{Options: opts, known: map[string]results.Trial{}}
	r.store, warnings, err = results.OpenStore(path, func(t results.Trial) {
		if t.Plan != nil {
			r.known[t.Plan.ID] = t
		}
	})
	if err != nil {
		return nil, nil, Refusal{err}
	}
	return r, warnings, nil
}

// Run returns the trial of a configuration in plan's suite, round and variant: from the folder if
// it is there, and otherwise by running and storing it. It fills in plan.ID and
// plan.ElapsedNs. Errors are as for Execute.
func (r *Runner) Run(ctx context.Context, cfg results.Config, plan results.Plan) (t results.Trial, reused bool, err error) {
	if cfg, err = harness.Check(cfg, r.Options); err != nil {
		return t, false, Refusal{err}
	}
	plan.ID = trialID(configKey(cfg, r.Options), plan)
	if t, reused = r.known[plan.ID]; reused {
		return t, true, nil
	}
	began := time.Now()
	if t, err = Execute(ctx, cfg, r.Options); err != nil {
		return t, false, err
	}
	plan.ElapsedNs = int64(time.Since(began))
	t.Plan = &plan
	if err := save(r.store, t); err != nil {
		return t, false, err
	}
	r.known[plan.ID] = t
	return t, false, nil
}

// Close releases the folder.
func (r *Runner) Close() error { return r.store.Close() }

func save(store *results.Store, t results.Trial) error {
	if err := store.Append(t); err != nil {
		return fmt.Errorf("cannot store a trial: %w\nThe finished trials are intact, and the same command resumes", err)
	}
	return nil
}

// configKey identifies what a canonical configuration measures. A workload's file counts by its
// contents, so that editing it gives new trials and moving it does not.
func configKey(cfg results.Config, opts harness.Options) string {
	if contents, err := os.ReadFile(cfg.Params[fileParam]); err == nil {
		cfg.Params = maps.Clone(cfg.Params)
		cfg.Params[fileParam] = digest(contents)
	}
	if cfg.Engine == results.EngineHotSpot {
		return digest(cfg, opts.Java)
	}
	return digest(cfg)
}

func trialID(configKey string, plan results.Plan) string {
	return digest(configKey, plan.Suite, plan.Round, plan.Variant, plan.HeapFactor)
}

// digest is the same for equal values on every machine.
func digest(values ...any) string {
	text, _ := json.Marshal(values) // plain data with finite numbers
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:10])
}
