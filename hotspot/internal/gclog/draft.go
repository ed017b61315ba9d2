package gclog

import (
	"time"

	"github.com/heaplab/heaplab/results"
)

// draft is a collection while it is being read, with what the reader knows of it beyond its record.
type draft struct {
	results.Collection
	id  int64 // GC(n), or -1
	at  stamp // of the start
	jvm *JVM  // shared by the drafts of one run
	run int

	// wastePercent is that of the TLAB line, to one decimal.
	wastePercent float64
	// first is set when the draft before is unknown: at the start, after a restart, after a gap.
	first bool
	// origin is set on the first collection of a JVM's life.
	origin bool
	// guessed is set when the line had lost its stamp.
	guessed bool
	// joined is set when it shared a safepoint with the one before.
	joined bool
	// nested is set when it ran inside another pause.
	nested bool
	// cancels is set when it ended a cycle of Shenandoah's that had finished marking.
	cancels bool
	reach   *int64

	// sized is set when the heap's use is known, and detailed when that of both generations is.
	sized, detailed  bool
	hasYoung, hasOld bool
	// blended is set while Eden holds the whole young generation, as older logs print it.
	blended bool

	// logged is what the tenuring lines say. Its DesiredBytes is 0 if they are absent.
	logged results.Tenuring

	// beside is set when this is no pause, but concurrent work that ended at its stamp.
	beside *concurrentWork
}

// concurrentWork is a cycle, or a phase that freed memory.
type concurrentWork struct {
	// durationNs is 0 if the log does not show it.
	durationNs int64
	// allocatedBytes were allocated meanwhile. It is negative if the log does not show it.
	allocatedBytes int64
	liveBytes      int64
	// endsCycle is set when this stands for a whole cycle.
	endsCycle bool
}

func (e *draft) endNs() int64 { return e.StartNs + e.DurationNs }

// loggedAt returns the stamp that the line carries, which is the one to search a log for.
func (j *JVM) loggedAt(startNs, durationNs int64) int64 {
	if j.Unified {
		return startNs + durationNs
	}
	return startNs
}

func (e *draft) addPhase(title string, ns int64) {
	const maxPhases = 12
	if len(e.Phases) < maxPhases {
		e.Phases = append(e.Phases, results.Phase{Name: title, DurationNs: ns})
	}
}

func (e *draft) setCPU(userNs, systemNs int64) {
	e.UserNs, e.SystemNs = &userNs, &systemNs
}

// longPause is the least pause whose finer phases are worth the time to read.
const longPause = int64(20 * time.Millisecond)
