package gclog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/unpack"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// parser turns lines into events. This file has the lines that both formats share.
type parser struct {
	ledger
	unified unifiedState
	legacy  legacyState
	cycle   cycleState
	// probing stops the reading at the first pause.
	probing bool

	file string
	// now is the line being read.
	now unpack.Line
	// recognised is set when the line before was.
	recognised bool
	// known counts the lines recognised.
	known int64
	// firstUnread names the first line that looked like an event, and was not understood.
	firstUnread string
	// lost counts the incomplete events that no end of a file accounts for.
	lost int64
	// droppedLines counts what asynchronous logging says that it threw away.
	droppedLines int64

	// tlab waits for the collection that it belongs to, since Parallel prints it beforehand.
	tlab        *results.TLAB
	tlabThreads int
	tlabPercent float64
	// operationName is that of the safepoint in progress, up to JDK 12.
	operationName string
	// parNew is set when the young generation was last called ParNew.
	parNew  bool
	foreign foreign
	// unfinished is set when a recording ended inside a chunk.
	unfinished bool
}

func newParser(opts Options) (*parser, error) {
	window, err := windowOf(opts)
	mix := jvmMix{writers: map[string]*author{}}
	return &parser{ledger: ledger{opts: opts, window: window, jvm: &JVM{}, limit: maxPauses, jvmMix: mix}}, err
}

func (p *parser) line(line *unpack.Line) {
	p.log.Lines++
	text := line.Text
	// Only a line of the older format without a clock can rightly come twice in a row.
	doubled := text == p.now.Text && line.Writer == p.now.Writer && !strings.HasPrefix(text, "[GC") &&
		!strings.HasPrefix(text, "[Full") && !strings.HasPrefix(text, "Total time")
	p.now = *line
	switch {
	case line.Overlong:
		p.log.OverlongLines++
		p.log.SkippedLines++
	case p.opts.Only != "" && !holdsWord(text, p.opts.Only) && !holdsWord(line.Writer, p.opts.Only):
		p.log.SkippedLines++
	case doubled && p.recognised:
		if looksLikeEvent(text) {
			p.log.RepeatedEvents++
		}
	default:
		p.identify(text)
		p.recognised = p.unifiedEvent(text) || p.safepointLine(text) || p.otherLine(text)
		if p.recognised {
			p.known++
		} else {
			p.skip(text)
		}
	}
}

func (p *parser) skip(text string) {
	p.log.SkippedLines++
	if !p.outOfMemory(text) && looksLikeEvent(text) {
		p.unread()
	}
}

// outOfMemory counts the error that a JVM prints among its log, where both go to standard output.
func (p *parser) outOfMemory(text string) bool {
	if !strings.Contains(text, "java.lang.OutOfMemoryError") {
		return false
	}
	p.log.OutOfMemoryErrors++
	return true
}

// looksLikeEvent reports whether a line has the sizes or the name of a collection, and a time.
func looksLikeEvent(text string) bool {
	holds := func(mark string) bool { return strings.Contains(text, mark) }
	return (holds("ms") || holds(" secs")) &&
		slices.ContainsFunc([]string{"K->", "M->", "G->", "Pause Young", "Pause Full", "Full GC (", "GC pause ("},
			holds)
}

// unread notes that the present line may be an event, and gave none.
func (p *parser) unread() {
	if p.newFile && p.last() == nil && p.log.IncompleteEvents == 0 && p.known == 0 && p.log.UnreadLines == 0 && p.now.Number <= 2 {
		p.log.IncompleteEvents++ // the file starts inside it
		return
	}
	p.log.UnreadLines++
	if p.firstUnread == "" {
		p.firstUnread = fmt.Sprintf("line %d of %s", p.now.Number, p.file)
	}
}

// restart notes a header that only a new JVM writes.
func (p *parser) restart() {
	p.abandon()
	p.header()
	p.announced, p.parNew = true, false
}

// abandon drops the events that have begun and not ended.
func (p *parser) abandon() {
	if p.legacy.open() || p.unified.started {
		p.log.IncompleteEvents++
	}
	p.unified, p.legacy, p.cycle, p.tlab = unifiedState{}, legacyState{}, cycleState{}, nil
}

// lose notes a pause that began, and that another followed before it had ended.
func (p *parser) lose() {
	p.log.IncompleteEvents++
	if !p.newFile && !p.dropped {
		p.lost++
	}
}

func (p *parser) finish() (*Log, error) {
	p.release(len(p.waiting))
	if p.cycle.evacuating && !p.outside { // the cycle was counted when it had finished marking
		p.Cycles = max(0, p.Cycles-1)
	}
	p.abandon()
	log := &p.log
	empty := p.eventsRead == 0
	switch {
	case p.foreign.mimics && !p.announced, p.foreign.name != "" && empty && p.jvm.Collector == "" && p.opts.Only == "":
		return nil, p.foreign.refusal()
	case log.Lines == 0 && p.unfinished:
		return nil, errors.New("the recording ends inside its first chunk: if the JVM is still writing it, " +
			"take a copy with jcmd PID JFR.dump")
	case log.Lines == 0:
		return nil, errors.New("the log is empty: check the file= of -Xlog, or -Xloggc")
	case empty && log.UnreadLines > 0:
		return nil, fmt.Errorf("%d lines look like GC events, the first being %s, but none was understood. "+
			"Record a log with %s", log.UnreadLines, p.firstUnread, unifiedLogging)
	case empty && p.opts.Only != "":
		return nil, fmt.Errorf("no pause's line holds the word %q: check --only", p.opts.Only)
	case empty && p.jvm.Collector == "" && !p.announced:
		return nil, fmt.Errorf("not a HotSpot GC log: none of its %d lines is a pause or a JVM's header. "+
			"Record one with %s", log.Lines, unifiedLogging)
	}
	p.doubt(log.UnreadLines > 0, jvmtext.UnreadLines, log.UnreadLines, p.firstUnread)
	p.doubt(p.lost > 0, jvmtext.UnendedPauses, p.lost)
	p.doubt(p.droppedLines > 0, jvmtext.DroppedLines, p.droppedLines)
	p.doubt(log.Gaps > 0, jvmtext.Gaps, log.Gaps)
	return p.close()
}

// emit takes a pause whose line starts with head, and reports whether it was new.
func (p *parser) emit(e *draft, head string) bool {
	if e.Kind != results.Old {
		p.takeTLAB(e)
	}
	p.log.Detailed = p.log.Detailed || e.hasYoung || e.hasOld
	return p.add(e, p.now.Writer, head)
}

func (p *parser) takeTLAB(e *draft) {
	e.TLAB, e.TLABThreads, e.wastePercent, p.tlab = p.tlab, p.tlabThreads, p.tlabPercent, nil
}

// tenuringLine reads "Desired survivor size" and the rows of the age table.
func tenuringLine(e *draft, text string) bool {
	c := cursor{rest: text}
	switch {
	case c.take("- age "):
		age := c.integer()
		size := c.need(":").count()
		c.need(" bytes")
		if !c.bad && e.logged.DesiredBytes > 0 {
			e.setAge(age, size)
		}
	case c.take("Desired survivor size "):
		desired := c.count()
		threshold := c.past("new threshold ").integer()
		c.past("(max ").take("threshold ")
		most := c.integer()
		if !c.bad {
			const never = policy.MaxAge + 1
			e.logged.DesiredBytes = max(1, desired)
			e.logged.Threshold, e.logged.MaxThreshold = int(min(threshold, never)), int(min(most, never))
		}
	case c.take("Age table"):
		e.setAge(0, 0)
	default:
		return false
	}
	return true
}

// setAge notes a table of ages, and one of its rows if that holds anything.
func (e *draft) setAge(age, bytes int64) {
	ages := e.logged.AgeBytes
	if ages == nil {
		ages = []int64{}
	}
	if age >= 1 && age <= policy.MaxAge && bytes > 0 {
		ages = append(ages, make([]int64, max(0, int(age)-len(ages)))...)
		ages[age-1] = bytes
	}
	e.logged.AgeBytes = ages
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
	if c.need("B").bad {
		return
	}
	// The percentage has one decimal. Below this, Eden's use is the better measure of the buffers,
	// unless much was allocated outside them.
	const precise = 5
	if percent >= precise || percent > 0 && t.SlowAllocations > t.Refills {
		t.BufferBytes = int64(min(maxBytes, float64(t.GCWasteBytes+t.RefillWasteBytes)*100/percent))
	}
	p.tlab, p.tlabThreads, p.tlabPercent = &t, int(threads), percent
}

// metaspace reads "12K->10K(64K)", or "12K(16K)->10K(16K)" where the brackets hold what is committed.
func (p *parser) metaspace(text string) {
	c := cursor{rest: text}
	before := c.space()
	if !c.bad {
		p.log.MetaspaceBytes = max(p.log.MetaspaceBytes, before.UsedBytes, before.CapacityBytes)
	}
}

func (p *parser) safepointLine(text string) bool {
	var total int64
	var reach *int64
	var c cursor
	head, rest, named := strings.Cut(text, `Safepoint "`)
	if named {
		operation, _, _ := strings.Cut(rest, `"`)
		c.rest, p.operationName = rest, name(operation)
		reach = new(c.past("Reaching safepoint:").duration(time.Nanosecond))
		total = c.past("Total:").duration(time.Nanosecond)
		c.need(" ns")
	} else {
		var found bool
		head, c.rest, found = strings.Cut(text, "Total time for which application threads were stopped:")
		if !found {
			return false
		}
		if strings.Contains(head, "secs]") {
			p.legacyLine(head)
		}
		total = c.duration(time.Second)
		if c.need(" seconds").take(", Stopping threads took:") {
			reach = new(c.duration(time.Second))
			c.need(" seconds")
		}
	}
	if !c.bad {
		p.safepoint(p.operationName, stampOf(head), total, reach)
	}
	p.operationName = ""
	return !c.bad
}

// details mark lines that belong to a GC log and hold nothing that the reader needs.
var details = []string{
	"(ms):", " ms]", " ms, GC Workers", "Min: ", "Avg: ", "Sum: ", "[Processed Buffers", "Application time: ",
	"TLAB: ", "TLAB new size", "[G1Ergonomics", "AdaptiveSize", "avg_survived_padded_avg",
	"Heap before GC", "Heap after GC", "% used [", "K, used ", "K, committed ", "region size ", "No shared spaces",
	"Memory: ", "/proc/meminfo", "GC log file ", "GC locker: ", "Statistics for ", "Total Free Space:",
	"Max   Chunk Size:", "Number of Blocks:", "Av.  Block  Size:", "Tree      Height:", "Before GC:", "After GC:",
	"CMS: Large ", "Leaving safepoint region", "Large Page Support:", "NUMA Support:", "Compressed Oops",
	"Pre-touch:", " Workers: ", "Periodic GC:", "Alignments: ", "CardTable entry", "CDS archive",
	"Compressed class space", "Narrow klass", "Trigger: ", " workers for ", "Pacer for ", "Free: ", "Cancelling GC",
}

func isDetail(text string) bool {
	return text == "}" || slices.ContainsFunc(details, func(mark string) bool { return strings.Contains(text, mark) })
}
