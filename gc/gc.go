// Package gc is what a collector needs: the heap and its roots, spaces to allocate in, a write barrier,
// the record, and shared parts that mark, copy and compact. A collector that is written with it gets
// every command of heaplab; docs/adding-a-collector.md builds two.
//
// It serves collectors that stop the world and collect on one thread.
package gc

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Ref is an object's address, counted in cells of 8 bytes. 0 is null. r.Plus(n) is n cells above r.
type Ref = heap.Ref

// Cells is a size in cells of 8 bytes. n.Bytes() converts it.
type Cells = heap.Cells

// Span is the cells from its Start up to its End. It has the methods Cells(), Bytes(), Has(r), and
// Cut(n), which removes the first n cells and returns them.
type Span = heap.Span

// Thread is a mutator. A collector only passes it on to a Space.
type Thread = vm.Thread

// Info is a defined collector, for collectors.Register and gctest.Run.
type Info = vm.Info

// Plan describes a collector.
type Plan struct {
	// Name is what --collector takes: lower-case letters, digits and hyphens.
	Name string
	// Summary says in one line what it does, and Purpose what that buys and costs.
	Summary, Purpose string
	// Moves allows it to copy or slide objects.
	Moves bool
	// NeverCollects tells a suite to give it room for all that is allocated.
	NeverCollects bool
	// NoTLABs says that it never calls Space.Allocate, so that the settings of TLABs do not apply.
	NoTLABs bool
	// New is called once for each trial, with an empty heap.
	New func(*Heap) Collector
}

// Collector manages a heap. Both methods are slow paths. The memory that they return need not be zeroed.
type Collector interface {
	// Allocate finds n cells for a thread whose TLAB cannot hold them, or returns 0 to ask for a
	// collection. Threads call it at the same time.
	Allocate(t *Thread, n Cells) Ref
	// Collect runs with the world stopped, and does each collection inside Heap.Collect. It returns
	// the cells that were requested, or 0 if there is no room for them or none were.
	Collect(Request) Ref
}

// Request asks for a collection.
type Request struct {
	// Thread asks, and Cells is the allocation of its that failed, or 0.
	Thread *Thread
	Cells  Cells
	// Full asks for the whole heap to be collected.
	Full bool
	// AfterWarmup says that no root is left.
	AfterWarmup bool
}

// Lister is a Collector that keeps objects outside any Space, as one with free lists does. Both methods
// are called with the world stopped, and take the place of what the spaces say.
type Lister interface {
	// Used returns how much of the heap is not free.
	Used() Cells
	// Objects visits every object that has not been reclaimed.
	Objects(visit func(Ref))
}

// Define makes a collector of a plan.
func Define(plan Plan) Info {
	info := Info{
		Name:    plan.Name,
		Summary: plan.Summary,
		Purpose: plan.Purpose,
		Traits:  vm.Traits{NeverCollects: plan.NeverCollects},
	}
	if plan.Moves {
		info.Traits.Moving = vm.InPauses
	}
	if !plan.NoTLABs {
		info.Groups = []settings.Group{settings.GroupTLAB, settings.GroupBump}
	}
	info.New = func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(policy.HeapBytes(rt.Settings), 0)
		h := &Heap{rt: rt, objects: rt.Heap, undivided: rt.Span}
		return &adapter{h, plan.New(h)}, nil
	}
	return info
}
