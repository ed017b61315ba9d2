package vm

import (
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
)

// Mapper is a collector that can show its heap, for a replay.
type Mapper interface {
	// Map is called with the world stopped, in a collection or between two. It changes nothing.
	Map(Map)
}

// Map takes a picture of the heap. What is in use must add up to Usage's UsedBytes.
type Map interface {
	// Space says what s is for. A later call wins, and memory in no space is not committed.
	Space(use Use, s heap.Span)
	// Used says that s is in use, and Unused takes part of that back.
	Used(s heap.Span)
	Unused(s heap.Span)
}

// Use is what a part of the heap is for.
type Use uint8

// The uses.
const (
	Uncommitted Use = iota
	UseFree         // committed, and in no space yet
	UseObjects      // the one space of a collector without generations
	UseEden
	UseSurvivor // what is in use there can be walked, in a collection
	UseOld
	UseLarge     // humongous regions, or a large-object space
	UseReserve   // kept empty for copies
	UseCandidate // chosen to be evacuated
)

// Watcher follows a trial, for a replay. Its times are the record's.
type Watcher interface {
	// Restart, Before, After and End are called with the world stopped. Nothing is called after End.
	Restart()
	Before(*Collection)
	After(*Collection)
	End()
	// Allocating is called by a running thread that is about to look for memory. It is a safepoint.
	Allocating(*Thread)
	// Took is told of each buffer, and of each object outside one.
	Took(*Thread, heap.Span)
	Stalled(t *Thread, from, to time.Duration)
}

// Now returns the record's time.
func (rt *Runtime) Now() time.Duration { return host.Now() - rt.recorder.start }

// AllocatedBytes returns the record's bytes of objects so far. The world must be stopped.
func (rt *Runtime) AllocatedBytes() (bytes int64) {
	for _, family := range rt.recorder.families {
		bytes += family.AllocatedBytes
	}
	for _, t := range rt.threads {
		bytes += t.allocatedBytes() - t.unrecorded
	}
	return bytes
}

// Took tells a replay of memory that the thread will allocate in.
func (t *Thread) Took(s heap.Span) {
	if t.Runtime.watcher != nil && !s.Empty() {
		t.Runtime.watcher.Took(t, s)
	}
}
