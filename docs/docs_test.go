//go:build examples

// These tests run what the manual shows. They take minutes: go test -tags examples ./docs
package docs_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(t *testing.T, cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func pages() []string {
	top, _ := filepath.Glob("*.md")
	nested, _ := filepath.Glob("*/*.md")
	return append(top, nested...)
}

// needs matches a block that uses a program which heaplab does not need.
var needs = map[string]*regexp.Regexp{
	"java":      regexp.MustCompile(`--engine[ =]\S*hotspot|suite hotspot|(?m)^javac? `),
	"benchstat": regexp.MustCompile(`(?m)^benchstat `),
}

// Each page's sh blocks run in order, in one empty folder.
func TestShellExamples(t *testing.T) {
	bin := t.TempDir()
	run(t, exec.Command("go", "build", "-o", bin, "../cmd/heaplab"))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, page := range pages() {
		t.Run(page, func(t *testing.T) {
			folder := t.TempDir()
			for _, block := range blocks(read(t, page), "sh") {
				for program, pattern := range needs {
					if _, err := exec.LookPath(program); err != nil && pattern.MatchString(block) {
						t.Skip("needs " + program)
					}
				}
				cmd := exec.Command("bash", "-e", "-c", block)
				cmd.Dir = folder
				run(t, cmd)
			}
		})
	}
}

func TestLinksResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
	for _, page := range append(pages(), "../README.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

// The tutorial's files are laid over the repository, which is not changed.
func TestTheTutorialsCollectorPassesTheSharedTests(t *testing.T) {
	root, _ := filepath.Abs("..")
	scratch, code := t.TempDir(), blocks(read(t, "adding-a-collector.md"), "go")
	listPath := filepath.Join(root, "collectors", "collectors.go")
	list := strings.Replace(read(t, listPath), ".Info,\n\t}", ".Info,\n"+code[1]+"\t}", 1)
	list = strings.Replace(list, "import (", `import ("github.com/heaplab/heaplab/collectors/cheney"`, 1)
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{
		listPath: write(t, filepath.Join(scratch, "list.go"), list),
		filepath.Join(root, "collectors", "cheney", "cheney.go"): write(t, filepath.Join(scratch, "cheney.go"), code[0]),
	}})
	flag := "-overlay=" + write(t, filepath.Join(scratch, "overlay.json"), string(overlay))
	if out := run(t, exec.Command("go", "test", flag, "-vet=off", "-v", "-run", "/cheney", "../collectors")); strings.Count(out, "/cheney (") < 3 {
		t.Errorf("the shared tests did not cover it:\n%s", out)
	}
	run(t, exec.Command("go", "run", flag, "../cmd/heaplab", "stress", "--collector", "cheney", "--duration", "2s"))
}
