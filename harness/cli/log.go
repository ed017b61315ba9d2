package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// windowFlags choose a part of a GC log.
type windowFlags struct {
	From string `placeholder:"WHEN" help:"Leave out pauses before this uptime or date, as 90s or 2025-03-04T13:15."`
	To   string `placeholder:"WHEN" help:"Leave out the log's pauses after this uptime or date."`
	Only string `placeholder:"WORD" help:"Read only the log's lines with this word, to choose one of several JVMs."`
}

func (f *windowFlags) options() hotspot.LogOptions {
	return hotspot.LogOptions{From: f.From, To: f.To, Only: f.Only}
}

func (f *windowFlags) readLog(e *env, paths []string) (*hotspot.Log, error) {
	return e.readLog(paths, f.options())
}

func (e *env) readLog(paths []string, opts hotspot.LogOptions) (*hotspot.Log, error) {
	logs := make(chan *hotspot.Log, 1)
	err := e.interruptible(func() error {
		log, err := hotspot.ReadLog(paths, os.Stdin, opts)
		logs <- log
		return badInput(err)
	})
	if err != nil {
		return nil, err
	}
	return <-logs, nil
}

type logCommand struct {
	Files  []string `arg:"" optional:"" name:"file" help:"The files of one log or recording; standard input if none."`
	Out    string   `placeholder:"DIR" help:"Write a report with plots into this folder."`
	Format string   `placeholder:"NAME" help:"Print csv, with a row for each pause, or markdown."`
	windowFlags
}

func (*logCommand) Help() string {
	return `Reads the logs of JDK 6 and later and flight recordings, packed or as a log shipper's CSV or JSON.

Examples:

  heaplab log gc.log --out gc-report
  heaplab log gc.log.* --from "2025-03-04 13:00" --json
  heaplab log app.jfr --format csv > pauses.csv
  kubectl logs shop-1 | heaplab log`
}

func (c *logCommand) run(e *env) error {
	format := strings.ToLower(c.Format)
	switch {
	case format != "" && format != "csv" && format != "markdown":
		return badInput(suggest.Unknown("format", c.Format, []string{"csv", "markdown"}))
	case format != "" && e.json:
		return badInput(errors.New("--json and --format each choose what is printed: give one"))
	case len(c.Files) == 0 && isTerminal(os.Stdin):
		return badInput(errors.New("no log to read: name a file, or pipe one in"))
	case len(c.Files) == 0:
		c.Files = []string{"-"}
	}
	if err := e.checkOut(c.Out); err != nil {
		return err
	}
	opts := c.options()
	rows := pauseRows{Writer: csv.NewWriter(e.stdout)}
	if format == "csv" {
		opts.Each = rows.write
	}
	log, err := e.readLog(c.Files, opts)
	if err != nil {
		return err
	}
	p := jvmtext.LogPage(&log.Log)
	trials := []results.Trial{log.Trial}
	options := report.Options{Title: p.Title, Sections: p.Sections, Epoch: jvmtext.Epoch(&log.Log)}
	if format != "csv" {
		return e.respond(response{
			page: p, object: log, markdown: format == "markdown", dir: c.Out, trials: trials, options: options,
		})
	}
	e.warn(log.Warnings...)
	if err := rows.finish(); err != nil || c.Out == "" {
		return err
	}
	return e.writeReport(c.Out, trials, options)
}

// pauseRows writes each pause as it is read, since a log may hold more than is kept.
type pauseRows struct {
	*csv.Writer
	started bool
}

func (r *pauseRows) start() {
	if !r.started {
		r.started = true
		r.Write([]string{
			"start_s", "date", "kind", "name", "cause", "failure", "pause_ms", "heap_before_bytes", "heap_after_bytes",
			"heap_capacity_bytes", "allocated_bytes", "promoted_bytes", "user_ms", "system_ms",
		})
	}
}

func (r *pauseRows) write(c results.Collection, date time.Time) {
	r.start()
	decimal := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	// A spreadsheet would run a cell that starts like a formula.
	text := func(s string) string {
		if s != "" && strings.ContainsRune("=+-@", rune(s[0])) {
			return "'" + s
		}
		return s
	}
	var stamp, before, after, capacity, allocated, promoted, user, system string
	if !date.IsZero() {
		stamp = date.Format("2006-01-02T15:04:05.000Z07:00")
	}
	if c.After.CapacityBytes > 0 {
		before, after = fmt.Sprint(c.Before.UsedBytes), fmt.Sprint(c.After.UsedBytes)
		capacity, allocated = fmt.Sprint(c.After.CapacityBytes), fmt.Sprint(c.AllocatedBytes)
	}
	if c.Tenuring != nil {
		promoted = fmt.Sprint(c.Tenuring.PromotedBytes)
	}
	if c.UserNs != nil {
		user, system = decimal(float64(*c.UserNs)/1e6), decimal(float64(*c.SystemNs)/1e6)
	}
	r.Write([]string{
		decimal(float64(c.StartNs) / 1e9), stamp, string(c.Kind), text(c.Name), text(c.Cause), string(c.Failure),
		decimal(float64(c.DurationNs) / 1e6), before, after, capacity, allocated, promoted, user, system,
	})
}

// finish returns the error of any earlier write too.
func (r *pauseRows) finish() error {
	r.start()
	r.Flush()
	return r.Error()
}
