package heaplab_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var record = flag.Bool("record", false, "add what exists now to the lists in testdata/released, for a release")

// keeps fails for each line of a recorded list that is not among those found now.
func keeps(t *testing.T, list string, found []string) {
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
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, found))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReleasedGoNames(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the module")
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the module: ", err)
	}
	var found []string
	for _, pkg := range loaded {
		if strings.Contains(pkg.PkgPath, "/internal") {
			continue
		}
		scope := pkg.Types.Scope()
		for _, name := range scope.Names() {
			if object := scope.Lookup(name); object.Exported() {
				found = append(found, describe(strings.TrimPrefix(pkg.PkgPath, module)+"."+name, object)...)
			}
		}
	}
	keeps(t, "go", found)
}

// describe returns a line for an object, and one for each field and method of a type.
func describe(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val())}
	case *types.TypeName:
		return slices.Concat([]string{name + " type"}, fields(name, object.Type()), methods(name, object.Type()))
	}
	return []string{name + " " + spell(object.Type())}
}

func fields(name string, of types.Type) (lines []string) {
	structure, ok := of.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for i := range structure.NumFields() {
		if field := structure.Field(i); field.Exported() {
			line := fmt.Sprintf("%s.%s %s %s", name, field.Name(), spell(field.Type()), structure.Tag(i))
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func methods(name string, of types.Type) (lines []string) {
	if !types.IsInterface(of) {
		of = types.NewPointer(of)
	}
	for method := range types.NewMethodSet(of).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, fmt.Sprintf("%s.%s %s", name, method.Obj().Name(), spell(method.Type())))
		}
	}
	return lines
}

// spell leaves out the names of parameters, which no caller depends on.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		return strings.Join(parts, ", ")
	}
	params := list(signature.Params())
	if signature.Variadic() {
		params += "..."
	}
	return fmt.Sprintf("func(%s) (%s)", params, list(signature.Results()))
}

// jsonCommands run in order in one folder. LOGS and APPS stand for folders of logs. Those with one name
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
	if out, err := exec.Command("go", "build", "-o", program, "./cmd/heaplab").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := func(t *testing.T, args ...string) []byte {
		cmd := exec.Command(program, args...)
		cmd.Dir = folder
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v: %s", args, err, out)
		}
		return out
	}

	t.Run("flags", func(t *testing.T) {
		var found []string
		for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllSubmatch(run(t, "--help"), -1) {
			name := string(command[1])
			for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w\[\]-]+)`).FindAllSubmatch(run(t, name, "--help"), -1) {
				found = append(found, name+" "+string(flag[1]))
			}
		}
		keeps(t, "flags", found)
	})

	t.Run("json", func(t *testing.T) {
		logs, _ := filepath.Abs("hotspot/internal/gclog/testdata")
		apps, _ := filepath.Abs("hotspot/internal/predict/testdata")
		folders := strings.NewReplacer("LOGS", logs, "APPS", apps)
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
		keeps(t, "json", slices.Collect(maps.Keys(found)))
	})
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
