// Package results defines the record of a trial, and stores and reads records.
//
// Times are nanoseconds from the start of the timed work. A figure that does not apply is a nil
// pointer, and absent from JSON.
package results

import "strings"

// Schema is the version of the record that this release writes.
const Schema = 1

// Status says how a trial ended.
type Status string

// The ways a trial can end.
const (
	OK            Status = "ok"
	OutOfMemory   Status = "out_of_memory"
	StackOverflow Status = "stack_overflow"
	Timeout       Status = "timeout"
	Crash         Status = "crash"
)

// WorkloadError starts the Error of a trial that crashed because its workload misused the heap.
const WorkloadError = "workload error: "

// BusyWarning is among the Warnings of a trial during which other programs took the cores.
const BusyWarning = "the machine was busy with other work, which widens intervals and can favour some configurations"

// Engine names what ran a trial.
type Engine string

// The engines.
const (
	EngineHeaplab Engine = "heaplab"
	EngineHotSpot Engine = "hotspot"
	EngineGo      Engine = "go"
)

// Config is everything that decides what a trial does. Trials with equal configs are samples of
// one thing.
type Config struct {
	Engine    Engine `json:"engine"`
	Collector string `json:"collector"`
	Workload  string `json:"workload"`
	// Params are the workload's parameters by name.
	Params  map[string]string `json:"params,omitempty"`
	Threads int               `json:"threads"`
	Seed    int64             `json:"seed"`
	// Warmup counts untimed runs before the timed one.
	Warmup int `json:"warmup,omitempty"`
	// Steady leaves the workload's set-up out of the record.
	Steady bool `json:"steady,omitempty"`
	// Inputs are digests of the files that Params name, by parameter. Early records have none.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Settings are the heap and collector settings that were given, by flag name.
	Settings map[string]string `json:"settings,omitempty"`
	// JVMFlags are flags that heaplab does not model, which only the hotspot engine passes on.
	JVMFlags []string `json:"jvm_flags,omitempty"`
}

// Trial is the record of one run.
type Trial struct {
	Schema int    `json:"schema"`
	Status Status `json:"status"`
	// Error is the cause of a status other than OK.
	Error string `json:"error,omitempty"`
	Config
	Plan *Plan `json:"plan,omitempty"`

	// Checksum is an unsigned decimal, present when the status is OK.
	Checksum       string `json:"checksum,omitempty"`
	AllocatedBytes int64  `json:"allocated_bytes,omitempty"`
	WallNs         int64  `json:"wall_ns,omitempty"`
	// CPUNs is user and system time over all threads.
	CPUNs *int64 `json:"cpu_ns,omitempty"`
	// PeakRSSBytes is the most memory that the process had resident.
	PeakRSSBytes *int64 `json:"peak_rss_bytes,omitempty"`
	// Ops is the work done over all threads, in the workload's own unit.
	Ops int64 `json:"ops,omitempty"`

	Heap       *Heap       `json:"heap,omitempty"`
	GC         *GC         `json:"gc,omitempty"`
	TLAB       *TLAB       `json:"tlab,omitempty"`
	Contention *Contention `json:"contention,omitempty"`
	Safepoint  *Safepoint  `json:"safepoint,omitempty"`
	Latency    *Latency    `json:"latency,omitempty"`
	Mutators   []Mutator   `json:"mutators,omitempty"`
	Replay     *Replay     `json:"replay,omitempty"`
	// Classes are those of a capture that weigh most, if they were asked for.
	Classes []Class `json:"classes,omitempty"`
	Timeline

	Machine  Machine  `json:"machine,omitzero"`
	Warnings []string `json:"warnings,omitempty"`
}

// WorkloadAtFault reports whether the trial crashed by a mistake of its workload, and not of its collector.
func (t *Trial) WorkloadAtFault() bool { return strings.HasPrefix(t.Error, WorkloadError) }

// Provisional reports whether the record gives way to a later one of the same planned trial.
func (t *Trial) Provisional() bool { return t.Plan != nil && (t.Status == Timeout || t.Plan.Skipped) }

// Plan places a trial in its suite.
type Plan struct {
	Suite string `json:"suite"`
	// ID is the same whenever the same suite plans this trial, on any machine.
	ID    string `json:"id"`
	Round int    `json:"round"`
	// Variant tells apart configurations that the suite labels.
	Variant string `json:"variant,omitempty"`
	// Question is what the trial's case is there to answer, and Metric the figure that answers it.
	Question string `json:"question,omitempty"`
	Metric   string `json:"metric,omitempty"`
	// Claims are the statements that the trial's case tests.
	Claims []Claim `json:"claims,omitempty"`
	// Place counts the trial's case from 1, which orders the questions.
	Place int `json:"place,omitempty"`
	// HeapFactor is the heap as a multiple of the workload's minimum heap, when given that way.
	HeapFactor float64 `json:"heap_factor,omitempty"`
	// MinHeapBytes is that minimum. Early records have none.
	MinHeapBytes int64 `json:"min_heap_bytes,omitempty"`
	// Reference marks a checked trial that was run only to learn the right checksum.
	Reference bool `json:"reference,omitempty"`
	// Skipped marks a trial that was not run, because a check of its workload failed.
	Skipped bool `json:"skipped,omitempty"`
	// TimeoutNs is the limit of a trial that timed out. Early records have none.
	TimeoutNs int64 `json:"timeout_ns,omitempty"`
	// ElapsedNs is how long the trial's process took, where that is charged to a budget.
	ElapsedNs int64 `json:"elapsed_ns,omitempty"`
}

// Heap gives sizes at the start of the timed work, unless a field says otherwise.
type Heap struct {
	TotalBytes int64 `json:"total_bytes"`
	// MaxBytes is the most that the heap may grow to.
	MaxBytes *int64 `json:"max_bytes,omitempty"`
	// EndTotalBytes is the committed size when the work ended.
	EndTotalBytes *int64 `json:"end_total_bytes,omitempty"`
	EdenBytes     *int64 `json:"eden_bytes,omitempty"`
	SurvivorBytes *int64 `json:"survivor_bytes,omitempty"`
	OldBytes      *int64 `json:"old_bytes,omitempty"`
	// SideTableBytes is the collector's memory outside the heap, at its largest.
	SideTableBytes *int64 `json:"side_table_bytes,omitempty"`
	// EndUsedBytes is the heap in use when the work ended.
	EndUsedBytes *int64 `json:"end_used_bytes,omitempty"`
}

// GC sums up the collections. Percentiles are nearest-rank over Pauses pauses.
type GC struct {
	Young *int64 `json:"young,omitempty"`
	Mixed *int64 `json:"mixed,omitempty"`
	// Old counts completed collections of the old generation alone, such as concurrent cycles, or
	// the counting pauses of refcount.
	Old  *int64 `json:"old,omitempty"`
	Full int64  `json:"full"`
	// PromotedBytes is the growth of old over the young collections.
	PromotedBytes *int64 `json:"promoted_bytes,omitempty"`
	CopiedBytes   *int64 `json:"copied_bytes,omitempty"`
	// TracedBytes is what was marked or copied. An object counts once in each collection that traces it.
	TracedBytes *int64 `json:"traced_bytes,omitempty"`
	// Threshold is the lower median of the tenuring thresholds computed.
	Threshold *int64 `json:"threshold,omitempty"`

	Pauses       int64  `json:"pauses"`
	PauseTotalNs int64  `json:"pause_total_ns"`
	PauseP50Ns   *int64 `json:"pause_p50_ns,omitempty"`
	PauseP90Ns   *int64 `json:"pause_p90_ns,omitempty"`
	PauseP99Ns   *int64 `json:"pause_p99_ns,omitempty"`
	PauseMaxNs   *int64 `json:"pause_max_ns,omitempty"`
	PauseCPUNs   *int64 `json:"pause_cpu_ns,omitempty"`

	ConcurrentCPUNs  *int64 `json:"concurrent_cpu_ns,omitempty"`
	BarrierSlowPaths *int64 `json:"barrier_slow_paths,omitempty"`
	// Stalls are the times that a mutator waited for a concurrent phase to give it memory.
	Stalls  *int64 `json:"allocation_stalls,omitempty"`
	StallNs *int64 `json:"allocation_stall_ns,omitempty"`
	// Failures counts the collections that carry each failure.
	Failures map[Failure]int64 `json:"failures,omitempty"`
	// Fragmentation is the mean share of free memory outside the largest free block after a sweep.
	// refcount measures it once, at the end.
	Fragmentation *float64 `json:"fragmentation,omitempty"`
	// FloatingBytes is the mean garbage that a concurrent cycle kept, where it was measured.
	FloatingBytes *int64 `json:"floating_garbage_bytes,omitempty"`
	// LeakedBytes is garbage at the end that the collector will never reclaim.
	LeakedBytes *int64   `json:"leaked_bytes,omitempty"`
	Workers     []Worker `json:"workers,omitempty"`
}

// Worker is what one GC thread did.
type Worker struct {
	CopiedBytes int64 `json:"copied_bytes"`
	Steals      int64 `json:"steals"`
	IdleNs      int64 `json:"idle_ns"`
}

// TLAB counts the use of thread-local allocation buffers.
type TLAB struct {
	Refills          int64 `json:"refills"`
	SlowAllocations  int64 `json:"slow_allocations"`
	RefillWasteBytes int64 `json:"refill_waste_bytes"`
	GCWasteBytes     int64 `json:"gc_waste_bytes"`
	// BufferBytes is the total size of the buffers handed out, of which waste is a share.
	BufferBytes int64 `json:"buffer_bytes,omitempty"`
	// LargestBytes is the largest of them.
	LargestBytes int64 `json:"largest_bytes,omitempty"`
}

// Contention counts trips to shared allocation state.
type Contention struct {
	CASAttempts      *int64 `json:"cas_attempts,omitempty"`
	CASFailures      *int64 `json:"cas_failures,omitempty"`
	LockAcquisitions *int64 `json:"lock_acquisitions,omitempty"`
	LockWaitNs       *int64 `json:"lock_wait_ns,omitempty"`
}

// Safepoint sums up the time from a stop request until the last mutator has stopped.
type Safepoint struct {
	Count      int64 `json:"count"`
	ReachP50Ns int64 `json:"reach_p50_ns"`
	ReachP99Ns int64 `json:"reach_p99_ns"`
	ReachMaxNs int64 `json:"reach_max_ns"`
}

// Latency sums up open-loop requests, each timed from when it fell due.
type Latency struct {
	Requests int64 `json:"requests"`
	P50Ns    int64 `json:"p50_ns"`
	P90Ns    int64 `json:"p90_ns"`
	P99Ns    int64 `json:"p99_ns"`
	P999Ns   int64 `json:"p999_ns"`
	P9999Ns  int64 `json:"p9999_ns"`
	MaxNs    int64 `json:"max_ns"`
}

// Mutator is what one of the workload's threads did, with the threads that it started.
type Mutator struct {
	ID             int   `json:"id"`
	StartNs        int64 `json:"start_ns"`
	EndNs          int64 `json:"end_ns"`
	AllocatedBytes int64 `json:"allocated_bytes"`
	TLAB           *TLAB `json:"tlab,omitempty"`
}

// Replay is what replaying a capture cost besides the program's own work.
type Replay struct {
	// DecodeNs is the mean over threads, and part of WallNs.
	DecodeNs int64 `json:"decode_ns"`
	// TableBytes is the heap taken by the replayer's tables, over all threads.
	TableBytes int64 `json:"table_bytes"`
}

// Class is what became of the objects of one of a captured program's classes.
type Class struct {
	Name           string `json:"name"`
	AllocatedBytes int64  `json:"allocated_bytes"`
	SurvivedBytes  *int64 `json:"survived_bytes,omitempty"`
	PromotedBytes  *int64 `json:"promoted_bytes,omitempty"`
}

// Machine says where a trial ran. It never holds a host name or the environment.
type Machine struct {
	CPU        string `json:"cpu,omitempty"`
	Cores      int    `json:"cores,omitempty"`
	OS         string `json:"os,omitempty"`
	Arch       string `json:"arch,omitempty"`
	Go         string `json:"go,omitempty"`
	JDK        string `json:"jdk,omitempty"`
	Commit     string `json:"commit,omitempty"`
	GOMAXPROCS int    `json:"gomaxprocs,omitempty"`
	// GoCollections counts runs of Go's own collector during the timed work.
	GoCollections int64 `json:"go_collections,omitempty"`
	// Checked is set when verification, a replay or the race detector was on, so that times mean nothing.
	Checked bool `json:"checked,omitempty"`
}
