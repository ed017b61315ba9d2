package cli

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/internal/host"
)

func TestPeakMemoryIsLittleMoreThanTheHeap(t *testing.T) {
	if testing.Short() || host.RaceDetector {
		t.Skip("needs large heaps")
	}
	const heap, process = 256 << 20, 40e6
	const limit = heap + heap/10 + process // side tables may take a tenth of the heap
	for _, info := range collectors.All() {
		ops := "ops=8000000" // enough to fill old, so that every side table is used
		if info.Name == "epsilon" {
			ops = "ops=1000000"
		}
		cmd := exec.Command("heaplab", "run", "--collector", info.Name, "--heap", "256m", "--workload", "cache",
			"--param", ops, "--param", "entries=500000", "--param", "every=2")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", info.Name, err, out)
		}
		peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
		t.Logf("%s: %d MB", info.Name, peak/1e6)
		if peak < heap || peak > limit {
			t.Errorf("%s peaked at %d bytes, want %d to %d", info.Name, peak, heap, int64(limit))
		}
	}
}
