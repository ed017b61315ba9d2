// Package parallel is HotSpot's throughput collector: Parallel Scavenge with Parallel Old.
//
// A young collection is package parnew's, with copy buffers of fixed sizes and no age table. Its
// adaptive policy, policy.Adaptive, then moves the threshold, the survivor spaces and Eden, and in a
// heap that is not fixed the size of young. After a full collection it sizes old too.
//
// A full collection, stopped and on all GC threads:
//  1. Mark into a bitmap, stealing work.
//  2. Summary: choose the dense prefix, which stays in place, and a destination for all above it.
//  3. Adjust roots.
//  4. Compact: workers claim chunks in order, update their references, and move each one as soon
//     as its destination has been vacated.
//
// The barrier dirties a card after each store; package generational says why that suffices.
//
// When the promotion guarantee or a promotion fails, a full collection runs. Then comes one with no
// dense prefix, and then out of memory. With the adaptive policy, the overhead limit gives up sooner.
//
// Departure: a large object that makes old grow stops the world for that, though nothing is collected.
//
// Source: "Memory Management in the Java HotSpot Virtual Machine" (2006).
package parallel
