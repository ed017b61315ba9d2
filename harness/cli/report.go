package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
)

type reportCommand struct {
	Paths  []string `arg:"" name:"path" help:"Files of trials, or folders to search for trials.jsonl."`
	Out    string   `placeholder:"DIR" help:"Folder for the report. By default that of a single PATH, or a new one under results/runs."`
	Format string   `placeholder:"NAME" help:"Print bench (for benchstat), csv or markdown instead of the table. The report is then written only with --out or --pdf."`
	Title  string   `placeholder:"TEXT" help:"Title of the report."`
	Metric string   `placeholder:"NAME" help:"The figure that leads, such as wall, cpu, pause or mark-cons."`
	PDF    bool     `help:"Write each plot as PDF too."`
}

func (*reportCommand) Help() string {
	return `Shards are merged and duplicates dropped. Times from different processors are never pooled.

Examples:

  heaplab report runs/mine --pdf
  heaplab report shard-1 shard-2 --out merged
  heaplab report runs/mine --format csv > mine.csv`
}

func (c *reportCommand) run(e *env) error {
	if e.json && c.Format != "" && !strings.EqualFold(c.Format, "json") {
		return badInput(errors.New("--json and --format each choose what is printed: give one"))
	}
	if err := report.CheckMetric(c.Metric); err != nil {
		return badInput(err)
	}
	trials, warnings, err := e.readTrials(c.Paths...)
	if err != nil {
		return err
	}
	opts := report.Options{Title: c.Title, Warnings: warnings, PDF: c.PDF, Metric: c.Metric, Sources: c.Paths}
	if c.Format != "" {
		var export bytes.Buffer
		if err := report.Print(&export, c.Format, trials, opts); err != nil {
			return badInput(err)
		}
		if _, err := export.WriteTo(e.stdout); err != nil || c.Out == "" && !c.PDF {
			return err
		}
	}
	dir, err := c.folder()
	if err != nil {
		return badInput(err)
	}
	if err := e.checkOut(dir); err != nil {
		return err
	}
	if c.Format != "" {
		return e.writeReport(dir, trials, opts)
	}
	return e.publish(dir, trials, opts, map[string]any{})
}

func (c *reportCommand) folder() (string, error) {
	if c.Out != "" {
		return c.Out, nil
	}
	if len(c.Paths) == 1 {
		if info, err := os.Stat(c.Paths[0]); err == nil && info.IsDir() {
			return c.Paths[0], nil
		}
		if filepath.Base(c.Paths[0]) == results.TrialsFile {
			return filepath.Dir(c.Paths[0]), nil
		}
	}
	return runner.NewDir("report")
}

// readTrials reads stored trials, and prints the warnings that it also returns.
func (e *env) readTrials(paths ...string) ([]results.Trial, []string, error) {
	// Trials stay in memory, so Go's usual room for garbage would nearly double the peak.
	debug.SetGCPercent(30)
	defer func() {
		// A small store leaves room to spare, and drawing its report makes much garbage.
		const roomMiB = 150
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		debug.SetGCPercent(min(max(30, int(100*roomMiB/(1+memory.HeapAlloc>>20))), 400))
	}()
	var trials []results.Trial
	var warnings []string
	err := e.interruptible(func() (err error) {
		trials, warnings, err = results.Read(paths...)
		return err
	})
	if e.ctx.Err() != nil {
		return nil, nil, e.ctx.Err() // the reader may still be running
	}
	e.warn(warnings...)
	return trials, warnings, badInput(err)
}

// publish prints the short answer of some trials and writes their report. With --json, it prints
// the report's figures instead, with the keys of extra.
func (e *env) publish(dir string, trials []results.Trial, opts report.Options, extra map[string]any) error {
	printed := report.Options{Title: opts.Title, Metric: opts.Metric} // the warnings were printed as they were read
	if !e.json {
		if err := report.Print(e.stdout, "text", trials, printed); err != nil {
			return err
		}
		return e.writeReport(dir, trials, opts)
	}
	if err := e.writeReport(dir, trials, opts); err != nil {
		return err
	}
	var export bytes.Buffer
	var figures map[string]json.RawMessage
	if err := report.Print(&export, "json", trials, printed); err != nil {
		return err
	}
	if err := json.Unmarshal(export.Bytes(), &figures); err != nil {
		return err
	}
	for key, value := range figures {
		extra[key] = value
	}
	extra["out"], extra["report"] = dir, reportPath(dir)
	return e.printJSON(extra)
}
