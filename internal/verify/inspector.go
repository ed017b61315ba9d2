package verify

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// inspector is the collector on which a workload is checked. Each collection copies every object to
// addresses further on in a long ring, and poisons where it was. So a stale Ref finds no object, even
// one that would have done no harm under the collector that the user named.
type inspector struct {
	rt *vm.Runtime
	// limit is the most that may be in use. The ring holds several times that.
	limit heap.Cells

	mu    sync.Mutex
	used  heap.Span
	sites map[site]int // visits

	// poisoned is what the last collection left. Memory from dirty up to there is still resident.
	poisoned heap.Span
	dirty    heap.Ref
	// odds against a collection at a safepoint keep the copying in proportion to the program's work.
	odds       int
	collecting atomic.Bool
}

// site is the innermost calls that led to a safepoint.
type site [8]uintptr

const (
	// The first visits to each site always collect, so that a mistake in rare code shows too.
	firstVisits = 2
	// Later ones pay for this many cells of copying each, and a collection costs pauseCells besides.
	cellsPerVisit = 32
	pauseCells    = 2048

	releaseBytes = 4 * units.MiB
)

var inspectorInfo = vm.Info{
	Name:   "the workload's check",
	Traits: vm.Traits{Moving: vm.InPauses},
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		// A copy that starts the ring again must not reach the originals, which takes four times the limit.
		const laps, leastRing = 4, units.GiB
		limit := min(policy.HeapBytes(rt.Settings), heap.MaxBytes/laps)
		rt.ReserveHeap(max(laps*limit, leastRing), 0)
		rt.MaxBytes = limit
		start := heap.Span{Start: rt.Span.Start, End: rt.Span.Start}
		return &inspector{rt: rt, limit: heap.CellsOf(limit), used: start, poisoned: start, dirty: start.Start, sites: map[site]int{}, odds: 1}, nil
	},
}

// goroutine returns the caller's number, which Go tells only at the top of a stack trace.
func goroutine() string {
	var trace [32]byte
	return string(bytes.Fields(trace[:runtime.Stack(trace[:], false)])[1])
}

func (c *inspector) Attach(t *vm.Thread) { t.Local = goroutine() }
func (c *inspector) Detach(*vm.Thread)   {}

// Inspect implements vm.Inspector.
func (c *inspector) Inspect(t *vm.Thread) {
	var here site
	runtime.Callers(3, here[:])
	c.mu.Lock()
	c.sites[here]++
	due := c.sites[here] <= firstVisits || rand.IntN(c.odds) == 0
	c.mu.Unlock()
	if !due {
		return
	}
	if t.Local != goroutine() {
		panic(vm.Misuse("a Mutator is used by another thread: each uses the one that it was given"))
	}
	t.Collect(vm.CauseForced, true)
}

func (c *inspector) Allocate(_ *vm.Thread, n heap.Cells) heap.Ref {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > min(c.limit-c.used.Cells(), heap.Cells(c.rt.Span.End-c.used.End)) {
		return 0
	}
	r := c.used.End
	c.used.End = r.Plus(n)
	return r
}

func (c *inspector) Collect(request vm.Request) heap.Ref {
	c.collecting.Store(true)
	defer c.collecting.Store(false)
	c.checkPoison()
	c.rt.Collect(results.Full, request.Cause, func(*vm.Collection) { c.copyAll() })
	if request.Cells == 0 {
		return 0
	}
	return c.Allocate(request.Thread, request.Cells)
}

func (c *inspector) checkPoison() {
	if !c.rt.Heap.Poisoned(c.poisoned) {
		panic(&vm.Failure{Status: results.Crash,
			Cause: "a stale slice was written to: after a safepoint, call Bytes, Ints or Longs again"})
	}
	if done := (heap.Span{Start: c.dirty, End: c.poisoned.End}); done.Bytes() >= releaseBytes || c.used.Start < done.End {
		c.rt.Commit(done)
		c.rt.Release(done)
		c.dirty = c.used.Start
	}
}

// copyAll is Cheney's algorithm.
func (c *inspector) copyAll() {
	h, from, ring := c.rt.Heap, c.used, c.rt.Span
	to := heap.Span{Start: from.End, End: from.End}
	if heap.Cells(ring.End-from.End) < c.limit {
		to = heap.Span{Start: ring.Start, End: ring.Start}
	}
	roots := 0
	forward := func(slot *heap.Ref) {
		r := *slot
		if !from.Has(r) || !h.Class(r).Valid() {
			panic(&vm.Failure{Status: results.Crash,
				Cause: "a stale Ref was put in a Frame or a Handle: it was kept in a Go variable across a safepoint"})
		}
		if mark := h.Mark(r); !mark.Forwarded() {
			size := h.Size(r)
			h.Move(to.End, heap.Span{Start: r, End: r.Plus(size)})
			*mark = mark.ForwardTo(to.End)
			to.End = to.End.Plus(size)
		}
		*slot = h.Mark(r).Forwardee()
	}
	c.rt.Roots(func(root *heap.Ref) {
		roots++
		forward(root)
	})
	for r := to.Start; r < to.End; r = r.Plus(h.Size(r)) {
		for slot, end := h.Slots(r); slot < end; slot += heap.RefBytes {
			if *h.At(slot) != 0 {
				forward(h.At(slot))
			}
		}
	}
	h.Poison(from)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used, c.poisoned = to, from
	c.odds = (pauseCells + int(to.Cells()) + roots) / cellsPerVisit
}

func (c *inspector) Usage() results.Usage {
	return results.Usage{Space: results.Space{UsedBytes: c.used.Bytes(), CapacityBytes: c.limit.Bytes()}}
}

func (c *inspector) Objects(visit func(heap.Ref)) { c.rt.Heap.Walk(c.used, visit) }
