package markregion

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// nameDefrag is the name of a full collection that evacuates.
const nameDefrag = "Defrag"

// Retry returns the cells that a request wants, after a collection, or 0.
func (s *Space) Retry(request vm.Request) heap.Ref {
	if request.Cells == 0 {
		return 0
	}
	r := s.Allocate(request.Thread, request.Cells)
	if r == 0 && s.headroom > s.leastHeadroom {
		s.headroom = s.leastHeadroom
		r = s.Allocate(request.Thread, request.Cells)
	}
	return r
}

// Run is one collection: it takes the threads' blocks away, lets trace change the marks, and sweeps.
func (s *Space) Run(kind results.Kind, cause string, trace func(*vm.Collection)) {
	for _, t := range s.rt.Threads() {
		allocatorOf(t).release()
	}
	s.rt.Collect(kind, cause, func(event *vm.Collection) {
		if kind == results.Old {
			event.TakeBuffers() // or the sweep would list a hole that a thread still has
		}
		trace(event)
		if kind == results.Full && s.Retraced != nil {
			s.Retraced(event)
		}
		if s.Log != nil {
			s.Log.Rearm()
			s.Log.Clear()
		}
		s.sweep(kind == results.Full)
		event.Phase("Sweep", s.gang.Size())
	})
}

// TraceNew keeps the marks, and so all that is old. It traces from the roots and the logged slots.
func (s *Space) TraceNew(event *vm.Collection, visited Visitor) {
	s.choose(block.isNew)
	s.copier.run(event, s.Log.Buffers, visited)
}

func (s *Space) traceAll(event *vm.Collection, fragmented bool) {
	s.Marks.Reset(s.rt.Span)
	s.spared = 0
	if fragmented && s.choose(anyBlock) {
		event.Name = nameDefrag
		s.copier.run(event, nil, nil)
		return
	}
	s.rt.Roots(s.tracer.PushRoot)
	s.tracer.Finish()
	event.Phase("Mark", s.gang.Size())
}

// Collect implements vm.Collector with a full collection. While the object does not fit, it goes on
// evacuating for as long as that frees blocks.
func (s *Space) Collect(request vm.Request) heap.Ref {
	fragmented := request.Full || s.starved || s.wasteful()
	s.Run(results.Full, request.Cause, func(event *vm.Collection) { s.traceAll(event, fragmented) })
	s.starved = false
	if s.freeBlocks < s.leastHeadroom/2 && s.wasteful() {
		s.lastResort(vm.Request{Cause: request.Cause}) // or no later collection would have room to copy
	}

	for mostFree := -1; ; {
		freeBlocks := s.freeBlocks
		r := s.Retry(request)
		if r != 0 || request.Cells == 0 || !s.couldFit(request.Cells) {
			return r
		}
		if freeBlocks <= mostFree {
			return s.useHeadroom(request)
		}
		mostFree = freeBlocks
		s.lastResort(request)
	}
}

// useHeadroom lets a large object have the last free blocks, since there is as much room in others.
func (s *Space) useHeadroom(request vm.Request) (r heap.Ref) {
	if request.Cells > largeCells {
		r = s.takePages(request.Cells, 0)
	}
	if r == 0 {
		request.Thread.Refusal = " (evacuation cannot make a run of free lines that is long enough)"
	}
	return r
}

// couldFit reports whether n more cells would fit, if what is live lay side by side.
func (s *Space) couldFit(n heap.Cells) bool {
	return s.leastHeadroom > 0 && s.live.Bytes()+n.Bytes()+s.headroomBytes() <= s.rt.Span.Bytes()
}

// lastResort follows a collection in the same pause, so the holes are known and copies can go there.
func (s *Space) lastResort(request vm.Request) {
	s.Run(results.Full, request.Cause, func(event *vm.Collection) {
		event.Name = nameDefrag
		if request.Cells > largeCells {
			s.chooseRun(int((request.Cells-1)/blockCells) + 1)
		}
		s.solo.workers[0].holes = s.chooseEmptiest()
		s.Marks.Reset(s.rt.Span)
		s.solo.run(event, nil, nil)
	})
}
