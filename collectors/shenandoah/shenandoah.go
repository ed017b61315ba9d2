package shenandoah

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/compact"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/collectors/internal/satb"
	"github.com/heaplab/heaplab/collectors/internal/trace"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "shenandoah",
	Summary: "HotSpot's Shenandoah: marks and compacts beside the mutators, with a load barrier",
	Purpose: "Pauses that do not grow with the heap, paid for in barriers and stalls",
	Groups:  []settings.Group{settings.GroupTLAB, settings.GroupBump, settings.GroupWorkers, settings.GroupShenandoah},
	Traits:  vm.Traits{Moves: true, Concurrent: true},
	New:     newCollector,
}

type collector struct {
	rt *vm.Runtime
	regionTable
	cycle
	heuristics *heuristics
	pacer      *pacer

	thread    *background.Thread
	gang      *gang.Gang
	marks     *trace.Marks
	tracer    *trace.Tracer
	compactor *compact.Compactor
	log       *satb.Queue
	// filter is the store barrier's table, in which vm.CardDirty means that a store has nothing to log.
	filter cards.Table
	// moving is the load barrier's table, which marks the collection set.
	moving []byte

	// copying is held for reading during every copy beside the mutators, so that setting barred waits for those.
	copying sync.RWMutex
	barred  bool
	// buffers are the workers'. The concurrent thread uses the first.
	buffers []copyBuffer
	copied  atomic.Int64 // bytes that no collection has recorded yet
}

// local is a mutator's own state.
type local struct {
	log    satb.Buffer
	copies copyBuffer
}

func localOf(t *vm.Thread) *local { return t.Local.(*local) }

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	v := rt.Settings
	size := regionBytes(policy.HeapBytes(v))
	rt.MapHeap(policy.Up(policy.HeapBytes(v), size), size)
	c := &collector{
		rt:         rt,
		heuristics: newHeuristics(v, rt.Span.Bytes(), size),
		pacer:      newPacer(v),
		gang:       gang.New(rt, gang.Size(v)),
		marks:      trace.NewMarks(rt),
		log:        satb.New(rt),
		filter:     cards.NewTable(rt),
		moving:     vm.Table[byte](rt, int(rt.Span.End>>vm.MovingShift)),
	}
	c.divide(heap.CellsOf(size))
	rt.MaxTLAB = c.regionCells()
	c.compactor = compact.New(rt, c.gang, c.marks)
	c.tracer = trace.New(rt, c.gang, c.marks)
	c.tracer.Keep = c.keepSnapshot
	c.live = c.tracer.CountLive(c.shift)
	c.buffers = make([]copyBuffer, c.gang.Size())
	for i := range c.buffers {
		c.buffers[i].cells = workerBufferCells
	}
	c.thread = background.Start(rt, c.runCycle)
	return c, nil
}

// Attach implements vm.Tender.
func (c *collector) Attach(t *vm.Thread) {
	t.Local = &local{copies: copyBuffer{cells: mutatorBufferCells}}
}

// Detach implements vm.Tender.
func (c *collector) Detach(t *vm.Thread) {
	c.log.Close(&localOf(t).log)
	c.retire(&localOf(t).copies)
}

// Allocate implements vm.Collector. It is a safepoint, if the thread is paced.
func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	c.pacer.await(t)
	if n <= c.regionCells() {
		return t.AllocateIn(&c.eden, n)
	}
	t.Shared.Lock(&c.pool.Mu)
	defer c.pool.Mu.Unlock()
	return c.allocateHumongous(n)
}

// Collect implements vm.Collector: a degenerated collection, then a full one, then out of memory.
func (c *collector) Collect(request vm.Request) heap.Ref {
	if !c.collectStopped(request) {
		r := c.allocateInPause(request)
		if r != 0 || request.Cells == 0 {
			return r
		}
		c.collectFull(request, false)
	}
	return c.allocateInPause(request)
}

func (c *collector) allocateInPause(request vm.Request) heap.Ref {
	if request.Cells > c.regionCells() {
		return c.allocateHumongous(request.Cells)
	}
	return request.TakeFrom(&c.eden)
}

// Usage implements vm.Collector. Regions that only wait for a cleanup count as free.
func (c *collector) Usage() results.Usage {
	free := c.bytes(c.pool.Free()+len(c.trash)) + c.unused(c.eden.current) + c.unused(c.copies.current)
	capacity := c.rt.Span.Bytes()
	return results.Usage{Space: results.Space{UsedBytes: capacity - free, CapacityBytes: capacity}}
}

// Objects implements vm.Collector. It leaves out the originals of copies.
func (c *collector) Objects(visit func(heap.Ref)) {
	h := c.rt.Heap
	for r := range c.inUse() {
		if r.kind != humongous {
			h.Walk(r.Used(), func(object heap.Ref) {
				if !h.Mark(object).Forwarded() {
					visit(object)
				}
			})
		} else if r.object == r.Start {
			visit(r.object)
		}
	}
}

// Map implements vm.Mapper. The unused end of a region that no chain goes on in counts as used.
func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseFree, c.rt.Span)
	uses := [...]vm.Use{regular: vm.UseObjects, collected: vm.UseCandidate, humongous: vm.UseLarge}
	for r := range c.inUse() {
		m.Space(uses[r.kind], r.Span)
		if r == c.eden.current || r == c.copies.current {
			m.Used(r.Used())
		} else {
			m.Used(r.Span)
		}
	}
}

// CheckObject implements vm.Checker.
func (c *collector) CheckObject(r heap.Ref) error {
	if c.marksComplete && c.inSnapshot(r) && !c.marks.Has(r) {
		return errors.New("it is reachable, but concurrent marking missed it")
	}
	return nil
}

// CheckSlot implements vm.Checker.
func (c *collector) CheckSlot(slot heap.Slot, _ heap.Ref) error {
	if c.stage == updating && slot.Cell() >= c.regionOf(slot.Cell()).updateTop && c.isMoving(*c.rt.Heap.At(slot)) {
		return errors.New("lost object: it refers into the collection set, and nothing will update it")
	}
	return nil
}

// ResetFigures implements vm.Reporter.
func (c *collector) ResetFigures() { c.gang.ResetFigures() }

// Report implements vm.Reporter.
func (c *collector) Report(trial *results.Trial) {
	trial.GC.Workers = c.gang.Figures()
	*trial.Heap.SideTableBytes += c.tableBytes() + c.log.PeakBytes()
}
