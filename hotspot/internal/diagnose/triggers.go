package diagnose

// These checks are of collections that something other than a full heap set off.

import (
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

func (g group) causedBy(causes ...string) bool {
	return slices.ContainsFunc(g, func(c *results.Collection) bool { return slices.Contains(causes, c.Cause) })
}

func metaspaceCollections(s *subject) finding {
	f, g := s.started(jvmlog.Metaspace), s.blamed[jvmlog.Metaspace]
	f.Seen.Bytes, f.BeyondFlags = s.MetaspaceBytes, true
	switch {
	case g.causedBy("Permanent Generation Full"):
		f.Raise = []string{"PermSize", "MaxPermSize"}
	case g.causedBy("Metadata GC Clear Soft References", "Last ditch collection"):
		f.Raise = []string{"MaxMetaspaceSize"}
	default:
		threshold := max(256*units.MiB, powerOfTwo(s.MetaspaceBytes*3/2), 2*s.JVM.Flag("MetaspaceSize"))
		f.Set = []string{"-XX:MetaspaceSize=" + units.ExactSize(threshold)}
	}
	return f
}

func codeCacheCollections(s *subject) finding {
	f := s.started(jvmlog.CodeCache)
	f.Raise, f.BeyondFlags = []string{"ReservedCodeCacheSize"}, true
	return f
}

func lockerCollections(s *subject) (f finding) {
	if g := s.blamed[jvmlog.Locker]; s.LockerRetries > 0 || len(g)*5 >= len(s.collections) {
		f = recurring(s.charge(g))
	}
	if s.LockerRetries > 0 { // each of which threw OutOfMemoryError
		f.Cost.OutOfMemory, f.Seen.Number = true, s.LockerRetries
		f.Set = []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:GCLockerRetryAllocationCount=100"}
	}
	f.BeyondFlags = true
	return f
}

func explicitCollections(s *subject) finding {
	const byProgram = "System.gc()"
	f, fulls := s.started(jvmlog.Explicit), s.blamed[jvmlog.Explicit].filter(isFull)
	f.BeyondFlags = true
	if fulls.causedBy(byProgram) || len(fulls) == 0 {
		f.Seen.Cause = byProgram
	}
	if fulls.causedBy(byProgram) && s.family.Cycles {
		f.Set = []string{"-XX:+ExplicitGCInvokesConcurrent"}
	}
	return f
}

// The safepoints of jmap -histo and jmap -dump.
const inspectionOperation, dumpOperation = "GC_HeapInspection", "HeapDumper"

// byTool charges a tool that stops the JVM, and may collect first. Flags can do the same work at every
// full collection.
func (s *subject) byTool(name, operation, phase string, flags ...string) finding {
	named := func(causes ...string) finding {
		return stopped(s.Stops, func(stop jvmlog.Stop) bool {
			return stop.Kind == jvmlog.Operation && slices.Contains(causes, stop.Cause)
		})
	}
	f, collections := named(operation, phase), s.charge(s.blamed[name])
	f.Cost.StoppedNs += collections.Cost.StoppedNs
	f.Cost.LongestNs = max(f.Cost.LongestNs, collections.Cost.LongestNs)
	f.Seen.Count, f.BeyondFlags = max(f.Seen.Count, collections.Seen.Full, 1), true
	if 2*named(phase).Cost.StoppedNs > f.Cost.StoppedNs {
		f.Drop = s.dropping(flags...)
	}
	return f
}

func heapInspection(s *subject) finding {
	return s.byTool(jvmlog.Inspection, inspectionOperation, gclog.ClassHistogram,
		"PrintClassHistogramBeforeFullGC", "PrintClassHistogramAfterFullGC")
}

func heapDumps(s *subject) finding {
	return s.byTool(jvmlog.Dumps, dumpOperation, gclog.HeapDump, "HeapDumpBeforeFullGC", "HeapDumpAfterFullGC")
}
