package mutator_test

import (
	"testing"

	"github.com/heaplab/heaplab/collectors/semispace"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
)

func TestObjectsInFrames(t *testing.T) {
	// The stack has an odd number of slots.
	rt, err := vm.New(semispace.Info, vm.Options{Settings: settings.Values{"heap": "2m", "stack": "1028"}, Verifier: verify.New})
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	mutator.Run(rt, 0, func(m *mutator.Mutator) {
		refs, longs := m.NewInFrame(1, 1)
		refs[0] = m.NewBytes(7)
		before := refs[0]
		longs[0] = int64(before)
		m.Collect()
		if refs[0] == before || m.Len(refs[0]) != 7 || longs[0] != int64(before) {
			t.Errorf("after a move from %#x the reference is %#x, and a number like it %#x", before, refs[0], longs[0])
		}
		fill := func() (objects int) {
			_ = m.Try(func() {
				for ; ; objects++ {
					refs, longs := m.NewInFrame(2, 3)
					if refs[1] != 0 || longs[0] != 0 || longs[2] != 0 {
						t.Error("a new object is not zeroed")
					}
					longs[0], longs[2] = -1, -1
				}
			})
			return objects
		}
		// An object takes 2 + 2 + 6 of the 251 slots that are left.
		first := fill()
		m.Drop(m.NewInFrame(5, 50))
		if again := fill(); first != 25 || again != 25 || longs[0] != int64(before) {
			t.Errorf("%d and then %d objects filled the stack, want 25", first, again)
		}
	})
	if failure := rt.Failure(); failure != nil {
		t.Fatal(failure)
	}
}
