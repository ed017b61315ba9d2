// Package immix is a mark-region collector. It marks objects where they are, as mark-sweep does, but
// reclaims lines of 128 bytes in blocks of 32 KiB, so that threads allocate by bumping a pointer. When
// the blocks are fragmented, the same trace copies the objects out of the worst of them.
//
// Phases, both stopped and on all workers:
//  1. Mark what the roots reach. In a Defrag collection, an object in a candidate block is copied to a
//     free block if there is one, and otherwise marked like the rest.
//  2. Sweep: from the marks alone, class each block as free, recyclable (it has holes, which are runs of
//     free lines) or full, and free the pages of dead large objects.
//
// A thread bumps through the holes of the recyclable blocks, and then through free blocks. An object of
// over a line that misses the hole goes to an overflow block, so that the hole is kept for smaller
// ones. An object of over 8 KiB gets pages of its own.
//
// Invariants: no small object crosses a block, no block holds both small and large objects, and
// threads leave the headroom, a few free blocks, to the copies. There is no barrier.
//
// A collection evacuates if threads ran out of free blocks while they had holes left, or if partly live
// lines waste more than the headroom. An allocation that does not fit afterwards brings on more Defrag
// collections, which also copy into holes, for as long as they free blocks. Then it is out of memory.
//
// Departures: lines are marked exactly, as in MMTk, since a line's mark is derived from those of its
// cells. Candidates are the blocks expected to hold least, new ones included, not those with most
// holes; and unless the settings fix it, the headroom grows with the waste. With no free block left, an
// overflowing object takes the first hole that fits. Large objects share the heap's addresses, where the
// original has spare ones; so the last resort also clears a run of blocks for a large object, and may
// move another to do so. Nothing is pinned.
//
// Source: Blackburn and McKinley, "Immix: A Mark-Region Garbage Collector with Space Efficiency, Fast
// Collection, and Mutator Performance" (2008).
package immix
