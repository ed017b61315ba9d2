package trace_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
)

// randomGraph fills part of a heap with arrays, some longer than a chunk, that refer to each other.
func randomGraph(t *testing.T) (rt *vm.Runtime, objects []heap.Ref) {
	bare := vm.Info{Name: "bare", New: epsilon.Info.New}
	rt = vmtest.New(t, bare, "heap=4m pre-touch=false", vm.Chaos{})
	h, free, random := rt.Heap, rt.Span, rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		length := uint32(random.IntN(8))
		if i%500 == 0 {
			length = 3 * trace.ChunkCells
		}
		r := free.Cut(h.ArrayCells(heap.RefArray, length)).Start
		h.Format(r, heap.RefArray, length)
		objects = append(objects, r)
	}
	for _, r := range objects {
		first, end := h.Slots(r)
		for slot := first; slot < end; slot += heap.RefBytes {
			if random.IntN(int(end-first)) < 8+int(end-first)/200 {
				*h.At(slot) = objects[random.IntN(len(objects))]
			}
		}
	}
	return rt, objects
}

// reach marks by plain recursion.
func reach(h heap.Heap, marks heap.Bitmap, r heap.Ref, follows func(heap.Ref) bool) {
	if r == 0 || marks.Has(r) || !follows(r) {
		return
	}
	marks.Set(heap.Span{Start: r, End: r.Plus(h.Size(r))})
	for slot, end := h.Slots(r); slot < end; slot += heap.RefBytes {
		reach(h, marks, *h.At(slot), follows)
	}
}

func TestMarksAndCountsWhatIsReachable(t *testing.T) {
	steps := func(tracer *trace.Tracer) {
		for tracer.Step() {
		}
	}
	for name, run := range map[string]func(*trace.Tracer){"finish": (*trace.Tracer).Finish, "steps": steps} {
		for _, workers := range []int{1, 3} {
			rt, objects := randomGraph(t)
			marks := trace.NewMarks(rt)
			tracer := trace.New(rt, gang.New(rt, workers), marks)
			tracer.Within.End = objects[4500]
			skipped := func(r heap.Ref) bool { return (r-objects[0])%7 == 6 }
			tracer.Keep = func(batch []heap.Ref) []heap.Ref { return slices.DeleteFunc(batch, skipped) }
			live := tracer.CountLive(18)[rt.Span.Start>>18:]
			tracer.Push(objects[0])
			run(tracer)

			want := rt.NewBitmap()
			reach(rt.Heap, want, objects[0], func(r heap.Ref) bool { return r < objects[4500] && !skipped(r) })
			if want.Count(rt.Span) < 4*trace.ChunkCells || !slices.Equal(marks.Bitmap, want) {
				t.Errorf("%s, %d workers: marked %d cells, want %d", name, workers, marks.Count(rt.Span), want.Count(rt.Span))
			}
			if live[0]+live[1] != want.Count(rt.Span) {
				t.Errorf("%s, %d workers: counted %v", name, workers, live)
			}
			if traced := *vmtest.Try(rt).GC.TracedBytes; traced != want.Count(rt.Span).Bytes() {
				t.Errorf("%s, %d workers: reported %d bytes", name, workers, traced)
			}
		}
	}
}

func TestBoundarySkipsAMarkedObjectUntilReset(t *testing.T) {
	rt, objects := randomGraph(t)
	marks := trace.NewMarks(rt)
	tracer := trace.New(rt, gang.New(rt, 1), marks)
	tracer.Push(objects[0])
	tracer.Finish()
	inside := objects[0] + trace.ChunkCells
	if got := marks.Boundary(inside); got != objects[1] {
		t.Errorf("the boundary is %#x, want %#x", got, objects[1])
	}
	marks.Reset(rt.Span)
	if marks.Boundary(inside) != inside || marks.Count(rt.Span) != 0 {
		t.Error("marks are left")
	}
}

func TestAbandonDropsTheWork(t *testing.T) {
	rt, objects := randomGraph(t)
	marks := trace.NewMarks(rt)
	tracer := trace.New(rt, gang.New(rt, 2), marks)
	tracer.Push(objects[0])
	tracer.Step()
	tracer.Abandon()
	tracer.Finish()
	if got := marks.Count(rt.Span); got != rt.Heap.Size(objects[0]) {
		t.Errorf("%d cells are marked", got)
	}
}
