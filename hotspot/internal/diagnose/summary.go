package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Receipt says what was read.
func Receipt(log *gclog.Log) page.Section {
	jdk := log.JVM.Version
	if jdk == "" {
		jdk = "8 or earlier, by the format"
		if log.JVM.Unified {
			jdk = "9 or later, by the format"
		}
	}
	span := "unknown: the log has no time stamps"
	if log.Timed {
		span = fmt.Sprintf("%s, from %.3f s", time.Duration(log.Trial.WallNs).Round(time.Millisecond), float64(log.StartNs)/1e9)
	}
	lines := fmt.Sprintf("%d read, %d skipped", log.Lines, log.Skipped)
	if log.Overlong > 0 {
		lines += fmt.Sprintf(" (%d of them over 1 MiB)", log.Overlong)
	}
	events := fmt.Sprintf("%d young, %d full and %d other pauses", log.YoungPauses, log.FullPauses, log.OtherPauses)
	if log.Incomplete > 0 {
		events += fmt.Sprintf("; %d cut off and left out", log.Incomplete)
	}
	restarts := fmt.Sprint(log.Restarts)
	if log.Gaps > 0 {
		restarts += fmt.Sprintf("; gaps between files: %d", log.Gaps)
	}
	return page.Section{Title: "Receipt", Blocks: []page.Block{page.List{
		"Files: " + strings.Join(log.Files, ", "),
		"JDK: " + jdk,
		"Collector: " + cmp.Or(log.JVM.Collector, "not named in the log"),
		"Span: " + span,
		"Events: " + events,
		"Lines: " + lines,
		"Restarts: " + restarts,
	}, page.Warnings(log.Trial.Warnings)}}
}

// Figures gives the pauses, rates, ages, TLAB waste and time to safepoint.
func Figures(log *gclog.Log) []page.Section {
	return []page.Section{
		{Title: "Pauses", Blocks: []page.Block{pauseTable(log.Trial)}},
		{Title: "Memory", Blocks: []page.Block{memory(log)}},
		{Title: "Ages", Blocks: []page.Block{ageTable(log)}},
	}
}

func pauseTable(trial results.Trial) page.Table {
	table := page.Table{Columns: []string{"Kind", "Count", "Total", "p50", "p90", "p99", "Max"}}
	row := func(kind string, count int64, times ...int64) {
		cells := []page.Cell{page.Word(kind), page.Count.Cell(float64(count))}
		for _, ns := range times {
			cells = append(cells, page.Nanoseconds.Cell(float64(ns)))
		}
		table.Rows = append(table.Rows, cells)
	}
	for _, kind := range []results.Kind{results.Young, results.Mixed, results.Old, results.Full} {
		var times []int64
		var total int64
		for _, p := range trial.Pauses {
			if p.Kind == kind {
				times, total = append(times, p.DurationNs), total+p.DurationNs
			}
		}
		if slices.Sort(times); len(times) > 0 && len(times) < len(trial.Pauses) && !trial.Truncated {
			row(string(kind), int64(len(times)), total, sample.Percentile(times, 50), sample.Percentile(times, 90), sample.Percentile(times, 99), slices.Max(times))
		}
	}
	if gc := trial.GC; gc.Pauses > 0 {
		row("all", gc.Pauses, gc.PauseTotalNs, *gc.PauseP50Ns, *gc.PauseP90Ns, *gc.PauseP99Ns, *gc.PauseMaxNs)
		if trial.WallNs > 0 {
			table.Note = "Pauses took " + share(gc.PauseTotalNs, trial.WallNs) + " of the time."
		}
		if len(trial.Collections) > len(trial.Pauses) {
			table.Note += " Collections that shared a safepoint are one pause here."
		}
	}
	if s := trial.Safepoint; s != nil {
		table.Note += fmt.Sprintf(" Time to safepoint, over %d: p50 %s, p99 %s, max %s.", s.Count, duration(s.ReachP50Ns), duration(s.ReachP99Ns), duration(s.ReachMaxNs))
	}
	table.Note = strings.TrimSpace(table.Note)
	return table
}

func memory(log *gclog.Log) page.List {
	var list page.List
	trial := log.Trial
	if h := trial.Heap; h != nil && h.EdenBytes != nil {
		list = append(list, fmt.Sprintf("Heap: %s; at first Eden %s, each survivor space %s, old %s", size(h.TotalBytes), size(*h.EdenBytes), size(*h.SurvivorBytes), size(*h.OldBytes)))
	} else if h != nil {
		list = append(list, "Heap: "+size(h.TotalBytes))
	}
	flow := func(what string, bytes int64, rate *float64) {
		text := what + ": " + size(bytes)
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
	if floors := Floors(log.Events); len(floors) > 0 {
		list = append(list, "Left by the last collection of old: "+size(floors[len(floors)-1].Bytes))
	}
	if t := trial.TLAB; t != nil {
		waste := t.GCWasteBytes + t.RefillWasteBytes
		list = append(list, fmt.Sprintf("TLABs: %d refills, %d slow allocations, %s wasted (%s)", t.Refills, t.SlowAllocations, size(waste), share(waste, t.BufferBytes)))
	}
	if gc := trial.GC; gc.Stalls != nil {
		list = append(list, fmt.Sprintf("Allocation stalls: %d, for %s", *gc.Stalls, duration(*gc.StallNs)))
	}
	return list
}

func ageTable(log *gclog.Log) page.Table {
	a, tables := ages(log)
	table := page.Table{Columns: []string{"Age", "Mean size", "Survives the next collection"}}
	for age, bytes := range a.copied {
		if bytes > 0 {
			row := []page.Cell{page.Count.Cell(float64(age)), page.Bytes.Cell(float64(bytes / int64(tables))), {}}
			if a.held[age] > 0 {
				row[2] = page.Share.Cell(float64(a.kept[age]) / float64(a.held[age]))
			}
			table.Rows = append(table.Rows, row)
		}
	}
	if threshold := log.Trial.GC.Threshold; threshold != nil {
		table.Note = fmt.Sprintf("Over %d age tables. The median tenuring threshold is %d.", tables, *threshold)
	}
	return table
}

// Section gives the findings, and the logging that the remaining checks need.
func (d Diagnosis) Section() page.Section {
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
	case d.heavy != "":
		section.Blocks[0] = page.Text("No check found a fault, yet pauses took " + d.heavy + ` of the time. "heaplab tune --log" looks for flags that cut it.`)
	default:
		section.Blocks[0] = page.Text("No problem found.")
	}
	if len(unchecked) > 0 {
		section.Blocks = append(section.Blocks, page.Text("Not checked, for lack of data:"), unchecked)
	}
	return section
}

func (f Finding) String() string {
	return strings.ToUpper(f.Name[:1]) + f.Name[1:] + ". " + f.Evidence + " " + f.Remedy
}
