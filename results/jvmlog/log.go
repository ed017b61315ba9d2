package jvmlog

import (
	"time"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/results"
)

// Log is what a GC log or a flight recording shows. As JSON it is what "heaplab log --json" prints.
type Log struct {
	// Verdict is a sentence. Healthy is set only when the cost is small, no cause of it is worth
	// mentioning, and all of the log was understood.
	Verdict string `json:"verdict"`
	Healthy bool   `json:"healthy"`

	// Collector is "unknown" if the log does not reveal it.
	Collector string `json:"collector"`
	JDK       string `json:"jdk,omitempty"`
	// The pauses are counted as the log prints them: mixed ones and idle attempts are young.
	YoungPauses  int64   `json:"young_pauses"`
	FullPauses   int64   `json:"full_pauses"`
	OtherPauses  int64   `json:"other_pauses"`
	TotalPauseMs float64 `json:"total_pause_ms"`
	// Stops account for StoppedNs, all the time that the application was held up. The largest is first.
	StoppedNs int64  `json:"stopped_ns"`
	Stops     []Stop `json:"stops"`
	// LongestPause is the row that holds the longest collection.
	LongestPause *Stop        `json:"longest_pause,omitempty"`
	Cost         cost.Account `json:"cost"`

	Files            []string `json:"files"`
	Lines            int64    `json:"lines"`
	SkippedLines     int64    `json:"skipped_lines"`
	OverlongLines    int64    `json:"overlong_lines"`
	UnreadLines      int64    `json:"unread_lines"`
	RepeatedEvents   int64    `json:"repeated_events"`
	IncompleteEvents int64    `json:"incomplete_events"`
	Restarts         int      `json:"restarts"`
	Gaps             int      `json:"gaps"`
	// SpanNs is 0 if the log has no clock. It runs from the uptime StartNs, and from Start to End
	// if the log has dates.
	SpanNs  int64     `json:"span_ns,omitempty"`
	StartNs int64     `json:"start_ns,omitempty"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`

	// These are given where the log's header names them. Cores are those that the JVM may use.
	Cores            int   `json:"cores,omitempty"`
	MemoryBytes      int64 `json:"memory_bytes,omitempty"`
	InitialHeapBytes int64 `json:"initial_heap_bytes,omitempty"`

	AllocatedBytes int64 `json:"allocated_bytes,omitempty"`
	// AllocatedAtLeast is set when the log leaves out what was allocated during concurrent cycles.
	AllocatedAtLeast bool `json:"allocated_at_least,omitempty"`
	// The rates are bytes a second, between collections of one run.
	AllocationRate *float64 `json:"allocated_bytes_per_second,omitempty"`
	PromotionRate  *float64 `json:"promoted_bytes_per_second,omitempty"`
	// LiveBytes is what the last collection of the old generation left, if that is in the log's second half.
	LiveBytes int64              `json:"live_bytes,omitempty"`
	Leak      *Leak              `json:"leak,omitempty"`
	Heap      *results.Heap      `json:"heap,omitempty"`
	GC        *results.GC        `json:"gc"`
	TLAB      *results.TLAB      `json:"tlab,omitempty"`
	Safepoint *results.Safepoint `json:"safepoint,omitempty"`

	// Findings come gravest first.
	Findings  []Finding   `json:"findings"`
	Unchecked []Unchecked `json:"unchecked"`
	// WorthTrying are flags that may help, and whose gain no log can show.
	WorthTrying []string `json:"worth_trying,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`

	// Trial is the log as the record of a trial. Collections that shared a safepoint are one pause, which
	// lasts as long as they do, without the time to reach it.
	Trial results.Trial `json:"-"`
	// Use is the heap's use around each collection, concurrent ones too, and Live what collections
	// of old left in the last run. Both are on the trial's clock.
	Use    []HeapUse `json:"-"`
	Live   []Floor   `json:"-"`
	Source Source    `json:"-"`
}

// Source is what kind of record a log is, and so what it can show.
type Source struct {
	// Title is the collector's name in prose, or "".
	Title string
	// Unified is set for JDK 9 and later, and Recording for a flight recording.
	Unified, Recording bool
	// Timed is set if the log has a clock, and Doubted if part of it is missing or was not understood.
	Timed, Doubted bool
	// Shows says which costs the log would have recorded, had there been any.
	Shows Coverage
}

// Coverage is the parts of the account that a log records.
type Coverage struct{ Pauses, Safepoints, Stalls bool }

// The kinds of stop that are no collection.
const (
	Operation = "operation" // a safepoint for something else
	Stall     = "stall"     // a wait for memory
	Overhead  = "overhead"  // the part of safepoints that no pause includes
)

// Stop is all the time that the application was held up for one cause.
type Stop struct {
	// Kind is a results.Kind, or one of those above.
	Kind    string `json:"kind"`
	Cause   string `json:"cause"`
	Count   int64  `json:"count,omitempty"`
	TotalNs int64  `json:"total_ns"`
	MaxNs   int64  `json:"max_ns,omitempty"`
	// Moment is that of the longest.
	Moment
	// Phase took PhaseNs, over half of the longest.
	Phase   string `json:"phase,omitempty"`
	PhaseNs int64  `json:"phase_ns,omitempty"`
}

// Moment is the stamp of an event, as far as the log has one.
type Moment struct {
	UptimeNs *int64    `json:"uptime_ns,omitempty"`
	Date     time.Time `json:"date,omitzero"`
}

// Leak is how fast the live set grows, and how long after the log's end the heap will be full.
type Leak struct {
	BytesPerSecond float64 `json:"bytes_per_second"`
	LeftNs         int64   `json:"time_left_ns"`
}

// HeapUse is the bytes in use before and after the collector freed memory.
type HeapUse struct{ AtNs, BeforeBytes, AfterBytes int64 }

// Floor bounds the live set at a moment.
type Floor struct{ AtNs, Bytes int64 }

// Unchecked is a problem that a log has no data on.
type Unchecked struct {
	Name string `json:"name"`
	// Needs is the logging flag, or the kind of log, that would show it.
	Needs string `json:"needs"`
}

// Collects reports whether the log holds any collection or cycle.
func (l *Log) Collects() bool { return l.GC.Pauses > 0 || l.GC.Old != nil && *l.GC.Old > 0 }
