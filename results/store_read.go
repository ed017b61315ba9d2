package results

import (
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
	collections := allowance[Collection]{what: "collections", budget: collectionBudget,
		list: func(t *Trial) *[]Collection { return &t.Collections }}
	pauses := allowance[Pause]{what: "pauses", budget: pauseBudget, list: func(t *Trial) *[]Pause { return &t.Pauses }}
	for _, path := range files {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		provisional := map[string]int{} // places in trials, by the plan's ID
		found, err := scan(file, path, func(r record) {
			id := r.identity()
			if i, rerun := provisional[id.id]; rerun && trials[i].Machine.CPU == id.cpu {
				delete(seen, record{trial: trials[i]}.identity())
				delete(provisional, id.id)
				trials[i] = Trial{}
			}
			if seen[id] {
				duplicates++
				return
			}
			seen[id] = true
			if id.id != "" && r.trial.Provisional() {
				provisional[id.id] = len(trials)
			}
			trials = append(trials, r.trial)
			collections.admit(trials)
			pauses.admit(trials)
		})
		file.Close()
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, found.warnings...)
	}
	trials = slices.DeleteFunc(trials, func(t Trial) bool { return t.Schema == 0 })
	if len(trials) == 0 {
		return nil, warnings, fmt.Errorf("no trials in %s: \"heaplab suite --out DIR\" records some",
			strings.Join(paths, ", "))
	}
	if duplicates > 0 {
		warnings = append(warnings, fmt.Sprintf("duplicate trials dropped: %d", duplicates))
	}
	return trials, slices.Concat(warnings, collections.warnings(), pauses.warnings()), nil
}

// identity is what duplicates share. The same planned trial with another configuration, on another
// processor or from another commit is a measurement of something else.
type identity struct {
	id, config, cpu, commit string
	line                    uint64
}

func (r record) identity() identity {
	if t := r.trial; t.Plan != nil && t.Plan.ID != "" {
		config, _ := json.Marshal(t.Config) // it was read from JSON
		return identity{id: t.Plan.ID, config: string(config), cpu: t.Machine.CPU, commit: t.Machine.Commit}
	}
	return identity{line: r.hash}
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
