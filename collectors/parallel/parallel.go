package parallel

import (
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/collectors/internal/compact"
	"github.com/heaplab/heaplab/collectors/internal/evacuate"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/collectors/internal/generational"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "parallel",
	Summary: "HotSpot's Parallel: young and full collections on several threads, adaptive sizes",
	Groups:  generational.Groups(settings.GroupWorkers, settings.GroupPauseGoal, settings.GroupParallel, settings.GroupThroughput),
	Traits:  vm.Traits{Moves: true},
	Validate: func(v settings.Values) error {
		_, err := policy.ParallelSizes(v)
		return err
	},
	New: newCollector,
}

const (
	causeErgonomics = "Ergonomics"

	// After a full collection that left Eden full, this many small objects go straight to old.
	spillAllowance = 63
	// The dense prefix is given up in the third full collection, and then every so many.
	firstMaximal, maximalEvery = 3, 20
)

type collector struct {
	*generational.Heap
	adaptive    *adaptive // nil when sizes are fixed
	parallelOld bool
	lastMaximal int
	spills      atomic.Int32

	lastYoung, lastFull time.Duration // when each last ended
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	v := rt.Settings
	sizes, err := policy.ParallelSizes(v)
	if err != nil {
		return nil, err
	}
	c := &collector{parallelOld: settings.ParallelOld.In(v)}
	c.Heap = generational.New(rt, generational.Config{Sizes: sizes, Tenuring: policy.NewTenuring(v), Workers: gang.Size(v), ParallelFull: c.parallelOld})
	c.SurvivorBuffers, c.OldBuffers = evacuate.Buffers{Cells: 4096, Bypass: 2049}, evacuate.Buffers{Cells: 1024, Bypass: 513}
	c.Adapt = func(*vm.Collection, *evacuate.Outcome) {}
	if settings.Adaptive.In(v) {
		c.adaptive = newAdaptive(v, sizes)
		c.Threshold, c.Adapt, c.AfterFull = c.adaptive.threshold, c.adaptToYoung, c.adaptToFull
		c.lastYoung, c.lastFull = host.Now(), host.Now()
	}
	return c, nil
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if r := t.AllocateIn(c.Eden, n); r != 0 {
		return r
	}
	if n >= c.Eden.Cells()/2 || c.spills.Load() > 0 && c.spills.Add(-1) >= 0 {
		return c.Old.Allocate(t, n)
	}
	return 0
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	t, n := request.Thread, request.Cells
	c.spills.Store(0)
	scavenged := c.YoungIsSafe() && c.CollectYoung(request.Cause)
	switch {
	case request.Full:
		c.collectFull(request.Cause, true)
	case !scavenged:
		c.collectFull(causeErgonomics, false)
	}
	if n == 0 {
		return 0
	}
	if c.adaptive != nil && c.adaptive.overheadExceeded() {
		t.Refusal = " (GC overhead limit exceeded)"
		return 0
	}
	if r := request.TakeFrom(c.Eden); r != 0 {
		return r
	}
	if scavenged {
		c.collectFull(request.Cause, false)
	}
	if n < c.Eden.Cells()/2 {
		c.spills.Store(spillAllowance)
	}
	if r := c.AllocateAnywhere(t, n); r != 0 {
		return r
	}
	c.Eden.End = min(c.From.Start, c.To.Start) // the policy may have left some of young unused
	c.collectFull(request.Cause, true)
	return c.AllocateAnywhere(t, n)
}

func (c *collector) collectFull(cause string, maximal bool) {
	prefix, number := compact.DensePrefix, c.Fulls()+1
	switch {
	case !maximal && !c.parallelOld:
		prefix = c.SerialPrefix()
	case maximal || number == firstMaximal || number-c.lastMaximal > maximalEvery:
		prefix, c.lastMaximal = nil, number
	}
	c.CollectFull(cause, prefix)
}

func (c *collector) adaptToYoung(event *vm.Collection, outcome *evacuate.Outcome) {
	event.Decisions = c.adaptive.afterYoung(youngSample{
		timing: measure(event, &c.lastYoung), edenBytes: c.Eden.Bytes(), oldFree: c.Old.FreeBytes(),
		survived: event.Tenuring.SurvivedBytes, promoted: event.Tenuring.PromotedBytes, overflow: outcome.Overflow,
	})
	c.Threshold = c.adaptive.threshold
	c.divideYoung(heap.CellsOf(c.adaptive.edenBytes()), heap.CellsOf(c.adaptive.survivor))
}

func (c *collector) adaptToFull(event *vm.Collection) {
	if event.Cause != vm.CauseExplicit {
		usage := c.Usage()
		c.adaptive.afterFull(measure(event, &c.lastFull), usage.Eden, usage.Old)
	}
	c.lastYoung += event.Elapsed() // it was not the mutators' time
}

// measure times a collection that is ending, and the interval since the last of its kind.
func measure(event *vm.Collection, last *time.Duration) timing {
	now, pause := host.Now(), event.Elapsed()
	t := timing{pause: pause, interval: max(0, now-pause-*last)}
	*last = now
	return t
}

// divideYoung lays out the empty Eden and to-space around from-space, which cannot move. The
// survivor spaces keep to the top of young, and reach a new size within two collections.
func (c *collector) divideYoung(eden, survivor heap.Cells) {
	young, size := c.YoungSpan, heap.Ref(survivor)
	if c.From.Start < c.To.Start {
		const unit = policy.ParallelAlignment
		inUse := heap.CellsOf(max(unit, policy.Up(c.From.Used().Bytes(), unit)))
		c.To.Reset(heap.Span{Start: max(young.End-size, c.From.Start.Plus(inUse)), End: young.End})
		c.From.End = c.To.Start
	} else {
		end := min(c.From.Start, young.End-size)
		c.To.Reset(heap.Span{Start: end - size, End: end})
	}
	c.Eden.Reset(heap.Span{Start: young.Start, End: min(young.Start.Plus(eden), c.From.Start, c.To.Start)})
}
