// Package stickyimmix makes Immix generational without a nursery. A young collection leaves the marks
// of the one before, so what is marked is old and stops the trace. One survival makes an object old.
//
// Phases, all stopped and on all workers. A young collection:
//  1. Mark and evacuate the unmarked objects that the roots and the logged slots reach. Those in blocks
//     with nothing old are copied while there is room, which frees the blocks whole.
//  2. Sweep the blocks that were allocated in.
//
// A full collection is that of package immix, and alone frees old objects.
//
// Invariant, which verify mode checks: a slot of an old object that refers to a new one is logged.
//
// The barrier. The first store into a slot of an old object logs that slot (package slotlog). A
// collection leaves nothing new, so every reference from old to new was stored since, and is in the log.
//
// The next collection is a full one when a young one leaves less than a quarter of the room that the
// last full one did. If an allocation does not fit after a young collection, a full one follows at once.
//
// Departures: the log is of slots, where MMTk's is of objects, so that one store into a large array does
// not make a collection scan all of it. Survivors in the holes between old objects stay there.
//
// Sources: Demers, Weiser, Hayes, Boehm, Bobrow and Shenker, "Combining Generational and Conservative
// Garbage Collection" (1990); Blackburn and McKinley, "Immix" (2008).
package stickyimmix
