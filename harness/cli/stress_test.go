package cli

import (
	"strings"
	"testing"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/stress"
)

func TestCountingPausesAreNoCycles(t *testing.T) {
	for name, want := range map[string]string{"cms": "0 0 727 0 0", "refcount": "0 0 0 0 0 counting pauses: 727"} {
		info, err := collectors.Find(name)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		result := stress.Result{Collector: name}
		result.Cycles = 727
		printStress(&env{stdout: &out}, info, result)
		if got := strings.Join(strings.Fields(out.String()), " "); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
