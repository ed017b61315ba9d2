// Package cms is HotSpot's Concurrent Mark Sweep: package parnew's young generation over an old one
// of free lists, which is marked and swept while mutators run.
//
// A cycle:
//  1. Initial mark (stopped): note what the roots and the young objects refer to in old.
//  2. Mark (concurrent): trace old from there.
//  3. Preclean (concurrent): rescan the cards in the mod-union table.
//  4. Abortable preclean (concurrent): wait for a young collection, so that Eden is nearly empty.
//  5. Remark (stopped): rescan the roots, all of young, the mod-union table and the dirty cards.
//  6. Sweep, reset (concurrent): list the unmarked cells as free, and clear the marks.
//
// The barrier is the young collector's card mark, used as an incremental update. Marking could
// only miss an object whose sole reference is stored into an object that has been scanned. That
// store dirties a card; a young collection moves the card to the mod-union table before it cleans
// it; and remark rescans both. Promoted objects are marked at once, and their cards go in the table
// too. Objects that die after they are marked float until the next cycle.
//
// If old fills during a cycle (concurrent mode failure), or no free block fits an object being
// promoted (promotion failure), one thread compacts the whole heap.
//
// Departures: one concurrent thread; remark uses one thread; precleaning leaves the card table
// itself to the next young collection, so the barrier needs no fence; the sweep always coalesces;
// the smallest block is 16 bytes; objects allocated directly in old are traced, not marked at once.
//
// Source: Printezis and Detlefs, "A Generational Mostly-concurrent Garbage Collector" (2000).
package cms
