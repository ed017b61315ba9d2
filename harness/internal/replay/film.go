// Package replay records the heap of a trial as a series of pictures, and writes a page that plays
// several such films side by side.
package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Film is a trial with pictures of its heap.
type Film struct {
	Trial results.Trial

	tileCells heap.Cells
	scenes    []scene // in order
	stalls    []stall
	// looks are the times spent taking pictures, which the page leaves out.
	looks []interval
	// collections counts those that were thinned out too.
	collections int
}

// scene is a collection, a stretch of concurrent copying, or a moment.
type scene struct {
	picture
	// The rest is a collection's. Its number counts from 1.
	number      int
	before      picture
	event       results.Collection
	copiedBytes int64
	// inCycle is set under a collector whose pauses of old alone belong to concurrent cycles.
	inCycle bool
	// copying marks the time between two pauses in which objects moved. It has no number or event.
	copying bool
}

type interval struct{ from, to time.Duration }

type stall struct {
	interval
	mutator int
}

// Check refuses a configuration whose heap cannot be watched.
func Check(cfg results.Config) error {
	if cfg.Engine != results.EngineHeaplab {
		return fmt.Errorf("a replay shows heaplab's own heap: the %s engine has none to show", cfg.Engine)
	}
	return nil
}

// Record runs a trial in this process, and films it. The trial is marked as checked, since taking
// pictures takes time.
func Record(ctx context.Context, cfg results.Config, opts harness.Options) (*Film, error) {
	var filming *camera
	ctx = engine.WithWatcher(ctx, func(rt *vm.Runtime) vm.Watcher {
		filming = newCamera(rt)
		return filming
	})
	opts.FullTimeline = true
	trial, err := harness.Run(ctx, cfg, opts)
	if err != nil {
		return nil, err
	}
	film := new(Film)
	if filming != nil { // or the heap could not be made
		film = filming.film()
	}
	film.Trial = trial
	return film, nil
}
