package diagnose

// These checks are of collections that something other than a full heap set off.

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// A pattern must show in this many collections, so that start-up alone raises nothing.
const repeated = 3

// triggered reports on the collections or cycles that one thing set off, if they matter.
func (s *subject) triggered(name, what string) outcome {
	g := s.blamed[name]
	if fulls := g.only(results.Full); len(g) >= repeated || len(fulls) > 0 {
		if s.matters(g.totalNs(), g.longestNs()) || len(fulls) >= repeated {
			return s.summary(g, what+" set off").fullness(fulls)
		}
	}
	cycles := 0
	for _, cycle := range s.Cycles {
		if blameCause(cycle.Cause) == name {
			cycles++
		}
	}
	if cycles >= 2*repeated && cycles*2 >= len(s.Cycles) {
		return found(g.totalNs(), "%s set off %d of %d concurrent cycles.", what, cycles, len(s.Cycles))
	}
	return outcome{}
}

// powerOfTwo rounds up.
func powerOfTwo(bytes int64) int64 { return 1 << bits.Len64(uint64(max(1, bytes)-1)) }

func metaspaceCollections(s *subject) outcome {
	o := s.triggered(metaspace, "Class metadata, not the heap,").beyondHeapFlags()
	caused := func(causes ...string) bool {
		return slices.ContainsFunc(s.blamed[metaspace], func(c *results.Collection) bool {
			return slices.Contains(causes, c.Cause)
		})
	}
	if o.Evidence != "" && s.MetaspaceBytes > 0 {
		o = o.also("Metaspace reached %s.", size(s.MetaspaceBytes))
	}
	const leaks = "If it never stops growing, class loaders leak."
	switch {
	case caused("Permanent Generation Full"):
		return o.remedy("Raise PermSize and MaxPermSize. %s", leaks).raise("PermSize", "MaxPermSize")
	case caused("Metadata GC Clear Soft References", "Last ditch collection"):
		return o.remedy("It has reached MaxMetaspaceSize: raise that. %s", leaks).raise("MaxMetaspaceSize")
	}
	threshold := max(256*units.MiB, powerOfTwo(s.MetaspaceBytes*3/2), 2*s.JVM.Flag("MetaspaceSize"))
	flag := "-XX:MetaspaceSize=" + units.ExactSize(threshold)
	return o.remedy("Set %s, below which it starts no collection. %s", flag, leaks).set(flag)
}

func codeCacheCollections(s *subject) outcome {
	return s.triggered(codeCache, "Compiled code, not the heap,").beyondHeapFlags().
		remedy("Raise ReservedCodeCacheSize, which is 240m by default.").raise("ReservedCodeCacheSize")
}

func lockerCollections(s *subject) outcome {
	g := s.blamed[locker]
	var o outcome
	switch {
	case len(g) >= repeated && len(g)*5 >= len(s.collections), len(g) > 0 && s.LockerRetries > 0:
		o = s.summary(g, "Native code that held arrays (JNI critical sections) delayed")
	case s.LockerRetries > 0:
		o = found(0, "Native code that held arrays (JNI critical sections) kept the collector out.")
	}
	if s.LockerRetries == 0 {
		return o.beyondHeapFlags().remedy("Find the library, often one that compresses, and give it direct buffers. " +
			"From JDK 22, G1 collects without waiting.")
	}
	flags := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:GCLockerRetryAllocationCount=100"}
	return o.also("%s gave up waiting, which throws OutOfMemoryError.", count(s.LockerRetries, "allocation")).
		remedy("Set %s, or move to G1 on JDK 22 or later.", strings.Join(flags, " ")).set(flags...).beyondHeapFlags()
}

func explicitCollections(s *subject) outcome {
	g := s.blamed[explicit].only(results.Full)
	// One or two short ones are often how a program starts or measures itself.
	if g.longestNs() < longStop && (len(g) < repeated || g.totalNs()*5 < s.pausedNs) {
		return outcome{}
	}
	o := s.summary(g, "A request, as by System.gc(), set off").beyondHeapFlags()
	byProgram := slices.ContainsFunc(g, func(c *results.Collection) bool { return c.Cause == "System.gc()" })
	if !byProgram {
		return o.remedy("They come from outside, as by jcmd GC.run or an agent: stop that tool.")
	}
	if len(g) >= repeated {
		interval := time.Duration(g[len(g)-1].StartNs-g[0].StartNs) / time.Duration(len(g)-1)
		if interval.Round(time.Minute) == time.Hour {
			o = o.also("They come hourly, as RMI's do.")
		}
	}
	flag := "-XX:+DisableExplicitGC"
	if s.family.Cycles {
		flag = "-XX:+ExplicitGCInvokesConcurrent"
	}
	return o.remedy("Remove the calls, or set %s.", flag).set(flag)
}

// operations sums the stops outside collections whose cause is one of some.
func (s *subject) operations(causes ...string) (sum gclog.Stop) {
	for _, stop := range s.Stops {
		if stop.Kind == gclog.Operation && slices.Contains(causes, stop.Cause) {
			sum.Count += stop.Count
			sum.TotalNs += stop.TotalNs
			sum.MaxNs = max(sum.MaxNs, stop.MaxNs)
		}
	}
	return sum
}

// The safepoints of jmap -histo and jmap -dump.
const inspectionOperation, dumpOperation = "GC_HeapInspection", "HeapDumper"

// byTool reports on a tool that stops the JVM, and may collect first. A flag can do the same work
// at every full collection.
func (s *subject) byTool(name, operation, phase, tool string, flags ...string) outcome {
	g, asked, automatic := s.blamed[name], s.operations(operation), s.operations(phase)
	total := g.totalNs() + asked.TotalNs + automatic.TotalNs
	if !s.matters(total, max(g.longestNs(), asked.MaxNs, automatic.MaxNs)) {
		return outcome{}
	}
	cost := fmt.Sprintf("took %s of the %s that the application was stopped.", duration(total), duration(s.stoppedNs))
	if automatic.TotalNs*2 > total {
		return found(total, "%s around full collections %s", count(automatic.Count, strings.ToLower(phase)), cost).
			remedy("Drop -XX:+%s.", strings.Join(flags, " and -XX:+")).drop(flags...).beyondHeapFlags()
	}
	return found(total, "%s, as by %s, %s", count(max(asked.Count, int64(len(g.only(results.Full))), 1), "request"),
		tool, cost).
		remedy("Stop the tool or monitor that makes them. No flag prevents them.").beyondHeapFlags()
}

func heapInspection(s *subject) outcome {
	return s.byTool(inspection, inspectionOperation, gclog.ClassHistogram,
		"jmap -histo:live or jcmd GC.class_histogram",
		"PrintClassHistogramBeforeFullGC", "PrintClassHistogramAfterFullGC")
}

func heapDumps(s *subject) outcome {
	return s.byTool(dump, dumpOperation, gclog.HeapDump, "jmap -dump, jcmd GC.heap_dump or HeapDumpOnOutOfMemoryError",
		"HeapDumpBeforeFullGC", "HeapDumpAfterFullGC")
}
