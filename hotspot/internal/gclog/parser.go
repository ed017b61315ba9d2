package gclog

import (
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
)

// parser turns lines into events. This file has the lines that both formats share.
type parser struct {
	ledger
	unified unifiedState
	legacy  legacyState
	// known counts the lines recognised.
	known int64
	// probing stops the reading at the first pause.
	probing bool
	// tlab waits for the collection that it belongs to, since Parallel prints it beforehand.
	tlab        *results.TLAB
	tlabThreads int
}

func newParser(opts Options) *parser {
	return &parser{ledger: ledger{opts: opts, jvm: &JVM{}, limit: maxPauses}}
}

func (p *parser) line(text string) {
	p.log.Lines++
	if p.unifiedEvent(text) || p.safepointLine(text) || p.unifiedHeader(text) || p.legacyLine(text) || isDetail(text) {
		p.known++
	} else if text != "" {
		p.log.Skipped++
	}
}

// restart notes that another JVM writes from here on.
func (p *parser) restart() {
	p.abandon()
	p.newRun()
}

// abandon drops the events that have begun and not ended.
func (p *parser) abandon() {
	if p.legacy.open() || p.unified.started {
		p.log.Incomplete++
	}
	p.unified, p.legacy, p.tlab = unifiedState{}, legacyState{}, nil
}

func (p *parser) finish() (*Log, error) {
	p.abandon()
	return p.close()
}

func (p *parser) emit(e draft) {
	if e.Kind != results.Old {
		e.TLAB, e.TLABThreads, p.tlab = p.tlab, p.tlabThreads, nil
	}
	p.add(e)
}

// tenuringLine reads "Desired survivor size" and the rows of the age table.
func tenuringLine(e *draft, text string) bool {
	c := cursor{rest: text}
	switch {
	case c.take("- age "):
		age := c.integer()
		size := c.need(":").count()
		if c.need(" bytes"); !c.bad && age >= 1 && age <= policy.MaxAge && e.DesiredBytes > 0 {
			for len(e.ages) < int(age) {
				e.ages = append(e.ages, 0)
			}
			e.ages[age-1], e.Aged = size, true
		}
	case c.take("Desired survivor size "):
		desired := c.count()
		threshold := c.past("new threshold ").integer()
		c.past("(max ").take("threshold ")
		if most := c.integer(); !c.bad {
			const never = policy.MaxAge + 1
			e.DesiredBytes, e.threshold, e.MaxThreshold = max(1, desired), int(min(threshold, never)), int(min(most, never))
		}
	case c.take("Age table"):
		e.Aged = e.DesiredBytes > 0
	default:
		return false
	}
	return true
}

// tlabLine reads what follows "TLAB totals:".
func (p *parser) tlabLine(text string) {
	c := cursor{rest: text}
	var t results.TLAB
	threads := c.past("thrds:").count()
	t.Refills = c.past("refills:").count()
	t.SlowAllocations = c.past("slow allocs:").count()
	percent := c.past("waste:").decimal()
	t.GCWasteBytes = c.past("gc:").count()
	t.RefillWasteBytes = c.past("slow:").count()
	if c.need("B"); c.bad {
		return
	}
	// The percentage has one decimal. Below this, Eden's use is the better measure of the buffers,
	// unless much was allocated outside them.
	const precise = 5
	if percent >= precise || percent > 0 && t.SlowAllocations > t.Refills {
		t.BufferBytes = int64(float64(t.GCWasteBytes+t.RefillWasteBytes) * 100 / percent)
	}
	p.tlab, p.tlabThreads = &t, int(threads)
}

func (p *parser) safepointLine(text string) bool {
	var total int64
	var reach *int64
	var c cursor
	if _, rest, found := strings.Cut(text, `Safepoint "`); found {
		c.rest = rest
		reach = new(c.past("Reaching safepoint:").duration(time.Nanosecond))
		total = c.past("Total:").duration(time.Nanosecond)
		c.need(" ns")
	} else if head, rest, found := strings.Cut(text, "Total time for which application threads were stopped:"); found {
		if strings.Contains(head, "secs]") {
			p.legacyLine(head)
		}
		c.rest = rest
		total = c.duration(time.Second)
		if c.need(" seconds").take(", Stopping threads took:") {
			reach = new(c.duration(time.Second))
			c.need(" seconds")
		}
	} else {
		return false
	}
	if !c.bad {
		p.safepoint(total, reach)
	}
	return !c.bad
}

// details mark lines that belong to a GC log and hold nothing that the reader needs.
var details = []string{
	"(ms):", " ms]", " ms, GC Workers", "Min: ", "Avg: ", "Sum: ", "[Processed Buffers", "Application time: ", "TLAB: ", "TLAB new size",
	"[G1Ergonomics", "AdaptiveSize", "avg_survived_padded_avg", "Heap before GC", "Heap after GC", "% used [", "K, used ",
	"K, committed ", "region size ", "No shared spaces", "Memory: ", "/proc/meminfo", "GC log file ", "GC locker: ",
	"Statistics for ", "Total Free Space:", "Max   Chunk Size:", "Number of Blocks:", "Av.  Block  Size:", "Tree      Height:",
	"Before GC:", "After GC:", "CMS: Large ", "Entering safepoint region", "Leaving safepoint region",
	"Large Page Support:", "NUMA Support:", "Compressed Oops", "Heap Min Capacity:", "Heap Initial Capacity:", "Pre-touch:",
	" Workers: ", "Periodic GC:", "Alignments: ", "CardTable entry", "CDS archive", "Compressed class space", "Narrow klass",
}

func isDetail(text string) bool {
	return text == "}" || slices.ContainsFunc(details, func(mark string) bool { return strings.Contains(text, mark) })
}
