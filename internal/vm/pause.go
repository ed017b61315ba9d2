package vm

import (
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/safepoint"
)

// Pause stops the world and runs op on the caller's goroutine, which must be running. Other pauses
// may come first. It unwinds if the run has been aborted. The pause is recorded, even if op does no
// collection.
func (rt *Runtime) Pause(self *safepoint.Thread, op func()) {
	for !rt.tryPause(self, op) {
	}
}

// tryPause is Pause, but returns false after waiting out a pause that was asked for first.
func (rt *Runtime) tryPause(self *safepoint.Thread, op func()) bool {
	rt.Jitter()
	start := host.Now()
	stop, stopped := self.TryStop()
	if stopped {
		cpu := host.ProcessCPU()
		if rt.Failure() == nil {
			rt.Guard(func() { rt.runStopped(op) }) // a failure must be known before any thread sees the heap again
			if rt.recorder.pauseKind != "" || !rt.info.Traits.NeverCollects {
				rt.recorder.paused(start, stop, host.ProcessCPU()-cpu)
			}
		}
		self.Resume()
	}
	rt.Unwind()
	return stopped
}

func (rt *Runtime) runStopped(op func()) {
	for _, t := range rt.threads {
		t.flushSATB()
	}
	if rt.verifier != nil {
		rt.verifier.Pause(op)
	} else {
		op()
	}
}

// Look runs f, which must not collect, with the world stopped, and records no pause. It returns false
// if another pause came first. It is a safepoint.
func (t *Thread) Look(f func()) bool {
	_, stopped := t.self.TryStop()
	if stopped {
		if t.Runtime.Failure() == nil {
			t.Runtime.Guard(f)
		}
		t.self.Resume()
	}
	t.Runtime.Unwind()
	return stopped
}

// quietly runs op with the collector's own threads stopped, and records no pause.
func (rt *Runtime) quietly(op func()) {
	self := rt.Join()
	defer self.Leave(safepoint.Blocked)
	for {
		if _, stopped := self.TryStop(); stopped {
			defer self.Resume()
			rt.Guard(op)
			return
		}
	}
}
