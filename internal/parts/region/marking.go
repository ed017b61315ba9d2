package region

import (
	"errors"
	"unsafe"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/satb"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
)

// Marking traces a snapshot of the tenured regions beside the mutators. The snapshot is what lay below
// each region's top at mark start (TAMS); all else counts as live. It belongs to the concurrent thread
// and to pauses, but mutators may call Overwritten.
type Marking struct {
	Marks     *trace.Marks
	Compactor *compact.Compactor

	heap    *Heap
	tracer  *trace.Tracer
	log     satb.Queue
	barrier vm.Barrier
	// By number: the top at mark start, or 0, and the marked cells that start in the region.
	tops     []heap.Ref
	live     []heap.Cells
	complete bool
}

// NewMarking returns a marking with no snapshot, whose pauses run on a gang. It sets the
// collector's barrier, and adds SATB to that while it runs.
func NewMarking(h *Heap, g *gang.Gang, barrier vm.Barrier) *Marking {
	rt := h.rt
	m := &Marking{Marks: trace.NewMarks(rt), heap: h, barrier: barrier}
	rt.SetBarrier(barrier)
	m.Compactor = compact.New(rt, g, m.Marks)
	m.tops = vm.Table[heap.Ref](rt, h.Number(rt.Span.End))
	m.tracer = trace.New(rt, g, m.Marks)
	m.live = m.tracer.CountLive(h.Shift)
	// A reference to anything else may have gone stale while it waited, so it is tested last of all.
	m.tracer.Keep = func(batch []heap.Ref) []heap.Ref {
		kept, tops, shift := batch[:0], m.tops, h.Shift&31
		for _, r := range batch {
			if r < tops[r>>shift] {
				kept = append(kept, r)
			}
		}
		return kept
	}
	return m
}

// InSnapshot reports whether only a mark keeps r alive.
func (m *Marking) InSnapshot(r heap.Ref) bool { return r < m.tops[m.heap.Number(r)] }

// Top returns the end of a region's part of the snapshot.
func (m *Marking) Top(r *Region) heap.Ref { return max(r.Start, m.tops[r.Number]) }

// Start takes the snapshot and reads the roots, with the world stopped. Every region must be forgotten.
func (m *Marking) Start() {
	m.complete = false
	m.setSATB(m.heap.rt.Chaos.Fault != vm.FaultNoMarkingBarrier)
	for r := range m.heap.Tenured() {
		m.tops[r.Number] = r.Used().End
	}
	m.heap.rt.Roots(func(root *heap.Ref) { m.Push(*root) })
}

func (m *Marking) setSATB(on bool) {
	m.barrier.SATB = on
	m.heap.rt.SetBarrier(m.barrier)
}

// Overwritten implements vm.SATBMarker.
func (m *Marking) Overwritten(_ *vm.Thread, refs []heap.Ref) {
	m.heap.rt.Jitter()
	m.log.Add(m.tracer.Keep(refs))
}

// Push adds r to the work, if it is in the snapshot.
func (m *Marking) Push(r heap.Ref) {
	if m.InSnapshot(r) {
		m.tracer.Push(r)
	}
}

// Step takes over what mutators have logged, marks at most so many batches, and reports whether more
// may be left.
func (m *Marking) Step(batches int) (more bool) {
	for _, r := range m.log.Take() {
		m.Push(r)
	}
	for more = true; more && batches > 0; batches-- {
		more = m.tracer.Step()
	}
	return more
}

// Run marks on the concurrent thread until no work is left, and tells progress what it has marked.
func (m *Marking) Run(t *background.Thread, progress func(heap.Cells)) {
	const batchesAtATime = 8
	for more := true; more; t.Poll() {
		more = m.Step(batchesAtATime)
		progress(m.tracer.Progress())
	}
}

// Finish completes the marking on all workers, with the world stopped.
func (m *Marking) Finish() {
	m.Step(0)
	m.tracer.Finish()
	m.complete = true
	m.setSATB(false)
}

// TryFinish is Finish on one thread, but gives up after so many batches. It reports whether it finished.
func (m *Marking) TryFinish(batches int) bool {
	if m.complete = !m.Step(batches); m.complete {
		m.setSATB(false)
	}
	return m.complete
}

// Marked returns the cells of the marked objects that start in a region.
func (m *Marking) Marked(r *Region) heap.Cells { return m.live[r.Number] }

// Live adds to those what lies above the snapshot. A humongous object's regions all answer as its first.
func (m *Marking) Live(r *Region) heap.Cells {
	if r.Kind == Humongous {
		r = m.heap.Of(r.Object.Start)
	}
	return m.Marked(r) + heap.Cells(r.Used().End-m.Top(r))
}

// Forget takes a region out of the snapshot, and clears its marks. A region that is freed needs it.
func (m *Marking) Forget(r *Region) {
	if m.tops[r.Number] != 0 {
		m.Marks.Reset(r.Span)
		m.tops[r.Number], m.live[r.Number] = 0, 0
	}
}

// Abandon drops the work and the snapshot, with the world stopped.
func (m *Marking) Abandon() {
	m.tracer.Abandon()
	m.log.Take()
	m.setSATB(false)
	for r := range m.heap.Each(Trash, Humongous) {
		m.Forget(r)
	}
}

// CheckObject is vm.Checker's: once marking has ended, all that is reachable must be marked.
func (m *Marking) CheckObject(r heap.Ref) error {
	if m.complete && m.InSnapshot(r) && !m.Marks.Has(r) {
		return errors.New("it is reachable, but concurrent marking missed it")
	}
	return nil
}

// TableBytes returns the memory of the regions' records and of the log.
func (m *Marking) TableBytes() int64 {
	return int64(len(m.heap.Regions))*int64(unsafe.Sizeof(Region{})+unsafe.Sizeof(allocators.Bump{})) + m.log.PeakBytes()
}
