package vm

import (
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// steadyMark holds a workload's threads at the end of their set-up. Runtime.mu guards it.
type steadyMark struct {
	started  map[int]bool // workload threads, by number
	missing  int
	anyWaits bool
	reached  bool
	open     chan struct{}
}

// RecordFromSteady makes the record start again when each of the workload's threads has called
// Thread.Steady. It follows StartRun.
func (rt *Runtime) RecordFromSteady(threads int) {
	rt.steady = &steadyMark{started: map[int]bool{}, missing: threads, open: make(chan struct{})}
}

// claim reports whether a thread that starts is the first of its family.
func (s *steadyMark) claim(family int) bool {
	first := !s.started[family]
	s.started[family] = true
	return first
}

// Steady marks the end of a thread's set-up. It is a safepoint.
func (t *Thread) Steady() {
	if !t.awaited {
		return
	}
	t.arrive(true)
	rt := t.Runtime
	t.Safely(safepoint.Blocked, func() {
		select {
		case <-rt.steady.open:
		case <-rt.done:
		}
	})
}

// forgoSteady keeps the others from waiting for a thread that ends without its mark.
func (t *Thread) forgoSteady() {
	if t.awaited {
		t.arrive(false)
	}
}

func (t *Thread) arrive(waits bool) {
	rt, mark := t.Runtime, t.Runtime.steady
	t.awaited = false
	rt.mu.Lock()
	mark.missing--
	mark.anyWaits = mark.anyWaits || waits
	opens := mark.missing == 0 && mark.anyWaits
	rt.mu.Unlock()
	if opens {
		for !t.Look(rt.forgetSetUp) {
		}
		close(mark.open)
	}
}

// forgetSetUp starts the record again and leaves the heap as it is. The world is stopped.
func (rt *Runtime) forgetSetUp() {
	rt.steady.reached = true
	rt.resetFigures()
	for _, t := range rt.threads {
		t.unrecorded = t.allocatedBytes()
		t.Counters = Counters{}
		t.sizer.Counts = results.TLAB{}
	}
	rt.startRecording()
	for _, t := range rt.threads {
		t.family = rt.recorder.family(t.family.ID)
	}
}
