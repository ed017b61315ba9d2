// Package cost is the one account of what collection cost a program, and the one gate that says whether
// a cost is worth anyone's attention. A log, a trial and a run of an application all fill the same
// account; verdicts, findings, comparisons and the tuner's goals all read it.
package cost

import (
	"time"

	"github.com/heaplab/heaplab/results"
)

// Account is the cost of a whole run, or the part of it that one cause explains. Zero is "none, or not known".
type Account struct {
	// OutOfMemory outranks everything else.
	OutOfMemory bool `json:"out_of_memory,omitempty"`

	// SpanNs is the time over which the costs arose. It is 0 where no share of the time can be given.
	SpanNs int64 `json:"span_ns,omitempty"`
	// StoppedNs is the time in pauses and other safepoints, and StalledNs that in which a thread
	// waited for memory outside them.
	StoppedNs int64 `json:"stopped_ns,omitempty"`
	StalledNs int64 `json:"stalled_ns,omitempty"`
	// LongestNs is the longest stop or stall, and WorstMinuteNs the most that pauses took of any minute.
	LongestNs     int64 `json:"longest_ns,omitempty"`
	WorstMinuteNs int64 `json:"worst_minute_ns,omitempty"`

	// CyclingNs is the time during which a concurrent cycle was running. A log has that, and a run has
	// the processor time of the whole process or of the concurrent threads.
	CyclingNs       int64 `json:"cycling_ns,omitempty"`
	CPUNs           int64 `json:"cpu_ns,omitempty"`
	ConcurrentCPUNs int64 `json:"concurrent_cpu_ns,omitempty"`

	// HeapBytes is the heap's maximum, and ResidentBytes the process's peak resident size.
	HeapBytes     int64 `json:"heap_bytes,omitempty"`
	ResidentBytes int64 `json:"peak_rss_bytes,omitempty"`
}

// SlowPathNs is assumed for leaving compiled code to refill a TLAB, which no log times.
const SlowPathNs = 200

// A level is the share of the time lost, or spent in cycles, from which a cost counts.
type level struct{ lost, cycling float64 }

// The gate. These are judgements of what an operator would act on, and the only ones about cost.
var (
	noticeable = level{lost: 0.005, cycling: 0.25}
	heavy      = level{lost: 0.05, cycling: 0.75}
)

// LongStop is a wait that a person or a health check notices.
const LongStop = int64(500 * time.Millisecond)

// Matters reports whether a cause costs enough to mention, or a run enough to tune.
func (a Account) Matters() bool { return a.reaches(noticeable) }

// Heavy reports whether a run costs too much to be called healthy, whatever the cause.
func (a Account) Heavy() bool { return a.reaches(heavy) }

func (a Account) reaches(l level) bool {
	switch {
	case a.OutOfMemory, a.LongestNs >= LongStop:
		return true
	case a.SpanNs == 0: // so only a total that would be long as one stop counts
		return a.LostNs() >= LongStop
	}
	return a.Share(a.LostNs()+a.ConcurrentCPUNs) >= l.lost ||
		a.Share(a.CyclingNs) >= l.cycling ||
		float64(a.WorstMinuteNs) >= heavy.lost*float64(time.Minute)
}

// LostNs is the time in which the application was held up.
func (a Account) LostNs() int64 { return a.StoppedNs + a.StalledNs }

// Share returns a time as a share of the span, or 0 if there is no span.
func (a Account) Share(ns int64) float64 {
	if a.SpanNs == 0 {
		return 0
	}
	return float64(ns) / float64(a.SpanNs)
}

// Of returns the account of a trial. Its stalls are summed over threads, and so are shared out among them.
func Of(t results.Trial) Account {
	a := Account{OutOfMemory: t.Status == results.OutOfMemory, SpanNs: t.WallNs, CPUNs: orZero(t.CPUNs)}
	a.ResidentBytes = orZero(t.PeakRSSBytes)
	if gc := t.GC; gc != nil {
		a.StoppedNs, a.LongestNs = gc.PauseTotalNs, orZero(gc.PauseMaxNs)
		a.StalledNs = orZero(gc.StallNs) / int64(max(1, t.Threads))
		a.ConcurrentCPUNs = orZero(gc.ConcurrentCPUNs)
	}
	if heap := t.Heap; heap != nil {
		a.HeapBytes = max(heap.TotalBytes, orZero(heap.MaxBytes))
	}
	return a
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}
