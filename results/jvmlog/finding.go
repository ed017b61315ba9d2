package jvmlog

import (
	"strings"

	"github.com/heaplab/heaplab/internal/cost"
)

// The names of the findings.
const (
	OutOfMemory      = "out of memory"
	GrowingLiveSet   = "growing live set"
	Periodic         = "periodic collections"
	SoftLimit        = "soft heap limit"
	FreeRatios       = "low free ratios"
	Thrash           = "full-collection thrash"
	BelowMaximum     = "heap below its maximum"
	Stalls           = "allocation stalls"
	Degenerated      = "degenerated collections"
	ModeFailure      = "concurrent mode failure"
	PromotionFailure = "promotion failure"
	Fragmentation    = "fragmentation"
	Pinned           = "pinned regions"
	Humongous        = "humongous pressure"
	Preventive       = "preventive collections"
	Metaspace        = "metaspace"
	CodeCache        = "code cache"
	Locker           = "GC locker"
	Explicit         = "explicit collections"
	Inspection       = "heap inspection"
	Dumps            = "heap dumps"
	OtherStops       = "stops outside GC"
	SlowSafepoints   = "slow safepoints"
	StalledPauses    = "stalled pauses"
	SystemTime       = "system time"
	References       = "reference processing"
	SingleThreaded   = "single-threaded collector"
	LongFulls        = "long full collections"
	ContinuousCycles = "continuous cycles"
	SmallYoung       = "small young generation"
	Overflow         = "survivor overflow"
	EarlyPromotion   = "early promotion"
	NeedlessCopying  = "needless copying"
	ShortThreads     = "short-lived threads"
	TLABWaste        = "TLAB waste"
	OutsideTLABs     = "allocation outside TLABs"
)

// MaxHeap is the name of the flag behind -Xmx.
const MaxHeap = "MaxHeapSize"

// Finding is a cause, with its part of the account and its remedy.
type Finding struct {
	Name string `json:"name"`
	// Evidence and Remedy are whole sentences, written from the fields below.
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
	// BeyondFlags is set when no setting of the heap's sizes cures it.
	BeyondFlags bool `json:"beyond_heap_flags,omitempty"`
	// CostNs is the time in stops and stalls that it explains.
	CostNs int64 `json:"cost_ns,omitempty"`
	// Set holds whole JVM flags to add or replace, such as "-Xms256m".
	Set []string `json:"set,omitempty"`
	// Drop names flags to take away, such as "TLABSize". Raise and Lower name those to move.
	Drop  []string `json:"drop,omitempty"`
	Raise []string `json:"raise,omitempty"`
	Lower []string `json:"lower,omitempty"`
	// HeapBytes is the maximum heap to try, and InitialBytes the size to start it at.
	HeapBytes    int64 `json:"heap_bytes,omitempty"`
	InitialBytes int64 `json:"-"`
	// LeftOut is why the rule rejected something that the finding proposed.
	LeftOut Harm `json:"left_out,omitempty"`

	// Cost has OutOfMemory set if that is where the cause leads.
	Cost cost.Account `json:"-"`
	Seen Figures      `json:"-"`
}

// HasFlags reports whether the remedy sets or drops a flag.
func (f Finding) HasFlags() bool {
	return len(f.Set)+len(f.Drop) > 0 && f.LeftOut != PinnedByRequest && f.LeftOut != RefusedByRelease
}

// WantsRoom reports whether a larger heap is a remedy, or would be if it fitted.
func (f Finding) WantsRoom() bool { return f.HeapBytes > 0 || f.LeftOut == OverMemory }

func (f Finding) String() string {
	return strings.ToUpper(f.Name[:1]) + f.Name[1:] + ". " + f.Evidence + " " + f.Remedy
}

// Figures are the evidence for a finding. Each finding fills those that it needs.
type Figures struct {
	// Count events show the cause, of which Full are full collections. Cycles are concurrent ones.
	Count, Full, Cycles int64
	// At is the log's own stamp of the first.
	At Moment
	// Before and After are how full the heap usually was around them; old, if OfOld is set.
	Before, After float64
	OfOld         bool
	// Bytes is the size that the finding is about, and OfBytes the one that it is measured against.
	Bytes, OfBytes int64
	// Share and Number are a proportion and a count that are particular to the finding.
	Share  float64
	Number int64
	// Cause is the JVM's own name for the collections' cause, or for an operation.
	Cause string
	// Inferred is set if the log does not state the cause, and it follows from the rest.
	Inferred bool
}
