package hotspot

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// LogOptions choose a part of a log. The zero value is all of it.
type LogOptions struct {
	// From and To keep the pauses between them. Each is an uptime such as "90s", or a date such as
	// "2025-03-04 13:15", which is in the log's own zone unless it names one.
	From, To string
	// Only keeps the lines that hold this word. It chooses one JVM from a file that several wrote to.
	Only string
	// Each is called for every collection as it is read, even where Log.Trial keeps only the last
	// ones. StartNs is then an uptime, and the date is the log's stamp, or zero.
	Each func(c results.Collection, date time.Time)
}

// Log is what a GC log or a flight recording shows. As JSON it is what "heaplab log --json" prints.
type Log struct {
	// Verdict is a sentence. Healthy is set only when stops are small, no check found a fault, and
	// all of the log was understood.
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
	LongestPause *Stop `json:"longest_pause,omitempty"`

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
	Warnings  []string    `json:"warnings,omitempty"`

	// Trial is the log as the record of a trial, with every collection.
	Trial results.Trial `json:"-"`
	// Use is the heap's use around each collection, concurrent ones too, and Live what collections
	// of old left. Both are on the trial's clock.
	Use, Live []HeapUse `json:"-"`

	read *gclog.Log
}

// Stop is all the time that the application was held up for one cause.
type Stop struct {
	// Kind is a results.Kind, "operation" for a safepoint that is no collection, "stall" for waits
	// for memory, or "overhead" for the part of safepoints that no pause includes.
	Kind    string `json:"kind"`
	Cause   string `json:"cause"`
	Count   int64  `json:"count,omitempty"`
	TotalNs int64  `json:"total_ns"`
	MaxNs   int64  `json:"max_ns,omitempty"`
	// The log stamps the longest with this uptime and date.
	UptimeNs *int64    `json:"uptime_ns,omitempty"`
	Date     time.Time `json:"date,omitzero"`
	// Phase took PhaseNs, over half of the longest.
	Phase   string `json:"phase,omitempty"`
	PhaseNs int64  `json:"phase_ns,omitempty"`
}

// Leak is how fast the live set grows, and how long after the log's end the heap will be full.
type Leak struct {
	BytesPerSecond float64 `json:"bytes_per_second"`
	LeftNs         int64   `json:"time_left_ns"`
}

// HeapUse is the bytes in use before and after the collector freed memory.
type HeapUse struct{ AtNs, BeforeBytes, AfterBytes int64 }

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
	options := gclog.Options{Only: opts.Only, Each: opts.Each}
	options.From, options.FromDate = uptimeOrDate(opts.From)
	options.To, options.ToDate = uptimeOrDate(opts.To)
	read, err := gclog.ReadFiles(paths, stdin, options)
	if err != nil {
		return nil, err
	}
	t := read.Trial
	log := &Log{
		Collector: t.Collector, JDK: read.JVM.Version,
		YoungPauses: read.YoungPauses, FullPauses: read.FullPauses, OtherPauses: read.OtherPauses,
		TotalPauseMs: float64(t.GC.PauseTotalNs) / 1e6,

		Files: read.Files, Lines: read.Lines, SkippedLines: read.Skipped, OverlongLines: read.Overlong,
		UnreadLines: read.Unread, RepeatedEvents: read.Repeats, IncompleteEvents: read.Incomplete,
		Restarts: read.Restarts, Gaps: read.Gaps,
		SpanNs: t.WallNs, StartNs: read.StartNs, Start: read.Date(0), End: read.Date(t.WallNs),
		Cores: read.JVM.Cores, MemoryBytes: read.JVM.MemoryBytes, InitialHeapBytes: read.JVM.InitialHeapBytes,

		AllocatedBytes: t.AllocatedBytes, AllocatedAtLeast: read.MissesAllocation,
		AllocationRate: read.AllocationRate, PromotionRate: read.PromotionRate,
		Heap: t.Heap, GC: t.GC, TLAB: t.TLAB, Safepoint: t.Safepoint,
		Warnings: slices.Concat(read.Doubts, t.Warnings),
		Trial:    t, read: read,
	}
	log.fillStops()
	log.fillUse()
	log.diagnose()
	return log, nil
}

func uptimeOrDate(text string) (uptime time.Duration, date string) {
	uptime, err := time.ParseDuration(text)
	if err != nil {
		return 0, text
	}
	return uptime, ""
}

func (l *Log) fillStops() {
	l.Stops = []Stop{}
	for _, s := range l.read.Stops {
		stop := Stop{
			Kind: s.Kind, Cause: s.Cause, Count: s.Count, TotalNs: s.TotalNs, MaxNs: s.MaxNs,
			Phase: s.Phase, PhaseNs: s.PhaseNs,
		}
		if s.Count > 0 && l.read.Timed {
			stop.UptimeNs, stop.Date = new(l.StartNs+s.MaxAtNs), l.read.Date(s.MaxAtNs)
		}
		l.Stops = append(l.Stops, stop)
		l.StoppedNs += s.TotalNs
		if slices.Contains(tally.Kinds, results.Kind(s.Kind)) &&
			(l.LongestPause == nil || s.MaxNs > l.LongestPause.MaxNs) {
			l.LongestPause = &stop
		}
	}
}

func (l *Log) fillUse() {
	l.Use = slices.Grow(l.Use, len(l.Trial.Collections)+len(l.read.Samples))
	for i := range l.Trial.Collections {
		if c := &l.Trial.Collections[i]; gclog.Sized(c) {
			l.Use = append(l.Use, HeapUse{c.StartNs, c.Before.UsedBytes, c.After.UsedBytes})
		}
	}
	for _, s := range l.read.Samples {
		l.Use = append(l.Use, HeapUse{s.AtNs, s.Before.UsedBytes, s.After.UsedBytes})
	}
	slices.SortStableFunc(l.Use, func(a, b HeapUse) int { return cmp.Compare(a.AtNs, b.AtNs) })
	for _, floor := range diagnose.Floors(l.read) {
		l.Live = append(l.Live, HeapUse{floor.AtNs, floor.Bytes, floor.Bytes})
		if floor.AtNs >= l.SpanNs/2 { // one from start-up says nothing of the rest
			l.LiveBytes = floor.Bytes
		}
	}
}

func (l *Log) diagnose() {
	d := diagnose.Log(l.read)
	l.Verdict, l.Healthy, l.Leak = d.Verdict, d.Healthy, (*Leak)(d.Growth)
	l.Findings, l.Unchecked = []Finding{}, []Unchecked{}
	for _, f := range d.Findings {
		l.Findings = append(l.Findings, Finding(f))
	}
	for _, u := range d.Unchecked {
		l.Unchecked = append(l.Unchecked, Unchecked(u))
	}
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
		if l.SpanNs > int64(time.Minute) {
			span = time.Duration(l.SpanNs).Round(time.Second).String()
		}
	}
	files := strings.Join(l.Files, ", ")
	if len(l.Files) > 3 {
		files = fmt.Sprintf("%s and %d more files", l.Files[0], len(l.Files)-1)
	}
	events := fmt.Sprintf("%d young, %d full and %d other pauses", l.YoungPauses, l.FullPauses, l.OtherPauses)
	if l.GC.Old != nil && *l.GC.Old > 0 {
		events += fmt.Sprintf("; concurrent cycles: %d", *l.GC.Old)
	}
	return fmt.Sprintf("%s: %s on JDK %s, %s, %s",
		files, cmp.Or(jvm.Family().Title, "an unnamed collector"), cmp.Or(l.JDK, jdk), span, events)
}

func (f Finding) String() string { return diagnose.Finding(f).String() }

// WriteLog writes a trial as a unified log, if CheckWritable accepts its collector.
func WriteLog(w io.Writer, trial results.Trial) error { return gclog.Write(w, trial) }

// CheckWritable refuses a collector that HotSpot's format has no words for.
func CheckWritable(collector string) error { return gclog.CheckWritable(collector) }

// readOf returns what the reader made of a log, for the rest of this package.
func readOf(log *Log) *gclog.Log { return log.read }
