package parallel

import (
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "parallel",
	Summary: "HotSpot's Parallel: young and full collections on several threads, adaptive sizes",
	Purpose: "The most throughput on many cores, with no bound on pauses",
	Groups: generational.Groups(settings.GroupWorkers, settings.GroupPauseGoal, settings.GroupParallel,
		settings.GroupThroughput, settings.GroupGrowth),
	Traits: vm.Traits{Moving: vm.InPauses},
	Validate: func(v settings.Values) error {
		_, err := policy.NewAdaptive(v)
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
	// adaptive is fed nothing when the adaptive setting is off.
	adaptive    *policy.Adaptive
	lastEnd     time.Duration // of the last collection that it was fed
	parallelOld bool
	lastMaximal int
	spills      atomic.Int32
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	v := rt.Settings
	adaptive, err := policy.NewAdaptive(v)
	if err != nil {
		return nil, err
	}
	c := &collector{adaptive: adaptive, parallelOld: settings.ParallelOld.In(v)}
	c.Heap = generational.New(rt, generational.Config{
		Bounds:       adaptive.Generations,
		Tenuring:     policy.NewTenuring(v),
		Workers:      gang.Size(v),
		ParallelFull: c.parallelOld,
	})
	c.SurvivorBuffers = plab.Sizes{Cells: 4096, Bypass: 2049}
	c.OldBuffers = plab.Sizes{Cells: 1024, Bypass: 513}
	c.Adapt = func(*vm.Collection, *evacuate.Outcome) {}
	c.AfterFull = func(*vm.Collection, int64) int64 { return c.OldCommitted().Bytes() }
	if settings.Adaptive.In(v) {
		c.Threshold = adaptive.Threshold
		c.Adapt, c.AfterFull = c.adaptToYoung, c.adaptToFull
		c.lastEnd = host.Now()
	}
	return c, nil
}

func (c *collector) isLarge(n heap.Cells) bool { return n >= c.Eden.Cells()/2 }

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if r := t.AllocateIn(c.Eden, n); r != 0 {
		return r
	}
	if c.isLarge(n) || c.spills.Load() > 0 && c.spills.Add(-1) >= 0 {
		return c.Old.Allocate(t, n)
	}
	return 0
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	t, n := request.Thread, request.Cells
	if r := c.Start(request); r != 0 {
		return r
	}
	if n > 0 && (c.isLarge(n) || c.spills.Load() > 0) { // these grow old rather than collect
		if r := c.AllocateOrGrow(t, n); r != 0 {
			return r
		}
	}
	c.spills.Store(0)
	fulls := c.Fulls()
	c.collect(request)
	if n == 0 {
		return 0
	}
	if c.adaptive.OverheadExceeded() {
		t.Refusal = " (GC overhead limit exceeded)"
		return 0
	}
	if r := request.TakeFrom(c.Eden); r != 0 {
		return r
	}
	if c.Fulls() == fulls {
		c.collectFull(request.Cause, false)
	}
	if !c.isLarge(n) {
		c.spills.Store(spillAllowance)
	}
	if r := c.AllocateOrGrow(t, n); r != 0 {
		return r
	}
	c.Eden.End = min(c.From.Start, c.To.Start) // the policy may have left some of young unused
	c.GrowOld(c.YoungUsed())
	c.collectFull(request.Cause, true)
	return c.AllocateOrGrow(t, n)
}

// collect is the first step of the ladder: a young collection, a full one, or both.
func (c *collector) collect(request vm.Request) {
	modern := c.Bounds.Release >= policy.JDK25
	scavenged := !(request.Full && modern) && c.YoungIsSafe() && c.CollectYoung(request.Cause)
	nextWouldFail := c.Bounds.LooksAhead() && c.Guarantee.Expected() > c.PromotionRoom()
	switch {
	case request.Full:
		c.collectFull(request.Cause, true)
	case !scavenged && modern:
		c.collectFull(request.Cause, false)
	case !scavenged || nextWouldFail:
		c.collectFull(causeErgonomics, false)
	}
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
