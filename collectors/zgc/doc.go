// Package zgc is HotSpot's generational ZGC, as in JDK 25. It marks and moves both generations beside the
// mutators, and never updates references in a phase of its own: a stale slot is healed by the first load
// from it, or by the next marking.
//
// A slot's top two bits are its colour: a parity for each generation, which flips when that generation
// starts to relocate. Roots have no colour, and are always current.
//
// A minor collection is one young cycle. A major one is a young cycle that also marks the old objects
// that it meets, and then an old cycle. Minor collections run during its marking.
//
//  1. Mark Start, stopped: retire the open pages, swap the remembered sets, read the roots. Old shares
//     this pause with the young cycle before it.
//  2. Concurrent Mark: trace the generation, and heal every slot that is read.
//  3. Mark End, stopped: empty the mutators' logs. If they lead to much work, go back to 2.
//  4. Concurrent Select Relocation Set: drop the last cycle's forwarding tables, free pages with nothing
//     live, choose the sparsest of the rest, and age the other young pages where they are.
//  5. Concurrent Remap Roots, in old alone: heal the remembered slots.
//  6. Relocate Start, stopped: flip the parity, and heal the roots.
//  7. Concurrent Relocate: copy, free each page once it is empty, and remember what copies in old refer to.
//
// The load barrier gives a slot with a wrong colour to the forwarding table of its target's page, copies
// the target if nobody has, and heals the slot. The store barrier acts on the first store into a slot
// after each Mark Start, unless its page is young and newer than that. It logs the overwritten reference
// for marking, and clears the slot's unlogged bit. In an old page the clear bits are the remembered set.
//
// Invariants:
//
//  1. Mutators hold only current addresses, and store only the good colour.
//  2. Between two flips of a parity, every live slot that may refer into that generation is healed. That
//     is why one bit is enough.
//  3. A slot from old to old sees any number of young flips. That does no harm, since no live old page
//     has a young table.
//  4. With one parity wrong, that generation's table decides. Without a table, the address stands.
//  5. With both wrong, a slot in old uses the old table alone: a freed old page may since have been young,
//     and have both. For a slot in young at most one has the page.
//  6. No remembered slot is wrong in both. That takes Remap Roots, and no old flip inside a young cycle.
//  7. The first store into an old slot logs what it overwrites, while that object's generation is marking.
//  8. So does the first into a young slot.
//  9. The young marking of a major collection marks old targets too, so the old marker enters no young
//     object. What is promoted during an old cycle counts as live in it.
//  10. The scan of the remembered set keeps a slot only if its target is young, and marked. Any other
//     would hide a store from the log.
//  11. Before a cycle ends, each slot of what it promoted or copied in old is healed, and remembered if
//     its target is young.
//
// A thread that gets no page stalls until a collection frees one. A copy that gets none slides the rest of
// its page in place, so relocation cannot fail and there is no full collection. A thread is out of memory
// if a major collection that promotes everything does not serve it.
//
// docs/collectors/zgc.md lists the departures from HotSpot.
//
// Sources: JEP 439, Generational ZGC; Yang and Wrigstad, "Deep Dive into ZGC" (2022).
package zgc
