package diagnose

// These checks are of time that the collector did not spend on the heap's objects.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

func (s *subject) lacksSafepoints() outcome {
	return s.lacks("safepoint", "PrintGCApplicationStoppedTime")
}

func stopsOutsideGC(s *subject) outcome {
	elsewhere := []string{inspectionOperation, dumpOperation, gclog.HeapDump, gclog.ClassHistogram}
	stops := slices.DeleteFunc(slices.Clone(s.Stops), func(stop gclog.Stop) bool {
		return stop.Kind != gclog.Operation || slices.Contains(elsewhere, stop.Cause)
	})
	if len(stops) == 0 && s.StoppedNs == 0 && !s.JVM.Recorded {
		return s.lacksSafepoints()
	}
	var total, longest int64
	for _, stop := range stops {
		total, longest = total+stop.TotalNs, max(longest, stop.MaxNs)
	}
	const least = int64(50 * time.Millisecond)
	if !s.matters(0, longest) && (total < least || s.ofTheTime(total) < 0.01 || total*5 < s.stoppedNs) {
		return outcome{}
	}
	worst := stops[0]
	o := found(total, "%s stopped the application %s for %s", worst.Cause, count(worst.Count, "time"),
		duration(worst.TotalNs))
	if s.Trial.WallNs > 0 {
		o = o.also("of %s", duration(s.Trial.WallNs))
	}
	o.Evidence = strings.ToUpper(o.Evidence[:1]) + o.Evidence[1:] + ", and no GC figure includes that."
	o = o.also("The longest took %s, at %s.", duration(worst.MaxNs), s.When(worst.MaxAtNs)).beyondHeapFlags()
	holds := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(worst.Cause, word) })
	}
	switch {
	case holds("ThreadDump", "PrintThreads", "Deadlocks", "StackTrace"):
		return o.remedy("A monitor, a profiler or getAllStackTraces() takes thread dumps: stop it, or make it rarer.")
	case holds("Bias"):
		return o.remedy("Set -XX:-UseBiasedLocking.").set("-XX:-UseBiasedLocking")
	case holds("Redefine"):
		return o.remedy("An agent is rewriting classes: have it do so at start-up.")
	case holds("JFR"):
		return o.remedy("This is the flight recorder's own work: record with its default settings, without " +
			"paths to GC roots.")
	case worst.Cause == gclog.Unnamed:
		return o.remedy("Name them with -XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1. " +
			"Thread dumps and biased locks are the usual ones.")
	}
	return o.remedy("Find what asks for this operation. No heap flag changes it.")
}

func slowSafepoints(s *subject) outcome {
	reach := s.Trial.Safepoint
	if reach == nil {
		return s.lacksSafepoints()
	}
	worst := time.Duration(reach.ReachMaxNs)
	// A concurrent collector's pauses are so short that any wait is most of its stopped time.
	costly := s.ReachNs*10 >= s.StoppedNs && (!s.family.MovesConcurrently || s.ofTheTime(s.ReachNs) > heavyShare)
	if worst < 100*time.Millisecond && (worst < 10*time.Millisecond || !costly) {
		return outcome{}
	}
	return found(s.ReachNs, "Threads took up to %s to stop (median %s, %d safepoints).",
		duration(reach.ReachMaxNs), duration(reach.ReachP50Ns), reach.Count).
		also("That is %s of the time in safepoints, and no pause figure includes it.", share(s.ReachNs, s.StoppedNs)).
		remedy("Look for long counted loops, swapping or CPU throttling; -XX:+SafepointTimeout names the thread.").
		beyondHeapFlags()
}

// withCPU returns the collections that have processor times, and satisfy keep.
func (s *subject) withCPU(keep func(c *results.Collection, userNs, systemNs int64) bool) group {
	return s.filter(func(c *results.Collection) bool { return c.UserNs != nil && keep(c, *c.UserNs, *c.SystemNs) })
}

func (g group) cpu() (userNs, systemNs int64) {
	for _, c := range g {
		userNs, systemNs = userNs+*c.UserNs, systemNs+*c.SystemNs
	}
	return userNs, systemNs
}

func (s *subject) lacksCPU() outcome {
	if s.Trial.GC.PromotedBytes == nil {
		return s.lacksDetails()
	}
	return outcome{}
}

func pausesWithoutCPU(s *subject) outcome {
	const least, rounding = int64(100 * time.Millisecond), int64(20 * time.Millisecond)
	g := s.withCPU(func(c *results.Collection, userNs, systemNs int64) bool {
		return gclog.CollectingNs(c) >= least && gclog.CollectingNs(c) > 2*(userNs+systemNs+rounding)
	})
	if len(g) == 0 && s.Trial.GC.PauseCPUNs == nil {
		return s.lacksCPU()
	}
	if g.longestNs() < longStop && g.totalNs()*5 < s.pausedNs || len(g) == 0 {
		return outcome{}
	}
	user, system := g.cpu()
	return found(g.totalNs()-user-system, "%d of %s, first at %s, took %s with only %s of CPU: the JVM was waiting.",
		len(g), count(len(s.collections), "pause"), s.when(g[0]), duration(g.totalNs()), duration(user+system)).
		remedy("Look for swapping, a container's CPU quota, a busy host, or a slow disk under the GC log or /tmp.").
		beyondHeapFlags()
}

func systemTime(s *subject) outcome {
	const measurable = int64(50 * time.Millisecond) // the figures come in hundredths of a second
	if s.Trial.GC.PauseCPUNs == nil {
		return s.lacksCPU()
	}
	g := s.withCPU(func(c *results.Collection, userNs, systemNs int64) bool {
		return systemNs >= measurable && systemNs > 2*userNs && gclog.CollectingNs(c) == c.DurationNs
	})
	if len(g) == 0 || g.totalNs()*10 < s.pausedNs {
		return outcome{}
	}
	user, system := g.cpu()
	return found(g.totalNs(), "In %d of %d pauses, first at %s, the kernel took %s against the collector's %s.",
		len(g), len(s.collections), s.when(g[0]), duration(system), duration(user)).
		also("They are %s of all pause time.", share(g.totalNs(), s.pausedNs)).
		remedy("Look at swapping, transparent huge pages and first touches of the heap (-XX:+AlwaysPreTouch).").
		beyondHeapFlags()
}

func processesReferences(phase string) bool {
	return strings.Contains(phase, "Reference") ||
		slices.Contains([]string{"weak refs processing", "GC ref-proc", "Ref Proc", "JNI Weak"}, phase)
}

func referenceProcessing(s *subject) outcome {
	var total, longest int64
	for i := range s.collections {
		var ns int64
		for _, phase := range s.collections[i].Phases {
			if processesReferences(phase.Name) {
				ns += phase.DurationNs
			}
		}
		ns = min(ns, s.collections[i].DurationNs)
		total += ns
		if 2*ns > s.collections[i].DurationNs {
			longest = max(longest, ns)
		}
	}
	if longest < longStop && (total < int64(100*time.Millisecond) || total*3 < s.pausedNs) {
		return outcome{}
	}
	o := found(total, "Soft, weak and final references took %s of the %s in pauses.", duration(total),
		duration(s.pausedNs))
	const flag, fewer = "-XX:+ParallelRefProcEnabled", "finalizers, and caches of weak or soft references"
	// It became the default for G1 in JDK 11, and for Parallel in 17.
	byDefault := s.JVM.Unified && !s.family.Sweeps && (s.family.Cycles || s.JVM.Major() == 0 || s.JVM.Major() >= 17)
	inUse := strings.Contains(s.JVM.Flags, flag) || byDefault &&
		!strings.Contains(s.JVM.Flags, "-ParallelRefProcEnabled")
	if inUse || oneThread(s.family) {
		return o.remedy("Make fewer of them: look for %s.", fewer).beyondHeapFlags()
	}
	return o.remedy("Set %s, and look for %s.", flag, fewer).set(flag).beyondHeapFlags()
}

func largeSerialHeap(s *subject) outcome {
	g := s.blamed[allocation]
	if s.heapBytes() < 2*units.GiB || g.longestNs() < longStop {
		return outcome{}
	}
	machine, remedy := "", "Use a collector with several threads: -XX:+UseG1GC, or -XX:+UseParallelGC for throughput."
	if s.JVM.Cores == 1 {
		machine = fmt.Sprintf(" with 1 of %s", count(max(1, s.JVM.MachineCores), "CPU"))
		remedy = "The JVM picks it when it sees one CPU. Give it 2 or more CPUs, or name another collector: " +
			"-XX:+UseG1GC."
	}
	o := found(g.totalNs(), "%s collects a heap of %s on one thread%s.", s.family.Title, size(s.heapBytes()), machine)
	if fulls := g.only(results.Full); len(fulls) > 0 {
		o = o.also("Full pauses take up to %s.", duration(fulls.longestNs()))
	} else {
		o = o.also("Pauses take up to %s.", duration(g.longestNs()))
	}
	return o.remedy("%s", remedy).beyondHeapFlags()
}
