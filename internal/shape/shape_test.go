package shape

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const (
	samplePath = "testdata/version1.toml"
	phasedPath = "testdata/version2.toml"
)

var sample = Shape{
	Sizes:     Mix{{24, 60}, {100, 39.5}, {2048, 0.5}},
	Lifetimes: Mix{{0, 90}, {64 << 10, 8}, {1536 << 10, 2}},
	LiveBytes: 200 << 10, Stores: 0.5, Skew: []float64{4, 1},
}

func sampleText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestReadsTheSampleHoweverItIsSaved(t *testing.T) {
	clean := sampleText(t, samplePath)
	written, err := sample.Text("Two lines\r\nversion = 2")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"stored":   clean,
		"written":  written,
		"windows":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"capitals": strings.ToUpper(strings.ReplaceAll(clean, "live-set", "live_set")),
	} {
		path := filepath.Join(t.TempDir(), "shape.toml")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path); err != nil || !reflect.DeepEqual(got, sample) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	for _, c := range [][3]string{
		{"version = 1\n", "", "f: the format's version is missing"},
		{"version = 1\n", "version = 3\nnew = 1\n", `f:2: version: this heaplab reads versions 1 and 2, not "3"`},
		{"stores = 0.5", "members = 8", "f:4: members needs version = 2"},
		{"64k = 8", "forever = 8", "f:14: lifetimes: forever needs version = 2"},
		{"stores", "storse", `f:4: unknown key "storse": did you mean "stores"?`},
		{"stores = 0.5", "stores = nan", `f:4: stores: "NaN" is not a number`},
		{"stores = 0.5", "stores = 1\nStores = 2", "f:4: stores is given twice"},
		{`"200k"`, "200k", "f:3: not valid TOML"},
		{`"200k"`, `"1t"`, "f:3: live-set: 1t is out of range"},
		{"[4, 1]", "[4, -1]", `f:5: skew: "-1" is not a number`},
		{"[4, 1]", "4", "f:5: skew: give a list"},
		{"[4, 1]", "[0, 1]", "f:5: skew: the first weight is 0"},
		{"24 = 60", "8 = 60", "f:8: sizes: 8 is out of range"},
		{"100 = 39.5", "2048 = 1", "f:10: sizes: 2 KiB is given twice"},
		{"100 = 39.5", "stores = 1", "f:9: sizes: stores belongs above"},
		{"64k = 8", `64k = "many"`, `f:14: lifetimes: "many" is not a number`},
		{"64k = 8", "long = 8", `f:14: lifetimes: "long" is not a size`},
		{`"1.5m"`, "1.5m", "lifetimes: a size with a point needs quotes"},
		{"[sizes]", "[[sizes]]", "f:7: sizes must be a table"},
		{"24 = 60\n100 = 39.5\n2k = 0.5", "24 = 0", "f:7: sizes: every weight is 0"},
		{"[sizes]\n24 = 60\n100 = 39.5\n2k = 0.5", "", "f: both [sizes] and [lifetimes] are needed"},
	} {
		wantError(t, strings.Replace(sampleText(t, samplePath), c[0], c[1], 1), c[2])
	}
	if _, err := (Shape{Sizes: Mix{{8, 1}}, Lifetimes: sample.Lifetimes}).Text(""); err == nil {
		t.Error("wrote a file that cannot be read")
	}
}

func wantError(t *testing.T, text, want string) {
	t.Helper()
	if _, err := Parse(text, "f"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestPhasesKeepTheirOrderAndStartFromTheTop(t *testing.T) {
	sizes := Mix{{24, 60}, {100, 38}, {600, 2}}
	want := Shape{LiveBytes: 20 << 10, Skew: []float64{4, 1}, Phases: []Phase{
		{8 << 10, true, sizes, Mix{{Forever, 1}, {0, 1}}, 0.25, List, 6},
		{30 << 10, false, sizes, Mix{{UntilCycleEnds, 1}, {0, 2}, {16 << 10, 1}}, 0.25, Tree, 6},
		{10 << 10, false, sizes, Mix{{UntilPhaseEnds, 1}}, 0.25, DoublyLinked, 1000},
		{10 << 10, false, Mix{{48, 1}}, Mix{{4 << 10, 1}}, 0, Queue, 6},
	}}
	clean := sampleText(t, phasedPath)
	capitals := strings.NewReplacer("TRUE", "true", "-", "_").Replace(strings.ToUpper(clean))
	for _, text := range []string{clean, capitals, strings.ReplaceAll(clean, "\n", "\r\n")} {
		if got, err := Parse(text, "f"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestMistakesInPhasesAreNamedWithTheirPlace(t *testing.T) {
	for _, c := range [][3]string{
		{"members = 6", "members = 0", `f:6: members: "0" is not a whole number from 1`},
		{`"list"`, `"lsit"`, `f:16: structure: unknown structure "lsit"`},
		{"set-up = true", `set-up = "soon"`, `f:14: set-up: "soon" is neither true nor false`},
		{`length = "30k"`, "", "f:19: phase work needs the bytes that it allocates"},
		{`length = "30k"`, `length = 0`, "f:20: length: 0 is out of range"},
		{`length = "30k"`, `lenght = "30k"`, `f:20: unknown key "lenght": did you mean "length"?`},
		{"stores = 0\n", "skew = [1]\n", "f:32: skew belongs above the first table"},
		{"stores = 0\n", "set-up = true\n", "f:29: phase flush is set-up, so it belongs before"},
		{"lifetimes = { phase = 1 }", "", "f:23: phase sort needs sizes and lifetimes"},
		{"phase = 1", "phase = 1, Phase = 2", "f:27: lifetimes: phase is given twice"},
	} {
		wantError(t, strings.Replace(sampleText(t, phasedPath), c[0], c[1], 1), c[2])
	}
	const top = "version = 2\nsizes = { 32 = 1 }\nlifetimes = { cycle = 1 }\n"
	wantError(t, top, "f:3: lifetimes: phase and cycle need a [phase.NAME] table")
	wantError(t, top+"[[phase]]\nlength = '1m'", "f:4: give each phase a table with a name")
	wantError(t, top+"[phase]\nlength = '1m'", "f:5: length is not a phase")
	wantError(t, top+"[phase.a]\nlength = '1m'\nset-up = true", "f: every phase is set-up")
}
