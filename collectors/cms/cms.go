package cms

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/swept"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:     "cms",
	Summary:  "HotSpot's CMS: ParNew over free lists that are marked and swept concurrently",
	Purpose:  "No full pause, while it keeps up and old does not fragment",
	Groups:   generational.SerialGroups(settings.GroupWorkers, settings.GroupCMS),
	Traits:   vm.Traits{Moving: vm.InPauses, Concurrent: true},
	Validate: generational.Validate,
	New:      newCollector,
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	workers := gang.Size(rt.Settings)
	v := policy.CMSDefaults(policy.OnJDK8(rt.Settings), workers)
	g, err := generational.NewSerial(rt, v, workers)
	if err != nil {
		return nil, err
	}
	o := &old{Old: swept.New(g), g: g, modUnion: cards.NewSet(rt), trigger: newTrigger(v)}
	o.tracer = trace.New(rt, gang.New(rt, 1), g.Marks)
	o.tracer.Within = g.OldSpan
	g.Old = o
	o.thread = background.Start(rt, o.cycle)
	return g, nil
}

// CheckObject also counts what is really live in old when a remark is verified.
func (o *old) CheckObject(r heap.Ref) error {
	if o.g.OldSpan.Has(r) {
		o.unreachedBytes -= o.g.Runtime.Heap.Size(r).Bytes()
	}
	return o.Old.CheckObject(r)
}

func (o *old) ResetFigures() {
	o.Old.ResetFigures()
	o.floatingBytes, o.floatingSamples = 0, 0
}

func (o *old) Report(trial *results.Trial) {
	o.Old.Report(trial)
	if o.floatingSamples > 0 {
		trial.GC.FloatingBytes = new(o.floatingBytes / o.floatingSamples)
	}
}
