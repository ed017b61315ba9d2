package markregion

import (
	"math/rand/v2"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

// sweptSpace returns a heap in whose first block the spans, given in cells from its start, are live.
func sweptSpace(t *testing.T, live ...heap.Span) (*vm.Runtime, *Space) {
	info := vm.Info{Name: "bare", New: func(rt *vm.Runtime) (vm.Collector, error) { return New(rt), nil }}
	rt := vmtest.New(t, info, "heap=2m pre-touch=false gc-threads=1", vm.Chaos{})
	s := rt.Collector.(*Space)
	start := s.takeFree(0).Start
	for _, span := range live {
		s.Marks.Set(heap.Span{Start: start + span.Start, End: start + span.End})
	}
	s.sweep(true)
	return rt, s
}

func TestTheSweepFindsTheLinesThatMarksLeave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for objects := 1; objects < 1000; objects *= 3 {
		var live []heap.Span
		for range objects {
			start := heap.Ref(random.IntN(blockCells - 20))
			live = append(live, heap.Span{Start: start, End: start + 1 + heap.Ref(random.IntN(20))})
		}
		_, s := sweptSpace(t, live...)
		want := block{kind: small, live: s.Marks.Count(s.rt.Span)}
		for rest := spanOf(s.first); !rest.Empty(); {
			line := rest.Cut(lineCells)
			used := s.Marks.Count(line) > 0
			if s.lines.Has(line.Start/lineCells) != used {
				t.Fatalf("the mark of the line at %#x is not %v", line.Start, used)
			}
			if !used {
				want.room += lineCells
			}
		}
		if got := s.blocks[s.first]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestWhereEachSizeOfObjectGoes(t *testing.T) {
	// Lines 0 and 3 are in use, and so is the rest of the block from line 5.
	live := []heap.Span{{Start: 2, End: 4}, {Start: 63, End: 64}, {Start: 80, End: blockCells}}
	rt, _ := sweptSpace(t, live...)
	vmtest.Try(rt, func(m *mutator.Mutator) {
		for _, step := range []struct {
			why   string
			bytes int
			cell  heap.Ref
		}{
			{"the first hole", 64, lineCells},
			{"the same hole, across lines", 128, lineCells + 8},
			{"the next hole", 128, 4 * lineCells},
			{"a free block, once the holes are used", 8 << 10, blockCells},
			{"pages of its own, though it fits the hole", 9 << 10, 2 * blockCells},
			{"the same block", 8 << 10, blockCells + 1024},
			{"the same block", 8 << 10, blockCells + 2048},
			{"the same block", 7 << 10, blockCells + 3072},
			{"an overflow block", 2 << 10, 3 * blockCells},
			{"the hole that was kept", 1 << 10, blockCells + 3968},
			{"the next whole page", 9 << 10, 2*blockCells + 3*pageCells},
			{"the next run that is long enough", 40 << 10, 4 * blockCells},
		} {
			if cell := heap.Ref(m.NewBytes(step.bytes-16)) - rt.Span.Start; cell != step.cell {
				t.Errorf("%d bytes went to cell %d, not to %d: %s", step.bytes, cell, step.cell, step.why)
			}
		}
	})
	if failure := rt.Failure(); failure != nil {
		t.Fatal(failure)
	}
}
