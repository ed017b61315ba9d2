package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/harness/internal/tune"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/workloads"
)

type tuneCommand struct {
	Command []string `arg:"" optional:"" help:"After --, the command that starts your own program: java with its arguments, or a start script."`

	Goal        string         `placeholder:"GOAL" default:"throughput" help:"What to improve: throughput, pause (the p99), promotion, contention (TLAB refills and allocations outside a TLAB), or footprint (the least memory). Default: throughput."`
	Budget      *time.Duration `placeholder:"DURATION" help:"Time for the search and its confirmation. Default: 60s, 3m for a capture, or for your own program that of 60 runs, up to 30m."`
	Pin         []string       `placeholder:"SETTING" help:"Keep a setting as it is. Repeatable."`
	Range       []string       `placeholder:"SETTING=LOW..HIGH" help:"Search a setting between these values. Repeatable."`
	MaxPause    time.Duration  `placeholder:"DURATION" help:"Limit on the p99 pause."`
	MaxWaste    float64        `placeholder:"PERCENT" help:"Limit on TLAB waste. Default: 2 for contention."`
	MaxGCTime   float64        `name:"max-gc-time" placeholder:"PERCENT" help:"Limit on the share of time spent collecting. Default: 30 for pause and promotion and 10 for footprint, or the start's share if that is more."`
	MaxSlowdown float64        `placeholder:"PERCENT" help:"For footprint of your own program: the most that CPU time may rise over the same collector's in a roomy heap. Default: 10."`
	MaxMemory   string         `placeholder:"SIZE" help:"The container's limit, which the whole process stays under. Default: what the flags or the log say."`
	MaxHeap     string         `placeholder:"SIZE" help:"The maximum heap may be raised to this. Without it, advice never raises the maximum."`
	Out         string         `placeholder:"DIR" help:"Folder for the trials and the report. By default a new one under results/runs."`
	Log         []string       `placeholder:"FILE" sep:"none" help:"Advise from this GC log instead of running a workload. Repeat it for rotated files."`
	applicationFlags
	windowFlags
	trialFlags
}

func (*tuneCommand) Help() string {
	return `The flags of a trial give the starting point. The maximum heap moves only with --max-heap or --goal footprint. The best settings found are advised only if fresh trials confirm them; with --engine hotspot, on a real JVM too. If the search is interrupted, the same command resumes it.

With --log nothing is run: the advice comes from the log alone, and a report is written only with --out. A unified log has no command line, so give yours with --jvm-flags to have it merged.

With a command after --, your own program is run many times: as it is, then under other flags, and then by turns with the start. With --goal footprint the answer has the memory limit to give its container.

Examples:

  heaplab tune --workload cache --jvm-flags="-XX:+UseSerialGC -Xmx256m -Xmn64m"
  heaplab tune --workload window --goal promotion --young 64m --pin young --engine hotspot
  heaplab tune --log gc.log --from 2m --jvm-flags=jvm.options --max-heap 4g
  heaplab tune -- java -Xmx1g -jar batch.jar
  heaplab tune --goal footprint --budget 5m -- java -Xmx1g -jar batch.jar
  heaplab tune --collectors all -- java -Xmx1g -jar batch.jar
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
	case (c.describeProgram() || c.MaxSlowdown != 0) && len(c.Command) == 0:
		err = errors.New("--run-for, --load, --collectors and --max-slowdown are for your own program: give its command after --")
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
	budget := time.Minute
	if c.Budget != nil {
		budget = *c.Budget
	} else if len(c.Command) > 0 {
		budget = 30 * time.Minute
	}
	r = tune.Request{Goal: c.Goal, Budget: budget, Pins: c.Pin, Ranges: c.Range, JDK: c.JDK,
		Limits: tune.Limits{Pause: c.MaxPause, WastePercent: c.MaxWaste, GCPercent: c.MaxGCTime,
			SlowdownPercent: c.MaxSlowdown}}
	if c.MaxHeap != "" {
		r.MaxHeap, err = units.ParseSize(c.MaxHeap)
		if err != nil {
			return r, fmt.Errorf("--max-heap: %w", err)
		}
	}
	if c.MaxMemory != "" {
		r.Limits.MemoryBytes, err = units.ParseSize(c.MaxMemory)
		if err != nil {
			return r, fmt.Errorf("--max-memory: %w", err)
		}
	}
	if !(c.MaxSlowdown >= 0 && c.MaxSlowdown <= 1000) {
		return r, errors.New("--max-slowdown is a percentage, such as 15")
	}
	return r, nil
}

func (c *tuneCommand) tuneWorkload(e *env, request tune.Request) error {
	start, opts, err := c.trial(e)
	if err != nil {
		return err
	}
	if workload, _ := workloads.Find(start.Workload, opts.Workloads...); workload.Captured && c.Budget == nil {
		request.Budget = 3 * time.Minute // a trial takes nearly as long as the program
	}
	source, err := tune.NewTrials(request, start, c.flags.Unmodelled, opts)
	if err != nil {
		return badInput(err)
	}
	e.notef("Tuning for up to %v.", request.Budget)
	return c.tuneByRuns(e, start.Workload, source, opts, func() hotspot.FlagSet { return c.flags })
}

// A runSource tunes by running things, and keeps each run in a folder.
type runSource interface {
	Identity() []any
	Run(ctx context.Context, folder tune.Folder, shown runner.Observer) (*tune.Result, error)
}

// tuneByRuns asks given for the user's own JVM options once the source has run.
func (c *tuneCommand) tuneByRuns(
	e *env, name string, source runSource, opts harness.Options, given func() hotspot.FlagSet,
) (err error) {
	dir := c.Out
	if dir == "" {
		dir, err = runner.DefaultDir("tune-"+name, source.Identity()...)
	}
	if err = cmp.Or(err, e.checkOut(dir)); err != nil {
		return err
	}
	store, err := runner.Open(dir, opts)
	if err != nil {
		return err
	}
	defer store.Close()
	e.warn(store.Warnings...)
	folder, err := tune.OpenFolder(dir, store, e.files(output.Tuning))
	if err != nil {
		return err
	}
	e.notef("The results go into %s", dir)
	shown := &progress{env: e}
	result, err := source.Run(e.ctx, folder, shown)
	shown.clear()
	if err != nil {
		if e.ctx.Err() != nil {
			e.notef("The finished trials are stored, and the same command resumes.")
		}
		return err
	}
	restorePrivate(result, given())
	if err := e.respond(response{page: result.Page, object: result, dir: dir}); err != nil {
		return err
	}
	folder.Finish()
	return nil
}

// restorePrivate gives standard output the advice with the user's private options back in it.
func restorePrivate(r *tune.Result, given hotspot.FlagSet) {
	public := r.JVMFlags
	r.JVMFlags = given.Whole(strings.Fields(public)) // no public flag has a space
	for _, section := range r.Page.Sections {
		for i, block := range section.Blocks {
			if code, ok := block.(page.Code); ok && code.Text == public && public != "" {
				code.Terminal = r.JVMFlags
				section.Blocks[i] = code
			}
		}
	}
}
