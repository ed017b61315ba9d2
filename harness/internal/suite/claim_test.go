package suite

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

func TestAFaultyClaimIsRefusedAtItsLine(t *testing.T) {
	for last, want := range map[string]string{
		`order = "g1 > serial"`:            ":4: order",
		`order = "g1 <"`:                   "put the least first",
		`order = "tlab=maybe < tlab=true"`: "neither true nor false",
		`heap = "64m"`:                     "multiple of the minimum",
		`ordre = "a < b"`:                  "order",
		``:                                 ":1: a claim needs",
	} {
		file := filepath.Join(t.TempDir(), "s.toml")
		if err := os.WriteFile(file, []byte("[[claim]]\ntext = \"x\"\nmetric = \"wall\"\n"+last), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(file, harness.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", last, err)
		}
	}
}

func TestBuiltinClaimsCompareWhatTheirSuitesRun(t *testing.T) {
	compared := 0
	for _, name := range []string{"literature", "latency"} {
		runs := map[results.Claim][]string{}
		for _, trial := range builtinTrials(t, name) {
			for _, claim := range trial.Plan.Claims {
				runs[claim] = append(runs[claim], trial.Collector)
				for setting, value := range trial.Settings {
					runs[claim] = append(runs[claim], setting+"="+value)
				}
			}
		}
		for claim, terms := range runs {
			steps, _ := claim.Comparisons()
			for _, step := range steps {
				compared++
				if !slices.Contains(terms, step.Lesser) || !slices.Contains(terms, step.Greater) {
					t.Errorf("%s does not run both sides of %s", name, step)
				}
			}
		}
	}
	if compared == 0 {
		t.Error("no claim reached a plan")
	}
}
