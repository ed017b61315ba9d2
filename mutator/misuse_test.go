package mutator_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/collectors/serial"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

type (
	M     = mutator.Mutator
	Frame = mutator.Frame
)

func churn(m *M) {
	for range 2000 {
		m.NewBytes(64)
	}
}

func await(m *M, ended <-chan struct{}) { m.Block(func() { <-ended }) }

// A mistake is given a frame with an instance of one reference, an array of longs, and two nulls.
type mistake struct {
	name, want string
	make       func(*M, Frame)
}

func (c mistake) body(m *M) {
	f := m.Enter(4)
	f[0] = m.New(m.Define(mutator.Layout{Refs: 1}))
	f[1] = m.NewLongs(4)
	c.make(m, f)
	m.Leave(f)
}

var alwaysCaught = []mistake{
	{"index", "index 2 is out of bounds", func(m *M, _ Frame) { m.StoreAt(m.NewRefs(2), 2, 0) }},
	{"wrong array", "bytes is used as an array of longs", func(m *M, _ Frame) { m.Longs(m.NewBytes(8)) }},
	{"references as ints", "references is used as an array of ints", func(m *M, _ Frame) { m.Ints(m.NewRefs(8)) }},
	{"length of an instance", "is used as an array", func(m *M, f Frame) { m.Len(f[0]) }},
	{"wrong class", "field of another class", func(m *M, f Frame) { m.SetLong(f[0], m.LongField(m.Define(mutator.Layout{Longs: 4}), 2), 99) }},
	{"larger class", "field of another class", func(m *M, f Frame) { m.Long(f[0], m.LongField(m.Define(mutator.Layout{Refs: 1, Longs: 1}), 0)) }},
	{"zero field", "did not make", func(m *M, _ Frame) { m.Int(m.New(m.Define(mutator.Layout{Ints: 1})), mutator.IntField{}) }},
	{"long field", "no long field 3", func(m *M, _ Frame) { m.LongField(m.Define(mutator.Layout{Longs: 1}), 3) }},
	{"int field in the padding", "no int field 1", func(m *M, _ Frame) { m.IntField(m.Define(mutator.Layout{Ints: 1}), 1) }},
	{"negative length", "length -1", func(m *M, _ Frame) { m.NewBytes(-1) }},
	{"huge length", "is outside", func(m *M, _ Frame) { m.NewLongs(1<<61 + 1) }},
	{"order of Leave", "Leave or Drop is out of order", func(m *M, _ Frame) {
		outer := m.Enter(1)
		m.Enter(1)
		m.Leave(outer)
	}},
	{"second Release", "Release of a handle after its Release", func(m *M, f Frame) {
		h := m.NewGlobal(f[0])
		m.Release(h)
		m.NewGlobal(f[1])
		m.Release(h)
	}},
	{"Get after Release", "Get of a handle after", func(m *M, f Frame) {
		h := m.NewLocal(f[0])
		m.Release(h)
		h.Get()
	}},
	{"foreign handle", "another thread's local", func(m *M, f Frame) {
		h := m.NewLocal(f[0])
		await(m, m.Go(func(m *M) { m.Release(h) }))
	}},
	{"unlock", "not locked", func(m *M, f Frame) { m.Unlock(f[0]) }},
	{"Goexit", "Goexit", func(*M, Frame) { runtime.Goexit() }},
	{"allocation in Block", "inside its own Block", func(m *M, _ Frame) { m.Block(func() { m.NewBytes(1 << 20) }) }},
}

var caughtWhenChecked = []mistake{
	{"stale read", "stale Ref", func(m *M, f Frame) {
		r := f[1]
		m.NewBytes(0)
		m.Longs(r)
	}},
	{"stale after Poll", "stale Ref", func(m *M, f Frame) {
		r := f[0]
		m.Poll()
		m.Load(r, 0)
	}},
	{"stale after Block", "stale Ref", func(m *M, f Frame) {
		r := f[0]
		m.Block(func() {})
		m.Hash(r)
	}},
	{"stale value", "stale Ref", func(m *M, f Frame) {
		r := m.NewLongs(3)
		churn(m)
		m.Store(f[0], 0, r)
	}},
	{"stale in rare code beside much live data", "stale Ref", func(m *M, f Frame) {
		f[2] = m.NewBytes(4 << 20)
		churn(m)
		r := f[1]
		m.NewBytes(0)
		m.Len(r)
	}},
	{"stale after its memory is released", "stale Ref", func(m *M, f Frame) {
		r := f[1]
		f[2] = m.NewBytes(4 << 20)
		for range 4 {
			m.Collect()
		}
		m.Len(r)
	}},
	{"slot of a store", "no slot 5", func(m *M, f Frame) { m.Store(f[0], 5, f[0]) }},
	{"slot of a load", "no slot 1", func(m *M, f Frame) { m.Load(f[0], 1) }},
	{"negative slot", "no slot -1", func(m *M, f Frame) { m.Store(f[0], -1, f[0]) }},
	{"bytes as references", "bytes is used as an array of references", func(m *M, _ Frame) { m.StoreAt(m.NewBytes(64), 1, 0) }},
	{"array as an instance", "is used as an instance", func(m *M, _ Frame) { m.Load(m.NewRefs(4), 0) }},
	{"null load", "null Ref", func(m *M, _ Frame) { m.Load(0, 0) }},
	{"null store", "null Ref", func(m *M, f Frame) { m.Store(0, 0, f[0]) }},
	{"null array", "null Ref", func(m *M, _ Frame) { m.Bytes(0) }},
	{"zero Class", "Define did not make", func(m *M, _ Frame) { m.New(mutator.Class{}) }},
	{"second Lock", "not reentrant", func(m *M, f Frame) { m.Lock(m.Lock(f[0])) }},
	{"the parent's Mutator", "Mutator is used", func(m *M, _ Frame) { await(m, m.Go(func(*M) { churn(m) })) }},
}

// These cannot be traced to a line.
var caughtLater = []mistake{
	{"stale root", "stale Ref was put in a Frame", func(m *M, f Frame) {
		r := m.NewBytes(0)
		m.NewBytes(0)
		f[2] = r
		m.Poll()
	}},
	{"stale slice", "stale slice", func(m *M, f Frame) {
		longs := m.Longs(f[1])
		m.NewBytes(0)
		longs[0] = 1
		m.Poll()
	}},
	{"panic", "boom", func(*M, Frame) { panic(errors.New("boom")) }},
	{"panic in a thread", "boom", func(m *M, _ Frame) { await(m, m.Go(func(*M) { panic("boom") })) }},
	{"panic in Block", "boom", func(m *M, _ Frame) { m.Block(func() { panic("boom") }) }},
	{"panic past a deferred Leave", "boom", func(m *M, _ Frame) {
		defer m.Leave(m.Enter(1))
		m.Enter(1)
		panic("boom")
	}},
}

func checked(t *testing.T, body func(*M)) *vm.Failure {
	return verify.Workload(t.Context(), vmtest.Settings(t, "heap=8m"), func(rt *vm.Runtime) { mutator.Run(rt, 0, body) })
}

func wantBlame(t *testing.T, c mistake, parts ...string) {
	failure := checked(t, c.body)
	if failure == nil || failure.Status != results.Crash {
		t.Errorf("%s: ended with %v", c.name, failure)
		return
	}
	for _, part := range append(parts, results.WorkloadError, c.want) {
		if !strings.Contains(failure.Cause, part) {
			t.Errorf("%s: no %q in %q", c.name, part, failure.Cause)
		}
	}
}

func TestTheCheckNamesEachMistake(t *testing.T) {
	for _, c := range append(alwaysCaught, caughtWhenChecked...) {
		wantBlame(t, c, "(at misuse_test.go:")
	}
	for _, c := range caughtLater {
		wantBlame(t, c)
	}
}

func TestCheapChecksAreAlwaysOn(t *testing.T) {
	for _, c := range alwaysCaught {
		trial := vmtest.Try(vmtest.New(t, serial.Info, "heap=8m", vm.Chaos{}), c.body)
		if trial.Status != results.Crash || !strings.Contains(trial.Error, c.want) {
			t.Errorf("%s: %s: %s", c.name, trial.Status, trial.Error)
		}
	}
}

func TestTheCheckNamesALoopThatNeverPolls(t *testing.T) {
	if testing.Short() || host.RaceDetector {
		t.Skip("takes seconds")
	}
	t.Parallel()
	wantBlame(t, mistake{"no poll", "has not reached a safepoint", func(m *M, _ Frame) { <-m.Done() }})
}

func TestTheCheckPassesACorrectProgramThatFillsTheHeap(t *testing.T) {
	failure := checked(t, func(m *M) {
		f := m.Enter(1)
		defer m.Leave(f)
		f[0] = m.NewRefs(16)
		filled := 0
		err := m.Try(func() {
			defer m.Leave(m.Enter(1))
			for m.Enter(1); ; filled++ {
				r := m.NewBytes(1 << 20)
				m.StoreAt(f[0], filled, r)
			}
		})
		if err == nil || filled != 7 {
			t.Errorf("%d MiB fit a heap of 8, and then: %v", filled, err)
		}
		m.Unlock(m.Lock(f[0]))
		m.Unlock(m.Lock(f[0]))
	})
	if failure != nil {
		t.Error(failure)
	}
}
