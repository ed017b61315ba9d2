// Package lxr counts references on the Immix heap. Short pauses count what has been stored and copy the
// new objects that survive; freeing, and a trace for what counting cannot free, run beside the mutators.
//
// Counts have two bits, and 3 sticks. They are deferred (roots are counted only at pauses) and coalesced
// (only a slot's first and last targets between two pauses matter). A new object that nothing counted
// refers to is never visited, and one survival makes an object mature.
//
// Phases:
//  1. Count (stopped, on all workers): finish the lazy work. Increment the targets of the roots and of the
//     logged slots. A new object that is met is copied if its block has nothing mature, and its own
//     targets are incremented in turn. Sweep the blocks that were allocated in.
//  2. Decrement (concurrent): the logged slots' former targets, and the previous pause's roots. An object
//     whose count reaches 0 is freed, and its targets are decremented in turn. Then sweep their blocks.
//
// Now and then a Count pause also starts a trace, as Initial Mark, and chooses sparse blocks to evacuate:
//  3. Mark (concurrent): trace the objects that were counted then, and remember the slots that refer into
//     those blocks. Count pauses go on, and remember the slots that they increment.
//  4. Final Mark (stopped, straight after a Count): finish the trace, and evacuate the blocks.
//  5. Sweep (concurrent): free what the trace missed, which is cycles and stuck counts. Their targets are
//     not decremented.
//
// Invariants, which verify mode checks:
//   - An object has a count exactly if it is marked in the Immix heap, and then its slots are unlogged or
//     in the log.
//   - Once lazy work is done, a count under 3 is at least the number of roots and counted slots that
//     referred to the object at the last pause. It is equal until a trace has ended.
//   - After Final Mark, the trace has reached every object that is reachable.
//
// The one barrier is package slotlog's; there is none on loads. Its former targets are the decrements, and
// so also the log of the snapshot (SATB): during a trace, whatever is decremented and lives on is handed to
// the marker. An object that dies has its targets decremented, so no path is cut by freeing either. The
// trace starts with all but the counted objects marked, and marks what dies, so it never enters a new or a
// freed object.
//
// A pause comes when the heap is full, or enough is predicted to survive. If the allocation still fails,
// the same pause ends any trace and does the lazy work; after that comes Immix's full collection, which
// counts everything afresh.
//
// Departures: lines are Immix's 128 bytes, not 256, and are free when no marked cell lies in them, so there
// are no false counts; survivors of up to 8 KiB are copied; one thread does the
// concurrent work; each pause drops the remembered slots of freed objects, so lines need no
// reuse numbers; the blocks to evacuate are those under three quarters live, not half, and are allocated
// in meanwhile; the headroom grows to copy what is predicted to survive.
//
// Source: Zhao, Blackburn and McKinley, "Low-Latency, High-Throughput Garbage Collection" (2022).
package lxr
