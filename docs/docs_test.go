//go:build examples

// These tests run what the manual shows. They take minutes: go test -tags examples ./docs
package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

func shell(folder, script string) *exec.Cmd {
	cmd := exec.Command("bash", "-e", "-c", script)
	cmd.Dir = folder
	return cmd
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
		if page == tutorial {
			continue
		}
		t.Run(page, func(t *testing.T) {
			folder := t.TempDir()
			for _, block := range blocks(read(t, page), "sh") {
				for program, pattern := range needs {
					if _, err := exec.LookPath(program); err != nil && pattern.MatchString(block) {
						t.Skip("needs " + program)
					}
				}
				run(t, shell(folder, block))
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
