package report

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

// glossary defines the terms that a newcomer to the field would have to look up.
var glossary = page.Facts{
	{Name: "wall overhead", Value: "lower-bound overhead: mean time ÷ the least that any configuration spent outside " +
		"pauses on the same work. 1× would be free collection"},
	{Name: "CPU overhead", Value: "lower-bound overhead in CPU time, which counts GC threads beside the mutators too"},
	{Name: "throughput", Value: "the workload's operations, such as objects made or requests served, per second over all threads"},
	{Name: "GC time", Value: "the sum of the pauses; barriers and concurrent work are not in it"},
	{Name: "mutator", Value: "a thread of the program; its time is all that is not the collector's, with allocation and barriers"},
	{Name: "mark/cons", Value: "bytes marked or copied ÷ bytes allocated, a count of the work of tracing"},
	{Name: "p99", Value: "the value that 99% do not exceed; likewise p50, the median"},
	{Name: "stalled", Value: "waiting for memory outside a pause, while a concurrent cycle catches up; summed over threads"},
	{Name: "latency", Value: "from when a request fell due until it ended, so it includes waiting out pauses"},
	{Name: "minimum heap", Value: "the smallest in which any of the suite's collectors finishes the workload"},
	{Name: "minimum mutator utilisation", Value: "the worst share of any window of that length that lay outside pauses"},
	{Name: "TLAB", Value: "a thread-local allocation buffer, from which a thread allocates without synchronising"},
	{Name: "TLAB waste", Value: "the share of the buffers' bytes that never held an object"},
	{Name: "shared allocations", Value: "times that a thread synchronised with the others to get memory, retries included"},
	{Name: "CAS", Value: "a compare-and-swap of the shared allocation pointer; it fails if another thread came first"},
	{Name: "promoted", Value: "moved from the young generation to the old"},
	{Name: "safepoint", Value: "a point at which a thread can be stopped; a pause starts by waiting for all to reach one"},
	{Name: "largest hole", Value: "the largest free block. The share of free space outside it is external " +
		"fragmentation, which does no harm while objects fit the smaller holes"},
	{Name: "floating garbage", Value: "objects that died during a concurrent cycle, and were kept until the next"},
	{Name: "side tables", Value: "the collector's memory outside the heap, such as cards and mark bits"},
	{Name: "fairness", Value: "Jain's index of the threads' allocation rates: 100% when they are equal"},
}

// terms are definitions in a web page.
type terms struct{ page.Facts }

// defineTerms follows each block with the definitions of the terms that it is the first to use.
func defineTerms(sections []page.Section) {
	defined := map[string]bool{}
	for i, section := range sections {
		var blocks []page.Block
		for _, block := range section.Blocks {
			var first terms
			text := wordsOf(block)
			for _, term := range glossary {
				capital := strings.ToUpper(term.Name[:1]) + term.Name[1:]
				if !defined[term.Name] && (strings.Contains(text, term.Name) || strings.Contains(text, capital)) {
					defined[term.Name], first.Facts = true, append(first.Facts, term)
				}
			}
			if blocks = append(blocks, block); first.Facts != nil {
				blocks = append(blocks, first)
			}
		}
		sections[i].Blocks = blocks
	}
}

func wordsOf(block page.Block) string {
	switch b := block.(type) {
	case page.Code, page.Embedded:
		return ""
	case page.Table:
		return fmt.Sprint(b.Title, b.Columns)
	case page.Chart:
		return fmt.Sprint(b.Title, mapped(mapped(b.Panels, numbers), func(p Panel) string {
			return fmt.Sprint(p.XLabel, p.YLabel, mapped(p.Series, func(s Series) string { return s.Name }))
		}))
	}
	return fmt.Sprint(block)
}
