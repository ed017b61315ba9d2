package cli

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

const fittedLogs = "../../hotspot/internal/predict/testdata/"

// answerOf runs a command with --json, and decodes its object into answer.
func answerOf(t *testing.T, answer any, args ...string) {
	t.Helper()
	var out strings.Builder
	e := &env{ctx: t.Context(), stdout: &out, stderr: io.Discard}
	if err := dispatch(e, append([]string{"--json"}, args...)); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	if err := json.Unmarshal([]byte(out.String()), answer); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
}

// The saved workload, run on heaplab's Serial, must collect as the model predicts.
func TestSavedWorkloadRepeatsTheLog(t *testing.T) {
	if testing.Short() {
		t.Skip("allocates 200 MB")
	}
	path := filepath.Join(t.TempDir(), "app.toml")
	var want struct {
		Young    int64
		Promoted int64 `json:"promoted_bytes"`
	}
	// A large old generation leaves full collections out of the comparison.
	answerOf(t, &want, "predict", "../../hotspot/internal/gclog/testdata/jdk17-serial.log.gz",
		"--jvm-flags=-XX:+UseSerialGC -Xms128m -Xmx128m -Xmn16m", "--save-workload", path)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	ops := regexp.MustCompile(`ops=(\d+)`).FindSubmatch(text)[1]
	trial, err := harness.Run(t.Context(), results.Config{
		Collector: "serial", Workload: "custom", Threads: 1,
		Settings: map[string]string{"heap": "128m", "young": "16m"},
		Params:   map[string]string{"file": path, "ops": string(ops)},
	}, harness.Options{})
	if err != nil || trial.Status != results.OK {
		t.Fatal(err, trial.Error)
	}
	young, promoted := *trial.GC.Young, *trial.GC.PromotedBytes
	if math.Abs(float64(young-want.Young)) > 2 || math.Abs(float64(promoted)/float64(want.Promoted)-1) > 0.25 {
		t.Errorf("%d collections promoted %d bytes; want %+v\n%s", young, promoted, want, text)
	}
}
