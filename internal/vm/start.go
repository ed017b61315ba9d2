package vm

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
)

// StartRun starts the record, and its clock, again. After a warm-up it first drops every root and
// collects the heap. No mutator may be alive.
func (rt *Runtime) StartRun(warm bool) {
	rt.steady = nil
	if warm {
		t := new(Thread)
		rt.Run(t, 0, t.collectWarmup)
	}
	if rt.tlabs != nil && rt.info.Obeys(settings.GroupGenerations) {
		rt.runServiceThreads()
	}
	rt.quietly(func() {
		if warm {
			rt.resetFigures()
		}
		rt.startRecording()
	})
}

func (t *Thread) collectWarmup() {
	rt := t.Runtime
	request := Request{Thread: t, Cause: CauseExplicit, Full: true, AfterWarmup: true}
	if director, directs := rt.Collector.(Director); directs {
		rt.Pause(t.self, func() { rt.shared = sharedRoots{} })
		director.Request(request)
		return
	}
	rt.Pause(t.self, func() {
		rt.shared = sharedRoots{}
		rt.Collector.Collect(request)
	})
}

func (rt *Runtime) resetFigures() {
	if reporter, ok := rt.Collector.(Reporter); ok {
		reporter.ResetFigures()
	}
}

// runServiceThreads leaves Eden and the TLAB rules as a program finds them on a real JVM, whose main
// thread and compiler thread each take a TLAB and hardly use it. Counting those two also halves the
// first TLAB of the threads that follow.
func (rt *Runtime) runServiceThreads() {
	const serviceThreads = 2
	for range serviceThreads {
		t := new(Thread)
		rt.Run(t, 0, func() { t.Allocate(heap.ByteArray, 0) })
	}
	rt.tlabs.CountThreads(serviceThreads)
}
