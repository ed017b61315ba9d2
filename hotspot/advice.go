package hotspot

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/predict"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// StartOf returns the flags that a log's JVM ran with: those given, and the words that its header adds to them.
// The settings hold the heap's first and largest sizes, if either shows them. The rule is for advice from there.
func StartOf(log *Log, given FlagSet) (start FlagSet, added []string, r Rule) {
	baseline, d := predict.BaselineOf(log.read.JVM, given.JDK), log.diagnosis
	start, added = baseline.Start(given)
	r = Rule{Start: start, Evidence: FromLog, MemoryBytes: baseline.MemoryBytes,
		KeptBytes: d.KeptBytes, HumongousBytes: d.HumongousBytes, HeldDown: d.HeldDown}
	if d.Cost.HeapBytes > 0 { // if nothing names the maximum, it is at least this
		r.Start.Settings = settings.Values{settings.Heap.Name: settings.Heap.Format(d.Cost.HeapBytes)}.With(start.Settings)
	}
	return start, added, r
}

// Advise returns a log's findings with those of their remedies that a rule accepts, and the flags that
// are worth a run although no log can show their gain.
func (l *Log) Advise(r Rule) (findings []Finding, worthTrying []string) {
	findings = []Finding{}
	for _, f := range l.diagnosis.Findings {
		f = r.judgeHeap(r.judgeFlags(r.judgeInitial(f)))
		findings = append(findings, jvmtext.Describe(f, &l.Log))
	}
	const compact, offeredFrom, defaultFrom = "-XX:+UseCompactObjectHeaders", 25, 27
	jdk := r.Start.Release()
	if l.Cost.Matters() && jdk >= offeredFrom && jdk < defaultFrom && !l.read.JVM.CompactHeaders &&
		r.judgeFlags(Finding{Set: []string{compact}}).LeftOut == "" {
		worthTrying = []string{compact}
	}
	return findings, worthTrying
}

// judgeFlags leaves out the flags that a finding would set, unless they are new and harmless.
func (r Rule) judgeFlags(f Finding) Finding {
	if len(f.Set) == 0 {
		return f
	}
	flags, _, err := r.Start.Edit(f.Set, nil)
	harm := jvmlog.RefusedByRelease
	if err == nil {
		harm = r.Reject(Candidate{Flags: flags})
	}
	if !slices.ContainsFunc(f.Set, func(flag string) bool { return !slices.Contains(r.Start.Words, flag) }) {
		harm = jvmlog.AlreadySet
	}
	if harm != "" {
		f.Set, f.LeftOut = nil, harm
	}
	return f
}

// judgeInitial cuts the first size that a finding asks for down to what fits, and leaves it out if no gain remains.
func (r Rule) judgeInitial(f Finding) Finding {
	wanted := min(f.InitialBytes, policy.HeapBytes(r.Start.Settings))
	given, _ := r.Start.Value(settings.InitialHeap.XX)
	initial, _ := units.ParseSize(given) // 0 if no flag gives it
	switch size := r.fitting(wanted); {
	case wanted == 0:
	case initial >= wanted:
		f.LeftOut = jvmlog.AlreadySet
	case size <= max(initial, f.Seen.Bytes):
		f.LeftOut = jvmlog.OverMemory
	default:
		f.Set = []string{"-Xms" + units.ExactSize(size)}
	}
	return f
}

// judgeHeap does the same for the maximum.
func (r Rule) judgeHeap(f Finding) Finding {
	if f.HeapBytes == 0 {
		return f
	}
	heap, size := policy.HeapBytes(r.Start.Settings), r.fitting(policy.Up(f.HeapBytes, 8*units.MiB))
	larger := r.Start.Settings.With(settings.Values{settings.Heap.Name: settings.Heap.Format(size)})
	harm := r.Reject(Candidate{Flags: FlagSet{Settings: larger}})
	if heap >= f.HeapBytes {
		harm = jvmlog.AlreadySet
	} else if size <= heap {
		harm = jvmlog.OverMemory
	}
	if harm != "" {
		f.HeapBytes, f.LeftOut = 0, harm
		return f
	}
	f.HeapBytes, f.Raise = size, append(slices.Clone(f.Raise), jvmlog.MaxHeap)
	return f
}

func (r Rule) fitting(bytes int64) int64 {
	return policy.Down(min(bytes, cmp.Or(r.LargestHeap(), bytes)), units.MiB)
}
