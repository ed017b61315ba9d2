// Package g1 is HotSpot's Garbage-First collector. The heap is regions of one size, each free, Eden,
// survivor, old or humongous. Every pause empties the young regions, of which there are as many as
// the pause goal allows; old is marked while mutators run, and its regions with most garbage are then
// emptied a few at a time.
//
// A cycle:
//  1. Normal (stopped): workers copy what is live in young to survivor and old regions, and free the
//     humongous arrays of primitives that nothing refers to.
//  2. Concurrent Start (stopped): the same, once old is full enough; then note each old region's top,
//     and what the roots and the survivors refer to below it.
//  3. Mark (concurrent): trace that snapshot. Young collections go on.
//  4. Remark (stopped): finish the trace, free the regions with nothing live, and sort those under 85%
//     live into groups.
//  5. Rebuild (concurrent): forget the dead objects, and find the cards that refer into each group.
//  6. Cleanup (stopped), then one more young collection, Prepare Mixed.
//  7. Mixed (stopped): young collections that take groups along, most garbage for the time first.
//
// Invariants, which verify mode checks:
//   - A reference from old to a young or a watched humongous object is on a dirty card.
//   - After the rebuild, one into a group from outside it is on a dirty card or in the group's remembered set.
//   - After Remark, every reachable object below its region's noted top is marked.
//
// The barrier. A store is plain if it is of null, stays in its region, or goes to a dirty card, as all
// young ones are. Any other dirties its card. A pause scans the dirty cards, leaves dirty those that the
// first invariant needs, and moves the rest into remembered sets. During marking every store also logs
// the value that it overwrites (SATB), so no path of the snapshot is cut unseen.
//
// An object that cannot be copied stays where it is, and its region becomes old (evacuation failure).
// If an allocation still fails after a young collection, all workers compact the heap. Humongous
// objects never move. A heap below its maximum commits more regions before either happens, and when
// pauses take too much of the time; Remark and full collections resize it both ways. All the
// arithmetic of sizing is in package policy.
//
// Departures: cards are refined in pauses, so there is no refinement thread and no fence in the
// barrier; groups share at most 29 remembered sets, of a bit a card each, which never grow or
// coarsen; one concurrent thread; survivors are scanned in the Concurrent Start pause; predictions
// are stretched by their measured error; a humongous array that has lost eager reclaim, to many
// references or a full collection, does not get it back.
//
// Source: Detlefs, Flood, Heller and Printezis, "Garbage-First Garbage Collection" (2004).
package g1
