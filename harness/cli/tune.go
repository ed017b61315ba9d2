package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/harness/internal/tune"
)

type tuneCommand struct {
	Goal      string        `placeholder:"GOAL" default:"throughput" help:"What to improve: throughput, pause (the p99), promotion, or contention (trips to the shared pointer). Default: throughput."`
	Budget    time.Duration `placeholder:"DURATION" default:"60s" help:"Time for the search and its confirmation. Default: 60s."`
	Pin       []string      `placeholder:"SETTING" help:"Keep a setting as it is. Repeatable."`
	Range     []string      `placeholder:"SETTING=LOW..HIGH" help:"Search a setting between these values. Repeatable."`
	MaxPause  time.Duration `placeholder:"DURATION" help:"Limit on the p99 pause."`
	MaxWaste  float64       `placeholder:"PERCENT" help:"Limit on TLAB waste. Default: 2 for contention."`
	MaxGCTime float64       `name:"max-gc-time" placeholder:"PERCENT" help:"Limit on the share of time spent collecting. Default for pause and promotion: 30, or the start's share if that is more."`
	Out       string        `placeholder:"DIR" help:"Folder for the trials and the report. By default a new one under results/runs."`
	Log       []string      `placeholder:"FILE" sep:"none" help:"Advise from this GC log instead of running a workload. Repeat it for rotated files."`
	windowFlags
	trialFlags
}

func (*tuneCommand) Help() string {
	return `The flags of a trial give the starting point. The heap's size stays as it is. The best settings found are advised only if fresh trials confirm them; with --engine hotspot, on a real JVM too. If the search is interrupted, the same command resumes it.

With --log nothing is run: the advice comes from a model fitted to the log, and a report is written only with --out. A unified log has no command line, so give yours with --jvm-flags to have it merged.

Examples:

  heaplab tune --workload cache --jvm-flags="-XX:+UseSerialGC -Xmx256m -Xmn64m"
  heaplab tune --workload window --goal promotion --young 64m --pin young --engine hotspot
  heaplab tune --log gc.log --from 2m --jvm-flags=jvm.options`
}

func (c *tuneCommand) run(e *env) error {
	if len(c.Log) > 0 {
		return c.tuneLog(e)
	}
	if c.windowFlags != (windowFlags{}) {
		return badInput(fmt.Errorf("--from and --to choose a part of a log: give --log FILE, or leave them out"))
	}
	if c.Workload == "" {
		return badInput(fmt.Errorf("nothing to tune: give --workload NAME or --log FILE"))
	}
	return c.tuneWorkload(e)
}

func (c *tuneCommand) request() tune.Request {
	return tune.Request{Goal: c.Goal, Budget: c.Budget, Pins: c.Pin, Ranges: c.Range, JDK: c.JDK,
		Limits: tune.Limits{Pause: c.MaxPause, WastePercent: c.MaxWaste, GCPercent: c.MaxGCTime}}
}

func (c *tuneCommand) tuneWorkload(e *env) error {
	start, opts, err := c.trial(e)
	if err != nil {
		return err
	}
	source, err := tune.NewTrials(c.request(), start, c.unmodelled, opts)
	if err != nil {
		return badInput(err)
	}
	return c.tuneByRuns(e, start.Workload, source, opts)
}

// A runSource tunes by running things, and keeps each run in a folder.
type runSource interface {
	Identity() []any
	Run(context.Context, *runner.Runner, runner.Observer) (*tune.Result, error)
}

func (c *tuneCommand) tuneByRuns(e *env, name string, source runSource, opts harness.Options) (err error) {
	dir := c.Out
	if dir == "" {
		dir, err = runner.DefaultDir("tune-"+name, source.Identity()...)
		if err != nil {
			return err
		}
	}
	store, err := runner.Open(dir, opts)
	if err != nil {
		return err
	}
	defer store.Close()
	e.warn(store.Warnings...)
	e.notef("Tuning for up to %v, into %s", c.Budget, dir)
	shown := &progress{env: e}
	result, err := source.Run(e.ctx, store, shown)
	shown.clear()
	if err != nil {
		if e.ctx.Err() != nil {
			e.notef("The finished trials are stored, and the same command resumes.")
		}
		return err
	}
	if err := e.respond(response{page: result.Page, object: result, dir: dir}); err != nil {
		return err
	}
	runner.Finish(dir)
	return nil
}
