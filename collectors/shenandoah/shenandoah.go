package shenandoah

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/region"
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
	Traits:  vm.Traits{Moving: vm.Concurrently, Concurrent: true},
	New:     newCollector,
}

type collector struct {
	rt *vm.Runtime
	*region.Heap
	cycle
	heuristics *heuristics
	pacer      *pacer

	// Pool.Mu guards these, outside pauses. Only pauses change the kind of a region in use.
	eden   eden
	copies *allocators.Chain
	trash  []*region.Region
	// reserve is how many regions are kept for copies, and copiedInto has the numbers of this cycle's.
	reserve    int
	copiedInto []int

	thread *background.Thread
	gang   *gang.Gang
	*region.Marking
	// moving is the load barrier's table, which marks the collection set.
	moving []byte

	// copying is held for reading during every copy beside the mutators, so that disabling it waits for those.
	copying         sync.RWMutex
	copyingDisabled bool
	// buffers are the workers'. The concurrent thread uses the first.
	buffers []*plab.Buffer
	copied  atomic.Int64 // bytes that no collection has recorded yet
}

func bufferOf(t *vm.Thread) *plab.Buffer { return t.Local.(*plab.Buffer) }

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	v := rt.Settings
	size := regionBytes(policy.HeapBytes(v))
	rt.ReserveHeap(policy.Up(policy.HeapBytes(v), size), size)
	c := &collector{
		rt:         rt,
		heuristics: newHeuristics(v, rt.Span.Bytes(), size),
		pacer:      newPacer(v),
		gang:       gang.New(rt, gang.Size(v)),
		moving:     vm.Table[byte](rt, int(rt.Span.End>>vm.MovingShift)),
	}
	c.Heap = region.New(rt, heap.CellsOf(size), c.assigned)
	c.Marking = region.NewMarking(c.Heap, c.gang, vm.Barrier{})
	c.Resize(len(c.Regions))
	c.updateTops = vm.Table[heap.Ref](rt, c.Number(rt.Span.End))
	c.trash, c.set = make([]*region.Region, 0, len(c.Regions)), make([]*region.Region, 0, len(c.Regions))
	c.reserve = (len(c.Regions)*settings.ShenandoahEvacReserve.In(v) + 99) / 100
	c.eden, c.copies = eden{c.Pool.NewChain(c.growEden), c.pacer}, c.Pool.NewChain(c.growCopies)
	rt.MaxTLAB = c.RegionCells()
	for range c.gang.Size() {
		c.buffers = append(c.buffers, c.newBuffer(workerBuffers))
	}
	c.thread = background.Start(rt, c.runCycle)
	return c, nil
}

// Attach implements vm.Attacher.
func (c *collector) Attach(t *vm.Thread) { t.Local = c.newBuffer(mutatorBuffers) }

// Detach implements vm.Attacher.
func (c *collector) Detach(t *vm.Thread) { c.retire(bufferOf(t)) }

// Allocate implements vm.Collector. It is a safepoint, if the thread is paced.
func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	c.pacer.await(t)
	if n <= c.RegionCells() {
		return t.AllocateIn(&c.eden, n)
	}
	t.Shared.Lock(&c.Pool.Mu)
	defer c.Pool.Mu.Unlock()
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
	if request.Cells > c.RegionCells() {
		return c.allocateHumongous(request.Cells)
	}
	return request.TakeFrom(&c.eden)
}

// Usage implements vm.Collector. Regions that only wait for a cleanup count as free.
func (c *collector) Usage() results.Usage {
	free := c.bytes(c.Pool.Free() + len(c.trash))
	for _, open := range [...]*allocators.Bump{c.eden.Current(), c.copies.Current()} {
		if open != nil {
			free += open.Free().Bytes()
		}
	}
	capacity := c.rt.Span.Bytes()
	return results.Usage{Space: results.Space{UsedBytes: capacity - free, CapacityBytes: capacity}}
}

// Objects implements vm.Collector. It leaves out the originals of copies.
func (c *collector) Objects(visit func(heap.Ref)) {
	h := c.rt.Heap
	for r := range c.Tenured() {
		if r.Kind != region.Humongous {
			h.Walk(r.Used(), func(object heap.Ref) {
				if !h.Mark(object).Forwarded() {
					visit(object)
				}
			})
		} else if r.StartsHumongous() {
			visit(r.Start)
		}
	}
}

// Map implements vm.Mapper. The unused end of a region that no chain goes on in counts as used.
func (c *collector) Map(m vm.Map) {
	m.Space(vm.UseFree, c.rt.Span)
	uses := [...]vm.Use{region.Regular: vm.UseObjects, region.Humongous: vm.UseLarge}
	for r := range c.Tenured() {
		m.Space(uses[r.Kind], r.Span)
		if c.isMoving(r.Start) {
			m.Space(vm.UseCandidate, r.Span)
		}
		if r.Bump == c.eden.Current() || r.Bump == c.copies.Current() {
			m.Used(r.Used())
		} else {
			m.Used(r.Span)
		}
	}
}

// CheckSlot implements vm.Checker.
func (c *collector) CheckSlot(slot heap.Slot, _ heap.Ref) error {
	if c.stage == updating && slot.Cell() >= c.updateTops[c.Number(slot.Cell())] && c.isMoving(*c.rt.Heap.At(slot)) {
		return errors.New("lost object: it refers into the collection set, and nothing will update it")
	}
	return nil
}

// ResetFigures implements vm.Reporter.
func (c *collector) ResetFigures() { c.gang.ResetFigures() }

// Report implements vm.Reporter.
func (c *collector) Report(trial *results.Trial) {
	trial.GC.Workers = c.gang.Figures()
	*trial.Heap.SideTableBytes += c.Marking.TableBytes()
}
