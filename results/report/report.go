// Package report turns trial records into tables, plots, a self-contained HTML page, exports and
// comparisons. It needs nothing but the records.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
	"github.com/heaplab/heaplab/results/report/internal/prose"
)

// Options adjusts a report. The zero value is fine.
type Options struct {
	// Title replaces the one made from the records.
	Title string
	// Warnings are shown with those that the records give rise to.
	Warnings []string
	// Metric names the figure that leads, as results.FindMetric does. By default the suite chooses.
	Metric string
	// PDF writes each plot as PDF too.
	PDF bool
	// Sources are the paths that the trials were read from. Each plot then shows the command that draws it.
	Sources []string
	// Sections are for heaplab's own commands. They come before the plots.
	Sections []page.Section
	// Epoch, if set, is when the one trial began. Its plots then give dates.
	Epoch time.Time
	// Files is for them too. By default only an unchanged report of trials is replaced.
	Files output.Writer
}

// Format is a way to print a page.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
)

// PrintPage prints a page of one of heaplab's own commands, without its charts.
func PrintPage(w io.Writer, p page.Page, format Format) error {
	_, err := io.WriteString(w, prose.Printer{Markdown: format == Markdown}.Page(p))
	return err
}

// CheckMetric says why a name will not do as Options.Metric, or returns nil.
func CheckMetric(name string) error {
	_, err := judged(cmp.Or(name, "wall"))
	return err
}

// study is trials, arranged, with the options of their report.
type study struct {
	*analysis.Set
	Options
	// chosen is the metric that Options names, or nil.
	chosen *analysis.Metric
}

func newStudy(trials []results.Trial, opts Options) (study, error) {
	if len(trials) == 0 {
		return study{}, errors.New("there are no trials to report on")
	}
	s := study{Set: analysis.New(trials), Options: opts}
	if opts.Metric == "" {
		return s, nil
	}
	m, err := judged(opts.Metric)
	if err != nil {
		return s, err
	}
	if slices.ContainsFunc(s.Cases, func(c *analysis.Case) bool { return c.Has(m) }) {
		s.chosen = m
	} else {
		s.Options.Warnings = append(slices.Clip(opts.Warnings),
			fmt.Sprintf("No case can be judged by %s, so the usual figures lead.", m.Label))
	}
	return s, nil
}

// Write writes report.html into dir, and each of its plots into dir/plots as SVG and PNG. It
// carries dir/replay.html inside it, if heaplab wrote one.
func Write(dir string, trials []results.Trial, opts Options) error {
	s, err := newStudy(trials, opts)
	if err != nil {
		return err
	}
	var replay []byte
	if path := filepath.Join(dir, ReplayFile); (output.Writer{Kind: output.Replay}).Check(path) == nil {
		replay, _ = os.ReadFile(path) // there may be none
	}
	return WritePage(dir, s.fullPage(replay), opts)
}

// Table prints the short answer for a terminal: findings, the ranking, failures and warnings. Its
// last line counts the trials that failed.
func Table(w io.Writer, trials []results.Trial) error { return Print(w, "text", trials, Options{}) }

// Summary prints one trial for a terminal.
func Summary(w io.Writer, trial results.Trial) error {
	s := study{Set: analysis.New([]results.Trial{trial})}
	return PrintPage(w, s.page(s.loneSummary()), Text)
}

// Corrupt returns the collectors whose checksum is wrong, or in doubt because others differ from it.
func Corrupt(trials []results.Trial) []string { return analysis.New(trials).Corrupt }

// Unheeded returns the settings of a trial that did not run as they were given. Each has the value
// that was used instead, or "" if it had no effect at all.
func Unheeded(t *results.Trial) map[string]string { return analysis.Unheeded(t) }
