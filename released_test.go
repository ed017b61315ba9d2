package heaplab_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what exists now to the lists in testdata/released, for a release")

// keeps fails for each line of a recorded list that is not among those found now. Only what is promised
// is recorded.
func keeps(t *testing.T, list string, found []string, promised func(line string) bool) {
	t.Helper()
	path := filepath.Join("testdata", "released", list+".txt")
	text, err := os.ReadFile(path)
	if err != nil && !*record {
		t.Fatal(err)
	}
	released := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range released {
		if !slices.Contains(found, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
	if *record {
		found = slices.DeleteFunc(found, func(line string) bool { return !promised(line) })
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, found))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// Each folder of testdata/released/programs is a program that follows a release's manual. It is built
// in a module of its own, where nothing internal is in reach, and checks its own results.
func TestReleasedPrograms(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	checkout, _ := filepath.Abs(".")
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/released/programs")); err != nil {
		t.Fatal(err)
	}
	for name, source := range map[string]string{
		"go.mod":    "go.mod",
		"go.sum":    "go.sum",
		"gc.log.gz": "hotspot/internal/gclog/testdata/jdk17-g1.log.gz",
	} {
		text, err := os.ReadFile(source)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	ours := strings.TrimSuffix(module, "/")
	output(t, folder, "go", "mod", "edit", "-module=example.com/user", "-require="+ours+"@v0.0.0", "-replace="+ours+"="+checkout)

	for _, c := range []struct{ args, want string }{
		{"./workload run --workload buffers --param ops=1000 --json", `"checksum":"124485"`},
		{"./mutator run --workload everything --heap 8m --verify --json", `"checksum":"52"`},
		{"./library gc.log.gz", "serial ok, 1 stored\ng1 flags with a heap of 64m\ng1 log\n"},
	} {
		out := output(t, folder, "go", append([]string{"run"}, strings.Fields(c.args)...)...)
		if !strings.Contains(string(out), c.want) {
			t.Errorf("%s: want %q in %s", c.args, c.want, out)
		}
	}
}

// output runs a command that must succeed.
func output(t *testing.T, folder, program string, args ...string) []byte {
	t.Helper()
	var messages strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir = folder
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &messages)
	}
	return out
}

// jsonCommands run in order in one folder. LOGS, CASES and APPS stand for folders of logs. Those with one name
// share their keys, since a list that is empty shows none.
var jsonCommands = []struct{ name, args string }{
	{"list", "list"},
	{"run serial", "run --workload cache --param ops=400000 --param entries=5000 --heap 16m"},
	{"run g1", "run --collector g1 --workload server --param ops=2000 --heap 16m --gc-every 64k --gc-threads 2"},
	{"suite --print", "suite noise --print"},
	{"suite --dry-run", "suite " + smallSuite + " --dry-run"},
	{"suite", "suite " + smallSuite + " --out trials"},
	{"report", "report trials"},
	{"compare", "compare trials trials"},
	{"stress", "stress --collector serial --duration 1ms"},
	{"log g1", "log LOGS/jdk17-g1.log.gz"},
	{"log cms", "log LOGS/jdk8-cms.log.gz"},
	{"log cms", "log LOGS/jdk8-cms-plain.log.gz"},
	{"log leak", "log CASES/leak-ends-in-thrash.log"},
	{"log serial", "log LOGS/jdk17-serial.log.gz"},
	{"predict", "predict APPS/javac.log.gz --jvm-flags=-Xmn128m"},
	{"tune --log", "tune --log APPS/window.log.gz"},
	{"tune --log", "tune --log LOGS/jdk17-g1.log.gz"},
	{"tune", "tune --workload churn --param ops=1000000 --heap 16m " + tinyTLABs + " --goal contention --budget 10s"},
}

// byChance matches the keys that come and go with timing or with the advice given. The bounds of
// figures are kept for wall time alone.
var byChance = regexp.MustCompile(strings.Join([]string{
	`go_collections|warnings\[\]|notes\[\]|decisions\[\]|^(suite|report): \.findings|^run .*\.(concurrent|failure)`,
	`^run g1: .*\.overflow `,
	`^tune.*\.settings\.[^h]|^stress: .*\.(mixed|cycles|full|young|failures)`,
	`\.figures\.[^w].*\.(bounded|low|high|n|ratio\.value) |^tune: .*\.(low|high) `,
}, "|"))

const tinyTLABs = "--tlab-size 4k --no-resize-tlab"

const smallSuite = "noise --collector serial,semispace --workload churn --param ops=500000 --heap 8m --rounds 6"

func TestReleasedCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the program")
	}
	folder := t.TempDir()
	program := filepath.Join(folder, "heaplab.exe")
	output(t, ".", "go", "build", "-o", program, "./cmd/heaplab")
	run := func(t *testing.T, args ...string) []byte { return output(t, folder, program, args...) }

	t.Run("flags", func(t *testing.T) {
		var found []string
		for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllSubmatch(run(t, "--help"), -1) {
			name := string(command[1])
			for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w\[\]-]+)`).FindAllSubmatch(run(t, name, "--help"), -1) {
				found = append(found, name+" "+string(flag[1]))
			}
		}
		keeps(t, "flags", found, func(string) bool { return true }) // the help shows each
	})

	t.Run("json", func(t *testing.T) {
		logs, _ := filepath.Abs("hotspot/internal/gclog/testdata")
		apps, _ := filepath.Abs("hotspot/internal/predict/testdata")
		cases, _ := filepath.Abs("hotspot/testdata/cases")
		folders := strings.NewReplacer("LOGS", logs, "CASES", cases, "APPS", apps)
		found := map[string]bool{}
		for _, command := range jsonCommands {
			args := strings.Fields(command.args + " --json")
			for i := range args {
				args[i] = folders.Replace(args[i])
			}
			var object any
			if err := json.Unmarshal(run(t, args...), &object); err != nil {
				t.Fatalf("%s: %v", command.name, err)
			}
			addKeys(found, command.name+": ", object)
		}
		maps.DeleteFunc(found, func(key string, _ bool) bool { return byChance.MatchString(key) })
		keeps(t, "json", slices.Collect(maps.Keys(found)), documentedKeys(t))
	})
}

// documentedKeys returns a test of whether the manual shows a key or the object that holds it. Every key
// of a trial is promised, since trials are stored.
func documentedKeys(t *testing.T) func(line string) bool {
	name := regexp.MustCompile(`[\w-]+`)
	shown := map[string]bool{}
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, code := range regexp.MustCompile("`[^`]+`").FindAllString(string(text), -1) {
			for _, word := range name.FindAllString(code, -1) {
				shown[word] = true
			}
		}
	}
	return func(line string) bool {
		command, key, _ := strings.Cut(line, ": ")
		names := name.FindAllString(strings.Fields(key)[0], -1)
		last := names[max(0, len(names)-2):]
		return strings.HasPrefix(command, "run") || slices.ContainsFunc(last, func(name string) bool { return shown[name] })
	}
}

// addKeys notes the path and the type of each value.
func addKeys(found map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			addKeys(found, path+"."+key, member)
		}
	case []any:
		for _, element := range value {
			addKeys(found, path+"[]", element)
		}
	case nil:
	default:
		found[fmt.Sprintf("%s %T", path, value)] = true
	}
}
