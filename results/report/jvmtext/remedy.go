package jvmtext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Describe returns a finding with its evidence and its remedy in words.
func Describe(f jvmlog.Finding, log *jvmlog.Log) jvmlog.Finding {
	f.Evidence = sentences(evidence(f, log), price(f))
	f.Remedy = sentences(flagChanges(f), largerHeap(f, log), byHand(f))
	return f
}

// flagEffects say what the flags of a remedy do, by a part of the flag's name.
var flagEffects = [][2]string{
	{"-Xms", "The heap then starts at that size, and never shrinks below it."},
	{"ZGenerational", "ZGC then collects young objects on their own, which needs far less spare heap."},
	{"SoftMaxHeapSize", "The collector may then use the heap that it has."},
	{"HeapFreeRatio", "The heap may then grow towards its maximum."},
	{"Interval", "The JVM then collects only when it needs room, and is slower to return memory when idle."},
	{"G1HeapRegionSize", "Objects of up to half a region are then ordinary ones, and can die in Eden."},
	{"ExplicitGCInvokesConcurrent", "A request then starts a concurrent cycle, which still frees direct buffers."},
	{"-XX:MetaspaceSize", "Class metadata starts no collection below that size."},
	{"-XX:TLABSize", "A new thread then starts with a small TLAB, and busy threads still get larger ones."},
	{"ResizeTLAB", "The JVM then sizes each thread's TLABs by what it allocates."},
	{"MaxGCPauseMillis", "A pause goal that cannot be met keeps the young generation at its smallest."},
	{"Occupancy", "Cycles start when the old generation is that full."},
	{"-XX:SurvivorRatio", "That is the usual ratio; the survivor spaces are now tiny beside Eden."},
}

// RemedyEffect says why a finding changes a setting or a flag, and what that risks.
func RemedyEffect(f jvmlog.Finding, setting string) (why, cost string) {
	if setting != settings.Heap.Name && setting != settings.InitialHeap.Name {
		return sentences(f.Evidence, flagEffect(slices.Concat(f.Set, f.Drop)...)), ""
	}
	why, cost = SettingEffect(setting, true)
	return sentences(when(setting == settings.Heap.Name || f.HeapBytes == 0, "%s", f.Evidence), why), cost
}

func flagEffect(flags ...string) string {
	for _, effect := range flagEffects {
		if strings.Contains(strings.Join(flags, " "), effect[0]) {
			return effect[1]
		}
	}
	return ""
}

func flagChanges(f jvmlog.Finding) string {
	raise := slices.DeleteFunc(slices.Clone(f.Raise), func(name string) bool { return name == jvmlog.MaxHeap })
	return sentences(
		when(len(f.Set) > 0, "Set %s.", strings.Join(f.Set, " ")),
		when(len(f.Drop) > 0, "Remove %s from the JVM's flags.", page.And(f.Drop)),
		when(len(raise) > 0, "Raise %s.", page.And(raise)),
		when(len(f.Lower) > 0, "Lower %s.", page.And(f.Lower)),
		flagEffect(slices.Concat(f.Set, f.Drop)...))
}

func largerHeap(f jvmlog.Finding, log *jvmlog.Log) string {
	flag := "-Xmx" + units.ExactSize(f.HeapBytes)
	switch {
	case f.LeftOut == jvmlog.OverMemory && len(f.Set) == 0:
		return "A larger heap would help, but the JVM's memory limit has no room for one: raise that limit first."
	case f.HeapBytes == 0:
		return ""
	case log.Heap.MaxBytes == nil:
		return fmt.Sprintf("Raise the maximum heap, which the log does not give: it had reached %s.", size(log.Cost.HeapBytes))
	case len(f.Set)+len(f.Lower) > 0:
		return fmt.Sprintf("If that is not enough, try a heap of %s.", size(f.HeapBytes))
	}
	return fmt.Sprintf("Raise the maximum heap: try %s.", flag)
}

const (
	directInput = "Find the library, often one that compresses, and give it direct buffers."
	trySizes    = `"heaplab tune --log" looks for the sizes.`
	fewThreads  = "If the JVM already sizes its TLABs, too many threads share Eden: enlarge the young generation."
)

// byHandRemedies are what no flag does.
var byHandRemedies = map[string]string{
	jvmlog.OutOfMemory: "If it runs out again, look for a leak, or for a request that keeps all that it reads: " +
		"-XX:+HeapDumpOnOutOfMemoryError shows what was held.",
	jvmlog.GrowingLiveSet: "If the application has finished warming up, this is a leak: compare two heap dumps.",
	jvmlog.Thrash:         "The live set barely fits, so keeping less helps too.",
	jvmlog.Stalls:         "The collector frees memory more slowly than the application takes it.",
	jvmlog.Degenerated:    "The collector frees memory more slowly than the application takes it.",
	jvmlog.ModeFailure:    "Promoting less helps too.",
	jvmlog.PromotionFailure: "The old generation had no room for the survivors, so promoting less or collecting it " +
		"earlier helps too.",
	jvmlog.Fragmentation: "Large objects need free space in one piece: allocate fewer, or allocate them in parts.",
	jvmlog.Pinned:        "Such regions go to old uncollected. It is no lack of memory. " + directInput,
	jvmlog.Humongous:     "The surest cure is to allocate such objects in parts, or to reuse them.",
	jvmlog.Metaspace:     "If metaspace never stops growing, class loaders leak.",
	jvmlog.Locker:        directInput + " From JDK 22, G1 collects without waiting.",
	jvmlog.SlowSafepoints: "Look for long counted loops, swapping or CPU throttling; -XX:+SafepointTimeout names " +
		"the thread.",
	jvmlog.StalledPauses: "Look for swapping, a container's CPU quota, a busy host, or a slow disk under the GC " +
		"log or /tmp.",
	jvmlog.SystemTime: "Look at swapping, transparent huge pages and first touches of the heap.",
	jvmlog.References: "Look for finalizers, and for caches of weak or soft references.",
	jvmlog.SingleThreaded: "Give the JVM two or more CPUs and a collector with several threads: -XX:+UseG1GC, or " +
		"-XX:+UseParallelGC for throughput.",
	jvmlog.LongFulls:      "A full collection lasts as long as the live set is large, and promoting less makes them rarer.",
	jvmlog.SmallYoung:     "A small -Xmn does the same.",
	jvmlog.Overflow:       "Larger survivor spaces help if these objects die soon after. " + trySizes,
	jvmlog.EarlyPromotion: "Keeping them young for longer helps only if they die soon after. " + trySizes,
	jvmlog.NeedlessCopying: "Whether to promote them sooner depends on what they keep alive, which a log cannot " +
		`show. "heaplab tune -- java" tries it.`,
	jvmlog.ShortThreads: "A pool of threads cures it too.",
	jvmlog.TLABWaste:    fewThreads,
	jvmlog.OutsideTLABs: fewThreads,
}

func byHand(f jvmlog.Finding) string {
	cause := f.Seen.Cause
	holds := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(cause, word) })
	}
	switch f.Name {
	case jvmlog.Inspection, jvmlog.Dumps:
		return when(len(f.Drop) == 0, "Stop the tool or monitor that asks for them.")
	case jvmlog.Explicit:
		if cause != "System.gc()" {
			return "They come from outside, as by jcmd GC.run or an agent: stop that tool."
		}
		return "Find the caller: a flight recording has its stack, in the event jdk.SystemGC. If it is java.nio, " +
			"direct buffers are running short, so reuse them or raise MaxDirectMemorySize. RMI calls once an hour."
	case jvmlog.LongFulls:
		if f.BeyondFlags {
			return "A full heap did not cause them: look for calls of System.gc(), and at the permanent generation."
		}
	case jvmlog.OtherStops:
		switch {
		case holds("ThreadDump", "PrintThreads", "Deadlocks", "StackTrace"):
			return "A monitor, a profiler or getAllStackTraces() takes thread dumps: stop it, or make it rarer."
		case holds("Redefine"):
			return "An agent is rewriting classes: have it do so at start-up."
		case holds("JFR"):
			return "This is the flight recorder's own work: record with its default settings."
		case holds("unnamed"):
			return "Name them with -XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1. " +
				"Thread dumps and biased locks are the usual ones."
		}
		return when(len(f.Set) == 0, "Find what asks for this operation. No heap flag changes it.")
	}
	return byHandRemedies[f.Name]
}

// WorthTrying offers flags whose gain no log can show.
func WorthTrying(flags []string) string {
	return when(len(flags) > 0, "Worth trying on this JDK, if it is not on already: %s. It makes each object 4 bytes "+
		"smaller on average, so the heap fills more slowly. Only a run shows the gain.", strings.Join(flags, " "))
}
