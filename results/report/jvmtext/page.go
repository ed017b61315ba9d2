package jvmtext

import (
	"fmt"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// LogPage puts the verdict and the findings first, and then the figures behind them.
func LogPage(log *jvmlog.Log) page.Page {
	verdict := page.Verdict{Text: sentences(log.Verdict, Account(log))}
	if log.Healthy {
		verdict.Tone = page.Good
	} else if len(log.Findings) > 0 {
		verdict.Tone = page.Bad
	}
	return page.Page{Title: "GC log", Subtitle: Summary(log), Sections: []page.Section{
		{Blocks: []page.Block{
			verdict, Findings(log.Findings), page.Text(WorthTrying(log.WorthTrying)), page.Warnings(log.Warnings),
		}},
		{Title: "Stopped time by cause", Blocks: []page.Block{stopsTable(log), stopsChart(log)}},
		{Title: "Pauses", Blocks: []page.Block{pausesTable(log.Trial), phasesChart(log)}},
		{Title: "Memory", Blocks: []page.Block{memory(log), heapChart(log)}},
		{Title: "Ages", Blocks: []page.Block{agesTable(log.Trial)}},
		{Title: "Not checked, for lack of data", Blocks: []page.Block{unchecked(log)}},
		{Title: "Receipt", Blocks: []page.Block{receipt(log)}},
	}}
}

// Findings lists each finding's evidence, with its remedy.
func Findings(findings []jvmlog.Finding) (listed page.Findings) {
	for _, f := range findings {
		listed = append(listed, page.Finding{Claim: capital(f.Name) + ". " + f.Evidence, Cause: f.Remedy})
	}
	return listed
}

// mostStops is how many causes a table or a chart shows.
const mostStops = 12

func stopsTable(log *jvmlog.Log) page.Table {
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
			row[5] = page.Word(strings.TrimSuffix(moment(stop.Moment), stop.Date.Format(" -0700")))
		}
		table.Rows = append(table.Rows, row)
		if stop.Phase != "" && stop.MaxNs >= int64(100*time.Millisecond) {
			table.Note += fmt.Sprintf("%q took %s of the longest %q. ", stop.Phase, duration(stop.PhaseNs), stopLabel(stop))
		}
	}
	if len(log.Stops) > mostStops {
		table.Note += fmt.Sprintf("%d more causes took %s: --json lists them.", len(log.Stops)-mostStops, duration(rest))
	}
	table.Note = strings.TrimSpace(table.Note)
	return table
}

func receipt(log *jvmlog.Log) page.Facts {
	facts := page.Facts{{Name: "Files", Value: strings.Join(log.Files, ", ")}}
	if !log.Start.IsZero() {
		facts = append(facts, page.Fact{Name: "Span",
			Value: log.Start.Format(DateLayout) + " to " + log.End.Format(DateLayout)})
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

func pausesTable(trial results.Trial) page.Table {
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
			s.Count, duration(s.ReachP50Ns), duration(s.ReachP99Ns), duration(s.ReachMaxNs))
	}
	table.Note = strings.TrimSpace(table.Note)
	return table
}

func memory(log *jvmlog.Log) (facts page.Facts) {
	add := func(name, format string, args ...any) {
		facts = append(facts, page.Fact{Name: name, Value: fmt.Sprintf(format, args...)})
	}
	if h := log.Heap; h != nil {
		text := size(h.TotalBytes) + " at its largest; the log names no maximum"
		if h.MaxBytes != nil {
			text = "at most " + size(*h.MaxBytes)
		}
		if log.InitialHeapBytes > 0 && log.InitialHeapBytes < h.TotalBytes && h.EndTotalBytes != nil {
			text += fmt.Sprintf("; %s at the start and %s at the end", size(log.InitialHeapBytes),
				size(*h.EndTotalBytes))
		}
		add("Heap", "%s", text)
		if h.EdenBytes != nil {
			add("Spaces", "at first Eden %s, each survivor space %s, old %s",
				size(*h.EdenBytes), size(*h.SurvivorBytes), size(*h.OldBytes))
		}
	}
	flow := func(bytes int64, rate *float64) string {
		if rate == nil {
			return size(bytes)
		}
		return size(bytes) + ", at " + page.BytesPerSecond.Format(*rate)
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
		add("Live set", "at most %s, by the last collection of old", size(log.LiveBytes))
	}
	if t := log.TLAB; t != nil {
		waste := t.GCWasteBytes + t.RefillWasteBytes
		add("TLABs", "%d refills, %d slow allocations, %s wasted (%s)",
			t.Refills, t.SlowAllocations, size(waste), percent(float64(waste)/float64(max(1, t.BufferBytes))))
	}
	if gc := log.GC; gc.Stalls != nil {
		add("Stalls", "%d, for %s over all threads", *gc.Stalls, duration(*gc.StallNs))
	}
	return facts
}

func agesTable(trial results.Trial) page.Table {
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

// unchecked lists the checks that could not run, by what they need.
func unchecked(log *jvmlog.Log) (lines page.List) {
	var needs []string
	names := map[string][]string{}
	for _, u := range log.Unchecked {
		if names[u.Needs] == nil {
			needs = append(needs, u.Needs)
		}
		names[u.Needs] = append(names[u.Needs], u.Name)
	}
	for _, need := range needs {
		lines = append(lines, strings.Join(names[need], ", ")+": needs "+need)
	}
	return lines
}
