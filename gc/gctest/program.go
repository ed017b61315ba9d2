package gctest

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"github.com/heaplab/heaplab/gc"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// A program is one thread's statements over a few roots. It has no schedule, so it can be cut down.
type program []statement

type statement struct {
	kind statementKind
	// root is the one that is assigned or stored into, and other the one that is read.
	root, other, slot int
	large             bool
}

type statementKind int

// In the order in which a shorter program prefers them.
const (
	allocate statementKind = iota
	// attach stores a new object that no root holds.
	attach
	store
	load
	churn
	collect
)

const (
	roots = 3
	slots = 2
	// A large object is an array, too big for a TLAB or a block. Its first slots are used.
	largeSlots = 40_000
	// forceEvery is the allocation after which a collection is due. Filling the heap would take longer.
	forceEvery = 256 << 10
)

var programs = rapid.Custom(func(t *rapid.T) program {
	kinds := []statementKind{allocate, allocate, attach, attach, attach, store, store, load, churn, churn, collect}
	one := rapid.Custom(func(t *rapid.T) statement {
		return statement{
			kind:  rapid.SampledFrom(kinds).Draw(t, "kind"),
			root:  rapid.IntRange(0, roots-1).Draw(t, "root"),
			other: rapid.IntRange(0, roots-1).Draw(t, "other"),
			slot:  rapid.IntRange(0, slots-1).Draw(t, "slot"),
			large: rapid.IntRange(0, 30).Draw(t, "size") == 29,
		}
	})
	// Slices of slices are longer than rapid would draw one, and still shrink to nothing.
	var p program
	for _, part := range rapid.SliceOfN(rapid.SliceOfN(one, 0, 8), 0, 6).Draw(t, "statements") {
		p = append(p, part...)
	}
	return p
})

// GoString keeps rapid from printing the program twice.
func (p program) GoString() string { return fmt.Sprintf("%d statements", len(p)) }

// objectName names the object that statement number i makes.
func (p program) objectName(i int) string {
	made := 0
	for _, s := range p[:i+1] {
		if s.kind == allocate || s.kind == attach {
			made++
		}
	}
	return fmt.Sprint("object ", made)
}

func (p program) String() string {
	var text strings.Builder
	for i, s := range p {
		made := "new " + p.objectName(i)
		if s.large {
			made += ", a large array"
		}
		target := fmt.Sprintf("root%d.slot%d", s.root, s.slot)
		fmt.Fprintf(&text, "\t%s\n", [...]string{
			allocate: fmt.Sprintf("root%d = %s", s.root, made),
			attach:   target + " = " + made,
			store:    fmt.Sprintf("%s = root%d", target, s.other),
			load:     fmt.Sprintf("root%d = root%d.slot%d", s.root, s.other, s.slot),
			churn:    "allocate garbage until a collection is due",
			collect:  "collect the whole heap",
		}[s.kind])
	}
	return text.String()
}

// run returns what the verifier or the runtime found wrong. An object's identity hash stands for its name.
func (p program) run(info gc.Info) error {
	names := map[uint32]string{}
	rt, err := vm.New(info, vm.Options{
		Settings: settings.Values{
			settings.Heap.Name:     "24m",
			settings.GCEvery.Name:  fmt.Sprint(forceEvery),
			settings.PreTouch.Name: "false",
			settings.Verify.Name:   "true",
		},
		Chaos: vm.Chaos{Poison: true},
		Verifier: func(rt *vm.Runtime) vm.Verifier {
			return verify.NewNaming(rt, func(r heap.Ref) string { return names[rt.Heap.Mark(r).Hash()] })
		},
	})
	if err != nil {
		return err
	}
	defer rt.Close()
	trial := vmtest.Try(rt, func(m *mutator.Mutator) {
		frame := m.Enter(roots)
		for i, s := range p {
			if made := s.run(m, frame); made != 0 {
				names[m.Hash(made)] = p.objectName(i)
			}
		}
		m.Leave(frame)
	})
	if trial.Status != results.OK {
		return fmt.Errorf("%s: %s", trial.Status, trial.Error)
	}
	return nil
}

// run returns the object that the statement made, if any. It passes over a slot of a null root.
func (s statement) run(m *mutator.Mutator, frame mutator.Frame) (made mutator.Ref) {
	length := slots
	if s.large {
		length = largeSlots
	}
	switch {
	case s.kind == allocate:
		made = m.NewRefs(length)
		frame[s.root] = made
	case s.kind == attach && frame[s.root] != 0:
		made = m.NewRefs(length)
		m.StoreAt(frame[s.root], s.slot, made)
	case s.kind == store && frame[s.root] != 0:
		m.StoreAt(frame[s.root], s.slot, frame[s.other])
	case s.kind == load && frame[s.other] != 0:
		frame[s.root] = m.LoadAt(frame[s.other], s.slot)
	case s.kind == churn:
		vmtest.Garbage(m, forceEvery*5/4)
	case s.kind == collect:
		m.Collect()
	}
	return made
}
