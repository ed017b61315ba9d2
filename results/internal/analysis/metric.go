package analysis

import "github.com/heaplab/heaplab/results"

// Metric is a row of the one table, in package results.
type Metric = results.Metric

// The metrics that findings, warnings and plots single out. The others need no name in code.
var (
	Wall, CPU, Throughput            = Named("wall"), Named("cpu"), Named("throughput")
	Paused, PausedCPU, PausedShare   = Named("gc"), Named("pause-cpu"), Named("gc-share")
	Pauses, Stalled, ConcurrentCPU   = Named("pauses"), Named("stalled"), Named("concurrent-cpu")
	PauseP50, PauseP99, PauseMax     = Named("p50-pause"), Named("pause"), Named("max-pause")
	Young, Mixed, Old, Full          = Named("young"), Named("mixed"), Named("old"), Named("full")
	Allocated, Promoted, Copied      = Named("allocated"), Named("promoted"), Named("copied")
	MarkCons, Waste, Trips           = Named("mark-cons"), Named("waste"), Named("trips")
	LatencyP50, LatencyP99, Requests = Named("p50-latency"), Named("latency"), Named("requests")
	WallOverhead, CPUOverhead        = Named("overhead"), Named("cpu-overhead")
)

// Named returns a metric that is known to exist.
func Named(name string) *Metric {
	m, err := results.FindMetric(name)
	if err != nil {
		panic(err)
	}
	return m
}
