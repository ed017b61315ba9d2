package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

// facts describes one trial, a topic to a line.
func facts(t *results.Trial) page.Facts {
	var lines page.Facts
	line := func(topic string, parts ...string) {
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		if len(parts) > 0 {
			lines = append(lines, page.Fact{Name: topic, Value: strings.Join(parts, ", ")})
		}
	}
	// What a failed trial did before it failed is worth seeing, though no statistic may use it.
	sofar := *t
	sofar.Status = results.OK
	// say fills in the metric that is named in braces, if it applies; some, if it is also not 0.
	fill := func(phrase string, zeroToo bool) string {
		before, rest, _ := strings.Cut(phrase, "{")
		name, after, _ := strings.Cut(rest, "}")
		m := analysis.Named(name)
		if v, ok := m.Of(&sofar); ok && (v != 0 || zeroToo) {
			return before + m.Format(v) + after
		}
		return ""
	}
	say := func(phrase string) string { return fill(phrase, true) }
	some := func(phrase string) string { return fill(phrase, false) }
	size := func(space string, bytes *int64) string {
		if bytes == nil {
			return ""
		}
		return space + " " + page.Bytes.Format(float64(*bytes))
	}

	if t.Status != results.OK {
		line("Failed", strings.ReplaceAll(string(t.Status), "_", " "))
		line("Cause", t.Error)
	}
	line("Time", say("{wall} wall"), say("{cpu} CPU"), say("{outside-pauses} outside pauses"))
	if t.Replay != nil {
		line("Replay", say("{mutator} mutator time"), say("{decoding} decoding"),
			size("the replayer's tables take", &t.Replay.TableBytes))
	}
	line("Throughput", say("{throughput}"))
	line("Allocated", say("{allocated}"), say("at {allocation-rate}"))
	if h := t.Heap; h != nil {
		line("Heap", some("{heap}"), size("Eden", h.EdenBytes), size("survivor", h.SurvivorBytes),
			size("old", h.OldBytes), some("side tables {side-tables}"))
		if h.MaxBytes != nil && *h.MaxBytes > h.TotalBytes {
			line("Growth", say("{end-heap} at the end"), say("of at most {max-heap}"))
		}
	}
	if t.GC != nil {
		counts := []string{say("{young} young"), some("{mixed} mixed"), some("{old} old"), say("{full} full")}
		for _, failure := range slices.Sorted(maps.Keys(t.GC.Failures)) {
			name := strings.ReplaceAll(string(failure), "_", " ")
			if !strings.HasSuffix(name, "failure") {
				name += " cycle"
			}
			counts = append(counts, page.Plural(int(t.GC.Failures[failure]), name))
		}
		line("Collections", counts...)
	}
	line("Pauses", some("{pauses}"), some("total {gc}"), say("p50 {p50-pause}"), say("p99 {pause}"),
		say("max {max-pause}"))
	line("Beside pauses", some("{stalled} stalled for memory"), some("{concurrent-cpu} concurrent CPU"),
		some("{barriers} barrier slow paths"))
	line("To safepoint", say("p50 {p50-reach}"), say("p99 {p99-reach}"), say("max {max-reach}"))
	line("Latency", say("{requests} requests"), say("p50 {p50-latency}"), say("p99 {latency}"),
		say("p99.9 {p999-latency}"), say("max {max-latency}"))
	line("Traced", some("{traced}"), some("mark/cons {mark-cons}"))
	line("Survivors", some("{copied} copied"), say("{promoted} promoted"), say("tenuring threshold {threshold}"))
	line("Free space", some("{fragmentation} of it is in small holes"))
	line("Lost memory", some("{floating} floating garbage"), some("{leaked} leaked"))
	line("TLABs", say("{refills} refills"), say("mean size {mean-tlab}"), say("{slow} slow allocations"),
		say("{waste} wasted"))
	line("Contention", some("{cas} CAS attempts"), some("{cas-failures} failed"), some("{locks} locks taken"),
		some("{lock-wait} waiting"))
	line("Fairness", say("{fairness} (Jain's index of the threads' allocation rates)"))
	line("Checksum", t.Checksum)
	return lines
}

// kindsTable sets the cost of young pauses against that of the others.
func kindsTable(t *results.Trial) page.Table {
	table := page.Table{Columns: []string{"pause", "count", "total", "p50", "p90", "p99", "max"}}
	for _, kind := range tally.Kinds {
		times := analysis.PauseTimes(kind, t)
		if len(times) == 0 {
			continue
		}
		var total int64
		for _, ns := range times {
			total += ns
		}
		row := []page.Cell{page.Word(string(kind)), page.Count.Cell(float64(len(times))),
			page.Nanoseconds.Cell(float64(total))}
		for _, p := range []float64{50, 90, 99, 100} {
			row = append(row, page.Nanoseconds.Cell(float64(sample.Percentile(times, p))))
		}
		table.Rows = append(table.Rows, row)
	}
	if len(table.Rows) < 2 {
		return page.Table{} // it would repeat the line on pauses
	}
	return table
}

func classesTable(t *results.Trial) page.Table {
	table := page.Table{Columns: []string{"class", "allocated", "survived", "promoted"}}
	for _, class := range t.Classes {
		row := []page.Cell{page.Word(class.Name), {}, {}, {}}
		for i, bytes := range []*int64{&class.AllocatedBytes, class.SurvivedBytes, class.PromotedBytes} {
			if bytes != nil {
				row[i+1] = page.Bytes.Cell(float64(*bytes))
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
