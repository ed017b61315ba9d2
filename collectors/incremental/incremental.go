package incremental

import (
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/swept"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "incremental",
	Summary: "Generational; marks old in a pause, sweeps it concurrently, compacts it in parts",
	Purpose: "Splits the full pause into smaller ones",
	Groups: generational.Groups(settings.GroupAges, settings.GroupPretenure, settings.GroupWorkers,
		settings.GroupPauseGoal, settings.GroupIncremental),
	Traits:   vm.Traits{Moving: vm.InPauses, Concurrent: true},
	Validate: func(v settings.Values) error { return generational.Validate(policy.FixedHeap(v)) },
	New:      newCollector,
}

const defaultBudget = 10 * time.Millisecond

type collector struct {
	*generational.Heap
	old *old
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	g, err := generational.NewSerial(rt, policy.FixedHeap(rt.Settings), gang.Size(rt.Settings))
	if err != nil {
		return nil, err
	}
	o := &old{Old: swept.New(g), g: g, tracer: trace.New(rt, g.Gang, g.Marks)}
	o.reserve = g.OldSpan.Bytes() * int64(100-settings.MarkOccupancy.In(rt.Settings)) / 100
	o.tracer.Within = g.OldSpan
	o.series = series{g: g, space: o.Old, changed: cards.NewSet(rt)}
	o.series.budget = settings.PauseGoal.Or(rt.Settings, defaultBudget)
	o.series.found = make([][]heap.Slot, g.Gang.Size())
	o.series.pending = make([]*part, rt.Span.End/partCells+1)
	g.Old = o
	o.thread = background.Start(rt, o.concurrentPhases)
	return &collector{g, o}, nil
}

// stepIsDue waits until mutators have run a little after a young collection, but not until Eden is
// costly to scan.
func (c *collector) stepIsDue() bool {
	return c.old.stepWanted && c.Eden.Used().Bytes() >= min(units.MiB, c.Eden.Bytes()/64)
}

func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if c.stepIsDue() {
		return 0
	}
	return c.Heap.Allocate(t, n)
}

func (c *collector) Collect(request vm.Request) heap.Ref {
	if request.Cells > 0 && c.stepIsDue() {
		c.old.stepWanted = false
		c.Runtime.Collect(results.Old, "Fragmentation", c.old.series.step)
		if r := c.Heap.Allocate(request.Thread, request.Cells); r != 0 {
			return r
		}
	}
	return c.Heap.Collect(request)
}

// old is the old generation and its cycle. Its state is written by the concurrent thread and in pauses.
type old struct {
	*swept.Old
	g      *generational.Heap
	thread *background.Thread
	tracer *trace.Tracer
	series series

	marked     bool // and not yet swept
	stepWanted bool
	reserve    int64 // free bytes below which old is marked
	promoted   int64 // since the last marking
}

func (o *old) BeforeYoung(dirty []heap.Span) {
	o.Old.BeforeYoung(dirty)
	if o.series.active() {
		o.series.changed.AddRuns(dirty)
	}
}

func (o *old) Promoted(s heap.Span) {
	if o.series.active() {
		o.series.rememberPromoted(s)
	}
}

func (o *old) AfterYoung(c *results.Collection) {
	o.promoted += c.Tenuring.PromotedBytes
	free := o.FreeBytes()
	urgent := free < 2*o.g.Guarantee.Expected()
	// A marking can free only what has died, and one that is not urgent lets the last cycle finish.
	worthwhile := o.promoted > min(free, o.g.OldSpan.Bytes()/64)
	idle := !o.marked && !o.series.active()
	if worthwhile && (urgent || idle && free < o.reserve) {
		o.g.Runtime.Collect(results.Old, "Occupancy", o.mark)
	}
	o.stepWanted = o.series.active() && o.series.remembered
}

func (o *old) mark(event *vm.Collection) {
	event.Name = "Mark"
	o.abandon()
	o.MarkFromYoung(o.tracer)
	o.tracer.Finish()
	event.Phase("Mark", o.g.Gang.Size())

	heldBack := o.series.choose()
	o.StartSweep(o.series.holds, heldBack)
	o.promoted, o.marked = 0, true
	event.Phase("Choose parts", 1)
}

func (o *old) concurrentPhases(thread *background.Thread) {
	if !o.marked {
		return
	}
	o.Sweep(thread)
	o.marked = false
	if o.series.active() {
		thread.Phase("Remember", func() { o.series.rememberAll(thread) })
	}
}

// abandon drops the cycle in progress, and wakes the concurrent thread for any that follows.
func (o *old) abandon() {
	o.thread.Cancel()
	o.Abandon()
	o.series.drop()
	o.marked, o.stepWanted = false, false
}

func (o *old) BeforeFull(*vm.Collection) {
	o.abandon()
	o.promoted = 0
}

func (o *old) Report(trial *results.Trial) {
	o.Old.Report(trial)
	*trial.Heap.SideTableBytes += o.series.peakBytes
}
