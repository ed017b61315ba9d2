package collectors

import (
	"fmt"
	"testing"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// replacesArrays allocates arrays of these sizes, in MiB. Each is alive until the next has been made.
func replacesArrays(sizes ...int) func(*mutator.Mutator) {
	return func(m *mutator.Mutator) {
		last := m.NewLocal(0)
		for _, size := range sizes {
			vmtest.Garbage(m, 1<<16)
			last.Set(m.NewBytes(size << 20))
		}
	}
}

// Each case fits in old at its maximum. As on a JVM, young does not grow for one object.
func TestAHeapThatStartsSmallHoldsTheArraysThatItsMaximumDoes(t *testing.T) {
	cases := []struct {
		heap  string
		sizes []int
	}{
		{"64m", []int{38}},
		{"96m", []int{30, 30, 30, 30, 30, 30}},
		{"24m", []int{14}},
		{"24m", []int{1, 13, 1, 13}},
		{"24m", []int{2, 3, 4, 5, 6, 7, 2}},
	}
	forEach(t, func(t *testing.T, info Info) {
		if !info.Obeys(settings.GroupGrowth) {
			return
		}
		for _, c := range cases {
			for _, more := range []string{"initial-heap=8m", "initial-heap=2m jdk=8", "initial-heap=16m jdk=25"} {
				given := fmt.Sprintf("heap=%s pre-touch=false %s", c.heap, more)
				rt := vmtest.New(t, info, given, vm.Chaos{})
				if trial := vmtest.Try(rt, replacesArrays(c.sizes...)); trial.Status != results.OK {
					t.Errorf("%s, arrays of %v MiB: %s", given, c.sizes, trial.Error)
				}
				rt.Close()
			}
		}
	})
}
