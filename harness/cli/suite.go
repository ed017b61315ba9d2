package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/harness/internal/suite"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
)

type suiteCommand struct {
	Suite  string      `arg:"" optional:"" help:"A built-in suite (see \"heaplab list suites\") or a TOML file. Default: quick."`
	Out    string      `placeholder:"DIR" help:"Folder for the trials and the report. By default a new one under results/runs."`
	Rounds string      `placeholder:"N" help:"Trials of each configuration."`
	Shard  suite.Shard `placeholder:"I/N" help:"Run only every Nth round, from round I."`
	DryRun bool        `help:"Print the number of trials and an estimate of their time, and store nothing."`
	Print  bool        `help:"Print the suite's TOML, to start your own from."`

	Metric      string `placeholder:"NAME" help:"The figure that leads the tables, the ranking and the first plot, by compare's names."`
	FailOnError bool   `help:"Exit with status 1 also if a trial runs out of memory or time."`

	Collector []string `group:"Trial" placeholder:"NAME" help:"Collectors; see \"heaplab list\"."`
	Workload  []string `group:"Trial" placeholder:"NAME" help:"Workloads; see \"heaplab list\"."`
	Threads   []string `group:"Trial" placeholder:"N" help:"Mutator threads."`
	Seed      []string `group:"Trial" placeholder:"N" help:"Seeds of the workload."`
	Warmup    []string `group:"Trial" placeholder:"N" help:"Untimed runs, and then a full collection, before the timed run."`
	Steady    *bool    `group:"Trial" negatable:"" help:"Measure from the end of the workload's set-up."`
	Engine    []string `group:"Trial" placeholder:"NAME" help:"What runs the trials: heaplab, hotspot (a real JVM) or go (Go's own collector)."`
	JDK       []string `name:"jdk" group:"Trial" placeholder:"N" help:"JDK releases whose rules apply."`
	paramFlags
	processFlags
	settingFlags
}

func (*suiteCommand) Help() string {
	return `Each trial runs in a fresh process and is stored as it ends.
If the suite is interrupted, the same command resumes it.

Exits with status 1 if a trial crashed, checksums differ, or no trial finished.

A flag replaces the suite's key of that name, and takes a list with commas.
A heap may also be a multiple of the workload's minimum, such as 2x.

Examples:

  heaplab suite
  heaplab suite --workload cache --collector serial,semispace --heap 2x,4x
  heaplab suite mine.toml --out runs/mine --shard 1/4`
}

func (c *suiteCommand) run(e *env) error {
	if c.Suite == "" {
		c.Suite = suite.DefaultName
	}
	if c.Print {
		return c.printText(e)
	}
	if err := report.CheckMetric(c.Metric); err != nil {
		return badInput(err)
	}
	plan, err := c.plan(e)
	if err != nil {
		return badInput(err)
	}
	for _, note := range plan.Notes {
		e.warn(page.Printable(note))
	}
	if c.DryRun || plan.Trials() == 0 {
		return c.printEstimate(e, plan)
	}
	if err := e.checkOut(c.Out); err != nil {
		return err
	}
	folder, err := plan.OpenFolder(c.Out)
	if err != nil {
		return err
	}
	defer folder.Close()
	e.notef("Suite %s: %d trials, into %s", page.Printable(plan.Name), plan.Trials(), folder.Dir)
	shown := &progress{env: e}
	outcome, err := plan.Run(e.ctx, folder, shown)
	shown.clear()
	if err != nil {
		if e.ctx.Err() != nil {
			e.notef("%d of %d trials are stored, and the same command resumes.",
				outcome.Ran+outcome.Reused, plan.Trials())
		}
		return err
	}
	c.film(e, plan, folder.Dir)
	trials, warnings, err := e.readTrials(filepath.Join(folder.Dir, results.TrialsFile))
	if err != nil {
		return err
	}
	counts := map[string]any{
		"suite": plan.Name, "trials": plan.Trials(),
		"ran": outcome.Ran, "reused": outcome.Reused, "failed": outcome.Failed,
	}
	opts := report.Options{Warnings: warnings, Metric: c.Metric, Sources: []string{folder.Dir}}
	if err := e.publish(folder.Dir, trials, opts, counts); err != nil {
		return err
	}
	runner.Finish(folder.Dir)
	switch {
	case outcome.Crash != "":
		return fmt.Errorf("a trial crashed: %s", page.Printable(outcome.Crash))
	case outcome.ChecksumsDiffer || len(report.Corrupt(trials)) > 0:
		return errors.New("trials of the same work gave different checksums")
	case outcome.Failed > 0 && c.FailOnError:
		return fmt.Errorf("%d of %d trials failed", outcome.Failed, plan.Trials())
	case outcome.Failed == plan.Trials():
		return errors.New("no trial finished")
	}
	return nil
}

// film adds the replay that a suite asks for. The report does not depend on it, so a failure only warns.
func (c *suiteCommand) film(e *env, plan *suite.Plan, dir string) {
	path := filepath.Join(dir, report.ReplayFile)
	_, err := os.Stat(path)
	if err == nil || c.Shard.Count > 0 || len(plan.Replays()) == 0 {
		return
	}
	opts := plan.Options
	opts.Timeout = runner.Timeout(opts)
	if _, err := e.filmAll(path, plan.Replays(), opts); err != nil && e.ctx.Err() == nil {
		e.warn(fmt.Sprint("no replay: ", err))
	}
}

func (c *suiteCommand) plan(e *env) (*suite.Plan, error) {
	opts, err := c.options(e)
	if err != nil {
		return nil, err
	}
	s, err := suite.Load(c.Suite, opts)
	if err != nil {
		return nil, err
	}
	flags := map[string][]string{
		"collector": c.Collector, "workload": c.Workload, "threads": c.Threads,
		"seed": c.Seed, "warmup": c.Warmup, "engine": c.Engine, "jdk": c.JDK,
	}
	for name, text := range c.given() {
		flags[name] = strings.Split(text, ",")
	}
	if c.Steady != nil {
		flags["steady"] = []string{fmt.Sprint(*c.Steady)}
	}
	maps.Copy(flags, e.lists)
	params, err := c.params()
	if err != nil {
		return nil, err
	}
	for name, text := range params {
		flags["params."+name] = []string{text}
	}
	for name, text := range map[string]string{"rounds": c.Rounds, "jvm-flags": c.JVMFlags} {
		if text != "" {
			flags[name] = []string{text}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		if len(flags[key]) > 0 {
			if err := s.Override(key, flags[key]...); err != nil {
				return nil, err
			}
		}
	}
	return s.Plan(c.Shard)
}

func (c *suiteCommand) printText(e *env) error {
	text, err := suite.Text(c.Suite)
	if err != nil {
		return badInput(err)
	}
	if e.json {
		return e.printJSON(map[string]string{"toml": text})
	}
	e.printf("%s", text)
	return nil
}

func (c *suiteCommand) printEstimate(e *env, plan *suite.Plan) error {
	estimate, pilots := plan.Estimate(e.ctx)
	if err := e.ctx.Err(); err != nil {
		return err
	}
	rounds := plan.Trials() / plan.Configurations()
	if e.json {
		return e.printJSON(struct {
			Suite          string `json:"suite"`
			Trials         int    `json:"trials"`
			Configurations int    `json:"configurations"`
			Rounds         int    `json:"rounds"`
			EstimateNs     int64  `json:"estimate_ns,omitempty"`
		}{plan.Name, plan.Trials(), plan.Configurations(), rounds, int64(estimate)})
	}
	e.printf("Suite %s: %d trials (configurations: %d, rounds: %d)\n",
		page.Printable(plan.Name), plan.Trials(), plan.Configurations(), rounds)
	switch {
	case rounds == 0:
		e.printf("This shard has nothing to run: there are more shards than rounds.\n")
	case pilots == 0:
		e.printf("No time estimate: even a small part of the work did not finish in a pilot trial.\n")
	default:
		e.printf("Estimated time: about %v (pilot trials: %d)\n", max(time.Second, estimate.Round(time.Second)), pilots)
	}
	return nil
}
