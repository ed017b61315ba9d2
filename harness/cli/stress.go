package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/stress"
	"github.com/heaplab/heaplab/internal/units"
)

type stressCommand struct {
	Collector []string      `placeholder:"NAME" help:"Collectors; see \"heaplab list\". By default all, in turn."`
	Seed      int64         `placeholder:"N" default:"1" help:"Seed of the programs and their settings. Default: 1."`
	Duration  time.Duration `placeholder:"DURATION" default:"10s" help:"Time for each collector. Default: 10s."`
	Threads   *int          `placeholder:"N" help:"Mutator threads. By default they vary from 1 to 64."`
	Round     *int          `placeholder:"N" help:"Repeat this one round, to replay a failure."`
}

func (*stressCommand) Help() string {
	return `Each round draws a program, a heap and settings from the seed. Exits with status 1 if a collector loses or damages an object, deadlocks, or runs out of memory that it should have; it then prints the command that replays the round.

Examples:

  heaplab stress
  heaplab stress --collector parnew --seed 7 --duration 5m`
}

func (c *stressCommand) options() (chosen []collectors.Info, opts stress.Options, err error) {
	opts = stress.Options{Seed: c.Seed, Duration: c.Duration}
	if c.Duration <= 0 {
		return nil, opts, fmt.Errorf("--duration %v is no time at all: give one such as 30s", c.Duration)
	}
	if c.Threads != nil {
		if opts.Threads = *c.Threads; opts.Threads < 1 || opts.Threads > stress.MaxThreads {
			return nil, opts, fmt.Errorf("--threads %d is out of range: give 1 to %d", opts.Threads, stress.MaxThreads)
		}
	}
	if c.Round != nil {
		if opts.Round = *c.Round; opts.Round < 1 {
			return nil, opts, fmt.Errorf("--round %d is out of range: rounds are numbered from 1", opts.Round)
		}
	}
	for _, name := range c.Collector {
		info, err := collectors.Find(name)
		if err != nil {
			return nil, opts, err
		}
		chosen = append(chosen, info)
	}
	if chosen == nil {
		chosen = collectors.All()
	}
	return chosen, opts, nil
}

const stressRow = "%-12s %-6s %7v %8v %10v %8v %7v %7v %7v %9v\n"

func (c *stressCommand) run(e *env) error {
	chosen, opts, err := c.options()
	if err != nil {
		return badInput(err)
	}
	status := func(line string) {
		if isTerminal(e.stderr) {
			fmt.Fprintf(e.stderr, "\r\x1b[K%s", line)
		}
	}
	if !e.json {
		e.printf(stressRow, "collector", "result", "rounds", "verified", "allocated", "young", "mixed", "cycles", "full", "exhausted")
	}
	var all []stress.Result
	var failed []string
	for _, info := range chosen {
		result := stress.Run(e.ctx, info, opts, func(r stress.Result) { status(fmt.Sprintf("%s: round %d", r.Collector, r.Rounds)) })
		status("")
		all = append(all, result)
		if result.Bug != nil {
			failed = append(failed, info.Name)
		}
		if !e.json {
			printStress(e, result)
		}
		if err := e.ctx.Err(); err != nil {
			return err
		}
	}
	if e.json {
		err = e.printJSON(map[string]any{"ok": failed == nil, "seed": c.Seed, "collectors": all})
	}
	if failed != nil {
		return fmt.Errorf("stress found a bug in %s", strings.Join(failed, ", "))
	}
	return err
}

func printStress(e *env, r stress.Result) {
	verdict := "ok"
	if r.Bug != nil {
		verdict = "FAILED"
	}
	e.printf(stressRow, r.Collector, verdict, r.Rounds, r.Verified, units.Size(r.AllocatedBytes), r.Young, r.Mixed, r.Cycles, r.Full, r.Exhaustions)
	detail := func(format string, args ...any) {
		for line := range strings.Lines(text.WrapSoft(fmt.Sprintf(format, args...), lineWidth-2)) {
			e.printf("  %s\n", strings.TrimRight(line, " \n"))
		}
	}
	if r.Counting > 0 {
		detail("counting pauses: %d", r.Counting)
	}
	var reached []string
	for _, failure := range slices.Sorted(maps.Keys(r.Reached)) {
		reached = append(reached, fmt.Sprintf("%s (%d)", strings.ReplaceAll(string(failure), "_", " "), r.Reached[failure]))
	}
	if reached != nil {
		detail("reached: %s", strings.Join(reached, ", "))
	}
	if bug := r.Bug; bug != nil {
		detail("round %d: %s", bug.Round, bug.Cause)
		detail("settings: --threads=%d %s", bug.Threads, strings.Join(bug.Settings, " "))
		e.printf("  replay: %s\n", bug.Replay)
		fmt.Fprint(e.stderr, bug.Stacks)
	}
}
