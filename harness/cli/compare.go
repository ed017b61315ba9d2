package cli

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results/report"
)

type compareCommand struct {
	Old       string   `arg:"" help:"Trials from before, as a file or a folder; or a GC log."`
	New       string   `arg:"" help:"Trials or a log from after."`
	Threshold string   `placeholder:"PERCENT" default:"5%" help:"Growth of a cost that still passes. Default: 5%."`
	Metric    []string `placeholder:"NAME" help:"Figures to compare, such as wall (the default), cpu or pause."`
	Format    string   `placeholder:"NAME" help:"Print markdown instead of the table."`
	Out       string   `placeholder:"DIR" help:"Write the comparison into this folder as a web page."`
	windowFlags
}

func (*compareCommand) Help() string {
	return `Exits with status 1 if a cost grew significantly and by more than the threshold,
a configuration began to fail, or a checksum changed. Exits with status 3 if it could not
conclude: there are too few trials, or configurations are missing from the new side.

Examples:

  heaplab compare before.log after.log --from 2m --out compared
  heaplab compare runs/before runs/after --threshold 10% --metric wall,pause`
}

func (c *compareCommand) markdown() bool { return strings.EqualFold(c.Format, "markdown") }

func (c *compareCommand) run(e *env) error {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(c.Threshold, "%")), 64)
	if err != nil {
		return badInput(fmt.Errorf("--threshold %q is not a percentage, such as 5%%", c.Threshold))
	}
	if c.Format != "" && !c.markdown() {
		return badInput(suggest.Unknown("format", c.Format, []string{"markdown"}))
	}
	if isLog(c.Old) && isLog(c.New) {
		return compareLogs(e, c.Old, c.New, c.windowFlags, c.markdown(), c.Out)
	}
	if !reflect.ValueOf(c.windowFlags).IsZero() {
		return badInput(errors.New("--from, --to and --only choose a part of a GC log: give two logs, or leave them " +
			"out"))
	}
	if err := e.checkOut(c.Out); err != nil {
		return err
	}
	before, _, oldErr := e.readTrials(c.Old)
	after, _, newErr := e.readTrials(c.New)
	if err := cmp.Or(oldErr, newErr); err != nil {
		if isLog(c.Old) || isLog(c.New) {
			return fmt.Errorf("give two GC logs, or two sets of trials: %w", err)
		}
		return err
	}
	comparison, err := report.Compare(before, after, report.CompareOptions{Threshold: percent / 100, Metrics: c.Metric})
	if err != nil {
		return badInput(err)
	}
	err = e.respond(response{page: comparison.Page, object: comparison, markdown: c.markdown(), dir: c.Out})
	if err == nil && comparison.Regressed {
		return errors.New("the new trials are a regression")
	}
	if err == nil && comparison.Inconclusive != "" {
		return inconclusive(comparison.Inconclusive)
	}
	return err
}
