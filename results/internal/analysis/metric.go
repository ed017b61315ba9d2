package analysis

import (
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// Metric is a figure that can be read from a trial that finished.
type Metric struct {
	// Key names it in CSV and JSON, with its unit.
	Key   string
	Label string
	Unit  page.Unit
	of    func(*results.Trial) *float64
}

// Of returns the figure, and false where it does not apply.
func (m *Metric) Of(t *results.Trial) (float64, bool) {
	if v := m.of(t); v != nil && t.Status == results.OK {
		return *v, true
	}
	return 0, false
}

// Metrics holds every metric, in the order of the exports.
var Metrics []*Metric

// The metrics.
var (
	Wall = metric("wall_ns", "wall time", page.Nanoseconds, func(t *results.Trial) *float64 { return positive(t.WallNs) })
	CPU  = metric("cpu_ns", "CPU time", page.Nanoseconds, func(t *results.Trial) *float64 { return number(t.CPUNs) })

	Throughput     = metric("ops_per_second", "throughput", page.PerSecond, func(t *results.Trial) *float64 { return quotient(positive(t.Ops), float64(t.WallNs)/1e9) })
	Allocated      = metric("allocated_bytes", "allocated", page.Bytes, func(t *results.Trial) *float64 { return positive(t.AllocatedBytes) })
	AllocationRate = metric("allocated_bytes_per_second", "allocation rate", page.BytesPerSecond, func(t *results.Trial) *float64 {
		return quotient(positive(t.AllocatedBytes), float64(t.WallNs)/1e9)
	})

	Paused      = gc("pause_total_ns", "GC time", page.Nanoseconds, func(g *results.GC) *int64 { return &g.PauseTotalNs })
	Utilisation = metric("share_outside_pauses", "outside pauses", page.Share, func(t *results.Trial) *float64 {
		if t.GC == nil {
			return nil
		}
		return quotient(number(new(t.WallNs-t.GC.PauseTotalNs)), float64(t.WallNs))
	})
	Pauses    = gc("pauses", "pauses", page.Count, func(g *results.GC) *int64 { return &g.Pauses })
	PauseP50  = gc("pause_p50_ns", "p50 pause", page.Nanoseconds, func(g *results.GC) *int64 { return g.PauseP50Ns })
	PauseP99  = gc("pause_p99_ns", "p99 pause", page.Nanoseconds, func(g *results.GC) *int64 { return g.PauseP99Ns })
	PauseMax  = gc("pause_max_ns", "max pause", page.Nanoseconds, func(g *results.GC) *int64 { return g.PauseMaxNs })
	PausedCPU = gc("pause_cpu_ns", "CPU in pauses", page.Nanoseconds, func(g *results.GC) *int64 {
		if g.Pauses == 0 {
			return new(int64)
		}
		return g.PauseCPUNs
	})
	ConcurrentCPU = gc("concurrent_cpu_ns", "concurrent CPU", page.Nanoseconds, func(g *results.GC) *int64 { return g.ConcurrentCPUNs })
	Stalled       = gc("allocation_stall_ns", "allocation stalls", page.Nanoseconds, func(g *results.GC) *int64 { return g.StallNs })

	Young     = gc("young_collections", "young", page.Count, func(g *results.GC) *int64 { return g.Young })
	Mixed     = gc("mixed_collections", "mixed", page.Count, func(g *results.GC) *int64 { return g.Mixed })
	Old       = gc("old_collections", "old", page.Count, func(g *results.GC) *int64 { return g.Old })
	Full      = gc("full_collections", "full", page.Count, func(g *results.GC) *int64 { return &g.Full })
	Promoted  = gc("promoted_bytes", "promoted", page.Bytes, func(g *results.GC) *int64 { return g.PromotedBytes })
	Copied    = gc("copied_bytes", "copied", page.Bytes, func(g *results.GC) *int64 { return g.CopiedBytes })
	Threshold = gc("tenuring_threshold", "threshold", page.Count, func(g *results.GC) *int64 { return g.Threshold })
	Floating  = gc("floating_garbage_bytes", "floating garbage", page.Bytes, func(g *results.GC) *int64 { return g.FloatingBytes })
	Leaked    = gc("leaked_bytes", "leaked", page.Bytes, func(g *results.GC) *int64 { return g.LeakedBytes })
	SlowPaths = gc("barrier_slow_paths", "barrier slow paths", page.Count, func(g *results.GC) *int64 { return g.BarrierSlowPaths })

	Fragmentation = metric("fragmentation", "fragmentation", page.Share, func(t *results.Trial) *float64 {
		if t.GC == nil {
			return nil
		}
		return t.GC.Fragmentation
	})

	HeapSize   = heap("heap_bytes", "heap", page.Bytes, func(h *results.Heap) *int64 { return &h.TotalBytes })
	SideTables = heap("side_table_bytes", "side tables", page.Bytes, func(h *results.Heap) *int64 { return h.SideTableBytes })

	Refills = tlab("tlab_refills", "TLAB refills", page.Count, func(b *results.TLAB) *int64 { return &b.Refills })
	Slow    = tlab("tlab_slow_allocations", "slow allocations", page.Count, func(b *results.TLAB) *int64 { return &b.SlowAllocations })
	Waste   = metric("tlab_waste_share", "TLAB waste", page.Share, func(t *results.Trial) *float64 {
		if t.TLAB == nil {
			return nil
		}
		return quotient(number(new(t.TLAB.RefillWasteBytes+t.TLAB.GCWasteBytes)), float64(t.TLAB.BufferBytes))
	})
	TLABSize = metric("tlab_mean_bytes", "mean TLAB", page.Bytes, func(t *results.Trial) *float64 {
		if t.TLAB == nil {
			return nil
		}
		return quotient(positive(t.TLAB.BufferBytes), float64(t.TLAB.Refills))
	})

	CASAttempts = contention("cas_attempts", "CAS attempts", page.Count, func(c *results.Contention) *int64 { return c.CASAttempts })
	CASFailures = contention("cas_failures", "CAS failures", page.Count, func(c *results.Contention) *int64 { return c.CASFailures })
	Locks       = contention("lock_acquisitions", "locks taken", page.Count, func(c *results.Contention) *int64 { return c.LockAcquisitions })
	LockWait    = contention("lock_wait_ns", "lock wait", page.Nanoseconds, func(c *results.Contention) *int64 { return c.LockWaitNs })
	Trips       = metric("shared_trips_per_mib", "trips a MiB", page.Count, func(t *results.Trial) *float64 {
		cas, _ := CASAttempts.Of(t)
		locks, _ := Locks.Of(t)
		return quotient(positive(int64(cas+locks)), float64(t.AllocatedBytes)/units.MiB)
	})

	ReachP50 = reach("reach_p50_ns", "p50 to safepoint", func(s *results.Safepoint) int64 { return s.ReachP50Ns })
	ReachP99 = reach("reach_p99_ns", "p99 to safepoint", func(s *results.Safepoint) int64 { return s.ReachP99Ns })
	ReachMax = reach("reach_max_ns", "max to safepoint", func(s *results.Safepoint) int64 { return s.ReachMaxNs })

	Requests     = latency("requests", "requests", page.Count, func(l *results.Latency) *int64 { return &l.Requests })
	LatencyP50   = latency("latency_p50_ns", "p50 latency", page.Nanoseconds, func(l *results.Latency) *int64 { return &l.P50Ns })
	LatencyP90   = latency("latency_p90_ns", "p90 latency", page.Nanoseconds, func(l *results.Latency) *int64 { return &l.P90Ns })
	LatencyP99   = latency("latency_p99_ns", "p99 latency", page.Nanoseconds, func(l *results.Latency) *int64 { return &l.P99Ns })
	LatencyP999  = latency("latency_p999_ns", "p99.9 latency", page.Nanoseconds, func(l *results.Latency) *int64 { return &l.P999Ns })
	LatencyP9999 = latency("latency_p9999_ns", "p99.99 latency", page.Nanoseconds, func(l *results.Latency) *int64 { return &l.P9999Ns })
	LatencyMax   = latency("latency_max_ns", "max latency", page.Nanoseconds, func(l *results.Latency) *int64 { return &l.MaxNs })

	Fairness = metric("fairness", "fairness", page.Share, fairness)
)

var (
	gc         = within(func(t *results.Trial) *results.GC { return t.GC })
	heap       = within(func(t *results.Trial) *results.Heap { return t.Heap })
	tlab       = within(func(t *results.Trial) *results.TLAB { return t.TLAB })
	contention = within(func(t *results.Trial) *results.Contention { return t.Contention })
	latency    = within(func(t *results.Trial) *results.Latency { return t.Latency })
)

func metric(key, label string, unit page.Unit, of func(*results.Trial) *float64) *Metric {
	m := &Metric{key, label, unit, of}
	Metrics = append(Metrics, m)
	return m
}

// within returns a declarer of metrics that lie in one optional part of a record.
func within[P any](part func(*results.Trial) *P) func(string, string, page.Unit, func(*P) *int64) *Metric {
	return func(key, label string, unit page.Unit, of func(*P) *int64) *Metric {
		return metric(key, label, unit, func(t *results.Trial) *float64 {
			if p := part(t); p != nil {
				return number(of(p))
			}
			return nil
		})
	}
}

func reach(key, label string, of func(*results.Safepoint) int64) *Metric {
	return metric(key, label, page.Nanoseconds, func(t *results.Trial) *float64 {
		if t.Safepoint == nil || t.Safepoint.Count == 0 {
			return nil
		}
		return new(float64(of(t.Safepoint)))
	})
}

// fairness is Jain's index of the mutators' allocation rates: 1 when they are equal, and 1/n when
// one thread gets everything.
func fairness(t *results.Trial) *float64 {
	var n, sum, squares float64
	for _, m := range t.Mutators {
		if m.EndNs > m.StartNs && m.AllocatedBytes > 0 {
			rate := float64(m.AllocatedBytes) / float64(m.EndNs-m.StartNs)
			n, sum, squares = n+1, sum+rate, squares+rate*rate
		}
	}
	if n < 2 {
		return nil
	}
	return new(sum * sum / (n * squares))
}

func number(v *int64) *float64 {
	if v == nil {
		return nil
	}
	return new(float64(*v))
}

func positive(v int64) *float64 {
	if v <= 0 {
		return nil
	}
	return number(&v)
}

func quotient(v *float64, divisor float64) *float64 {
	if v == nil || divisor <= 0 {
		return nil
	}
	return new(*v / divisor)
}
