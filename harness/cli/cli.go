// Package cli is heaplab's command line. A program in another module gets the same commands, with
// workloads of its own, by calling Main.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"regexp"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/workloads"
)

// Exit statuses.
const (
	exitFailed       = 1
	exitBadInput     = 2
	exitInconclusive = 3
	exitInterrupted  = 130
)

const description = `Benchmark allocators and garbage collectors under concurrent mutators.

Start with "heaplab suite", which compares every collector and writes a report.`

// Main runs the command in os.Args and exits. The extra workloads join the built-in ones.
//
// Each trial runs in a new process of the same program, so call Main first thing in main, and with
// the same workloads every time.
func Main(extra ...workloads.Workload) {
	runner.ServeChild(extra...)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	out := &standardOutput{file: os.Stdout, json: asksForJSON(os.Args[1:])}
	e := &env{ctx: ctx, stdout: out, stderr: os.Stderr, json: out.json, workloads: extra}
	e.exit = func(err error) { os.Exit(e.exitStatus(out.finish(e.cause(err)))) }
	e.exit(dispatch(e, os.Args[1:]))
}

var (
	errInterrupted = errors.New("interrupted")
	jsonFlag       = regexp.MustCompile(`^--json(=(?i:true|1|yes))?$`)
)

// asksForJSON does not wait for the parser, since a mistake in the other arguments is JSON too.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, jsonFlag.MatchString)
}

func dispatch(e *env, args []string) error {
	var global struct {
		JSON    bool             `help:"Print one JSON object on standard output."`
		Force   bool             `help:"Replace files that heaplab did not write, or that were changed."`
		Version kong.VersionFlag `help:"Print the version and its commit."`
	}
	e.lists = switchLists{}
	options := []kong.Option{
		kong.KindMapper(reflect.Bool, e.lists),
		kong.Name("heaplab"),
		kong.Description(description),
		kong.Vars{"version": version(e.json)},
		kong.Exit(func(int) { e.exit(nil) }), // after the help or the version
		kong.Writers(e.stdout, e.stderr),
		kong.WithHyphenPrefixedParameters(true), // --jvm-flags -Xmx1g
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: lineWidth}),
	}
	all := commands()
	for _, c := range all {
		if flags, ok := c.command.(interface{ declareSettings() }); ok {
			flags.declareSettings()
		}
		options = append(options, kong.DynamicCommand(c.name, c.summary, "", c.command))
	}
	if len(args) == 0 || args[0] == "help" {
		args = slices.Concat(args[min(1, len(args)):], []string{"--help"})
	}
	parsed, err := kong.Must(&global, options...).Parse(args)
	if err != nil {
		return badInput(fmt.Errorf("%w\nRun %q for usage", err, helpCommand(err)))
	}
	e.json, e.force, e.command = global.JSON, global.Force, parsed.Selected().Name
	for name := range e.lists {
		if e.command != "suite" {
			return badInput(fmt.Errorf(`--%s takes one value here: to compare several use "heaplab suite"`, name))
		}
	}
	chosen := slices.IndexFunc(all, func(c namedCommand) bool { return c.name == e.command })
	return all[chosen].run(e)
}

// helpCommand returns the help that fits a usage error best.
func helpCommand(err error) string {
	usage, ok := errors.AsType[*kong.ParseError](err)
	if ok && usage.Context != nil && usage.Context.Selected() != nil {
		return "heaplab " + usage.Context.Selected().Name + " --help"
	}
	return "heaplab --help"
}

// env is what every command works with.
type env struct {
	// ctx is cancelled by Ctrl-C and by SIGTERM.
	ctx context.Context
	// Results go to stdout; progress, notes and warnings to stderr.
	stdout, stderr io.Writer
	// json is set by --json: stdout must then get one object, through printJSON.
	json bool
	// force is set by --force, which files obeys.
	force bool
	// lists are the switches that were given several values.
	lists switchLists
	// command is the name of the one that runs.
	command string
	// exit ends the program with the outcome of its command.
	exit func(error)
	// workloads are those that the program added.
	workloads []workloads.Workload
}

// badInput marks an error as one of usage or input. It passes nil on.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return runner.Refusal{Err: err}
}

// inconclusive is the error of a check that could neither pass nor fail, with the reason.
type inconclusive string

func (i inconclusive) Error() string { return "could not conclude: " + string(i) }

// cause puts an interruption in place of whatever error it led to.
func (e *env) cause(err error) error {
	if err != nil && e.ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// exitStatus reports how a command ended.
func (e *env) exitStatus(err error) int {
	if err == nil {
		return 0
	}
	err = e.cause(err)
	e.notef("heaplab: %v", err)
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	if _, ok := errors.AsType[inconclusive](err); ok {
		return exitInconclusive
	}
	_, refused := errors.AsType[runner.Refusal](err)
	if _, kept := errors.AsType[*output.Refusal](err); refused || kept {
		return exitBadInput
	}
	return exitFailed
}
