package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// facts describes one trial, a topic to a line.
func facts(t *results.Trial) page.Facts {
	var lines page.Facts
	line := func(topic string, parts ...string) {
		if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
			lines = append(lines, page.Fact{Name: topic, Value: strings.Join(parts, ", ")})
		}
	}
	// What a failed trial did before it failed is worth seeing, though no statistic may use it.
	sofar := *t
	sofar.Status = results.OK
	say := func(format string, m *analysis.Metric) string {
		if v, ok := m.Of(&sofar); ok {
			return fmt.Sprintf(format, m.Unit.Format(v))
		}
		return ""
	}
	some := func(format string, m *analysis.Metric) string {
		if v, _ := m.Of(&sofar); v == 0 {
			return ""
		}
		return say(format, m)
	}
	size := func(format string, bytes *int64) string {
		if bytes == nil {
			return ""
		}
		return fmt.Sprintf(format, page.Bytes.Format(float64(*bytes)))
	}

	if t.Status != results.OK {
		line("Failed", strings.ReplaceAll(string(t.Status), "_", " "))
		line("Cause", t.Error)
	}
	line("Time", say("%s wall", analysis.Wall), say("%s CPU", analysis.CPU), say("%s outside pauses", analysis.Utilisation))
	line("Throughput", strings.Replace(say("%s", analysis.Throughput), "/s", " operations/s", 1))
	line("Allocated", say("%s", analysis.Allocated), say("at %s", analysis.AllocationRate))
	if h := t.Heap; h != nil {
		line("Heap", some("%s", analysis.HeapSize), size("Eden %s", h.EdenBytes), size("survivor %s", h.SurvivorBytes),
			size("old %s", h.OldBytes), some("side tables %s", analysis.SideTables))
	}
	if t.GC != nil {
		counts := []string{say("%s young", analysis.Young), some("%s mixed", analysis.Mixed), some("%s old", analysis.Old), say("%s full", analysis.Full)}
		for _, failure := range slices.Sorted(maps.Keys(t.GC.Failures)) {
			counts = append(counts, analysis.Plural(int(t.GC.Failures[failure]), strings.ReplaceAll(string(failure), "_", " ")))
		}
		line("Collections", counts...)
	}
	line("Pauses", some("%s", analysis.Pauses), some("total %s", analysis.Paused), say("p50 %s", analysis.PauseP50), say("p99 %s", analysis.PauseP99), say("max %s", analysis.PauseMax))
	line("To safepoint", say("p50 %s", analysis.ReachP50), say("p99 %s", analysis.ReachP99), say("max %s", analysis.ReachMax))
	line("Latency", say("%s requests", analysis.Requests), say("p50 %s", analysis.LatencyP50), say("p99 %s", analysis.LatencyP99),
		say("p99.9 %s", analysis.LatencyP999), say("max %s", analysis.LatencyMax))
	line("Survivors", some("%s copied", analysis.Copied), say("%s promoted", analysis.Promoted), say("tenuring threshold %s", analysis.Threshold))
	line("Beside pauses", some("%s concurrent CPU", analysis.ConcurrentCPU), some("%s stalled for memory", analysis.Stalled), some("%s barrier slow paths", analysis.SlowPaths))
	line("Lost memory", some("%s fragmentation", analysis.Fragmentation), some("%s floating garbage", analysis.Floating), some("%s leaked", analysis.Leaked))
	line("TLABs", say("%s refills", analysis.Refills), say("mean size %s", analysis.TLABSize), say("%s slow allocations", analysis.Slow), say("%s wasted", analysis.Waste))
	line("Contention", some("%s CAS attempts", analysis.CASAttempts), some("%s failed", analysis.CASFailures), some("%s locks taken", analysis.Locks), some("%s waiting", analysis.LockWait))
	line("Fairness", say("%s (Jain's index of the threads' allocation rates)", analysis.Fairness))
	line("Checksum", t.Checksum)
	return lines
}

// kindsTable sets the cost of young pauses against that of the others.
func kindsTable(t *results.Trial) page.Table {
	table := page.Table{Columns: []string{"pause", "count", "total", "p50", "p90", "p99", "max"}}
	for _, kind := range analysis.Kinds {
		times := analysis.PauseTimes([]*results.Trial{t}, kind)
		if len(times) == 0 {
			continue
		}
		var total int64
		for _, ns := range times {
			total += ns
		}
		row := []page.Cell{page.Word(string(kind)), page.Count.Cell(float64(len(times))), page.Nanoseconds.Cell(float64(total))}
		for _, p := range []float64{50, 90, 99, 100} {
			row = append(row, page.Nanoseconds.Cell(float64(sample.Percentile(times, p))))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// loneSummary describes a set of one trial.
func loneSummary(s *analysis.Set, opts Options) page.Section {
	t := s.Cells[0].First()
	kinds := kindsTable(t)
	if len(kinds.Rows) < 2 {
		kinds.Rows = nil // it would repeat the line on pauses
	}
	return page.Section{Blocks: []page.Block{facts(t), kinds, page.Warnings(slices.Concat(opts.Warnings, s.Warnings()))}}
}

func title(s *analysis.Set, opts Options) string {
	var suites []string
	for _, c := range s.Cells {
		if plan := c.First().Plan; plan != nil && !slices.Contains(suites, plan.Suite) {
			suites = append(suites, plan.Suite)
		}
	}
	slices.Sort(suites)
	switch {
	case opts.Title != "":
		return opts.Title
	case len(suites) > 0 && (len(s.Cells) > 1 || len(s.Cells[0].Trials) > 1):
		return "Suite " + strings.Join(suites[:min(len(suites), 4)], ", ")
	case len(s.Cells) == 1 && s.Cases[0].Workload() == "":
		return cmp.Or(s.Cells[0].Collector, "One run")
	case len(s.Cells) == 1:
		return s.Cells[0].String()
	}
	return "Collectors compared"
}

func subtitle(s *analysis.Set) string {
	var parts []string
	if len(s.Cells) > 1 || len(s.Cells[0].Trials) > 1 {
		trials := 0
		for _, c := range s.Cells {
			trials += len(c.Trials)
		}
		parts = append(parts, analysis.Plural(trials, "trial")+" of "+analysis.Plural(len(s.Cells), "configuration"))
	} else if s.Cells[0].First().Threads > 0 {
		return s.Cases[0].Given()
	}
	if machines := s.Machines(); len(machines) == 1 {
		parts = append(parts, machines[0])
	}
	return strings.Join(parts, " on ")
}

// provenance says what the trials ran on.
func provenance(s *analysis.Set) page.Table {
	table := page.Table{Title: "Machines", Columns: []string{"machine", "Go", "JDK", "commit"}}
	seen := map[[4]page.Cell]bool{}
	for _, c := range s.Cells {
		for _, t := range c.OK {
			m := t.Machine
			row := [4]page.Cell{page.Word(analysis.MachineName(m)), page.Word(m.Go), page.Word(m.JDK), page.Word(m.Commit)}
			if !seen[row] && row != [4]page.Cell{} && len(seen) < mostRows {
				seen[row], table.Rows = true, append(table.Rows, row[:])
			}
		}
	}
	return table
}
