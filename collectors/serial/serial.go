// Package serial is HotSpot's Serial collector: a copying young generation over a mark-compact old
// one, on one thread.
//
// A young collection, stopped:
//  1. Find the dirty cards of old.
//  2. Evacuate Eden and from-space. An object goes to to-space while it is younger than the
//     threshold and fits; otherwise it is promoted. The age table then gives the next threshold.
//
// A full collection is package markcompact's, over old, Eden and the survivor spaces in turn.
//
// The barrier dirties a card after each store; package generational says why that suffices.
//
// When the promotion guarantee fails, a full collection runs in place of the young one. When
// promotion itself fails, objects stay where they are and a full collection follows. Then comes one
// that leaves no dead wood, and then out of memory.
//
// A heap that is not fixed grows old for promotion, and resizes both generations after a full
// collection, by the rules of policy.SerialSizer.
//
// Departures: there are no soft references, and objects are copied in a different order, which can
// change which of them overflow.
//
// Source: Ungar, "Generation Scavenging" (1984).
package serial

import (
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:     "serial",
	Summary:  "HotSpot's Serial: copying young generation, mark-compact old, one thread",
	Purpose:  "Most objects die young, so it traces little; full pauses are long",
	Groups:   generational.SerialGroups(),
	Traits:   vm.Traits{Moving: vm.InPauses},
	Validate: generational.Validate,
	New: func(rt *vm.Runtime) (vm.Collector, error) {
		return generational.NewSerial(rt, rt.Settings, 0)
	},
}
