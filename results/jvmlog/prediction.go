package jvmlog

// Counts are what collections do over the span of a log.
type Counts struct {
	Young int64 `json:"young"`
	Full  int64 `json:"full"`
	// OldCycles counts concurrent cycles, under a collector that has them.
	OldCycles     *int64 `json:"old_cycles,omitempty"`
	PromotedBytes int64  `json:"promoted_bytes"`
	CopiedBytes   int64  `json:"copied_bytes"`
	// SurvivorUse is the mean share of a survivor space that a young collection fills.
	SurvivorUse float64 `json:"survivor_use"`
	Overflows   int64   `json:"survivor_overflows"`
	// The time in young pauses, and in all, is given only if the log's pauses follow the bytes copied.
	YoungPauseNs *int64 `json:"young_pause_ns,omitempty"`
	PauseNs      *int64 `json:"pause_total_ns,omitempty"`
	// A prediction's ranges span the lifetime curves that fit the log, and variation between runs.
	PromotedLow  int64 `json:"promoted_bytes_low"`
	PromotedHigh int64 `json:"promoted_bytes_high"`
	FullLow      int64 `json:"full_low"`
	FullHigh     int64 `json:"full_high"`
}

// Prediction is what an application would do under a set of flags.
type Prediction struct {
	JVMFlags string `json:"jvm_flags"`
	// Counts is nil if NoFigures gives a reason.
	*Counts
	NoFigures Limitation `json:"no_figures,omitempty"`
	// Ignored are the flags that bear on collections, and that the counts leave out.
	Ignored []string `json:"ignored,omitempty"`
	// Notes are the caveats in words, after any warnings about the flags.
	Notes   []string     `json:"notes,omitempty"`
	Caveats []Limitation `json:"-"`
}

// Limitation is something that keeps the model of a log from a figure, or from being sure of one.
type Limitation string

// What the replay under a log's own flags gets wrong.
const (
	MissesCounts    Limitation = "misses_counts"
	MissesPromotion Limitation = "misses_promotion"
	MissesPauses    Limitation = "misses_pauses"
)

// What a log does not show.
const (
	NoSpaceSizes     Limitation = "no_space_sizes"
	NoSurvivorSize   Limitation = "no_survivor_size"
	AlwaysOverflows  Limitation = "always_overflows"
	NoAges           Limitation = "no_ages"
	CollectorHasNone Limitation = "collector_logs_no_ages"
	PromotedEarly    Limitation = "promoted_early"
	NoObjectSizes    Limitation = "no_object_sizes"
)

// What the flags lead beyond.
const (
	MayNotFit    Limitation = "may_not_fit"
	OnlyIgnored  Limitation = "only_ignored_flags"
	UnknownRules Limitation = "unknown_rules"
	PartOfLog    Limitation = "part_of_log"
	FlagsAssumed Limitation = "flags_assumed"
)

// Assumptions are what a model rests on.
type Assumptions struct {
	// Logged is what the log shows, and Replayed the model under the log's own flags.
	Logged, Replayed Counts
	// Flaw is why no advice should rest on the model, or "".
	Flaw Limitation
	// Logging is the flags for a better log.
	Logging string
	// JDK is the release that flags are meant for, and Rules the one whose rules are replayed.
	JDK, Rules int
	// HasAges is whether the log has age tables, and MaxKnown whether it or the flags give the maximum heap.
	HasAges, MaxKnown bool
	// HasTLABs is whether it has enough TLAB lines to model.
	HasTLABs bool
	// PromotedAgeBytes is an age, in bytes allocated since, at which most collections had promoted all that lived.
	PromotedAgeBytes int64
	// LiveKnown is whether old was collected. If not, LiveBytes is all that the heap held.
	LiveKnown bool
	// OldBytes is the room that the live set needs in old, with a margin. MemoryBytes is that of the
	// machine or the container, or 0 if it is not known.
	HeapBytes, LiveBytes, OldBytes, MemoryBytes int64
	// The prices of a young pause and of a full one. PricesKnown is whether the log's pauses follow the first two.
	FixedPauseNs, NsPerByteCopied, NsPerByteCompacted float64
	PricesKnown                                       bool
	// Scale extends the part of the log that was fitted to the whole.
	Scale float64
	// Survival holds the lifetime curves that fit the log, by age.
	Survival []Survival
}

// Survival is the share of objects that are alive at an age, which is counted in bytes allocated since.
type Survival struct{ AgeBytes, Likeliest, Shortest, Longest float64 }
