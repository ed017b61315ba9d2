package predict

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

// The saved workload, run on heaplab's Serial in the log's heap, must collect as the log did.
func TestSavedWorkloadRepeatsTheLog(t *testing.T) {
	if testing.Short() {
		t.Skip("allocates 200 MB")
	}
	m := fitted(t, recorded+"jdk17-serial.log.gz")
	text, err := m.Workload()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "app.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	// A larger old generation leaves full collections out of the comparison.
	larger := m.merge(parsed(t, "-Xmx128m"))
	want, err := m.predict(larger)
	if err != nil {
		t.Fatal(err)
	}
	trial, err := harness.Run(t.Context(), results.Config{Collector: "serial", Workload: "custom", Threads: 1, Settings: larger.Settings,
		Params: map[string]string{"file": path, "ops": fmt.Sprint(m.objects(m.shape()))}}, harness.Options{})
	if err != nil || trial.Status != results.OK {
		t.Fatal(err, trial.Error)
	}
	young, promoted := *trial.GC.Young, *trial.GC.PromotedBytes
	if math.Abs(float64(young-want.Young)) > 2 || math.Abs(float64(promoted)/float64(want.PromotedBytes)-1) > 0.25 {
		t.Errorf("%d collections promoted %d bytes; want %d and %d\n%s", young, promoted, want.Young, want.PromotedBytes, text)
	}
}
