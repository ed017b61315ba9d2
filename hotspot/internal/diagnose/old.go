package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

func thrash(log *gclog.Log) verdict {
	fulls := filter(log, func(e *results.Collection) bool { return e.Kind == results.Full && !gclog.Explicit(e) })
	if len(fulls) < 5 {
		return verdict{}
	}
	if !log.Timed {
		return lacks(log, "gc*:file=gc.log:uptime", "PrintGCTimeStamps")
	}
	// The longest series of full collections, each taking longer than the time since the one before.
	var longest []*results.Collection
	for from, i := 0, 1; i <= len(fulls); i++ {
		if i < len(fulls) && !fulls[i].AfterGap && fulls[i].StartNs-fulls[i-1].StartNs-fulls[i-1].DurationNs < fulls[i].DurationNs {
			continue
		}
		if i-from > len(longest) {
			longest = fulls[from:i]
		}
		from = i
	}
	if len(longest) < 5 {
		return verdict{}
	}
	var paused int64
	for _, e := range longest {
		paused += e.DurationNs
	}
	first, last := longest[0], longest[len(longest)-1]
	return found("From %s, %d full collections in a row took %s of the time. The last left %s of the heap in use.",
		when(log, first), len(longest), share(paused, last.StartNs+last.DurationNs-first.StartNs), share(last.After.UsedBytes, last.After.CapacityBytes))
}

func growth(log *gclog.Log) verdict {
	var floors []int64
	for _, floor := range log.Stretches[len(log.Stretches)-1].Floors() {
		floors = append(floors, floor.Bytes)
	}
	const needed = 6
	if len(floors) < needed {
		return verdict{needs: fmt.Sprintf("a run with at least %d collections of the old generation; this has %d", needed, len(floors))}
	}
	// Every application grows while it starts. After that, the lowest floor of each third must rise.
	floors = floors[len(floors)/4:]
	third := len(floors) / 3
	early, middle, late := slices.Min(floors[:third]), slices.Min(floors[third:len(floors)-third]), slices.Min(floors[len(floors)-third:])
	if middle > early+early/50 && late > middle+middle/50 && late > early+early/10 && log.Trial.Heap != nil && late-early > log.Trial.Heap.TotalBytes/50 {
		return found("What old collections left rose from %s through %s to %s over the last %d of them.", size(early), size(middle), size(late), len(floors))
	}
	return verdict{}
}

// failures reports the collections that carry a failure, with the full collections that they forced.
func failures(log *gclog.Log, what string, kinds ...results.Failure) verdict {
	var count, cost int64
	var first *results.Collection
	for i := range log.Trial.Collections {
		if e := &log.Trial.Collections[i]; slices.Contains(kinds, e.Failure) {
			if count++; first == nil {
				first = e
			}
			cost += e.DurationNs
			if next := i + 1; e.Kind != results.Full && next < len(log.Trial.Collections) && log.Trial.Collections[next].Kind == results.Full {
				cost += log.Trial.Collections[next].DurationNs
			}
		}
	}
	if count > 0 {
		return found("%s in %d of %d collections, first at %s. The pauses took %s.", what, count, len(log.Trial.Collections), when(log, first), duration(cost))
	}
	if log.Trial.GC.PromotedBytes == nil && log.FullPauses > 0 {
		return lacksDetails(log)
	}
	return verdict{}
}

func modeFailure(log *gclog.Log) verdict {
	v := failures(log, "Old filled before the concurrent cycle had finished", results.ConcurrentModeFailure)
	if v == (verdict{}) && log.JVM.Unified && log.FullPauses > 0 {
		return lacks(log, "gc=debug", "")
	}
	return v
}

func promotionFailure(log *gclog.Log) verdict {
	return failures(log, "Survivors fitted nowhere", results.PromotionFailure, results.EvacuationFailure)
}

func humongous(log *gclog.Log) verdict {
	var caused int
	var peak, heap int64
	for _, e := range log.Trial.Collections {
		if e.Cause == "G1 Humongous Allocation" {
			caused++
		}
		peak, heap = max(peak, e.Before.HumongousBytes), max(heap, e.Before.CapacityBytes)
	}
	if (caused < repeated || caused*10 < len(log.Trial.Collections)) && peak*5 <= heap {
		if log.Trial.GC.PromotedBytes == nil && caused == 0 {
			return lacksDetails(log)
		}
		return verdict{}
	}
	v := found("Objects of over half a region started %d of %d pauses.", caused, len(log.Trial.Collections))
	if peak > 0 {
		v.evidence += fmt.Sprintf(" They held up to %s, %s of the heap.", size(peak), share(peak, heap))
	}
	return v
}

func slowSafepoints(log *gclog.Log) verdict {
	s := log.Trial.Safepoint
	if s == nil {
		return lacks(log, "safepoint", "PrintGCApplicationStoppedTime, on JDK 8u40 or later")
	}
	if worst := time.Duration(s.ReachMaxNs); worst >= 100*time.Millisecond || worst >= 10*time.Millisecond && log.ReachNs*10 >= log.StoppedNs {
		return found("Threads took up to %s to stop (median %s, %d safepoints). That is %s of all stopped time, and no pause figure includes it.",
			duration(s.ReachMaxNs), duration(s.ReachP50Ns), s.Count, share(log.ReachNs, log.StoppedNs))
	}
	return verdict{}
}

func systemTime(log *gclog.Log) verdict {
	if log.Trial.GC.PauseCPUNs == nil && log.Trial.GC.PromotedBytes == nil {
		return lacksDetails(log)
	}
	const measurable = int64(50 * time.Millisecond) // the figures come in hundredths of a second
	var user, system, paused int64
	slow := filter(log, func(e *results.Collection) bool { return e.SystemNs >= measurable && e.SystemNs > 2*e.UserNs })
	for _, e := range slow {
		user, system, paused = user+e.UserNs, system+e.SystemNs, paused+e.DurationNs
	}
	if len(slow) == 0 || paused*10 < log.Trial.GC.PauseTotalNs {
		return verdict{}
	}
	return found("In %d of %d pauses, first at %s, the kernel took %s against the collector's %s. They are %s of all pause time.",
		len(slow), len(log.Trial.Collections), when(log, slow[0]), duration(system), duration(user), share(paused, log.Trial.GC.PauseTotalNs))
}

func explicit(log *gclog.Log) verdict {
	asked := filter(log, func(e *results.Collection) bool { return e.Kind == results.Full && gclog.Explicit(e) })
	var paused int64
	for _, e := range asked {
		paused += e.DurationNs
	}
	if len(asked) < repeated || paused*5 < log.Trial.GC.PauseTotalNs {
		return verdict{}
	}
	return found("%d full collections were asked for, as by System.gc(). They are %s of all pause time.", len(asked), share(paused, log.Trial.GC.PauseTotalNs))
}
