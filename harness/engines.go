package harness

import (
	"context"

	"github.com/heaplab/heaplab/results"
)

// engine is something that can run a workload.
type engine struct {
	// check is given a configuration whose workload, parameters and settings are canonical. It does
	// the same for the collector.
	check func(results.Config, Options) (results.Config, error)
	// run completes a trial that has its Config and Machine. The end of ctx is a results.Timeout.
	run func(context.Context, *results.Trial, Options) error
}

var engines = map[results.Engine]engine{
	results.EngineHeaplab: {checkNative, runNative},
}
