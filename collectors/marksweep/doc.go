// Package marksweep is the baseline of the literature: a segregated fit that is swept lazily. Each
// block holds cells of one size class, and a cell is never split or joined. Objects never move.
//
// Phases of a collection, both stopped and on one thread:
//  1. Mark what the roots reach, in a bitmap.
//  2. Release: give the blocks with no mark back to the pool of pages, and queue the others by class.
//
// A thread pops a free list of its own for each class, without calling the collector. When the list is
// empty it sweeps on in its block; then it takes a queued block, and then a new one. So sweeping counts
// as mutator time. An object of over 8 KiB gets whole pages. There is no barrier.
//
// Invariant: below a block's sweep, a cell is an object or has no class. From there on, exactly the
// marked cells are objects. One live cell pins a block to its class, so an allocation can run out of
// memory while cells of other sizes are free.
//
// The classes are MMTk's, and the limit for large objects is Jikes RVM's. As in both, the heap's size
// limits the pages in use, and large objects have spare addresses in which to find a run.
//
// Departures: a block is 16 KiB, or 8 cells if that is more; it is swept and zeroed 1 KiB at a time,
// just ahead of its use, as the other collectors' buffers are zeroed.
//
// Sources: McCarthy (1960); Hughes (1982) for lazy sweeping; Blackburn, Cheng and McKinley, "Myths and
// Realities" (2004).
package marksweep
