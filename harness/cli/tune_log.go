package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

func (c *tuneCommand) tuneLog(e *env) error {
	request, err := c.logRequest()
	if err != nil {
		return badInput(err)
	}
	e.warn(c.unusedWithLog()...)
	log, err := c.readLog(e, c.Log)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(e.ctx, c.Budget)
	defer cancel()
	advice, err := hotspot.Advise(ctx, log, request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the search did not finish in %v: raise --budget", c.Budget)
	} else if err != nil {
		return badInput(err)
	}
	return e.present(advice, advice.Page(), c.Out)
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

func (c *tuneCommand) logRequest() (hotspot.Request, error) {
	r := hotspot.Request{Goal: hotspot.Goal(strings.ToLower(c.Goal)), JDK: c.JDK, PauseLimit: c.MaxPause}
	if c.Workload != "" || len(c.Param) > 0 || len(c.Range) > 0 || c.MaxWaste != 0 || c.MaxGCTime != 0 {
		return r, errors.New("--workload, --param, --range, --max-waste and --max-gc-time are for trials, and --log runs none: leave them out")
	}
	if c.Budget <= 0 || c.MaxPause < 0 {
		return r, errors.New("--budget and --max-pause must be positive, such as 10s")
	}
	for _, name := range c.Pin {
		info, err := settings.Find(name)
		if err != nil {
			return r, fmt.Errorf("--pin: %w", err)
		}
		r.Pinned = append(r.Pinned, info)
	}
	own, err := c.values()
	r.Start = func(jdk int) (hotspot.Flags, error) {
		start, err := hotspot.LoadFlags(c.JVMFlags, jdk)
		if err != nil {
			return start, fmt.Errorf("--jvm-flags: %w", err)
		}
		start.Collector, start.Settings = cmp.Or(strings.ToLower(c.Collector), start.Collector), start.Settings.With(own)
		return start, nil
	}
	return r, err
}
