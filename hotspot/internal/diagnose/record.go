package diagnose

import (
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

// Record is a log's summary for scripts. The parts that it shares with a trial have the same keys.
type Record struct {
	Collector    string  `json:"collector"`
	JDK          string  `json:"jdk,omitempty"`
	YoungPauses  int64   `json:"young_pauses"`
	FullPauses   int64   `json:"full_pauses"`
	OtherPauses  int64   `json:"other_pauses"`
	TotalPauseMs float64 `json:"total_pause_ms"`

	Files            []string `json:"files"`
	Lines            int64    `json:"lines"`
	SkippedLines     int64    `json:"skipped_lines"`
	OverlongLines    int64    `json:"overlong_lines"`
	IncompleteEvents int64    `json:"incomplete_events"`
	Restarts         int      `json:"restarts"`
	Gaps             int      `json:"gaps"`
	SpanNs           int64    `json:"span_ns,omitempty"`

	AllocatedBytes int64              `json:"allocated_bytes,omitempty"`
	AllocationRate *float64           `json:"allocated_bytes_per_second,omitempty"`
	PromotionRate  *float64           `json:"promoted_bytes_per_second,omitempty"`
	Heap           *results.Heap      `json:"heap,omitempty"`
	GC             *results.GC        `json:"gc"`
	TLAB           *results.TLAB      `json:"tlab,omitempty"`
	Safepoint      *results.Safepoint `json:"safepoint,omitempty"`
	Diagnosis
	Warnings []string `json:"warnings,omitempty"`
}

// NewRecord sums up a log.
func NewRecord(log *gclog.Log, d Diagnosis) Record {
	t := log.Trial
	return Record{
		Collector: t.Collector, JDK: log.JVM.Version,
		YoungPauses: log.YoungPauses, FullPauses: log.FullPauses, OtherPauses: log.OtherPauses, TotalPauseMs: float64(t.GC.PauseTotalNs) / 1e6,
		Files: log.Files, Lines: log.Lines, SkippedLines: log.Skipped, OverlongLines: log.Overlong, IncompleteEvents: log.Incomplete,
		Restarts: log.Restarts, Gaps: log.Gaps, SpanNs: t.WallNs,
		AllocatedBytes: t.AllocatedBytes, AllocationRate: log.AllocationRate, PromotionRate: log.PromotionRate,
		Heap: t.Heap, GC: t.GC, TLAB: t.TLAB, Safepoint: t.Safepoint, Diagnosis: d, Warnings: t.Warnings,
	}
}
