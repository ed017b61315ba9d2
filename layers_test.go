package heaplab_test

import (
	"os/exec"
	"path"
	"strings"
	"testing"
)

const module = "github.com/heaplab/heaplab/"

// layers lists the packages from the bottom up. A package may import those of earlier layers, and
// those that the same pattern covers; "*" is one name, and covers what lies below it.
var layers = [][]string{
	// The machine.
	{"internal/units", "internal/suggest", "internal/host", "internal/heap", "internal/sample"},
	{"internal/output", "internal/tomlfile", "internal/hprof", "internal/capture"},
	{"internal/settings", "internal/page", "internal/shape", "safepoint"},
	{"internal/policy", "results"},
	{"internal/tally", "internal/cost"},
	{"results/jvmlog"},
	{"results/report/jvmtext"},
	{"allocators", "tlab"},
	{"internal/vm"},
	{"mutator", "internal/verify"},
	// What runs on it.
	{"internal/parts", "internal/vmtest"},
	{"gc"},
	{"collectors/*", "workloads"},
	{"collectors"},
	// What is made of records. The report and the JVM's side know nothing of each other.
	{"results/internal", "hotspot/internal"},
	{"results/report", "hotspot"},
	// What runs trials.
	{"harness/internal/goengine"},
	{"harness/internal/engine"},
	{"harness"},
	{"harness/internal/runner"},
	{"harness/internal/launch"},
	{"harness/internal/*"},
	{"harness/cli"},
	{"cmd/heaplab"},
}

// place returns a package's layer and the folder that put it there, by the longest match.
func place(pkg string) (layer int, group string) {
	for group = pkg; group != "."; group = path.Dir(group) {
		for layer, patterns := range layers {
			for _, pattern := range patterns {
				if matched, _ := path.Match(pattern, group); matched {
					return layer, group
				}
			}
		}
	}
	return -1, ""
}

func TestPackagesImportOnlyFromBelow(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		pkg, inside := strings.CutPrefix(fields[0], module)
		if !inside {
			continue
		}
		layer, group := place(pkg)
		if layer < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, imported := range fields[1:] {
			if own, ours := strings.CutPrefix(imported, module); ours {
				if other, otherGroup := place(own); other >= layer && otherGroup != group {
					t.Errorf("%s imports %s, which is not below it", pkg, own)
				}
			} else if strings.HasPrefix(imported, "gonum.org/v1/plot") && group != "results/report" {
				t.Errorf("%s imports the plotting library", pkg)
			}
		}
	}
}

// The simple collectors show that package gc is enough.
func TestSimpleCollectorsImportOnlyTheKit(t *testing.T) {
	for _, name := range []string{"epsilon", "semispace", "markcompact"} {
		out, err := exec.Command("go", "list", "-f", `{{join .Imports " "}}`, "./collectors/"+name).Output()
		if got := strings.TrimSpace(string(out)); err != nil || got != module+"gc" {
			t.Errorf("%s imports %s: %v", name, got, err)
		}
	}
}
