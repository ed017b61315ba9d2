// Package engine lists what can run a trial: heaplab's own heap, a real JVM, or Go's collector. A new
// engine is a type with the methods of Engine, and a line in all.
package engine

import (
	"context"
	"time"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

var all = []Engine{native{}, jvm{}, goRuntime{}}

// FileParam is the parameter by which a workload names a file that describes it.
const FileParam = "file"

// Engine is something that can run a workload.
type Engine interface {
	Facts() Facts
	// Check is given a configuration whose workload, parameters and settings are canonical. It does
	// the same for the collector, and refuses what the engine lacks.
	Check(results.Config, Options) (results.Config, error)
	// Run completes a trial that has its Config and Machine. The end of ctx is a results.Timeout.
	Run(context.Context, *results.Trial, Options) error
}

// Facts are what suites and the command line need to know of an engine.
type Facts struct {
	Name    results.Engine
	Summary string
	// Collectors are those that a configuration may name.
	Collectors []string
	// OwnCollector is set if it has one collector, whatever a configuration names.
	OwnCollector bool
	// SoftHeap is set if the heap grows past its limit, so that work finishes in any size.
	SoftHeap bool
	// JVM is set if it starts a JVM, which is slow, depends on Options.Java and takes Config.JVMFlags.
	JVM bool
}

// Options are those of package harness.
type Options struct {
	Timeout      time.Duration
	Workloads    []workloads.Workload
	Java         string
	FullTimeline bool
}

// Names returns the names of the engines, the default first.
func Names() (names []string) {
	for _, e := range all {
		names = append(names, string(e.Facts().Name))
	}
	return names
}

// Find returns the engine with a name.
func Find(name results.Engine) (Engine, error) {
	for _, e := range all {
		if e.Facts().Name == name {
			return e, nil
		}
	}
	return nil, suggest.Unknown("engine", string(name), Names())
}

// FactsOf returns an engine's facts, which are zero for an unknown one.
func FactsOf(name results.Engine) Facts {
	e, err := Find(name)
	if err != nil {
		return Facts{}
	}
	return e.Facts()
}

// Prepare returns a fresh program for a checked configuration.
func Prepare(cfg results.Config, opts Options) (workloads.Program, error) {
	workload, err := workloads.Find(cfg.Workload, opts.Workloads...)
	if err != nil {
		return workloads.Program{}, err
	}
	return workload.Prepare(workloads.Setup{Threads: cfg.Threads, Seed: cfg.Seed, Params: cfg.Params})
}
