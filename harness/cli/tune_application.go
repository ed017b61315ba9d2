package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/heaplab/heaplab/harness"
	recording "github.com/heaplab/heaplab/harness/internal/capture"
	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/harness/internal/tune"
	"github.com/heaplab/heaplab/internal/output"
)

// programFlags say how to run the user's own program.
type programFlags struct {
	RunFor    time.Duration `group:"Your own program" placeholder:"DURATION" help:"Stop each run after this long, as for a server."`
	Load      string        `group:"Your own program" placeholder:"COMMAND" help:"Run this beside the program, without a shell. A run ends when it does."`
	LoadAfter time.Duration `group:"Your own program" placeholder:"DURATION" default:"2s" help:"Time for the program to start before the load does. Default: 2s."`
}

// program returns the checked command, which reads what this process has on standard input.
func (f programFlags) program(args []string) (p launch.Program, err error) {
	p = launch.Program{Args: args, RunFor: f.RunFor, LoadAfter: f.LoadAfter, Input: launch.NewInput(os.Stdin)}
	if f.Load != "" {
		p.Load, err = shell.Fields(f.Load, nil)
		if err != nil || len(p.Load) == 0 {
			return p, badInput(errors.New("--load is not one command with its arguments: put anything more in a script"))
		}
	}
	return p, badInput(p.Check())
}

type applicationFlags struct {
	programFlags
	Collectors []string `group:"Your own program" placeholder:"NAME" help:"Other collectors to try, such as parallel,g1, or all."`
}

func (f applicationFlags) describeProgram() bool {
	return f.RunFor != 0 || f.Load != "" || len(f.Collectors) > 0
}

func (c *tuneCommand) tuneApplication(e *env, request tune.Request) error {
	own, err := c.values()
	if err != nil {
		return err
	}
	if len(own) > 0 || c.JVMFlags != "" || c.Collector != "" {
		return badInput(errors.New("your program starts from its own flags: put them in the command after --"))
	}
	program, err := c.program(c.Command)
	if err != nil {
		return err
	}
	experiment := tune.Experiment{Program: program, Timeout: c.Timeout, UsualBudget: c.Budget == nil}
	experiment.Record = func(ctx context.Context, l *launch.Launcher, p launch.Program, path string) error {
		_, err := recording.Record(ctx, l, p, recording.Options{Path: path, Files: e.files(output.Capture)})
		return err
	}
	for _, name := range c.Collectors {
		experiment.Collectors = append(experiment.Collectors, strings.ToLower(strings.TrimSpace(name)))
	}
	source, err := tune.NewApplication(request, experiment)
	if err != nil {
		return badInput(err)
	}
	e.notef("Your program will be run many times, for up to %v, and whatever it does will be done each time. Ctrl-C stops.",
		request.Budget)
	return c.tuneByRuns(e, "application", source, harness.Options{}, source.Given)
}
