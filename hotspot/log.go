package hotspot

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

// LogOptions choose a part of a log. The zero value is all of it.
type LogOptions struct {
	// From and To keep the pauses that start between these uptimes. A zero To is the end.
	From, To time.Duration
}

// Log is what a GC log shows. As JSON it is what "heaplab log --json" prints.
type Log struct {
	// Collector is "unknown" if the log does not reveal it.
	Collector string `json:"collector"`
	JDK       string `json:"jdk,omitempty"`
	// The pauses are counted as the log prints them: mixed ones and idle attempts are young.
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
	// SpanNs is 0 if the log has no clock.
	SpanNs int64 `json:"span_ns,omitempty"`

	AllocatedBytes int64 `json:"allocated_bytes,omitempty"`
	// The rates are bytes a second, between collections of one run.
	AllocationRate *float64 `json:"allocated_bytes_per_second,omitempty"`
	PromotionRate  *float64 `json:"promoted_bytes_per_second,omitempty"`
	// LiveBytes is what the last collection of the old generation left.
	LiveBytes int64              `json:"live_bytes,omitempty"`
	Heap      *results.Heap      `json:"heap,omitempty"`
	GC        *results.GC        `json:"gc"`
	TLAB      *results.TLAB      `json:"tlab,omitempty"`
	Safepoint *results.Safepoint `json:"safepoint,omitempty"`

	// Findings come gravest first.
	Findings  []Finding   `json:"findings"`
	Unchecked []Unchecked `json:"unchecked"`
	Warnings  []string    `json:"warnings,omitempty"`

	// Trial is the log as the record of a trial, with every collection.
	Trial results.Trial `json:"-"`

	read *gclog.Log
}

// Finding is a problem that a log shows, with its remedy in words and as flags.
type Finding struct {
	Name     string `json:"name"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
	// BeyondFlags is set when no setting of the heap's sizes cures it.
	BeyondFlags bool `json:"beyond_heap_flags,omitempty"`
	// CostNs is the stopped time that it explains.
	CostNs int64 `json:"cost_ns,omitempty"`
	// Set holds whole JVM flags to add or replace, such as "-Xms256m".
	Set []string `json:"set,omitempty"`
	// Drop names flags to take away, such as "TLABSize". Raise and Lower name those to move.
	Drop  []string `json:"drop,omitempty"`
	Raise []string `json:"raise,omitempty"`
	Lower []string `json:"lower,omitempty"`
}

// Unchecked is a problem that a log has no data on.
type Unchecked struct {
	Name string `json:"name"`
	// Needs is the logging flag, or the kind of log, that would show it.
	Needs string `json:"needs"`
}

// ReadLog reads and diagnoses the files of one log, given in any order. The path "-" reads stdin.
func ReadLog(paths []string, stdin io.Reader, opts LogOptions) (*Log, error) {
	read, err := gclog.ReadFiles(paths, stdin, gclog.Options{From: opts.From, To: opts.To})
	if err != nil {
		return nil, err
	}
	t := read.Trial
	log := &Log{
		Collector: t.Collector, JDK: read.JVM.Version,
		YoungPauses: read.YoungPauses, FullPauses: read.FullPauses, OtherPauses: read.OtherPauses,
		TotalPauseMs: float64(t.GC.PauseTotalNs) / 1e6,
		Files:        read.Files, Lines: read.Lines, SkippedLines: read.Skipped, OverlongLines: read.Overlong,
		IncompleteEvents: read.Incomplete, Restarts: read.Restarts, Gaps: read.Gaps, SpanNs: t.WallNs,
		AllocatedBytes: t.AllocatedBytes, AllocationRate: read.AllocationRate, PromotionRate: read.PromotionRate,
		Heap: t.Heap, GC: t.GC, TLAB: t.TLAB, Safepoint: t.Safepoint,
		Findings: []Finding{}, Unchecked: []Unchecked{}, Warnings: t.Warnings,
		Trial: t, read: read,
	}
	for _, stretch := range read.Stretches {
		for _, floor := range stretch.Floors() {
			log.LiveBytes = floor.Bytes
		}
	}
	diagnosis := diagnose.Log(read)
	for _, f := range diagnosis.Findings {
		log.Findings = append(log.Findings, Finding(f))
	}
	for _, u := range diagnosis.Unchecked {
		log.Unchecked = append(log.Unchecked, Unchecked(u))
	}
	return log, nil
}

// String says in a line what was read.
func (l *Log) String() string {
	jvm := l.read.JVM
	jdk := "8 or earlier"
	if jvm.Unified {
		jdk = "9 or later"
	}
	span := "no time stamps"
	if l.read.Timed {
		span = time.Duration(l.SpanNs).Round(time.Millisecond).String()
	}
	return fmt.Sprintf("%s: %s on JDK %s, %s, %d young, %d full and %d other pauses",
		strings.Join(l.Files, ", "), cmp.Or(jvm.Family().Title, "an unnamed collector"), cmp.Or(l.JDK, jdk),
		span, l.YoungPauses, l.FullPauses, l.OtherPauses)
}

func (f Finding) String() string { return diagnose.Finding(f).String() }

// WriteLog writes a trial as a unified log, if CheckWritable accepts its collector.
func WriteLog(w io.Writer, trial results.Trial) error { return gclog.Write(w, trial) }

// CheckWritable refuses a collector that HotSpot's format has no words for.
func CheckWritable(collector string) error { return gclog.CheckWritable(collector) }

// readOf returns what the reader made of a log, for the rest of this package.
func readOf(log *Log) *gclog.Log { return log.read }
