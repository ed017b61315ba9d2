// Package incremental is a generational collector whose old generation is marked in a pause, swept
// while mutators run, and compacted one part at a time.
//
// The young generation is package parnew's. A cycle of old:
//  1. Mark (stopped, after a young collection, on all GC threads), and choose the sparsest parts.
//  2. Sweep, reset (concurrent): list the unmarked cells as free, except in those parts.
//  3. Remember (concurrent): find every slot in old that refers into a chosen part.
//  4. Compact (stopped, soon after each young collection): move the objects of as many parts as
//     the pause goal allows into free blocks elsewhere, and update the slots that refer to them.
//
// The emptied parts are freed together at the end, so no remembered slot is ever reused for
// something else.
//
// The barrier is the young collector's card mark. A reference into a part that the Remember phase
// missed was promoted later, which remembers it, or stored, so that its card is dirty or among those
// that young collections have set aside. Each compaction pause scans both, the roots, and all of
// young. That scan and one part are the shortest pause possible.
//
// If old fills first, or no free block fits an object being promoted, one thread compacts the whole heap.
//
// Source: Ben-Yitzhak, Goft, Kolodner, Kuiper and Leikehman, "An Algorithm for Parallel Incremental
// Compaction" (2002).
package incremental
