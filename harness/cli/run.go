package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
)

type runCommand struct {
	Out     string `placeholder:"DIR" help:"Add the trial to this folder, and write the folder's report."`
	GCLog   string `name:"gc-log" placeholder:"FILE" help:"Write the collections as a HotSpot GC log."`
	Trace   string `placeholder:"FILE" help:"Write a trace that Perfetto opens."`
	Replay  string `placeholder:"FILE" help:"Write a web page that replays the heap. --collector may then list several, or be all."`
	ByClass bool   `help:"For a capture: say which classes are allocated, survive and are promoted most."`
	trialFlags
}

func (*runCommand) Help() string {
	return `Exits with status 1 if the trial runs out of memory, overflows its stack, times out or crashes.

Examples:

  heaplab run --collector serial --workload cache --threads 2 --heap 64m
  heaplab run --workload window --jvm-flags="-XX:+UseSerialGC -Xmx256m -Xmn64m" --json
  heaplab run --collector serial,g1,immix --workload cache --heap 64m --replay heap.html`
}

func (c *runCommand) run(e *env) error {
	if c.Replay != "" {
		return c.replay(e)
	}
	if strings.Contains(c.Collector, ",") || strings.EqualFold(c.Collector, "all") {
		return badInput(errors.New(`run takes one collector, or several with --replay: ` +
			`to compare them use "heaplab suite"`))
	}
	cfg, opts, err := c.trial(e)
	if err != nil {
		return err
	}
	if c.GCLog != "" {
		if err := hotspot.CheckWritable(cfg.Collector); err != nil {
			return badInput(err)
		}
	}
	opts.ByClass = c.ByClass
	opts.FullTimeline = c.GCLog != "" || c.Trace != ""
	logs, traces := e.files(output.GCLog), e.files(output.Trace)
	if c.GCLog != "" && filepath.Clean(c.GCLog) == filepath.Clean(c.Trace) {
		return badInput(errors.New("--gc-log and --trace name the same file"))
	}
	if err := errors.Join(e.checkOut(c.Out), logs.Check(c.GCLog), traces.Check(c.Trace)); err != nil {
		return badInput(err)
	}
	var store *results.Store
	if c.Out != "" {
		store, _, err = results.OpenStore(filepath.Join(c.Out, results.TrialsFile), func(results.Trial) {})
		if err != nil {
			return badInput(err)
		}
		defer store.Close()
	}
	trial, err := runner.Execute(e.ctx, cfg, opts)
	if err != nil {
		return err
	}
	if e.json {
		err = e.printJSON(trial)
	} else {
		err = report.Summary(e.stdout, trial)
	}
	err = errors.Join(err, writeTrial(logs, c.GCLog, trial, hotspot.WriteLog),
		writeTrial(traces, c.Trace, trial, report.Trace), c.keep(e, store, trial))
	if err == nil && trial.Status != results.OK {
		return fmt.Errorf("%s: %s", strings.ReplaceAll(string(trial.Status), "_", " "), trial.Error)
	}
	return err
}

func (c *runCommand) keep(e *env, store *results.Store, trial results.Trial) error {
	if store == nil {
		return nil
	}
	if err := store.Append(trial); err != nil {
		return err
	}
	trials, warnings, err := e.readTrials(filepath.Join(c.Out, results.TrialsFile))
	if err != nil {
		return err
	}
	return e.writeReport(c.Out, trials, report.Options{Warnings: warnings, Sources: []string{c.Out}})
}

// writeTrial writes a trial to a file in some format, unless the path is empty.
func writeTrial(
	files output.Writer, path string, trial results.Trial, write func(io.Writer, results.Trial) error,
) error {
	if path == "" {
		return nil
	}
	return files.Stream(path, func(w io.Writer) error { return write(w, trial) })
}
