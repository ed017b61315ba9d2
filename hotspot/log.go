package hotspot

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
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
	jvmlog.Log
	read *gclog.Log
	// diagnosis holds the findings with all that they propose, before the rule has judged that.
	diagnosis diagnose.Diagnosis
}

// The parts of a Log.
type (
	Finding   = jvmlog.Finding
	Stop      = jvmlog.Stop
	Unchecked = jvmlog.Unchecked
)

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
	log := &Log{read: read, diagnosis: diagnose.Log(read)}
	log.Log = jvmlog.Log{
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
		Cost:     log.diagnosis.Cost, Leak: log.diagnosis.Leak, Trial: t,
		Source: jvmlog.Source{
			Title: read.JVM.Family().Title, Unified: read.JVM.Unified, Recording: read.JVM.Recorded,
			Timed: read.Timed, Doubted: len(read.Doubts) > 0, Shows: diagnose.Coverage(read),
		},
	}
	log.fillStops()
	log.fillUse()
	log.judge()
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
	use := func(atNs int64, before, after results.Space) jvmlog.HeapUse {
		return jvmlog.HeapUse{AtNs: atNs, BeforeBytes: before.UsedBytes, AfterBytes: after.UsedBytes}
	}
	for i := range l.Trial.Collections {
		if c := &l.Trial.Collections[i]; gclog.Sized(c) {
			l.Use = append(l.Use, use(c.StartNs, c.Before.Space, c.After.Space))
		}
	}
	for _, s := range l.read.Samples {
		l.Use = append(l.Use, use(s.AtNs, s.Before, s.After))
	}
	slices.SortStableFunc(l.Use, func(a, b jvmlog.HeapUse) int { return cmp.Compare(a.AtNs, b.AtNs) })
	for _, floor := range diagnose.Floors(l.read) {
		l.Live = append(l.Live, jvmlog.HeapUse{AtNs: floor.AtNs, BeforeBytes: floor.Bytes, AfterBytes: floor.Bytes})
		if floor.AtNs >= l.SpanNs/2 { // one from start-up says nothing of the rest
			l.LiveBytes = floor.Bytes
		}
	}
}

func (l *Log) judge() {
	l.Findings, l.WorthTrying = l.Advise(RuleFor(l, FlagSet{}))
	l.Unchecked = []Unchecked{}
	for _, u := range l.diagnosis.Unchecked {
		l.Unchecked = append(l.Unchecked, Unchecked{Name: u.Name, Needs: jvmtext.Needs(u.Needs, &l.Log)})
	}
	whole := l.Collects() && l.Cost.SpanNs > 0 && !l.Source.Doubted && l.Source.Shows.Pauses && l.Source.Shows.Stalls
	l.Healthy = whole && len(l.Findings) == 0 && !l.Cost.Heavy()
	l.Verdict = jvmtext.Verdict(&l.Log)
}

// String says in a line what was read.
func (l *Log) String() string { return jvmtext.Summary(&l.Log) }

// WriteLog writes a trial as a unified log, if CheckWritable accepts its collector.
func WriteLog(w io.Writer, trial results.Trial) error { return gclog.Write(w, trial) }

// CheckWritable refuses a collector that HotSpot's format has no words for.
func CheckWritable(collector string) error { return gclog.CheckWritable(collector) }

// readOf returns what the reader made of a log, for the rest of this package.
func readOf(log *Log) *gclog.Log { return log.read }
