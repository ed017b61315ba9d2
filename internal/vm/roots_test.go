package vm_test

import (
	"slices"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

func TestEveryKindOfRootIsVisitedOnce(t *testing.T) {
	rt, c := newRuntime(t, nil)
	var all, framed []heap.Ref
	c.inPause = func(*vm.Collection) {
		rt.Roots(func(root *heap.Ref) { all = append(all, *root) })
		rt.FrameRoots(func(root *heap.Ref) { framed = append(framed, *root) })
	}
	trial := run(rt, func(thread *vm.Thread) {
		thread.SP += 3 * heap.RefBytes
		copy(thread.Frames(), []heap.Ref{1, 0, 99})
		thread.SP -= heap.RefBytes
		thread.Handles.Add(2)
		thread.Handles.Remove(thread.Handles.Add(99))
		*rt.Static("a") = 99
		*rt.Static("a") = 3
		rt.AddGlobal(4)
		rt.RemoveGlobal(rt.AddGlobal(99))
		*rt.Interned("a") = 5
		thread.Collect(vm.CauseExplicit, true)
	})
	if !slices.Equal(all, []heap.Ref{1, 2, 3, 4, 5}) || !slices.Equal(framed, []heap.Ref{1}) {
		t.Errorf("visited %v, and in frames %v", all, framed)
	}
	want := results.Roots{Frames: 1, Statics: 1, LocalHandles: 1, GlobalHandles: 1, Interned: 1}
	if got := *trial.Collections[0].Roots; got != want {
		t.Errorf("counted %+v", got)
	}
}

func TestHandlesGoThroughTheLoadBarrierOnlyWhereObjectsMove(t *testing.T) {
	rt, c := newRuntime(t, nil)
	moves, stays := rt.Span.Start, rt.Span.End-1
	c.copies = map[heap.Ref]heap.Ref{moves: 7, stays: 8}
	if got := rt.LoadRoot(&moves); got != moves {
		t.Errorf("with no barrier, %d was read as %d", moves, got)
	}
	moving := make([]byte, rt.Span.End>>vm.MovingShift+1)
	moving[moves>>vm.MovingShift] = 1
	rt.SetBarrier(vm.Barrier{Moving: &moving[0]})
	for r, want := range map[heap.Ref]heap.Ref{moves: 7, stays: stays, 0: 0} {
		if got := rt.LoadRoot(&r); got != want {
			t.Errorf("%d was read as %d, not %d", r, got, want)
		}
	}
}
