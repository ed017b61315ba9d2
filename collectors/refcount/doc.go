// Package refcount frees an object when no reference to it is left, by keeping a count in its header.
//
// Counts change only in pauses. They are deferred: roots have no barrier, and are counted at each
// pause. They are coalesced: however often a slot is stored to between two pauses, only its first
// and last targets are touched. And a new object is dead until something counted refers to it, so
// one that dies before its first pause costs nothing.
//
// Phases of a pause, all stopped:
//  1. Increment the targets of the roots, and the present targets of the logged slots. An object
//     whose count leaves 0 is adopted: its cells become used, its slots unlogged, and its own
//     references are incremented in turn.
//  2. Decrement the targets of the previous pause's roots, and the former targets of the logged
//     slots. An object whose count reaches 0 is freed, and its references are decremented in turn.
//     One that stays above 0, and has references, becomes a suspect.
//  3. Now and then, trial deletion. Subtract the references among all that the suspects reach; add
//     them back from each object whose count is still above 0; free the rest. Each step takes all
//     suspects together, so the whole is linear.
//
// Between pauses, allocating threads sweep the bitmap of used cells onto the free lists, a chunk at
// a time and lowest first. A run of clear bits is one block, so freed neighbours always coalesce.
//
// Invariants, when a pause ends:
//   - An object's count is the number of roots and of slots in counted objects that refer to it, and
//     is above 0. Every other cell is free.
//   - Exactly the slots of counted objects are unlogged.
//   - Every object that is counted but unreachable can be reached from a suspect.
//
// The barrier is package slotlog's. Slots of new objects need no log, since adoption reads them.
//
// A pause comes when a budget of allocation is spent or the log is full. When no block fits after
// one, trial deletion runs; when none fits after that, memory has run out, however much is free in all.
//
// Departures: slots are logged singly, not as whole objects, and threads stop together instead of
// one by one. A cycle that dies before its first pause is never counted, so it does not leak. Trial
// deletion stops at objects that a root refers to. Counts do not stick: they spill into a table.
//
// Sources: Collins (1960); Deutsch and Bobrow (1976) for deferral; Levanoni and Petrank (2001) for
// coalescing; Bacon and Rajan (2001) for cycles; Shahriyar, Blackburn and Frampton (2012) for new objects.
package refcount
