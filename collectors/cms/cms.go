package cms

import (
	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/collectors/internal/generational"
	"github.com/heaplab/heaplab/collectors/internal/swept"
	"github.com/heaplab/heaplab/collectors/internal/trace"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:     "cms",
	Summary:  "HotSpot's CMS: ParNew over free lists that are marked and swept concurrently",
	Groups:   generational.Groups(settings.GroupAges, settings.GroupPretenure, settings.GroupWorkers, settings.GroupCMS),
	Traits:   vm.Traits{Moves: true, Concurrent: true},
	Validate: generational.Validate,
	New:      newCollector,
}

type collector struct {
	*generational.Heap
	old *old
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	workers := gang.Size(rt.Settings)
	v := policy.CMSDefaults(rt.Settings, workers)
	sizes, err := policy.SerialSizes(v)
	if err != nil {
		return nil, err
	}
	g := generational.New(rt, generational.Config{Sizes: sizes, Tenuring: policy.NewTenuring(v), Workers: workers})
	o := &old{Old: swept.New(g), g: g, modUnion: cards.NewSet(rt), tracer: trace.New(rt, gang.New(rt, 1), g.Marks), trigger: newTrigger(v)}
	o.tracer.Within = g.OldSpan
	g.Old = o
	o.thread = background.Start(rt, o.cycle)
	return &collector{g, o}, nil
}

// CheckObject also counts what is really live in old when a remark is verified.
func (c *collector) CheckObject(r heap.Ref) error {
	if c.OldSpan.Has(r) {
		c.old.reachableBytes += c.Runtime.Heap.Size(r).Bytes()
	}
	return c.old.CheckMarked(r)
}

func (c *collector) ResetFigures() {
	c.Heap.ResetFigures()
	c.old.ResetFigures()
	c.old.floatingBytes, c.old.floatingSamples = 0, 0
}

func (c *collector) Report(trial *results.Trial) {
	c.Heap.Report(trial)
	c.old.Report(trial)
	if c.old.floatingSamples > 0 {
		trial.GC.FloatingBytes = new(c.old.floatingBytes / c.old.floatingSamples)
	}
}
