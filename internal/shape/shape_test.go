package shape

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const samplePath = "testdata/version1.toml"

var sample = Shape{
	Sizes:     Mix{{24, 60}, {100, 39.5}, {2048, 0.5}},
	Lifetimes: Mix{{0, 90}, {64 << 10, 8}, {1536 << 10, 2}},
	LiveBytes: 200 << 10, Stores: 0.5, Skew: []float64{4, 1},
}

func sampleText(t *testing.T) string {
	text, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestReadsTheSampleHoweverItIsSaved(t *testing.T) {
	clean := sampleText(t)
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
		{"version = 1\n", "version = 2\nnew = 1\n", `f:2: version: this heaplab reads version 1, not "2"`},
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
		if _, err := Parse(strings.Replace(sampleText(t), c[0], c[1], 1), "f"); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %s", c[1], err, c[2])
		}
	}
	if _, err := (Shape{Sizes: Mix{{8, 1}}, Lifetimes: sample.Lifetimes}).Text(""); err == nil {
		t.Error("wrote a file that cannot be read")
	}
}
