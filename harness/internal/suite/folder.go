package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

// unfinishedFile marks a default folder whose suite has not ended. It holds a digest of the plan.
const unfinishedFile = ".unfinished"

var (
	runsDir    = filepath.Join("results", "runs")
	notInNames = regexp.MustCompile(`[^\pL\pN_]+`)
)

// Folder is where a plan's trials go. It is locked until Close.
type Folder struct {
	Dir string

	store  *results.Store
	stored map[string]results.Status
	// foreign is set when trials there are from another processor or another commit.
	foreign  bool
	warnings []string
}

// OpenFolder locks the folder for a plan. Without a dir it takes the one under results/runs in
// which the same plan was interrupted, or else a new one.
func (p *Plan) OpenFolder(dir string) (*Folder, error) {
	var err error
	if dir == "" {
		ids := make([]string, len(p.entries))
		for i, e := range p.entries {
			ids[i] = p.trial(e, 0).ID
		}
		if dir, err = DefaultDir(p.Name, p.rounds, ids); err != nil {
			return nil, Refusal{fmt.Errorf("%w: choose a folder with --out", err)}
		}
	}
	f := &Folder{Dir: dir, stored: map[string]results.Status{}}
	here := harness.Machine()
	f.store, f.warnings, err = results.OpenStore(filepath.Join(dir, results.TrialsFile), func(t results.Trial) {
		if t.Plan != nil {
			f.stored[t.Plan.ID] = t.Status
		}
		f.foreign = f.foreign || t.Machine.CPU != here.CPU || t.Machine.Commit != here.Commit
	})
	if err != nil {
		return nil, Refusal{err}
	}
	return f, nil
}

// Finish marks a folder as complete, report and all, so that the same command starts afresh.
func Finish(dir string) { os.Remove(filepath.Join(dir, unfinishedFile)) }

// Close releases the folder.
func (f *Folder) Close() error { return f.store.Close() }

// notes say what the folder already holds.
func (f *Folder) notes(reused, planned int) (notes []string) {
	for _, warning := range f.warnings {
		notes = append(notes, "warning: "+warning)
	}
	if reused == planned {
		notes = append(notes, "Every trial is already there. To measure again, choose another folder with --out.")
	} else if reused > 0 {
		notes = append(notes, fmt.Sprintf("Resuming: %d of %d trials are already there.", reused, planned))
	}
	if others := len(f.stored) - reused; others > 0 {
		notes = append(notes, fmt.Sprintf("Trials in the folder that this command did not plan: %d. The report covers them too.", others))
	}
	if f.foreign {
		notes = append(notes, "warning: the folder has trials from another processor or another commit of heaplab")
	}
	return notes
}

// DefaultDir returns the folder in which work of this identity was interrupted, or makes a new one.
func DefaultDir(name string, identity ...any) (string, error) {
	here := harness.Machine()
	mark := digest(identity, here.CPU, here.Commit)
	markers, _ := filepath.Glob(filepath.Join(runsDir, "*", unfinishedFile))
	for _, marker := range markers {
		if text, _ := os.ReadFile(marker); string(text) == mark {
			return filepath.Dir(marker), nil
		}
	}
	dir, err := NewDir(name)
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, unfinishedFile), []byte(mark), 0o666)
}

// NewDir makes a folder under results/runs, named after something and the time.
func NewDir(name string) (string, error) {
	if err := os.MkdirAll(runsDir, 0o777); err != nil {
		return "", err
	}
	name = fmt.Sprintf("%.40s-%s", strings.Trim(notInNames.ReplaceAllString(name, "-"), "-"), time.Now().Format("20060102-150405"))
	stem := filepath.Join(runsDir, strings.TrimLeft(name, "-"))
	for dir, n := stem, 2; ; dir, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}
