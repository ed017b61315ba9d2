//go:build examples

package docs_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const tutorial = "adding-a-collector.md"

var (
	savedFile   = regexp.MustCompile("(?s)ave this as `([\\w.]+)`:\n\n```go\n(.*?)```")
	deletedLine = regexp.MustCompile("Delete the line `(.*?)`")
)

// The tutorial is followed in an empty folder. After each step its line is deleted, and that must be caught.
func TestTutorial(t *testing.T) {
	checkout, _ := filepath.Abs("..")
	t.Setenv("HEAPLAB", checkout)
	folder := t.TempDir()
	steps := strings.Split(read(t, tutorial), "\n## ")[1:]
	for i, broken := range []struct{ file, command, want string }{
		{"main.go", "go run . stress --collector cheney --duration 3s", "lost object"},
		{"nursery.go", "go test -run Nursery . -rapid.shrinktime=1s", "the path to it is: a root -> slot"},
		{
			"nursery.go",
			"go run . suite --collector nursery,serial --workload xalan --param ops=1000000 --heap 12m --rounds 1 --out broken",
			"nursery failed in every trial",
		},
	} {
		for _, file := range savedFile.FindAllStringSubmatch(steps[i], -1) {
			write(t, filepath.Join(folder, file[1]), file[2])
		}
		for _, block := range blocks(steps[i], "sh") {
			run(t, shell(folder, block))
		}

		path := filepath.Join(folder, broken.file)
		whole := read(t, path)
		write(t, path, strings.Replace(whole, deletedLine.FindStringSubmatch(steps[i])[1], "", 1))
		out, err := shell(folder, broken.command).CombinedOutput()
		if err == nil || !strings.Contains(string(out), broken.want) {
			t.Errorf("step %d, broken: want a failure with %q, got %v:\n%s", i+1, broken.want, err, out)
		}
		write(t, path, whole)
	}

	plain := run(t, shell(checkout, "go run ./cmd/heaplab report '"+filepath.Join(folder, "runs")+"' --force"))
	if !strings.Contains(plain, "nursery") {
		t.Errorf("plain heaplab does not report on the trials:\n%s", plain)
	}
}
