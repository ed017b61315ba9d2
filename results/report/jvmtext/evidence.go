package jvmtext

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// evidence says what the log shows of a cause.
func evidence(f jvmlog.Finding, log *jvmlog.Log) string {
	seen := f.Seen
	collections, at := page.Plural(seen.Count, "collection"), first(seen)
	switch f.Name {
	case jvmlog.OutOfMemory:
		return outOfMemory(seen)
	case jvmlog.GrowingLiveSet:
		return sentences(fmt.Sprintf("What collections of the old generation left rose from %s to %s over %d of them.",
			size(seen.OfBytes), size(seen.Bytes), seen.Count), forecast(log))
	case jvmlog.Thrash:
		return sentences(fmt.Sprintf("From %s, %d full collections in a row took %s of the time.",
			at, seen.Count, percent(seen.Share)), left(seen))
	case jvmlog.FreeRatios, jvmlog.BelowMaximum:
		return sentences(
			fmt.Sprintf("The heap was collected %s (%d in full) while its size was only about %s.",
				page.Plural(seen.Count, "time"), seen.Full, size(seen.Bytes)),
			when(seen.OfBytes > 0, "Its maximum is %s.", size(seen.OfBytes)),
			when(f.Name == jvmlog.FreeRatios, "The free ratios on its command line keep it from growing."))
	case jvmlog.Stalls:
		if seen.Count == 0 {
			return "Pacing held back the threads that allocate, and no pause figure includes that."
		}
		return fmt.Sprintf("Threads waited for memory %s, and no pause figure includes that.", page.Plural(seen.Count, "time"))
	case jvmlog.Degenerated:
		return sentences(fmt.Sprintf("The heap filled during %s, first at %s, and the collector finished with the "+
			"application stopped.", page.Plural(seen.Count, "cycle"), at), left(seen))
	case jvmlog.ModeFailure:
		return sentences(fmt.Sprintf("The old generation filled before the concurrent cycle had finished in %s, "+
			"first at %s.", collections, at), left(seen))
	case jvmlog.PromotionFailure:
		return sentences(fmt.Sprintf("Survivors fitted nowhere in %s (%d full), first at %s.",
			collections, seen.Full, at), was(seen))
	case jvmlog.Fragmentation:
		return sentences(fmt.Sprintf("No free block was large enough in %s, first at %s.", collections, at),
			when(seen.Bytes > 0, "%s of old was free, far more than the survivors needed.", size(seen.Bytes)), was(seen))
	case jvmlog.Pinned:
		if seen.Inferred {
			return fmt.Sprintf("Regions could not be evacuated in %s, first at %s, although the heap had room. "+
				"A recording does not say why: the likely cause is pinning by native code.", collections, at)
		}
		return sentences(fmt.Sprintf("Native code held objects in place (JNI critical sections) during %s, first at %s.",
			collections, at), was(seen))
	case jvmlog.Humongous:
		return sentences(fmt.Sprintf("Objects of over half a region started %d of %d pauses.", seen.Count, log.GC.Pauses),
			when(seen.Bytes > 0, "They usually held %s.", size(seen.Bytes)), left(seen))
	case jvmlog.Preventive:
		return sentences(fmt.Sprintf("G1 ran %s early, lest it run out of regions.", collections), left(seen))
	case jvmlog.Periodic:
		return started("A timer, not a full heap,", seen)
	case jvmlog.Metaspace:
		return sentences(started("Class metadata, not the heap,", seen),
			when(seen.Bytes > 0, "Metaspace reached %s.", size(seen.Bytes)))
	case jvmlog.CodeCache:
		return started("Compiled code, not the heap,", seen)
	case jvmlog.Explicit:
		return started("A request, as by System.gc(),", seen)
	case jvmlog.Locker:
		return sentences("Native code that held arrays (JNI critical sections) kept the collector out.",
			when(seen.Count > 0, "It delayed %s.", collections),
			when(seen.Number > 0, "%s gave up waiting, which throws OutOfMemoryError.", page.Plural(seen.Number, "allocation")))
	case jvmlog.Inspection:
		return fmt.Sprintf("The JVM counted its objects by class %s, as for jmap -histo:live or jcmd GC.class_histogram.",
			page.Plural(seen.Count, "time"))
	case jvmlog.Dumps:
		return fmt.Sprintf("The JVM wrote %s, as for jmap -dump or jcmd GC.heap_dump.", page.Plural(seen.Count, "heap dump"))
	case jvmlog.OtherStops:
		return fmt.Sprintf("Safepoints that are no collection stopped the application %s, and no GC figure includes "+
			"that. The costliest kind is %s.", page.Plural(seen.Count, "time"), seen.Cause)
	case jvmlog.SlowSafepoints:
		return fmt.Sprintf("Threads were slow to stop for some of the %s, and no pause figure includes that.",
			page.Plural(seen.Count, "safepoint"))
	case jvmlog.StalledPauses:
		return fmt.Sprintf("In %s, first at %s, the JVM was mostly waiting: it had only %s of CPU.",
			page.Plural(seen.Count, "pause"), at, duration(seen.Number))
	case jvmlog.SystemTime:
		return fmt.Sprintf("In %s, first at %s, the kernel took %s of the CPU time.",
			page.Plural(seen.Count, "pause"), at, percent(seen.Share))
	case jvmlog.References:
		return fmt.Sprintf("Soft, weak and final references took much of %s, first at %s.",
			page.Plural(seen.Count, "pause"), at)
	case jvmlog.SingleThreaded:
		return sentences(fmt.Sprintf("%s collects a heap of %s on one thread.", log.Source.Title, size(seen.Bytes)),
			when(seen.Number > 0, "The JVM picks it when it sees one CPU, and it sees 1 of %d.", seen.Number))
	case jvmlog.LongFulls:
		return sentences(fmt.Sprintf("The log has %s, first at %s.", page.Plural(seen.Count, "full collection"), at),
			was(seen), left(seen))
	case jvmlog.ContinuousCycles:
		return sentences(
			fmt.Sprintf("%d concurrent cycles ran back to back, for %s of the time from the first to the last, and "+
				"took CPU from the application.", seen.Cycles, fullness(seen.Share)),
			when(seen.Number > 0, "A periodic timer started %d of them.", seen.Number), softLimit(seen), left(seen))
	case jvmlog.SoftLimit:
		return sentences(softLimit(seen), fmt.Sprintf("It ran %s.", page.Plural(seen.Cycles, "concurrent cycle")))
	case jvmlog.SmallYoung:
		return fmt.Sprintf("Eden was only about %s, the least that G1 allows, in %d young collections.",
			size(seen.Bytes), seen.Count)
	case jvmlog.Overflow:
		return fmt.Sprintf("The survivor space of %s filled in %d of %d young collections, which promoted %s.",
			size(seen.OfBytes), seen.Count, seen.Number, size(seen.Bytes))
	case jvmlog.EarlyPromotion:
		return fmt.Sprintf("Survivors exceeded their desired size, which lowered the tenuring threshold, in %d of %d "+
			"young collections. These promoted %s.", seen.Count, seen.Number, size(seen.Bytes))
	case jvmlog.NeedlessCopying:
		return fmt.Sprintf("Of what reaches age %d, %s lives on, and is copied again at each young collection.",
			seen.Number, fullness(seen.Share))
	case jvmlog.ShortThreads:
		return fmt.Sprintf("In %s, nearly all of Eden went to the TLABs of threads that had ended by then. A thread "+
			"that ends wastes the rest of its TLAB.", collections)
	case jvmlog.TLABWaste:
		return fmt.Sprintf("%s of the space in TLABs was never used, where HotSpot aims at 1%%.", percent(seen.Share))
	case jvmlog.OutsideTLABs:
		return fmt.Sprintf("%d objects missed their TLAB, and were allocated from the shared space.", seen.Number)
	}
	return ""
}

func outOfMemory(seen jvmlog.Figures) string {
	if seen.Count == 0 {
		return fmt.Sprintf("The heap ran out: the log reports an OutOfMemoryError %s.", page.Plural(seen.Number, "time"))
	}
	return fmt.Sprintf("The heap ran out at %s: the JVM's last resort, a collection of the whole heap, freed "+
		"nothing, with %s of %s in use. A JVM throws OutOfMemoryError after that.",
		first(seen), size(seen.Bytes), size(seen.OfBytes))
}

func started(by string, seen jvmlog.Figures) string {
	if seen.Count == 0 || seen.Full == 0 && seen.Cycles >= seen.Count/4 && seen.Cycles > 0 {
		return fmt.Sprintf("%s started %s.", by, page.Plural(seen.Cycles, "concurrent cycle"))
	}
	return sentences(fmt.Sprintf("%s started %s (%d full), first at %s.", by, page.Plural(seen.Count, "collection"),
		seen.Full, first(seen)), was(seen))
}

func first(seen jvmlog.Figures) string { return cmp.Or(moment(seen.At), "an unknown time") }

func softLimit(seen jvmlog.Figures) string {
	return when(seen.Bytes > 0, "SoftMaxHeapSize makes the collector hold a heap of %s down to %s.",
		size(seen.OfBytes), size(seen.Bytes))
}

func space(seen jvmlog.Figures) string {
	if seen.OfOld {
		return "Old"
	}
	return "The heap"
}

func was(seen jvmlog.Figures) string {
	return when(seen.Before > 0, "%s was %s full beforehand.", space(seen), fullness(seen.Before))
}

func left(seen jvmlog.Figures) string {
	return when(seen.After > 0, "%s was still %s full afterwards.", space(seen), fullness(seen.After))
}

// forecast gives a leak's rate, and the time left.
func forecast(log *jvmlog.Log) string {
	leak := log.Leak
	if leak == nil {
		return ""
	}
	rate := size(int64(leak.BytesPerSecond*3600)) + " an hour"
	if log.SpanNs < int64(time.Hour) {
		rate = size(int64(leak.BytesPerSecond*60)) + " a minute"
	}
	if leak.LeftNs == 0 {
		return fmt.Sprintf("That is %s, and the heap is now full.", rate)
	}
	return sentences(
		fmt.Sprintf("That is %s, at which the heap will be full %s after the log ends.", rate, roughly(leak.LeftNs)),
		when(!log.End.IsZero() && leak.LeftNs > int64(time.Hour), "That is around %s.",
			log.End.Add(time.Duration(leak.LeftNs)).Format("2006-01-02 15:04 -0700")),
		when(log.Heap.MaxBytes == nil, "The log does not say whether the heap can still grow."))
}

// price says what a cause costs.
func price(f jvmlog.Finding) string {
	c := f.Cost
	lost := duration(c.LostNs())
	switch {
	case c.CyclingNs > c.LostNs() && f.Name != jvmlog.ContinuousCycles && c.SpanNs > 0:
		return fmt.Sprintf("The cycles ran for %s of the time, and their pauses took %s.", percent(c.Share(c.CyclingNs)), lost)
	case c.LostNs() == 0 || f.Name == jvmlog.ContinuousCycles:
		return ""
	case c.SpanNs == 0:
		return fmt.Sprintf("This cost %s.", lost)
	case f.Seen.Count > 1 && c.LongestNs > c.LostNs()/10:
		return fmt.Sprintf("This cost %s, or %s of the time, and up to %s at once.",
			lost, percent(c.Share(c.LostNs())), duration(c.LongestNs))
	}
	return fmt.Sprintf("This cost %s, or %s of the time.", lost, percent(c.Share(c.LostNs())))
}
