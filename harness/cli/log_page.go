package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// logPage puts the verdict and the findings first, and then the figures behind them.
func logPage(log *hotspot.Log) page.Page {
	return page.Page{Title: "GC log", Subtitle: log.String(), Sections: []page.Section{
		{Blocks: []page.Block{logVerdict(log), logFindings(log), page.Warnings(log.Warnings)}},
		{Title: "Stopped time by cause", Blocks: []page.Block{logStops(log), logStopsChart(log)}},
		{Title: "Pauses", Blocks: []page.Block{logPauses(log.Trial)}},
		{Title: "Memory", Blocks: []page.Block{logMemory(log), logHeapChart(log)}},
		{Title: "Ages", Blocks: []page.Block{logAges(log.Trial)}},
		{Title: "Not checked, for lack of data", Blocks: []page.Block{logUnchecked(log)}},
		{Title: "Receipt", Blocks: []page.Block{logReceipt(log)}},
	}}
}

const logDate = "2006-01-02 15:04:05 -0700"

// logWhen names the moment of a cause's longest stop, or is "".
func logWhen(stop hotspot.Stop) string {
	switch {
	case !stop.Date.IsZero():
		return stop.Date.Format(logDate)
	case stop.UptimeNs != nil:
		return fmt.Sprintf("%.3f s", float64(*stop.UptimeNs)/1e9)
	}
	return ""
}

func logVerdict(log *hotspot.Log) page.Verdict {
	verdict := page.Verdict{Text: log.Verdict}
	if log.Healthy {
		verdict.Tone = page.Good
	} else if len(log.Findings) > 0 {
		verdict.Tone = page.Bad
	}
	if log.StoppedNs == 0 {
		return verdict
	}
	verdict.Text += " The application was stopped for " + logTime(log.StoppedNs)
	if log.SpanNs > 0 {
		verdict.Text += fmt.Sprintf(" of %s (%s)", logSpan(log.SpanNs), logShare(log.StoppedNs, log.SpanNs))
	}
	longest := slices.MaxFunc(log.Stops, func(a, b hotspot.Stop) int { return cmp.Compare(a.MaxNs, b.MaxNs) })
	verdict.Text += fmt.Sprintf(". The longest stop was %s (%s)", logTime(longest.MaxNs), stopLabel(longest))
	if when := logWhen(longest); when != "" {
		verdict.Text += ", at " + when
	}
	verdict.Text += "."
	return verdict
}

func logFindings(log *hotspot.Log) (findings page.Findings) {
	for _, f := range log.Findings {
		claim := strings.ToUpper(f.Name[:1]) + f.Name[1:] + ". " + f.Evidence
		findings = append(findings, page.Finding{Claim: claim, Cause: f.Remedy})
	}
	return findings
}

// mostStops is how many causes a table or a chart shows.
const mostStops = 12

func stopLabel(stop hotspot.Stop) string {
	switch results.Kind(stop.Kind) {
	case results.Young, results.Mixed, results.Full:
		return stop.Kind + ": " + stop.Cause
	}
	return stop.Cause
}

func logStops(log *hotspot.Log) page.Table {
	table := page.Table{Columns: []string{"Cause", "Count", "Total", "Share", "Longest", "At"}}
	var rest int64
	for i, stop := range log.Stops {
		if i >= mostStops {
			rest += stop.TotalNs
			continue
		}
		row := []page.Cell{
			page.Word(stopLabel(stop)), {}, page.Nanoseconds.Cell(float64(stop.TotalNs)),
			page.Share.Cell(float64(stop.TotalNs) / float64(max(1, log.StoppedNs))), {}, {},
		}
		if stop.Count > 0 {
			row[1], row[4] = page.Count.Cell(float64(stop.Count)), page.Nanoseconds.Cell(float64(stop.MaxNs))
			row[5] = page.Word(strings.TrimSuffix(logWhen(stop), stop.Date.Format(" -0700")))
		}
		table.Rows = append(table.Rows, row)
		if stop.Phase != "" && stop.MaxNs >= int64(100*time.Millisecond) {
			table.Note += fmt.Sprintf("%q took %s of the longest %q. ", stop.Phase, logTime(stop.PhaseNs),
				stopLabel(stop))
		}
	}
	if len(log.Stops) > mostStops {
		table.Note += fmt.Sprintf("%d more causes took %s: --json lists them.", len(log.Stops)-mostStops, logTime(rest))
	}
	table.Note = strings.TrimSpace(table.Note)
	return table
}

func logStopsChart(log *hotspot.Log) page.Chart {
	bars := page.Bars{Axis: page.Axis{Label: "Stopped time", Unit: page.Nanoseconds}, Series: make([]page.BarSeries, 1)}
	bars.Series[0].Name = "stopped"
	for _, stop := range log.Stops[:min(len(log.Stops), mostStops)] {
		bars.Categories = append(bars.Categories, stopLabel(stop))
		bars.Series[0].Bars = append(bars.Series[0].Bars, page.Bar{Value: float64(stop.TotalNs)})
	}
	return page.Chart{
		Name: "stops", Title: "Stopped time by cause", Panels: []page.Panel{bars},
		HowToRead: "All the time that the application could not run. Cure the longest bar first.",
	}
}

var logClock = page.Axis{Label: "Time into the log", Unit: page.Nanoseconds}

// sawtooth draws the heap's use.
func sawtooth(name string, use []hotspot.HeapUse) page.Series {
	series := page.Series{Name: name, Mark: page.Line}
	for _, u := range use {
		x := float64(u.AtNs)
		series.Points = append(series.Points, page.Point{X: x, Y: float64(u.BeforeBytes)},
			page.Point{X: x, Y: float64(u.AfterBytes)})
	}
	return series
}

// logHeapChart shows what the plots of a trial cannot: concurrent cycles, and the live set.
func logHeapChart(log *hotspot.Log) page.Chart {
	if len(log.Live) < 2 && log.GC.Young != nil || log.SpanNs == 0 {
		return page.Chart{}
	}
	live := sawtooth("left by collections of old", log.Live)
	live.Mark = page.Points
	panel := page.XY{X: logClock, Y: page.Axis{Label: "Heap in use", Unit: page.Bytes}}
	panel.Series = []page.Series{sawtooth("in use", log.Use), live}
	if log.Heap != nil && log.Heap.MaxBytes != nil {
		most := float64(*log.Heap.MaxBytes)
		points := []page.Point{{Y: most}, {X: float64(log.SpanNs), Y: most}}
		panel.Series = append(panel.Series, page.Series{Name: "maximum", Mark: page.Guide, Points: points})
	}
	return page.Chart{
		Name: "live-set", Title: "The heap and its live set", Panels: []page.Panel{panel},
		HowToRead: "The points bound the live set. If they keep rising after start-up, the application leaks.",
	}
}

func logReceipt(log *hotspot.Log) page.Facts {
	facts := page.Facts{{Name: "Files", Value: strings.Join(log.Files, ", ")}}
	if !log.Start.IsZero() {
		facts = append(facts, page.Fact{Name: "Span",
			Value: log.Start.Format(logDate) + " to " + log.End.Format(logDate)})
	} else if log.SpanNs > 0 {
		from, to := float64(log.StartNs)/1e9, float64(log.StartNs+log.SpanNs)/1e9
		facts = append(facts, page.Fact{Name: "Span", Value: fmt.Sprintf("%.3f s to %.3f s", from, to)})
	}
	lines := fmt.Sprintf("%d read, %d skipped", log.Lines, log.SkippedLines)
	note := func(n int64, what string) {
		if n > 0 {
			lines += fmt.Sprintf("; %s: %d", what, n)
		}
	}
	note(log.OverlongLines, "over 1 MiB")
	note(log.UnreadLines, "not understood")
	note(log.IncompleteEvents, "events cut off and left out")
	note(log.RepeatedEvents, "repeated events, counted once")
	note(int64(log.Gaps), "gaps")
	return append(facts, page.Fact{Name: "Lines", Value: lines},
		page.Fact{Name: "Restarts", Value: fmt.Sprint(log.Restarts)})
}

// logSpan writes a long time in hours and minutes.
func logSpan(ns int64) string {
	if span := time.Duration(ns); span >= 1000*time.Second {
		return strings.TrimSuffix(span.Round(time.Minute).String(), "0s")
	}
	return logTime(ns)
}

func logSize(bytes int64) string { return page.Bytes.Format(float64(bytes)) }

func logTime(ns int64) string { return page.Nanoseconds.Format(float64(ns)) }

func logShare(part, whole int64) string {
	return page.Share.Format(float64(part) / float64(max(1, whole)))
}

func logPauses(trial results.Trial) page.Table {
	table := page.Table{Columns: []string{"Kind", "Count", "Total", "p50", "p90", "p99", "Max"}}
	row := func(kind string, gc *results.GC) {
		cells := []page.Cell{page.Word(kind), page.Count.Cell(float64(gc.Pauses))}
		for _, ns := range []*int64{&gc.PauseTotalNs, gc.PauseP50Ns, gc.PauseP90Ns, gc.PauseP99Ns, gc.PauseMaxNs} {
			cells = append(cells, page.Nanoseconds.Cell(float64(*ns)))
		}
		table.Rows = append(table.Rows, cells)
	}
	for _, kind := range tally.Kinds {
		var sums tally.Sums
		for _, p := range trial.Pauses {
			if p.Kind == kind {
				sums.Pauses = append(sums.Pauses, p.DurationNs)
			}
		}
		if n := len(sums.Pauses); n > 0 && n < len(trial.Pauses) && !trial.Truncated {
			row(string(kind), sums.GC(tally.Has{}))
		}
	}
	if trial.GC.Pauses > 0 {
		row("all", trial.GC)
	}
	if len(trial.Collections) > len(trial.Pauses) {
		table.Note = "Collections that shared a safepoint are one pause here."
	}
	if s := trial.Safepoint; s != nil {
		table.Note += fmt.Sprintf(" Time to safepoint, over %d: p50 %s, p99 %s, max %s.",
			s.Count, logTime(s.ReachP50Ns), logTime(s.ReachP99Ns), logTime(s.ReachMaxNs))
	}
	table.Note = strings.TrimSpace(table.Note)
	return table
}

func logMemory(log *hotspot.Log) (facts page.Facts) {
	add := func(name, format string, args ...any) {
		facts = append(facts, page.Fact{Name: name, Value: fmt.Sprintf(format, args...)})
	}
	if h := log.Heap; h != nil {
		text := logSize(h.TotalBytes) + " at its largest; the log names no maximum"
		if h.MaxBytes != nil {
			text = "at most " + logSize(*h.MaxBytes)
		}
		if log.InitialHeapBytes > 0 && log.InitialHeapBytes < h.TotalBytes && h.EndTotalBytes != nil {
			text += fmt.Sprintf("; %s at the start and %s at the end", logSize(log.InitialHeapBytes),
				logSize(*h.EndTotalBytes))
		}
		add("Heap", "%s", text)
		if h.EdenBytes != nil {
			add("Spaces", "at first Eden %s, each survivor space %s, old %s",
				logSize(*h.EdenBytes), logSize(*h.SurvivorBytes), logSize(*h.OldBytes))
		}
	}
	flow := func(bytes int64, rate *float64) string {
		if rate == nil {
			return logSize(bytes)
		}
		return logSize(bytes) + ", at " + page.BytesPerSecond.Format(*rate)
	}
	if log.AllocatedAtLeast {
		add("Allocated", "at least %s; the log leaves out what was allocated during cycles",
			flow(log.AllocatedBytes, log.AllocationRate))
	} else if log.AllocatedBytes > 0 {
		add("Allocated", "%s", flow(log.AllocatedBytes, log.AllocationRate))
	}
	if promoted := log.GC.PromotedBytes; promoted != nil && log.YoungPauses > 0 {
		add("Promoted", "%s", flow(*promoted, log.PromotionRate))
	}
	if log.LiveBytes > 0 {
		add("Live set", "at most %s, by the last collection of old", logSize(log.LiveBytes))
	}
	if t := log.TLAB; t != nil {
		waste := t.GCWasteBytes + t.RefillWasteBytes
		add("TLABs", "%d refills, %d slow allocations, %s wasted (%s)",
			t.Refills, t.SlowAllocations, logSize(waste), logShare(waste, t.BufferBytes))
	}
	if gc := log.GC; gc.Stalls != nil {
		add("Stalls", "%d, for %s over all threads", *gc.Stalls, logTime(*gc.StallNs))
	}
	return facts
}

func logAges(trial results.Trial) page.Table {
	table := page.Table{Columns: []string{"Age", "Mean size", "Survives the next collection"}}
	for i, age := range tally.Ages(trial.Collections) {
		row := []page.Cell{page.Count.Cell(float64(i + 1)), page.Bytes.Cell(age.Bytes), {}}
		if age.Known {
			row[2] = page.Share.Cell(age.Survival)
		}
		table.Rows = append(table.Rows, row)
	}
	if threshold := trial.GC.Threshold; threshold != nil {
		table.Note = fmt.Sprintf("The median tenuring threshold is %d.", *threshold)
	}
	return table
}

// logUnchecked lists the checks that could not run, by what they need.
func logUnchecked(log *hotspot.Log) (list page.List) {
	var needs []string
	names := map[string][]string{}
	for _, u := range log.Unchecked {
		if names[u.Needs] == nil {
			needs = append(needs, u.Needs)
		}
		names[u.Needs] = append(names[u.Needs], u.Name)
	}
	for _, need := range needs {
		list = append(list, strings.Join(names[need], ", ")+": needs "+need)
	}
	return list
}
