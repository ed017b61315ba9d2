package results

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
)

// Metric is a figure that can be read from a trial. Tables, plots, exports, comparisons and the
// tuner's goals all take their figures from the one list that Metrics returns.
type Metric struct {
	// Name is what users type, and Key names the figure in CSV and JSON.
	Name, Key string
	// Label names it in a sentence or over a column.
	Label string
	// Unit is "ns", "bytes", "bytes/s", "/s", "share", "ratio", or "" for a count.
	Unit   string
	Better Direction
	// Topic is the title of the report's table that shows it.
	Topic string

	read reader
}

// Direction says which way a metric improves.
type Direction int

// The directions. Neither is for a figure that describes a trial without judging it.
const (
	Lower   Direction = -1
	Neither Direction = 0
	Higher  Direction = 1
)

// Metrics returns every metric, in the order of the exports. They must not be changed.
func Metrics() []*Metric { return slices.Clone(metrics) }

// FindMetric returns the metric with a name or a key, in any letter case.
func FindMetric(name string) (*Metric, error) {
	typed := strings.ToLower(strings.TrimSpace(name))
	var names []string
	for _, m := range metrics {
		if m.Name == strings.ReplaceAll(typed, "_", "-") || m.Key == strings.ReplaceAll(typed, "-", "_") {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return nil, suggest.Unknown("metric", name, names)
}

// Of returns the figure, and false where it does not apply or the trial did not finish.
func (m *Metric) Of(t *Trial) (float64, bool) {
	if t.Status != OK {
		return 0, false
	}
	return m.read(t)
}

// Format writes a value with its unit, as "1.25 ms".
func (m *Metric) Format(v float64) string { return page.Unit(m.Unit).Format(v) }

const (
	count     = string(page.Count)
	ns        = string(page.Nanoseconds)
	size      = string(page.Bytes)
	byteRate  = string(page.BytesPerSecond)
	perSecond = string(page.PerSecond)
	part      = string(page.Share)
	ratio     = string(page.Ratio)

	timing     = "Time"
	pausing    = "Pauses and stalls"
	serving    = "Request latency"
	collecting = "Collections"
	memory     = "Memory"
	allocating = "Allocation"
)

var (
	wall      = positive(field("WallNs"))
	allocated = positive(field("AllocatedBytes"))
	paused    = field("GC.PauseTotalNs")
	decoding  = field("Replay.DecodeNs")
	startHeap = field("Heap.TotalBytes")
	buffered  = positive(field("TLAB.BufferBytes"))
)

// A new metric is one more row. It goes at the end, so that the columns of CSV keep their places.
var metrics = []*Metric{
	{"wall", "wall_ns", "wall time", ns, Lower, timing, wall},
	{"cpu", "cpu_ns", "CPU time", ns, Lower, timing, field("CPUNs")},
	{"throughput", "ops_per_second", "throughput", perSecond, Higher, timing, per(positive(field("Ops")), wall, 1e9)},
	{"allocated", "allocated_bytes", "allocated", size, Lower, allocating, allocated},
	{"allocation-rate", "allocated_bytes_per_second", "allocation rate", byteRate, Higher, allocating,
		per(allocated, wall, 1e9)},
	{"gc", "pause_total_ns", "GC time", ns, Lower, timing, paused},
	{"outside-pauses", "share_outside_pauses", "outside pauses", part, Higher, timing, per(outsidePauses, wall, 1)},
	{"pauses", "pauses", "pauses", count, Lower, pausing, field("GC.Pauses")},
	{"p50-pause", "pause_p50_ns", "p50 pause", ns, Lower, pausing, field("GC.PauseP50Ns")},
	{"pause", "pause_p99_ns", "p99 pause", ns, Lower, pausing, field("GC.PauseP99Ns")},
	{"max-pause", "pause_max_ns", "max pause", ns, Lower, pausing, field("GC.PauseMaxNs")},
	{"pause-cpu", "pause_cpu_ns", "CPU in pauses", ns, Lower, timing, pausedCPU},
	{"concurrent-cpu", "concurrent_cpu_ns", "concurrent CPU", ns, Lower, timing, field("GC.ConcurrentCPUNs")},
	{"stalled", "allocation_stall_ns", "time stalled", ns, Lower, pausing, field("GC.StallNs")},
	{"young", "young_collections", "young", count, Lower, collecting, field("GC.Young")},
	{"mixed", "mixed_collections", "mixed", count, Lower, collecting, field("GC.Mixed")},
	{"old", "old_collections", "old", count, Lower, collecting, field("GC.Old")},
	{"full", "full_collections", "full", count, Lower, collecting, field("GC.Full")},
	{"promoted", "promoted_bytes", "promoted", size, Lower, collecting, field("GC.PromotedBytes")},
	{"copied", "copied_bytes", "copied", size, Lower, collecting, field("GC.CopiedBytes")},
	{"threshold", "tenuring_threshold", "threshold", count, Neither, collecting, field("GC.Threshold")},
	{"floating", "floating_garbage_bytes", "floating garbage", size, Lower, memory, field("GC.FloatingBytes")},
	{"leaked", "leaked_bytes", "leaked", size, Lower, memory, field("GC.LeakedBytes")},
	{"barriers", "barrier_slow_paths", "barrier slow paths", count, Lower, collecting, field("GC.BarrierSlowPaths")},
	{"fragmentation", "fragmentation", "free space in small holes", part, Lower, memory, field("GC.Fragmentation")},
	{"heap", "heap_bytes", "heap", size, Lower, memory, startHeap},
	{"side-tables", "side_table_bytes", "side tables", size, Lower, memory, field("Heap.SideTableBytes")},
	{"refills", "tlab_refills", "TLAB refills", count, Lower, allocating, field("TLAB.Refills")},
	{"slow", "tlab_slow_allocations", "slow allocations", count, Lower, allocating, field("TLAB.SlowAllocations")},
	{"waste", "tlab_waste_share", "TLAB waste", part, Lower, allocating,
		per(sum(field("TLAB.RefillWasteBytes"), field("TLAB.GCWasteBytes")), buffered, 1)},
	{"mean-tlab", "tlab_mean_bytes", "mean TLAB", size, Neither, allocating, per(buffered, field("TLAB.Refills"), 1)},
	{"cas", "cas_attempts", "CAS attempts", count, Lower, allocating, field("Contention.CASAttempts")},
	{"cas-failures", "cas_failures", "CAS failures", count, Lower, allocating, field("Contention.CASFailures")},
	{"locks", "lock_acquisitions", "locks taken", count, Lower, allocating, field("Contention.LockAcquisitions")},
	{"lock-wait", "lock_wait_ns", "lock wait", ns, Lower, allocating, field("Contention.LockWaitNs")},
	{"trips", "shared_trips_per_mib", "shared allocations per MiB", count, Lower, allocating,
		per(positive(sum(field("Contention.CASAttempts"), field("Contention.LockAcquisitions"))), allocated,
			units.MiB)},
	{"p50-reach", "reach_p50_ns", "p50 to safepoint", ns, Lower, pausing, reach("ReachP50Ns")},
	{"p99-reach", "reach_p99_ns", "p99 to safepoint", ns, Lower, pausing, reach("ReachP99Ns")},
	{"max-reach", "reach_max_ns", "max to safepoint", ns, Lower, pausing, reach("ReachMaxNs")},
	{"requests", "requests", "requests", count, Neither, serving, field("Latency.Requests")},
	{"p50-latency", "latency_p50_ns", "p50 latency", ns, Lower, serving, field("Latency.P50Ns")},
	{"p90-latency", "latency_p90_ns", "p90 latency", ns, Lower, serving, field("Latency.P90Ns")},
	{"latency", "latency_p99_ns", "p99 latency", ns, Lower, serving, field("Latency.P99Ns")},
	{"p999-latency", "latency_p999_ns", "p99.9 latency", ns, Lower, serving, field("Latency.P999Ns")},
	{"p9999-latency", "latency_p9999_ns", "p99.99 latency", ns, Lower, serving, field("Latency.P9999Ns")},
	{"max-latency", "latency_max_ns", "max latency", ns, Lower, serving, field("Latency.MaxNs")},
	{"fairness", "fairness", "fairness", part, Higher, allocating, fairness},
	{"gc-share", "share_in_pauses", "share in pauses", part, Lower, pausing, per(paused, wall, 1)},
	{"traced", "traced_bytes", "traced", size, Lower, collecting, field("GC.TracedBytes")},
	{"mark-cons", "mark_cons", "mark/cons", count, Lower, collecting, per(field("GC.TracedBytes"), allocated, 1)},
	{"max-heap", "heap_max_bytes", "maximum heap", size, Lower, memory, either(field("Heap.MaxBytes"), startHeap)},
	{"end-heap", "heap_end_bytes", "heap at the end", size, Lower, memory, field("Heap.EndTotalBytes")},
	{"trip-count", "shared_trips", "shared allocations", count, Lower, allocating, sharedTrips},
	{"mutator-cpu", "mutator_cpu_ns", "mutator CPU", ns, Lower, timing, mutatorCPU},
	{"mutator", "mutator_ns", "mutator time", ns, Lower, timing, mutatorTime},
	{"cas-failure-share", "cas_failure_share", "share of CASes failed", part, Lower, allocating,
		per(field("Contention.CASFailures"), field("Contention.CASAttempts"), 1)},
	{"decoding", "decode_ns", "decoding", ns, Neither, timing, decoding},
	{"overhead", "wall_overhead", "wall overhead", ratio, Lower, timing, amongOthers},
	{"cpu-overhead", "cpu_overhead", "CPU overhead", ratio, Lower, timing, amongOthers},
	{"rss", "peak_rss_bytes", "peak resident size", size, Lower, memory, field("PeakRSSBytes")},
}

// reader returns a figure, and whether it applies.
type reader func(*Trial) (float64, bool)

// field reads the number at a path of Trial's fields. A nil pointer on the way means that it does
// not apply.
func field(path string) reader {
	var steps []int
	holder := reflect.TypeFor[*Trial]()
	for name := range strings.SplitSeq(path, ".") {
		found, ok := holder.Elem().FieldByName(name)
		if !ok {
			panic("results: a trial has no field " + path)
		}
		steps = append(steps, found.Index...)
		holder = found.Type
	}
	return func(t *Trial) (float64, bool) {
		v := reflect.ValueOf(t).Elem()
		for _, step := range steps {
			v = reflect.Indirect(v.Field(step))
			if !v.IsValid() {
				return 0, false
			}
		}
		if v.CanFloat() {
			return v.Float(), true
		}
		return float64(v.Int()), true
	}
}

// amongOthers is for a figure that a trial has only beside others, in a report.
func amongOthers(*Trial) (float64, bool) { return 0, false }

// positive is for fields that are 0 when they were not measured.
func positive(read reader) reader {
	return func(t *Trial) (float64, bool) {
		v, _ := read(t)
		return v, v > 0
	}
}

// sum applies where either part does.
func sum(first, second reader) reader {
	return func(t *Trial) (float64, bool) {
		a, hasFirst := first(t)
		b, hasSecond := second(t)
		return a + b, hasFirst || hasSecond
	}
}

func either(first, otherwise reader) reader {
	return func(t *Trial) (float64, bool) {
		if v, ok := first(t); ok {
			return v, true
		}
		return otherwise(t)
	}
}

// per divides a figure by another, counted in units of so many.
func per(dividend, divisor reader, unit float64) reader {
	return func(t *Trial) (float64, bool) {
		a, ok := dividend(t)
		b, _ := divisor(t)
		if !ok || b <= 0 {
			return 0, false
		}
		return a / (b / unit), true
	}
}

func reach(name string) reader {
	read := field("Safepoint." + name)
	return func(t *Trial) (float64, bool) {
		v, ok := read(t)
		return v, ok && t.Safepoint.Count > 0
	}
}

func outsidePauses(t *Trial) (float64, bool) {
	inside, ok := paused(t)
	return float64(t.WallNs) - inside, ok
}

func mutatorTime(t *Trial) (float64, bool) {
	outside, ok := outsidePauses(t)
	decode, _ := decoding(t)
	return max(0, outside-decode), ok && t.WallNs > 0
}

func pausedCPU(t *Trial) (float64, bool) {
	if t.GC == nil {
		return 0, false
	}
	return orZero(t.GC.PauseCPUNs), t.GC.PauseCPUNs != nil || t.GC.Pauses == 0
}

// mutatorCPU includes what the collector makes mutators do, in barriers and in allocation.
func mutatorCPU(t *Trial) (float64, bool) {
	inPauses, ok := pausedCPU(t)
	if !ok || t.CPUNs == nil {
		return 0, false
	}
	decode, _ := decoding(t)
	return max(0, orZero(t.CPUNs)-inPauses-orZero(t.GC.ConcurrentCPUNs)-decode*float64(t.Threads)), true
}

// sharedTrips counts the allocations that a thread could not make by itself, without the retries.
func sharedTrips(t *Trial) (float64, bool) {
	if b := t.TLAB; b != nil && b.Refills > 0 {
		return float64(b.Refills + b.SlowAllocations), true
	}
	if c := t.Contention; c != nil {
		return orZero(c.CASAttempts) - orZero(c.CASFailures) + orZero(c.LockAcquisitions), true
	}
	return 0, false
}

func orZero(v *int64) float64 { return float64(*cmp.Or(v, new(int64))) }

// fairness is Jain's index of the mutators' allocation rates: 1 when they are equal, and 1/n when
// one thread gets everything.
func fairness(t *Trial) (float64, bool) {
	var n, total, squares float64
	for _, m := range t.Mutators {
		if m.EndNs > m.StartNs && m.AllocatedBytes > 0 {
			rate := float64(m.AllocatedBytes) / float64(m.EndNs-m.StartNs)
			n++
			total += rate
			squares += rate * rate
		}
	}
	if n < 2 {
		return 0, false
	}
	return total * total / (n * squares), true
}
