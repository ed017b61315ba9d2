package markregion

import (
	"github.com/heaplab/heaplab/collectors/internal/slotlog"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// nameDefrag is the name of a full collection that evacuates.
const nameDefrag = "Defrag"

// Retry returns the cells that a request wants, after a collection, or 0.
func (a *Allocator) Retry(request vm.Request) heap.Ref {
	if request.Cells == 0 {
		return 0
	}
	r := a.Allocate(request.Cells)
	if s := a.s; r == 0 && s.headroom > s.leastHeadroom {
		s.headroom = s.leastHeadroom
		r = a.Allocate(request.Cells)
	}
	return r
}

// Collect is one collection: it takes the threads' blocks away, lets trace change the marks, and sweeps.
func (s *Space) Collect(kind results.Kind, cause string, trace func(*vm.Collection)) {
	for a := range s.allocators {
		a.release()
	}
	s.rt.Collect(kind, cause, func(event *vm.Collection) {
		trace(event)
		s.sweep(kind == results.Full)
		event.Phase("Sweep", s.gang.Size())
	})
}

// TraceNew keeps the marks, and so all that is old. It traces from the roots and from a log, which
// must name every slot of a marked object that refers to one that is not.
func (s *Space) TraceNew(event *vm.Collection, log []*slotlog.Buffer) {
	s.choose(block.isNew)
	s.copier.run(event, log)
}

func (s *Space) traceAll(event *vm.Collection, fragmented bool) {
	s.Marks.Reset(s.rt.Span)
	if fragmented && s.choose(anyBlock) {
		event.Name = nameDefrag
		s.copier.run(event, nil)
		return
	}
	s.rt.Roots(s.tracer.PushRoot)
	s.tracer.Finish()
	event.Phase("Mark", s.gang.Size())
}

// CollectFull is the whole of vm.Collector.Collect for the thread that a belongs to. While that
// thread's object does not fit, it goes on evacuating for as long as that frees blocks.
func (s *Space) CollectFull(request vm.Request, a *Allocator) heap.Ref {
	fragmented := request.Full || s.starved || s.wasteful()
	s.Collect(results.Full, request.Cause, func(event *vm.Collection) { s.traceAll(event, fragmented) })
	s.starved = false
	if s.freeBlocks < s.leastHeadroom/2 && s.wasteful() {
		s.lastResort(vm.Request{Cause: request.Cause}) // or no later collection would have room to copy
	}

	for mostFree := -1; ; {
		freeBlocks := s.freeBlocks
		r := a.Retry(request)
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
	s.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		event.Name = nameDefrag
		if request.Cells > largeCells {
			s.chooseRun(int((request.Cells-1)/blockCells) + 1)
		}
		s.solo.workers[0].holes = s.chooseEmptiest()
		s.Marks.Reset(s.rt.Span)
		s.solo.run(event, nil)
	})
}
