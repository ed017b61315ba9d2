package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/tune"
)

// applicationFlags say how to run the user's own program.
type applicationFlags struct {
	RunFor     time.Duration `group:"Your own program" placeholder:"DURATION" help:"Stop each run after this long, as for a server."`
	Load       string        `group:"Your own program" placeholder:"COMMAND" help:"Run this beside the program, without a shell. A run ends when it does."`
	LoadAfter  time.Duration `group:"Your own program" placeholder:"DURATION" default:"2s" help:"Time for the program to start before the load does. Default: 2s."`
	Collectors []string      `group:"Your own program" placeholder:"NAME" help:"Other collectors to try, such as parallel,g1."`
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
	program := tune.Program{Args: c.Command, RunFor: c.RunFor, LoadAfter: c.LoadAfter, Timeout: c.Timeout}
	if c.Load != "" {
		program.Load, err = shell.Fields(c.Load, nil)
		if err != nil || len(program.Load) == 0 {
			return badInput(fmt.Errorf("--load %q is not one command with its arguments: put anything more in a script", c.Load))
		}
	}
	for i, name := range c.Collectors {
		c.Collectors[i] = strings.ToLower(strings.TrimSpace(name))
	}
	source, err := tune.NewApplication(request, program, c.Collectors)
	if err != nil {
		return badInput(err)
	}
	e.notef("Your program will be run many times, up to %d, and whatever it does will be done each time. Ctrl-C stops.",
		tune.MostRuns(len(c.Collectors)))
	return c.tuneByRuns(e, "application", source, harness.Options{})
}
