package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
)

// windowFlags choose a part of a GC log.
type windowFlags struct {
	From time.Duration `placeholder:"DURATION" help:"Leave out the log's pauses before this uptime, such as 90s."`
	To   time.Duration `placeholder:"DURATION" help:"Leave out the log's pauses after this uptime."`
}

func (f *windowFlags) readLog(e *env, paths []string) (*hotspot.Log, error) {
	if f.From < 0 || f.To < 0 || f.To != 0 && f.To <= f.From {
		return nil, badInput(errors.New("--from and --to make no window: give uptimes, with --from before --to"))
	}
	type outcome struct {
		log *hotspot.Log
		err error
	}
	// A read of standard input cannot be cancelled, so Ctrl-C leaves it behind.
	done := make(chan outcome, 1)
	go func() {
		log, err := hotspot.ReadLog(paths, os.Stdin, hotspot.LogOptions{From: f.From, To: f.To})
		done <- outcome{log, err}
	}()
	select {
	case read := <-done:
		return read.log, badInput(read.err)
	case <-e.ctx.Done():
		return nil, e.ctx.Err()
	}
}

type logCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"The files of one log, in any order, plain or gzipped. With none, or -, standard input."`
	Out   string   `placeholder:"DIR" help:"Write a report with plots into this folder."`
	windowFlags
}

func (*logCommand) Help() string {
	return `Reads the unified format of JDK 9 and later, and the older one of JDK 6 to 8.

Examples:

  heaplab log gc.log --out gc-report
  heaplab log gc.log.* --from 5m --json
  kubectl logs shop-1 | heaplab log`
}

func (c *logCommand) run(e *env) error {
	if len(c.Files) == 0 {
		if isTerminal(os.Stdin) {
			return badInput(errors.New("no log to read: name a file, or pipe one in"))
		}
		c.Files = []string{"-"}
	}
	log, err := c.readLog(e, c.Files)
	if err != nil {
		return err
	}
	if c.Out != "" {
		if err := os.MkdirAll(c.Out, 0o777); err != nil {
			return badInput(fmt.Errorf("--out: %w", err))
		}
	}
	sections := logSections(log)
	if e.json {
		err = e.printJSON(log)
	} else {
		err = page.Page{Title: "GC log", Sections: sections}.WriteText(e.stdout)
	}
	if err != nil || c.Out == "" {
		return err
	}
	return e.writeReport(c.Out, []results.Trial{log.Trial}, report.Options{Title: "GC log", Sections: sections})
}
