// Package shenandoah is HotSpot's Shenandoah, in its SATB mode. The heap is regions of one size, with no
// generations. It is marked while mutators run, and then the regions with most garbage are emptied
// while they still run: a load barrier makes sure that a mutator only ever sees an object's copy.
//
// A cycle:
//  1. Concurrent reset: clear the marks.
//  2. Init Mark (stopped): note each region's top, above which all counts as live, and read the roots.
//  3. Concurrent marking: trace that snapshot, adding up what is live in each region.
//  4. Final Mark (stopped): finish the trace, choose the collection set, and copy what frames refer to
//     in it. If the regions with nothing live hold most of the garbage, the cycle ends here.
//  5. Concurrent cleanup: free the regions with nothing live.
//  6. Concurrent evacuation: copy the live objects out of the collection set.
//  7. Init Update Refs (stopped): note how far the copies reach.
//  8. Concurrent update references: walk the live objects, and point their slots at the copies.
//  9. Final Update Refs (stopped): update the handles. A last Concurrent cleanup frees the set.
//
// Invariants, which verify mode checks:
//   - After Final Mark, every reachable object below its region's noted top is marked.
//   - No slot of a region that has been updated refers into the collection set.
//
// The barriers. During marking a store logs the value that it overwrites, so no path of the snapshot is
// cut unseen. From Final Mark to the end, a load that finds a reference into the collection set returns the copy, making
// one first if there is none, and mends the slot. Whoever copies does so completely, and then publishes
// the copy by a CAS on the original's mark word; a loser drops its own. Since frames hold only copies
// and loads return only copies, nobody writes to an original, and so no write can be lost.
//
// When space runs out. Pacing first stalls the threads that allocate faster than the cycle advances. If
// an allocation fails even so, one degenerated pause finishes the cycle from where it was, on all
// workers. A thread with no room for a copy bars all copying, and waits for the copies under way: an
// object that has none by then never gets one beside the mutators, so they may use the original until the
// degenerated pause. If that cannot copy either, or frees too little, all workers compact the heap.
//
// Departures: one concurrent thread; roots are read and frames updated in the pauses, not by each thread
// afterwards; Final Mark gives up and comes again if it finds much left to mark, where HotSpot first
// empties the threads' logs by a handshake; the trigger is tested whenever a region is taken, and no
// timer starts a cycle; work beyond what the pacer expected buys no allocation; the heap never
// changes size.
//
// Source: Flood, Kennke, Dinn, Haley and Westrelin, "Shenandoah: An open-source concurrent compacting
// garbage collector for OpenJDK" (2016), with the load barrier of JDK 13 and later.
package shenandoah
