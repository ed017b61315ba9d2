package verify_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// vandal is a collector whose collection does what a test says to a parent and its child.
type vandal struct {
	rt            *vm.Runtime
	h             heap.Heap
	space         *allocators.Bump
	act           func(*vandal)
	parent, child heap.Ref

	// listed, if set, replaces the true list of objects.
	listed             []heap.Ref
	objectErr, slotErr error
	unrecorded         bool
	event              *vm.Collection
}

func (v *vandal) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	return v.space.Take(&t.Shared, n, n).Start
}
func (v *vandal) Usage() results.Usage                { return results.Usage{Space: v.space.Usage()} }
func (v *vandal) CheckObject(heap.Ref) error          { return v.objectErr }
func (v *vandal) CheckSlot(heap.Slot, heap.Ref) error { return v.slotErr }

func (v *vandal) Objects(visit func(heap.Ref)) {
	if v.listed == nil {
		v.h.Walk(v.space.Used(), visit)
	}
	for _, r := range v.listed {
		visit(r)
	}
}

func (v *vandal) Collect(request vm.Request) heap.Ref {
	if v.unrecorded {
		v.act(v)
		return 0
	}
	v.rt.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		v.event = event
		v.act(v)
	})
	return 0
}

func (v *vandal) link() *heap.Ref { return v.h.At(v.parent.Slot() + heap.FieldsOffset) }

func (v *vandal) copyChild() heap.Ref {
	size := v.h.Size(v.child)
	to := v.space.Take(new(allocators.Counters), size, size).Start
	v.event.CopiedBytes += size.Bytes()
	v.h.Move(to, heap.Span{Start: v.child, End: v.child.Plus(size)})
	return to
}

func (v *vandal) forwardChild() {
	to := v.copyChild()
	*v.h.Mark(v.child) = v.h.Mark(v.child).ForwardTo(to)
}

func (v *vandal) armLoadBarrier() {
	moving := make([]byte, v.rt.Span.End>>vm.MovingShift+1)
	moving[v.child>>vm.MovingShift] = 1
	v.rt.SetBarrier(vm.Barrier{Moving: &moving[0]})
}

func TestWhatACollectionMayAndMayNotDo(t *testing.T) {
	const changed = "the reachable graph changed"
	for _, c := range []struct {
		name, want string
		act        func(*vandal)
	}{
		{"nothing", "", func(*vandal) {}},
		{"moves an object", "", func(v *vandal) { *v.link() = v.copyChild() }},
		{"ages an object", "", func(v *vandal) { *v.h.Mark(v.child) += heap.AgeOne }},
		{"forwards behind a barrier", "", func(v *vandal) {
			v.forwardChild()
			v.armLoadBarrier()
		}},
		{"forwards with no barrier", "mark", (*vandal).forwardChild},
		{"drops a reference", changed, func(v *vandal) { *v.link() = 0 }},
		{"changes data", changed, func(v *vandal) { *v.h.At(v.child.Slot() + heap.LongsOffset)++ }},
		{"changes a hash", changed, func(v *vandal) { *v.h.Mark(v.child) ^= 1 }},
		{"takes a lock", changed, func(v *vandal) { *v.h.Mark(v.child) |= heap.Locked }},
		{"leaves a failed copy's mark", "mark", func(v *vandal) { *v.h.Mark(v.child) |= heap.Stayed }},
		{"points inside an object", "lost object", func(v *vandal) { *v.link()++ }},
		{"frees a live object", "lost object", func(v *vandal) { v.listed = []heap.Ref{v.parent} }},
		{"frees a root's object", "a root", func(v *vandal) { v.listed = []heap.Ref{v.child} }},
		{"lists an object twice", "overlaps", func(v *vandal) { v.listed = []heap.Ref{v.parent, v.parent} }},
		{"lists free memory", "not an object", func(v *vandal) { v.listed = []heap.Ref{v.rt.Span.End - 1} }},
		{"breaks its rule for objects", "unmarked", func(v *vandal) { v.objectErr = errors.New("unmarked") }},
		{"breaks its rule for slots", "no card", func(v *vandal) { v.slotErr = errors.New("no card") }},
	} {
		(&vandal{act: c.act}).expect(t, c.name, vm.Concurrently, c.want)
	}
}

func TestACollectorCannotMisreportItself(t *testing.T) {
	move := func(v *vandal) { *v.link() = v.copyChild() }
	(&vandal{act: move}).expect(t, "moves, as it says", vm.InPauses, "")
	(&vandal{act: move}).expect(t, "moves, and denies it", vm.Never, "traits")
	(&vandal{act: (*vandal).armLoadBarrier}).expect(t, "moves beside the mutators, and denies it", vm.InPauses, "traits")
	hide := func(v *vandal) {
		move(v)
		v.event.CopiedBytes--
	}
	(&vandal{act: hide}).expect(t, "copies more than it says", vm.InPauses, "CopiedBytes")
	free := func(v *vandal) { v.space.SetTop(v.child) }
	(&vandal{act: free, unrecorded: true}).expect(t, "is not recorded", vm.InPauses, "outside Runtime.Collect")
}

func (v *vandal) expect(t *testing.T, name string, moves vm.When, want string) {
	info := vm.Info{Traits: vm.Traits{Moving: moves}, New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(2<<20, 0)
		v.rt, v.h = rt, rt.Heap
		v.space = allocators.NewBump(rt.Span, rt.Settings)
		return v, nil
	}}
	trial := vmtest.Try(vmtest.New(t, info, "verify=true", vm.Chaos{}), func(m *mutator.Mutator) {
		parent := m.NewLocal(m.New(m.Define(mutator.Layout{Refs: 1}))).Get()
		child := vmtest.Numbered(m, 42, 32)
		m.Store(parent, 0, child)
		v.parent, v.child = heap.Ref(parent), heap.Ref(child)
		m.Collect()
	})
	if passed := trial.Status == results.OK; passed != (want == "") || !strings.Contains(trial.Error, want) {
		t.Errorf("a collection that %s: want %q, got %s: %s", name, want, trial.Status, trial.Error)
	}
}
