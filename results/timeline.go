package results

// Timeline is what happened during a trial, in order.
type Timeline struct {
	Pauses      []Pause      `json:"pauses,omitempty"`
	Collections []Collection `json:"collections,omitempty"`
	// Concurrent holds the phases that ran beside the mutators.
	Concurrent []Phase `json:"concurrent,omitempty"`
	// Cycles and Stalls are given by zgc, whose pauses say little. They are in the order of their ends.
	Cycles []Cycle `json:"cycles,omitempty"`
	Stalls []Phase `json:"stalls,omitempty"`
	// Truncated is set when a list was cut short. The trial's sums still cover everything.
	Truncated bool `json:"truncated,omitempty"`
}

// Kind says what a collection covered.
type Kind string

// The kinds, from the least to the most thorough.
const (
	Young Kind = "young"
	Mixed Kind = "mixed" // the young generation and part of the old
	Old   Kind = "old"   // one pause of an old-only cycle, such as a remark
	Full  Kind = "full"
)

// Failure names a way in which a collection fell short.
type Failure string

// The failures.
const (
	PromotionFailure      Failure = "promotion_failure"
	ConcurrentModeFailure Failure = "concurrent_mode_failure"
	EvacuationFailure     Failure = "evacuation_failure"
	// Pinned is an evacuation that left regions in place because native code held objects in them.
	Pinned Failure = "pinned"
	// Degenerated is a concurrent cycle that ran out of room, and was finished in a pause.
	Degenerated Failure = "degenerated"
)

// Pause runs from a stop request to the release. It may hold several collections.
type Pause struct {
	// Kind is that of its most thorough collection.
	Kind       Kind  `json:"kind"`
	StartNs    int64 `json:"start_ns"`
	DurationNs int64 `json:"duration_ns"`
	// ReachNs is the part spent waiting for mutators to stop.
	ReachNs *int64 `json:"reach_ns,omitempty"`
	// LastMutator is the last to stop: the requester, if it waited for nobody.
	LastMutator *int `json:"last_mutator,omitempty"`
}

// Collection is one piece of collector work inside a pause.
type Collection struct {
	Kind Kind `json:"kind"`
	// Name tells apart collections of one kind, in HotSpot's words: "Remark", "Concurrent Start".
	Name string `json:"name,omitempty"`
	// Cause is in HotSpot's words too: "Allocation Failure", "System.gc()".
	Cause      string  `json:"cause,omitempty"`
	Failure    Failure `json:"failure,omitempty"`
	StartNs    int64   `json:"start_ns"`
	DurationNs int64   `json:"duration_ns"`
	Phases     []Phase `json:"phases,omitempty"`
	Before     Usage   `json:"before,omitzero"`
	After      Usage   `json:"after,omitzero"`

	Tenuring *Tenuring `json:"tenuring,omitempty"`
	// TLAB covers the time since the collection before.
	TLAB  *TLAB  `json:"tlab,omitempty"`
	Roots *Roots `json:"roots,omitempty"`
	// Decisions are what a sizing policy changed afterwards, each with its reason.
	Decisions []string `json:"decisions,omitempty"`

	// The rest is given for collections read from a JVM's log.

	// AfterGap is set when the collection before is unknown: the JVM restarted, or lines are missing.
	AfterGap bool `json:"after_gap,omitempty"`
	// Idle marks a young attempt that did no work, since a full collection ran in its place.
	Idle bool `json:"idle,omitempty"`
	// AllocatedBytes is the growth of the heap since the collection before.
	AllocatedBytes int64 `json:"allocated_bytes,omitempty"`
	// UserNs and SystemNs are the processor time of all threads during the collection.
	UserNs   *int64 `json:"user_ns,omitempty"`
	SystemNs *int64 `json:"system_ns,omitempty"`
	// TLABThreads counts the threads that took a TLAB since the collection before.
	TLABThreads int `json:"tlab_threads,omitempty"`
}

// Phase is a timed step of a collection or of a concurrent cycle.
type Phase struct {
	Name       string `json:"name"`
	StartNs    int64  `json:"start_ns"`
	DurationNs int64  `json:"duration_ns"`
	// CPUNs is given for concurrent phases.
	CPUNs int64 `json:"cpu_ns,omitempty"`
	// Workers is how many GC threads could take part, when that is more than one.
	Workers int `json:"workers,omitempty"`
}

// Cycle is a whole concurrent collection, or its part in one generation.
type Cycle struct {
	Phase
	Cause string `json:"cause,omitempty"`
	// BeforeBytes and AfterBytes are the heap's use.
	BeforeBytes int64 `json:"before_bytes"`
	AfterBytes  int64 `json:"after_bytes"`
	// LiveBytes is what a generation's marking found, and AllocatedBytes what mutators took meanwhile.
	LiveBytes      int64 `json:"live_bytes,omitempty"`
	AllocatedBytes int64 `json:"allocated_bytes,omitempty"`
}

// Usage is the state of the heap. The spaces are given by generational collectors.
type Usage struct {
	Space
	Eden     Space `json:"eden,omitzero"`
	Survivor Space `json:"survivor,omitzero"`
	Old      Space `json:"old,omitzero"`
	// HumongousBytes is the part of Old that g1 gives to objects of over half a region.
	HumongousBytes int64 `json:"humongous_bytes,omitempty"`
	// CommittedBytes is the heap's size, with the spaces that CapacityBytes leaves out.
	CommittedBytes int64 `json:"committed_bytes,omitempty"`
}

// Space is the use of one part of the heap.
type Space struct {
	UsedBytes     int64 `json:"used_bytes"`
	CapacityBytes int64 `json:"capacity_bytes"`
}

// Tenuring is what a young collection did with the objects that survived it.
type Tenuring struct {
	// Threshold is the one computed for the next collection.
	Threshold     int   `json:"threshold"`
	SurvivedBytes int64 `json:"survived_bytes"`
	PromotedBytes int64 `json:"promoted_bytes"`
	// Overflow is set when objects were promoted because the survivor space was full.
	Overflow bool `json:"overflow,omitempty"`
	// AgeBytes[i] is the survivors of age i+1, up to the oldest age present.
	AgeBytes []int64 `json:"age_bytes,omitempty"`

	// The rest is given where a JVM's log has it.

	// DesiredBytes is the survivor occupancy aimed at, and MaxThreshold is MaxTenuringThreshold.
	DesiredBytes int64 `json:"desired_bytes,omitempty"`
	MaxThreshold int   `json:"max_threshold,omitempty"`
	// Applied is the threshold that this collection obeyed.
	Applied *int `json:"applied_threshold,omitempty"`
}

// Roots counts the references that a collection started from, by kind.
type Roots struct {
	Frames        int64 `json:"frames"`
	Statics       int64 `json:"statics"`
	LocalHandles  int64 `json:"local_handles"`
	GlobalHandles int64 `json:"global_handles"`
	Interned      int64 `json:"interned"`
}
