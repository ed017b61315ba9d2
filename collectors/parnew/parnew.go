// Package parnew is HotSpot's ParNew over Serial Old: package serial with its young collections
// on several GC threads.
//
// Workers claim dirty cards, copy into buffers of their own (PLABs), race for each object with a
// CAS on its mark word, split long arrays, and steal from each other until none has work. Buffer
// tails are wasted, and count as survived or promoted. Phases, barrier and what happens when space
// runs out are Serial's, and a full collection uses one thread.
//
// Departure: a worker that has not woken by the time the work is done is not waited for.
//
// Source: Flood, Detlefs, Shavit and Zhang, "Parallel Garbage Collection for Shared Memory
// Multiprocessors" (2001).
package parnew

import (
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:     "parnew",
	Summary:  "HotSpot's ParNew: Serial with young collections on several threads",
	Purpose:  "Shorter young pauses where there are spare cores",
	Groups:   generational.SerialGroups(settings.GroupWorkers),
	Traits:   vm.Traits{Moving: vm.InPauses},
	Validate: generational.Validate,
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		return generational.NewSerial(rt, policy.OnJDK8(rt.Settings), gang.Size(rt.Settings))
	},
}
