package swept

import (
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// byHand is an Old that is marked when the test says, and swept only by those who need memory.
type byHand struct {
	*Old
	tracer *trace.Tracer
}

func (*byHand) Promoted(heap.Span)             {}
func (*byHand) AfterYoung(*results.Collection) {}
func (o *byHand) BeforeFull(*vm.Collection)    { o.Abandon() }

func (o *byHand) mark(m *mutator.Mutator, withheld func(heap.Ref) bool, heldBack heap.Cells) {
	rt := o.g.Runtime
	m.Block(func() {
		self := rt.Join()
		defer self.Leave(safepoint.Blocked)
		rt.Pause(self, func() {
			rt.Collect(results.Old, "test", func(event *vm.Collection) {
				o.MarkFromYoung(o.tracer)
				o.tracer.Finish()
				o.StartSweep(withheld, heldBack)
			})
		})
	})
}

const (
	oldBytes      = 6 << 20
	entries, size = 1400, 4096
	liveBytes     = entries/2*size + 16 + 4*entries
)

// halfDead runs body on an old generation that is nearly full, and in which every other object has died.
func halfDead(t *testing.T, body func(*mutator.Mutator, *byHand, mutator.Handle)) results.Trial {
	o := new(byHand)
	info := vm.Info{Traits: vm.Traits{Moving: vm.InPauses, Concurrent: true}, New: func(rt *vm.Runtime) (vm.Collector, error) {
		g, err := generational.NewSerial(rt, rt.Settings, 0)
		o.Old = New(g)
		o.tracer = trace.New(rt, gang.New(rt, 1), g.Marks)
		o.tracer.Within = g.OldSpan
		g.Old = o
		return g, err
	}}
	return vmtest.Run(t, info, "heap=8m young=2m max-tenuring=0 pretenure=4k verify=true", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(entries))
		vmtest.Refill(m, table, 0, 1, size)
		for i := 0; i < entries; i += 2 {
			m.StoreAt(table.Get(), i, 0)
		}
		body(m, o, table)
		vmtest.CheckTable(t, m, table)
	})
}

func TestTheSweepFindsWhatMarkingPromised(t *testing.T) {
	halfDead(t, func(m *mutator.Mutator, o *byHand, _ mutator.Handle) {
		o.mark(m, nil, 0)
		for more := true; more; more = o.step() {
			if free := o.FreeBytes(); free != oldBytes-liveBytes {
				t.Errorf("%d bytes are free with %v to sweep", free, o.rest)
			}
		}
		if listed := o.list.Free().Bytes(); listed != oldBytes-liveBytes {
			t.Errorf("%d bytes are listed, not %d", listed, oldBytes-liveBytes)
		}
	})
}

func TestAMutatorSweepsOnToTheMemoryThatItNeeds(t *testing.T) {
	trial := halfDead(t, func(m *mutator.Mutator, o *byHand, table mutator.Handle) {
		o.mark(m, nil, 0)
		vmtest.Refill(m, table, 0, 4, size)
		if !o.sweeping() {
			t.Error("it swept more than it needed")
		}
	})
	if *trial.GC.Stalls == 0 || trial.GC.Full != 0 {
		t.Errorf("%d stalls and %d full collections", *trial.GC.Stalls, trial.GC.Full)
	}
}

func TestAYoungCollectionSweepsEnoughForAllOfYoung(t *testing.T) {
	trial := halfDead(t, func(m *mutator.Mutator, o *byHand, table mutator.Handle) {
		o.mark(m, nil, 0)
		vmtest.Refill(m, table, 0, 2, size/2)
		vmtest.Garbage(m, 1<<20)
	})
	last := trial.Collections[len(trial.Collections)-1]
	if last.Kind != results.Young || last.Failure != "" || last.Tenuring.PromotedBytes != entries/2*size/2 {
		t.Errorf("the last collection is %+v", last)
	}
}

// tally adds up a map.
type tally struct{ used int64 }

func (*tally) Space(vm.Use, heap.Span) {}
func (m *tally) Used(s heap.Span)      { m.used += s.Bytes() }
func (m *tally) Unused(s heap.Span)    { m.used -= s.Bytes() }

func TestTheMapAddsUpThroughoutASweep(t *testing.T) {
	halfDead(t, func(m *mutator.Mutator, o *byHand, _ mutator.Handle) {
		o.mark(m, func(step heap.Ref) bool { return step == o.g.OldSpan.Start+3*StepCells }, StepCells/2)
		for more := true; more; {
			more = o.step()
			var picture tally
			o.g.Map(&picture)
			if used := o.g.Usage().UsedBytes; picture.used != used {
				t.Errorf("the map shows %d bytes, not %d, with %v to sweep", picture.used, used, o.rest)
			}
		}
	})
}

func TestAWithheldStepListsNothing(t *testing.T) {
	halfDead(t, func(m *mutator.Mutator, o *byHand, _ mutator.Handle) {
		const heldBack = StepCells / 2
		second := o.g.OldSpan.Start + StepCells
		o.mark(m, func(step heap.Ref) bool { return step == second }, heldBack)
		for o.step() {
		}
		want := oldBytes - liveBytes - heap.Cells(heldBack).Bytes()
		if listed := o.list.Free().Bytes(); listed != want || o.FreeBytes() != want {
			t.Errorf("%d bytes are listed and %d free, not %d", listed, o.FreeBytes(), want)
		}
	})
}
