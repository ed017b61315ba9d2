package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report"
)

// lineWidth is what tables and help must fit.
const lineWidth = 100

// response is what a command has to say, in each form that a user can ask for.
type response struct {
	page page.Page
	// object is what --json prints.
	object   any
	markdown bool
	// dir, if set, gets a report: of the trials if there are any, or else of the page.
	dir     string
	trials  []results.Trial
	options report.Options
}

// respond is how every command gives its answer.
func (e *env) respond(a response) error {
	err := e.checkOut(a.dir)
	switch {
	case err != nil:
	case e.json:
		err = e.printJSON(a.object)
	case a.markdown:
		err = report.PrintPage(e.stdout, a.page, report.Markdown)
	default:
		err = report.PrintPage(e.stdout, a.page, report.Text)
	}
	if err != nil || a.dir == "" {
		return err
	}
	if a.trials != nil {
		return e.writeReport(a.dir, a.trials, a.options)
	}
	a.options.Files = e.pages()
	return e.draw(a.dir, "", func() error { return report.WritePage(a.dir, a.page, a.options) })
}

// files is what a command writes any file with.
func (e *env) files(kind output.Kind) output.Writer {
	return output.Writer{Kind: kind, Force: e.force, Warn: e.warn}
}

// pageKinds keeps commands from replacing each other's pages. The rest write reports of trials.
var pageKinds = map[string]output.Kind{
	"compare": output.Comparison, "log": output.Diagnosis, "predict": output.Prediction, "tune": output.Tuning,
}

func (e *env) pages() output.Writer { return e.files(cmp.Or(pageKinds[e.command], output.Report)) }

// checkOut makes the folder of --out, if that is given, and says why this command's page cannot go
// there. Call it before the work.
func (e *env) checkOut(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return badInput(err)
	}
	return badInput(e.pages().Check(reportPath(dir)))
}

func (e *env) writeReport(dir string, trials []results.Trial, opts report.Options) error {
	opts.Files = e.pages()
	failed, all, remark := 0, 0, ""
	for _, t := range trials {
		if t.Plan != nil && t.Plan.Reference {
			continue
		}
		all++
		if t.Status != results.OK {
			failed++
		}
	}
	if failed > 0 {
		remark = fmt.Sprintf(" (%d of %d trials failed)", failed, all)
	}
	return e.draw(dir, remark, func() error { return report.Write(dir, trials, opts) })
}

// draw writes a report, and ends with a line that says where.
func (e *env) draw(dir, remark string, write func() error) error {
	if err := e.interruptible(write); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	e.notef("\nReport: %s%s", reportPath(dir), remark)
	return nil
}

func reportPath(dir string) string { return filepath.Join(dir, report.PageFile) }

// interruptible runs work that cannot be cancelled. Ctrl-C and SIGTERM leave it behind, to end with
// the process.
func (e *env) interruptible(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-e.ctx.Done():
		return e.ctx.Err()
	}
}

// printJSON prints the command's one object, on one line.
func (e *env) printJSON(object any) error {
	encoder := json.NewEncoder(e.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// printf prints results.
func (e *env) printf(format string, args ...any) { fmt.Fprintf(e.stdout, format, args...) }

// notef prints a line that is not a result.
func (e *env) notef(format string, args ...any) { fmt.Fprintf(e.stderr, format+"\n", args...) }

// warn prints warnings, a line each.
func (e *env) warn(warnings ...string) {
	for _, warning := range warnings {
		e.notef("warning: %s", warning)
	}
}

// isTerminal reports whether progress and colour may be written to w.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
