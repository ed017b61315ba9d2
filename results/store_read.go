package results

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Read returns the trials stored in files and folders. A folder stands for every trials.jsonl
// below it, so the shards of a suite merge. Damaged lines and duplicates are dropped, with a
// warning; a newer schema, or finding no trial at all, is an error. When there are very many
// collections or pauses in all, the longest timelines are truncated, with a warning. Of a trial that
// timed out and was run again, the later record counts.
func Read(paths ...string) (trials []Trial, warnings []string, err error) {
	files, err := trialFiles(paths)
	if err != nil {
		return nil, nil, err
	}
	seen, duplicates := map[identity]bool{}, 0
	timelines := allowance{budget: timelineBudget}
	for _, path := range files {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		provisional := map[string]int{} // places in trials, by the plan's ID
		_, damage, err := scan(file, path, func(t Trial, line []byte) {
			id := identify(&t, line)
			if i, rerun := provisional[id.id]; rerun && trials[i].Machine.CPU == id.cpu {
				delete(seen, identify(&trials[i], nil))
				delete(provisional, id.id)
				trials[i] = Trial{}
			}
			if seen[id] {
				duplicates++
				return
			}
			seen[id] = true
			if id.id != "" && t.Provisional() {
				provisional[id.id] = len(trials)
			}
			trials = append(trials, t)
			timelines.admit(trials)
		})
		file.Close()
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, damage...)
	}
	trials = slices.DeleteFunc(trials, func(t Trial) bool { return t.Schema == 0 })
	if len(trials) == 0 {
		return nil, warnings, fmt.Errorf("no trials in %s: \"heaplab suite --out DIR\" records some",
			strings.Join(paths, ", "))
	}
	if duplicates > 0 {
		warnings = append(warnings, fmt.Sprintf("duplicate trials dropped: %d", duplicates))
	}
	if n := timelines.longest; n > 0 {
		warnings = append(warnings, fmt.Sprintf("to save memory, at most the first %d collections and %d pauses of "+
			"each trial were read: sums and percentiles still cover them all", n, pausesPerCollection*n))
	}
	return trials, warnings, nil
}

// identity is what duplicates share. The same planned trial with another configuration, on another
// processor or from another commit is a measurement of something else.
type identity struct {
	id, config, cpu, commit string
	line                    [sha256.Size]byte
}

func identify(t *Trial, line []byte) identity {
	if t.Plan != nil && t.Plan.ID != "" {
		config, _ := json.Marshal(t.Config) // it was read from JSON
		return identity{id: t.Plan.ID, config: string(config), cpu: t.Machine.CPU, commit: t.Machine.Commit}
	}
	return identity{line: sha256.Sum256(line)}
}

func trialFiles(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%w: give a %s, or a folder that holds one", err, TrialsFile)
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == TrialsFile {
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return files, nil
}

// Timelines are nearly all of a record. Read holds so many collections over all its trials, about
// 350 MB, with ten pauses counted as one. It never cuts a trial's list below leastKept.
const timelineBudget, pausesPerCollection, leastKept = 400_000, 10, 16

// allowance keeps timelines within a budget, by cutting the longest first.
type allowance struct {
	budget, held int
	longest      int // the collections that a trial may hold; 0 until one has been cut
}

// admit counts the last of the trials, and cuts timelines if they are then over the budget.
func (a *allowance) admit(trials []Trial) {
	a.cut(trials[len(trials)-1:])
	for a.held > a.budget && a.longest != leastKept {
		a.longest, a.held = max(leastKept, cmp.Or(a.longest, a.budget)*3/4), 0
		a.cut(trials)
	}
}

func (a *allowance) cut(trials []Trial) {
	for i := range trials {
		t, most := &trials[i], cmp.Or(a.longest, maxLineBytes)
		if len(t.Collections) > most || len(t.Pauses) > pausesPerCollection*most {
			t.Collections = slices.Clone(t.Collections[:min(len(t.Collections), most)])
			t.Pauses, t.Truncated = slices.Clone(t.Pauses[:min(len(t.Pauses), pausesPerCollection*most)]), true
		}
		a.held += len(t.Collections) + len(t.Pauses)/pausesPerCollection
	}
}
