package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/report"
)

type plotCommand struct {
	Paths    []string `arg:"" name:"path" help:"Files of trials, or folders to search for trials.jsonl."`
	Y        []string `name:"y" required:"" placeholder:"METRIC" help:"What to draw, such as wall, gc, mutator, overhead or mmu."`
	X        string   `name:"x" placeholder:"NAME" help:"A setting, a parameter, threads, collector, workload, heap-multiple or a metric. By default what the trials vary most."`
	By       []string `placeholder:"NAME" help:"What makes the lines. Default: collector."`
	Panels   []string `placeholder:"NAME" help:"What makes panels besides the workload; or mean, for the mean alone."`
	Where    []string `placeholder:"NAME=VALUE,..." sep:"none" help:"Keep these trials. Repeatable."`
	Relative string   `placeholder:"BASELINE" help:"Divide, within each workload, by the best, a collector, an engine or each line's first point: best, g1, hotspot, first."`
	Mean     bool     `help:"Add the geometric mean over workloads."`
	Stack    bool     `help:"Stack several metrics in one bar."`
	Scale    string   `placeholder:"NAME" help:"Of the y axis: log or linear. By default it follows the values."`
	Out      string   `placeholder:"FILE" help:"The figure: SVG, PDF or PNG, by its name."`
	Width    length   `placeholder:"LENGTH" default:"7in" help:"Printed width, in in, cm, mm or pt. Default: 7in."`
	Height   length   `placeholder:"LENGTH" help:"Printed height. By default what the panels need."`
}

func (*plotCommand) Help() string {
	return `Configurations are never pooled: whatever else the trials vary makes further lines or panels.
The caption is printed, not drawn. --json prints the numbers.

Examples:

  heaplab plot runs/heaps --y wall --x heap-multiple --relative best --mean \
      --width 3.3in --out time.pdf
  heaplab plot runs/tlab --y waste --x tlab-size --where workload=cache --out waste.svg`
}

// length is in points.
type length float64

var (
	lengthText = regexp.MustCompile(`^([0-9.]+) *(in|cm|mm|pt)$`)
	points     = map[string]float64{"in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pt": 1}
)

func (l *length) UnmarshalText(text []byte) error {
	const longest = 40 * 72
	if parts := lengthText.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text)))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		*l = length(number * points[parts[2]])
	}
	if *l <= 0 || *l > longest {
		return fmt.Errorf("%q is not a length of up to 40in: give a number with in, cm, mm or pt, such as 3.3in", text)
	}
	return nil
}

func (c *plotCommand) run(e *env) error {
	if c.Out == "" && !e.json {
		return badInput(errors.New("name the figure's file with --out, or ask for its numbers with --json"))
	}
	files := e.files(output.Plot)
	if err := files.Check(c.Out); err != nil {
		return badInput(err)
	}
	trials, _, err := e.readTrials(c.Paths...)
	if err != nil {
		return err
	}
	figure, err := report.Draw(trials, report.Plot{Y: c.Y, X: c.X, By: c.By, Panels: c.Panels, Where: c.Where,
		Relative: c.Relative, Mean: c.Mean, Stack: c.Stack, Scale: c.Scale})
	if err != nil {
		return badInput(err)
	}
	e.warn(figure.Warnings...)
	if c.Out != "" {
		file, err := figure.File(c.Out, float64(c.Width), float64(c.Height))
		if err != nil {
			return badInput(err)
		}
		if err := files.Write(c.Out, file); err != nil {
			return err
		}
		defer e.notef("Figure: %s", c.Out)
	}
	caption := page.Page{Sections: []page.Section{{Blocks: []page.Block{page.Text(figure.Caption)}}}}
	return e.respond(response{page: caption, object: figure})
}
