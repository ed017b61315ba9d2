package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/workloads"
)

// TestMain puts a heaplab on PATH that has been extended with workloads, as another module would.
func TestMain(m *testing.M) {
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or every child lingers for a second
	testscript.Main(m, map[string]func(){"heaplab": func() { Main(answer, faulty, stuck) }})
}

var answer = workloads.Workload{
	Name: "answer", Summary: "Gives its parameter as the checksum",
	Params: []workloads.Param{{Name: "n", Default: "42", Max: 99}},
	Prepare: func(s workloads.Setup) (workloads.Program, error) {
		return workloads.Program{Thread: func(*mutator.Mutator, int) uint64 { return uint64(s.Int("n")) }}, nil
	},
}

var faulty = workloads.Workload{
	Name: "faulty", Summary: "Does what $FAULT says",
	Prepare: func(workloads.Setup) (workloads.Program, error) {
		return workloads.Program{Thread: func(m *mutator.Mutator, _ int) uint64 {
			switch os.Getenv("FAULT") {
			case "stale":
				roots := m.Enter(1)
				defer m.Leave(roots)
				roots[0] = m.NewRefs(1)
				stale := m.NewLongs(3)
				m.NewBytes(64)
				m.StoreAt(roots[0], 0, stale)
			case "exit":
				os.Exit(0)
			case "print":
				fmt.Println(`{"Refusal":"not the record"}`)
			case "fickle":
				return uint64(os.Getpid())
			}
			return 1
		}}, nil
	},
}

var stuck = workloads.Workload{
	Name: "stuck", Summary: "Writes its process id to the file pid, and never polls again",
	Prepare: func(workloads.Setup) (workloads.Program, error) {
		return workloads.Program{Thread: func(*mutator.Mutator, int) uint64 {
			os.WriteFile("pid", fmt.Appendln(nil, os.Getpid()), 0o666)
			time.Sleep(time.Hour)
			return 0
		}}, nil
	},
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// status N PROGRAM ARG... requires an exit status.
		"status": func(ts *testscript.TestScript, _ bool, args []string) {
			exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...))
			if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
				ts.Fatalf("got %v, want exit status %s", exit, args[0])
			}
		},
	}})
}

func stdoutOf(t *testing.T, args ...string) string {
	t.Helper()
	text, err := exec.Command("heaplab", args...).Output()
	if err != nil {
		t.Fatalf("heaplab %s: %v", strings.Join(args, " "), err)
	}
	return string(text)
}

func TestHelpAndListsFitAndHelpHasExamples(t *testing.T) {
	all := stdoutOf(t) + stdoutOf(t, "list") + stdoutOf(t, "list", "collectors") + stdoutOf(t, "list", "settings")
	for _, c := range commands() {
		help := stdoutOf(t, c.name, "--help")
		if _, examples, _ := strings.Cut(help, "Example"); !strings.Contains(examples, "heaplab "+c.name) {
			t.Errorf("the help of %s has no example", c.name)
		}
		all += help
	}
	for line := range strings.Lines(all) {
		if utf8.RuneCountInString(strings.TrimRight(line, "\r\n")) > lineWidth || strings.Contains(line, "\x1b") {
			t.Errorf("too wide, or coloured: %q", line)
		}
	}
}

func TestEverySettingIsAFlag(t *testing.T) {
	for _, name := range []string{"run", "suite"} {
		help := strings.ReplaceAll(stdoutOf(t, name, "--help"), "[no-]", "")
		for _, info := range settings.All() {
			if !regexp.MustCompile(`(?m)^  --` + info.Name + `[=\s]`).MatchString(help) {
				t.Errorf("%s lacks --%s", name, info.Name)
			}
		}
	}
}
