package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

// glossary defines the terms that a newcomer to the field would have to look up.
var glossary = page.Facts{
	{Name: "wall overhead", Value: "lower-bound overhead: mean time ÷ the least that any configuration spent outside " +
		"pauses on the same work. 1× would be free collection"},
	{Name: "CPU overhead", Value: "lower-bound overhead in CPU time, which counts GC threads beside the mutators too"},
	{Name: "throughput", Value: "the workload's operations, such as objects made or requests served, per second"},
	{Name: "GC time", Value: "the sum of the pauses; barriers and concurrent work are not in it"},
	{Name: "mutator", Value: "a thread of the program; its time includes allocation and barriers"},
	{Name: "mark/cons", Value: "bytes marked or copied ÷ bytes allocated, a count of the work of tracing"},
	{Name: "p99", Value: "the value that 99% do not exceed; likewise p50, the median"},
	{Name: "stalled", Value: "waiting for a concurrent cycle to free memory, outside pauses; summed over threads"},
	{Name: "latency", Value: "from when a request fell due until it ended, so it includes waiting out pauses"},
	{Name: "minimum heap", Value: "the smallest in which any of the suite's collectors finishes the workload"},
	{Name: "minimum mutator utilisation", Value: "the least share of any such window that lay outside pauses"},
	{Name: "TLAB", Value: "a thread-local allocation buffer, from which a thread allocates without synchronising"},
	{Name: "TLAB waste", Value: "the share of the buffers' bytes that never held an object"},
	{Name: "shared allocations", Value: "times that a thread synchronised with others to get memory, with retries"},
	{Name: "CAS", Value: "a compare-and-swap of the shared allocation pointer; it fails if another thread came first"},
	{Name: "promoted", Value: "moved from the young generation to the old"},
	{Name: "safepoint", Value: "a point where a thread can be stopped; a pause first waits for all to reach one"},
	{Name: "small holes", Value: "all but the largest free block, or under marksweep the cells of one size class. " +
		"This is external fragmentation, which does no harm while objects fit them"},
	{Name: "floating garbage", Value: "objects that died during a concurrent cycle, and were kept until the next"},
	{Name: "side tables", Value: "the collector's memory outside the heap, such as cards and mark bits"},
	{Name: "fairness", Value: "Jain's index of the threads' allocation rates: 100% when they are equal"},
}

// terms are definitions in a web page.
type terms struct{ page.Facts }

// defineTerms follows each block with the definitions of the terms that it is the first to use.
func defineTerms(sections []page.Section) {
	left := slices.Clone(glossary)
	for i, section := range sections {
		sections[i].Blocks = nil
		for _, block := range section.Blocks {
			var text string
			if _, embedded := block.(page.Embedded); !embedded {
				text = fmt.Sprint(block)
			}
			used := func(term page.Fact) bool {
				return strings.Contains(text, term.Name) ||
					strings.Contains(text, strings.ToUpper(term.Name[:1])+term.Name[1:])
			}
			sections[i].Blocks = append(sections[i].Blocks, block, terms{where(left, used)})
			left = slices.DeleteFunc(left, used)
		}
	}
}
