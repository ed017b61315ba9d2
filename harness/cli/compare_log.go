package cli

import (
	"bytes"
	"io"
	"os"
	"strings"

	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// isLog reports whether a path is a file that does not hold trials, and so may be a GC log.
func isLog(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	head = bytes.ReplaceAll(head, []byte{0}, nil) // UTF-16
	isTrials := bytes.Contains(head, []byte(`"schema"`)) && bytes.Contains(head, []byte(`"status"`))
	return !isTrials && len(bytes.TrimSpace(head)) > 0 && !strings.HasSuffix(path, results.TrialsFile)
}

// compareLogs sets two logs side by side. It never fails for a regression: one run a side proves none.
func compareLogs(e *env, before, after string, window windowFlags, markdown bool, out string) error {
	if err := e.checkOut(out); err != nil {
		return err
	}
	var logs [2]*jvmlog.Log
	for i, path := range []string{before, after} {
		log, err := window.readLog(e, []string{path})
		if err != nil {
			return err
		}
		logs[i] = &log.Log
	}
	c := jvmlog.Compare(logs[0], logs[1])
	err := e.respond(response{page: jvmtext.ComparisonPage(c), object: c, markdown: markdown, dir: out})
	if err == nil && c.Inconclusive != "" {
		return inconclusive(jvmtext.Obstacle(c))
	}
	return err
}
