package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/harness/internal/tune"
	"github.com/heaplab/heaplab/internal/units"
)

type tuneCommand struct {
	Command []string `arg:"" optional:"" help:"After --, the command that starts your own program: java with its arguments, or a start script."`

	Goal      string         `placeholder:"GOAL" default:"throughput" help:"What to improve: throughput, pause (the p99), promotion, contention (trips to the shared pointer), or footprint (the smallest heap). Default: throughput."`
	Budget    *time.Duration `placeholder:"DURATION" help:"Time for the search and its confirmation. Default: 60s, or 30m for your own program."`
	Pin       []string       `placeholder:"SETTING" help:"Keep a setting as it is. Repeatable."`
	Range     []string       `placeholder:"SETTING=LOW..HIGH" help:"Search a setting between these values. Repeatable."`
	MaxPause  time.Duration  `placeholder:"DURATION" help:"Limit on the p99 pause."`
	MaxWaste  float64        `placeholder:"PERCENT" help:"Limit on TLAB waste. Default: 2 for contention."`
	MaxGCTime float64        `name:"max-gc-time" placeholder:"PERCENT" help:"Limit on the share of time spent collecting. Default: 30 for pause and promotion and 10 for footprint, or the start's share if that is more."`
	MaxHeap   string         `placeholder:"SIZE" help:"The maximum heap may be raised to this. Without it, advice never raises the maximum."`
	Out       string         `placeholder:"DIR" help:"Folder for the trials and the report. By default a new one under results/runs."`
	Log       []string       `placeholder:"FILE" sep:"none" help:"Advise from this GC log instead of running a workload. Repeat it for rotated files."`
	applicationFlags
	windowFlags
	trialFlags
}

func (*tuneCommand) Help() string {
	return `The flags of a trial give the starting point. The maximum heap moves only with --max-heap or --goal footprint. The best settings found are advised only if fresh trials confirm them; with --engine hotspot, on a real JVM too. If the search is interrupted, the same command resumes it.

With --log nothing is run: the advice comes from a model fitted to the log, and a report is written only with --out. A unified log has no command line, so give yours with --jvm-flags to have it merged.

With a command after --, your own program is run many times: with logging, then under the flags that its logs make most promising, and then by turns with the start.

Examples:

  heaplab tune --workload cache --jvm-flags="-XX:+UseSerialGC -Xmx256m -Xmn64m"
  heaplab tune --workload window --goal promotion --young 64m --pin young --engine hotspot
  heaplab tune --log gc.log --from 2m --jvm-flags=jvm.options --max-heap 4g
  heaplab tune -- java -Xmx1g -jar batch.jar
  heaplab tune --run-for 30s --load "./load.sh 8080" -- bin/start-server.sh`
}

func (c *tuneCommand) run(e *env) error {
	request, err := c.request()
	if err != nil {
		return badInput(err)
	}
	sources := 0
	for _, given := range []bool{len(c.Log) > 0, len(c.Command) > 0, c.Workload != "" || len(c.Param) > 0} {
		if given {
			sources++
		}
	}
	switch {
	case sources > 1:
		err = errors.New("--workload and --param, --log, and a command after -- each say what to tune: give one of them")
	case c.windowFlags != (windowFlags{}) && len(c.Log) == 0:
		err = errors.New("--from and --to choose a part of a log: give --log FILE, or leave them out")
	case c.describeProgram() && len(c.Command) == 0:
		err = errors.New("--run-for, --load and --collectors are for your own program: give its command after --")
	case len(c.Log) > 0:
		return c.tuneLog(e, request)
	case len(c.Command) > 0:
		return c.tuneApplication(e, request)
	case c.Workload == "":
		err = errors.New("nothing to tune: give --workload NAME, --log FILE, or -- java ARGS")
	default:
		return c.tuneWorkload(e, request)
	}
	return badInput(err)
}

func (c *tuneCommand) request() (r tune.Request, err error) {
	if c.Budget == nil && len(c.Command) > 0 {
		c.Budget = new(30 * time.Minute)
	} else if c.Budget == nil {
		c.Budget = new(time.Minute)
	}
	r = tune.Request{Goal: c.Goal, Budget: *c.Budget, Pins: c.Pin, Ranges: c.Range, JDK: c.JDK,
		Limits: tune.Limits{Pause: c.MaxPause, WastePercent: c.MaxWaste, GCPercent: c.MaxGCTime}}
	if c.MaxHeap != "" {
		r.MaxHeap, err = units.ParseSize(c.MaxHeap)
		if err != nil {
			return r, fmt.Errorf("--max-heap: %w", err)
		}
	}
	return r, nil
}

func (c *tuneCommand) tuneWorkload(e *env, request tune.Request) error {
	start, opts, err := c.trial(e)
	if err != nil {
		return err
	}
	source, err := tune.NewTrials(request, start, c.flags.Unmodelled, opts)
	if err != nil {
		return badInput(err)
	}
	return c.tuneByRuns(e, start.Workload, source, opts)
}

// A runSource tunes by running things, and keeps each run in a folder.
type runSource interface {
	Identity() []any
	Run(ctx context.Context, dir string, store *runner.Runner, shown runner.Observer) (*tune.Result, error)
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
	e.notef("Tuning for up to %v, into %s", *c.Budget, dir)
	shown := &progress{env: e}
	result, err := source.Run(e.ctx, dir, store, shown)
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
