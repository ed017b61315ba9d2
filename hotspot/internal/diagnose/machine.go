package diagnose

// These checks are of time that the collector did not spend on the heap's objects.

import (
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

func stopsOutsideGC(s *subject) finding {
	elsewhere := []string{inspectionOperation, dumpOperation, gclog.HeapDump, gclog.ClassHistogram}
	f := recurring(stopped(s.Stops, func(stop jvmlog.Stop) bool {
		return stop.Kind == jvmlog.Operation && !slices.Contains(elsewhere, stop.Cause)
	}))
	if strings.Contains(f.Seen.Cause, "Bias") {
		f.Set = []string{"-XX:-UseBiasedLocking"}
	}
	f.BeyondFlags = true
	return f
}

func slowSafepoints(s *subject) finding {
	const slow = int64(10 * time.Millisecond) // a thread that is running reaches a poll in microseconds
	reach := s.Safepoint
	if reach == nil || reach.ReachMaxNs < slow {
		return finding{}
	}
	f := finding{Cost: cost.Account{StoppedNs: s.ReachNs, LongestNs: reach.ReachMaxNs}, BeyondFlags: true}
	f.Seen.Count = reach.Count
	return f
}

// tick is the rounding in a log's processor times, which come in hundredths of a second.
const tick = int64(10 * time.Millisecond)

func cpuNs(c *results.Collection) int64 { return *c.UserNs + *c.SystemNs }

func pausesWithoutCPU(s *subject) finding {
	g := s.collections.filter(func(c *results.Collection) bool {
		return c.UserNs != nil && gclog.CollectingNs(c) > max(10*tick, 2*(cpuNs(c)+2*tick))
	})
	f := recurring(s.chargePart(g, func(c *results.Collection) int64 { return gclog.CollectingNs(c) - cpuNs(c) }))
	f.Seen.Number, f.BeyondFlags = g.cost(cpuNs).StoppedNs, true
	return f
}

func systemTime(s *subject) finding {
	g := s.collections.filter(func(c *results.Collection) bool {
		return c.UserNs != nil && *c.SystemNs >= max(5*tick, 2**c.UserNs) && gclog.CollectingNs(c) == c.DurationNs
	})
	f := recurring(s.charge(g))
	systemNs := g.cost(func(c *results.Collection) int64 { return *c.SystemNs }).StoppedNs
	f.Seen.Share, f.BeyondFlags = share(systemNs, g.cost(cpuNs).StoppedNs), true
	return f
}

func referencesNs(c *results.Collection) (ns int64) {
	for _, phase := range c.Phases {
		if strings.Contains(phase.Name, "Reference") ||
			slices.Contains([]string{"weak refs processing", "GC ref-proc", "Ref Proc", "JNI Weak"}, phase.Name) {
			ns += phase.DurationNs
		}
	}
	return min(ns, c.DurationNs)
}

func referenceProcessing(s *subject) finding {
	g := s.collections.filter(func(c *results.Collection) bool { return 3*referencesNs(c) > c.DurationNs })
	f := recurring(s.chargePart(g, referencesNs))
	// It became the default for G1 in JDK 11, and for Parallel in 17.
	byDefault := s.JVM.Unified && !s.family.Sweeps && (s.family.Cycles || s.JVM.Major() == 0 || s.JVM.Major() >= 17)
	if !oneThread(s.family) && (!byDefault || strings.Contains(s.JVM.Flags, "-ParallelRefProcEnabled")) {
		f.Set = []string{"-XX:+ParallelRefProcEnabled"}
	}
	f.BeyondFlags = true
	return f
}

func largeSerialHeap(s *subject) finding {
	const serverClass = 2 * units.GiB // from which a JVM with two cores would pick another collector
	f := s.charge(s.blamed[allocation])
	if s.Cost.HeapBytes < serverClass || f.Cost.LongestNs < cost.LongStop {
		return finding{}
	}
	if s.JVM.Cores == 1 {
		f.Seen.Number = int64(max(1, s.JVM.MachineCores))
	}
	f.Seen.Bytes, f.BeyondFlags = s.Cost.HeapBytes, true
	return f
}
