package tuning

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// Experiments is what the runs of a user's program add to the result of a tuning.
type Experiments struct {
	// Runs counts them all, and Tried describes those before confirmation.
	Runs  int   `json:"runs,omitempty"`
	Tried []Run `json:"tried,omitempty"`
	// Stored counts the runs or trials that an interrupted tuning had made.
	Stored int `json:"stored,omitempty"`
	// Collectors has the best flags under each, if there were several.
	Collectors []Run `json:"collectors,omitempty"`
	*Container
}

// Run is one run of the program, or the medians of several under the same flags.
type Run struct {
	Changes   string         `json:"changes"`
	Collector string         `json:"collector,omitempty"`
	Status    results.Status `json:"status"`
	Error     string         `json:"error,omitempty"`
	// Runs is given for medians.
	Runs         int   `json:"runs,omitempty"`
	HeapBytes    int64 `json:"heap_max_bytes,omitempty"`
	WallNs       int64 `json:"wall_ns,omitempty"`
	CPUNs        int64 `json:"cpu_ns,omitempty"`
	PeakRSSBytes int64 `json:"peak_rss_bytes,omitempty"`
	PauseNs      int64 `json:"pause_total_ns,omitempty"`
	PauseP99Ns   int64 `json:"pause_p99_ns,omitempty"`
	StalledNs    int64 `json:"stalled_ns,omitempty"`
	Collections  int64 `json:"pauses,omitempty"`
	// Log is the path of a GC log under these flags, within the tuning's folder.
	Log string `json:"log,omitempty"`
	// Note says why these flags were not advised, or that they are the start or the advice.
	Note string `json:"note,omitempty"`
}

// Container is the memory limit to set, and what it is made of.
type Container struct {
	Bytes int64 `json:"container_bytes"`
	// PeakBytes is the largest resident size of any run under the flags. UnusedBytes is the part of the
	// heap that no run filled, and a longer one may.
	PeakBytes   int64 `json:"container_peak_bytes"`
	UnusedBytes int64 `json:"container_unused_heap_bytes"`
	MarginBytes int64 `json:"container_margin_bytes"`
}

func (c Container) String() string {
	return fmt.Sprintf("Set the container's limit to %s: the highest peak of %s, %s of heap that a longer run may "+
		"still fill, and a margin of %s.", units.Size(c.Bytes), size(c.PeakBytes), size(c.UnusedBytes), size(c.MarginBytes))
}

func size(bytes int64) string { return page.Bytes.Format(float64(bytes)) }

func duration(ns int64) string { return page.Nanoseconds.Format(float64(ns)) }

// Progress is the line that follows the nth run.
func (r Run) Progress(n int) string {
	if r.Status != results.OK {
		return fmt.Sprintf("Run %d, %s: rejected: %s", n, r.Changes, r.Error)
	}
	line := fmt.Sprintf("Run %d, %s: %s, %s in pauses", n, r.Changes, duration(r.WallNs), duration(r.PauseNs))
	if r.StalledNs > 0 {
		line += fmt.Sprintf(", %s stalled", duration(r.StalledNs))
	}
	if r.PeakRSSBytes > 0 {
		line += fmt.Sprintf(", %s of CPU, %s resident", duration(r.CPUNs), size(r.PeakRSSBytes))
	}
	return line
}

// Resuming is said as the first stored run is used.
const Resuming = "Resuming a tuning that was cut short: the runs that it finished are not made again."

// Resumed is the note on an answer that rests on stored runs.
func Resumed(stored, all int) string {
	return fmt.Sprintf("This tuning was cut short and resumed: %d of its %d runs were stored earlier.", stored, all)
}

// Capturing is said before a capture is made to search on.
const Capturing = "The program allocates little for its time, so the next run captures it, and replays suggest what to run."

// NoCapture is said if that fails.
func NoCapture(cause error) string { return fmt.Sprintf("Going on without a capture: %v", cause) }

// Confirming is said before the fresh runs.
func Confirming(candidate string) string {
	return fmt.Sprintf("Confirming %s against the start, by turns.", candidate)
}

// NothingToGain is the reason not to search at all.
func NothingToGain(gcShare float64) string {
	return fmt.Sprintf("Collection takes %s of the time, so no heap flag has anything to gain.", page.Share.Format(gcShare))
}

// NoTimeForAnother follows the ruling on a winner that broke a limit.
func NoTimeForAnother(next string, needed time.Duration) string {
	return fmt.Sprintf("The budget left no time to confirm the next best, %s. Give --budget %v or more.", next, needed)
}

// RoomyHeap explains a limit on CPU time that is not --max-slowdown over the start's.
func RoomyHeap(collector string, factor float64) string {
	return fmt.Sprintf("--max-slowdown counts from %s in a roomy heap, which changes the start's CPU time by %s.",
		collector, Percent(factor))
}

// NoneGains is the reason when the start is as good as any flags that ran.
func NoneGains(tried int) string {
	return fmt.Sprintf("No other flags gain enough, within the limits, to be worth a change (sets tried: %d).", tried)
}

// NoneWithinLimits is the reason when even the start breaks a limit.
func NoneWithinLimits(tried int) string {
	return fmt.Sprintf("No other flags keep within the limits either (sets tried: %d).", tried)
}

// TooFewTried is the reason when the budget ended the search at its beginning.
func TooFewTried(tried int, needed time.Duration) string {
	if tried == 0 {
		return fmt.Sprintf("The budget leaves no time to try other flags. Give --budget %v or more.", needed)
	}
	return fmt.Sprintf("The budget ended before any other flags had shown a gain (sets tried: %d). Give --budget %v or more.",
		tried, needed)
}

// NotDelivered is the reason when the command keeps flags from its JVM.
func NotDelivered(cause error) string {
	return fmt.Sprintf("The flags did not reach the JVM: %v. Give the command's own flags on java's command line, or "+
		"before the _JAVA_OPTIONS that it inherits.", cause)
}

// ThroughEnvironment is the note on advice that was not tried on a command line.
const ThroughEnvironment = "The runs had the changes in _JAVA_OPTIONS, which overrides the command's own flags. Make " +
	"them where the command sets its flags."

// SeveralJVMs says which JVM was measured, counting from 1.
func SeveralJVMs(worker, all int) string {
	return fmt.Sprintf("The command starts %d JVMs. Every figure and flag is that of number %d, which took the most "+
		"CPU time.", all, worker)
}

// NotConfirmed is the note on flags that fresh runs did not bear out.
const NotConfirmed = "not confirmed"

// SameCounts is the note on flags whose gain, if they showed one, was noise.
const SameCounts = "collects no less than with a flag fewer"

// FewCollections is the warning on advice under which a run hardly collects.
func FewCollections(n int64) string {
	return fmt.Sprintf("with the advice a run has only %s, too few to show what a longer one would cost: "+
		"if the real work is longer, tune with more of it", page.Plural(n, "collection"))
}

// WhyByRuns is the reason for a change that has no mechanism to tell.
const WhyByRuns = "The program did better with it."

// Search is the runs of a program, by their flags.
type Search struct {
	Points []Run
	// Start and Best are among the points. Best is nil if nothing beat the start.
	Start   Run
	Best    *Run
	Advised bool
	// Footprint is set if the goal was the least memory.
	Footprint bool
}

// Sections returns what a page shows of the search.
func (s Search) Sections(collectors []Run) []page.Section {
	byCollector := runTable(collectors, "Collector", func(r Run) string { return r.Collector })
	byCollector.Note = "Each row is the best flags found under its collector. These are the search's few runs, so " +
		"small differences in time mean nothing: only the fresh trials decide."
	var flags page.Facts
	for _, r := range collectors {
		flags = append(flags, page.Fact{Name: r.Collector, Value: r.Changes})
	}
	return []page.Section{
		{Title: "Collectors", Blocks: []page.Block{byCollector, flags}},
		{Title: "The price of memory", Blocks: []page.Block{s.memoryChart()}},
		{Title: "The search", Folded: true, Blocks: []page.Block{
			runTable(s.Points, "Changes", func(r Run) string { return r.Changes })}},
	}
}

func runTable(runs []Run, title string, name func(Run) string) page.Table {
	t := page.Table{Columns: []string{title, "runs", "wall time", "CPU time", "resident", "in pauses", "p99 pause",
		"stalled", "note"}}
	for _, r := range runs {
		row := make([]page.Cell, len(t.Columns))
		row[0], row[1] = page.Word(name(r)), page.Count.Cell(float64(r.Runs))
		row[len(row)-1] = page.Word(cmp.Or(r.Error, r.Note))
		if r.Status == results.OK {
			times := func(ns int64) page.Cell { return page.Nanoseconds.Cell(float64(ns)) }
			row[2], row[5], row[6], row[7] = times(r.WallNs), times(r.PauseNs), times(r.PauseP99Ns), times(r.StalledNs)
			if r.PeakRSSBytes > 0 {
				row[3], row[4] = times(r.CPUNs), page.Bytes.Cell(float64(r.PeakRSSBytes))
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// memoryChart draws CPU time and pauses against resident size.
func (s Search) memoryChart() page.Chart {
	chart := page.Chart{Name: "memory", Title: "CPU time and pauses against memory",
		HowToRead: "Each point is one set of flags. Down and left is better."}
	mark, best := page.Points, BestName(s.Advised)
	if s.Footprint {
		mark, best = page.LineAndPoints, "knee, "+best
		chart.HowToRead = "A line runs through the heaps in which a collector took least CPU time for its memory. The " +
			"knee is the least memory that keeps within --max-slowdown: left of it, a little less costs much more collecting."
	}
	for _, y := range []struct {
		label string
		of    func(Run) int64
	}{
		{"CPU time", func(r Run) int64 { return r.CPUNs }},
		{"time in pauses and stalls", func(r Run) int64 { return r.PauseNs + r.StalledNs }},
		{"p99 pause", func(r Run) int64 { return r.PauseP99Ns }},
	} {
		at := func(r Run) page.Point { return page.Point{X: float64(r.PeakRSSBytes), Y: float64(y.of(r))} }
		panel := page.XY{X: page.Axis{Label: "peak resident size", Unit: page.Bytes, Log: true},
			Y: page.Axis{Label: y.label, Unit: page.Nanoseconds}}
		for _, line := range s.byCollector() {
			series := page.Series{Name: line[0].Collector, Mark: mark}
			for _, r := range line {
				series.Points = append(series.Points, at(r))
			}
			panel.Series = append(panel.Series, series)
		}
		panel.Series = append(panel.Series, landmark("start", at(s.Start)))
		if s.Best != nil {
			panel.Series = append(panel.Series, landmark(best, at(*s.Best)))
		}
		chart.Panels = append(chart.Panels, panel)
	}
	return chart
}

// byCollector returns the points that finished, by rising memory. For footprint it keeps those that take
// less CPU time than any smaller one.
func (s Search) byCollector() (lines [][]Run) {
	points := slices.DeleteFunc(slices.Clone(s.Points), func(r Run) bool { return r.Status != results.OK })
	slices.SortStableFunc(points, func(a, b Run) int {
		return cmp.Or(cmp.Compare(a.Collector, b.Collector), cmp.Compare(a.PeakRSSBytes, b.PeakRSSBytes))
	})
	var last Run
	for _, r := range points {
		if r.Collector != last.Collector {
			lines = append(lines, nil)
		} else if s.Footprint && r.CPUNs >= last.CPUNs {
			continue
		}
		lines[len(lines)-1], last = append(lines[len(lines)-1], r), r
	}
	return lines
}

// ProgramTitle returns the title and the subtitle of a program's tuning.
func ProgramTitle(goal string, runs int, spent time.Duration) (title, subtitle string) {
	return "Tuning an application for " + goal, fmt.Sprintf("%s in %v", page.Plural(runs, "run"), spent.Round(time.Second))
}
