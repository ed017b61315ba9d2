package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/harness/internal/tune"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

func (c *tuneCommand) tuneLog(e *env, request tune.Request) error {
	e.warn(c.unusedWithLog()...)
	if err := e.checkOut(c.Out); err != nil {
		return err
	}
	log, err := c.readLog(e, c.Log)
	if err != nil {
		return err
	}
	given, err := c.startingFlags(log, request.JDK)
	if err != nil {
		return badInput(err)
	}
	ctx, cancel := context.WithTimeout(e.ctx, request.Budget)
	defer cancel()
	result, err := tune.Log(ctx, request, log, given)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the search did not finish in %v: raise --budget", request.Budget)
	} else if err != nil {
		return badInput(err)
	}
	restorePrivate(result, given)
	return e.respond(response{page: result.Page, object: result, dir: c.Out})
}

// unusedWithLog warns of flags for trials, lest advice pass for confirmed on a JVM, or for other threads.
func (c *tuneCommand) unusedWithLog() (warnings []string) {
	for flag, given := range map[string]bool{
		"--engine": !strings.EqualFold(c.Engine, string(results.EngineHeaplab)), "--java": len(c.Java) > 0,
		"--threads": c.Threads != 1, "--seed": c.Seed != 1, "--warmup": c.Warmup != 0, "--timeout": c.Timeout != 0,
	} {
		if given {
			warnings = append(warnings, flag+" does nothing with --log, which runs no trials")
		}
	}
	slices.Sort(warnings)
	return warnings
}

// startingFlags returns --jvm-flags as the log's JVM reads them, under heaplab's own flags.
func (c *tuneCommand) startingFlags(log *hotspot.Log, jdk int) (hotspot.FlagSet, error) {
	start, err := hotspot.ReadFlagsFor(log, c.JVMFlags, jdk)
	if err != nil {
		return start, fmt.Errorf("--jvm-flags: %w", err)
	}
	own, err := c.values()
	start.Collector = cmp.Or(strings.ToLower(c.Collector), start.Collector)
	start.Settings = settings.Values(start.Settings).With(own)
	return start, err
}
