package cli

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

func logSections(log *hotspot.Log) []page.Section {
	receipt := fmt.Sprintf("%s. %d lines read, %d skipped; %d events cut off, %d restarts, %d gaps.",
		log, log.Lines, log.SkippedLines, log.IncompleteEvents, log.Restarts, log.Gaps)
	return []page.Section{
		logDiagnosis(log),
		{Title: "Pauses", Blocks: []page.Block{logPauses(log.Trial)}},
		{Title: "Memory", Blocks: []page.Block{logMemory(log)}},
		{Title: "Ages", Blocks: []page.Block{logAges(log.Trial)}},
		{Title: "Receipt", Blocks: []page.Block{page.Text(receipt), page.Warnings(log.Warnings)}},
	}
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

func logMemory(log *hotspot.Log) page.List {
	var list page.List
	trial := log.Trial
	if h := trial.Heap; h != nil && h.EdenBytes != nil {
		list = append(list, fmt.Sprintf("Heap: %s; at first Eden %s, each survivor space %s, old %s", logSize(h.TotalBytes), logSize(*h.EdenBytes), logSize(*h.SurvivorBytes), logSize(*h.OldBytes)))
	} else if h != nil {
		list = append(list, "Heap: "+logSize(h.TotalBytes))
	}
	flow := func(what string, bytes int64, rate *float64) {
		text := what + ": " + logSize(bytes)
		if rate != nil {
			text += ", at " + page.BytesPerSecond.Format(*rate) + " between collections"
		}
		list = append(list, text)
	}
	if trial.AllocatedBytes > 0 {
		flow("Allocated", trial.AllocatedBytes, log.AllocationRate)
	}
	if promoted := trial.GC.PromotedBytes; promoted != nil && log.YoungPauses > 0 {
		flow("Promoted", *promoted, log.PromotionRate)
	}
	if log.LiveBytes > 0 {
		list = append(list, "Left by the last collection of old: "+logSize(log.LiveBytes))
	}
	if t := trial.TLAB; t != nil {
		waste := t.GCWasteBytes + t.RefillWasteBytes
		list = append(list, fmt.Sprintf("TLABs: %d refills, %d slow allocations, %s wasted (%s)", t.Refills, t.SlowAllocations, logSize(waste), logShare(waste, t.BufferBytes)))
	}
	if gc := trial.GC; gc.Stalls != nil {
		list = append(list, fmt.Sprintf("Allocation stalls: %d, for %s", *gc.Stalls, logTime(*gc.StallNs)))
	}
	return list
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

// logDiagnosis gives the findings, and the logging that the remaining checks need.
func logDiagnosis(d *hotspot.Log) page.Section {
	var findings, unchecked page.List
	for _, f := range d.Findings {
		findings = append(findings, f.String())
	}
	var needs []string
	names := map[string][]string{}
	for _, u := range d.Unchecked {
		if names[u.Needs] == nil {
			needs = append(needs, u.Needs)
		}
		names[u.Needs] = append(names[u.Needs], u.Name)
	}
	for _, need := range needs {
		unchecked = append(unchecked, strings.Join(names[need], ", ")+": needs "+need)
	}
	section := page.Section{Title: "Diagnosis", Blocks: []page.Block{findings}}
	switch {
	case len(findings) > 0:
	case d.SpanNs > 0 && d.GC.PauseTotalNs > d.SpanNs/10:
		section.Blocks[0] = page.Text("No check found a fault, yet pauses took " + logShare(d.GC.PauseTotalNs, d.SpanNs) + ` of the time. "heaplab tune --log" looks for flags that cut it.`)
	default:
		section.Blocks[0] = page.Text("No problem found.")
	}
	if len(unchecked) > 0 {
		section.Blocks = append(section.Blocks, page.Text("Not checked, for lack of data:"), unchecked)
	}
	return section
}
