// Package engine lists what can run a trial: heaplab's own heap, a real JVM, or Go's collector. A new
// engine is a type with the methods of Engine, and a line in all.
package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

var all = []Engine{native{}, jvm{}, goRuntime{}}

// DefaultCollector is the one that runs when none is named.
const DefaultCollector = "serial"

// FileParam is the parameter by which a workload names a file that describes it.
const FileParam = "file"

// WorkloadInput is the key of a capture's digest among a configuration's inputs.
const WorkloadInput = "workload"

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
	Name results.Engine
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
	ByClass      bool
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

// Check is Engine.Check for the engine that a configuration names. A collector that the engine lacks
// is never replaced by another.
func Check(cfg results.Config, opts Options) (results.Config, error) {
	e, err := Find(cfg.Engine)
	if err != nil {
		return cfg, err
	}
	cfg.Collector, cfg.Settings = strings.ToLower(strings.TrimSpace(cfg.Collector)), withMemory(cfg.Settings)
	if facts := e.Facts(); !facts.OwnCollector && !slices.Contains(facts.Collectors, cfg.Collector) {
		for _, other := range all {
			if has := other.Facts(); slices.Contains(has.Collectors, cfg.Collector) {
				return cfg, fmt.Errorf("the %s engine has no %s collector: use --engine %s, or choose from %s",
					cfg.Engine, cfg.Collector, has.Name, strings.Join(facts.Collectors, ", "))
			}
		}
	}
	return e.Check(cfg, opts)
}

// Prepare returns a fresh program for a checked configuration.
func Prepare(cfg results.Config, opts Options) (workloads.Program, error) {
	workload, err := workloads.Find(cfg.Workload, opts.Workloads...)
	if err != nil {
		return workloads.Program{}, err
	}
	program, err := workload.Prepare(workloads.Setup{Threads: cfg.Threads, Seed: cfg.Seed, Params: cfg.Params})
	if err == nil && opts.ByClass && program.Capture == nil {
		err = fmt.Errorf("--by-class needs a capture, and %s has no Java classes", workload.Name)
	}
	if cfg.Steady {
		program.Ops -= program.SetUpOps
	}
	if program.Capture != nil {
		program.Capture.FromSteady = cfg.Steady
	}
	return program, err
}
