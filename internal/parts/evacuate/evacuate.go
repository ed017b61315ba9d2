// Package evacuate copies the live objects out of a space or a set of regions, on one worker or many.
//
// The work is a stack of slots that refer into the space. A worker prefetches the targets of one
// batch while it copies those of the batch before, because evacuation mostly waits for memory.
// Workers race for an object by a CAS on its mark word; the winner copies it and scans the copy.
//
// What to copy is a span, or in a heap of regions a table of roles. The two share all but the scanning
// loops: the branches between them are predictable, and cost 2 to 4% of the instructions.
package evacuate

import (
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

// Plan describes one evacuation.
type Plan struct {
	// From holds the objects to copy. It may include an empty Survivor.
	From     heap.Span
	Survivor plab.Destination
	// Threshold is the age from which objects go to Old.
	Threshold int

	// Roles takes the place of From in a heap of regions, and needs a Watcher. Objects in a region that
	// is not young go to Old, whatever their age.
	Roles   Roles
	Watcher Watcher

	// The rest is for generational collectors, whose old generation lies below From if that is given.
	Old plab.Destination
	// Dirty is the parts of old that may refer into From, and Index finds their slots.
	Dirty []heap.Span
	Index *cards.Index
	// Cards is marked for each slot in old that refers to a young object afterwards.
	Cards cards.Table
	// Promoted is told by any worker about the spans of old that it filled, once scanning is over.
	Promoted func(heap.Span)
}

// Outcome is what an evacuation did.
type Outcome struct {
	Ages        policy.AgeTable
	CopiedBytes int64
	// Of those, the bytes that had never survived before, and those that were old already.
	EdenBytes, OldBytes int64
	// Overflow is set if objects were promoted for lack of room in Survivor.
	Overflow bool
	// Failed is set if some objects fitted nowhere. They stay in From, with heap.Stayed in their marks.
	Failed      bool
	StayedBytes int64
	// Working is the workers' time, and Scanning the part that went to cards. Only Roles has them timed.
	Working, Scanning time.Duration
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
		w := &worker{id: id, rt: rt, h: rt.Heap, queue: e.pool.Queue(id), parallel: g.Size() > 1}
		w.survivor.Worker, w.old.Worker = id, id
		w.racy = rt.Chaos.Fault == vm.FaultRacyForwarding
		e.workers = append(e.workers, w)
	}
	return e
}

// Run evacuates, with the world stopped.
func (e *Evacuator) Run(plan Plan) Outcome {
	for _, w := range e.workers {
		w.Plan = plan
		w.survivor.Destination, w.old.Destination = plan.Survivor, plan.Old
		w.tally, w.shared = tally{}, w.parallel
		w.regional = plan.Watcher != nil
	}
	dirty := cards.Runs{All: plan.Dirty}
	e.pool.Run(func(id int) {
		w := e.workers[id]
		w.started = host.Now()
		if id == 0 {
			e.rt.Roots(w.updateRoot)
		}
		for claim := dirty.Claim(); len(claim) > 0; claim = dirty.Claim() {
			w.scanCards(claim)
		}
	}, func(id int) {
		e.workers[id].drain(0)
	}, func(id int, piece gang.Slots) {
		e.workers[id].push(piece.First, piece.End)
	}, func(id int) {
		e.workers[id].finish()
	})

	var total Outcome
	for _, w := range e.workers {
		e.gang.Copied(w.id, total.add(&w.tally))
	}
	e.rt.Traced(total.CopiedBytes + total.StayedBytes)
	return total
}

// add counts a worker's part, and returns the bytes that it copied.
func (o *Outcome) add(t *tally) (copied int64) {
	for age, bytes := range t.survived {
		o.Ages[age] += bytes
		copied += bytes
	}
	for _, cells := range t.promoted {
		copied += cells.Bytes()
	}
	o.CopiedBytes += copied
	o.EdenBytes += t.survived[1] + t.promoted[0].Bytes()
	o.OldBytes += t.promoted[ageOfOld].Bytes()
	o.StayedBytes += t.stayed.Bytes()
	o.Failed = o.StayedBytes > 0
	o.Overflow = o.Overflow || t.overflow
	o.Working += t.working
	o.Scanning += t.scanning
	return copied
}
