// Package evacuate copies the live objects out of a space, on one worker or many.
//
// The work is a stack of slots that refer into the space. A worker prefetches the targets of one
// batch while it copies those of the batch before, because evacuation mostly waits for memory.
// Workers race for an object by a CAS on its mark word; the winner copies it and scans the copy.
package evacuate

import (
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// Plan describes one evacuation.
type Plan struct {
	// From holds the objects to copy. It may include an empty Survivor.
	From     heap.Span
	Survivor Destination
	// Threshold is the age from which objects go to Old.
	Threshold int

	// The rest is for generational collectors, whose old generation lies below From.
	Old Destination
	// Dirty is the parts of old that may refer into From, and Index finds their slots.
	Dirty []heap.Span
	Index *cards.Index
	// Cards is marked for each slot in old that still refers into From afterwards.
	Cards cards.Table
	// Promoted is told by any worker about the spans of old that it filled, once scanning is over.
	Promoted func(heap.Span)
}

// Outcome is what an evacuation did.
type Outcome struct {
	Ages        policy.AgeTable
	CopiedBytes int64
	// Overflow is set if objects were promoted for lack of room in Survivor.
	Overflow bool
	// Failed is set if some objects fitted nowhere. They stay in From, with heap.Stayed in their marks.
	Failed bool
}

// Evacuator runs evacuations on a gang.
type Evacuator struct {
	rt      *vm.Runtime
	gang    *gang.Gang
	pool    *gang.Pool[heap.Slot]
	workers []*worker
}

// New returns an evacuator.
func New(rt *vm.Runtime, g *gang.Gang) *Evacuator {
	e := &Evacuator{rt: rt, gang: g, pool: gang.NewPool[heap.Slot](g)}
	for id := range g.Size() {
		e.workers = append(e.workers, &worker{id: id, rt: rt, h: rt.Heap, queue: e.pool.Queue(id), shared: g.Size() > 1})
	}
	return e
}

// Run evacuates, with the world stopped.
func (e *Evacuator) Run(plan Plan) Outcome {
	for _, w := range e.workers {
		w.Plan, w.Outcome, w.promoted = plan, Outcome{}, 0
	}
	dirty := cards.Runs{All: plan.Dirty}
	e.pool.Run(func(id int) {
		w := e.workers[id]
		if id == 0 {
			e.rt.Roots(w.updateRoot)
		}
		for claim := dirty.Claim(); len(claim) > 0; claim = dirty.Claim() {
			w.scanCards(claim)
		}
	}, func(id int) {
		e.workers[id].drain(0)
	}, func(id int, piece gang.Slots) {
		e.workers[id].pushRange(0, piece.First, piece.End)
	}, func(id int) {
		e.workers[id].finish()
	})

	var total Outcome
	for _, w := range e.workers {
		copied := w.promoted.Bytes()
		for age, bytes := range w.Ages {
			total.Ages[age] += bytes
			copied += bytes
		}
		e.gang.Copied(w.id, copied)
		total.CopiedBytes += copied
		total.Overflow = total.Overflow || w.Overflow
		total.Failed = total.Failed || w.Failed
	}
	return total
}
