package hotspot

import (
	"math/bits"
	"slices"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// RuleFor returns the rule for advice from a log, and from those of the JVM's flags that the user gave.
func RuleFor(log *Log, given FlagSet) Rule {
	start, _ := StartFlags(log, given)
	d := log.diagnosis
	if d.Cost.HeapBytes > 0 { // if nothing names the maximum, it is at least this
		start.Settings = settings.Values{settings.Heap.Name: settings.Heap.Format(d.Cost.HeapBytes)}.With(start.Settings)
	}
	return Rule{
		Start: start, Evidence: FromLog, MemoryBytes: MemoryOf(log, given),
		KeptBytes: d.KeptBytes, HumongousBytes: d.HumongousBytes, HeldDown: d.HeldDown,
	}
}

// Advise returns a log's findings with those of their remedies that a rule accepts, and the flags that
// are worth a run although no log can show their gain.
func (l *Log) Advise(r Rule) (findings []Finding, worthTrying []string) {
	findings = []Finding{}
	for _, f := range l.diagnosis.Findings {
		f = r.judgeFlags(r.judgeSizes(f, l.InitialHeapBytes))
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

// judgeSizes cuts the sizes that a finding asks for down to what fits, and leaves them out if too little remains.
func (r Rule) judgeSizes(f Finding, initialBytes int64) Finding {
	fitting := func(bytes int64) int64 {
		if largest := r.LargestHeap(); largest > 0 {
			bytes = min(bytes, largest)
		}
		return policy.Down(bytes, max(2*units.MiB, powerBelow(bytes)/8))
	}
	heap := policy.HeapBytes(r.Start.Settings)
	if wanted := f.InitialBytes; wanted > 0 {
		if wanted < heap || wanted > r.LargestHeap() && r.MemoryBytes > 0 {
			wanted = fitting(wanted)
		}
		switch {
		case settings.InitialHeap.In(r.Start.Settings) >= min(f.InitialBytes, heap):
			f.LeftOut = jvmlog.AlreadySet
		case wanted <= max(initialBytes, f.Seen.Bytes):
			f.LeftOut = jvmlog.OverMemory
		default:
			f.Set = []string{"-Xms" + units.ExactSize(policy.Down(min(wanted, heap), units.MiB))}
		}
	}
	if wanted := f.HeapBytes; wanted > 0 {
		f.HeapBytes = fitting(wanted)
		larger := r.Start.Settings.With(settings.Values{settings.Heap.Name: settings.Heap.Format(f.HeapBytes)})
		switch f.LeftOut = r.Reject(Candidate{Flags: FlagSet{Settings: larger}}); {
		case heap >= wanted:
			f.LeftOut = jvmlog.AlreadySet
		case f.HeapBytes <= heap:
			f.LeftOut = jvmlog.OverMemory
		}
		if f.LeftOut == "" {
			f.Raise = append(slices.Clone(f.Raise), jvmlog.MaxHeap)
		} else {
			f.HeapBytes = 0
		}
	}
	return f
}

func powerBelow(bytes int64) int64 { return 1 << (bits.Len64(uint64(max(1, bytes))) - 1) }
