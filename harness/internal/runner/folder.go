package runner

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
)

// unfinishedFile marks a default folder whose work has not ended. It holds a digest of that work.
const unfinishedFile = ".unfinished"

var (
	runsDir    = filepath.Join("results", "runs")
	notInNames = regexp.MustCompile(`[^\pL\pN_]+`)
)

// Finish marks a folder as complete, report and all, so that the same command starts afresh.
func Finish(dir string) { os.Remove(filepath.Join(dir, unfinishedFile)) }

// DefaultDir returns the folder in which work of this identity was interrupted, or makes a new one.
func DefaultDir(name string, identity ...any) (string, error) {
	here := harness.Machine()
	mark := Digest(identity, here.CPU, here.Commit)
	markers, _ := filepath.Glob(filepath.Join(runsDir, "*", unfinishedFile))
	for _, marker := range markers {
		if text, _ := os.ReadFile(marker); string(text) == mark {
			return filepath.Dir(marker), nil
		}
	}
	dir, err := NewDir(name)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, unfinishedFile), []byte(mark), 0o666)
	}
	if err != nil {
		return "", Refusal{fmt.Errorf("%w: choose a folder with --out", err)}
	}
	return dir, nil
}

// NewDir makes a folder under results/runs, named after something and the time.
func NewDir(name string) (string, error) {
	if err := os.MkdirAll(runsDir, 0o777); err != nil {
		return "", err
	}
	name = strings.Trim(notInNames.ReplaceAllString(name, "-"), "-")
	name = fmt.Sprintf("%.40s-%s", name, time.Now().Format("20060102-150405"))
	stem := filepath.Join(runsDir, strings.TrimLeft(name, "-"))
	for dir, n := stem, 2; ; dir, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}
