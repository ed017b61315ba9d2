package cli

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// isLog reports whether a path is a file that does not hold trials, and so may be a GC log.
func isLog(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	head = bytes.ReplaceAll(head, []byte{0}, nil) // UTF-16
	isTrials := bytes.Contains(head, []byte(`"schema"`)) && bytes.Contains(head, []byte(`"status"`))
	return !isTrials && len(bytes.TrimSpace(head)) > 0 && !strings.HasSuffix(path, results.TrialsFile)
}

// logComparison is what compare prints for two logs.
type logComparison struct {
	Before *hotspot.Log `json:"before"`
	After  *hotspot.Log `json:"after"`
}

// compareLogs sets two logs side by side. It never fails for a regression: one run a side proves none.
func compareLogs(e *env, before, after string, window windowFlags, markdown bool, out string) (err error) {
	var c logComparison
	c.Before, err = window.readLog(e, []string{before})
	if err != nil {
		return err
	}
	c.After, err = window.readLog(e, []string{after})
	if err != nil {
		return err
	}
	if err := makeOut(out); err != nil {
		return err
	}
	return e.respond(response{page: c.page(), object: c, markdown: markdown, dir: out})
}

func (c logComparison) page() page.Page {
	var warnings page.Warnings
	for _, log := range []*hotspot.Log{c.Before, c.After} {
		for _, warning := range log.Warnings {
			warnings = append(warnings, log.Files[0]+": "+warning)
		}
	}
	if (c.Before.Safepoint == nil) != (c.After.Safepoint == nil) {
		warnings = append(warnings, "only one log has safepoint lines, so its stopped time includes more: go "+
			"by pause time")
	}
	sides := page.Facts{{Name: "Before", Value: c.Before.String()}, {Name: "After", Value: c.After.String()}}
	return page.Page{Title: "Two GC logs", Sections: []page.Section{
		{Blocks: []page.Block{page.Verdict{Text: c.verdict()}, c.findings(), warnings}},
		{Blocks: []page.Block{sides, c.table()}},
		{Title: "Plots", Blocks: c.charts()},
	}}
}

// logFigure is a row of the comparison. Its value is NaN where the log does not give it.
type logFigure struct {
	name  string
	unit  page.Unit
	value func(*hotspot.Log) float64
}

func known[T int64 | float64](figure *T) float64 {
	if figure == nil {
		return math.NaN()
	}
	return float64(*figure)
}

func positive(n int64) float64 {
	if n <= 0 {
		return math.NaN()
	}
	return float64(n)
}

func loggedSeconds(l *hotspot.Log) float64 { return positive(l.SpanNs) / 1e9 }

// loggedGiB is unknown where the log gives only a lower bound.
func loggedGiB(l *hotspot.Log) float64 {
	if l.AllocatedAtLeast {
		return math.NaN()
	}
	return positive(l.AllocatedBytes) / units.GiB
}

func stoppedNs(l *hotspot.Log) float64     { return float64(l.StoppedNs) }
func youngPauses(l *hotspot.Log) float64   { return float64(l.YoungPauses) }
func promotedBytes(l *hotspot.Log) float64 { return known(l.GC.PromotedBytes) }

func per(figure, divisor func(*hotspot.Log) float64) func(*hotspot.Log) float64 {
	return func(l *hotspot.Log) float64 { return figure(l) / divisor(l) }
}

var logFigures = []logFigure{
	{"Span", page.Nanoseconds, func(l *hotspot.Log) float64 { return positive(l.SpanNs) }},
	{"Allocated", page.Bytes, func(l *hotspot.Log) float64 { return positive(l.AllocatedBytes) }},
	{"Young pauses", page.Count, youngPauses},
	{"Full pauses", page.Count, func(l *hotspot.Log) float64 { return float64(l.FullPauses) }},
	{"Other pauses", page.Count, func(l *hotspot.Log) float64 { return float64(l.OtherPauses) }},
	{"Concurrent cycles", page.Count, func(l *hotspot.Log) float64 { return known(l.GC.Old) }},
	{"Pause time", page.Nanoseconds, func(l *hotspot.Log) float64 { return float64(l.GC.PauseTotalNs) }},
	{"All stopped time", page.Nanoseconds, stoppedNs},
	{"Median pause", page.Nanoseconds, func(l *hotspot.Log) float64 { return known(l.GC.PauseP50Ns) }},
	{"p99 pause", page.Nanoseconds, func(l *hotspot.Log) float64 { return known(l.GC.PauseP99Ns) }},
	{"Longest pause", page.Nanoseconds, func(l *hotspot.Log) float64 { return known(l.GC.PauseMaxNs) }},
	{"Live set, at most", page.Bytes, func(l *hotspot.Log) float64 { return positive(l.LiveBytes) }},
	{"A second: stopped", page.Nanoseconds, per(stoppedNs, loggedSeconds)},
	{"A second: young pauses", page.Count, per(youngPauses, loggedSeconds)},
	{"A second: allocated", page.Bytes, func(l *hotspot.Log) float64 { return known(l.AllocationRate) }},
	{"A second: promoted", page.Bytes, func(l *hotspot.Log) float64 { return known(l.PromotionRate) }},
	{"A GiB allocated: stopped", page.Nanoseconds, per(stoppedNs, loggedGiB)},
	{"A GiB allocated: young pauses", page.Count, per(youngPauses, loggedGiB)},
	{"A GiB allocated: promoted", page.Bytes, per(promotedBytes, loggedGiB)},
}

func (c logComparison) table() page.Table {
	table := page.Table{
		Columns: []string{"Figure", "Before", "After", "Change"},
		Note:    "Where the load differed, go by the GiB allocated, which stands for the work done.",
	}
	for _, figure := range logFigures {
		before, after := figure.value(c.Before), figure.value(c.After)
		if !(before > 0 || after > 0) {
			continue
		}
		row := []page.Cell{page.Word(figure.name), {}, {}, {}}
		for i, value := range []float64{before, after} {
			if !math.IsNaN(value) {
				row[1+i] = figure.unit.Cell(value)
			}
		}
		if before > 0 && after >= 0 {
			row[3] = page.Cell{Text: fmt.Sprintf("%+.0f%%", 100*(after/before-1)), Value: after / before, Numeric: true}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (c logComparison) verdict() string {
	var changes []string
	change := func(figure func(*hotspot.Log) float64, unit string) {
		if before, after := figure(c.Before), figure(c.After); !math.IsNaN(before + after) {
			format := page.Nanoseconds.Format
			changes = append(changes, fmt.Sprintf("from %s to %s %s", format(before), format(after), unit))
		}
	}
	change(per(stoppedNs, loggedGiB), "a GiB allocated")
	change(per(stoppedNs, loggedSeconds), "a second")
	if len(changes) == 0 {
		change(stoppedNs, "in all")
	}
	text := "Stopped time went " + strings.Join(changes, ", and ") + "."
	if before, after := c.Before.GC.PauseMaxNs, c.After.GC.PauseMaxNs; before != nil && after != nil {
		text += fmt.Sprintf(" The longest pause went from %s to %s.", logTime(*before), logTime(*after))
	}
	return text + " This is one run a side, so it cannot show whether a difference is more than chance."
}

func (c logComparison) findings() (facts page.Facts) {
	list := func(name string, of, other *hotspot.Log, shared bool) {
		var names []string
		for _, f := range of.Findings {
			if shared == slices.ContainsFunc(other.Findings, func(o hotspot.Finding) bool { return o.Name == f.Name }) {
				names = append(names, f.Name)
			}
		}
		if len(names) > 0 {
			facts = append(facts, page.Fact{Name: name, Value: strings.Join(names, "; ")})
		}
	}
	list("Findings gone", c.Before, c.After, false)
	list("Findings that stay", c.Before, c.After, true)
	list("Findings that are new", c.After, c.Before, false)
	return facts
}

func (c logComparison) charts() []page.Block {
	overlay := func(name, title, howToRead string, x, y page.Axis, draw func(*hotspot.Log) page.Series) page.Chart {
		before, after := draw(c.Before), draw(c.After)
		before.Name, after.Name = "before", "after"
		panel := page.XY{X: x, Y: y, Series: []page.Series{before, after}}
		return page.Chart{Name: name, Title: title, HowToRead: howToRead, Panels: []page.Panel{panel}}
	}
	pause := page.Axis{Label: "Pause", Unit: page.Nanoseconds, Log: true}
	percentiles := page.Axis{Label: "Percentile", Log: true}
	for i, label := range []string{"0", "90", "99", "99.9", "99.99"} {
		percentiles.Ticks = append(percentiles.Ticks, page.Tick{At: math.Pow10(i), Label: label})
	}
	return []page.Block{
		overlay("pause-time", "Pause time against allocation", "The flatter line pauses less for the same work.",
			page.Axis{Label: "Allocated", Unit: page.Bytes},
			page.Axis{Label: "Pause time so far", Unit: page.Nanoseconds},
			pauseTimeByAllocation),
		overlay("pauses", "Pauses", "Each point is a pause.", logClock, pause, pausesByTime),
		overlay("pause-percentiles", "Pause percentiles", "The right end is the longest pause.",
			percentiles, pause, pausesByPercentile),
		overlay("heap", "Heap in use", "Each drop is a collection.", logClock,
			page.Axis{Label: "Heap in use", Unit: page.Bytes},
			func(l *hotspot.Log) page.Series { return sawtooth("", l.Use) }),
	}
}

// pauseTimeByAllocation is empty for a collector whose pauses do not give the heap's use.
func pauseTimeByAllocation(log *hotspot.Log) page.Series {
	series := page.Series{Mark: page.Line}
	if len(log.Use) > len(log.Trial.Collections) || log.GC.Young == nil {
		return series
	}
	var sum page.Point
	series.Points = append(series.Points, sum)
	for _, c := range log.Trial.Collections {
		sum.X += float64(c.AllocatedBytes)
		sum.Y += float64(c.DurationNs)
		series.Points = append(series.Points, sum)
	}
	return series
}

func pausesByTime(log *hotspot.Log) page.Series {
	series := page.Series{Mark: page.Points}
	for _, p := range log.Trial.Pauses {
		series.Points = append(series.Points, page.Point{X: float64(p.StartNs), Y: float64(p.DurationNs)})
	}
	return series
}

// pausesByPercentile puts the percentile p at 1 ÷ (1 − p), as far as there are pauses to show it.
func pausesByPercentile(log *hotspot.Log) page.Series {
	var lengths []int64
	for _, p := range log.Trial.Pauses {
		lengths = append(lengths, p.DurationNs)
	}
	slices.Sort(lengths)
	series := page.Series{Mark: page.Line}
	for x := 1.0; x < float64(len(lengths)); x *= 1.1 {
		series.Points = append(series.Points, page.Point{X: x, Y: float64(sample.Percentile(lengths, 100-100/x))})
	}
	if n := len(lengths); n > 0 {
		series.Points = append(series.Points, page.Point{X: float64(n), Y: float64(lengths[n-1])})
	}
	return series
}
